/* The buffers of a run. A step is bound to them, then enqueued, and then settled. */
#pragma once

#include "jit/run/invoke.h"

/* The state of a run. All zero is a new one. */
typedef struct {
    const plan *plan;
    trace *traced;
    stream *stream;
    supply memory;
    bool launches_aside;
    VECTOR(buffer *) buffers; /* by entry; the run holds an output's until its step is settled */
    VECTOR(node *) patches;   /* by output, until then; see node_revert */
    VECTOR(u64) words;        /* the plan's, filled in */
    ready_call calls[MAX_REPLAYED];
    launch launches[MAX_REPLAYED];
} runner;

jw_status begin_run(runner *self, const plan *steps, trace *traced, stream *on);

/* Allocates the step's outputs, and fills in `work`. A call is made ready in `room`. */
jw_status bind_step(runner *self, const plan_step *step, ready_call *room, launch *work);

/* Of a step that is bound. A replay finds its graph by these. */
u64 hash_addresses(runner *self, const plan_step *step, const ready_call *room);

/* For a step that was enqueued: stores its outputs, and frees what it was the last to read. */
void settle_step(runner *self, const plan_step *step, ready_call *room, const launch *work,
                 moment bound_at);

/* For one that was not, however far its binding came. */
void unbind_step(runner *self, const plan_step *step, ready_call *room);

/* After a failure. Every node that is not stored yet still has what it takes to compute it. */
void abandon_run(runner *self);
