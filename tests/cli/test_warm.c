/* jitweld warm -- PROGRAM. */
#include "command.h"

#include <limits.h>
#include <signal.h>

#define NOTHING_SLOW "compiles 0, interpreted 0\n"

TEST(a_warmed_program_neither_compiles_nor_interprets)
{
    jitweld(0, "warm", "-j", "2", "--", SUBJECT, "add", "sum", "report");
    assert_contains(printed.out, "sum 3072\n");
    assert_null(strstr(printed.out, "interpreted 0"));
    run(0, SUBJECT, "add", "sum", "report");
    assert_string_equal(printed.out, "sum 3072\n" NOTHING_SLOW);
    assert_string_equal(printed.err, "");
}

TEST(warming_again_compiles_only_what_is_new)
{
    use_mock_compiler();
    jitweld(0, "warm", "--arch", "cpu", "--", SUBJECT, "add");
    assert_summary(1, 0, 0);
    jitweld(0, "warm", "--arch", "cpu", "--arch", "cpu", "--", SUBJECT, "add", "multiply");
    assert_summary(1, 1, 0);
    assert_string_equal(printed.err, "");
}

TEST(warming_nothing_prepares_the_built_in_kernels)
{
    jitweld(0, "warm");
    assert_summary(0, 0, 0);
    assert_contains(printed.out, "built-in kernels are ready");
}

TEST(a_failing_program_fails_the_command_and_keeps_its_kernels)
{
    jitweld(3, "warm", "--", SUBJECT, "add", "fail");
    assert_contains(printed.err, "status 3");
    run(0, SUBJECT, "add", "report");
    assert_string_equal(printed.out, NOTHING_SLOW);
}

TEST(a_killed_program_keeps_its_kernels_too)
{
    use_mock_compiler();
    jitweld(128 + SIGKILL, "warm", "--", SUBJECT, "add", "die");
    assert_int_equal(cached_kernels(), 1);
}

TEST(a_program_that_cannot_start_gives_a_shells_status)
{
    jitweld(127, "warm", "--", "./absent");
    assert_contains(printed.err, "./absent");
    write_text("plain", "");
    jitweld(126, "warm", "--", "./plain");
    assert_contains(printed.err, "./plain");
}

TEST(arguments_reach_the_program_as_they_are)
{
    jitweld(0, "warm", "--", "printf", "[%s]", "a b", "\"c\" 'd'", "", "$HOME;*", "--", "--help");
    assert_contains(printed.out, "[a b][\"c\" 'd'][][$HOME;*][--][--help]");
}

TEST(the_programs_children_are_recorded_and_the_users_manifest_too)
{
    use_mock_compiler();
    setenv("JITWELD_MANIFEST", "mine", true);
    jitweld(0, "warm", "--", "sh", "-c", "\"$0\" add && cd / && \"$0\" multiply", SUBJECT);
    assert_summary(2, 0, 0);
    jitweld(0, "warm", "mine");
    assert_summary(0, 2, 0);
}

TEST(a_kernel_that_is_not_cached_afterwards_fails_the_command)
{
    write_text("manifest", NEG);
    setenv("JITWELD_CC", "./absent", true);
    jitweld(1, "warm", "manifest");
    assert_summary(0, 0, 1);
    assert_contains(printed.err, "./absent");
    use_mock_compiler();
    setenv("JITWELD_CACHE_DIR", "manifest", true);
    jitweld(1, "warm", "manifest");
    assert_summary(0, 0, 1);
}

TEST(a_moved_read_only_installation_and_cache_compile_nothing)
{
    const char *usual = getenv("LD_LIBRARY_PATH"); /* our dependencies may lie there */
    char library_path[PATH_MAX];
    snprintf(library_path, sizeof library_path, "LD_LIBRARY_PATH=after/" LIBDIR ":%s",
             usual ? usual : "");
    install();
    run(0, FIRST_COMMAND, "warm", "--", SUBJECT, "add");
    move_installation_and_cache();
    run(0, "env", library_path, "ldd", SUBJECT);
    assert_contains(printed.out, "after/" LIBDIR "/libjitweld");
    run(0, "env", library_path, "JITWELD_JIT=sync", SUBJECT, "add", "report");
    assert_string_equal(printed.out, NOTHING_SLOW);
    assert_string_equal(printed.err, "");
    run(0, MOVED_COMMAND, "warm", "--", SUBJECT, "add");
    assert_summary(0, 1, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLI_CASE(a_warmed_program_neither_compiles_nor_interprets),
        CLI_CASE(warming_again_compiles_only_what_is_new),
        CLI_CASE(warming_nothing_prepares_the_built_in_kernels),
        CLI_CASE(a_failing_program_fails_the_command_and_keeps_its_kernels),
        CLI_CASE(a_killed_program_keeps_its_kernels_too),
        CLI_CASE(a_program_that_cannot_start_gives_a_shells_status),
        CLI_CASE(arguments_reach_the_program_as_they_are),
        CLI_CASE(the_programs_children_are_recorded_and_the_users_manifest_too),
        CLI_CASE(a_kernel_that_is_not_cached_afterwards_fails_the_command),
        CLI_CASE(a_moved_read_only_installation_and_cache_compile_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
