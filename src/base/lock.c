#include "base/lock.h"

#include <time.h>

#include "base/error.h"

pthread_mutex_t graph_mutex = PTHREAD_MUTEX_INITIALIZER;
_Thread_local int this_seat;

static int occupants[SEATS];

bool lock_graph_within(int seconds)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += seconds;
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

static bool forked;

static void note_fork(void)
{
    forked = true;
    unlock_graph();
}

static void register_fork_handlers(void) { pthread_atfork(lock_graph, unlock_graph, note_fork); }

void watch_for_forks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_fork_handlers);
}

bool is_forked_child(void) { return forked; }

jw_status check_not_a_fork(void)
{
    return forked ? fail(JW_ERR_DEVICE, "this process is a fork of one that had used a device; "
                                        "fork before the first use, or call exec")
                  : JW_OK;
}
