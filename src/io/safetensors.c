/* A safetensors file is the 64-bit length of a JSON header, that header, and the data. The header
 * gives each array a range of the data, and the ranges must tile it:
 *
 *     {"bias": {"dtype": "F32", "shape": [10], "data_offsets": [0, 40]}}
 */
#include <cjson/cJSON.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/vector.h"
#include "io/format.h"

enum { MAX_HEADER_BYTES = 32 << 20, WIDEST_ELEMENT = 8 };

#define METADATA "__metadata__"

static const char *const type_codes[JW_F64 + 1] = {
    [JW_BOOL] = "BOOL", [JW_I8] = "I8",   [JW_I16] = "I16", [JW_I32] = "I32", [JW_I64] = "I64",
    [JW_U8] = "U8",     [JW_U16] = "U16", [JW_U32] = "U32", [JW_U64] = "U64", [JW_F16] = "F16",
    [JW_BF16] = "BF16", [JW_F32] = "F32", [JW_F64] = "F64",
};

/* ---- Loading ---- */

typedef struct {
    const cJSON *json;
    i64 begin, end;
} member;

typedef struct {
    source file;
    cJSON *header;
    VECTOR(member) members; /* in the header's order */
    i64 data_start, data_bytes;
} archive;

/* cJSON's numbers are doubles, so from 2^53 on they may not be what the file says. */
static bool read_count(const cJSON *number, i64 *count)
{
    double value = cJSON_IsNumber(number) ? number->valuedouble : -1;
    bool exact = value >= 0 && value < 0x1p53 && value == trunc(value);
    *count = exact ? (i64)value : 0;
    return exact;
}

static jw_status fail_field(const char *path, const cJSON *json, const char *field,
                            const char *what)
{
    return fail(JW_ERR_FORMAT, "%s has a damaged header: \"%s\" must be %s",
                name_member(path, json->string).text, field, what);
}

static jw_status read_range(const char *path, member *self)
{
    const cJSON *range = cJSON_GetObjectItemCaseSensitive(self->json, "data_offsets");
    if (cJSON_IsArray(range) && cJSON_GetArraySize(range) == 2 &&
        read_count(range->child, &self->begin) && read_count(range->child->next, &self->end) &&
        self->begin <= self->end)
        return JW_OK;
    return fail_field(path, self->json, "data_offsets", "two ascending whole numbers below 2^53");
}

static jw_status read_dtype(const char *path, const cJSON *json, jw_dtype *dtype)
{
    const char *code = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(json, "dtype"));
    if (!code)
        return fail_field(path, json, "dtype", "a string");
    for (*dtype = JW_BOOL; *dtype <= JW_F64; ++*dtype)
        if (strcmp(code, type_codes[*dtype]) == 0)
            return JW_OK;
    return fail(JW_ERR_FORMAT, "%s holds %.32s elements, for which there is no dtype",
                name_member(path, json->string).text, code);
}

static jw_status read_shape(const char *path, const cJSON *json, jw_shape *shape)
{
    const cJSON *lengths = cJSON_GetObjectItemCaseSensitive(json, "shape"), *item;
    if (!cJSON_IsArray(lengths))
        return fail_field(path, json, "shape", "a list");
    cJSON_ArrayForEach (item, lengths) {
        i64 length;
        if (!read_count(item, &length))
            return fail_field(path, json, "shape", "whole numbers below 2^53");
        TRY(declare_axis(name_member(path, json->string).text, shape, length));
    }
    return JW_OK;
}

static jw_status read_header(archive *self)
{
    const char *path = self->file.name, *stop = NULL;
    char *text;
    u64 size;
    TRY(read_exactly(&self->file, &size, sizeof size, "header"));
    if (size >> 32) /* it is text, or some other format's magic number */
        return fail(JW_ERR_FORMAT,
                    "%s is not a safetensors file: it does not start with a header's length", path);
    TRY(read_header_text(&self->file, size, MAX_HEADER_BYTES, &text));
    errno = 0;
    self->header = cJSON_ParseWithLengthOpts(text, size + 1, &stop, true);
    bool lacked_memory = !self->header && errno == ENOMEM; /* cJSON does not tell */
    self->data_start = (i64)(sizeof size + size);
    self->data_bytes = (i64)self->file.left;
    size_t position = sizeof size + (self->header ? 0 : (size_t)(stop - text));
    free(text);
    if (lacked_memory)
        return fail(JW_ERR_MEMORY, "no memory for the header of %s", path);
    if (cJSON_IsObject(self->header))
        return JW_OK;
    return fail(JW_ERR_FORMAT, "%s has a damaged header: it is not a JSON object, at byte %zu",
                path, position);
}

static jw_status list_members(archive *self, catalog *contents)
{
    const cJSON *json;
    cJSON_ArrayForEach (json, self->header) {
        member found = {json};
        if (strcmp(json->string, METADATA) == 0)
            continue;
        TRY(read_range(self->file.name, &found));
        TRY(catalog_add(contents, json->string, strlen(json->string), self->members.count));
        if (!PUSH(self->members, found))
            return JW_ERR_MEMORY;
    }
    return JW_OK;
}

static int by_range(const void *left, const void *right)
{
    const member *a = left, *b = right;
    i64 difference = a->begin != b->begin ? a->begin - b->begin : a->end - b->end;
    return (difference > 0) - (difference < 0);
}

