/* The totals behind jw_counter. The graph lock guards them. */
#pragma once

#include <stdint.h>

#define COUNTERS(X)         \
    X(programs)             \
    X(launches)             \
    X(interpreted_launches) \
    X(compiles)             \
    X(disk_hits)            \
    X(plans)                \
    X(live_handles)         \
    X(live_bytes) X(peak_bytes) X(reserved_bytes) X(uploaded_bytes) X(downloaded_bytes)

#define AS_COUNTER(name) int64_t name;
extern struct counters {
    COUNTERS(AS_COUNTER)
} counters;

int64_t counter_named(const char *name); /* -1 if there is none */
