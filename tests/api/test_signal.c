/* The costs, gradients and errors of jitweld_signal.h. tests/python compares values with SciPy. */
#include <jitweld_signal.h>
#include <math.h>

#include "costs.h"
#include "differences.h"

#define FILTERING(...) (&(jw_filter_options){sizeof(jw_filter_options), __VA_ARGS__})
#define SAMPLING(...) (&(jw_interpolate_options){sizeof(jw_interpolate_options), __VA_ARGS__})
#define RESIZING(...) (&(jw_resize_options){sizeof(jw_resize_options), __VA_ARGS__})

enum { HEIGHT = 70, WIDTH = 90, IMAGE_BYTES = HEIGHT * WIDTH * 4 };

static jw_array an_image(void) { return stored_normal(jw_dims(HEIGHT, WIDTH), 1, 1); }

/* Evaluates it, with memory for so many images and a little more. Returns the launches. */
static int64_t launches_within(int images, jw_array x)
{
    cost start = begin_counting();
    assert_ok(jw_eval(x));
    assert_at_most(cost_since(start).peak_bytes, (images + 0.5) * IMAGE_BYTES);
    return cost_since(start).launches;
}

/* ---- Costs ---- */

TEST(a_window_of_three_by_three_is_one_kernel_with_any_edge)
{
    jw_array x = an_image(), filter = stored_normal(jw_dims(3, 3), 1, 2);
    for (jw_edge edge = JW_EDGE_CONSTANT; edge <= JW_EDGE_WRAP; edge++) {
        describe("edge %#x", edge);
        const jw_filter_options *options = FILTERING(.edge = edge);
        assert_int_equal(launches_within(1, jw_convolve(x, filter, options)), 1);
        assert_int_equal(launches_within(1, jw_median_filter(x, jw_dims(3, 3), options)), 1);
        assert_int_equal(launches_within(1, jw_maximum_filter(x, jw_dims(3, 3), options)), 1);
        if (compiles_every_kernel())
            break;
    }
}

TEST(a_filter_of_five_by_five_is_one_kernel_where_its_edge_is_a_view)
{
    const jw_edge edges[] = {JW_EDGE_REFLECT, JW_EDGE_NEAREST, JW_EDGE_MIRROR, JW_EDGE_WRAP};
    jw_array x = an_image(), filter = stored_normal(jw_dims(5, 5), 1, 2);
    for (size_t i = 0; i < (compiles_every_kernel() ? 1 : COUNT(edges)); i++)
        assert_int_equal(launches_within(1, jw_convolve(x, filter, FILTERING(.edge = edges[i]))),
                         1);
    assert_at_most(launches_within(2, jw_convolve(x, filter, NULL)), 2);
}

TEST(a_large_filter_and_its_gradients_store_no_windows)
{
    jw_array inputs[] = {an_image(), stored_normal(jw_dims(7, 7), 1, 2)}, gradients[2];
    assert_at_most(launches_within(2, jw_convolve(inputs[0], inputs[1], NULL)), 2);
    jw_scope scope = jw_begin_grad();
    jw_array loss = jw_sum(jw_square(jw_convolve(inputs[0], inputs[1], NULL)), JW_ALL);
    assert_ok(jw_grad(loss, 2, inputs, gradients));
    assert_at_most(launches_within(5, gradients[0]), 6);
    assert_at_most(launches_within(5, gradients[1]), 6);
    jw_end(scope);
}

TEST(a_bilinear_lookup_with_the_nearest_edge_is_one_kernel)
{
    jw_array x = an_image(), at[] = {an_image(), an_image()};
    assert_int_equal(
        launches_within(1, jw_interpolate(x, 2, at, SAMPLING(.edge = JW_EDGE_NEAREST))), 1);
}

/* ---- Gradients ---- */

FUNCTION(convolved, jw_convolve(a, b, FILTERING(.fill = 2)))
FUNCTION(reflected, jw_correlate(a, b, FILTERING(JW_OUTPUT_FULL, JW_EDGE_REFLECT)))
FUNCTION(wrapped, jw_correlate(a, b, FILTERING(.edge = JW_EDGE_WRAP)))
FUNCTION(separated, jw_convolve_separable(a, 2, (jw_array[]){b, b}, FILTERING(.fill = 1)))
FUNCTION(median, jw_mul(jw_median_filter(a, jw_shape_of(b), FILTERING(.edge = JW_EDGE_MIRROR)),
                        jw_sum(b, JW_ALL)))
