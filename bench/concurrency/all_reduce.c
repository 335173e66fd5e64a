/* What an all-reduce after each step costs workers that compute. */
#include <math.h>

#include "measures.h"

enum { WORKERS = 2, STEPS = 10 };
#define STEP_SECONDS 0.010

typedef struct {
    jw_group group;
    jw_comm comm;
    jw_composite data;
    int64_t passes;
    int active; /* workers that compute */
    bool reduces;
    double total[WORKERS];
} job;

/* The next step needs the sum, and the sum needs this step. */
static void take_step(const job *self, jw_array *x, jw_array *shared)
{
    for (int64_t pass = 0; pass < self->passes; pass++) {
        jw_scope scope = jw_begin();
        jw_set(x, jw_add(*x, pass ? jw_int(0) : jw_slice(*shared, jw_span(0, 1))));
        jw_end(scope);
        jw_eval(*x);
    }
    jw_scope scope = jw_begin();
    jw_array mine = jw_minimum(jw_slice(*x, jw_span(0, jw_size(*shared))), 1);
    jw_set(shared, self->reduces ? jw_comm_all_reduce(self->comm, mine, JW_COMBINE_ADD) : mine);
    jw_end(scope);
    jw_eval(*shared);
}

static jw_status take_steps(int rank, int size, void *context)
{
    job *self = context;
    (void)size;
    if (rank >= self->active)
        return JW_OK;
    jw_array x = jw_composite_part(self->data, rank);
    jw_array shared = jw_ones(JW_F32, jw_dims(MIB / 4 / shrink));
    for (int step = 0; step < STEPS; step++)
        take_step(self, &x, &shared);
    self->total[rank] = jw_item(jw_mean(shared, JW_ALL));
    return JW_OK;
}

static double seconds_a_step(job *self, int active, bool reduces)
{
    self->active = active;
    self->reduces = reduces;
    double start = now();
    jw_group_run(self->group, take_steps, self);
    double seconds = (now() - start) / STEPS;
    give_up_on_error();
    for (int rank = 0; rank < active; rank++)
        if (self->total[rank] != (reduces ? WORKERS : 1))
            give_up("wrong result: worker %d has %g", rank, self->total[rank]);
    return seconds;
}

static void run_both_ways(void *context)
{
    seconds_a_step(context, WORKERS, false);
    seconds_a_step(context, WORKERS, true);
}

void measure_all_reduce(void)
{
    int64_t length = (jw_current_device().id == jw_cpu().id ? 4 : 64) * MIB / shrink;
    job all = {jw_group_new(WORKERS, NULL), .passes = 2};
    double without[TRIALS], with[TRIALS];
    jw_array zeros = jw_zeros(JW_F32, jw_dims(WORKERS * length));
    all.comm = jw_comm_from_group(all.group);
    all.data = jw_composite_split(all.group, zeros, 0);
    settle(run_both_ways, &all);
    for (int i = 0; i < 3; i++) {
        double ratio = STEP_SECONDS / (double)shrink / seconds_a_step(&all, 1, false);
        all.passes = (int64_t)fmax(2, round((double)all.passes * ratio));
    }
    for (int trial = 0; trial < TRIALS; trial++) {
        without[trial] = seconds_a_step(&all, WORKERS, false);
        with[trial] = seconds_a_step(&all, WORKERS, true);
    }
    report_text("measure", "all_reduce");
    report_number("one_worker_us", 1e6 * seconds_a_step(&all, 1, false));
    report_number("without_us", 1e6 * median(without, TRIALS));
    report_number("with_us", 1e6 * median(with, TRIALS));
    report_end();
    jw_release(zeros);
    jw_composite_free(all.data);
    jw_comm_free(all.comm);
    jw_group_free(all.group);
}
