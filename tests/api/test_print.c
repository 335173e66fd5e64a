/* Arrays as text. Each expected string is what NumPy's str() gives. */
#include "support/assertions.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void assert_text(jw_array x, const char *want)
{
    char *text = jw_to_string(x);
    assert_ok(jw_error());
    assert_string_equal(text, want);
    free(text);
}

static jw_array scalar(jw_dtype dtype, double value) { return jw_full(dtype, SCALAR_SHAPE, value); }

static jw_array counting(jw_shape shape)
{
    return jw_reshape(jw_arange(JW_I64, shape_size(shape)), shape);
}

TEST(integers_and_bools_align_on_the_right)
{
    assert_text(VECTOR(JW_I8, -128, 5, 127), "[-128    5  127]");
    assert_text(VECTOR(JW_I64, INT64_MIN), "[-9223372036854775808]");
    assert_text(VECTOR(JW_U64, UINT64_MAX), "[18446744073709551615]");
    assert_text(VECTOR(JW_BOOL, 1, 0), "[ True False]");
    assert_text(VECTOR(JW_BOOL, 1), "[ True]");
}

TEST(floats_align_on_the_point_and_take_the_fewest_digits)
{
    assert_text(VECTOR(JW_F64, 1, -0.0, 20), "[ 1. -0. 20.]");
    assert_text(VECTOR(JW_F32, 0.1F, -12.25), "[  0.1  -12.25]");
    assert_text(VECTOR(JW_F64, 1.0 / 3, 0.1 + 0.2), "[0.33333333 0.3       ]");
    assert_text(jw_cast(VECTOR(JW_F64, 0.1, 3.14159), JW_F16), "[0.1  3.14]");
    assert_text(jw_cast(VECTOR(JW_F64, 0.1, 3.14159), JW_BF16), "[0.1  3.14]");
    assert_text(VECTOR(JW_F32, NAN, -NAN, INFINITY), "[nan nan inf]");
    assert_text(VECTOR(JW_F32, 1.5, -INFINITY, NAN), "[ 1.5 -inf  nan]");
}

TEST(large_small_and_far_apart_floats_get_exponents)
{
    assert_text(VECTOR(JW_F64, 1, 1000), "[   1. 1000.]");
    assert_text(VECTOR(JW_F64, 1, 1001), "[1.000e+00 1.001e+03]");
    assert_text(VECTOR(JW_F64, 0, 1e-4), "[0.     0.0001]");
    assert_text(VECTOR(JW_F64, 0, 9e-5), "[0.e+00 9.e-05]");
    assert_text(VECTOR(JW_F64, 99999999), "[99999999.]");
    assert_text(VECTOR(JW_F64, 1e8), "[1.e+08]");
    assert_text(VECTOR(JW_F32, 1e6), "[1.e+06]");
    assert_text(VECTOR(JW_F64, -1.5e300, 2, NAN), "[-1.5e+300  2.0e+000       nan]");
}

TEST(a_scalar_is_bare_and_exact)
{
    assert_text(scalar(JW_F64, 2), "2.0");
    assert_text(scalar(JW_F64, 0.1 + 0.2), "0.30000000000000004");
    assert_text(scalar(JW_F32, 1e-5), "1e-05");
    assert_text(scalar(JW_BOOL, 1), "True");
    assert_text(jw_int(-7), "-7");
    assert_text(jw_float(0.1), "0.1");
}

TEST(each_axis_has_its_brackets)
{
    assert_text(counting(jw_dims(2, 0, 3)), "[]");
    assert_text(counting(jw_dims(2, 2, 3)), "[[[ 0  1  2]\n"
                                            "  [ 3  4  5]]\n"
                                            "\n"
                                            " [[ 6  7  8]\n"
                                            "  [ 9 10 11]]]");
}

