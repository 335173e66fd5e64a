/* Views and chains of views, of stored and of lazy arrays. */
#include "support/assertions.h"
#include "support/host_views.h"

/* The same values on both sides, so that a chain of views is written once. */
typedef struct {
    jw_array array;
    tensor host;
} twin;

static twin stored(jw_shape shape)
{
    tensor host = tensor_counting(JW_I32, shape);
    return (twin){upload(host), host};
}

static twin lazy(jw_shape shape)
{
    twin x = stored(shape);
    return (twin){jw_neg(jw_neg(x.array)), x.host};
}

static twin generated(jw_shape shape)
{
    jw_array range = jw_arange(JW_I32, shape_size(shape));
    return (twin){jw_reshape(range, shape), tensor_counting(JW_I32, shape)};
}

static twin reshaped(twin x, jw_shape shape)
{
    return (twin){jw_reshape(x.array, shape), host_reshape(x.host, shape)};
}

static twin broadcast(twin x, jw_shape shape)
{
    return (twin){jw_broadcast(x.array, shape), host_broadcast(x.host, shape)};
}

static twin transposed(twin x) { return (twin){jw_transpose(x.array), host_transpose(x.host)}; }

static twin permuted(twin x, const int *axes)
{
    size_t rank = (size_t)x.host.shape.rank;
    return (twin){jw_permute_n(x.array, rank, axes), host_permute(x.host, axes)};
}

static twin rolled(twin x, int axis, int64_t shift)
{
    return (twin){jw_roll(x.array, axis, shift), host_roll(x.host, axis, shift)};
}

static twin sliced_n(twin x, size_t count, const jw_range *ranges)
{
    return (twin){jw_slice_n(x.array, count, ranges), host_slice(x.host, count, ranges)};
}

#define sliced(x, ...) sliced_n(x, COUNT(((jw_range[]){__VA_ARGS__})), (jw_range[]){__VA_ARGS__})
#define assert_twins(x) check_twins(HERE, x)

static void check_twins(const char *where, twin x) { check_same(where, download(x.array), x.host); }

static const jw_range whole = {0, JW_END, 1}, backward = {-1, JW_END, -1};

/* ---- Single views ------------------------------------------------------------------------- */

TEST(slices_follow_python)
{
    jw_array x = stored(jw_dims(6)).array;
    assert_values(jw_slice(x, jw_span(1, 4)), JW_I32, 1, 2, 3);
    assert_values(jw_slice(x, jw_span(-2, 100)), JW_I32, 4, 5);
    assert_values(jw_slice(x, jw_span_by(-100, JW_END, 4)), JW_I32, 0, 4);
    assert_values(jw_slice(x, jw_span_by(4, 0, -2)), JW_I32, 4, 2);
    assert_values(jw_slice(x, jw_span_by(100, JW_END, -2)), JW_I32, 5, 3, 1);
    assert_shape(jw_slice(x, jw_span(4, 2)), 0);
}

TEST(every_start_stop_and_step_slices)
{
    static const int64_t bounds[] = {INT64_MIN, -6, -5, -2, -1, 0, 1, 4, 5, 6, JW_END};
    static const int64_t steps[] = {-INT64_MAX, -5, -2, -1, 1, 2, 5, INT64_MAX};
    twin x = stored(jw_dims(5));
    for (size_t i = 0; i < COUNT(bounds) * COUNT(bounds); i++) {
        for (size_t k = 0; k < COUNT(steps); k++) {
            jw_range r = {bounds[i / COUNT(bounds)], bounds[i % COUNT(bounds)], steps[k]};
            describe("[%lld:%lld:%lld]", (long long)r.start, (long long)r.stop, (long long)r.step);
            assert_twins(sliced(x, r));
        }
    }
}

TEST(every_shift_rolls)
{
    static const int64_t shifts[] = {INT64_MIN, -8, -7, -1, 0, 1, 3, 5, 7, 100, INT64_MAX};
    assert_values(jw_roll(VECTOR(JW_I32, 1, 2, 3, 4), 0, 1), JW_I32, 4, 1, 2, 3);
    assert_shape(jw_roll(jw_zeros(JW_I32, jw_dims(0, 2)), 0, 1), 0, 2);

    twin x = stored(jw_dims(5, 7));
    for (size_t i = 0; i < COUNT(shifts); i++) {
        describe("a shift of %lld", (long long)shifts[i]);
        assert_twins(rolled(x, 0, shifts[i]));
        assert_twins(rolled(x, -1, shifts[i]));
    }
}

