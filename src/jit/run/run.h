/* Runs a plan on the graph that was traced for it. */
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

/* Outputs are stored as their steps are enqueued. If one fails, the rest simply stay pending. */
jw_status run_plan(runner *self, const plan *steps, trace *traced, stream *on);
