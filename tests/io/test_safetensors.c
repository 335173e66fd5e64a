/* Safetensors files, written byte by byte. */
#include <stdlib.h>
#include <string.h>

#include "loading.h"

static const char path[] = "x.safetensors";

static void write_safetensors(const char *header, const void *data, size_t size)
{
    char file[1024];
    uint64_t length = strlen(header);
    memcpy(stpcpy(mempcpy(file, &length, sizeof length), header), data, size);
    write_file(path, file, sizeof length + length + size);
}

#define ARRAY(name, dtype, shape, range) \
    "\"" name "\":{\"dtype\":\"" dtype "\",\"shape\":" shape ",\"data_offsets\":" range "}"

static void metadata_and_foreign_dtypes_are_passed_over(void **state)
{
    (void)state;
    jw_array x;
    /* clang-format off */
    write_safetensors("{\"__metadata__\":{\"format\":\"pt\"},"
                      ARRAY("b", "BF16", "[]", "[1,3]") "," ARRAY("f", "F8_E5M2", "[1]", "[0,1]") "}",
                      BYTES("\x07\x80\x3f"));
    /* clang-format on */
    jw_load_named(path, 1, (const char *[]){"b"}, &x, NULL);
    assert_array(x, JW_BF16, jw_dims_n(0, NULL), "\x80\x3f", 2);
    jw_load_named(path, 1, (const char *[]){"f"}, &x, NULL);
    assert_failed(path, JW_ERR_FORMAT, "\"f\" in x.safetensors holds F8_E5M2");
    assert_refused(path, JW_ERR_ARG, "holds 2 arrays");
}

static void a_bad_header_is_explained(void **state)
{
    (void)state;
    /* clang-format off */
    const char *const cases[][2] = {
        {"[]", "not a JSON object"},
        {"{\"a\":}", "at byte 13"},
        {"{\"a\":1}", "\"data_offsets\" must be"},
        {"{\"a\":{\"data_offsets\":[0,2]}}", "\"dtype\" must be"},
        {"{" ARRAY("a", "U8", "2", "[0,2]") "}", "\"shape\" must be a list"},
        {"{" ARRAY("a", "U8", "[2.5]", "[0,2]") "}", "whole numbers"},
        {"{" ARRAY("a", "U8", "[-2]", "[0,2]") "}", "whole numbers"},
        {"{" ARRAY("a", "U8", "[9007199254740993]", "[0,2]") "}", "below 2^53"},
        {"{" ARRAY("a", "U8", "[2]", "[2,0]") "}", "ascending"},
        {"{" ARRAY("a", "U8", "[1099511627776]", "[0,2]") "}", "of data and holds 2"},
        {"{" ARRAY("a", "U8", "[1099511627776]", "[0,1099511627776]") "}", "of data and holds 2"},
        {"{" ARRAY("a", "U8", "[1]", "[0,1]") "}", "is too long"},
        {"{" ARRAY("a", "U8", "[1]", "[1,2]") "}", "follows a gap"},
        {"{" ARRAY("a", "U8", "[2]", "[0,2]") "," ARRAY("b", "U8", "[1]", "[1,2]") "}", "overlaps"},
        {"{" ARRAY("a", "U8", "[1]", "[0,1]") "," ARRAY("a", "U8", "[1]", "[1,2]") "}", "twice"},
    };
    /* clang-format on */
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        write_safetensors(cases[i][0], BYTES("\1\2"));
        assert_refused(path, JW_ERR_FORMAT, cases[i][1]);
    }
    write_file(path, BYTES("version https://git-lfs.github.com/spec/v1\n"));
    assert_refused(path, JW_ERR_FORMAT, "is not a safetensors file");
}

static void damage_is_found_unless_it_is_in_the_elements(void **state)
{
    (void)state;
    write_safetensors("{" ARRAY("a", "I16", "[2]", "[0,4]") "}", BYTES("\1\2\3\4"));
    assert_int_equal(count_misread_flips(path), 4);
    assert_every_cut_is_refused(path);
}

static void every_saved_array_is_aligned(void **state)
{
    (void)state;
    jw_array arrays[] = {jw_ones(JW_U8, jw_dims(3)), jw_ones(JW_F64, jw_dims(1)),
                         jw_ones(JW_I16, jw_dims(0, 1000000000000000))};
    assert_int_equal(jw_save_named(path, 3, (const char *[]){"a", "b", "c"}, arrays, NULL), JW_OK);
    char *file = read_text(path);
    assert_int_equal((file_size(path) - 11) % 8, 0);
    assert_contains(file + 8, ARRAY("a", "U8", "[3]", "[8,11]"));
    assert_contains(file + 8, ARRAY("b", "F64", "[1]", "[0,8]"));
    assert_contains(file + 8, ARRAY("c", "I16", "[0,1000000000000000]", "[8,8]"));
    free(file);
    jw_save_named(path, 1, (const char *[]){"__metadata__"}, arrays, NULL);
    assert_failed(path, JW_ERR_ARG, "reserved");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(metadata_and_foreign_dtypes_are_passed_over),
        scratch_test(a_bad_header_is_explained),
        scratch_test(damage_is_found_unless_it_is_in_the_elements),
        scratch_test(every_saved_array_is_aligned),
    };
    jw_on_error(NULL, NULL);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
