#include "support/tensor.h"

#include "support/harness.h"

#include <stdio.h>

int64_t shape_size(jw_shape shape)
{
    int64_t size = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        size *= shape.dim[axis];
    return size;
}

bool same_shape(jw_shape a, jw_shape b)
{
    bool same = a.rank == b.rank;
    for (int axis = 0; same && axis < a.rank; axis++)
        same = a.dim[axis] == b.dim[axis];
    return same;
}

const char *shape_text(jw_shape shape)
{
    char *text = test_memory(JW_MAX_RANK * sizeof ", -9223372036854775808");
    char *end = text + sprintf(text, "(");
    for (int axis = 0; axis < shape.rank; axis++)
        end += sprintf(end, "%s%lld", axis ? ", " : "", (long long)shape.dim[axis]);
    *end = ')';
    return text;
}

tensor tensor_zeros(jw_dtype dtype, jw_shape shape)
{
    int64_t size = shape_size(shape);
    return (tensor){dtype, shape, size, test_memory((size_t)size * sizeof(number))};
}

tensor tensor_of(jw_dtype dtype, size_t count, const number *values)
{
    tensor x = tensor_zeros(dtype, (jw_shape){1, {(int64_t)count}});
    for (size_t i = 0; i < count; i++)
        x.at[i] = cast_number(values[i], JW_F64, dtype);
    return x;
}

tensor tensor_counting(jw_dtype dtype, jw_shape shape)
{
    tensor x = tensor_zeros(dtype, shape);
    for (int64_t i = 0; i < x.size; i++)
        x.at[i] = cast_number(i, JW_I64, dtype);
    return x;
}

tensor tensor_reals(rng *random, jw_dtype dtype, jw_shape shape, double low, double high)
{
    tensor x = tensor_zeros(dtype, shape);
    for (int64_t i = 0; i < x.size; i++)
        x.at[i] = cast_number(rng_real(random, low, high), JW_F64, dtype);
    return x;
}

tensor tensor_integers(rng *random, jw_dtype dtype, jw_shape shape, int64_t low, int64_t high)
{
    tensor x = tensor_zeros(dtype, shape);
    for (int64_t i = 0; i < x.size; i++)
        x.at[i] = cast_number(rng_between(random, low, high), JW_I64, dtype);
    return x;
}

tensor host_cast(tensor x, jw_dtype dtype)
{
    tensor y = tensor_zeros(dtype, x.shape);
    for (int64_t i = 0; i < x.size; i++)
        y.at[i] = cast_number(x.at[i], x.dtype, dtype);
    return y;
}

static size_t stored_bytes(tensor x) { return (size_t)(x.size * bit_width(x.dtype) / 8); }

jw_array upload(tensor x)
{
    void *elements = test_memory(stored_bytes(x));
    for (int64_t i = 0; i < x.size; i++)
        store_number(x.dtype, elements, i, x.at[i]);
    return jw_from_host(x.dtype, x.shape, elements, stored_bytes(x));
}

tensor download(jw_array x)
{
    if (jw_size(x) < 0)
        fail_at(HERE, "not an array: %s", jw_error_message());
    tensor y = tensor_zeros(jw_dtype_of(x), jw_shape_of(x));
    void *elements = test_memory(stored_bytes(y));
    if (jw_to_host(x, y.dtype, elements, stored_bytes(y)) != JW_OK)
        fail_at(HERE, "%s", jw_error_message());
    for (int64_t i = 0; i < y.size; i++)
        y.at[i] = load_number(y.dtype, elements, i);
    return y;
}
