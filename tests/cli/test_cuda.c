/* Warming for a GPU that need not be there. */
#include "command.h"

#include <limits.h>

#include "config.h"
#include "device/embedded.h"

enum { EXIT_SKIPPED = 77 };

/* One whose interpreter came with the build, since compiling that takes long. */
static const char *built_in_architecture(void)
{
    static char architecture[16];
    for (int number = 50; number < 1000; number++) {
        char name[64];
        snprintf(architecture, sizeof architecture, "sm_%d", number);
        snprintf(name, sizeof name, "interpreter_32.%s.cubin", architecture);
        if (embedded_file(name).data)
            return architecture;
    }
    fail_msg("the build has no interpreter for any GPU");
    return "";
}

TEST(one_run_warms_a_gpu_and_the_cpu)
{
    const char *gpu = built_in_architecture();
    use_mock_compiler();
    jitweld(0, "warm", "--arch", gpu, "--arch", "cpu", "--", SUBJECT, "add");
    assert_summary(2, 0, 0);
    assert_int_equal(cached_kernels(), 2);
    assert_int_equal(occurrences(printed.out, gpu), 1);
    assert_int_equal(occurrences(printed.out, "NVRTC"), 1);
}

TEST(a_jw1_manifest_still_compiles_for_a_gpu)
{
    jitweld(0, "warm", "--arch", built_in_architecture(), SAMPLE);
    assert_string_equal(printed.err, "");
    assert_true(cached_kernels() >= 4);
}

TEST(nvrtc_writes_to_a_folder_of_any_name)
{
    char setting[PATH_MAX + 8] = "TMPDIR=";
    run(0, "mkdir", ("./" AWKWARD_NAME));
    assert_non_null(realpath(AWKWARD_NAME, setting + strlen(setting)));
    write_text("manifest", NEG "\n");
    run(0, "env", setting, COMMAND, "warm", "--arch", built_in_architecture(), "manifest");
    assert_summary(1, 0, 0);
}

TEST(an_unknown_gpu_fails_with_one_explanation)
{
    write_text("manifest", NEG "\n" ABS "\n");
    jitweld(1, "warm", "--arch", "sm_999", "manifest");
    assert_contains(printed.err, "does not know sm_999");
    assert_int_equal(occurrences(printed.err, "\n"), 1);
}

TEST(a_moved_installation_finds_its_cache_and_its_nvrtc)
{
    const char *gpu = built_in_architecture();
    install();
    run(0, FIRST_COMMAND, "warm", "--arch", gpu, "--", SUBJECT, "add");
    assert_summary(1, 0, 0);
    move_installation_and_cache();
    run(0, MOVED_COMMAND, "warm", "--arch", gpu, "--", SUBJECT, "add");
    assert_summary(0, 1, 0);
    run(0, MOVED_COMMAND, "info", "--json");
    assert_contains(text_in(printed_json(), "nvrtc"), "NVRTC");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLI_CASE(one_run_warms_a_gpu_and_the_cpu),
        CLI_CASE(a_jw1_manifest_still_compiles_for_a_gpu),
        CLI_CASE(nvrtc_writes_to_a_folder_of_any_name),
        CLI_CASE(an_unknown_gpu_fails_with_one_explanation),
        CLI_CASE(a_moved_installation_finds_its_cache_and_its_nvrtc),
    };
    return JITWELD_CUDA ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_SKIPPED;
}
