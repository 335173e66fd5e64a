/* SGD and AdamW. A parameter's new value is made from its new state, so all of them are the outputs
 * of one kernel, and take over the old ones' memory. */
#include <stdlib.h>

#include "ops/nn/nn.h"
#include "runtime/caller.h"

enum { MOST_STATES = 2 };

/* One parameter's arrays, in the dtype that its step is computed in. */
typedef struct {
    jw_array parameter, gradient, state[MOST_STATES];
} trainee;

typedef struct {
    void (*advance)(trainee *one, const void *tuning);
    const void *tuning;
    size_t count;
    jw_array *parameters;
    const jw_array *gradients;
    int state_count;
    struct {
        jw_array *of;
        const char *name;
    } states[MOST_STATES];
} optimiser;

/* ---- What they share ---- */

static jw_status check_trainee(const optimiser *self, size_t i)
{
    const node *parameter = floats_of(self->parameters[i], "the parameter");
    if (!parameter)
        return not_ok(error_latest_status());
    TRY(check_companion(self->gradients[i], "the gradient", shape_of(parameter), parameter));
    for (int s = 0; s < self->state_count; s++)
        TRY(check_optional(self->states[s].of[i], self->states[s].name, shape_of(parameter),
                           parameter));
    return JW_OK;
}

/* The message says which of the many parameters it is about. */
static jw_status check_numbered(const optimiser *self, size_t i)
{
    error_mute();
    jw_status status = check_trainee(self, i);
    error_unmute();
    if (status == JW_OK)
        return JW_OK;
    char subject[32];
    (void)snprintf(subject, sizeof subject, "parameter %zu", i);
    return error_raise_about(status, subject);
}

static int by_id(const void *a, const void *b)
{
    u64 first = ((const jw_array *)a)->id, second = ((const jw_array *)b)->id;
    return (first > second) - (first < second);
}

/* Setting a variable ends its handle, so a second use would fail in the middle of the step. */
static jw_status check_distinct(const optimiser *self)
{
    size_t count = self->count * (size_t)(1 + self->state_count), listed = 0;
    jw_array *all = calloc(count + 1, sizeof *all);
    if (!all)
        return fail_no_memory();
    for (size_t i = 0; i < self->count; i++) {
        all[listed++] = self->parameters[i];
        for (int s = 0; s < self->state_count; s++)
            all[listed++] = self->states[s].of[i];
    }
    qsort(all, count, sizeof *all, by_id);
    bool repeats = false;
    for (size_t i = 1; i < count; i++)
        repeats |= all[i].id && all[i].id == all[i - 1].id;
    free(all);
    return repeats
               ? fail(JW_ERR_ARG, "one handle is listed twice among the parameters and their state")
               : JW_OK;
}

static jw_status check_optimiser(const optimiser *self)
{
    TRY(check_arrays(self->count, self->parameters));
    TRY(check_arrays(self->count, self->gradients));
    for (int s = 0; s < self->state_count; s++)
        if (self->count > 0 && !self->states[s].of)
            return fail(JW_ERR_ARG, "the list for %s is NULL", self->states[s].name);
    for (size_t i = 0; i < self->count; i++)
        TRY(check_numbered(self, i));
    return check_distinct(self);
}

static jw_status train(const optimiser *self, size_t i, trainee *one)
{
    one->parameter = widen(self->parameters[i]);
    TRY(check_results(1, &one->parameter));
    jw_dtype working = jw_dtype_of(one->parameter);
    one->gradient = as_dtype(self->gradients[i], working);
    for (int s = 0; s < self->state_count; s++) {
        jw_array old = self->states[s].of[i];
        one->state[s] = old.id ? as_dtype(old, working) : jw_zeros_like(one->parameter);
    }
    self->advance(one, self->tuning);
    return check_results(1, &one->parameter);
}

/* No variable is set until all are read, since its handle may be a later gradient's too. */
static jw_status train_all(const optimiser *self, trainee *all)
{
    for (size_t i = 0; i < self->count; i++)
        TRY(train(self, i, &all[i]));
    for (size_t i = 0; i < self->count; i++) {
        for (int s = 0; s < self->state_count; s++)
            TRY(update(&self->states[s].of[i], all[i].state[s]));
        TRY(update(&self->parameters[i], all[i].parameter));
    }
    return JW_OK;
}

static jw_status take_step(const optimiser *self)
{
    TRY(check_optimiser(self));
    trainee *all = calloc(self->count + 1, sizeof *all);
    if (!all)
        return fail_no_memory();
    bool was_paused = set_paused(true);
    jw_status status = train_all(self, all);
    set_paused(was_paused);
    free(all);
    return status;
}

