/* What fuses, what is evaluated when, and what stays out of a kernel's key, seen in the counters.
 */
#include "support/assertions.h"

static jw_array stored(jw_shape shape)
{
    rng random = {1};
    return upload(tensor_reals(&random, JW_F32, shape, -1, 1));
}

static int64_t launches_to_evaluate(jw_array y)
{
    int64_t before = jw_counter("launches");
    assert_ok(jw_eval(y));
    return jw_counter("launches") - before;
}

/* ---- What fuses --------------------------------------------------------------------------- */

TEST(nothing_runs_until_it_is_asked_for_and_then_only_once)
{
    jw_array x = stored(jw_dims(8, 8));
    int64_t before = jw_counter("launches");
    jw_array y = jw_tanh(jw_add(jw_mul(x, x), 1));
    assert_shape(y, 8, 8);
    assert_int_equal(jw_counter("launches"), before);
    assert_int_equal(launches_to_evaluate(y), 1);
    assert_int_equal(launches_to_evaluate(y), 0);
}

TEST(the_tier_decides_what_is_interpreted)
{
    int64_t before = jw_counter("interpreted_launches");
    assert_int_equal(launches_to_evaluate(jw_cos(stored(jw_dims(8)))), 1);
    int64_t interpreted = jw_counter("interpreted_launches") - before;
    assert_int_equal(interpreted, compiles_every_kernel() ? 0 : 1);
}

TEST(views_casts_gathers_and_generators_fuse)
{
    jw_array x = stored(jw_dims(8, 8)), rows = VECTOR(JW_I32, 7, 6, 5, 4, 0, 1, 2, 3);
    jw_array views = jw_roll(jw_slice(jw_transpose(jw_exp(x)), jw_span_by(-1, JW_END, -1)), 1, 3);
    jw_array noise = jw_mul(jw_uniform(JW_F32, jw_dims(8, 8), jw_seed(1)), jw_arange(JW_F32, 8));
    jw_array y = jw_where(jw_gt(noise, 1), jw_cast(views, JW_F16), jw_take(x, rows, 0));
    assert_int_equal(launches_to_evaluate(y), 1);
}

TEST(joining_padding_and_searching_fuse)
{
    jw_array x = stored(jw_dims(8, 8)), edges = VECTOR(JW_F32, -1, 0, 1);
    jw_array joined = jw_concat(0, jw_neg(x), jw_tril(x, 0), jw_flip(x, JW_ALL));
    assert_int_equal(launches_to_evaluate(jw_exp(jw_pad(joined, 1, 2, 3, 0))), 1);
    assert_int_equal(launches_to_evaluate(jw_searchsorted(edges, jw_sin(x), JW_SIDE_LEFT)), 1);
    assert_int_equal(launches_to_evaluate(jw_neg(jw_max_pool2d(jw_abs(x), 2, 2, NULL))), 1);
}

TEST(a_reduction_fuses_with_its_producers_and_consumers)
{
    jw_array x = stored(jw_dims(64, 100));
    assert_int_equal(launches_to_evaluate(jw_sqrt(jw_sum(jw_square(x), jw_along(1)))), 1);
}

static jw_array layer_norm(jw_array x, jw_array gain, jw_array bias)
{
    jw_array centred = jw_sub(x, jw_mean(x, jw_along_keep(-1)));
    jw_array scale = jw_rsqrt(jw_add(jw_var(x, jw_along_keep(-1), 0), 1e-5));
    return jw_add(jw_mul(jw_mul(centred, scale), gain), bias);
}

TEST(softmax_and_layer_norm_along_rows_are_one_launch)
{
    static const int64_t widths[] = {10, 1000};
    for (size_t i = 0; i < COUNT(widths); i++) {
        describe("rows of %lld", (long long)widths[i]);
        jw_array x = stored(jw_dims(256, widths[i])), row = stored(jw_dims(widths[i]));
        assert_int_equal(launches_to_evaluate(jw_softmax(x, jw_along(-1))), 1);
        assert_int_equal(launches_to_evaluate(layer_norm(x, row, jw_neg(row))), 1);
    }
}

TEST(a_small_product_fuses_with_its_consumers)
{
    jw_array product = jw_matmul(stored(jw_dims(32, 48)), stored(jw_dims(48, 16)));
    assert_int_equal(launches_to_evaluate(jw_maximum(jw_add(product, stored(jw_dims(16))), 0)), 1);
}

TEST(a_short_loop_within_one_scope_fuses)
{
    jw_array x = VECTOR(JW_F32, 0);
    int64_t before = jw_counter("launches");
    for (int i = 0; i < 8; i++)
        jw_set(&x, jw_add(x, i));
    assert_ok(jw_eval(x));
    assert_int_equal(jw_counter("launches") - before, 1);
    assert_values(x, JW_F32, 28);
}

