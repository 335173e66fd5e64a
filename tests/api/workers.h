/* Threads with little stack. cmocka cannot fail on them, so they only record what they saw. */
#pragma once

#include "support/assertions.h"

#include <pthread.h>

typedef struct worker {
    void (*job)(struct worker *w);
    jw_array shared;
    int64_t parameter;

    pthread_t thread;
    pthread_barrier_t *start;
    int id;
    double result;
    jw_status status;
} worker;

/* Starts copies of the worker all at once, and returns them when they have finished. */
const worker *run_workers(int count, worker model);

void assert_result(const worker *w, double want);
