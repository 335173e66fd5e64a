/* The library's own threads, and how they wait for each other. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/clock.h"

/* These take no signals, since those are the program's. A background thread is detached. */
bool start_thread(pthread_t *started, void *(*run)(void *), void *context);
bool start_background_thread(void *(*run)(void *), void *context);

/* A background thread brackets work that must not overlap the teardown of the libraries it uses.
 * Exit gives such work a second to end, and after that the first of these never returns. */
void begin_background_work(void);
void end_background_work(void);
bool is_exiting(void);

/* Work comes in runs, and waking a sleeper takes longer than a small job does. So a thread watches
 * for a while before it sleeps, giving way to any other that wants its core. */
#define WATCH_FOR(condition)                                     \
    for (int64_t end_ = time_now() + 200 * (int64_t)MICROSECOND; \
         !(condition) && time_now() < end_;)                     \
    sched_yield()

/* Between two looks at what only polling can tell, which last changed at that time. */
void pause_polling(int64_t last_change);

/* A count that only grows, and that threads can wait on. */
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t raised;
    atomic_uint_fast64_t count;
} tally;

#define NEW_TALLY ((tally){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0})

void tally_raise(tally *self);
void tally_await(tally *self, uint64_t count);
