/* jw_checkpoint, against calling the same function plainly. */
#include "costs.h"

#define FUNCTION(name)                                                            \
    static jw_status name(const jw_array *x __attribute__((unused)), jw_array *y, \
                          void *context __attribute__((unused)))

static jw_array checkpointed(jw_function *function, void *context, jw_array x)
{
    jw_array y;
    assert_ok(jw_checkpoint(function, context, 1, &x, 1, &y));
    return y;
}

static jw_array gradient_of_sum(jw_array y, jw_array x)
{
    jw_array gradient;
    assert_ok(jw_grad(jw_sum(y, JW_ALL), 1, &x, &gradient));
    return gradient;
}

/* ---- The same gradients ------------------------------------------------------------------- */

/* Each has two inputs and three outputs, and a weight as its context. */
#define WEIGHT (*(const jw_array *)context)
#define OUTPUTS(name, first, second, third)        \
    FUNCTION(name)                                 \
    {                                              \
        y[0] = first, y[1] = second, y[2] = third; \
        return JW_OK;                              \
    }

OUTPUTS(mixing, jw_sin(jw_mul(x[0], x[1])), jw_mul(y[0], WEIGHT), jw_exp(x[1]))
OUTPUTS(returning_as_they_are, x[1], WEIGHT, x[0])
OUTPUTS(repeating_an_output, jw_mul(jw_mul(x[0], WEIGHT), x[1]), y[0], y[0])
OUTPUTS(giving_integers, jw_argsort(x[0], 0, JW_DESCENDING), jw_take(x[1], y[0], 0), WEIGHT)
OUTPUTS(giving_constants, jw_ones_like(x[0]), jw_mul(jw_detach(WEIGHT), x[0]), jw_detach(x[1]))
OUTPUTS(using_the_weight_last, jw_mul(x[0], x[1]), jw_cumsum(x[0], 0), jw_exp(WEIGHT))
OUTPUTS(slicing, jw_slice(x[0], jw_at(1)), jw_slice(WEIGHT, jw_span(0, 1)), jw_flip(x[1], JW_ALL))
OUTPUTS(differentiating, gradient_of_sum(jw_sin(jw_mul(x[0], WEIGHT)), x[0]), x[1], x[1])

FUNCTION(nesting)
{
    jw_array inner[3];
    jw_checkpoint(mixing, context, 2, (jw_array[]){jw_cos(x[0]), x[1]}, 3, inner);
    return jw_checkpoint(mixing, context, 2, (jw_array[]){inner[1], inner[2]}, 3, y);
}

FUNCTION(looping)
{
    y[0] = jw_copy(x[0]);
    for (int i = 0; i < 3; i++) {
        jw_scope pass = jw_begin();
        jw_set(&y[0], jw_tanh(jw_add(jw_mul(y[0], WEIGHT), x[1])));
        jw_end(pass);
    }
    y[1] = y[2] = x[1];
    return jw_eval(y[0]);
}

typedef enum { LEAVES, RECORDED, INPUT_TWICE, WEIGHT_AS_INPUT, OPERAND_CHOICES } operand_choice;
enum { LEAF_COUNT = 3, DERIVATIVES = 2 * LEAF_COUNT };

/* The first and second derivatives of a loss that leaves the last output unused. */
static void differentiate(jw_function *function, bool checkpoints, operand_choice choice,
                          jw_dtype dtype, tensor *derivatives)
{
    jw_array leaves[] = {VECTOR(dtype, 0.5, -1, 0.25), VECTOR(dtype, 1, 0.75, -0.5),
                         VECTOR(dtype, -0.25, 0.5, 1)};
    jw_scope scope = jw_begin_grad();
    jw_array x[] = {leaves[0], leaves[1]}, weight = leaves[2], y[3], found[DERIVATIVES];
    if (choice == RECORDED)
        x[0] = jw_sin(x[0]), x[1] = jw_mul(x[0], x[1]), weight = jw_mul(weight, x[1]);
    x[1] = choice == INPUT_TWICE ? x[0] : choice == WEIGHT_AS_INPUT ? weight : x[1];
    assert_ok(checkpoints ? jw_checkpoint(function, &weight, 2, x, 3, y) : function(x, y, &weight));
    jw_array all = jw_add(jw_add(leaves[0], leaves[1]), leaves[2]);
    jw_array loss = jw_sum(jw_square(jw_add(jw_mul(y[0], y[1]), all)), JW_ALL);
    assert_ok(jw_grad(loss, LEAF_COUNT, leaves, found));
    loss = jw_sum(jw_add(jw_mul(found[0], found[1]), found[2]), JW_ALL);
    assert_ok(jw_grad(loss, LEAF_COUNT, leaves, found + LEAF_COUNT));
    for (int i = 0; i < DERIVATIVES; i++)
        derivatives[i] = download(found[i]);
    jw_end(scope);
}

