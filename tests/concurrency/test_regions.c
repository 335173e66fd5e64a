/* Regions, against a plain array on the host. */
#include "gate.h"

#include <string.h>

enum { BLOCK = (64 << 10) / sizeof(int32_t), ROWS = 13, COLUMNS = 9001, SIZE = ROWS * COLUMNS };

static jw_region shared;
static int64_t uploaded_before, downloaded_before;

static void assert_moved(int64_t blocks_up, int64_t blocks_down)
{
    assert_int_equal(jw_counter("uploaded_bytes") - uploaded_before, blocks_up << 16);
    assert_int_equal(jw_counter("downloaded_bytes") - downloaded_before, blocks_down << 16);
    uploaded_before = jw_counter("uploaded_bytes");
    downloaded_before = jw_counter("downloaded_bytes");
}

static void start_region(jw_shape shape)
{
    shared = jw_region_new(JW_I32, shape);
    uploaded_before = jw_counter("uploaded_bytes");
    downloaded_before = jw_counter("downloaded_bytes");
}

static void write_range(jw_access access, int64_t start, int64_t count, int32_t value)
{
    int32_t *range = jw_region_acquire(shared, access, start, count);
    assert_ok(jw_error());
    for (int64_t i = 0; i < count; i++)
        range[i] = value;
    assert_ok(jw_region_release(shared, start, count));
}

static int32_t read_element(int64_t at)
{
    const int32_t *element = jw_region_acquire(shared, JW_ACCESS_READ, at, 1);
    assert_ok(jw_error());
    int32_t value = *element;
    assert_ok(jw_region_release(shared, at, 1));
    return value;
}

static void use_on_device(void)
{
    jw_array x = jw_region_array(shared);
    assert_ok(jw_eval(x));
    jw_release(x);
}

TEST(only_stale_blocks_move_and_each_only_once)
{
    start_region(jw_dims(16, BLOCK));
    use_on_device();
    assert_int_equal(read_element(5), 0);
    assert_moved(0, 0);
    int64_t requests = jw_pool_counter(jw_current_device(), JW_POOL_DEVICE, "requests");
    write_range(JW_ACCESS_WRITE, BLOCK - 1, 2, 7);
    write_range(JW_ACCESS_WRITE, 9L * BLOCK, 1, 8);
    use_on_device();
    use_on_device();
    assert_moved(3, 0);

    assert_ok(jw_region_set_slice(shared, 3, jw_span_by(14, 0, -4), jw_span(0, 10)));
    assert_int_equal(read_element(3L * BLOCK), 0);
    assert_int_equal(read_element(2L * BLOCK) + read_element(2L * BLOCK + 9), 6);
    assert_moved(0, 1);
    write_range(JW_ACCESS_WRITE, 0, 16L * BLOCK, 1);
    assert_moved(0, 3);
    assert_int_equal(jw_pool_counter(jw_current_device(), JW_POOL_DEVICE, "requests"), requests);

    assert_ok(jw_region_set(shared, 4));
    write_range(JW_ACCESS_OVERWRITE, BLOCK + 1, 5L * BLOCK - 1, 2);
    assert_moved(0, 1);
    assert_int_equal(read_element(BLOCK), 4);
    assert_ok(jw_region_free(shared));
}

TEST(an_array_taken_earlier_keeps_its_values)
{
    start_region(jw_dims(3));
    write_range(JW_ACCESS_WRITE, 0, 3, 1);
    jw_array ones = jw_region_array(shared), lazy = jw_add(ones, 10);
    jw_release(ones);
    write_range(JW_ACCESS_WRITE, 1, 1, 2);
    jw_array later = jw_region_array(shared);
    assert_ok(jw_region_set_slice(shared, 3, jw_span(2, 3)));
    jw_array last = jw_region_array(shared), given = jw_arange(JW_I32, 3);
    assert_ok(jw_region_set(shared, given));
    write_range(JW_ACCESS_WRITE, 0, 1, 9);
    assert_floats(jw_region_array(shared), 9, 1, 2);
    assert_ok(jw_region_free(shared));
    assert_floats(lazy, 11, 11, 11);
    assert_floats(later, 1, 2, 1);
    assert_floats(last, 1, 2, 3);
    assert_floats(given, 0, 1, 2);
}

