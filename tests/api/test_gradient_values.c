/* Gradients where differences cannot tell: ties, singular points, and what history remembers.
 * The harness ends the gradient scopes that these tests leave open. */
#include "support/assertions.h"
#include "support/host_ops.h"

static jw_array gradient(jw_array y, jw_array x)
{
    jw_array result;
    assert_ok(jw_grad(jw_sum(y, JW_ALL), 1, &x, &result));
    return result;
}

/* ---- Ties and singular points -------------------------------------------------------------- */

TEST(a_tie_splits_the_gradient_evenly)
{
    jw_array a = VECTOR(JW_F32, 1, 2, 3), b = VECTOR(JW_F32, 2, 2, 2);
    jw_array x = VECTOR(JW_F32, 7, 1, 7, 1, 7, 7);
    jw_begin_grad();
    assert_values(gradient(jw_maximum(a, b), a), JW_F32, 0, 0.5, 1);
    assert_values(gradient(jw_maximum(a, b), b), JW_F32, 1, 0.5, 0);
    assert_values(gradient(jw_minimum(a, 2), a), JW_F32, 1, 0.5, 0);
    assert_values(gradient(jw_clip(a, 1, 3), a), JW_F32, 0.5, 1, 0.5);
    assert_values(gradient(jw_abs(jw_sub(a, 2)), a), JW_F32, -1, 0, 1);
    assert_values(gradient(jw_max(x, JW_ALL), x), JW_F32, 0.25, 0, 0.25, 0, 0.25, 0.25);
    assert_values(gradient(jw_min(x, JW_ALL), x), JW_F32, 0, 0.5, 0, 0.5, 0, 0);
}

TEST(a_power_of_zero_has_finite_gradients)
{
    jw_array x = VECTOR(JW_F32, 0, 2), y = VECTOR(JW_F32, 2, 2);
    jw_begin_grad();
    assert_close(gradient(jw_pow(x, y), x), tensor_of(JW_F32, NUMBERS(0, 4)), 1e-6);
    assert_close(gradient(jw_pow(x, y), y), tensor_of(JW_F32, NUMBERS(0, 2.7725887)), 1e-6);
}

TEST(a_product_with_zeros_has_finite_gradients)
{
    jw_array x = jw_reshape(VECTOR(JW_F32, 2, 0, 3, 0, 5, 0), jw_dims(2, 3));
    jw_begin_grad();
    assert_values(gradient(jw_prod(x, jw_along(1)), x), JW_F32, 0, 6, 0, 0, 0, 0);
    jw_array tiny = VECTOR(JW_F32, 0x1p-100, 0x1p-100, 4); /* whose product underflows */
    assert_values(gradient(jw_prod(tiny, JW_ALL), tiny), JW_F32, 0x1p-98, 0x1p-98, 0);
}

TEST(the_branch_not_taken_adds_nothing)
{
    jw_array x = VECTOR(JW_F32, -1, 4);
    jw_begin_grad();
    assert_values(gradient(jw_where(jw_gt(x, 0), jw_sqrt(x), 0), x), JW_F32, 0, 0.25);
}

TEST(a_zero_cotangent_gives_zero_through_every_op)
{
    enum { BATCH = 64 };
    jw_array x = VECTOR(JW_F32, 0, 1, -1, 1e30, INFINITY, -INFINITY, NAN);
    jw_array never = VECTOR(JW_BOOL, 0, 0, 0, 0, 0, 0, 0), gradients[BATCH];
    const op *of[BATCH];
    size_t count = 0;
    jw_begin_grad();
    for (const op *f = ops; f < ops + op_count; f++) {
        if (op_result(f, JW_F32) != JW_F32)
            continue;
        assert_true(count < BATCH);
        of[count] = f;
        gradients[count++] = gradient(jw_where(never, f->call((jw_array[]){x, x, x}), 0), x);
    }
    assert_ok(jw_eval_n(count, gradients));
    for (size_t i = 0; i < count; i++) {
        describe("%s", of[i]->name);
        assert_equal(gradients[i], tensor_zeros(JW_F32, jw_shape_of(x)));
    }
}

TEST(many_takes_of_one_element_all_count)
{
    enum { TAKES = 30000 };
    jw_array x = VECTOR(JW_F32, 1, 2, 3, 4), indices = jw_remainder(jw_arange(JW_I32, TAKES), 3);
    jw_begin_grad();
    assert_values(gradient(jw_take(x, indices, 0), x), JW_F32, 10000, 10000, 10000, 0);
}

/* ---- History ------------------------------------------------------------------------------ */

TEST(history_survives_evaluation_and_assignment)
{
    jw_array x = VECTOR(JW_F32, 2);
    jw_begin_grad();
    jw_array y = jw_mul(x, x);
    assert_ok(jw_eval(y));
    assert_ok(jw_set(&y, jw_mul(y, x)));
    assert_values(gradient(y, x), JW_F32, 12);
}

TEST(a_buffer_that_history_needs_is_not_reused)
{
    jw_array x = VECTOR(JW_F32, 1, 2);
    jw_begin_grad();
    jw_array y = jw_copy(x);
    for (int pass = 0; pass < 3; pass++) {
        jw_scope scope = jw_begin();
        jw_set(&y, jw_square(y));
        jw_end(scope);
        assert_ok(jw_eval(y));
    }
    assert_values(gradient(y, x), JW_F32, 8, 1024);
}

TEST(detach_stops_the_gradient)
{
    jw_array x = VECTOR(JW_F32, 3);
    jw_begin_grad();
    jw_array square = jw_square(x), constant = jw_detach(square);
    assert_values(constant, JW_F32, 9);
    assert_values(gradient(jw_mul(constant, x), x), JW_F32, 9);
    assert_values(gradient(jw_mul(square, x), x), JW_F32, 27);
}

