/* The command line: help, the version and exit statuses. */
#include "command.h"

#include "config.h"

TEST(help_lists_every_command_wherever_it_is_asked_for)
{
    static const char *const ways[][2] = {{"--help"},         {"-h"},          {"help"},
                                          {"warm", "--help"}, {"cache", "-h"}, {"info", "--help"}};
    static const char *const topics[] = {
        "Usage: jitweld", "warm",        "--arch",      "--jobs", "cache list", "cache show",
        "cache verify",   "cache prune", "cache clear", "info",   "--json"};
    for (size_t i = 0; i < COUNT(ways); i++) {
        jitweld(0, ways[i][0], ways[i][1]);
        assert_string_equal(printed.err, "");
        for (size_t k = 0; k < COUNT(topics); k++)
            assert_contains(printed.out, topics[k]);
    }
}

TEST(the_version_is_the_librarys)
{
    jitweld(0, "--version");
    assert_string_equal(printed.out, "jitweld " JITWELD_VERSION "\n");
    jitweld(0, "-V");
    assert_string_equal(printed.out, "jitweld " JITWELD_VERSION "\n");
}

TEST(a_mistake_is_named_and_gives_status_2)
{
    static const struct {
        const char *named, *words[3];
    } mistakes[] = {
        {"name a command", {NULL}},
        {"\"heat\"", {"heat"}},
        {"--fast", {"warm", "--fast"}},
        {"--arch", {"warm", "--arch"}},
        {"\"90\"", {"warm", "--arch", "90"}},
        {"\"sm_9x\"", {"warm", "--arch", "sm_9x"}},
        {"\"0\"", {"warm", "-j", "0"}},
        {"\"1025\"", {"warm", "-j", "1025"}},
        {"\"2x\"", {"warm", "--jobs", "2x"}},
        {"name a program", {"warm", "--"}},
        {"list, show", {"cache"}},
        {"list, show", {"cache", "empty"}},
        {"one key", {"cache", "show"}},
        {"no arguments", {"cache", "clear", "all"}},
        {"no arguments", {"cache", "clear", "--json"}},
        {"only --json", {"info", "all"}},
    };
    for (size_t i = 0; i < COUNT(mistakes); i++) {
        jitweld(2, mistakes[i].words[0], mistakes[i].words[1], mistakes[i].words[2]);
        assert_contains(printed.err, mistakes[i].named);
        assert_contains(printed.err, "jitweld --help");
        assert_string_equal(printed.out, "");
    }
}

TEST(output_that_is_lost_gives_status_1)
{
    run(1, "sh", "-c", "exec \"$0\" --help >&-", COMMAND);
    assert_contains(printed.err, "cannot write");
}

TEST(having_no_cache_gives_status_1)
{
    setenv("JITWELD_CACHE_SIZE", "0", true);
    jitweld(1, "warm");
    assert_contains(printed.err, "no cache");
    jitweld(1, "cache", "list");
    assert_contains(printed.err, "no cache");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLI_CASE(help_lists_every_command_wherever_it_is_asked_for),
        CLI_CASE(the_version_is_the_librarys),
        CLI_CASE(a_mistake_is_named_and_gives_status_2),
        CLI_CASE(output_that_is_lost_gives_status_1),
        CLI_CASE(having_no_cache_gives_status_1),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
