/* jw_vjp, jw_begin_no_grad and jw_custom_gradient. */
#include "support/assertions.h"

static jw_array gradient_of_sum(jw_array y, jw_array x)
{
    jw_array gradient;
    assert_ok(jw_grad(jw_sum(y, JW_ALL), 1, &x, &gradient));
    return gradient;
}

/* ---- jw_vjp ------------------------------------------------------------------------------- */

TEST(a_vjp_is_the_gradient_of_the_weighted_outputs)
{
    jw_array x[] = {VECTOR(JW_F64, 1, 2, 3), VECTOR(JW_F64, 0.5)}, got[2], want[2];
    jw_array g[] = {VECTOR(JW_F64, 4, 5, 6), VECTOR(JW_F64, -1, 2, 7), jw_float(3)};
    jw_begin_grad();
    jw_array product = jw_mul(x[0], x[1]), y[] = {product, jw_sin(product), x[0]};
    jw_array weighted = jw_add(jw_add(jw_mul(y[0], g[0]), jw_mul(y[1], g[1])), jw_mul(y[2], g[2]));
    assert_ok(jw_grad(jw_sum(weighted, JW_ALL), 2, x, want));
    assert_ok(jw_vjp(3, y, g, 2, x, got));
    for (int i = 0; i < 2; i++)
        assert_close(got[i], download(want[i]), 1e-14);
}

TEST(a_vjp_can_be_taken_again_after_the_forward_pass_is_stored)
{
    jw_array x = VECTOR(JW_F32, 1, 2), row;
    jw_begin_grad();
    jw_array y = jw_cumsum(jw_square(x), 0);
    assert_values(y, JW_F32, 1, 5);
    assert_ok(jw_vjp(1, &y, (jw_array[]){VECTOR(JW_F32, 1, 0)}, 1, &x, &row));
    assert_values(row, JW_F32, 2, 0);
    assert_ok(jw_vjp(1, &y, (jw_array[]){VECTOR(JW_F32, 0, 1)}, 1, &x, &row));
    assert_values(row, JW_F32, 2, 4);
}

TEST(a_vjp_takes_repeats_and_missing_cotangents)
{
    jw_array x = VECTOR(JW_F32, 1, 2), got[2];
    jw_begin_grad();
    jw_array y = jw_square(x), outputs[] = {y, jw_log(jw_neg(x)), y};
    assert_ok(jw_vjp(3, outputs, (jw_array[]){jw_int(1), JW_NONE, jw_int(2)}, 2, (jw_array[]){x, x},
                     got));
    assert_values(got[0], JW_F32, 6, 12);
    assert_values(got[1], JW_F32, 6, 12);
    assert_ok(jw_vjp(1, &y, (jw_array[]){JW_NONE}, 1, &x, got));
    assert_values(got[0], JW_F32, 0, 0);
}

/* Which makes a Jacobian-vector product out of two of them. */
TEST(a_vjp_can_be_differentiated_by_its_cotangent)
{
    jw_array x = VECTOR(JW_F32, 1, 2), g = VECTOR(JW_F32, 0, 0), pulled, pushed;
    jw_begin_grad();
    jw_array y = jw_cumsum(jw_square(x), 0);
    assert_ok(jw_vjp(1, &y, &g, 1, &x, &pulled));
    assert_ok(jw_vjp(1, &pulled, (jw_array[]){VECTOR(JW_F32, 1, 10)}, 1, &g, &pushed));
    assert_values(pushed, JW_F32, 2, 42);
}

TEST(a_cotangent_of_halves_is_not_rounded_to_them)
{
    jw_array x = VECTOR(JW_F16, 1), got;
    jw_begin_grad();
    jw_array y = jw_mul(x, 0x1p-10);
    assert_ok(jw_vjp(1, &y, (jw_array[]){jw_float(0x1p20)}, 1, &x, &got));
    assert_values(got, JW_F16, 1024);
}

