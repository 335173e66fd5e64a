/* The graph lock, which guards all shared state unless a file says otherwise, and the seats that
 * tell threads apart. The lock is never held across a wait, a compile or a callback. */
#pragma once

#include <jitweld.h>
#include <pthread.h>
#include <stdbool.h>

extern pthread_mutex_t graph_mutex;

static inline void lock_graph(void) { pthread_mutex_lock(&graph_mutex); }
static inline void unlock_graph(void) { pthread_mutex_unlock(&graph_mutex); }
bool lock_graph_within(int seconds);

/* A seat selects a thread's ledger. Threads beyond this many share seats. */
enum { SEATS = 64 };
extern _Thread_local int this_seat;

void take_seat(void);
void leave_seat(void);

/* Neither CUDA's state nor our threads survive a fork, so one after this call is noted. */
void watch_for_forks(void);
bool is_forked_child(void);
jw_status check_not_a_fork(void);
