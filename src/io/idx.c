/* An IDX file is two zero bytes, a type code, a rank, a 32-bit length for each axis, and then the
 * elements. Every number is big-endian. zlib reads plain files as they are, so one path serves
 * both kinds. */
#include "io/idx.h"

#include <endian.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/error.h"

enum { FIRST_ALLOCATION = 1 << 20 };

typedef struct {
    uint8_t code;
    jw_dtype dtype;
    size_t size;
} element_type;

static const element_type element_types[] = {
    {0x08, JW_U8, 1},  {0x09, JW_I8, 1},  {0x0B, JW_I16, 2},
    {0x0C, JW_I32, 4}, {0x0D, JW_F32, 4}, {0x0E, JW_F64, 8},
};

typedef struct {
    const char *path;
    gzFile stream;
} idx_file;

/* Reads `size` bytes, or fewer where the file ends cleanly. */
static jw_status read_up_to(idx_file file, void *out, size_t size, size_t *count)
{
    *count = gzfread(out, 1, size, file.stream);
    int system_error = errno, code;
    gzerror(file.stream, &code);
    switch (code) {
    case Z_OK: return JW_OK;
    case Z_MEM_ERROR: return fail_no_memory();
    case Z_ERRNO: return fail(JW_ERR_IO, "cannot read %s: %s", file.path, strerror(system_error));
    case Z_BUF_ERROR: return fail(JW_ERR_FORMAT, "%s is cut off inside its gzip stream", file.path);
    default: return fail(JW_ERR_FORMAT, "%s has a damaged gzip stream", file.path);
    }
}

/* ---- The header --------------------------------------------------------------------------- */

static jw_status read_header_part(idx_file file, void *out, size_t size)
{
    size_t count;
    TRY(read_up_to(file, out, size, &count));
    return count == size ? JW_OK : fail(JW_ERR_FORMAT, "%s is cut off in its header", file.path);
}

static jw_status read_type(idx_file file, element_type *type)
{
    uint8_t magic[3];
    TRY(read_header_part(file, magic, sizeof magic));
    if (magic[0] != 0 || magic[1] != 0)
        return fail(JW_ERR_FORMAT, "%s is not an IDX file: it starts with %02x %02x, not 00 00",
                    file.path, magic[0], magic[1]);
    for (size_t i = 0; i < sizeof element_types / sizeof *element_types; i++) {
        if (element_types[i].code == magic[2]) {
            *type = element_types[i];
            return JW_OK;
        }
    }
    return fail(JW_ERR_FORMAT, "%s has the unknown IDX element type 0x%02x", file.path, magic[2]);
}

static jw_status read_shape(idx_file file, jw_shape *shape)
{
    uint8_t rank;
    TRY(read_header_part(file, &rank, sizeof rank));
    if (rank > JW_MAX_RANK)
        return fail(JW_ERR_LIMIT, "%s has rank %d, and the limit is %d", file.path, rank,
                    JW_MAX_RANK);
    *shape = (jw_shape){.rank = rank};
    for (int axis = 0; axis < rank; axis++) {
        uint32_t length;
        TRY(read_header_part(file, &length, sizeof length));
        shape->dim[axis] = be32toh(length);
    }
    return JW_OK;
}

static jw_status declared_bytes(idx_file file, const jw_shape *shape, size_t element_size,
                                size_t *bytes)
{
    bool overflowed = false, empty = false;
    *bytes = element_size;
    for (int axis = 0; axis < shape->rank; axis++) {
        overflowed |= __builtin_mul_overflow(*bytes, (size_t)shape->dim[axis], bytes);
        empty |= shape->dim[axis] == 0;
    }
    if (overflowed && !empty)
        return fail(JW_ERR_FORMAT, "%s declares more elements than any file can hold", file.path);
    return JW_OK;
}

/* ---- The elements ------------------------------------------------------------------------- */

/* A gzip stream does not tell its length, so the header is never taken at its word: the buffer
 * doubles only once real data has filled it. */
static jw_status read_elements(idx_file file, size_t declared, byte_buffer *elements)
{
    while (elements->size < declared) {
        size_t growth = elements->size ? elements->size : FIRST_ALLOCATION;
        size_t missing = declared - elements->size;
        size_t wanted = missing < growth ? missing : growth, count;
        char *data = realloc(elements->data, elements->size + wanted);
        if (!data)
            return fail(JW_ERR_MEMORY, "no memory for the %zu bytes of %s", declared, file.path);
        elements->data = data;
        TRY(read_up_to(file, data + elements->size, wanted, &count));
        elements->size += count;
        if (count < wanted)
            return fail(JW_ERR_FORMAT, "%s is cut off: it declares %zu bytes of data and holds %zu",
                        file.path, declared, elements->size);
    }
    return JW_OK;
}

/* Reaching the end also makes zlib verify a gzip stream's checksum. */
static jw_status expect_end(idx_file file, size_t declared)
{
    char extra;
    size_t count;
    TRY(read_up_to(file, &extra, sizeof extra, &count));
    if (count > 0)
        return fail(JW_ERR_FORMAT, "%s is too long: it goes on after the %zu bytes it declares",
                    file.path, declared);
    return JW_OK;
}

static void to_host_order(byte_buffer elements, size_t element_size)
{
    if (BYTE_ORDER == BIG_ENDIAN || element_size == 1)
        return;
    for (size_t start = 0; start < elements.size; start += element_size) {
        for (size_t low = start, high = start + element_size - 1; low < high; low++, high--) {
            char byte = elements.data[low];
            elements.data[low] = elements.data[high];
            elements.data[high] = byte;
        }
    }
}

static jw_status read_array(idx_file file, host_array *array)
{
    element_type type = {0};
    size_t bytes;
    TRY(read_type(file, &type));
    TRY(read_shape(file, &array->shape));
    TRY(declared_bytes(file, &array->shape, type.size, &bytes));
    TRY(read_elements(file, bytes, &array->elements));
    TRY(expect_end(file, bytes));
    to_host_order(array->elements, type.size);
    array->dtype = type.dtype;
    return JW_OK;
}

jw_status idx_read(const char *path, host_array *array)
{
    *array = (host_array){0};
    idx_file file = {path, gzopen(path, "rbe")};
    if (!file.stream)
        return fail(JW_ERR_IO, "cannot open %s: %s", path, strerror(errno));
    jw_status status = read_array(file, array);
    gzclose(file.stream);
    if (status != JW_OK) {
        free(array->elements.data);
        *array = (host_array){0};
    }
    return status;
}
