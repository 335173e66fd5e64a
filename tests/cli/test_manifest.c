/* Recording manifests, and reading them as editors and version control leave them. */
#include "command.h"

#define BOM "\xEF\xBB\xBF"

static int count_in_file(const char *path, const char *part)
{
    char *text = read_text(path);
    int count = occurrences(text, part);
    free(text);
    return count;
}

static void warm_text(int status, const char *text)
{
    use_mock_compiler();
    write_text("manifest", text);
    jitweld(status, "warm", "manifest");
}

/* The sample is never regenerated: users have committed such files. */
TEST(a_jw1_manifest_still_compiles)
{
    static const char *const words[] = {
        "jw1 map ", "jw1 along ",      "jw1 down ",   "jw1 product ",    "; argument ",
        "; load ",  "; index ",        "; product ",  "; unravel ",      "; gather ",
        "; bound ", "; fold_add ",     "; fold_mul ", "; fold_maximum ", "; fold_minimum ",
        "; store ", "; store_result ", "; scatter ",  "; scatter_add "};
    for (size_t i = 0; i < COUNT(words); i++)
        assert_true(count_in_file(SAMPLE, words[i]) > 0);
    jitweld(0, "warm", SAMPLE);
    assert_summary(count_in_file(SAMPLE, "; end\n"), 0, 0);
    assert_string_equal(printed.err, "");
}

TEST(a_manifest_of_release_1_1_still_compiles)
{
    jitweld(0, "warm", SAMPLE_OF_1_1);
    assert_summary(count_in_file(SAMPLE_OF_1_1, "; end\n"), 0, 0);
    assert_string_equal(printed.err, "");
}

TEST(processes_record_side_by_side_without_duplicates)
{
    pid_t children[8];
    setenv("JITWELD_JIT", "off", true);
    run(0, "env", "JITWELD_MANIFEST=alone", SUBJECT, "restless", "add");
    int programs = count_in_file("alone", "\n");
    assert_true(programs > 100);
    setenv("JITWELD_MANIFEST", "together", true);
    for (size_t i = 0; i < COUNT(children); i++)
        children[i] = start((const char *[]){SUBJECT, "restless", i % 2 ? "add" : NULL, NULL});
    for (size_t i = 0; i < COUNT(children); i++)
        finish(children[i], 0);
    assert_int_equal(count_in_file("together", "\n"), programs);
    run(0, "sort", "-o", "alone", "alone");
    run(0, "sort", "-o", "together", "together");
    run(0, "cmp", "alone", "together");
}

TEST(recording_keeps_what_is_there_even_without_a_last_newline)
{
    use_mock_compiler();
    write_text("manifest", "# mine\n" NEG);
    run(0, "env", "JITWELD_MANIFEST=manifest", SUBJECT, "add");
    jitweld(0, "warm", "manifest");
    assert_summary(2, 0, 0);
    assert_int_equal(count_in_file("manifest", "# mine\n"), 1);
}

TEST(a_manifest_that_cannot_be_written_warns_once)
{
    run(0, "env", "JITWELD_MANIFEST=absent/manifest", SUBJECT, "add", "sum");
    assert_string_equal(printed.out, "sum 3072\n");
    assert_int_equal(occurrences(printed.err, "absent/manifest"), 1);
}

TEST(the_way_that_it_was_saved_makes_no_difference)
{
    static const char *const forms[] = {
        BOM NEG "\n" ABS "\n",
        NEG "\r\n" ABS "\r\n",
        NEG "\r" ABS "\r",
        NEG "\n" ABS,
        "# kernels\n\n  " NEG " \t\n\t# " FLOOR "\n" ABS "\n\n",
        BOM "# first\r\n" NEG "\r\n" BOM ABS "\n" NEG "\n", /* two files, joined */
    };
    warm_text(0, NEG "\n" ABS "\n");
    assert_summary(2, 0, 0);
    for (size_t i = 0; i < COUNT(forms); i++) {
        warm_text(0, forms[i]);
        assert_summary(0, 2, 0);
        assert_string_equal(printed.err, "");
    }
}

TEST(several_manifests_share_their_kernels)
{
    use_mock_compiler();
    write_text("one", NEG "\n" ABS "\n");
    write_text("the other", ABS "\n" FLOOR "\n");
    write_text("empty", "");
    jitweld(0, "warm", "one", "the other", "empty");
    assert_summary(3, 0, 0);
}