static void compare(jw_function *function, operand_choice choice, jw_dtype dtype, double tolerance)
{
    tensor want[DERIVATIVES], got[DERIVATIVES];
    differentiate(function, false, choice, dtype, want);
    differentiate(function, true, choice, dtype, got);
    for (int i = 0; i < DERIVATIVES; i++)
        check_close(HERE, got[i], want[i], tolerance);
}

TEST(first_and_second_derivatives_are_those_of_the_plain_function)
{
    jw_function *functions[] = {mixing,          returning_as_they_are, repeating_an_output,
                                giving_integers, giving_constants,      using_the_weight_last,
                                slicing,         differentiating,       nesting,
                                looping};
    configure("strict", "1");
    for (size_t i = 0; i < COUNT(functions); i++)
        for (operand_choice choice = 0; choice < OPERAND_CHOICES; choice++) {
            describe("function %zu, with operands %d", i, choice);
            compare(functions[i], choice, JW_F64, 1e-12);
            compare(functions[i], choice, JW_F16, 2e-3);
        }
}

FUNCTION(squaring)
{
    y[0] = jw_square(x[0]);
    return JW_OK;
}

FUNCTION(scaling)
{
    y[0] = jw_mul(x[0], WEIGHT);
    return JW_OK;
}

FUNCTION(identity)
{
    y[0] = x[0];
    return JW_OK;
}

TEST(the_outputs_may_overwrite_the_inputs)
{
    jw_array x = VECTOR(JW_F32, 1, 2), y = x;
    jw_begin_grad();
    for (int i = 0; i < 2; i++)
        assert_ok(jw_checkpoint(squaring, NULL, 1, &y, 1, &y));
    assert_values(gradient_of_sum(y, x), JW_F32, 4, 32);
}

FUNCTION(squaring_in_place)
{
    y[0] = x[0];
    return jw_set(y, jw_square(*y));
}

TEST(the_function_may_set_its_inputs)
{
    jw_array x = VECTOR(JW_F32, 1, 2);
    jw_begin_grad();
    assert_values(gradient_of_sum(checkpointed(squaring_in_place, NULL, x), x), JW_F32, 2, 4);
}

TEST(an_input_may_be_released_before_the_gradients_are_taken)
{
    jw_array x = VECTOR(JW_F32, 1, 2);
    jw_begin_grad();
    jw_scope inner = jw_begin();
    jw_array y = jw_end_with(inner, checkpointed(squaring, NULL, jw_mul(x, 3)));
    assert_values(gradient_of_sum(y, x), JW_F32, 18, 36);
}

TEST(without_recording_the_function_is_only_called)
{
    jw_array x = VECTOR(JW_F32, 1, 2), copy = checkpointed(identity, NULL, x);
    assert_values(checkpointed(squaring, NULL, x), JW_F32, 1, 4);
    jw_begin_grad();
    assert_values(gradient_of_sum(jw_mul(x, copy), copy), JW_F32, 1, 2);
    jw_scope pause = jw_begin_no_grad();
    copy = jw_end_with(pause, checkpointed(identity, NULL, x));
    assert_values(gradient_of_sum(jw_mul(x, copy), x), JW_F32, 1, 2);
}

TEST(gradients_pass_through_a_checkpoint_during_a_pause)
{
    jw_array x = VECTOR(JW_F32, 3), slope;
    jw_begin_grad();
    jw_array y = checkpointed(squaring, NULL, x);
    jw_begin_no_grad();
    assert_ok(jw_grad(y, 1, &x, &slope));
    assert_values(slope, JW_F32, 6);
}

/* ---- Memory ------------------------------------------------------------------------------- */

