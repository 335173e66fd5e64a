/* Reading and writing at computed positions. */
#include "ops/primitives.h"

node *positions_in(const node *x)
{
    return iota(position_dtype(size_of(x)), shape_of(x), x->device);
}

jw_array gather(jw_array positions, jw_array source, axis_set repeating)
{
    node *where = array_of(positions), *from = where ? array_of(source) : NULL;
    if (!from)
        return failure();
    derivation how = {.kind = NODE_GATHER, .axes = (u8)repeating};
    return derived(make(how, from->dtype, shape_of(where), where, from, NULL), how, 2,
                   (jw_array[]){positions, source});
}

jw_array scatter(opcode op, jw_array values, jw_array positions, jw_array target,
                 axis_set repeating)
{
    node *what = array_of(values), *where = what ? array_of(positions) : NULL,
         *into = where ? array_of(target) : NULL;
    if (!into)
        return failure();
    derivation how = {NODE_SCATTER, (u8)op, .axes = (u8)repeating};
    node *result = size_of(what) ? make(how, into->dtype, shape_of(into), what, where, into) : into;
    return derived(result, how, 3, (jw_array[]){values, positions, target});
}

static jw_array with_slice(jw_array x, jw_array value, size_t n, const jw_range *ranges)
{
    node *target = array_of(x), *fill = target ? handle_value(value) : NULL;
    node *positions = fill ? sliced(positions_in(target), n, ranges) : NULL;
    if (!positions || check_same_device(target, fill) != JW_OK ||
        check_broadcast(fill, shape_of(positions)) != JW_OK)
        return failure();
    node *values = conform(fill, target->dtype, shape_of(positions), target->device);
    return scatter(OP_scatter, derived_by(NODE_BROADCAST, values, value), handle_for(positions), x,
                   0);
}

jw_array jw_with_slice_n(jw_array x, jw_array value, size_t n, const jw_range *ranges)
{
    enter(__func__);
    return leave(with_slice(x, value, n, ranges));
}

/* The indices, checked when they are computed, in a dtype that holds positions among `elements`. */
static node *checked(node *indices, i64 length, bool from_end, i64 elements)
{
    if (!is_integer(indices->dtype)) {
        fail(JW_ERR_DTYPE, "indices are integers, not %s", dtypes[indices->dtype].name);
        return NULL;
    }
    if (length == 0 && size_of(indices) > 0) {
        fail(JW_ERR_INDEX, "every index is out of range for length 0");
        return NULL;
    }
    bool fits_i32 = greatest_integer(indices->dtype) <= INT32_MAX;
    i64 least = from_end && is_signed(indices->dtype) ? -length : 0;
    node *wide = cast(indices, fits_i32 ? position_dtype(elements) : JW_I64);
    return apply(OP_bound, wide, integer_like(wide, least), integer_like(wide, length));
}

/* x's shape, with other axes in the place of one. */
static jw_status splice(jw_shape *shape, extents x, int axis, extents inserted)
{
    *shape = (jw_shape){.rank = x.rank - 1 + inserted.rank};
    for (int i = 0; i < shape->rank && i < JW_MAX_RANK; i++)
        shape->dim[i] = i < axis                   ? x.dim[i]
                        : i < axis + inserted.rank ? inserted.dim[i - axis]
                                                   : x.dim[i - inserted.rank + 1];
    return check_shape(shape);
}

/* The position of index 0 along the axis, plus the index times the axis's stride. */
static node *flat_positions(const node *x, int axis, node *indices, extents result)
{
    static const i64 ones[JW_MAX_RANK] = {1, 1, 1, 1, 1, 1, 1, 1};
    jw_shape around, within;
    if (x->rank == 1)
        return indices;
    splice(&around, shape_of(x), axis, (extents){indices->rank, ones});
    splice(&within, (extents){x->rank, ones}, axis, shape_of(indices));
    node *starts = slice(iota(indices->dtype, shape_of(x), x->device), axis, 0, 1, 1);
    i64 stride = count_along(shape_of(x), ~all_axes_of(axis + 1));
    node *steps = apply(OP_mul, indices, integer_like(indices, stride), NULL);
    return apply(OP_add, broadcast(reshape(starts, extents_of(&around)), result),
                 broadcast(reshape(steps, extents_of(&within)), result), NULL);
}

static jw_array take(jw_array x, jw_array indices, int axis)
{
    node *source = array_of(x), *index = source ? handle_value(indices) : NULL;
    jw_shape shape;
    if (!index || check_same_device(source, index) != JW_OK ||
        resolve_axis(&axis, shape_of(source)) != JW_OK ||
        splice(&shape, shape_of(source), axis, shape_of(index)) != JW_OK)
        return failure();
    index = conform(index, index->dtype, shape_of(index), source->device);
    index = index ? checked(index, source->dim[axis], true, size_of(source)) : NULL;
    if (!index)
        return failure();
    node *positions = count_of(extents_of(&shape))
                          ? flat_positions(source, axis, index, extents_of(&shape))
                          : iota(JW_I32, extents_of(&shape), source->device);
    return gather(handle_for(positions), x, all_axes_of(index->rank) << axis);
}

jw_array jw_take(jw_array x, jw_array indices, int axis)
{
    enter(__func__);
    return leave(take(x, indices, axis));
}

static node *one_hot(node *indices, i64 classes, jw_dtype dtype)
{
    if (!indices)
        return NULL;
    jw_shape shape = shape_from(shape_of(indices));
    if (shape.rank++ < JW_MAX_RANK)
        shape.dim[indices->rank] = classes;
    if (check_new_array(dtype, &shape, NULL) != JW_OK ||
        !(indices = checked(indices, classes, false, classes)))
        return NULL;
    jw_shape column = shape;
    column.dim[indices->rank] = 1;
    node *labels = broadcast(reshape(indices, extents_of(&column)), extents_of(&shape));
    node *choices = broadcast(iota(indices->dtype, (extents){1, &classes}, indices->device),
                              extents_of(&shape));
    return cast(apply(OP_eq, labels, choices, NULL), dtype);
}

jw_array jw_one_hot(jw_array indices, int64_t classes, jw_dtype dtype)
{
    enter(__func__);
    return leave(handle_for(one_hot(array_of(indices), classes, dtype)));
}