TEST(the_host_waits_only_for_the_blocks_that_it_needs)
{
    start_region(jw_dims(2, BLOCK));
    jw_use_stream(first);
    for (int32_t time = 0; time < 2; time++) {
        if (time > 0)
            shut_gate(first);
        assert_ok(jw_region_set_slice(shared, 5 + time, jw_span(1, 2)));
        use_on_device();
        assert_int_equal(read_element(0), 0);
        open_gate();
        assert_int_equal(read_element(BLOCK), 5 + time);
    }
    assert_ok(jw_region_free(shared));
}

static uint64_t random_state;

static int64_t below(int64_t limit)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(random_state >> 33) % limit;
}

static void add_to_random_slice(int32_t *model)
{
    jw_range rows = jw_span_by(below(ROWS), ROWS, 1 + below(5));
    jw_range columns = jw_span_by(below(COLUMNS), JW_END, -1 - below(3000));
    jw_array old = jw_slice(jw_region_array(shared), rows, columns);
    assert_ok(jw_region_set_slice(shared, jw_add(old, 1), rows, columns));
    for (int64_t row = rows.start; row < ROWS; row += rows.step)
        for (int64_t column = columns.start; column >= 0; column += columns.step)
            model[row * COLUMNS + column]++;
}

static void take_random_step(int32_t *model, int32_t *seen, int32_t step)
{
    int64_t start = below(SIZE), count = below(SIZE - start + 1) >> below(8), kind = below(6);
    jw_use_stream(below(2) ? first : second);
    if (kind < 2) {
        write_range(kind ? JW_ACCESS_WRITE : JW_ACCESS_OVERWRITE, start, count, step);
        for (int64_t i = 0; i < count; i++)
            model[start + i] = step;
    } else if (kind == 2) {
        add_to_random_slice(model);
    } else if (kind == 3) {
        assert_ok(jw_region_set(shared, jw_neg(jw_region_array(shared))));
        for (int64_t i = 0; i < SIZE; i++)
            model[i] = -model[i];
    } else if (kind == 4) {
        assert_memory_equal(jw_region_acquire(shared, JW_ACCESS_READ, start, count), model + start,
                            (size_t)count * sizeof *model);
        assert_ok(jw_region_release(shared, start, count));
    } else {
        assert_ok(jw_to_host(jw_region_array(shared), JW_I32, seen, SIZE * sizeof *seen));
        assert_memory_equal(seen, model, SIZE * sizeof *seen);
    }
}

TEST(both_sides_agree_with_a_model_across_streams)
{
    int32_t *model = test_memory(SIZE * sizeof *model), *seen = test_memory(SIZE * sizeof *seen);
    start_region(jw_dims(ROWS, COLUMNS));
    for (int32_t step = 0; step < 600; step++) {
        describe("step %d", step);
        jw_scope scope = jw_begin();
        take_random_step(model, seen, step);
        jw_end(scope);
    }
    assert_ok(jw_region_free(shared));
}

static jw_status double_own_part(int rank, int size, void *unused)
{
    int64_t count = SIZE / size, start = rank * count;
    int32_t *part = jw_region_acquire(shared, JW_ACCESS_WRITE, start, count);
    (void)unused;
    for (int64_t i = 0; part && i < count; i++)
        part[i] *= 2;
    return jw_region_release(shared, start, count);
}

TEST(threads_write_neighbouring_ranges_at_once)
{
    jw_group team = jw_group_new(ROWS, NULL);
    start_region(jw_dims(SIZE));
    for (int round = 0; round < 10; round++) {
        assert_ok(jw_region_set(shared, jw_add(jw_region_array(shared), 1)));
        assert_ok(jw_group_run(team, double_own_part, NULL));
    }
    assert_floats(jw_all(jw_eq(jw_region_array(shared), 2046), JW_ALL), 1);
    assert_ok(jw_region_free(shared));
    assert_ok(jw_group_free(team));
}

