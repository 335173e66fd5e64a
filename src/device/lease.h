/* Leases, which are what a jw_stream names, and which of them a thread uses.
 *
 * A device has a fixed number of streams, which it leases to threads and to the program. Past that
 * number, leases share a stream, which orders more than was asked for but changes no result. */
#pragma once

#include "base/object.h"
#include "device/stream.h"

typedef struct {
    object head;
    stream *stream;
    bool unattended;   /* the program's; else a thread's own */
    bool for_callback; /* or a loan that lasts while a callback runs */
} lease;

extern const object_kind lease_kind;

jw_status lease_new(struct device *owner, bool unattended, lease **made);
void lease_free(lease *self);

/* This thread's current stream. */
jw_status stream_on(struct device *owner, stream **found);

jw_status current_lease(struct device *owner, lease **found);
jw_status use_lease(lease *next);
void use_own_leases(void);

/* Makes a new lease on that stream current, until use_own_leases. */
jw_status borrow_stream(stream *lent);

/* Notes that this thread has given the stream something to do, or only awaits its callbacks. */
jw_status note_use(const lease *used);
jw_status note_awaited(const stream *awaited);

bool has_used(const stream *self);
stream_set awaited_streams(const struct device *owner);

/* Waits in this way for each stream that it used. It returns the first error, but waits for all. */
jw_status wait_for_used_streams(jw_status (*wait)(stream *));

void leave_streams(void); /* as the thread ends */
