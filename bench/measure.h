/* Runs one workload in this process and prints its line. */
#pragma once

#include "workload.h"

/* Fields of `wanted` that are 0 take the workload's defaults. With `steps` 0 it measures the first
 * step and the steady state; otherwise it times each of that many first steps. */
void measure(const workload *subject, variant wanted, int64_t steps);

/* Opens the line with the fields that say what was run. */
void report_subject(const workload *subject, variant wanted);
