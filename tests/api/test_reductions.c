/* Reductions against the host, over the shapes that call for different kernels. */
#include "support/assertions.h"
#include "support/host_reductions.h"
#include "support/host_views.h"
#include "support/tiers.h"

typedef struct {
    jw_shape shape;
    axis_set axes;
} layout;

static const layout layouts[] = {
    /* Rows: short, long, and so long that they are split. */
    {SHAPE(1), {AXIS(0), false}},
    {SHAPE(129, 10), {AXIS(1), false}},
    {SHAPE(37, 33), {AXIS(1), true}},
    {SHAPE(7, 1000), {AXIS(1), false}},
    {SHAPE(3, 20000), {AXIS(1), true}},
    {SHAPE(2, 65537), {AXIS(1), false}},
    {SHAPE(3000000), {AXIS(0), false}},
    /* Columns. */
    {SHAPE(10, 129), {AXIS(0), false}},
    {SHAPE(1000, 37), {AXIS(0), true}},
    {SHAPE(100003, 3), {AXIS(0), false}},
    {SHAPE(2, 20001), {AXIS(0), false}},
    /* Neither. */
    {SHAPE(5, 301, 7), {AXIS(1), false}},
    {SHAPE(11, 6, 13), {AXIS(0) | AXIS(2), true}},
    {SHAPE(4, 1, 9), {AXIS(1), false}},
    {SHAPE(2, 3, 2, 3, 2, 3, 2, 3), {AXIS(0) | AXIS(3) | AXIS(4) | AXIS(6), false}},
};

static const layout rows = {SHAPE(9, 301), {AXIS(1), false}};
static const layout columns = {SHAPE(301, 9), {AXIS(0), true}};

static number tolerance_of(reduction_kind kind, jw_dtype result)
{
    return kind < FIRST_STATISTIC ? 0 : (is_half(result) ? 4 : 64) * ulp_at(result, 1);
}

static void check_reduction(reduction_kind kind, tensor host, jw_array x, axis_set axes)
{
    describe("%s of %s %s over axis mask %#x", reductions[kind].name, jw_dtype_name(host.dtype),
             shape_text(host.shape), axes.mask);
    tensor want = host_reduce(kind, host, axes);
    assert_close(reductions[kind].call(x, library_axes(axes)), want,
                 tolerance_of(kind, want.dtype));
}

static size_t sum_layout(const void *context, jw_array *results)
{
    const layout *l = context;
    results[0] = jw_normal(JW_F32, l->shape, jw_seed(1));
    assert_ok(jw_eval(results[0]));
    results[0] = jw_sum(results[0], library_axes(l->axes));
    return 1;
}

TEST(sums_round_alike_on_every_tier)
{
    skip_unless_compiling();
    for (size_t i = 0; i < COUNT(layouts); i++) {
        describe("%s", shape_text(layouts[i].shape));
        assert_tiers_agree(sum_layout, &layouts[i]);
    }
}

static size_t fold_few_columns(const void *context, jw_array *results)
{
    const jw_shape *shape = context;
    jw_array x = jw_normal(JW_F32, *shape, jw_seed(1));
    assert_ok(jw_eval(x));
    results[0] = jw_softmax(x, jw_along(1));
    results[1] = jw_sum(jw_cast(x, JW_F64), jw_along(1));
    results[2] = jw_sum(jw_sin(x), jw_along(0));
    for (int i = 0; i < 3; i++)
        assert_ok(jw_eval(results[i]));
    return 3;
}

/* A CPU compiles narrower packs for these than its interpreter has. */
TEST(few_columns_round_alike_on_every_tier)
{
    const int64_t lengths[] = {2, 3, 4, 5, 8, 9};
    skip_unless_compiling();
    for (size_t i = 0; i < COUNT(lengths); i++) {
        jw_shape shape = jw_dims(101, lengths[i]);
        describe("%s", shape_text(shape));
        assert_tiers_agree(fold_few_columns, &shape);
    }
}

TEST(every_layout_sums_and_finds_its_maximum)
{
    rng random = {1};
    for (const layout *l = layouts; l < layouts + COUNT(layouts); l++) {
        tensor host = tensor_integers(&random, JW_F32, l->shape, -500, 500);
        jw_array x = upload(host);
        check_reduction(SUM, host, x, l->axes);
        check_reduction(ARGMAX, host, x, l->axes);
        start_afresh();
    }
}

