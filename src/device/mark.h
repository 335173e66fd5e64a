/* Marks: places in a stream's work, which the host or another stream can wait for. They come in
 * chains, which are reached when all their marks are. NULL is the empty chain. */
#pragma once

#include "device/stream.h"

typedef enum {
    MARK_PLAIN,
    MARK_TIMED,
    MARK_ANSWERABLE /* it takes over the report of a bad index in the work before it */
} mark_kind;

typedef struct mark {
    stream *stream;
    struct mark *next;
    mark_kind kind;
    moment placed;
    u32 references;              /* to the chain that starts here */
    volatile index_fault *fault; /* once it has been answerable */
    void *state;                 /* the backend's */
} mark;

/* These add to the front of a chain that has at most one reference. */
jw_status mark_stream(stream *on, mark_kind kind, mark **chain);
jw_status mark_streams(struct device *owner, stream_set set, mark_kind kind, mark **chain);

void marks_release(mark *chain);

/* Needs no lock. A device that has failed will do no more, so that counts as reached. */
jw_status marks_query(mark *chain, bool *reached);

/* Needs no lock either. Reports a bad index that a reached chain answers for. */
jw_status marks_report(mark *chain);

/* Under the lock: lets later work go ahead without following what came before a reached chain. */
void marks_note_reached(const mark *chain);

/* It drops the lock, and keeps the chain meanwhile. */
jw_status marks_wait(mark *chain);