static void assert_refused(jw_access access, int64_t start, int64_t count, jw_status status,
                           const char *reason)
{
    assert_null(jw_region_acquire(shared, access, start, count));
    assert_fails(jw_error(), status, "jw_region_acquire", reason);
}

TEST(conflicts_and_misuse_are_named)
{
    start_region(jw_dims(10));
    int32_t *all = jw_region_acquire(shared, JW_ACCESS_READ, 0, 6);
    assert_ptr_equal(jw_region_acquire(shared, JW_ACCESS_READ, 4, 2), all + 4);
    use_on_device();
    assert_refused(JW_ACCESS_WRITE, 5, 2, JW_ERR_BUSY,
                   "6 elements from 0 are acquired for reading");
    assert_fails(jw_region_set(shared, 1), JW_ERR_BUSY, "jw_region_set:", "for reading");
    assert_non_null(jw_region_acquire(shared, JW_ACCESS_WRITE, 6, 4));
    assert_refused(JW_ACCESS_READ, 9, 1, JW_ERR_BUSY, "for writing");
    jw_region_array(shared);
    assert_fails(jw_error(), JW_ERR_BUSY, "jw_region_array", "for writing");
    assert_fails(jw_region_free(shared), JW_ERR_BUSY, "not released");
    assert_fails(jw_region_release(shared, 6, 3), JW_ERR_ARG, "not acquired");
    assert_ok(jw_region_release(shared, 6, 4));
    assert_ok(jw_region_release(shared, 0, 6));
    assert_ok(jw_region_release(shared, 4, 2));

    assert_refused(JW_ACCESS_READ, 8, 3, JW_ERR_ARG, "10 elements");
    assert_refused(JW_ACCESS_READ, INT64_MAX, INT64_MAX, JW_ERR_ARG, "10 elements");
    assert_refused((jw_access)3, 0, 1, JW_ERR_ARG, "jw_access");
    assert_fails(jw_region_set(shared, floats(1, 2)), JW_ERR_SHAPE, "(10,)");
    assert_fails(jw_region_set_slice(shared, 1, jw_span_by(0, 1, 0)), JW_ERR_ARG, "step 0");
    assert_int_equal(read_element(9), 0);
    assert_ok(jw_region_free(shared));
    assert_refused(JW_ACCESS_READ, 0, 1, JW_ERR_HANDLE, "no region");
    assert_int_equal(jw_region_new(JW_F32, jw_dims(-1)).id, 0);
    assert_fails(jw_error(), JW_ERR_SHAPE, "jw_region_new");
}

TEST(empty_and_scalar_regions_work)
{
    start_region(jw_dims(0, 3));
    write_range(JW_ACCESS_WRITE, 0, 0, 1);
    assert_ok(jw_region_set_slice(shared, 1, jw_span(0, 1)));
    assert_int_equal(jw_size(jw_region_array(shared)), 0);
    assert_ok(jw_region_free(shared));
    start_region(jw_dims_n(0, NULL));
    assert_ok(jw_region_set(shared, 6));
    assert_int_equal(read_element(0), 6);
    assert_ok(jw_region_free(shared));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STREAM_CASE(only_stale_blocks_move_and_each_only_once),
        STREAM_CASE(an_array_taken_earlier_keeps_its_values),
        STREAM_CASE(the_host_waits_only_for_the_blocks_that_it_needs),
        STREAM_CASE(both_sides_agree_with_a_model_across_streams),
        STREAM_CASE(threads_write_neighbouring_ranges_at_once),
        STREAM_CASE(conflicts_and_misuse_are_named),
        STREAM_CASE(empty_and_scalar_regions_work),
    };
    return RUN_TESTS(tests);
}
