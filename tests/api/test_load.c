/* Reading IDX files. */
#include "support/assertions.h"
#include "support/subprocess.h"

#include <limits.h>
#include <stdio.h>

static const uint8_t plain[] = {0, 0, 0x08, 2, 0, 0, 0, 2, 0, 0, 0, 2, 1, 2, 3, 255};
static const uint8_t gzipped[] = {0x1f, 0x8b, 0x08, 0x00, 0x00, 0x00, 0x00, 0x00, 0x02, 0x03, 0x63,
                                  0x60, 0xe0, 0x60, 0x62, 0x60, 0x60, 0x00, 0x63, 0x46, 0x26, 0xe6,
                                  0xff, 0x00, 0x8b, 0x94, 0x9f, 0x56, 0x10, 0x00, 0x00, 0x00};

static jw_array load_bytes(const uint8_t *bytes, size_t count)
{
    const char *directory = make_scratch_directory();
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/sample.idx", directory);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, count, file), count);
    assert_int_equal(fclose(file), 0);
    jw_array x = jw_load(path);
    remove_scratch_directory(directory);
    return x;
}

TEST(plain_and_gzipped_files_load)
{
    tensor want = tensor_of(JW_U8, NUMBERS(1, 2, 3, 255));
    want.shape = jw_dims(2, 2);
    assert_same(load_bytes(plain, sizeof plain), want);
    assert_same(load_bytes(gzipped, sizeof gzipped), want);
}

TEST(wide_elements_are_big_endian)
{
    static const uint8_t shorts[] = {0, 0, 0x0b, 1, 0, 0, 0, 2, 0x01, 0x02, 0xff, 0xfe};
    static const uint8_t floats[] = {0, 0, 0x0d, 1, 0, 0, 0, 1, 0x3f, 0xc0, 0, 0};
    assert_values(load_bytes(shorts, sizeof shorts), JW_I16, 258, -2);
    assert_values(load_bytes(floats, sizeof floats), JW_F32, 1.5);
}

TEST(a_file_cut_short_is_named_in_the_error)
{
    for (size_t kept = 0; kept < sizeof plain; kept++) {
        describe("the first %zu bytes", kept);
        assert_refused(load_bytes(plain, kept), JW_ERR_FORMAT, "jw_load", "sample.idx");
    }
    describe("half a gzipped file");
    assert_refused(load_bytes(gzipped, sizeof gzipped / 2), JW_ERR_FORMAT, "jw_load", "sample.idx");
}

TEST(a_header_is_not_believed_before_the_data_is_seen)
{
    static const uint8_t terabyte[] = {0, 0, 0x08, 2, 0, 0x10, 0, 0, 0, 0x10, 0, 0, 1, 2, 3};
    assert_refused(load_bytes(terabyte, sizeof terabyte), JW_ERR_FORMAT, "jw_load", "sample.idx");
}

TEST(other_and_missing_files_are_errors)
{
    static const uint8_t text[] = "this is no array";
    assert_refused(load_bytes(text, sizeof text), JW_ERR_FORMAT, "jw_load", "sample.idx");
    assert_refused(jw_load("/nonexistent/sample.idx"), JW_ERR_IO, "/nonexistent/sample.idx");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(plain_and_gzipped_files_load),
        CASE(wide_elements_are_big_endian),
        CASE(a_file_cut_short_is_named_in_the_error),
        CASE(a_header_is_not_believed_before_the_data_is_seen),
        CASE(other_and_missing_files_are_errors),
    };
    return RUN_TESTS(tests);
}
