/* Loading and saving, on each device and tier. tests/io has the details of each format. */
#include "support/assertions.h"
#include "support/samples.h"
#include "support/subprocess.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const uint8_t plain[] = {0, 0, 0x08, 2, 0, 0, 0, 2, 0, 0, 0, 2, 1, 2, 3, 255};
static const uint8_t gzipped[] = {0x1f, 0x8b, 0x08, 0x00, 0x00, 0x00, 0x00, 0x00, 0x02, 0x03, 0x63,
                                  0x60, 0xe0, 0x60, 0x62, 0x60, 0x60, 0x00, 0x63, 0x46, 0x26, 0xe6,
                                  0xff, 0x00, 0x8b, 0x94, 0x9f, 0x56, 0x10, 0x00, 0x00, 0x00};

static const char *const formats[] = {"x.npy", "x.npz", "x.safetensors", "x.csv"};
static const char *directory;

static const char *path_of(const char *name)
{
    char *path = test_memory(PATH_MAX);
    (void)snprintf(path, PATH_MAX, "%s/%s", directory, name);
    return path;
}

static int set_up(void **state)
{
    int status = harness_setup(state);
    directory = strdup(make_scratch_directory()); /* it must outlast start_afresh */
    return status;
}

static int tear_down(void **state)
{
    remove_scratch_directory(directory);
    free((char *)directory);
    return harness_teardown(state);
}

#define FILE_CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static jw_array load_bytes(const uint8_t *bytes, size_t count)
{
    const char *path = path_of("sample.idx");
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, count, file), count);
    assert_int_equal(fclose(file), 0);
    return jw_load(path);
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

static jw_array round_trip(const char *name, jw_array x)
{
    jw_load_options options = {sizeof options, .dtype = strstr(name, ".csv") ? jw_dtype_of(x) : 0};
    assert_ok(jw_save(path_of(name), x));
    return jw_load_with(path_of(name), &options);
}

TEST(special_values_survive_every_format)
{
    for (jw_dtype dtype = JW_BOOL; dtype <= JW_F64; dtype++)
        for (size_t i = 0; i < COUNT(formats); i++) {
            describe("%s in %s", jw_dtype_name(dtype), formats[i]);
            tensor want = special_values(dtype);
            want.shape = jw_dims(want.size, 1);
            if (dtype == JW_BF16 && strstr(formats[i], ".np"))
                assert_fails(jw_save(path_of(formats[i]), upload(want)), JW_ERR_DTYPE, "bf16",
                             ".safetensors");
            else
                assert_same(round_trip(formats[i], upload(want)), want);
        }
}

TEST(a_lazy_array_of_several_pieces_survives_every_format)
{
    jw_array x = jw_transpose(jw_reshape(jw_arange(JW_I64, 3 * 100001), jw_dims(3, -1)));
    for (size_t i = 0; i < COUNT(formats); i++) {
        describe("%s", formats[i]);
        assert_same(round_trip(formats[i], x), download(x));
    }
}

TEST(loading_and_saving_hold_one_copy_on_the_device)
{
    jw_array x = jw_ones(JW_U8, jw_dims(8 * MIB));
    configure("memory_limit", "9437184");
    assert_ok(jw_save(path_of("x.npy"), x));
    assert_refused(jw_load(path_of("x.npy")), JW_ERR_MEMORY, "memory_limit");
    jw_release(x);
    assert_shape(jw_load(path_of("x.npy")), 8 * MIB);
}

TEST(named_arrays_load_in_any_order_and_in_part)
{
    const char *const names[] = {"a", "layer/0.weight", "\u00e9t\u00e9 \"1\",\n2"};
    jw_array saved[] = {VECTOR(JW_U8, 1, 2, 3), VECTOR(JW_F64, 0.5, 1, 2),
                        VECTOR(JW_I16, -1, 0, 1)};
    for (size_t i = 1; i < COUNT(formats); i++) {
        describe("%s", formats[i]);
        const char *path = path_of(formats[i]);
        assert_ok(jw_save_named(path, 3, names, saved, NULL));
        char **listed = jw_names_in(path, NULL);
        for (int n = 0; n < 3; n++)
            assert_string_equal(listed[n], names[n]);
        assert_null(listed[3]);
        free(listed);

        jw_array loaded[2];
        jw_load_options as_f64 = {sizeof as_f64, .dtype = JW_F64};
        assert_ok(jw_load_named(path, 2, (const char *[]){names[2], names[1]}, loaded, &as_f64));
        assert_values(loaded[0], JW_F64, -1, 0, 1);
        assert_values(loaded[1], JW_F64, 0.5, 1, 2);

        assert_fails(jw_load_named(path, 2, (const char *[]){"a", "b"}, loaded, NULL), JW_ERR_ARG,
                     formats[i], "nothing named \"b\"", "layer/0.weight");
        assert_int_equal(jw_size(loaded[0]), -1);
        jw_error_clear();
    }
    assert_refused(jw_load(path_of("x.npz")), JW_ERR_ARG, "holds 3 arrays", "jw_load_named");
}

