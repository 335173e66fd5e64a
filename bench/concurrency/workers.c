/* What a run of the workers costs, and what measuring their tasks does. */
#include "measures.h"

enum { WORKERS = 2 };

/* ---- Runs ---- */

enum { EMPTY_RUNS = 1000, RESIDENT_RUNS = 100 };

static jw_status do_nothing(int rank, int size, void *context)
{
    (void)rank, (void)size, (void)context;
    return JW_OK;
}

static double seconds_an_empty_run(jw_group group)
{
    double start = now();
    for (int run = 0; run < EMPTY_RUNS; run++)
        jw_group_run(group, do_nothing, NULL);
    return (now() - start) / EMPTY_RUNS;
}

typedef struct {
    jw_composite parts;
    bool is_first;
} resident;

static jw_status count_up(int rank, int size, void *context)
{
    static const float zeros[1 << 18];
    const resident *data = context;
    (void)size;
    jw_array old = data->is_first ? jw_from_host(JW_F32, jw_dims(1 << 18), zeros, sizeof zeros)
                                  : jw_composite_part(data->parts, rank);
    return jw_composite_set_part(data->parts, rank, jw_add(old, 1));
}

static void report_uploads(jw_group group)
{
    resident data = {jw_composite_new(group), true};
    int64_t at_start = jw_counter("uploaded_bytes");
    jw_group_run(group, count_up, &data);
    int64_t after_first = jw_counter("uploaded_bytes");
    data.is_first = false;
    for (int run = 1; run < RESIDENT_RUNS; run++)
        jw_group_run(group, count_up, &data);
    report_integer("first_run_uploaded_bytes", after_first - at_start);
    report_integer("later_runs_uploaded_bytes", jw_counter("uploaded_bytes") - after_first);
    if (jw_item(jw_min(jw_composite_join(data.parts, 0), JW_ALL)) != RESIDENT_RUNS)
        give_up("wrong result: the parts did not count to %d", RESIDENT_RUNS);
    jw_composite_free(data.parts);
}

void measure_runs(void)
{
    jw_group group = jw_group_new(WORKERS, NULL);
    double seconds[TRIALS];
    for (int trial = 0; trial < TRIALS; trial++)
        seconds[trial] = seconds_an_empty_run(group);
    give_up_on_error();
    report_text("measure", "runs");
    report_number("empty_run_us", 1e6 * median(seconds, TRIALS));
    report_uploads(group);
    report_end();
    jw_group_free(group);
}

/* ---- Metering ---- */

enum { TASKS = 8, ROUNDS = 64, USUAL_PERIOD = 16 };

typedef struct {
    jw_group group;
    jw_task tasks[TASKS];
    int64_t rounds;
} crew;

static jw_status add_one(jw_array *arrays, void *unused)
{
    (void)unused;
    return jw_set(&arrays[0], jw_add(arrays[0], 1));
}

static void run_rounds(void *context)
{
    crew *self = context;
    for (int round = 0; round < ROUNDS; round++, self->rounds++)
        jw_group_run_tasks(self->group);
    jw_group_sync(self->group);
}

static double seconds_a_task(crew *self, int64_t period)
{
    jw_group_measure_every(self->group, period);
    double start = now();
    run_rounds(self);
    return (now() - start) / (ROUNDS * TASKS);
}

static void dismiss(crew *self)
{
    for (int i = 0; i < TASKS; i++) {
        jw_scope scope = jw_begin();
        if (jw_item_int(jw_min(jw_task_array(self->tasks[i], 0), JW_ALL)) != self->rounds)
            give_up("wrong result: task %d missed a round", i);
        jw_end(scope);
        jw_task_free(self->tasks[i]);
    }
    jw_group_free(self->group);
}

static void time_metering(int workers, int64_t length)
{
    crew all = {jw_group_new(workers, NULL)};
    double never[TRIALS], usually[TRIALS], always[TRIALS];
    for (int i = 0; i < TASKS; i++) {
        jw_array zeros = jw_zeros(JW_F32, jw_dims(length));
        all.tasks[i] = jw_task_new(all.group, i % workers, add_one, NULL, 1, &zeros);
        jw_release(zeros);
    }
    settle(run_rounds, &all);
    for (int trial = 0; trial < TRIALS; trial++) {
        never[trial] = seconds_a_task(&all, 0);
        usually[trial] = seconds_a_task(&all, USUAL_PERIOD);
        always[trial] = seconds_a_task(&all, 1);
    }
    report_text("measure", "metering");
    report_integer("workers", workers);
    report_number("unmeasured_us", 1e6 * median(never, TRIALS));
    report_number("by_default_us", 1e6 * median(usually, TRIALS));
    report_number("every_round_us", 1e6 * median(always, TRIALS));
    report_number("load_us", 1e6 * jw_task_load(all.tasks[0]));
    dismiss(&all);
    report_end();
}

/* Either length takes about 100 us. */
void measure_metering(void)
{
    int64_t length = jw_current_device().id == jw_cpu().id ? MIB / 4 : 35 * MIB;
    for (int workers = 1; workers <= WORKERS; workers++)
        time_metering(workers, length / shrink);
}
