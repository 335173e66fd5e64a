#include "base/threads.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_int at_work;
static atomic_bool exiting;
static _Thread_local bool is_at_work; /* a callback may be what calls exit */
static pid_t owner;                   /* a forked child has none of the threads */

static void await_background_work(void)
{
    exiting = true;
    for (int64_t end = time_now() + SECOND;
         at_work > is_at_work && owner == getpid() && time_now() < end;)
        usleep(100);
}

static void watch_for_exit(void)
{
    owner = getpid();
    (void)atexit(await_background_work);
}

bool start_thread(pthread_t *started, void *(*run)(void *), void *context)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_exit); /* the thread itself might be too late */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(started, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error == 0;
}

bool start_background_thread(void *(*run)(void *), void *context)
{
    pthread_t thread;
    return start_thread(&thread, run, context) && pthread_detach(thread) == 0;
}

void begin_background_work(void)
{
    is_at_work = true;
    at_work++;
    if (!exiting)
        return;
    at_work--;
    for (;;)
        pause();
}

void end_background_work(void)
{
    is_at_work = false;
    at_work--;
}

bool is_exiting(void) { return exiting; }

/* Past a millisecond, the sleep adds at most a tenth to the wait. */
void pause_polling(int64_t last_change)
{
    if (time_now() - last_change < MILLISECOND)
        sched_yield();
    else
        usleep(40);
}

void tally_raise(tally *self)
{
    pthread_mutex_lock(&self->lock);
    self->count++;
    pthread_cond_broadcast(&self->raised);
    pthread_mutex_unlock(&self->lock);
}

void tally_await(tally *self, uint64_t count)
{
    WATCH_FOR(self->count >= count);
    if (self->count >= count)
        return;
    pthread_mutex_lock(&self->lock);
    while (self->count < count)
        pthread_cond_wait(&self->raised, &self->lock);
    pthread_mutex_unlock(&self->lock);
}
