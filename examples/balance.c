/* Uneven tasks are dealt out to workers in order, so the last worker gets all the large ones. The
 * library measures them as they run, and moves a few. */
#include <inttypes.h>
#include <jitweld.h>
#include <stdio.h>

#include "arguments.h"

static const char usage[] = "usage: balance [WORKERS]\n"
                            "Evens out 24 tasks over WORKERS workers (default 4).\n";

enum { TASKS = 24, PHASES = 3, ROUNDS_A_PHASE = 48 };
enum { ANGLE, SPEED };

/* A task is a swarm of pendulums. It needs to know nothing of the worker that it is on. */
static jw_status swing(jw_array *state, void *unused)
{
    (void)unused;
    jw_set(&state[SPEED], jw_sub(state[SPEED], jw_mul(0.01, jw_sin(state[ANGLE]))));
    jw_set(&state[ANGLE], jw_add(state[ANGLE], jw_mul(0.01, state[SPEED])));
    return jw_error();
}

static jw_task new_swarm(jw_group group, int rank, int64_t pendulums)
{
    jw_scope scope = jw_begin();
    jw_array state[] = {[ANGLE] = jw_linspace(JW_F32, 0, 3, pendulums, true),
                        [SPEED] = jw_zeros(JW_F32, jw_dims(pendulums))};
    jw_task task = jw_task_new(group, rank, swing, NULL, 2, state);
    jw_end(scope);
    return task;
}

/* Rebalancing does not need the wait. It is here so that the loads shown are this phase's. */
static double run_phase(jw_group group)
{
    for (int round = 0; round < ROUNDS_A_PHASE; round++)
        jw_group_run_tasks(group);
    jw_group_sync(group);
    printf("microseconds a round:");
    for (int rank = 0; rank < jw_group_size(group); rank++)
        printf(" %7.0f", 1e6 * jw_worker_load(group, rank));
    printf("\n");
    return jw_group_imbalance(group);
}

int main(int argc, char **argv)
{
    expect_arguments(argc, argv, 0, 1, usage);
    int workers = argc > 1 ? (int)parse_integer("WORKERS", argv[1], 1, TASKS) : 4;
    int64_t smallest = jw_current_device().id == jw_cpu().id ? 1 << 14 : 1 << 19;

    jw_group group = jw_group_new(workers, NULL);
    jw_group_measure_every(group, 4);
    jw_task tasks[TASKS];
    for (int i = 0; i < TASKS; i++)
        tasks[i] = new_swarm(group, i * workers / TASKS, smallest * (i + 1));
    if (jw_error() != JW_OK)
        return 1;

    double before = run_phase(group), after = before;
    for (int phase = 1; phase < PHASES; phase++) {
        printf("moved %" PRId64 " tasks\n", jw_group_rebalance(group));
        after = run_phase(group);
    }

    double total = 0;
    for (int i = 0; i < TASKS; i++) {
        total += jw_item(jw_mean(jw_task_array(tasks[i], ANGLE), JW_ALL));
        jw_task_free(tasks[i]);
    }
    if (jw_group_free(group) != JW_OK || jw_error() != JW_OK)
        return 1;
    printf("mean angle %.9f\nimbalance %.2f -> %.2f\n", total / TASKS, before, after);
}
