/* Reading at computed positions. */
#include "ops/primitives.h"

node *positions_in(const node *x)
{
    return iota(position_dtype(size_of(x)), shape_of(x), x->device);
}

jw_array gather(jw_array positions, jw_array source)
{
    node *where = array_of(positions), *from = where ? array_of(source) : NULL;
    return derived(elements_at(where, from), (derivation){.kind = NODE_GATHER}, 2,
                   (jw_array[]){positions, source});
}

/* ---- From a user's indices to a selection ---- */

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
    return cast(apply(OP_bound, wide, integer_like(wide, least), integer_like(wide, length)),
                position_dtype(elements));
}

static node *indices_into(const node *x, jw_array indices, int axis)
{
    node *index = x ? handle_value(indices) : NULL;
    if (!index || check_same_device(x, index) != JW_OK)
        return NULL;
    index = conform(index, index->dtype, shape_of(index), x->device);
    return index ? checked(index, x->dim[axis], true, size_of(x)) : NULL;
}

selection select_slices(jw_array x, jw_array indices, int axis)
{
    const node *source = array_with_axis(x, &axis);
    return (selection){handle_for(indices_into(source, indices, axis)), only_axis(axis)};
}

/* The position of index 0 along the axis, plus the index times the axis's stride. */
static node *positions_along(extents x, int axis, node *indices, extents result)
{
    if (!indices || count_of(result) == 0)
        return indices ? iota(JW_I32, result, indices->device) : NULL;
    node *starts = slice(iota(indices->dtype, x, indices->device), axis, 0, 1, 1);
    node *steps = apply_integer(OP_mul, indices, count_along(x, ~all_axes_of(axis + 1)));
    return apply(OP_add, broadcast(starts, result), broadcast(steps, result), NULL);
}

static node *positions_beside(const node *x, int axis, node *indices)
{
    jw_shape shape = shape_from(shape_of(x));
    bool fits = indices->rank == x->rank;
    for (int i = 0; fits && i < x->rank; i++) {
        fits = i == axis || x->dim[i] == indices->dim[i] || x->dim[i] == 1 || indices->dim[i] == 1;
        shape.dim[i] = i == axis || x->dim[i] == 1 ? indices->dim[i] : x->dim[i];
    }
    if (!fits)
        fail(JW_ERR_SHAPE, "indices of shape %s do not go with shape %s along axis %d",
             name_shape(shape_of(indices)).text, name_shape(shape_of(x)).text, axis);
    return fits && check_shape(&shape) == JW_OK
               ? positions_along(shape_of(x), axis, indices, extents_of(&shape))
               : NULL;
}

selection select_along_axis(jw_array x, jw_array indices, int axis)
{
    const node *source = array_with_axis(x, &axis);
    node *index = indices_into(source, indices, axis);
    if (!index)
        return (selection){failure()};
    return (selection){handle_for(positions_beside(source, axis, index)),
                       all_axes_of(source->rank)};
}

/* ---- Taking ---- */

jw_status selected_shape(jw_shape *shape, const node *x, selection chosen)
{
    const node *indices = x ? array_of(chosen.indices) : NULL;
    if (!indices)
        return not_ok(error_latest_status());
    return splice_shape(shape, shape_of(x), chosen.axes ? __builtin_ctz(chosen.axes) : 0,
                        __builtin_popcount(chosen.axes), shape_of(indices));
}

static node *flat_positions(const node *x, selection chosen, extents result)
{
    node *indices = array_of(chosen.indices);
    jw_shape whole = shape_around(shape_of(x), chosen.axes), taken = whole;
    if (whole.dim[0] == 1 && whole.dim[2] == 1)
        return reshape(indices, result);
    taken.dim[1] = size_of(indices);
    indices = reshape(indices, (extents){2, (i64[]){taken.dim[1], 1}});
    return reshape(positions_along(extents_of(&whole), 1, indices, extents_of(&taken)), result);
}

jw_array take(jw_array x, selection chosen)
{
    node *source = array_of(x);
    jw_shape shape;
    if (selected_shape(&shape, source, chosen) != JW_OK)
        return failure();
    return derived(elements_at(flat_positions(source, chosen, extents_of(&shape)), source),
                   (derivation){DERIVED_BY_TAKING, .axes = (u8)chosen.axes}, 2,
                   (jw_array[]){chosen.indices, x});
}

jw_array jw_take(jw_array x, jw_array indices, int axis)
{
    enter(__func__);
    return leave(take(x, select_slices(x, indices, axis)));
}

/* With one index for each line, as when a loss picks a class, the gradient needs no sort. */
static jw_array take_along_axis(jw_array x, jw_array indices, int axis)
{
    const node *source = array_with_axis(x, &axis);
    selection chosen = select_along_axis(x, indices, axis);
    const node *positions = source ? array_of(chosen.indices) : NULL;
    if (!positions)
        return failure();
    bool distinct = positions->dim[axis] == 1 &&
                    size_of(positions) == count_along(shape_of(source), ~only_axis(axis));
    return distinct ? gather(chosen.indices, x) : take(x, chosen);
}

jw_array jw_take_along_axis(jw_array x, jw_array indices, int axis)
{
    enter(__func__);
    return leave(take_along_axis(x, indices, axis));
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