TEST(every_order_of_axes_permutes)
{
    static const int orders[][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                    {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    twin x = stored(jw_dims(3, 33, 65));
    for (size_t i = 0; i < COUNT(orders); i++)
        assert_twins(permuted(x, orders[i]));
    assert_shape(jw_permute(x.array, -1, 0, 1), 65, 3, 33);
    assert_shape(jw_transpose(x.array), 3, 65, 33);
}

TEST(reshape_infers_one_length)
{
    jw_array x = stored(jw_dims(4, 6)).array;
    assert_shape(jw_reshape(x, jw_dims(-1)), 24);
    assert_shape(jw_reshape(x, jw_dims(2, -1, 3)), 2, 4, 3);
    assert_shape(jw_reshape(jw_zeros(JW_F32, jw_dims(0, 6)), jw_dims(-1, 2)), 0, 2);
    assert_twins(reshaped(stored(jw_dims(1, 1)), SCALAR_SHAPE));
}

TEST(properties_describe_the_view)
{
    jw_array x = jw_broadcast(VECTOR(JW_U16, 1, 2, 3), jw_dims(5, 4, 3));
    assert_int_equal(jw_size(x), 60);
    assert_int_equal(jw_dim(x, 0), 5);
    assert_int_equal(jw_dim(x, -1), 3);
    assert_int_equal(jw_dtype_of(x), JW_U16);
    assert_int_equal(jw_device_of(x).id, jw_current_device().id);
}

/* ---- Chains ------------------------------------------------------------------------------- */

typedef twin source(jw_shape shape);

static void check_chains_through_reshape(source *make)
{
    assert_twins(reshaped(transposed(make(jw_dims(6, 10))), jw_dims(4, 15)));
    assert_twins(transposed(reshaped(transposed(make(jw_dims(6, 10))), jw_dims(3, 4, 5))));
    assert_twins(reshaped(broadcast(make(jw_dims(3, 1)), jw_dims(2, 3, 4)), jw_dims(8, 3)));
    assert_twins(reshaped(sliced(make(jw_dims(6, 10)), backward, {1, 9, 2}), jw_dims(3, 8)));
    assert_twins(reshaped(rolled(make(jw_dims(6, 10)), 1, 3), jw_dims(15, 4)));
}

static void check_chains_through_roll(source *make)
{
    assert_twins(rolled(rolled(rolled(make(jw_dims(5, 8)), 1, 3), 0, -2), 1, 6));
    assert_twins(sliced(rolled(make(jw_dims(11)), 0, 4), {9, 0, -2}));
    assert_twins(rolled(sliced(make(jw_dims(11)), {9, 0, -2}), 0, 2));
    assert_twins(rolled(sliced(rolled(make(jw_dims(11)), 0, 4), {1, 9, 1}), 0, 3));
    assert_twins(rolled(broadcast(make(jw_dims(4, 1)), jw_dims(4, 3)), 1, 1));
}

static void check_chains_through_slice(source *make)
{
    assert_twins(sliced(sliced(make(jw_dims(30)), {27, 2, -2}), {-2, JW_END, -3}));
    assert_twins(sliced(transposed(sliced(make(jw_dims(7, 9)), {1, 6, 1})), backward, {0, 5, 2}));
    assert_twins(broadcast(sliced(make(jw_dims(4, 5)), whole, {3, 4, 1}), jw_dims(2, 4, 6)));
    assert_twins(transposed(sliced(make(jw_dims(4, 5)), {2, 2, 1})));
}

static void check_chains(source *make)
{
    check_chains_through_reshape(make);
    check_chains_through_roll(make);
    check_chains_through_slice(make);
}

TEST(views_of_stored_arrays_chain) { check_chains(stored); }
TEST(views_of_lazy_arrays_chain) { check_chains(lazy); }
TEST(views_of_ranges_chain) { check_chains(generated); }

TEST(views_reach_rank_eight)
{
    twin x = permuted(lazy(jw_dims(2, 3, 2, 4, 2, 3, 2, 5)), (int[]){7, 0, 5, 2, 6, 1, 4, 3});
    x = rolled(sliced(x, {4, 0, -2}, whole, backward, whole, backward, {1, 3, 1}), 7, 1);
    assert_twins(x);
    assert_twins(transposed(reshaped(x, jw_dims(4, 2, 2, 2, 3, 2, 2, 2))));
}

TEST(a_long_chain_of_views_that_do_not_merge_is_right)
{
    twin x = lazy(jw_dims(6, 10));
    for (int link = 0; link < 40; link++)
        x = rolled(reshaped(transposed(x), link % 2 ? jw_dims(6, 10) : jw_dims(4, 15)), 1, link);
    assert_twins(x);
}

TEST(one_array_is_read_through_several_views_at_once)
{
    jw_array x = jw_square(VECTOR(JW_I32, 1, 2, 3, 4));
    jw_array neighbours = jw_add(jw_roll(x, 0, 1), jw_roll(x, 0, -1));
    assert_values(jw_sub(neighbours, jw_slice(x, backward)), JW_I32, 4, 1, 16, 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(slices_follow_python),
        CASE(every_start_stop_and_step_slices),
        CASE(every_shift_rolls),
        CASE(every_order_of_axes_permutes),
        CASE(reshape_infers_one_length),
        CASE(properties_describe_the_view),
        CASE(views_of_stored_arrays_chain),
        CASE(views_of_lazy_arrays_chain),
        CASE(views_of_ranges_chain),
        CASE(views_reach_rank_eight),
        CASE(a_long_chain_of_views_that_do_not_merge_is_right),
        CASE(one_array_is_read_through_several_views_at_once),
    };
    return RUN_TESTS(tests);
}
