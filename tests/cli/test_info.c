/* jitweld info. */
#include "command.h"

#include "config.h"

static void cache_one_kernel(void)
{
    use_mock_compiler();
    setenv("JITWELD_CACHE_SIZE", "2M", true);
    write_text("manifest", NEG);
    jitweld(0, "warm", "manifest");
}

TEST(the_text_names_the_devices_compilers_and_cache)
{
    static const char *const facts[] = {JITWELD_VERSION, "cpu",      "(default)",       "driver",
                                        "nvrtc",         "mock 1.0", "cache: 1 kernel", "2.0 MiB"};
    cache_one_kernel();
    jitweld(0, "info");
    for (size_t i = 0; i < COUNT(facts); i++)
        assert_contains(printed.out, facts[i]);
    assert_string_equal(printed.err, "");
}

TEST(the_json_holds_the_same_facts)
{
    cache_one_kernel();
    jitweld(0, "info", "--json");
    const cJSON *facts = printed_json(), *cache = cJSON_GetObjectItem(facts, "cache");
    const cJSON *cpu = cJSON_GetArrayItem(cJSON_GetObjectItem(facts, "devices"), 0);
    assert_string_equal(text_in(facts, "version"), JITWELD_VERSION);
    assert_string_equal(text_in(facts, "cc"), "mock 1.0");
    assert_string_equal(text_in(cpu, "name"), "cpu");
    assert_true(cJSON_IsTrue(cJSON_GetObjectItem(cpu, "default")));
    assert_int_equal(cJSON_IsString(cJSON_GetObjectItem(facts, "nvrtc")), JITWELD_CUDA);
    assert_contains(text_in(cache, "folder"), "cache");
    assert_int_equal(number_in(cache, "entries"), 1);
    assert_int_equal(number_in(cache, "capacity"), 2 << 20);
    assert_true(number_in(cache, "bytes") > 0);
}

TEST(what_is_missing_comes_with_its_cure)
{
    write_text("cache", "");
    run(0, "env", "CUDA_VISIBLE_DEVICES=", "JITWELD_CC=./absent", COMMAND, "info");
    assert_contains(printed.out, "There is no GPU");
    assert_contains(printed.out, "JITWELD_CC");
    assert_contains(printed.out, "JITWELD_CACHE_DIR");
}

TEST(what_is_missing_is_null_in_the_json)
{
    run(0, "env", "JITWELD_CC=./\"absent\"", "JITWELD_NVRTC=./absent", "JITWELD_CACHE_SIZE=0",
        COMMAND, "info", "--json");
    const cJSON *facts = printed_json();
    assert_true(cJSON_IsNull(cJSON_GetObjectItem(facts, "cc")));
    assert_true(cJSON_IsNull(cJSON_GetObjectItem(facts, "nvrtc")));
    assert_true(cJSON_IsNull(cJSON_GetObjectItem(cJSON_GetObjectItem(facts, "cache"), "folder")));
    assert_true(cJSON_GetArraySize(cJSON_GetObjectItem(facts, "advice")) >= 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLI_CASE(the_text_names_the_devices_compilers_and_cache),
        CLI_CASE(the_json_holds_the_same_facts),
        CLI_CASE(what_is_missing_comes_with_its_cure),
        CLI_CASE(what_is_missing_is_null_in_the_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
