/* Reductions over broadcasts, on both sides of the sizes at which they are planned differently. */
#include "support/assertions.h"
#include "support/host_reductions.h"

static tensor squared_distances(tensor points, tensor centres)
{
    int64_t count = centres.shape.dim[0], features = centres.shape.dim[1];
    tensor result = tensor_zeros(JW_F32, jw_dims(points.shape.dim[0], count));
    for (int64_t i = 0; i < result.size; i++)
        for (int64_t k = 0; k < features; k++) {
            number gap = points.at[i / count * features + k] - centres.at[i % count * features + k];
            result.at[i] += gap * gap;
        }
    return result;
}

TEST(the_nearest_centre_is_found_in_one_launch)
{
    rng random = {1};
    tensor points = tensor_integers(&random, JW_F32, jw_dims(32771, 1, 5), -9, 9);
    tensor centres = tensor_integers(&random, JW_F32, jw_dims(19, 5), -9, 9);
    jw_array distances = jw_sum(jw_square(jw_sub(upload(points), upload(centres))), jw_along(-1));
    tensor want = squared_distances(points, centres);

    int64_t launches = jw_counter("launches");
    assert_same(jw_argmin(distances, jw_along(1)), host_reduce(ARGMIN, want, (axis_set){AXIS(1)}));
    assert_int_equal(jw_counter("launches") - launches, 1);
    assert_same(distances, want);
}

TEST(every_exact_reduction_takes_an_outer_difference)
{
    static const int64_t lengths[] = {65535, 65536};
    static const jw_dtype types[] = {JW_F32, JW_I8};
    for (size_t i = 0; i < COUNT(lengths) * COUNT(types); i++) {
        rng random = {i};
        jw_dtype dtype = types[i % 2];
        jw_array column =
            upload(tensor_integers(&random, dtype, jw_dims(lengths[i / 2], 1), -3, 3));
        jw_array across = upload(tensor_integers(&random, dtype, jw_dims(4), -3, 3));
        tensor gaps = download(jw_abs(jw_sub(column, across)));
        for (reduction_kind kind = 0; kind < FIRST_STATISTIC; kind++) {
            describe("%s of %s", reductions[kind].name, shape_text(gaps.shape));
            assert_equal(reductions[kind].call(jw_abs(jw_sub(column, across)), jw_along(1)),
                         host_reduce(kind, gaps, (axis_set){AXIS(1)}));
        }
        start_afresh();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_nearest_centre_is_found_in_one_launch),
        CASE(every_exact_reduction_takes_an_outer_difference),
    };
    return RUN_TESTS(tests);
}