/* ---- SGD ---- */

typedef struct {
    jw_sgd_options options;
    double rate;
} sgd;

static void advance_by_sgd(trainee *one, const void *tuning)
{
    const sgd *self = tuning;
    double momentum = self->options.momentum;
    jw_array move = jw_add(one->gradient, times(self->options.weight_decay, one->parameter));
    if (one->state[0].id) {
        jw_array velocity = one->state[0] = jw_add(times(momentum, one->state[0]), move);
        move = self->options.nesterov ? jw_add(move, times(momentum, velocity)) : velocity;
    }
    one->parameter = jw_sub(one->parameter, times(self->rate, move));
}

static jw_status read_sgd(sgd *self, const jw_sgd_options *given)
{
    TRY(read_options(&self->options, sizeof self->options, given, "jw_sgd_options"));
    TRY(check_not_negative(self->options.momentum, "the momentum"));
    TRY(check_not_negative(self->options.weight_decay, "the weight decay"));
    if (self->options.nesterov && self->options.momentum == 0)
        return fail(JW_ERR_ARG, "nesterov needs a momentum");
    return check_not_negative(self->rate, "the rate");
}

jw_status jw_sgd_step(size_t n, jw_array *parameters, const jw_array *gradients,
                      jw_array *velocities, double rate, const jw_sgd_options *options)
{
    sgd tuning = {.rate = rate};
    enter(__func__);
    jw_status status = read_sgd(&tuning, options);
    optimiser self = {advance_by_sgd,
                      &tuning,
                      n,
                      parameters,
                      gradients,
                      .state_count = velocities || tuning.options.momentum > 0,
                      {{velocities, "the velocity"}}};
    return leave_status(status == JW_OK ? take_step(&self) : status);
}

/* ---- AdamW ---- */

typedef struct {
    jw_adamw_options options;
    double rate;
    i64 step;
} adamw;

/* An average that began at 0 has gathered only this much of its weight. */
static double weight_gathered(double beta, i64 step) { return 1 - pow(beta, (double)step); }

static void advance_by_adamw(trainee *one, const void *tuning)
{
    const adamw *self = tuning;
    const jw_adamw_options *with = &self->options;
    jw_array mean = one->state[0] = blend(one->state[0], one->gradient, 1 - with->beta1);
    jw_array square = one->state[1] =
        blend(one->state[1], jw_square(one->gradient), 1 - with->beta2);
    jw_array size = times(1 / sqrt(weight_gathered(with->beta2, self->step)), jw_sqrt(square));
    jw_array move = times(self->rate / weight_gathered(with->beta1, self->step),
                          unscale(mean, jw_add(size, with->eps)));
    one->parameter = jw_sub(times(1 - self->rate * with->weight_decay, one->parameter), move);
}

static jw_status read_beta(double *beta, double usual, const char *name)
{
    *beta = *beta == 0 ? usual : *beta;
    if (*beta > 0 && *beta < 1)
        return JW_OK;
    return fail(JW_ERR_ARG, "%s must be between 0 and 1, not %g", name, *beta);
}

static jw_status read_adamw(adamw *self, const jw_adamw_options *given)
{
    jw_adamw_options *with = &self->options;
    TRY(read_options(with, sizeof *with, given, "jw_adamw_options"));
    TRY(read_beta(&with->beta1, 0.9, "beta1"));
    TRY(read_beta(&with->beta2, 0.999, "beta2"));
    with->eps = with->eps == 0 ? 1e-8 : with->eps;
    TRY(check_not_negative(with->eps, "eps"));
    TRY(check_not_negative(with->weight_decay, "the weight decay"));
    if (self->step < 1)
        return fail(JW_ERR_ARG, "the step counts from 1, but is %ld", self->step);
    return check_not_negative(self->rate, "the rate");
}

jw_status jw_adamw_step(size_t n, jw_array *parameters, const jw_array *gradients, jw_array *means,
                        jw_array *squares, int64_t step, double rate,
                        const jw_adamw_options *options)
{
    adamw tuning = {.rate = rate, step};
    optimiser self = {advance_by_adamw,
                      &tuning,
                      n,
                      parameters,
                      gradients,
                      .state_count = 2,
                      {{means, "the mean"}, {squares, "the mean square"}}};
    enter(__func__);
    jw_status status = read_adamw(&tuning, options);
    return leave_status(status == JW_OK ? take_step(&self) : status);
}
