/* Gets a call ready to run: finds where its arrays lie, and lends it the memory that it needs. */
#pragma once

#include "device/usual.h"
#include "jit/plan/plan.h"

/* Where a batch's memory comes from. It asks for its buffers in the same order in every run. */
typedef struct {
    stream *stream;
    buffer **usual; /* for its next request and those after; NULL unless the batch is hot */
} supply;

static inline jw_status draw_from(supply *self, size_t bytes, buffer **made)
{
    return self->usual ? buffer_as_usual(self->stream, bytes, self->usual++, made)
                       : buffer_new(self->stream, bytes, made);
}

static inline u32 most_loans(const primitive *of) { return of->results + 1; }

typedef struct {
    const primitive *primitive;
    invocation work;
    u64 fingerprint; /* of its addresses, which alone differ between runs of a plan */
    VECTOR(placed_array) arrays;
    VECTOR(buffer *) loans; /* its workspace, and room for the results that nobody holds */
} ready_call;

/* `buffers` has those of the step's operands and outputs, by entry. Follow it with finish_call,
 * even if it fails. */
jw_status prepare_call(ready_call *self, const plan *steps, const plan_step *step,
                       const trace *traced, buffer *const *buffers, supply *memory);

jw_status enqueue_call(stream *on, const void *ready);
size_t bytes_lent_to(const ready_call *self);
void finish_call(ready_call *self);