TEST(a_vjp_refuses_bad_arguments)
{
    jw_array x = VECTOR(JW_F32, 1, 2), one = jw_int(1), stale = jw_copy(x), old = jw_exp(x), got;
    jw_release(stale);
    assert_fails(jw_vjp(1, &x, &one, 1, &x, &got), JW_ERR_ARG, "jw_vjp", "no gradient scope");
    jw_begin_grad();
    jw_array y = jw_exp(x), whole = jw_cast(x, JW_I32), longer = VECTOR(JW_F32, 1, 2, 3);
    assert_fails(jw_vjp(1, NULL, &one, 1, &x, &got), JW_ERR_ARG, "outputs are NULL");
    assert_fails(jw_vjp(1, &y, NULL, 1, &x, &got), JW_ERR_ARG, "cotangents are NULL");
    assert_fails(jw_vjp(1, &y, &one, 1, NULL, &got), JW_ERR_ARG, "NULL");
    assert_fails(jw_vjp(1, &y, &one, 1, &x, NULL), JW_ERR_ARG, "NULL");
    assert_fails(jw_vjp(1, &whole, &one, 1, &x, &got), JW_ERR_DTYPE, "i32");
    assert_fails(jw_vjp(1, &y, &stale, 1, &x, &got), JW_ERR_HANDLE, "stale");
    assert_fails(jw_vjp(1, &old, &one, 1, &x, &got), JW_ERR_ARG, "no history");
    assert_fails(jw_vjp(1, &y, &longer, 1, &x, &got), JW_ERR_SHAPE, "(3,)", "(2,)");
    assert_int_equal(jw_status_of(got), JW_ERR_SHAPE);
}

/* ---- jw_begin_no_grad --------------------------------------------------------------------- */

TEST(what_is_made_in_a_pause_is_a_constant_and_no_cause_for_complaint)
{
    configure("strict", "1");
    jw_array x = VECTOR(JW_F32, 1, 2);
    jw_begin_grad();
    jw_scope pause = jw_begin_no_grad(), inner = jw_begin();
    jw_array square = jw_end_with(pause, jw_end_with(inner, jw_square(x)));
    assert_values(gradient_of_sum(jw_mul(square, x), x), JW_F32, 1, 4);
}

TEST(a_gradient_scope_records_inside_a_pause_which_then_goes_on)
{
    jw_array x = VECTOR(JW_F32, 1, 2);
    for (int enclosed = 0; enclosed < 2; enclosed++) {
        jw_scope outer = enclosed ? jw_begin_grad() : jw_begin();
        jw_scope pause = jw_begin_no_grad(), again = jw_begin_grad();
        assert_values(gradient_of_sum(jw_square(x), x), JW_F32, 2, 4);
        jw_end(again);
        jw_array square = jw_end_with(pause, jw_square(x));
        jw_begin_grad();
        assert_values(gradient_of_sum(jw_mul(square, x), x), JW_F32, 1, 4);
        jw_end(outer);
    }
}

TEST(gradients_taken_in_a_pause_have_no_history)
{
    jw_array x = VECTOR(JW_F32, 3), slope;
    jw_begin_grad();
    jw_array y = jw_square(x);
    jw_scope pause = jw_begin_no_grad();
    assert_ok(jw_grad(y, 1, &x, &slope));
    slope = jw_end_with(pause, slope);
    assert_values(gradient_of_sum(jw_mul(slope, x), x), JW_F32, 6);
}

TEST(a_pause_ends_with_a_scope_that_encloses_it)
{
    jw_array x = VECTOR(JW_F32, 3);
    jw_begin_grad();
    jw_scope outer = jw_begin();
    jw_begin_no_grad();
    jw_end(outer);
    assert_values(gradient_of_sum(jw_square(x), x), JW_F32, 6);
}

/* ---- jw_custom_gradient ------------------------------------------------------------------- */

