/* jitweld cache. */
#include "command.h"

static const char *const strays[] = {"cache/notes.txt", "cache/mine.jwk",
                                     "cache/0123456789abcdef0123456789abcdef.bak"};

typedef struct {
    char key[64], kernel[64], path[96];
    long bytes;
} entry;

/* Caches two kernels among some stray files, and returns the one for NEG. */
static entry fill_cache(void)
{
    entry first;
    use_mock_compiler();
    write_text("manifest", NEG);
    jitweld(0, "warm", "manifest");
    jitweld(0, "cache", "list", "--json");
    const cJSON *item = cJSON_GetArrayItem(printed_json(), 0);
    snprintf(first.key, sizeof first.key, "%s", text_in(item, "key"));
    snprintf(first.kernel, sizeof first.kernel, "%s", text_in(item, "kernel"));
    snprintf(first.path, sizeof first.path, "cache/%s.jwk", first.key);
    first.bytes = number_in(item, "bytes");
    write_text("manifest", ABS);
    jitweld(0, "warm", "manifest");
    for (size_t i = 0; i < COUNT(strays); i++)
        write_text(strays[i], "mine");
    return first;
}

static void assert_strays_untouched(void)
{
    for (size_t i = 0; i < COUNT(strays); i++) {
        char *text = read_text(strays[i]);
        assert_string_equal(text, "mine");
        free(text);
    }
}

TEST(a_cache_that_does_not_exist_is_empty_and_is_not_created)
{
    assert_int_equal(cached_kernels(), 0);
    jitweld(0, "cache", "verify");
    jitweld(0, "cache", "prune");
    jitweld(0, "cache", "clear");
    assert_false(file_exists("cache"));
}

TEST(list_describes_each_kernel)
{
    const cJSON *item;
    entry first = fill_cache();
    assert_int_equal(first.bytes, file_size(first.path));
    jitweld(0, "cache", "list");
    assert_contains(printed.out, first.key);
    assert_contains(printed.out, first.kernel);
    assert_contains(printed.out, "2 kernels");
    assert_int_equal(cached_kernels(), 2);
    cJSON_ArrayForEach (item, printed_json()) {
        assert_string_equal(text_in(item, "compiler"), "mock 1.0");
        assert_string_not_equal(text_in(item, "target"), "-");
        assert_true(number_in(item, "last_use") > 0);
        assert_true(cJSON_IsTrue(cJSON_GetObjectItem(item, "intact")));
    }
}

TEST(show_takes_a_key_its_start_or_a_kernels_name)
{
    entry first = fill_cache();
    char shortened[12];
    snprintf(shortened, sizeof shortened, "%.11s", first.key);
    const char *names[] = {first.key, shortened, first.kernel};
    for (size_t i = 0; i < COUNT(names); i++) {
        jitweld(0, "cache", "show", names[i]);
        assert_contains(printed.out, "neg(in0)");
        assert_contains(printed.out, "neg_f32(");
        assert_contains(printed.out, first.kernel);
    }
}

TEST(show_says_why_it_has_nothing_to_show)
{
    entry first = fill_cache();
    jitweld(1, "cache", "show", "mine");
    assert_contains(printed.err, "no entry matches \"mine\"");
    jitweld(1, "cache", "show", "");
    assert_contains(printed.err, "more than one");
    cut_file(first.path, 10);
    jitweld(1, "cache", "show", first.key);
    assert_contains(printed.err, "damaged");
}

TEST(verify_names_the_damaged_and_removes_nothing)
{
    entry first = fill_cache();
    jitweld(0, "cache", "verify", "--json");
    assert_int_equal(cJSON_GetArraySize(printed_json()), 0);
    flip_byte(first.path, file_size(first.path) - 1);
    jitweld(1, "cache", "verify");
    assert_contains(printed.out, first.key);
    assert_contains(printed.out, "1 of 2");
    jitweld(1, "cache", "verify", "--json");
    assert_int_equal(cJSON_GetArraySize(printed_json()), 1);
    assert_string_equal(text_in(cJSON_GetArrayItem(printed_json(), 0), "key"), first.key);
    assert_true(file_exists(first.path));
}

TEST(prune_removes_the_damaged)
{
    entry first = fill_cache();
    cut_file(first.path, 0);
    jitweld(0, "cache", "prune");
    assert_contains(printed.out, "removed 1 ");
    assert_false(file_exists(first.path));
    assert_int_equal(cached_kernels(), 1);
    assert_strays_untouched();
}

TEST(prune_removes_the_oldest_beyond_the_limit)
{
    entry first = fill_cache();
    run(0, "touch", "-t", "200001010000", first.path);
    setenv("JITWELD_CACHE_SIZE", "6K", true); /* each entry counts as a block of 4K */
    jitweld(0, "cache", "prune");
    assert_false(file_exists(first.path));
    assert_int_equal(cached_kernels(), 1);
    assert_strays_untouched();
}

TEST(clear_removes_every_kernel_and_nothing_else)
{
    fill_cache();
    jitweld(0, "cache", "clear");
    assert_contains(printed.out, "removed 2 ");
    assert_int_equal(cached_kernels(), 0);
    assert_strays_untouched();
}

TEST(a_file_in_the_caches_place_is_an_error)
{
    static const char *const actions[] = {"list", "verify", "prune", "clear"};
    write_text("cache", "mine");
    for (size_t i = 0; i < COUNT(actions); i++) {
        jitweld(1, "cache", actions[i]);
        assert_contains(printed.err, "Not a directory");
    }
    assert_int_equal(file_size("cache"), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLI_CASE(a_cache_that_does_not_exist_is_empty_and_is_not_created),
        CLI_CASE(list_describes_each_kernel),
        CLI_CASE(show_takes_a_key_its_start_or_a_kernels_name),
        CLI_CASE(show_says_why_it_has_nothing_to_show),
        CLI_CASE(verify_names_the_damaged_and_removes_nothing),
        CLI_CASE(prune_removes_the_damaged),
        CLI_CASE(prune_removes_the_oldest_beyond_the_limit),
        CLI_CASE(clear_removes_every_kernel_and_nothing_else),
        CLI_CASE(a_file_in_the_caches_place_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
