/* SGD, AdamW and clipping, against the same steps on the host. */
#include <jitweld_nn.h>

#include "support/assertions.h"

enum { N = 3, STEPS = 4 };
static const jw_shape shapes[N] = {SHAPE(3, 7), SHAPE(5), NO_AXES};

/* One element's parameter and state. */
typedef struct {
    number value, first, second;
} element;

/* A round rate would put results halfway between two halves. */
static double rate_at(int step) { return 0.1 * M_SQRT2 / step; }

static void host_sgd(element *e, number g, int step, const jw_sgd_options *with)
{
    g += with->weight_decay * e->value;
    e->first = with->momentum * e->first + g;
    e->value -= rate_at(step) * (with->nesterov ? g + with->momentum * e->first : e->first);
}

static void host_adamw(element *e, number g, int step, const jw_adamw_options *with)
{
    e->value -= rate_at(step) * with->weight_decay * e->value;
    e->first = with->beta1 * e->first + (1 - with->beta1) * g;
    e->second = with->beta2 * e->second + (1 - with->beta2) * g * g;
    number mean = e->first / (1 - powl(with->beta1, step));
    number square = e->second / (1 - powl(with->beta2, step));
    e->value -= rate_at(step) * mean / (sqrtl(square) + with->eps);
}

/* Exactly one of the first two is set. With `by_default`, the library is given no options. */
typedef struct {
    const jw_sgd_options *sgd;
    const jw_adamw_options *adamw;
    bool by_default;
} method;

typedef struct {
    jw_array parameters[N], first[N], second[N];
    element *host[N];
} training;

static void step_both(training *self, method by, int step, const tensor *slopes)
{
    jw_scope scope = jw_begin();
    jw_array gradients[N];
    for (int i = 0; i < N; i++) {
        gradients[i] = upload(slopes[i]);
        for (int64_t k = 0; k < slopes[i].size; k++) {
            element *e = &self->host[i][k];
            by.sgd ? host_sgd(e, slopes[i].at[k], step, by.sgd)
                   : host_adamw(e, slopes[i].at[k], step, by.adamw);
            e->value = round_to(slopes[i].dtype, e->value);
        }
    }
    if (by.sgd)
        assert_ok(jw_sgd_step(N, self->parameters, gradients, by.by_default ? NULL : self->first,
                              rate_at(step), by.by_default ? NULL : by.sgd));
    else
        assert_ok(jw_adamw_step(N, self->parameters, gradients, self->first, self->second, step,
                                rate_at(step), by.by_default ? NULL : by.adamw));
    jw_end(scope);
}

static void check_training(method by, jw_dtype dtype)
{
    rng random = {2};
    training self = {0};
    tensor values[N], slopes[N];
    for (int i = 0; i < N; i++) {
        self.parameters[i] = upload(values[i] = tensor_reals(&random, dtype, shapes[i], -2, 2));
        self.host[i] = test_memory((size_t)values[i].size * sizeof(element));
        for (int64_t k = 0; k < values[i].size; k++)
            self.host[i][k].value = values[i].at[k];
    }
    for (int step = 1; step <= STEPS; step++) {
        for (int i = 0; i < N; i++)
            slopes[i] = tensor_reals(&random, dtype, shapes[i], -1, 1);
        step_both(&self, by, step, slopes);
    }
    for (int i = 0; i < N; i++) {
        for (int64_t k = 0; k < values[i].size; k++)
            values[i].at[k] = self.host[i][k].value;
        assert_close(self.parameters[i], values[i], dtype == JW_F64 ? 1e-13 : 1e-6);
        if (self.first[i].id)
            assert_int_equal(jw_dtype_of(self.first[i]), dtype == JW_F64 ? JW_F64 : JW_F32);
        jw_release(self.first[i]);
        jw_release(self.second[i]);
    }
}

TEST(the_steps_follow_their_definitions)
{
    const size_t sgd = sizeof(jw_sgd_options), adamw = sizeof(jw_adamw_options);
    const method methods[] = {
        {&(jw_sgd_options){sgd}, .by_default = true},
        {&(jw_sgd_options){sgd, 0.9, 0.01}},
        {&(jw_sgd_options){sgd, 0.8, 0, true}},
        {.adamw = &(jw_adamw_options){adamw, 0.9, 0.999, 1e-8}, .by_default = true},
        {.adamw = &(jw_adamw_options){adamw, 0.5, 0.95, 1e-2, 0.1}}};
    const jw_dtype dtypes[] = {JW_F32, JW_BF16, JW_F16, JW_F64};
    for (size_t d = 0; d < (compiles_every_kernel() ? 1 : COUNT(dtypes)); d++)
        for (size_t m = 0; m < COUNT(methods); m++) {
            describe("method %zu in %s", m, jw_dtype_name(dtypes[d]));
            check_training(methods[m], dtypes[d]);
        }
}

TEST(state_keeps_its_dtype_and_a_step_leaves_no_history)
{
    jw_array x = VECTOR(JW_F32, 4), velocity = VECTOR(JW_BF16, 2), gradient;
    jw_begin_grad();
    for (int step = 0; step < 2; step++) {
        assert_ok(jw_grad(jw_sum(jw_square(x), JW_ALL), 1, &x, &gradient));
        assert_ok(jw_sgd_step(1, &x, &gradient, &velocity, 0.25,
                              &(jw_sgd_options){sizeof(jw_sgd_options), 0.5}));
    }
    assert_values(velocity, JW_BF16, 8);
    assert_values(x, JW_F32, -0.25);
}