#define RULE(name)                                                                      \
    static jw_status name(const jw_array *x __attribute__((unused)),                    \
                          const jw_array *y __attribute__((unused)), const jw_array *g, \
                          jw_array *gradients, void *context __attribute__((unused)))

RULE(straight_through)
{
    gradients[0] = g[0];
    return JW_OK;
}

RULE(reversed)
{
    gradients[0] = jw_neg(g[0]);
    return JW_OK;
}

RULE(of_exp)
{
    gradients[0] = jw_mul(g[0], y[0]);
    return JW_OK;
}

static jw_array with_rule(jw_gradient_rule *rule, void *context, jw_array x, jw_array y)
{
    assert_ok(jw_custom_gradient(rule, context, 1, &x, 1, &y));
    return y;
}

TEST(a_rule_takes_the_place_of_the_outputs_own_history)
{
    jw_array x = VECTOR(JW_F32, 1.25, 2.75);
    jw_begin_grad();
    jw_array plain = jw_add(jw_round(x), jw_mul(x, 4));
    jw_array y = with_rule(straight_through, NULL, x, plain);
    assert_values(gradient_of_sum(jw_square(y), x), JW_F32, 12, 28);
    assert_values(gradient_of_sum(plain, x), JW_F32, 4, 4);
}

TEST(a_rules_input_may_be_its_output)
{
    jw_array x = VECTOR(JW_F32, 1, 2), y = x;
    jw_begin_grad();
    assert_ok(jw_custom_gradient(reversed, NULL, 1, &y, 1, &y));
    assert_values(gradient_of_sum(jw_add(jw_mul(y, 3), x), x), JW_F32, -2, -2);
}

/* The outputs are a * b, a + b and the integers a < b. The third input has no gradient. */
RULE(of_three_outputs)
{
    ++*(int *)context;
    assert_int_equal(jw_dtype_of(g[1]), jw_dtype_of(y[1]));
    assert_values(g[2], JW_I32, 0, 0);
    gradients[0] = jw_add(jw_mul(g[0], x[1]), g[1]);
    gradients[1] = jw_add(jw_mul(g[0], x[0]), g[1]);
    return JW_OK;
}

static void three_outputs(const jw_array *x, jw_array *y, int *calls)
{
    y[0] = jw_mul(x[0], x[1]);
    y[1] = jw_add(x[0], x[1]);
    y[2] = jw_cast(jw_lt(x[0], x[1]), JW_I32);
    assert_ok(jw_custom_gradient(of_three_outputs, calls, 3, x, 3, y));
}

TEST(a_rule_is_called_once_for_all_its_outputs)
{
    for (const jw_dtype *dtype = (jw_dtype[]){JW_F64, JW_F32, JW_F16, JW_BF16, 0}; *dtype;
         dtype++) {
        jw_array x[] = {VECTOR(*dtype, 1, 5), VECTOR(*dtype, 3, 4), VECTOR(*dtype, 9)}, y[3], d[3];
        int calls = 0;
        jw_scope scope = jw_begin_grad();
        three_outputs(x, y, &calls);
        assert_ok(jw_grad(jw_sum(jw_add(y[0], jw_mul(y[1], y[2])), JW_ALL), 3, x, d));
        assert_int_equal(calls, 1);
        assert_values(d[0], *dtype, 4, 4);
        assert_values(d[1], *dtype, 2, 5);
        assert_values(d[2], *dtype, 0);
        assert_values(gradient_of_sum(y[0], x[0]), *dtype, 3, 4);
        assert_values(gradient_of_sum(jw_square(y[0]), y[0]), *dtype, 6, 40);
        assert_int_equal(calls, 2);
        jw_end(scope);
    }
}

TEST(an_input_that_a_rule_has_twice_gets_both_gradients)
{
    jw_array x = VECTOR(JW_F32, 1, 5), y[3];
    jw_begin_grad();
    three_outputs((jw_array[]){x, x, jw_int(7)}, y, &(int){0});
    assert_values(gradient_of_sum(y[0], x), JW_F32, 2, 10);
}