TEST(arrays_older_than_the_scope_are_leaves)
{
    jw_array x = VECTOR(JW_F32, 3), older = jw_square(x);
    jw_begin_grad();
    jw_array y = jw_mul(older, x);
    assert_values(gradient(y, x), JW_F32, 9);
    assert_values(gradient(y, older), JW_F32, 3);
}

TEST(history_ends_with_its_scope)
{
    jw_array x = VECTOR(JW_F32, 3);
    jw_scope first = jw_begin_grad();
    jw_array square = jw_end_with(first, jw_square(x));
    jw_begin_grad();
    assert_values(gradient(jw_mul(square, x), x), JW_F32, 9);
}

TEST(a_gradient_may_be_taken_at_an_intermediate_value)
{
    jw_array x = VECTOR(JW_F32, 3);
    jw_begin_grad();
    jw_array middle = jw_mul(x, 2), gradients[2];
    assert_ok(jw_grad(jw_sum(jw_square(middle), JW_ALL), 2, (jw_array[]){middle, x}, gradients));
    assert_values(gradients[0], JW_F32, 12);
    assert_values(gradients[1], JW_F32, 24);
}

TEST(an_array_without_influence_gets_zeros)
{
    jw_array x = VECTOR(JW_F32, 1.5, 2.5), unused = jw_ones(JW_F64, jw_dims(2, 3));
    jw_begin_grad();
    assert_equal(gradient(jw_square(x), unused), tensor_zeros(JW_F64, jw_dims(2, 3)));
    assert_values(gradient(jw_cast(jw_cast(x, JW_I32), JW_F32), x), JW_F32, 0, 0);
}

TEST(a_gradient_has_the_dtype_of_its_array)
{
    jw_array half = VECTOR(JW_F16, 2, 3), wide = VECTOR(JW_F64, 5, 7);
    jw_begin_grad();
    assert_values(gradient(jw_mul(half, wide), half), JW_F16, 5, 7);
    assert_values(gradient(jw_square(jw_cast(wide, JW_F32)), wide), JW_F64, 10, 14);
}

TEST(derivatives_go_to_any_order)
{
    static const number derivatives[] = {32, 48, 48, 24, 0};
    jw_array x = VECTOR(JW_F32, 2);
    jw_begin_grad();
    jw_array y = jw_square(jw_square(x));
    for (size_t order = 0; order < COUNT(derivatives); order++) {
        y = gradient(y, x);
        assert_values(y, JW_F32, derivatives[order]);
    }
}

TEST(a_gradient_flows_back_across_devices)
{
    jw_array x = VECTOR(JW_F32, 1, 2);
    jw_begin_grad();
    jw_array slope = gradient(jw_square(jw_to_device(x, jw_cpu())), x);
    assert_int_equal(jw_device_of(slope).id, jw_device_of(x).id);
    assert_values(slope, JW_F32, 2, 4);
}

/* ---- Refusals ----------------------------------------------------------------------------- */

TEST(a_gradient_needs_a_gradient_scope)
{
    jw_array x = VECTOR(JW_F32, 1), result = x;
    assert_int_equal(jw_grad(jw_sum(x, JW_ALL), 1, &x, &result), JW_ERR_ARG);
    assert_refused(result, JW_ERR_ARG, "jw_grad", "scope");
}

TEST(a_loss_from_before_the_scope_is_refused)
{
    jw_array x = VECTOR(JW_F32, 1, 2), y = jw_sum(jw_square(x), JW_ALL), gradient;
    jw_begin_grad();
    assert_fails(jw_grad(y, 1, &x, &gradient), JW_ERR_ARG, "after jw_begin_grad");
}

TEST(a_gradient_needs_one_float_and_float_arrays)
{
    jw_array x[] = {VECTOR(JW_F32, 1, 2), VECTOR(JW_I32, 1, 2)}, results[2];
    jw_begin_grad();
    assert_fails(jw_grad(x[0], 1, x, results), JW_ERR_SHAPE, "jw_grad", "(2,)");
    assert_fails(jw_grad(jw_sum(x[1], JW_ALL), 1, x, results), JW_ERR_DTYPE, "jw_grad", "i64");

    assert_int_equal(jw_grad(jw_sum(x[0], JW_ALL), 2, x, results), JW_ERR_DTYPE);
    assert_int_equal(jw_size(results[0]), -1);
    assert_refused(results[1], JW_ERR_DTYPE, "jw_grad", "i32");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_tie_splits_the_gradient_evenly),
        CASE(a_power_of_zero_has_finite_gradients),
        CASE(a_product_with_zeros_has_finite_gradients),
        CASE(the_branch_not_taken_adds_nothing),
        CASE(a_zero_cotangent_gives_zero_through_every_op),
        CASE(many_takes_of_one_element_all_count),
        CASE(history_survives_evaluation_and_assignment),
        CASE(a_buffer_that_history_needs_is_not_reused),
        CASE(detach_stops_the_gradient),
        CASE(arrays_older_than_the_scope_are_leaves),
        CASE(history_ends_with_its_scope),
        CASE(a_gradient_may_be_taken_at_an_intermediate_value),
        CASE(an_array_without_influence_gets_zeros),
        CASE(a_gradient_has_the_dtype_of_its_array),
        CASE(derivatives_go_to_any_order),
        CASE(a_gradient_flows_back_across_devices),
        CASE(a_gradient_needs_a_gradient_scope),
        CASE(a_loss_from_before_the_scope_is_refused),
        CASE(a_gradient_needs_one_float_and_float_arrays),
    };
    return RUN_TESTS(tests);
}
