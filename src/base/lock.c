#include "base/lock.h"

#include "base/clock.h"

pthread_mutex_t graph_mutex = PTHREAD_MUTEX_INITIALIZER;
_Thread_local int this_seat;

static int occupants[SEATS];

bool lock_graph_within(int seconds)
{
    struct timespec deadline = as_timespec(read_clock(CLOCK_REALTIME) + (int64_t)seconds * SECOND);
    return pthread_mutex_timedlock(&graph_mutex, &deadline) == 0;
}

void take_seat(void)
{
    this_seat = 0;
    for (int seat = 1; seat < SEATS; seat++)
        if (occupants[seat] < occupants[this_seat])
            this_seat = seat;
    occupants[this_seat]++;
}

void leave_seat(void) { occupants[this_seat]--; }