TEST(a_rule_can_be_differentiated_through_its_own_output)
{
    jw_array x = VECTOR(JW_F64, 0.5, 1);
    jw_begin_grad();
    jw_array y = with_rule(of_exp, NULL, x, jw_exp(jw_detach(x))), derivative = y;
    for (int order = 1; order <= 3; order++)
        assert_same(derivative = gradient_of_sum(derivative, x), download(y));
}

RULE(of_cube_by_vjp)
{
    jw_scope recording = jw_begin_grad();
    jw_array cube = jw_mul(jw_square(x[0]), x[0]);
    jw_status status = jw_vjp(1, &cube, g, 1, x, gradients);
    gradients[0] = jw_end_with(recording, gradients[0]);
    return status;
}

TEST(a_rule_may_take_gradients_itself)
{
    jw_array x = VECTOR(JW_F32, 1, 2);
    jw_begin_grad();
    jw_array twice = jw_mul(x, 2), y = with_rule(of_cube_by_vjp, NULL, twice, jw_pow(twice, 3));
    jw_array slope = gradient_of_sum(jw_add(y, twice), x);
    assert_values(slope, JW_F32, 26, 98);
    assert_values(gradient_of_sum(slope, x), JW_F32, 48, 96);
}

RULE(releasing_all)
{
    gradients[0] = jw_mul(g[0], x[0]);
    jw_release(x[0]);
    jw_release(y[0]);
    jw_release(g[0]);
    return JW_OK;
}

TEST(a_rule_may_release_what_it_is_given)
{
    jw_array x = VECTOR(JW_F32, 1, 2);
    jw_begin_grad();
    assert_values(gradient_of_sum(with_rule(releasing_all, NULL, x, x), x), JW_F32, 1, 2);
}

TEST(without_recording_a_rule_only_copies)
{
    jw_array x = VECTOR(JW_F32, 1, 2), y = with_rule(reversed, NULL, x, x);
    jw_release(y);
    jw_begin_grad();
    jw_scope pause = jw_begin_no_grad();
    y = jw_end_with(pause, with_rule(reversed, NULL, x, x));
    assert_values(gradient_of_sum(jw_mul(x, y), x), JW_F32, 1, 2);
}

typedef enum {
    RETURNS_A_STATUS,
    RETURNS_NO_STATUS,
    MAKES_A_BAD_CALL,
    GIVES_A_WRONG_SHAPE,
    GIVES_INTEGERS,
    GIVES_A_STALE_ARRAY,
    ENDS_THE_GRADIENT_SCOPE
} mistake;

typedef struct {
    mistake kind;
    jw_status status;
    const char *message;
    jw_scope scope;
} faulty_rule;

RULE(misbehaving)
{
    const faulty_rule *self = context;
    jw_begin_no_grad(); /* left open */
    gradients[0] = jw_copy(g[0]);
    switch (self->kind) {
    case RETURNS_A_STATUS: return JW_ERR_IO;
    case RETURNS_NO_STATUS: return (jw_status)-1;
    case MAKES_A_BAD_CALL: gradients[0] = jw_reshape(g[0], jw_dims(7)); break;
    case GIVES_A_WRONG_SHAPE: gradients[0] = jw_sum(g[0], JW_ALL); break;
    case GIVES_INTEGERS: gradients[0] = jw_cast(g[0], JW_I32); break;
    case GIVES_A_STALE_ARRAY: jw_release(gradients[0]); break;
    case ENDS_THE_GRADIENT_SCOPE: jw_end(self->scope); break;
    }
    return JW_OK;
}

