/* A task's measured load. Under the graph lock. */
#pragma once

#include "base/vector.h"
#include "device/mark.h"

/* The median of these many outlasts a few disturbed rounds. */
enum { SAMPLES = 9 };

typedef struct {
    VECTOR(mark *) in_flight; /* the laps of rounds, oldest first */
    double samples[SAMPLES];
    u64 taken;
} meter;

/* Takes over a round's laps. */
void meter_add(meter *self, mark *laps);

/* From the rounds that have finished; negative if none has. */
double meter_read(meter *self);

void meter_clear(meter *self);
