/* Clocks, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

enum { MICROSECOND = 1000, MILLISECOND = 1000000, SECOND = 1000000000 };

static inline int64_t read_clock(clockid_t which)
{
    struct timespec now;
    clock_gettime(which, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static inline int64_t time_now(void) { return read_clock(CLOCK_MONOTONIC); }

static inline struct timespec as_timespec(int64_t time)
{
    return (struct timespec){time / SECOND, time % SECOND};
}