enum { BLOCKS = 8, LAYERS = 8, ROWS = 1024, WIDTH = 16 };

FUNCTION(block)
{
    const jw_array *weights = context;
    y[0] = x[0];
    for (int i = 0; i < LAYERS; i++)
        y[0] = jw_tanh(jw_matmul(y[0], weights[i]));
    return JW_OK;
}

typedef enum { AFTER_THE_SCOPE, INSIDE_THE_SCOPE, AFTER_READING_THE_LOSS, MOMENTS } moment;

static int64_t peak_of_deep_network(bool checkpoints, moment evaluated, tensor *first_gradient)
{
    jw_scope whole = jw_begin();
    jw_array weights[BLOCKS * LAYERS], gradients[COUNT(weights)], kept[COUNT(weights)];
    for (size_t i = 0; i < COUNT(weights); i++) {
        weights[i] = stored_normal(jw_dims(WIDTH, WIDTH), 0.25, i);
        kept[i] = jw_copy(weights[i]);
    }
    jw_array x = stored_normal(jw_dims(ROWS, WIDTH), 1, 99);
    cost start = begin_counting();
    jw_scope step = jw_begin_grad();
    for (jw_array *first = weights; first < weights + COUNT(weights); first += LAYERS)
        if (checkpoints)
            x = checkpointed(block, first, x);
        else
            block((jw_array[]){x}, &x, first);
    jw_array loss = jw_mean(jw_square(x), JW_ALL);
    if (evaluated == AFTER_READING_THE_LOSS)
        assert_true(jw_item(loss) > 0);
    assert_ok(jw_grad(loss, COUNT(weights), weights, gradients));
    if (evaluated != AFTER_THE_SCOPE)
        assert_ok(jw_eval_n(COUNT(gradients), gradients));
    for (size_t i = 0; i < COUNT(weights); i++)
        jw_set(&kept[i], gradients[i]);
    jw_end(step);
    *first_gradient = download(kept[0]);
    int64_t peak = cost_since(start).peak_bytes;
    jw_end(whole);
    return peak;
}

TEST(checkpoints_halve_the_memory_of_a_deep_network)
{
    for (moment evaluated = 0; evaluated < MOMENTS; evaluated++) {
        tensor want, got;
        describe("evaluated at moment %d", evaluated);
        int64_t plain = peak_of_deep_network(false, evaluated, &want);
        int64_t lean = peak_of_deep_network(true, evaluated, &got);
        assert_at_most(2 * lean, plain);
        check_close(HERE, got, want, 1e-5);
    }
}

/* ---- Mistakes ----------------------------------------------------------------------------- */

typedef enum {
    FAILS,
    SETS_NO_OUTPUT,
    MAKES_A_BAD_CALL,
    ENDS_THE_GRADIENT_SCOPE,
    CHANGES_SHAPE
} mistake;

typedef struct {
    mistake kind;
    jw_status status;
    const char *message;
    int good_runs;
    jw_scope scope;
} faulty_function;

FUNCTION(misbehaving)
{
    faulty_function *self = context;
    jw_array result = jw_square(x[0]);
    if (self->good_runs-- <= 0)
        switch (self->kind) {
        case FAILS: return JW_ERR_IO;
        case SETS_NO_OUTPUT: return JW_OK;
        case MAKES_A_BAD_CALL: result = jw_reshape(result, jw_dims(7)); break;
        case ENDS_THE_GRADIENT_SCOPE: jw_end(self->scope); return JW_OK;
        case CHANGES_SHAPE: result = jw_sum(result, JW_ALL); break;
        }
    y[0] = result;
    return JW_OK;
}

static void check_mistake(faulty_function function, int good_runs)
{
    describe("%s, after %d runs", function.message, good_runs);
    jw_scope outer = jw_begin();
    jw_array x = VECTOR(JW_F32, 1, 2), result;
    function.good_runs = good_runs;
    function.scope = jw_begin_grad();
    jw_status status = jw_checkpoint(misbehaving, &function, 1, &x, 1, &result);
    if (good_runs > 0)
        status = jw_grad(jw_sum(result, JW_ALL), 1, &x, &result);
    assert_fails(status, function.status, function.message);
    assert_int_equal(jw_status_of(result), function.status);
    jw_end(outer);
}

