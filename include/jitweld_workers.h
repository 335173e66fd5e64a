/* Resident workers, the arrays that stay with them, and tasks that move between them. Part of
 * <jitweld.h>: include that. */
#ifndef JITWELD_WORKERS_H
#define JITWELD_WORKERS_H

#ifndef JITWELD_H
#error "include <jitweld.h> instead"
#endif

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* clang-format off */
typedef struct { uint64_t id; } jw_group;
typedef struct { uint64_t id; } jw_composite;
typedef struct { uint64_t id; } jw_task;
/* clang-format on */

/* ---- Groups ------------------------------------------------------------------------------- */

/* Starts 1 to 1,024 threads, each bound to its device. With NULL for `devices` they take the GPUs
 * in turn from the current one, or all take the CPU if that is current. */
jw_group jw_group_new(int size, const jw_device *devices);
jw_status jw_group_free(jw_group group); /* waits; free what was made from it first */

int jw_group_size(jw_group group);                    /* -1 on error */
jw_device jw_worker_device(jw_group group, int rank); /* none on error */

/* Calls the function on every worker, in a scope of its own, and waits for them and their work. A
 * worker fails if it returns an error or leaves one in jw_error. The caller then gets the error of
 * the lowest such rank, counting JW_ERR_PEER last, and the group stays usable. */
typedef jw_status jw_worker_function(int rank, int size, void *context);
jw_status jw_group_run(jw_group group, jw_worker_function *function, void *context);

int jw_group_failed_rank(jw_group group); /* in the latest run or wait; -1 if none failed */

/* ---- Composites --------------------------------------------------------------------------- */

/* A composite holds an array for each worker, on that worker's device. The parts of a new one are
 * unset. jw_composite_split cuts x along an axis into parts whose lengths differ by at most one,
 * the longer ones first; jw_composite_replicate gives each worker all of it. */
jw_composite jw_composite_new(jw_group group);
jw_composite jw_composite_split(jw_group group, jw_array x, int axis);
jw_composite jw_composite_replicate(jw_group group, jw_array x);
jw_status jw_composite_free(jw_composite composite);

/* For workers and their caller alike. Only a new part from another device is copied. */
jw_array jw_composite_part(jw_composite composite, int rank);
jw_status jw_composite_set_part(jw_composite composite, int rank, jw_array x);

jw_array jw_composite_join(jw_composite composite,
                           int axis); /* jw_concat of the parts, on the current device */

/* ---- Tasks -------------------------------------------------------------------------------- */

/* A task is a step to repeat and the arrays that it owns, which the step replaces with jw_set. It
 * starts on the worker `rank`, with copies of the handles given; some may be none. */
typedef jw_status jw_task_function(jw_array *arrays, void *context);
jw_task jw_task_new(jw_group group, int rank, jw_task_function *step, void *context, size_t n,
                    const jw_array *arrays);
jw_status jw_task_free(jw_task task);

jw_array jw_task_array(jw_task task, size_t index); /* a new handle to its present value */
int jw_task_rank(jw_task task);                     /* where it is now; -1 on error */

/* A round: each worker calls the steps of its tasks, oldest first. It returns when they have
 * returned, with their work in flight; jw_group_sync waits for that. Errors are as in jw_group_run.
 */
jw_status jw_group_run_tasks(jw_group group);
jw_status jw_group_sync(jw_group group);

/* ---- Load --------------------------------------------------------------------------------- */

/* A task's load is the seconds of device time that its kernels take in a round: the median of its
 * last nine measurements to have finished, or 0 before the first. Reading it does not wait. These
 * give NaN on error. */
double jw_task_load(jw_task task);
double jw_worker_load(jw_group group, int rank); /* the sum over its tasks */
double jw_group_imbalance(jw_group group);       /* the busiest worker's load over the mean */

/* Supplies a load in place of the measured one; a negative load goes back to that. */
jw_status jw_task_set_load(jw_task task, double load);

/* Measures one round in so many, by default 16, and the three after a task comes to a device. 0
 * measures none. Workers that share a GPU take turns on it in a measured round. */
jw_status jw_group_measure_every(jw_group group, int64_t rounds);

/* Moves few tasks, with their arrays, to even the load. Returns how many, or -1 on error, having
 * moved none. Between workers on one device it copies nothing and does not wait. */
int64_t jw_group_rebalance(jw_group group);
jw_status jw_task_move(jw_task task, int rank); /* likewise, for a policy of your own */

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