TEST(a_bad_step_changes_nothing)
{
    jw_array p[] = {VECTOR(JW_F32, 1), VECTOR(JW_F32, 2, 3)}, g[] = {p[0], p[0]}, none[2] = {0};
    jw_adamw_options bad = {sizeof bad, .beta2 = 1};
    assert_fails(jw_sgd_step(2, p, g, NULL, 1, NULL), JW_ERR_SHAPE,
                 "jw_sgd_step: parameter 1: the gradient must have shape (2,), not (1,)");
    assert_fails(jw_sgd_step(1, p, g, &p[1], 1, NULL), JW_ERR_SHAPE, "the velocity");
    assert_fails(jw_sgd_step(1, p, g, NULL, 1, &(jw_sgd_options){sizeof(jw_sgd_options), 0.9}),
                 JW_ERR_ARG, "velocity", "NULL");
    assert_fails(jw_sgd_step(1, p, g, NULL, NAN, NULL), JW_ERR_ARG, "the rate");
    assert_fails(jw_sgd_step(1, p, none, NULL, 1, NULL), JW_ERR_HANDLE, "none");
    assert_fails(jw_sgd_step(1, NULL, g, NULL, 1, NULL), JW_ERR_ARG, "NULL");
    assert_fails(jw_adamw_step(1, p, g, none, none + 1, 0, 1, NULL), JW_ERR_ARG, "from 1");
    assert_fails(jw_adamw_step(1, p, g, none, none + 1, 1, 1, &bad), JW_ERR_ARG, "beta2");
    assert_fails(jw_sgd_step(2, g, g, NULL, 1, NULL), JW_ERR_ARG, "listed twice");
    assert_fails(jw_adamw_step(1, p, g, none, g, 1, 1, NULL), JW_ERR_ARG, "listed twice");
    assert_fails(
        jw_sgd_step(1, p, g, none, 1, &(jw_sgd_options){sizeof(jw_sgd_options), .nesterov = true}),
        JW_ERR_ARG, "nesterov needs a momentum");
    assert_ok(jw_adamw_step(0, NULL, NULL, NULL, NULL, 1, 1, NULL));
    assert_values(p[0], JW_F32, 1);
    assert_int_equal(none[0].id, 0);
}

TEST(clipping_scales_all_gradients_alike)
{
    jw_array gradients[] = {VECTOR(JW_F32, 3, 4), VECTOR(JW_F16, -12)}, clipped[2];
    assert_values(jw_clip_by_global_norm(2, gradients, INFINITY, clipped), JW_F32, 13);
    assert_values(clipped[0], JW_F32, 3, 4);
    assert_values(jw_clip_by_global_norm(2, gradients, 6.5, gradients), JW_F32, 13);
    assert_close(gradients[0], tensor_of(JW_F32, NUMBERS(1.5, 2)), 1e-6);
    assert_values(gradients[1], JW_F16, -6);
}

TEST(clipping_takes_extreme_gradients)
{
    jw_array huge = VECTOR(JW_BF16, 0x3p100, 0x4p100), zero = VECTOR(JW_F64, 0);
    jw_array broken[] = {VECTOR(JW_F32, 1), VECTOR(JW_F32, NAN)};
    assert_values(jw_clip_by_global_norm(1, &huge, 5, &huge), JW_F32, 0x5p100);
    assert_values(huge, JW_BF16, 3, 4);
    assert_values(jw_clip_by_global_norm(1, &zero, 1, &zero), JW_F64, 0);
    assert_values(zero, JW_F64, 0);
    assert_values(jw_clip_by_global_norm(2, broken, 1, broken), JW_F32, NAN);
    assert_values(broken[0], JW_F32, NAN);
    assert_values(jw_clip_by_global_norm(0, NULL, 1, NULL), JW_F32, 0);
    assert_refused(jw_clip_by_global_norm(1, &zero, 1, NULL), JW_ERR_ARG, "NULL");
    assert_refused(jw_clip_by_global_norm(1, &zero, -1, &huge), JW_ERR_ARG, "the limit");
    assert_int_equal(jw_status_of(huge), JW_ERR_ARG);
}

TEST(one_handle_in_two_roles_leaves_no_step_half_done)
{
    jw_array p[] = {VECTOR(JW_F32, 1, 2), VECTOR(JW_F32, 4, 8)};
    assert_ok(jw_sgd_step(2, p, (jw_array[]){p[1], p[0]}, NULL, 0.5, NULL));
    assert_values(p[0], JW_F32, -1, -2);
    assert_values(p[1], JW_F32, 3.5, 7);
    jw_array twice[] = {p[0], p[0]}, x = jw_eye(JW_F32, 2, 2, 0);
    assert_refused(jw_batch_norm_training(x, twice, twice + 1, JW_NONE, JW_NONE, 0.1, 1e-5),
                   JW_ERR_ARG, "one handle");
    assert_values(twice[0], JW_F32, -1, -2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_steps_follow_their_definitions),
        CASE(state_keeps_its_dtype_and_a_step_leaves_no_history),
        CASE(a_bad_step_changes_nothing),
        CASE(clipping_scales_all_gradients_alike),
        CASE(clipping_takes_extreme_gradients),
        CASE(one_handle_in_two_roles_leaves_no_step_half_done),
    };
    return RUN_TESTS(tests);
}