TEST(a_damaged_line_is_reported_by_number_and_the_rest_compile)
{
    static const char *const damage[][2] = {
        {"<<<<<<< HEAD", "<<<<<<<"},
        {"jw999 map; end", "jw999"},
        {"jw1 spiral; end", "spiral"},
        {MAP_OF("frobnicate"), "frobnicate"},
        {MAP_OF("bitwise_invert"), "wrong type"},
        {"jw1 map group=128 packs=1; neg f32 5; end", "operand"},
        {"jw1 map group=128 packs=1; load u32; known u32 0 word=1; store u32 0; end", "operand"},
        {"jw1 map group=128 packs=1; load u32; known u32 0 bits=65; store u32 0; end", "operand"},
        {"jw1 map group=128 packs=1; argument u32; end", "storing"},
        {"jw1 map group=128 packs=1; load u32", "; end"},
        {FLOOR FLOOR, "endjw1"},
    };
    for (size_t i = 0; i < COUNT(damage); i++) {
        char text[1024];
        snprintf(text, sizeof text, NEG "\n# note\n\n%s\n" ABS "\n", damage[i][0]);
        warm_text(1, text);
        assert_contains(printed.err, "manifest:4: ");
        assert_contains(printed.err, damage[i][1]);
        assert_int_equal(occurrences(printed.err, "\n"), 1);
        assert_summary(i ? 0 : 2, i ? 2 : 0, 0);
    }
}

TEST(files_that_are_not_manifests_are_refused_by_name)
{
    static const char utf16[] = "\xFF\xFEj\0w\0001\0 \0m\0a\0p\0\n\0";
    static const char *const refused[][2] = {{"wide.txt", "UTF-8"},
                                             {SUBJECT, "UTF-8"},
                                             {"absent", "No such file"},
                                             {"folder", "directory"}};
    use_mock_compiler();
    write_file("wide.txt", utf16, sizeof utf16 - 1);
    write_text("good", NEG);
    run(0, "mkdir", "folder");
    for (size_t i = 0; i < COUNT(refused); i++) {
        jitweld(1, "warm", refused[i][0], "good");
        assert_contains(printed.err, refused[i][0]);
        assert_contains(printed.err, refused[i][1]);
        assert_int_equal(occurrences(printed.err, "\n"), 1);
        assert_int_equal(cached_kernels(), 1);
    }
}

TEST(a_long_text_of_another_kind_gets_a_short_answer)
{
    run(0, "sh", "-c", "seq 1000 >numbers");
    jitweld(1, "warm", "numbers");
    assert_contains(printed.err, "is it a manifest?");
    assert_in_range(occurrences(printed.err, "\n"), 1, 30);
}

TEST(reading_stops_at_a_line_past_the_limit)
{
    run(0, "sh", "-c", "printf '#%32765s\\n' '' >longest; printf '\\n#%32767s\\n' '' >longer");
    jitweld(0, "warm", "longest");
    jitweld(1, "warm", "longer");
    assert_contains(printed.err, "longer:2: a manifest is UTF-8 text with lines below 32768 bytes");
    jitweld(1, "warm", "/dev/zero");
    assert_contains(printed.err, "/dev/zero:1: ");
}

TEST(too_many_kernels_are_refused_before_any_is_compiled)
{
    FILE *file = fopen("manifest", "w");
    assert_non_null(file);
    for (int i = 0; i < 70000; i++)
        fprintf(file,
                "jw1 map group=1 packs=%d; index i32 columns=%d rows=%d; store i32 0 columns=%d "
                "log_size=%d%s%s%s; end\n",
                1 + i % 16, i / 16 % 8, i / 128 % 8, i / 1024 % 4, i / 4096 % 4,
                i & 1 << 14 ? " dense" : "", i & 1 << 15 ? " aligned" : "",
                i & 1 << 16 ? " uniform" : "");
    assert_int_equal(fclose(file), 0);
    use_mock_compiler();
    jitweld(1, "warm", "manifest");
    assert_contains(printed.err, "manifest:65537: too many kernels; the limit is 65536");
    assert_int_equal(cached_kernels(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLI_CASE(a_jw1_manifest_still_compiles),
        CLI_CASE(a_manifest_of_release_1_1_still_compiles),
        CLI_CASE(processes_record_side_by_side_without_duplicates),
        CLI_CASE(recording_keeps_what_is_there_even_without_a_last_newline),
        CLI_CASE(a_manifest_that_cannot_be_written_warns_once),
        CLI_CASE(the_way_that_it_was_saved_makes_no_difference),
        CLI_CASE(several_manifests_share_their_kernels),
        CLI_CASE(a_damaged_line_is_reported_by_number_and_the_rest_compile),
        CLI_CASE(files_that_are_not_manifests_are_refused_by_name),
        CLI_CASE(a_long_text_of_another_kind_gets_a_short_answer),
        CLI_CASE(reading_stops_at_a_line_past_the_limit),
        CLI_CASE(too_many_kernels_are_refused_before_any_is_compiled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
