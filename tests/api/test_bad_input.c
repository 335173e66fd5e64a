/* Bad input gets an error that names the function and the values, and changes nothing. */
#include "support/assertions.h"

#include <string.h>

#define UNKNOWN_DTYPE ((jw_dtype)99)
#define TWO_TO(n) (INT64_C(1) << (n))

static jw_array matrix(int64_t rows, int64_t columns)
{
    return jw_ones(JW_F32, jw_dims(rows, columns));
}

/* ---- How errors travel -------------------------------------------------------------------- */

static jw_array failed_addition(void)
{
    return jw_add(matrix(128, 10), jw_ones(JW_F32, jw_dims(256)));
}

TEST(a_message_names_the_function_and_the_values)
{
    assert_string_equal(jw_error_message(), "");
    failed_addition();
    assert_int_equal(jw_error(), JW_ERR_SHAPE);
    assert_string_equal(jw_error_message(), "jw_add: cannot broadcast (128, 10) with (256,)");
    jw_error_clear();
    assert_ok(jw_error());
    assert_string_equal(jw_error_message(), "");
}

TEST(later_ops_pass_an_error_value_on)
{
    jw_array y = jw_sum(jw_transpose(jw_matmul(matrix(2, 2), jw_exp(failed_addition()))), JW_ALL);
    assert_int_equal(jw_shape_of(y).rank, -1);
    assert_int_equal(jw_dtype_of(y), 0);
    assert_int_equal(jw_dim(y, 0), -1);
    assert_true(isnan(jw_item(y)));
    assert_int_equal(jw_item_int(y), 0);
    jw_release(y);
    assert_fails(jw_eval(y), JW_ERR_SHAPE, "jw_add");
}

TEST(an_error_value_is_still_an_error_once_the_thread_s_is_cleared)
{
    jw_array bad = failed_addition();
    jw_error_clear();
    assert_int_equal(jw_status_of(bad), JW_ERR_SHAPE);
    assert_int_equal(jw_status_of(JW_NONE), JW_ERR_HANDLE);
    assert_int_equal(jw_status_of(matrix(2, 2)), JW_OK);
    jw_release(bad);
    assert_ok(jw_error());
    assert_int_equal(jw_rank(bad), -1);
    assert_error(JW_ERR_SHAPE, "jw_rank", "an earlier call that failed");
    assert_fails(jw_eval((jw_array){1}), JW_ERR_HANDLE, "0x1 is not an array's handle");
}

TEST(an_axis_and_the_enum_beside_it_cannot_be_swapped)
{
    jw_array x = matrix(2, 2), first = VECTOR(JW_I32, 0);
    assert_int_equal(jw_rank(jw_slice(x, JW_WHOLE, JW_WHOLE)), 2);
    assert_refused(jw_sort(x, JW_DESCENDING, 0), JW_ERR_ARG, "jw_sort");
    assert_refused(jw_scatter(x, first, JW_COMBINE_ADD, 0, 5), JW_ERR_ARG, "jw_scatter");
}

TEST(the_first_error_is_kept_and_good_calls_still_work)
{
    failed_addition();
    jw_sum(matrix(2, 2), jw_along(5));
    assert_values(jw_add(VECTOR(JW_I32, 1), 1), JW_I32, 2);
    assert_error(JW_ERR_SHAPE, "jw_add");
}

typedef struct {
    int calls;
    jw_status status;
    bool named_function;
} report;

static void record(jw_status status, const char *message, void *context)
{
    report *r = context;
    *r = (report){r->calls + 1, status, strstr(message, "jw_add") != NULL};
    /* Would deadlock if the handler ran under the library's lock. */
    jw_release(jw_zeros(JW_F32, jw_dims(1)));
}

TEST(the_handler_hears_each_remembered_error_once)
{
    report *heard = test_memory(sizeof *heard);
    jw_on_error(record, heard);
    jw_exp(failed_addition());
    failed_addition();
    int calls_before_clearing = heard->calls;
    jw_error_clear();
    failed_addition();
    jw_on_error(NULL, NULL);

    assert_int_equal(calls_before_clearing, 1);
    assert_int_equal(heard->calls, 2);
    assert_int_equal(heard->status, JW_ERR_SHAPE);
    assert_true(heard->named_function);
    assert_error(JW_ERR_SHAPE, "jw_add");
}

TEST(a_failed_call_changes_nothing)
{
    jw_array x = VECTOR(JW_I8, 1, 2, 3), before = x;
    assert_fails(jw_set(&x, failed_addition()), JW_ERR_SHAPE, "jw_add");
    assert_fails(jw_set(&x, 1000), JW_ERR_DTYPE, "jw_set", "1000");
    assert_int_equal(x.id, before.id);
    assert_values(x, JW_I8, 1, 2, 3);

    int8_t out[] = {9, 9};
    assert_fails(jw_to_host(x, JW_I8, out, sizeof out), JW_ERR_ARG, "jw_to_host", "2", "3");
    assert_memory_equal(out, ((int8_t[]){9, 9}), sizeof out);
}