TEST(a_rules_mistakes_are_errors)
{
    faulty_rule rules[] = {{RETURNS_A_STATUS, JW_ERR_IO, "gradient rule returned"},
                           {RETURNS_NO_STATUS, JW_ERR_ARG, "status -1"},
                           {MAKES_A_BAD_CALL, JW_ERR_SHAPE, "jw_reshape"},
                           {GIVES_A_WRONG_SHAPE, JW_ERR_SHAPE, "for input 0, of shape (2,)"},
                           {GIVES_INTEGERS, JW_ERR_DTYPE, "floats for input 0"},
                           {GIVES_A_STALE_ARRAY, JW_ERR_HANDLE, "stale"},
                           {ENDS_THE_GRADIENT_SCOPE, JW_ERR_HANDLE, "did not begin"}};
    jw_array x = VECTOR(JW_F32, 1, 2), gradient;
    for (faulty_rule *rule = rules; rule < rules + COUNT(rules); rule++) {
        describe("%s", rule->message);
        jw_scope outer = jw_begin();
        rule->scope = jw_begin_grad();
        jw_array y = jw_sum(with_rule(misbehaving, rule, x, x), JW_ALL);
        assert_fails(jw_grad(y, 1, &x, &gradient), rule->status, rule->message);
        assert_int_equal(jw_status_of(gradient), rule->status);
        if (rule->kind == ENDS_THE_GRADIENT_SCOPE)
            jw_begin_grad();
        assert_values(gradient_of_sum(jw_square(x), x), JW_F32, 2, 4);
        jw_end(outer);
    }
}

TEST(a_custom_gradient_refuses_bad_arguments)
{
    jw_array x = VECTOR(JW_F32, 1, 2), none = JW_NONE;
    jw_begin_grad();
    assert_fails(jw_custom_gradient(NULL, NULL, 1, &x, 1, (jw_array[]){x}), JW_ERR_ARG, "NULL");
    assert_fails(jw_custom_gradient(reversed, NULL, 1, NULL, 1, (jw_array[]){x}), JW_ERR_ARG,
                 "NULL");
    assert_fails(jw_custom_gradient(reversed, NULL, 1, &x, 1, NULL), JW_ERR_ARG, "NULL");
    assert_fails(jw_custom_gradient(reversed, NULL, 1, &x, 1, &none), JW_ERR_HANDLE,
                 "jw_custom_gradient", "none");
    assert_fails(jw_custom_gradient(reversed, NULL, 1, &x, 1, (jw_array[]){jw_float(2)}),
                 JW_ERR_DTYPE, "output 0 is a weak scalar");
    assert_ok(jw_custom_gradient(reversed, NULL, 0, NULL, 0, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_vjp_is_the_gradient_of_the_weighted_outputs),
        CASE(a_vjp_can_be_taken_again_after_the_forward_pass_is_stored),
        CASE(a_vjp_takes_repeats_and_missing_cotangents),
        CASE(a_vjp_can_be_differentiated_by_its_cotangent),
        CASE(a_cotangent_of_halves_is_not_rounded_to_them),
        CASE(a_vjp_refuses_bad_arguments),
        CASE(what_is_made_in_a_pause_is_a_constant_and_no_cause_for_complaint),
        CASE(a_gradient_scope_records_inside_a_pause_which_then_goes_on),
        CASE(gradients_taken_in_a_pause_have_no_history),
        CASE(a_pause_ends_with_a_scope_that_encloses_it),
        CASE(a_rule_takes_the_place_of_the_outputs_own_history),
        CASE(a_rules_input_may_be_its_output),
        CASE(a_rule_is_called_once_for_all_its_outputs),
        CASE(an_input_that_a_rule_has_twice_gets_both_gradients),
        CASE(a_rule_can_be_differentiated_through_its_own_output),
        CASE(a_rule_may_take_gradients_itself),
        CASE(a_rule_may_release_what_it_is_given),
        CASE(without_recording_a_rule_only_copies),
        CASE(a_rules_mistakes_are_errors),
        CASE(a_custom_gradient_refuses_bad_arguments),
    };
    return RUN_TESTS(tests);
}