FUNCTION(least, jw_mul(jw_minimum_filter(a, jw_shape_of(b), NULL), jw_sum(b, JW_ALL)))
FUNCTION(linear, jw_interpolate(a, 2, (jw_array[]){b, jw_mul(b, 3)}, SAMPLING(.fill = 1)))
FUNCTION(cubic, jw_interpolate(a, 1, &b, SAMPLING(JW_INTERPOLATION_CUBIC, JW_EDGE_REFLECT)))
FUNCTION(resized, jw_mul(jw_resize(a, jw_shape_of(b), RESIZING(JW_INTERPOLATION_CUBIC)), b))

TEST(gradients_agree_with_differences)
{
    const function functions[] = {
        OF(convolved, {2, {2, 9}}, {1, {30}}),   OF(convolved, {2, {4, 5}}, {2, {3, 2}}),
        OF(reflected, {2, {4, 5}}, {2, {3, 3}}), OF(wrapped, {3, {2, 4, 5}}, {2, {5, 6}}),
        OF(separated, {2, {4, 5}}, {1, {3}}),    OF(median, {2, {4, 5}}, {2, {3, 3}}),
        OF(median, {2, {4, 5}}, {2, {5, 6}}),    OF(least, {2, {4, 5}}, {2, {2, 3}}),
        OF(least, {2, {7, 8}}, {2, {5, 6}}),     OF(linear, {3, {2, 3, 4}}, {1, {9}}),
        OF(cubic, {1, {4}}, {2, {2, 3}}),        OF(resized, {2, {7, 3}}, {2, {3, 5}}),
    };
    check_all(functions, compiles_every_kernel() ? 1 : COUNT(functions));
    check_second_derivatives(functions, compiles_every_kernel() ? 0 : 2);
}

TEST(a_coordinate_on_an_element_has_the_slope_after_it)
{
    jw_array x = jw_square(jw_arange(JW_F32, 4)), at = jw_arange(JW_F32, 3), slope;
    jw_scope scope = jw_begin_grad();
    assert_ok(jw_grad(jw_sum(jw_interpolate(x, 1, &at, NULL), JW_ALL), 1, &at, &slope));
    assert_values(slope, JW_F32, 1, 3, 5);
    jw_end(scope);
}

/* ---- Odd and bad arguments ---- */

TEST(empty_arrays_give_empty_results)
{
    jw_array none = jw_zeros(JW_F32, jw_dims(0, 5)), three = jw_ones(JW_F32, jw_dims(3));
    const jw_filter_options *wrapping = FILTERING(.edge = JW_EDGE_WRAP);
    assert_shape(jw_convolve(none, three, FILTERING(JW_OUTPUT_FULL)), 0, 7);
    assert_shape(jw_convolve_separable(none, 2, (jw_array[]){three, three}, wrapping), 0, 5);
    assert_shape(jw_median_filter(none, jw_dims(7, 7), wrapping), 0, 5);
    assert_shape(jw_interpolate(none, 1, &three, NULL), 0, 3);
    assert_shape(jw_interpolate(three, 1, &none, NULL), 0, 5);
    assert_shape(jw_resize(none, jw_dims(0, 9), NULL), 0, 9);
    assert_shape(jw_resize(three, jw_dims(0), NULL), 0);
    assert_values(
        jw_convolve(jw_zeros(JW_F32, jw_dims(0)), three, FILTERING(JW_OUTPUT_FULL, .fill = 2)),
        JW_F32, 6, 6);
}

TEST(a_coordinate_may_be_a_number)
{
    jw_array x = jw_reshape(jw_arange(JW_F32, 6), jw_dims(2, 3));
    assert_values(jw_interpolate(x, 2, (jw_array[]){jw_float(0.5), jw_int(2)}, NULL), JW_F32, 3.5);
}