TEST(every_set_of_axes_reduces)
{
    rng random = {2};
    tensor host = tensor_integers(&random, JW_F32, jw_dims(3, 5, 2, 7), -500, 500);
    jw_array x = upload(host);
    for (unsigned mask = 1; mask < AXIS(host.shape.rank); mask++) {
        check_reduction(SUM, host, x, (axis_set){mask, false});
        check_reduction(SUM, host, x, (axis_set){mask, true});
    }
}

/* Mostly ones, so that products stay in range and `all` is sometimes true. */
static tensor tame_values(rng *random, jw_dtype dtype, jw_shape shape)
{
    tensor x = tensor_integers(random, dtype, shape, is_unsigned_integer(dtype) ? 0 : -2, 2);
    for (int64_t i = 0; i < x.size; i++)
        if (!rng_one_in(random, 60))
            x.at[i] = 1;
    return x;
}

static void check_every_reduction(jw_dtype dtype, layout l)
{
    rng random = {dtype};
    tensor host = tame_values(&random, dtype, l.shape);
    jw_array x = upload(host);
    for (reduction_kind kind = SUM; kind < REDUCTION_COUNT; kind++)
        check_reduction(kind, host, x, l.axes);
}

TEST(every_reduction_takes_every_dtype)
{
    for (jw_dtype dtype = JW_BOOL; dtype <= JW_F64; dtype++) {
        if (!compiles_every_kernel() || dtype == JW_I8 || dtype == JW_F16 || dtype == JW_F64)
            check_every_reduction(dtype, rows);
        if (!compiles_every_kernel() || dtype == JW_F32)
            check_every_reduction(dtype, columns);
    }
}

TEST(extremes_are_not_hidden_by_the_starting_value)
{
    static const jw_dtype dtypes[] = {JW_I64, JW_U64, JW_F32};
    for (size_t i = 0; i < COUNT(dtypes); i++) {
        jw_dtype dtype = dtypes[i];
        describe("%s", jw_dtype_name(dtype));
        number low = is_float(dtype) ? -INFINITY : lowest(dtype);
        number high = is_float(dtype) ? INFINITY : highest(dtype);
        assert_values(jw_max(VECTOR(dtype, low, low), JW_ALL), dtype, low);
        assert_values(jw_argmin(VECTOR(dtype, high, high), JW_ALL), JW_I64, 0);
    }
}

TEST(integer_sums_widen_and_then_wrap)
{
    assert_values(jw_sum(VECTOR(JW_I8, 127, 127, 127), JW_ALL), JW_I64, 381);
    assert_values(jw_prod(VECTOR(JW_U8, 200, 200), JW_ALL), JW_U64, 40000);
    assert_values(jw_sum(VECTOR(JW_BOOL, 1, 0, 1), JW_ALL), JW_I64, 2);
    assert_values(jw_sum(VECTOR(JW_I64, INT64_MAX, 1), JW_ALL), JW_I64, INT64_MIN);
}

TEST(halves_accumulate_in_f32)
{
    assert_values(jw_sum(VECTOR(JW_F16, 60000, 60000, -60000, -60000, 1), JW_ALL), JW_F16, 1);
    assert_values(jw_mean(VECTOR(JW_F16, 60000, 60000), JW_ALL), JW_F16, 60000);
}

TEST(the_first_nan_wins_in_a_split_row)
{
    tensor host = tensor_counting(JW_F32, jw_dims(300000));
    host.at[123456] = host.at[299999] = NAN;
    jw_array x = upload(host);
    assert_values(jw_min(x, JW_ALL), JW_F32, NAN);
    assert_values(jw_argmax(x, JW_ALL), JW_I64, 123456);
}

TEST(axes_may_be_negative_unordered_or_all)
{
    tensor host = tensor_counting(JW_F32, jw_dims(2, 3, 4));
    jw_array x = upload(host);
    assert_values(jw_sum(x, jw_along(-1, 0)), JW_F32, 60, 92, 124);
    assert_shape(jw_sum(x, jw_along_keep(-2)), 2, 1, 4);
    assert_equal(jw_sum(x, JW_ALL), host_reduce(SUM, host, (axis_set){AXIS(3) - 1, false}));
    assert_values(jw_sum(jw_sum(x, JW_ALL), JW_ALL), JW_F32, 276);
}