TEST(a_functions_mistakes_are_errors_in_either_run)
{
    const faulty_function functions[] = {{FAILS, JW_ERR_IO, "function returned"},
                                         {SETS_NO_OUTPUT, JW_ERR_HANDLE, "did not set output 0"},
                                         {MAKES_A_BAD_CALL, JW_ERR_SHAPE, "jw_reshape"},
                                         {ENDS_THE_GRADIENT_SCOPE, JW_ERR_HANDLE, "did not begin"}};
    for (size_t i = 0; i < 2 * COUNT(functions); i++)
        check_mistake(functions[i / 2], i % 2);
    check_mistake((faulty_function){CHANGES_SHAPE, JW_ERR_ARG, "f32 (2,), and f32 ()"}, 1);
}

/* Its gradient is not asked for, but it would make the others wrong. */
TEST(a_captured_array_that_has_changed_is_an_error)
{
    jw_array x = VECTOR(JW_F32, 1, 2), weight = VECTOR(JW_F32, 3, 4), gradient;
    jw_begin_grad();
    jw_array y = jw_sum(checkpointed(scaling, &weight, x), JW_ALL);
    assert_ok(jw_set(&weight, jw_neg(weight)));
    assert_fails(jw_grad(y, 1, &x, &gradient), JW_ERR_ARG, "the same arrays");
}

FUNCTION(leaking)
{
    jw_set((jw_array *)context, jw_exp(x[0]));
    return squaring(x, y, NULL);
}

TEST(an_array_that_leaves_by_the_context_counts_as_unrecorded)
{
    configure("strict", "1");
    jw_array x = VECTOR(JW_F32, 1, 2), extra = jw_copy(x), gradient;
    jw_begin_grad();
    jw_array y = checkpointed(leaking, &extra, x), loss = jw_sum(jw_add(y, extra), JW_ALL);
    assert_fails(jw_grad(loss, 1, &x, &gradient), JW_ERR_ARG, "too small a gradient");
}

TEST(a_checkpoint_refuses_bad_arguments)
{
    jw_array x = VECTOR(JW_F32, 1, 2), none = JW_NONE, y;
    assert_fails(jw_checkpoint(NULL, NULL, 1, &x, 1, &y), JW_ERR_ARG, "jw_checkpoint", "NULL");
    assert_fails(jw_checkpoint(squaring, NULL, 1, NULL, 1, &y), JW_ERR_ARG, "NULL");
    assert_fails(jw_checkpoint(squaring, NULL, 1, &x, 1, NULL), JW_ERR_ARG, "NULL");
    assert_fails(jw_checkpoint(squaring, NULL, 1, &none, 1, &y), JW_ERR_HANDLE, "none");
}

static jw_status give_a_number(const jw_array *inputs, jw_array *outputs, void *context)
{
    (void)inputs, (void)context;
    outputs[0] = jw_float(2);
    return JW_OK;
}

TEST(an_output_that_is_a_weak_scalar_is_a_constant)
{
    jw_array x = VECTOR(JW_F32, 1, 2), y, gradient;
    jw_begin_grad();
    assert_ok(jw_checkpoint(give_a_number, NULL, 1, &x, 1, &y));
    assert_ok(jw_grad(jw_sum(jw_mul(y, jw_square(x)), JW_ALL), 1, &x, &gradient));
    assert_values(gradient, JW_F32, 4, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(first_and_second_derivatives_are_those_of_the_plain_function),
        CASE(the_outputs_may_overwrite_the_inputs),
        CASE(the_function_may_set_its_inputs),
        CASE(an_input_may_be_released_before_the_gradients_are_taken),
        CASE(without_recording_the_function_is_only_called),
        CASE(gradients_pass_through_a_checkpoint_during_a_pause),
        CASE(checkpoints_halve_the_memory_of_a_deep_network),
        CASE(a_functions_mistakes_are_errors_in_either_run),
        CASE(a_captured_array_that_has_changed_is_an_error),
        CASE(an_array_that_leaves_by_the_context_counts_as_unrecorded),
        CASE(a_checkpoint_refuses_bad_arguments),
        CASE(an_output_that_is_a_weak_scalar_is_a_constant),
    };
    return RUN_TESTS(tests);
}