TEST(a_loaded_array_has_a_gradient)
{
    assert_ok(jw_save(path_of("x.npy"), VECTOR(JW_F32, 1, 2)));
    jw_scope scope = jw_begin_grad();
    jw_array x = jw_load(path_of("x.npy")), gradient;
    assert_ok(jw_grad(jw_sum(jw_square(x), JW_ALL), 1, &x, &gradient));
    assert_values(gradient, JW_F32, 2, 4);
    jw_end(scope);
}

TEST(a_failed_computation_is_not_saved)
{
    jw_array x = VECTOR(JW_F32, 1, 2);
    assert_ok(jw_save(path_of("x.npy"), x));
    assert_fails(jw_save(path_of("x.npy"), jw_take(x, VECTOR(JW_I32, 7), 0)), JW_ERR_INDEX, "7");
    assert_fails(jw_save(path_of("x.npy"), jw_reshape(x, jw_dims(3))), JW_ERR_SHAPE, "jw_reshape");
    assert_values(jw_load(path_of("x.npy")), JW_F32, 1, 2);
}

TEST(bad_arguments_are_named)
{
    jw_array x = jw_int(1), two[] = {x, x};
    const char *npz = path_of("x.npz"), *npy = path_of("x.npy"), *const same[] = {"a", "a"};
    assert_fails(jw_save(NULL, x), JW_ERR_ARG, "jw_save: the path is NULL");
    assert_fails(jw_save(path_of("x.csv.gz"), x), JW_ERR_ARG, "x.csv.gz", ".npy");
    assert_fails(jw_save_named(npz, 2, same, two, NULL), JW_ERR_ARG, "two arrays are named \"a\"");
    assert_fails(jw_save_named(npz, 0, NULL, NULL, NULL), JW_ERR_ARG, "no arrays");
    assert_fails(jw_save_named(npz, 1, NULL, two, NULL), JW_ERR_ARG, "names are NULL");
    assert_fails(jw_save_named(npz, 1, (const char *[]){"\xe9t"}, two, NULL), JW_ERR_ARG, "UTF-8");
    assert_fails(jw_save_named(npy, 1, same, two, NULL), JW_ERR_ARG, "no names");
    assert_fails(jw_load_named(npz, 1, same, NULL, NULL), JW_ERR_ARG, "arrays are NULL");
    assert_null(jw_names_in(npy, NULL));
    assert_error(JW_ERR_ARG, "jw_names_in", "no names");

    jw_save_options options = {sizeof options, .compression = 1};
    assert_fails(jw_save_with(npy, x, &options), JW_ERR_ARG, "only .npz");
    options.compression = 10;
    assert_fails(jw_save_with(npz, x, &options), JW_ERR_ARG, "not 10");
    options = (jw_save_options){sizeof options, JW_FORMAT_IDX};
    assert_fails(jw_save_with(npz, x, &options), JW_ERR_ARG, "only for loading");
}

TEST(options_of_other_releases_are_understood)
{
    struct {
        jw_save_options known;
        int64_t later;
    } newer = {{sizeof newer, JW_FORMAT_NPY}};
    jw_load_options older = {offsetof(jw_load_options, dtype), JW_FORMAT_NPY, .dtype = JW_U8};
    const char *path = path_of("x.bin");
    assert_ok(jw_save_with(path, jw_int(7), &newer.known));
    assert_values(jw_load_with(path, &older), JW_I64, 7);
    newer.later = 1;
    assert_fails(jw_save_with(path, jw_int(7), &newer.known), JW_ERR_ARG, "this release");
    newer.known = (jw_save_options){sizeof newer.known, JW_FORMAT_NPY, .reserved = 1};
    assert_fails(jw_save_with(path, jw_int(7), &newer.known), JW_ERR_ARG, "this release");
}

TEST(options_of_a_mistaken_size_are_refused)
{
    jw_load_options unset = {.dtype = JW_U8}, of_a_pointer = {sizeof(void *), .dtype = JW_U8};
    assert_refused(jw_load_with("x.csv", &unset), JW_ERR_ARG, "size is 0");
    assert_refused(jw_load_with("x.csv", &of_a_pointer), JW_ERR_ARG, "sizeof(jw_load_options)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILE_CASE(plain_and_gzipped_files_load),
        FILE_CASE(wide_elements_are_big_endian),
        FILE_CASE(a_file_cut_short_is_named_in_the_error),
        FILE_CASE(a_header_is_not_believed_before_the_data_is_seen),
        FILE_CASE(other_and_missing_files_are_errors),
        FILE_CASE(special_values_survive_every_format),
        FILE_CASE(a_lazy_array_of_several_pieces_survives_every_format),
        FILE_CASE(loading_and_saving_hold_one_copy_on_the_device),
        FILE_CASE(named_arrays_load_in_any_order_and_in_part),
        FILE_CASE(a_loaded_array_has_a_gradient),
        FILE_CASE(a_failed_computation_is_not_saved),
        FILE_CASE(bad_arguments_are_named),
        FILE_CASE(options_of_other_releases_are_understood),
        FILE_CASE(options_of_a_mistaken_size_are_refused),
    };
    return RUN_TESTS(tests);
}
