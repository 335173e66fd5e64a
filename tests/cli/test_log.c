/* What a program says about its new kernels, when asked and when not. */
#include "command.h"

#define run_logged(...) run(0, "env", "JITWELD_JIT=off", "JITWELD_LOG=kernels", __VA_ARGS__)

TEST(each_new_kernel_gets_one_line_with_its_cause)
{
    run_logged(SUBJECT, "add", "add");
    assert_int_equal(occurrences(printed.err, "\n"), 1);
    assert_contains(printed.err, "for jw_eval: it is the first");
    run_logged(SUBJECT, "sum");
    assert_contains(printed.err, "for jw_item");
    run_logged(SUBJECT, "steady");
    assert_int_equal(occurrences(printed.err, "\n"), 1);
    assert_contains(printed.err, "for jw_set");
}

TEST(a_limit_is_named_as_the_cause)
{
    run_logged(SUBJECT, "chain", "uploads");
    assert_string_equal(printed.err, "");
    run_logged("JITWELD_MAX_DEPTH=10", SUBJECT, "chain");
    assert_contains(printed.err, "for max_depth");
    run_logged("JITWELD_MAX_NODES=10", SUBJECT, "chain");
    assert_contains(printed.err, "for max_nodes");
    run_logged("JITWELD_MAX_HELD_BYTES=32K", SUBJECT, "uploads");
    assert_contains(printed.err, "for max_held_bytes");
}

TEST(a_kernel_is_compared_with_the_nearest_and_not_the_latest)
{
    char nearest[32], expected[96];
    run_logged(SUBJECT, "add", "sum", "multiply");
    assert_int_equal(sscanf(printed.err, "jitweld: new kernel %31s", nearest), 1);
    snprintf(expected, sizeof expected, "differs from %s by mul.f32 in place of add.f32\n",
             nearest);
    assert_contains(printed.err, expected);
}

TEST(a_loop_that_never_settles_gets_one_warning_with_the_cure)
{
    run(0, "env", "JITWELD_JIT=off", SUBJECT, "restless");
    assert_int_equal(occurrences(printed.err, "\n"), 1);
    assert_contains(printed.err, "jw_set");
    assert_contains(printed.err, "JITWELD_LOG=kernels");
}

TEST(a_loop_that_settles_gets_none)
{
    run(0, "env", "JITWELD_JIT=off", SUBJECT, "add", "multiply", "sum", "steady");
    assert_string_equal(printed.err, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLI_CASE(each_new_kernel_gets_one_line_with_its_cause),
        CLI_CASE(a_limit_is_named_as_the_cause),
        CLI_CASE(a_kernel_is_compared_with_the_nearest_and_not_the_latest),
        CLI_CASE(a_loop_that_never_settles_gets_one_warning_with_the_cure),
        CLI_CASE(a_loop_that_settles_gets_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