TEST(more_operands_than_one_kernel_can_take_are_split)
{
    enum { OPERANDS = 600 };
    configure("jit", "off"); /* both tiers split at the same places */
    jw_array sum = VECTOR(JW_I32, 0, 0), multiples[OPERANDS];
    for (int i = 0; i < OPERANDS; i++)
        sum = jw_add(sum, VECTOR(JW_I32, i, 1));
    assert_values(sum, JW_I32, OPERANDS * (OPERANDS - 1.0) / 2, OPERANDS);

    jw_array x = VECTOR(JW_I32, 3);
    for (int i = 0; i < OPERANDS; i++)
        multiples[i] = jw_mul(x, i);
    assert_ok(jw_eval_n(OPERANDS, multiples));
    for (int i = 0; i < OPERANDS; i++)
        assert_values(multiples[i], JW_I32, 3 * i);
}

/* 2^60 paths lead through these 60 nodes. */
TEST(shared_nodes_are_visited_once)
{
    jw_array x = VECTOR(JW_F32, 1), y = x, slope;
    jw_begin_grad();
    for (int i = 0; i < 60; i++)
        y = jw_add(y, y);
    assert_ok(jw_grad(jw_sum(y, JW_ALL), 1, &x, &slope));
    assert_values(y, JW_F32, 0x1p60);
    assert_values(slope, JW_F32, 0x1p60);
}

/* ---- What is no part of a program ---------------------------------------------------------- */

enum { VARIATIONS = 1000, FEW_PROGRAMS = 8 };

static int64_t programs_for_all(jw_array (*variation)(jw_array x, int i))
{
    jw_array x = stored(jw_dims(VARIATIONS + 64));
    int64_t before = jw_counter("programs");
    for (int i = 0; i < VARIATIONS; i++) {
        jw_scope scope = jw_begin();
        assert_ok(jw_eval(variation(x, i)));
        jw_end(scope);
    }
    return jw_counter("programs") - before;
}

/* Each has an op of its own, so that none finds another's program ready. */
static jw_array vary_scalar(jw_array x, int i) { return jw_floor(jw_mul(x, i - 1)); }
static jw_array vary_length(jw_array x, int i) { return jw_ceil(jw_slice(x, jw_span(0, i + 1))); }
static jw_array vary_offset(jw_array x, int i) { return jw_abs(jw_slice(x, jw_span(i, i + 64))); }
static jw_array vary_shift(jw_array x, int i) { return jw_trunc(jw_roll(x, 0, i)); }

static jw_array vary_seed(jw_array x, int i)
{
    return jw_uniform(JW_F32, jw_shape_of(x), jw_seed((uint64_t)i));
}

TEST(values_known_only_at_run_time_need_no_new_programs)
{
    assert_int_equal(programs_for_all(vary_scalar), 1);
    assert_in_range(programs_for_all(vary_length), 1, FEW_PROGRAMS);
    assert_in_range(programs_for_all(vary_offset), 1, FEW_PROGRAMS);
    assert_in_range(programs_for_all(vary_shift), 1, FEW_PROGRAMS);
    assert_in_range(programs_for_all(vary_seed), 1, FEW_PROGRAMS);
}

TEST(the_order_in_which_nodes_were_made_needs_no_new_program)
{
    jw_array a = stored(jw_dims(8)), b = stored(jw_dims(8));
    jw_array left = jw_sin(a), right = jw_exp(b);
    assert_ok(jw_eval(jw_sub(left, right)));

    int64_t before = jw_counter("programs");
    right = jw_exp(b);
    left = jw_sin(a);
    assert_ok(jw_eval(jw_sub(left, right)));
    assert_int_equal(jw_counter("programs"), before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(nothing_runs_until_it_is_asked_for_and_then_only_once),
        CASE(the_tier_decides_what_is_interpreted),
        CASE(views_casts_gathers_and_generators_fuse),
        CASE(joining_padding_and_searching_fuse),
        CASE(a_reduction_fuses_with_its_producers_and_consumers),
        CASE(softmax_and_layer_norm_along_rows_are_one_launch),
        CASE(a_small_product_fuses_with_its_consumers),
        CASE(a_short_loop_within_one_scope_fuses),
        CASE(more_operands_than_one_kernel_can_take_are_split),
        CASE(shared_nodes_are_visited_once),
        CASE(values_known_only_at_run_time_need_no_new_programs),
        CASE(the_order_in_which_nodes_were_made_needs_no_new_program),
    };
    return RUN_TESTS(tests);
}