TEST(bad_arguments_are_named)
{
    jw_array x = jw_ones(JW_U8, jw_dims(4, 5)), six = jw_ones(JW_U8, jw_dims(6));
    jw_array bools = jw_gt(x, 0), none = jw_zeros(JW_U8, jw_dims(0));
    assert_refused(jw_convolve(x, jw_ones(JW_U8, JW_SCALAR), NULL), JW_ERR_SHAPE, "1 to 3 axes");
    assert_refused(jw_convolve(six, x, NULL), JW_ERR_SHAPE, "the input");
    assert_refused(jw_convolve(x, none, NULL), JW_ERR_SHAPE, "length 0");
    assert_refused(jw_convolve(bools, bools, NULL), JW_ERR_DTYPE, "bool");
    assert_refused(jw_convolve(x, six, FILTERING(JW_OUTPUT_VALID)), JW_ERR_SHAPE, "6 passes 5");
    assert_refused(jw_convolve(x, six, FILTERING(.edge = 7)), JW_ERR_ARG, "jw_edge");
    assert_refused(jw_convolve(none, six, FILTERING(JW_OUTPUT_FULL, JW_EDGE_WRAP)), JW_ERR_SHAPE,
                   "nothing");
    assert_refused(jw_convolve_separable(x, 1, &x, NULL), JW_ERR_SHAPE, "each vector");
    assert_refused(jw_convolve_separable(x, 1, NULL, NULL), JW_ERR_ARG, "NULL");
    assert_refused(jw_median_filter(x, jw_dims(-1), NULL), JW_ERR_SHAPE, "-1");
    assert_refused(jw_median_filter(x, jw_dims(3), FILTERING(.fill = NAN)), JW_ERR_DTYPE, "fill");
    assert_refused(jw_median_filter(x, jw_dims(1 << 29, 1 << 29), NULL), JW_ERR_LIMIT, "elements");
    assert_refused(jw_interpolate(x, 2, (jw_array[]){x, six}, NULL), JW_ERR_SHAPE, "broadcast");
    assert_refused(jw_interpolate(x, 1, &bools, NULL), JW_ERR_DTYPE, "coordinates");
    assert_refused(jw_interpolate(none, 1, &x, NULL), JW_ERR_SHAPE, "nothing");
    assert_refused(jw_resize(bools, jw_dims(2), NULL), JW_ERR_DTYPE, "NEAREST");
    assert_refused(jw_resize(none, jw_dims(2), NULL), JW_ERR_SHAPE, "nothing");
    assert_refused(jw_resize(x, jw_dims(-2), NULL), JW_ERR_SHAPE, "-2");
}

TEST(a_resize_keeps_an_axis_of_length_minus_one)
{
    jw_array picture = jw_broadcast(jw_arange(JW_U8, 4), jw_dims(5, 6, 4));
    assert_values(jw_resize(picture, jw_dims(1, 2, -1), NULL), JW_U8, 0, 1, 2, 3, 0, 1, 2, 3);
}

TEST(a_complex_signal_takes_any_fill)
{
    jw_array x = jw_ones(JW_C128, jw_dims(2)), filter = jw_ones(JW_C128, jw_dims(3));
    assert_values(jw_real(jw_convolve(x, filter, FILTERING(.fill = -0.5))), JW_F64, 1.5, 1.5);
}

TEST(a_complex_signal_has_no_median_and_can_be_nan)
{
    jw_array x = jw_ones(JW_C128, jw_dims(2)), nowhere = VECTOR(JW_F64, NAN);
    jw_interpolate_options nearest = {sizeof nearest, .method = JW_INTERPOLATION_NEAREST};
    assert_refused(jw_median_filter(x, jw_dims(3), NULL), JW_ERR_DTYPE, "c128");
    assert_refused(jw_median_filter(x, jw_dims(29), NULL), JW_ERR_DTYPE, "c128");
    assert_values(jw_real(jw_interpolate(x, 1, &nowhere, &nearest)), JW_F64, NAN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_window_of_three_by_three_is_one_kernel_with_any_edge),
        CASE(a_filter_of_five_by_five_is_one_kernel_where_its_edge_is_a_view),
        CASE(a_large_filter_and_its_gradients_store_no_windows),
        CASE(a_bilinear_lookup_with_the_nearest_edge_is_one_kernel),
        CASE(gradients_agree_with_differences),
        CASE(a_coordinate_on_an_element_has_the_slope_after_it),
        CASE(empty_arrays_give_empty_results),
        CASE(a_coordinate_may_be_a_number),
        CASE(bad_arguments_are_named),
        CASE(a_resize_keeps_an_axis_of_length_minus_one),
        CASE(a_complex_signal_takes_any_fill),
        CASE(a_complex_signal_has_no_median_and_can_be_nan),
    };
    return RUN_TESTS(tests);
}
