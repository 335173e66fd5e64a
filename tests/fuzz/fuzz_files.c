/* Any bytes, as a file of any format: they are refused with a message that names the file, or they
 * load, and then they also save and load again as the same arrays. */
#include <stdlib.h>
#include <string.h>

#include "fuzzing.h"

enum { MOST_NAMES = 8 };

static jw_load_options options_from(file_choices choices)
{
    return (jw_load_options){
        sizeof(jw_load_options),
        .format = JW_FORMAT_NPY + choices.format % JW_FORMAT_IDX,
        .dtype = choices.dtype % (JW_F64 + 1),
        .delimiter = "\0,;\t |:x"[choices.delimiter % 8],
        .decimal_mark = "\0.,"[choices.decimal_mark % 3],
        .header_line = choices.header_line % 4,
        .missing_is_nan = choices.missing_is_nan % 2,
    };
}

/* Clears the error. Only a bad option or a lack of memory is not about the file. */
static bool was_refused(const char *path)
{
    jw_status status = jw_error();
    REQUIRE(status == JW_OK || status == JW_ERR_ARG || status == JW_ERR_DTYPE ||
            status == JW_ERR_MEMORY || strstr(jw_error_message(), path));
    jw_error_clear();
    return status != JW_OK;
}

/* Text keeps neither a NaN's bits nor the rank. */
static void require_same(jw_array a, jw_array b, bool as_text)
{
    jw_shape left = jw_shape_of(a), right = jw_shape_of(b);
    REQUIRE(jw_error() == JW_OK && jw_dtype_of(a) == jw_dtype_of(b) && jw_size(a) == jw_size(b));
    REQUIRE(as_text || memcmp(&left, &right, sizeof left) == 0);
    if (as_text) {
        b = jw_reshape(b, left);
        jw_array both_nan = jw_logical_and(jw_isnan(a), jw_isnan(b));
        REQUIRE(jw_item_int(jw_all(jw_logical_or(jw_eq(a, b), both_nan), JW_ALL)));
    } else if (jw_size(a) > 0) {
        const void *first = jw_borrow(a), *second = jw_borrow(b);
        size_t bytes = (size_t)jw_size(a) * jw_dtype_size(jw_dtype_of(a));
        REQUIRE(first && second && memcmp(first, second, bytes) == 0);
    }
}

static void round_trip(jw_array x, jw_format format)
{
    scratch_path path = in_scratch("saved");
    jw_status status =
        jw_save_with(path.text, x, &(jw_save_options){sizeof(jw_save_options), format});
    REQUIRE(status != JW_ERR_IO);
    if (was_refused(path.text))
        return;
    jw_load_options options = {sizeof options, format, jw_dtype_of(x)};
    require_same(x, jw_load_with(path.text, &options), format == JW_FORMAT_CSV);
}

static void round_trip_named(size_t n, const char *const *names, const jw_array *arrays,
                             jw_format format)
{
    scratch_path path = in_scratch("saved");
    jw_array again[MOST_NAMES];
    bool as_text = format == JW_FORMAT_CSV;
    jw_save_options saving = {sizeof saving, format, format == JW_FORMAT_NPZ ? (int)n % 2 : 0};
    REQUIRE(jw_save_named(path.text, n, names, arrays, &saving) != JW_ERR_IO);
    if (was_refused(path.text))
        return;
    jw_load_options loading = {sizeof loading, format, as_text ? jw_dtype_of(arrays[0]) : 0,
                               .header_line = as_text};
    REQUIRE(jw_load_named(path.text, n, names, again, &loading) == JW_OK);
    for (size_t i = 0; i < n; i++)
        require_same(arrays[i], again[i], as_text);
}

static void load_whole(const char *path, const jw_load_options *options)
{
    jw_array x = jw_load_with(path, options);
    if (!was_refused(path))
        round_trip(x, options->format == JW_FORMAT_IDX ? JW_FORMAT_CSV : options->format);
}

static void load_by_name(const char *path, const jw_load_options *options)
{
    char **names = jw_names_in(path, options);
    if (was_refused(path))
        return;
    size_t n = 0;
    jw_array arrays[MOST_NAMES];
    while (n < MOST_NAMES && names[n])
        n++;
    jw_load_named(path, n, (const char *const *)names, arrays, options);
    if (!was_refused(path) && n > 0)
        round_trip_named(n, (const char *const *)names, arrays, options->format);
    free(names);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    file_choices choices;
    if (size < sizeof choices)
        return 0;
    memcpy(&choices, data, sizeof choices);
    jw_load_options options = options_from(choices);
    scratch_path path = in_scratch("input");
    store_file(path.text, (byte_view){data + sizeof choices, size - sizeof choices},
               choices.gzipped % 2);

    jw_scope scope = jw_begin();
    load_whole(path.text, &options);
    load_by_name(path.text, &options);
    jw_end(scope);
    REQUIRE(jw_counter("live_handles") == 0 && jw_counter("live_bytes") == 0);
    return 0;
}