/* ---- What is refused ---------------------------------------------------------------------- */

TEST(shapes_must_go_together)
{
    jw_array x = matrix(4, 6);
    assert_refused(jw_zeros(JW_F32, jw_dims(2, -3)), JW_ERR_SHAPE, "jw_zeros", "-3");
    assert_refused(jw_arange(JW_I32, -3), JW_ERR_SHAPE, "jw_arange", "-3");
    assert_refused(jw_full(JW_F32, jw_dims(5), x), JW_ERR_SHAPE, "jw_full", "(4, 6)", "(5,)");
    assert_refused(jw_where(x, x, matrix(4, 5)), JW_ERR_SHAPE, "jw_where", "(4, 5)");
    assert_refused(jw_reshape(x, jw_dims(5, 5)), JW_ERR_SHAPE, "jw_reshape", "(4, 6)", "(5, 5)");
    assert_refused(jw_reshape(x, jw_dims(5, -1)), JW_ERR_SHAPE, "jw_reshape");
    assert_refused(jw_reshape(x, jw_dims(-1, -1)), JW_ERR_SHAPE, "jw_reshape");
    assert_refused(jw_reshape(x, jw_dims(0, -1)), JW_ERR_SHAPE, "jw_reshape");
    assert_refused(jw_broadcast(x, jw_dims(6)), JW_ERR_SHAPE, "jw_broadcast", "(4, 6)", "(6,)");
    assert_refused(jw_broadcast(x, jw_dims(4, 1)), JW_ERR_SHAPE, "jw_broadcast", "(4, 1)");
    assert_refused(jw_with_slice(x, x, jw_span(0, 2)), JW_ERR_SHAPE, "jw_with_slice", "(2, 6)");
    assert_refused(jw_argmin(matrix(0, 3), JW_ALL), JW_ERR_SHAPE, "jw_argmin");
}

TEST(factors_must_go_together)
{
    jw_array x = matrix(4, 6), batch = jw_ones(JW_F32, jw_dims(2, 6, 6));
    assert_refused(jw_matmul(x, matrix(5, 7)), JW_ERR_SHAPE, "jw_matmul", "(4, 6)", "(5, 7)");
    assert_refused(jw_matmul(x, matrix(1, 7)), JW_ERR_SHAPE, "jw_matmul", "(1, 7)");
    assert_refused(jw_matmul(x, jw_ones(JW_F32, SCALAR_SHAPE)), JW_ERR_SHAPE, "jw_matmul");
    assert_refused(jw_matmul(batch, jw_ones(JW_F32, jw_dims(3, 6, 6))), JW_ERR_SHAPE, "jw_matmul");
}

TEST(an_item_is_one_exact_element)
{
    assert_true(isnan(jw_item(matrix(4, 6))));
    assert_error(JW_ERR_SHAPE, "jw_item", "(4, 6)");
    assert_int_equal(jw_item_int(VECTOR(JW_F32, 2.5)), 0);
    assert_error(JW_ERR_DTYPE, "jw_item_int");
    assert_int_equal(jw_item_int(VECTOR(JW_U64, UINT64_MAX)), 0);
    assert_error(JW_ERR_DTYPE, "jw_item_int");
}

TEST(dtypes_must_exist_and_suit_the_op)
{
    jw_array x = matrix(4, 6);
    assert_refused(jw_zeros(NO_DTYPE, jw_dims(1)), JW_ERR_DTYPE, "jw_zeros");
    assert_refused(jw_cast(x, UNKNOWN_DTYPE), JW_ERR_DTYPE, "jw_cast");
    assert_refused(jw_uniform(JW_I32, jw_dims(1), jw_seed(1)), JW_ERR_DTYPE, "jw_uniform", "i32");
    assert_refused(jw_normal(JW_BOOL, jw_dims(1), jw_seed(1)), JW_ERR_DTYPE, "jw_normal", "bool");
    assert_refused(jw_take(x, x, 0), JW_ERR_DTYPE, "jw_take", "f32");
    assert_refused(jw_one_hot(x, 3, JW_F32), JW_ERR_DTYPE, "jw_one_hot", "f32");
    assert_refused(jw_matmul(VECTOR(JW_U64, 1), VECTOR(JW_I8, 1)), JW_ERR_DTYPE, "jw_matmul",
                   "u64");
}

