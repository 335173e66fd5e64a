/* Reading a single element. */
#include <inttypes.h>
#include <math.h>

#include "ops/primitives.h"
#include "ops/transfer.h"

typedef struct {
    u64 cell;
    jw_dtype dtype;
} item;

/* It is converted on the host, so that looking at a value needs no kernel of its own. */
static jw_status read_item(jw_array x, item *out)
{
    node *value = handle_value(x);
    if (!value)
        return error_latest_status();
    if (size_of(value) != 1)
        return fail(JW_ERR_SHAPE, "needs one element, not shape %s",
                    name_shape(shape_of(value)).text);
    *out = (item){value->weak ? (u64)value->value : 0, value->dtype};
    if (value->weak)
        return JW_OK;
    TRY(copy_to_host(value, &out->cell, "jw_item"));
    out->cell = host_recipe(unpacking(out->dtype), out->cell);
    return JW_OK;
}

static double real_of(item x) { return real_of_cell(host_cast(x.cell, x.dtype, JW_F64)); }

double jw_item(jw_array x)
{
    item found = {0};
    enter(__func__);
    return leave_status(read_item(x, &found)) == JW_OK ? real_of(found) : NAN;
}

jw_status read_integer(jw_array x, int64_t *out)
{
    item found = {0};
    TRY(read_item(x, &found));
    double real = real_of(found);
    if (found.dtype == JW_U64 && found.cell > INT64_MAX)
        return fail(JW_ERR_DTYPE, "%" PRIu64 " does not fit i64", found.cell);
    if (is_float(found.dtype) && !(real == trunc(real) && real >= -0x1p63 && real < 0x1p63))
        return fail(JW_ERR_DTYPE, "%g is not an integer that fits i64", real);
    *out = (int64_t)host_cast(found.cell, found.dtype, JW_I64);
    return JW_OK;
}

int64_t jw_item_int(jw_array x)
{
    int64_t integer = 0;
    enter(__func__);
    leave_status(read_integer(x, &integer));
    return integer;
}
