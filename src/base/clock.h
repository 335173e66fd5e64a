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

#define END_OF_TIME INT64_MAX

static inline int64_t time_after(double seconds)
{
    const double century = 3e9;
    return seconds < century ? time_now() + (int64_t)(seconds * SECOND) : END_OF_TIME;
}

static inline struct timespec as_timespec(int64_t time)
{
    return (struct timespec){time / SECOND, time % SECOND};
}