static jw_status check_sorted_ranges(const archive *self, const member *sorted)
{
    i64 covered = 0;
    for (size_t i = 0; i < self->members.count; covered = sorted[i++].end)
        if (sorted[i].begin != covered)
            return fail(JW_ERR_FORMAT,
                        "%s %s: it starts at byte %" PRId64 " of the data, not %" PRId64,
                        name_member(self->file.name, sorted[i].json->string).text,
                        sorted[i].begin < covered ? "overlaps another array" : "follows a gap",
                        sorted[i].begin, covered);
    return check_declared_size(self->file.name, (size_t)covered, (size_t)self->data_bytes);
}

static jw_status check_ranges(const archive *self)
{
    size_t count = self->members.count;
    member *sorted = calloc(count + 1, sizeof *sorted);
    if (!sorted)
        return fail_no_memory();
    for (size_t i = 0; i < count; i++)
        sorted[i] = self->members.at[i];
    qsort(sorted, count, sizeof *sorted, by_range);
    jw_status status = check_sorted_ranges(self, sorted);
    free(sorted);
    return status;
}

static jw_status load_member(const archive *self, const member *which, loaded_array *loaded)
{
    const char *path = self->file.name;
    array_header header = {0};
    TRY(read_dtype(path, which->json, &header.dtype));
    TRY(read_shape(path, which->json, &header.shape));
    if (fseeko(self->file.stream, self->data_start + which->begin, SEEK_SET) != 0)
        return fail(JW_ERR_IO, "cannot read %s: %m", path);
    member_name name = name_member(path, which->json->string);
    source range = {name.text, (size_t)(which->end - which->begin), self->file.stream,
                    self->file.read};
    return load_elements(&range, &header, loaded);
}

static jw_status load_members(archive *self, load_request *request)
{
    TRY(read_header(self));
    TRY(list_members(self, &request->contents));
    TRY(check_ranges(self));
    for (size_t i = 0; i < request->count; i++) {
        const catalog_entry *entry;
        TRY(find_requested(request, i, &entry));
        TRY(load_member(self, &self->members.at[entry->place], &request->arrays[i]));
    }
    return JW_OK;
}

static jw_status load_safetensors(load_request *request)
{
    archive self = {0};
    TRY(open_file(&self.file, request->path));
    jw_status status = load_members(&self, request);
    free(self.members.at);
    cJSON_Delete(self.header);
    self.file.close(&self.file);
    return status;
}

/* ---- Saving. The data goes widest elements first, so that every array is aligned. ---- */

static size_t width_of(const save_request *request, size_t i)
{
    return dtypes[request->arrays[i].array->dtype].size;
}

/* As text, since cJSON would print a large number with an exponent. */
static bool add_counts(cJSON *parent, const char *key, int n, const i64 *counts)
{
    cJSON *list = cJSON_AddArrayToObject(parent, key);
    for (int i = 0; list && i < n; i++) {
        char digits[24];
        (void)snprintf(digits, sizeof digits, "%" PRId64, counts[i]);
        if (!cJSON_AddItemToArray(list, cJSON_CreateRaw(digits)))
            return false;
    }
    return list;
}

static bool add_member(cJSON *header, const char *name, const node *array, i64 *offset)
{
    const i64 range[] = {*offset, *offset + (i64)bytes_of(array)};
    *offset = range[1];
    cJSON *json = cJSON_AddObjectToObject(header, name);
    return json && cJSON_AddStringToObject(json, "dtype", type_codes[array->dtype]) &&
           add_counts(json, "shape", array->rank, array->dim) &&
           add_counts(json, "data_offsets", LENGTH(range), range);
}

/* The header keeps the caller's order. NULL if there is no memory. */
static char *header_text(const save_request *request)
{
    i64 next_offset[WIDEST_ELEMENT + 1] = {0}; /* for each element size */
    for (size_t i = 0; i < request->count; i++)
        for (size_t narrower = 1; narrower < width_of(request, i); narrower *= 2)
            next_offset[narrower] += (i64)bytes_of(request->arrays[i].array);
    cJSON *header = cJSON_CreateObject();
    bool complete = header;
    for (size_t i = 0; i < request->count && complete; i++)
        complete = add_member(header, name_to_save(request, i), request->arrays[i].array,
                              &next_offset[width_of(request, i)]);
    char *text = complete ? cJSON_PrintUnformatted(header) : NULL;
    cJSON_Delete(header);
    return text;
}

static jw_status write_header(const save_request *request, const char *text)
{
    size_t length = strlen(text), padding = -length % WIDEST_ELEMENT;
    u64 size = length + padding;
    if (size > MAX_HEADER_BYTES)
        return fail(JW_ERR_LIMIT,
                    "%s would have a header of %" PRIu64 " bytes, and the limit is %d",
                    request->path, size, MAX_HEADER_BYTES);
    TRY(write_bytes(request, &size, sizeof size));
    TRY(write_bytes(request, text, length));
    return write_bytes(request, "       ", padding);
}

static jw_status save_safetensors(save_request *request)
{
    for (size_t i = 0; i < request->count; i++)
        if (strcmp(name_to_save(request, i), METADATA) == 0)
            return fail(JW_ERR_ARG, "cannot save %s: the name " METADATA " is reserved",
                        request->path);
    char *text = header_text(request);
    jw_status status = text ? write_header(request, text) : fail_no_memory();
    cJSON_free(text);
    TRY(status);
    for (size_t size = WIDEST_ELEMENT; size > 0; size /= 2)
        for (size_t i = 0; i < request->count; i++)
            if (width_of(request, i) == size)
                TRY(write_elements(request, &request->arrays[i]));
    return JW_OK;
}

const file_format safetensors_format = {"safetensors", .has_names = true, load_safetensors,
                                        save_safetensors};
