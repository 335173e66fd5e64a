/* The measures. Each checks its results, and prints lines of JSON. */
#pragma once

#include <jitweld.h>

#include "clock.h"
#include "report.h"

enum { TRIALS = 7 };
#define MIB (INT64_C(1) << 20)

/* Sizes are divided by this. */
extern int64_t shrink;

void measure_pipeline(void);
void measure_callbacks(void);
void measure_runs(void);
void measure_metering(void);
void measure_regions(void);
void measure_all_reduce(void);

/* Repeats the step until its kernels are compiled, or it is clear that they will not be. */
void settle(void (*step)(void *context), void *context);
