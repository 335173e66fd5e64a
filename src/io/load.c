/* The public functions that load: from a file to the current device. */
#include "io/format.h"
#include "ops/build.h"

static jw_status start_request(load_request *request, const char *path,
                               const jw_load_options *given)
{
    jw_load_options *options = &request->options;
    request->path = request->contents.path = path;
    TRY(check_path(path));
    TRY(copy_options(options, sizeof *options, given));
    TRY(check_format(options->format));
    if (!options->format)
        options->format = format_for_loading(path);
    if (!options->format)
        options->format = JW_FORMAT_IDX; /* MNIST's files have no extension */
    return options->dtype ? check_dtype(options->dtype) : JW_OK;
}

static jw_status read_file(void *context)
{
    load_request *request = context;
    return file_formats[request->options.format]->load(request);
}

/* Both steps are lazy, so neither needs memory now. */
static jw_array finished(loaded_array loaded, jw_dtype dtype)
{
    jw_array array = handle_for(dtype ? cast(loaded.value, dtype) : loaded.value);
    int rank = loaded.value->rank, reversed[JW_MAX_RANK];
    for (int i = 0; i < rank; i++)
        reversed[i] = rank - 1 - i;
    return loaded.transposed && rank > 1 ? jw_permute_n(array, (size_t)rank, reversed) : array;
}

/* ---- One array ---- */

static jw_array load(const char *path, const jw_load_options *options)
{
    loaded_array loaded = {0};
    load_request request = {.count = 1, .arrays = &loaded};
    jw_status status = start_request(&request, path, options);
    if (status == JW_OK)
        status = unlocked(read_file, &request);
    catalog_empty(&request.contents);
    return status == JW_OK ? finished(loaded, request.options.dtype) : error_value(status);
}

jw_array jw_load(const char *path)
{
    enter(__func__);
    return leave(load(path, NULL));
}

jw_array jw_load_with(const char *path, const jw_load_options *options)
{
    enter(__func__);
    return leave(load(path, options));
}

/* ---- By name ---- */

static jw_status read_named(load_request *request, const char *path, const jw_load_options *options)
{
    TRY(start_request(request, path, options));
    TRY(check_has_names(path, file_formats[request->options.format]));
    return unlocked(read_file, request);
}

static jw_status load_named(load_request *request, const char *path, jw_array *arrays,
                            const jw_load_options *options)
{
    TRY(check_names(request->count, request->names, arrays));
    if (!(request->arrays = calloc(request->count + 1, sizeof *request->arrays)))
        return fail_no_memory();
    TRY(read_named(request, path, options));
    for (size_t i = 0; i < request->count; i++)
        if (is_error_value(arrays[i] = finished(request->arrays[i], request->options.dtype)))
            return error_latest_status();
    for (size_t i = 0; i < request->count; i++)
        deliver(arrays[i]);
    return JW_OK;
}

jw_status jw_load_named(const char *path, size_t n, const char *const *names, jw_array *arrays,
                        const jw_load_options *options)
{
    enter(__func__);
    load_request request = {.count = n, .names = names};
    jw_status status = load_named(&request, path, arrays, options);
    for (size_t i = 0; status != JW_OK && arrays && n <= MAX_NAMES && i < n; i++)
        arrays[i] = error_value(status);
    catalog_empty(&request.contents);
    free(request.arrays);
    return leave_status(status);
}

char **jw_names_in(const char *path, const jw_load_options *options)
{
    enter(__func__);
    load_request request = {0};
    jw_status status = read_named(&request, path, options);
    char **names = status == JW_OK ? catalog_names(&request.contents) : NULL;
    catalog_empty(&request.contents);
    leave_status(status);
    return names;
}
