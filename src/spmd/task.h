/* Tasks, as their rounds (tasks.c) and their balancing (rebalance.c) see them. */
#pragma once

#include "spmd/group.h"
#include "spmd/meter.h"

/* So many rounds are measured after a task comes to a device, whatever the period. */
enum { FIRST_SAMPLES = 3 };

typedef struct task {
    object head;
    group *group;
    struct task *prev, *next;
    i64 number; /* in its group, for messages */
    int rank;
    jw_task_function *step;
    void *context;
    double given_load; /* negative if none is */
    meter meter;
    size_t count;
    jw_array arrays[]; /* kept variables, or none */
} task;

/* Finds it for the length of the call. */
task *task_named(jw_task name);