TEST(positions_are_counted_in_the_view_and_not_in_memory)
{
    rng random = {3};
    tensor host = tensor_integers(&random, JW_F32, jw_dims(40, 50), 0, 20);
    jw_range backward = jw_span_by(-1, JW_END, -1);
    jw_array view = jw_slice(jw_transpose(upload(host)), backward);
    host = host_slice(host_transpose(host), 1, &backward);
    check_reduction(ARGMAX, host, view, (axis_set){AXIS(0), false});
    check_reduction(ARGMAX, host, view, (axis_set){AXIS(0) | AXIS(1), false});
}

TEST(the_order_of_a_sum_does_not_depend_on_alignment)
{
    enum { LENGTH = 20000 };
    rng random = {4};
    tensor host = tensor_reals(&random, JW_F32, jw_dims(LENGTH + 1), -1, 1);
    jw_range tail = jw_span(1, JW_END);
    jw_array aligned = upload(host_slice(host, 1, &tail)), shifted = jw_slice(upload(host), tail);
    assert_same(jw_sum(shifted, JW_ALL), download(jw_sum(aligned, JW_ALL)));
}

TEST(softmax_and_variance_match_the_host)
{
    static const layout cases[] = {
        {SHAPE(129, 10), {AXIS(1), false}},  {SHAPE(7, 1000), {AXIS(1), false}},
        {SHAPE(3, 20000), {AXIS(1), false}}, {SHAPE(300001), {AXIS(0), false}},
        {SHAPE(100, 37), {AXIS(0), false}},  {SHAPE(11, 6, 13), {AXIS(0) | AXIS(2), false}},
    };
    rng random = {5};
    for (const layout *l = cases; l < cases + COUNT(cases); l++) {
        tensor host = tensor_reals(&random, JW_F32, l->shape, -3, 5);
        jw_array x = upload(host);
        check_reduction(VAR, host, x, l->axes);

        describe("softmax of %s", shape_text(l->shape));
        tensor got = download(jw_softmax(x, library_axes(l->axes)));
        tensor want = host_softmax(host, l->axes.mask);
        check_shape(HERE, got.shape, want.shape);
        for (int64_t i = 0; i < want.size; i++) /* relative, because a long row's are all tiny */
            assert_near(got.at[i], want.at[i], 2e-5 * want.at[i]);
    }
}

TEST(statistics_survive_large_values)
{
    jw_array far = VECTOR(JW_F32, 1e6 + 1, 1e6 + 2, 1e6 + 3);
    assert_near(jw_item(jw_var(far, JW_ALL, 1)), 1, 1e-2);
    assert_near(jw_item(jw_var(far, JW_ALL, 0.5)), 0.8, 1e-2);
    assert_values(jw_softmax(VECTOR(JW_F32, 1e4, -INFINITY, 1e4), JW_ALL), JW_F32, 0.5, 0, 0.5);
    assert_near(jw_item(jw_logsumexp(VECTOR(JW_F32, 1000, 1000), JW_ALL)), 1000 + M_LN2, 1e-3);
    assert_values(jw_logsumexp(VECTOR(JW_F32, -INFINITY, -INFINITY), JW_ALL), JW_F32, -INFINITY);
    assert_values(jw_logsumexp(VECTOR(JW_F32, 1, INFINITY), JW_ALL), JW_F32, INFINITY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(sums_round_alike_on_every_tier),
        CASE(few_columns_round_alike_on_every_tier),
        CASE(every_layout_sums_and_finds_its_maximum),
        CASE(every_set_of_axes_reduces),
        CASE(every_reduction_takes_every_dtype),
        CASE(extremes_are_not_hidden_by_the_starting_value),
        CASE(integer_sums_widen_and_then_wrap),
        CASE(halves_accumulate_in_f32),
        CASE(the_first_nan_wins_in_a_split_row),
        CASE(axes_may_be_negative_unordered_or_all),
        CASE(positions_are_counted_in_the_view_and_not_in_memory),
        CASE(the_order_of_a_sum_does_not_depend_on_alignment),
        CASE(softmax_and_variance_match_the_host),
        CASE(statistics_survive_large_values),
    };
    return RUN_TESTS(tests);
}
