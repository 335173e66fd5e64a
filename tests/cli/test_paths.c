/* A path is only ever a path, whatever its characters; and kernels run with no cache, or a bad one.
 */
#include "command.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#define COMPILER ("compilers/" AWKWARD_NAME)
#define PROGRAM ("programs/" AWKWARD_NAME)
#define TEMPORARY ("temporary/" AWKWARD_NAME)

/* A relative TMPDIR would be ignored. */
static void use_the_name_everywhere(void)
{
    char temporary[PATH_MAX];
    run(0, "mkdir", "-p", TEMPORARY, "compilers", "programs");
    write_text(COMPILER, "#!/bin/sh\nprintf %s \"$*\" >>calls\nexec cc \"$@\"\n");
    assert_int_equal(chmod(COMPILER, S_IRWXU) || symlink(SUBJECT, PROGRAM), 0);
    assert_non_null(realpath(TEMPORARY, temporary));
    setenv("TMPDIR", temporary, true);
    setenv("JITWELD_CC", COMPILER, true);
    setenv("JITWELD_CACHE_DIR", AWKWARD_NAME ".cache", true);
    setenv("JITWELD_MANIFEST", AWKWARD_NAME, true);
}

TEST(any_name_will_do_for_a_cache_a_compiler_a_manifest_a_program_and_tmpdir)
{
    use_the_name_everywhere();
    run(0, "env", "JITWELD_JIT=sync", PROGRAM, "add", "report");
    assert_string_equal(printed.out, "compiles 1, interpreted 0\n");
    assert_string_equal(printed.err, "");
    run(0, "cat", "calls");
    assert_contains(printed.out, TEMPORARY);

    jitweld(0, "warm", ("./" AWKWARD_NAME), "--", PROGRAM, "add", "report");
    assert_contains(printed.out, "compiles 0, interpreted 0\n");
    assert_summary(0, 1, 0);
    jitweld(0, "info", "--json");
    assert_contains(text_in(cJSON_GetObjectItem(printed_json(), "cache"), "folder"), AWKWARD_NAME);
    jitweld(0, "cache", "clear");
    assert_contains(printed.out, "removed 1 entries");
    assert_int_equal(count_files(TEMPORARY), 0);
}

TEST(without_a_home_kernels_are_compiled_and_nothing_is_said)
{
    run(0, "env", "-u", "HOME", "-u", "XDG_CACHE_HOME", "-u", "JITWELD_CACHE_DIR",
        "JITWELD_JIT=sync", SUBJECT, "sum", "report");
    assert_string_equal(printed.out, "sum 3072\ncompiles 1, interpreted 0\n");
    assert_string_equal(printed.err, "");
}

TEST(with_a_file_for_a_cache_kernels_are_compiled_after_one_warning)
{
    write_text("cache", "mine");
    run(0, "env", "JITWELD_JIT=sync", SUBJECT, "add", "sum", "report");
    assert_string_equal(printed.out, "sum 3072\ncompiles 2, interpreted 0\n");
    assert_int_equal(occurrences(printed.err, "\n"), 1);
    assert_holds("cache", "mine");
}

TEST(without_a_temporary_folder_kernels_are_interpreted_or_it_is_named)
{
    run(0, "env", "TMPDIR=/nonexistent/folder", SUBJECT, "sum");
    assert_string_equal(printed.out, "sum 3072\n");
    run(1, "env", "TMPDIR=/nonexistent/folder", "JITWELD_JIT=sync", SUBJECT, "sum");
    assert_contains(printed.err, "/nonexistent/folder");
}

TEST(a_damaged_kernel_is_compiled_again_and_stored)
{
    setenv("JITWELD_JIT", "sync", true);
    run(0, SUBJECT, "sum");
    run(0, "sh", "-c", "truncate -s 1000 cache/*.jwk");
    run(0, SUBJECT, "sum", "report");
    assert_string_equal(printed.out, "sum 3072\ncompiles 1, interpreted 0\n");
    run(0, SUBJECT, "sum", "report");
    assert_string_equal(printed.out, "sum 3072\ncompiles 0, interpreted 0\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLI_CASE(without_a_home_kernels_are_compiled_and_nothing_is_said),
        CLI_CASE(with_a_file_for_a_cache_kernels_are_compiled_after_one_warning),
        CLI_CASE(without_a_temporary_folder_kernels_are_interpreted_or_it_is_named),
        CLI_CASE(a_damaged_kernel_is_compiled_again_and_stored),
        /* It is last because it leaves TMPDIR naming a folder that is gone. */
        CLI_CASE(any_name_will_do_for_a_cache_a_compiler_a_manifest_a_program_and_tmpdir),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