TEST(axes_must_exist_and_differ)
{
    jw_array x = matrix(4, 6);
    assert_refused(jw_sum(x, jw_along(5)), JW_ERR_ARG, "jw_sum", "5");
    assert_refused(jw_mean(x, jw_along_keep(-3)), JW_ERR_ARG, "jw_mean", "-3");
    assert_refused(jw_softmax(x, jw_along(2)), JW_ERR_ARG, "jw_softmax");
    assert_refused(jw_max(x, jw_along(1, -1)), JW_ERR_ARG, "jw_max");
    assert_refused(jw_sum(x, jw_along(0, 0)), JW_ERR_ARG, "jw_");
    assert_refused(jw_sum(x, jw_along(INT32_MIN)), JW_ERR_ARG, "jw_");
    assert_refused(jw_sum(x, jw_along(256)), JW_ERR_ARG, "jw_");
    assert_refused(jw_roll(x, 7, 1), JW_ERR_ARG, "jw_roll", "7");
    assert_refused(jw_take(x, VECTOR(JW_I32, 0), -3), JW_ERR_ARG, "jw_take", "-3");
    assert_refused(jw_permute(x, 0, 0), JW_ERR_ARG, "jw_permute");
    assert_refused(jw_permute(x, 0, 2), JW_ERR_ARG, "jw_permute");
    assert_refused(jw_permute(x, 0), JW_ERR_ARG, "jw_permute");
    assert_int_equal(jw_dim(x, 5), -1);
    assert_error(JW_ERR_ARG, "jw_dim", "5");
}

TEST(ranges_must_move_and_fit_the_rank)
{
    jw_array x = VECTOR(JW_F32, 1, 2, 3);
    jw_range stuck = {0, 2, 0}, first = {0, 1, 1};
    assert_refused(jw_slice(x, stuck), JW_ERR_ARG, "jw_slice");
    assert_refused(jw_slice(x, first, first), JW_ERR_ARG, "jw_slice");
    assert_refused(jw_with_slice(x, 0, stuck), JW_ERR_ARG, "jw_with_slice");
}

TEST(pointers_and_byte_counts_must_be_right)
{
    float data[3] = {0};
    jw_array x = VECTOR(JW_F32, 1, 2, 3);
    assert_refused(jw_from_host(JW_F32, jw_dims(4), data, 12), JW_ERR_ARG, "jw_from_host", "12",
                   "16");
    assert_refused(jw_from_host(JW_F32, jw_dims(3), NULL, 12), JW_ERR_ARG, "jw_from_host");
    assert_refused(jw_slice_n(x, 1, NULL), JW_ERR_ARG, "jw_slice");
    assert_refused(jw_permute_n(x, 1, NULL), JW_ERR_ARG, "jw_permute");
    assert_refused(jw_load(NULL), JW_ERR_ARG, "jw_load");
    assert_fails(jw_to_host(x, JW_F32, NULL, 12), JW_ERR_ARG, "jw_to_host");
    assert_fails(jw_to_host(x, JW_F64, data, 12), JW_ERR_ARG, "jw_to_host", "12", "24");
    assert_fails(jw_eval_n(1, NULL), JW_ERR_ARG, "jw_eval");
    assert_fails(jw_set(NULL, x), JW_ERR_ARG, "jw_set");
    assert_ok(jw_eval_n(0, NULL));
}

TEST(sizes_must_not_overflow)
{
    jw_shape too_many = jw_dims(TWO_TO(32), TWO_TO(32), 2);
    assert_refused(jw_zeros(JW_U8, too_many), JW_ERR_LIMIT, "jw_zeros", "4294967296");
    assert_refused(jw_zeros(JW_F64, jw_dims(TWO_TO(62))), JW_ERR_LIMIT, "jw_zeros");
    assert_refused(jw_broadcast(matrix(1, 1), too_many), JW_ERR_LIMIT, "jw_broadcast");
    assert_refused(jw_from_host(JW_U8, too_many, "", 0), JW_ERR_LIMIT, "jw_from_host");

    jw_array column = matrix(TWO_TO(32), 1), row = matrix(1, TWO_TO(32));
    assert_refused(jw_add(column, row), JW_ERR_LIMIT, "jw_add");
    assert_refused(jw_matmul(column, row), JW_ERR_LIMIT, "jw_matmul");
    assert_refused(jw_one_hot(VECTOR(JW_I32, 0, 0, 0, 0), TWO_TO(62), JW_U8), JW_ERR_LIMIT,
                   "jw_one_hot");
}

