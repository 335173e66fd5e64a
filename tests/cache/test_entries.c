/* One process and one folder: hits, damage, eviction and upkeep. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cache/folder.h"
#include "samples.h"

#define SOME_ID "0123456789abcdef0123456789abcdef"
#define OTHER_ID "ffffffffffffffffffffffffffffffff"

/* Sample i is last used at time 1000 + i. */
static void put_in_order(disk_cache cache, int count)
{
    for (int i = 0; i < count; i++) {
        sample_path path = path_of_sample(i);
        assert_true(put_sample(cache, i));
        set_last_use(path.text, 1000 + i);
    }
}

static void a_key_finds_its_own_value(void **state)
{
    (void)state;
    assert_int_equal(get_sample(ROOMY, 1), MISS);
    assert_false(file_exists("cache"));
    put_in_order(ROOMY, 2);
    assert_int_equal(get_sample(ROOMY, 0), HIT);
    assert_int_equal(get_sample(ROOMY, 1), HIT);
    assert_int_equal(get_sample(ROOMY, 2), MISS);
}

static void a_put_replaces_even_with_nothing(void **state)
{
    (void)state;
    byte_view nothing = {0};
    byte_buffer found;
    assert_true(cache_put(ROOMY, nothing, (byte_view){"old", 3}));
    assert_true(cache_put(ROOMY, nothing, nothing));
    assert_true(cache_get(ROOMY, nothing, &found));
    assert_int_equal(found.size, 0);
    assert_int_equal(usage_of(ROOMY).entries, 1);
    free(found.data);
}

static void new_folders_are_private(void **state)
{
    (void)state;
    struct stat status;
    assert_true(put_sample((disk_cache){"a b/$(c)//d/", MIB}, 1));
    assert_int_equal(stat("a b/$(c)/d", &status), 0);
    assert_int_equal(status.st_mode & ACCESSPERMS, S_IRWXU);
}

/* ---- Damage ------------------------------------------------------------------------------- */

static void assert_missed_then_repaired(int number)
{
    assert_int_equal(get_sample(ROOMY, number), MISS);
    assert_true(put_sample(ROOMY, number));
    assert_int_equal(get_sample(ROOMY, number), HIT);
}

static void an_entry_of_the_wrong_length_is_repaired(void **state)
{
    (void)state;
    sample_path path = path_of_sample(0);
    put_in_order(ROOMY, 1);
    size_t size = file_size(path.text);
    const size_t lengths[] = {0, 5, size / 2, size - 1, size + 1};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        cut_file(path.text, lengths[i]);
        assert_missed_then_repaired(0);
    }
}

static void a_flipped_byte_is_noticed_anywhere(void **state)
{
    (void)state;
    sample_path path = path_of_sample(0);
    put_in_order(ROOMY, 1);
    size_t size = file_size(path.text);
    for (size_t position = 0; position < size; position++) {
        flip_byte(path.text, position);
        assert_int_equal(get_sample(ROOMY, 0), MISS);
        flip_byte(path.text, position);
    }
    flip_byte(path.text, size / 2);
    assert_missed_then_repaired(0);
}

static void a_swapped_entry_is_repaired(void **state)
{
    (void)state;
    sample_path first = path_of_sample(0), second = path_of_sample(1);
    put_in_order(ROOMY, 2);
    assert_int_equal(rename(first.text, second.text), 0);
    assert_missed_then_repaired(1);
}

static void an_entry_that_others_can_write_is_replaced(void **state)
{
    (void)state;
    sample_path path = path_of_sample(0);
    put_in_order(ROOMY, 1);
    assert_int_equal(chmod(path.text, 0666), 0);
    assert_missed_then_repaired(0);
}

static void a_pipe_in_an_entrys_place_does_not_hang(void **state)
{
    (void)state;
    sample_path path = path_of_sample(7);
    put_in_order(ROOMY, 1);
    assert_int_equal(mkfifo(path.text, 0600), 0);
    assert_missed_then_repaired(7);
}

/* ---- Eviction ----------------------------------------------------------------------------- */

static void the_least_recently_used_go_first(void **state)
{
    (void)state;
    disk_cache eight = {"cache", 8UL * SAMPLE_FOOTPRINT};
    put_in_order(eight, 8);
    assert_int_equal(get_sample(eight, 0), HIT);
    assert_true(put_sample(eight, 8));
    const lookup expected[] = {HIT, MISS, MISS, MISS, HIT, HIT, HIT, HIT, HIT};
    for (int i = 0; i <= 8; i++)
        assert_int_equal(get_sample(eight, i), expected[i]);
}

static void an_entry_is_stored_only_if_it_fits(void **state)
{
    (void)state;
    assert_false(put_sample((disk_cache){"cache", SAMPLE_BYTES}, 0));
    assert_false(file_exists("cache"));
    disk_cache one = {"cache", SAMPLE_FOOTPRINT};
    put_in_order(one, 2);
    assert_int_equal(get_sample(one, 0), MISS);
    assert_int_equal(get_sample(one, 1), HIT);
}

static void the_cap_holds_when_the_tally_is_lost(void **state)
{
    (void)state;
    disk_cache four = {"cache", 4UL * SAMPLE_FOOTPRINT};
    put_in_order(four, 4);
    assert_int_equal(unlink("cache/" CACHE_TALLY_NAME), 0);
    assert_true(put_sample(four, 4));
    assert_in_range(usage_of(four).entries, 1, 4);
}

