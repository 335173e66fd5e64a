/* Runs a plan on the graph that was traced for it. */
#pragma once

#include "jit/plan.h"

/* Each step stores its outputs as it is enqueued. If one fails, the rest simply stay pending. */
jw_status run_plan(const plan *steps, const trace *traced, stream *on);