TEST(sorts_scatters_and_products_have_limits_of_their_own)
{
    jw_array long_row = jw_ones(JW_F32, jw_dims(TWO_TO(32))), at = VECTOR(JW_I64, 0);
    assert_refused(jw_sort(long_row, 0, JW_ASCENDING), JW_ERR_LIMIT, "jw_sort", "2^32 - 1");
    assert_refused(jw_scatter(long_row, at, 0, JW_COMBINE_ADD, 1), JW_ERR_LIMIT, "jw_scatter",
                   "2^32 - 1");
    assert_refused(jw_matmul(jw_ones(JW_F32, jw_dims(TWO_TO(31), 2)), matrix(2, 2)), JW_ERR_LIMIT,
                   "jw_matmul");
}

TEST(ranks_must_not_pass_the_limit)
{
    jw_array deepest = jw_zeros(JW_I32, jw_dims(1, 1, 1, 1, 1, 1, 1, 1));
    assert_refused(jw_zeros(JW_F32, jw_dims(1, 1, 1, 1, 1, 1, 1, 1, 1)), JW_ERR_LIMIT, "9");
    assert_refused(jw_zeros(JW_F32, (jw_shape){99, {0}}), JW_ERR_LIMIT, "jw_zeros", "99");
    assert_refused(jw_one_hot(deepest, 2, JW_F32), JW_ERR_LIMIT, "jw_one_hot");
    assert_refused(jw_take(matrix(2, 2), deepest, 0), JW_ERR_LIMIT, "jw_take");
}

TEST(settings_and_counters_must_be_known)
{
    assert_fails(jw_configure("colour", "red"), JW_ERR_ARG, "jw_configure", "colour");
    assert_fails(jw_configure("jit", "maybe"), JW_ERR_ARG, "jw_configure", "maybe");
    assert_fails(jw_configure("max_depth", "-1"), JW_ERR_ARG, "jw_configure", "-1");
    assert_fails(jw_configure("memory_limit", "12 parsecs"), JW_ERR_ARG, "12 parsecs");
    assert_fails(jw_configure("memory_limit", "99999999999999G"), JW_ERR_ARG, "jw_configure");
    assert_fails(jw_configure(NULL, "1"), JW_ERR_ARG, "jw_configure");
    assert_int_equal(jw_counter("sheep"), -1);
    jw_error_clear();
}

TEST(devices_must_exist)
{
    jw_device before = jw_current_device();
    assert_int_equal(jw_gpu(jw_gpu_count()).id, 0);
    assert_error(JW_ERR_DEVICE, "jw_gpu");
    assert_fails(jw_use((jw_device){0}), JW_ERR_DEVICE, "jw_use");
    assert_refused(jw_to_device(matrix(1, 1), (jw_device){12345}), JW_ERR_DEVICE, "jw_to_device");
    assert_int_equal(jw_current_device().id, before.id);
}

TEST(devices_must_not_be_mixed)
{
    if (!on_gpu())
        skip();
    jw_array here = VECTOR(JW_F32, 1, 2), there = jw_to_device(jw_mul(here, 10), jw_cpu());
    assert_refused(jw_add(here, there), JW_ERR_DEVICE, "jw_add", "cpu", "cuda");
    assert_refused(jw_matmul(there, here), JW_ERR_DEVICE, "jw_matmul", "cpu", "cuda");
    assert_refused(jw_with_slice(here, there, jw_span(0, 2)), JW_ERR_DEVICE, "jw_with_slice");

    jw_array doubled = jw_mul(there, 2);
    assert_int_equal(jw_device_of(doubled).id, jw_cpu().id);
    assert_values(jw_add(here, jw_to_device(doubled, jw_device_of(here))), JW_F32, 21, 42);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_message_names_the_function_and_the_values),
        CASE(later_ops_pass_an_error_value_on),
        CASE(an_error_value_is_still_an_error_once_the_thread_s_is_cleared),
        CASE(an_axis_and_the_enum_beside_it_cannot_be_swapped),
        CASE(the_first_error_is_kept_and_good_calls_still_work),
        CASE(the_handler_hears_each_remembered_error_once),
        CASE(a_failed_call_changes_nothing),
        CASE(shapes_must_go_together),
        CASE(factors_must_go_together),
        CASE(an_item_is_one_exact_element),
        CASE(dtypes_must_exist_and_suit_the_op),
        CASE(axes_must_exist_and_differ),
        CASE(ranges_must_move_and_fit_the_rank),
        CASE(pointers_and_byte_counts_must_be_right),
        CASE(sizes_must_not_overflow),
        CASE(sorts_scatters_and_products_have_limits_of_their_own),
        CASE(ranks_must_not_pass_the_limit),
        CASE(settings_and_counters_must_be_known),
        CASE(devices_must_exist),
        CASE(devices_must_not_be_mixed),
    };
    return RUN_TESTS(tests);
}
