/* Measuring what a thread's kernels cost their device, without waiting for them.
 *
 * Each evaluation is a lap between two timed marks, so neither the work queued before it nor the
 * host's time between evaluations counts. Where streams compete for one engine, laps take turns. */
#pragma once

#include "device/mark.h"

/* This thread's laps go onto the chain until it is given NULL. */
void stopwatch_record(mark **laps);
bool stopwatch_is_recording(void);

/* While it is, and under one hold of the lock. */
jw_status lap_begin(stream *on);
void lap_end(stream *on);

jw_status laps_total(const mark *reached, double *seconds);
