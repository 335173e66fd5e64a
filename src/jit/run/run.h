/* Runs a plan on the graph that was traced for it. */
#pragma once

#include "jit/run/binding.h"

/* Outputs are stored as their steps are enqueued. If one fails, the rest simply stay pending. */
jw_status run_plan(runner *self, const plan *steps, trace *traced, stream *on);