/* A listing would sweep the old draft away, so it shows whether there was one. */
static void puts_below_the_cap_do_not_list_the_folder(void **state)
{
    (void)state;
    const char *old = "cache/" SOME_ID CACHE_DRAFT_SUFFIX;
    const char *fresh = "cache/" OTHER_ID CACHE_DRAFT_SUFFIX;
    put_in_order(ROOMY, 1);
    write_file(old, "x", 1);
    write_file(fresh, "x", 1);
    set_last_use(old, 1000);
    put_in_order(ROOMY, 50);
    assert_true(file_exists(old));

    cache_usage removed;
    assert_int_equal(cache_prune(ROOMY, &removed), JW_OK);
    assert_int_equal(removed.entries, 0);
    assert_false(file_exists(old));
    assert_true(file_exists(fresh));
}

/* ---- Upkeep ------------------------------------------------------------------------------- */

/* Expects the samples in order, with only number 1 damaged, and removes that one. */
static void inspect(const cache_entry *entry, void *context)
{
    int *number = context;
    sample_path path = path_of_sample(*number);
    assert_int_equal(strlen(entry->id), CACHE_ID_LENGTH);
    assert_contains(path.text, entry->id);
    assert_int_equal(entry->size, file_size(path.text));
    assert_int_equal(entry->last_use, 1000 + *number);
    assert_int_equal(entry->intact, *number != 1);
    assert_int_equal(entry->value.size, entry->intact ? SAMPLE_BYTES : 0);
    if (entry->intact)
        assert_memory_equal(entry->key.data, number, sizeof *number);
    else
        assert_int_equal(cache_remove(ROOMY, entry->id), JW_OK);
    ++*number;
}

static void a_visit_describes_each_entry(void **state)
{
    (void)state;
    sample_path damaged = path_of_sample(1);
    put_in_order(ROOMY, 3);
    flip_byte(damaged.text, 100);
    set_last_use(damaged.text, 1001);
    int visited = 0;
    assert_int_equal(cache_visit(ROOMY, inspect, &visited), JW_OK);
    assert_int_equal(visited, 3);
    assert_false(file_exists(damaged.text));
    assert_int_equal(usage_of(ROOMY).entries, 2);
}

static void pruning_stops_at_the_cap(void **state)
{
    (void)state;
    sample_path path = path_of_sample(9);
    put_in_order(ROOMY, 10);
    cache_usage removed;
    assert_int_equal(cache_prune((disk_cache){"cache", 4UL * SAMPLE_FOOTPRINT}, &removed), JW_OK);
    assert_int_equal(removed.entries, 6);
    assert_int_equal(removed.bytes, 6 * file_size(path.text));
    for (int i = 0; i < 10; i++)
        assert_int_equal(get_sample(ROOMY, i), i < 6 ? MISS : HIT);
}

static void clearing_spares_what_is_not_ours(void **state)
{
    (void)state;
    const char *strays[] = {"cache/notes.txt", "cache/short.jwk", "cache/" SOME_ID,
                            "cache/" SOME_ID ".jwk.bak"};
    sample_path emptied = path_of_sample(0);
    put_in_order(ROOMY, 3);
    cut_file(emptied.text, 0);
    for (size_t i = 0; i < sizeof strays / sizeof *strays; i++)
        write_file(strays[i], "mine", 4);
    assert_int_equal(mkdir("cache/" SOME_ID ".jwk", S_IRWXU), 0);
    assert_int_equal(symlink("notes.txt", "cache/" OTHER_ID ".jwk"), 0);

    cache_usage removed;
    assert_int_equal(cache_remove(ROOMY, OTHER_ID), JW_OK);
    assert_int_equal(cache_clear(ROOMY, &removed), JW_OK);
    assert_int_equal(removed.entries, 3);
    assert_int_equal(usage_of(ROOMY).entries, 0);
    for (size_t i = 0; i < sizeof strays / sizeof *strays; i++)
        assert_int_equal(file_size(strays[i]), 4);
    assert_true(file_exists("cache/" SOME_ID ".jwk") && file_exists("cache/" OTHER_ID ".jwk"));
}

static void upkeep_names_what_is_wrong(void **state)
{
    (void)state;
    cache_usage removed;
    assert_int_equal(cache_clear(ROOMY, &removed), JW_OK);
    assert_false(file_exists("cache"));

    assert_int_equal(cache_remove(ROOMY, "../notes"), JW_ERR_ARG);
    assert_contains(jw_error_message(), "\"../notes\" is not an entry's id");
    jw_error_clear();

    write_file("cache", "x", 1);
    assert_int_equal(cache_clear(ROOMY, &removed), JW_ERR_IO);
    assert_contains(jw_error_message(), "cache: Not a directory");
    jw_error_clear();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_key_finds_its_own_value),
        scratch_test(a_put_replaces_even_with_nothing),
        scratch_test(new_folders_are_private),
        scratch_test(an_entry_of_the_wrong_length_is_repaired),
        scratch_test(a_flipped_byte_is_noticed_anywhere),
        scratch_test(a_swapped_entry_is_repaired),
        scratch_test(an_entry_that_others_can_write_is_replaced),
        scratch_test(a_pipe_in_an_entrys_place_does_not_hang),
        scratch_test(the_least_recently_used_go_first),
        scratch_test(an_entry_is_stored_only_if_it_fits),
        scratch_test(the_cap_holds_when_the_tally_is_lost),
        scratch_test(puts_below_the_cap_do_not_list_the_folder),
        scratch_test(a_visit_describes_each_entry),
        scratch_test(pruning_stops_at_the_cap),
        scratch_test(clearing_spares_what_is_not_ours),
        scratch_test(upkeep_names_what_is_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
