#include "spmd/meter.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "device/stopwatch.h"

/* A failure only loses a sample: the device's own will be reported by a wait. */
static void collect(meter *self)
{
    size_t done = 0;
    error_mute();
    for (bool reached; done < self->in_flight.count; marks_release(self->in_flight.at[done++])) {
        double seconds;
        jw_status status = marks_query(self->in_flight.at[done], &reached);
        if (!reached)
            break;
        if (status == JW_OK && laps_total(self->in_flight.at[done], &seconds) == JW_OK)
            self->samples[self->taken++ % SAMPLES] = seconds;
    }
    error_unmute();
    self->in_flight.count -= done;
    if (done > 0)
        memmove(self->in_flight.at, self->in_flight.at + done,
                self->in_flight.count * sizeof(mark *));
}

void meter_add(meter *self, mark *laps)
{
    collect(self);
    error_mute();
    if (!PUSH(self->in_flight, laps))
        marks_release(laps);
    error_unmute();
}

static int compare_samples(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double meter_read(meter *self)
{
    double sorted[SAMPLES];
    collect(self);
    size_t count = self->taken < SAMPLES ? self->taken : SAMPLES;
    qsort(memcpy(sorted, self->samples, sizeof sorted), count, sizeof *sorted, compare_samples);
    return count > 0 ? sorted[(count - 1) / 2] : -1;
}

void meter_clear(meter *self)
{
    while (self->in_flight.count > 0)
        marks_release(self->in_flight.at[--self->in_flight.count]);
    free(self->in_flight.at);
    *self = (meter){0};
}