TEST(long_rows_wrap_without_trailing_blanks)
{
    assert_text(jw_div(counting(jw_dims(1, 14)), 4),
                "[[0.   0.25 0.5  0.75 1.   1.25 1.5  1.75 2.   2.25 2.5  2.75 3.   3.25]]");
    assert_text(jw_div(counting(jw_dims(1, 13)), 8),
                "[[0.    0.125 0.25  0.375 0.5   0.625 0.75  0.875 1.    1.125 1.25  1.375\n"
                "  1.5  ]]");
    assert_text(jw_div(jw_add(counting(jw_dims(13)), 1), 8),
                "[0.125 0.25  0.375 0.5   0.625 0.75  0.875 1.    1.125 1.25  1.375 1.5\n"
                " 1.625]");
}

TEST(the_middle_is_left_out_past_a_thousand_elements)
{
    char *whole = jw_to_string(counting(jw_dims(1000)));
    assert_non_null(strstr(whole, " 500 "));
    free(whole);
    assert_text(counting(jw_dims(1001)), "[   0    1    2 ...  998  999 1000]");
    assert_text(counting(jw_dims(501, 2)), "[[   0    1]\n"
                                           " [   2    3]\n"
                                           " [   4    5]\n"
                                           " ...\n"
                                           " [ 996  997]\n"
                                           " [ 998  999]\n"
                                           " [1000 1001]]");
}

TEST(only_the_elements_shown_are_computed)
{
    configure("memory_limit", "1M");
    assert_text(jw_mul(counting(jw_dims(1, INT64_C(1) << 40)), 2),
                "[[            0             2             4 ... 2199023255546\n"
                "  2199023255548 2199023255550]]");
    char *text = jw_to_string(counting(jw_dims(1000, 1000, 1000, 1000)));
    assert_ok(jw_error());
    assert_non_null(strstr(text, " 999999999999]]]]"));
    free(text);
}

static jw_status print_into(FILE *file, jw_array x)
{
    fflush(stdout);
    int original = dup(STDOUT_FILENO);
    dup2(fileno(file), STDOUT_FILENO);
    jw_status status = jw_print(x);
    fflush(stdout);
    clearerr(stdout);
    dup2(original, STDOUT_FILENO);
    close(original);
    return status;
}

TEST(printing_writes_a_line_to_stdout)
{
    char written[16] = "";
    FILE *file = tmpfile();
    assert_ok(print_into(file, VECTOR(JW_I32, 1, 2)));
    assert_int_equal(pread(fileno(file), written, sizeof written - 1, 0), strlen("[1 2]\n"));
    assert_string_equal(written, "[1 2]\n");
    fclose(file);
}

TEST(a_full_disk_is_an_error)
{
    FILE *full = fopen("/dev/full", "w");
    jw_array longer_than_a_buffer = jw_ones(JW_BOOL, jw_dims(6, 6, 6, 6, 6));
    assert_fails(print_into(full, longer_than_a_buffer), JW_ERR_IO, "jw_print", "stdout");
    fclose(full);
}

TEST(errors_give_no_text)
{
    assert_null(jw_to_string((jw_array){0}));
    assert_error(JW_ERR_HANDLE, "jw_to_string");
    assert_fails(jw_print(jw_arange(JW_I32, -1)), JW_ERR_SHAPE, "jw_arange");
    assert_null(jw_to_string(jw_take(VECTOR(JW_F32, 1, 2), VECTOR(JW_I32, 2), 0)));
    assert_error(JW_ERR_INDEX, "jw_to_string");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(integers_and_bools_align_on_the_right),
        CASE(floats_align_on_the_point_and_take_the_fewest_digits),
        CASE(large_small_and_far_apart_floats_get_exponents),
        CASE(a_scalar_is_bare_and_exact),
        CASE(each_axis_has_its_brackets),
        CASE(long_rows_wrap_without_trailing_blanks),
        CASE(the_middle_is_left_out_past_a_thousand_elements),
        CASE(only_the_elements_shown_are_computed),
        CASE(printing_writes_a_line_to_stdout),
        CASE(a_full_disk_is_an_error),
        CASE(errors_give_no_text),
    };
    return RUN_TESTS(tests);
}
