#include "ops/rules.h"

/* ---- Folds and scans ---- */

static jw_array scan_backwards(opcode op, jw_array x, int axis)
{
    return jw_flip(scan(op, jw_flip(x, jw_along(axis)), axis), jw_along(axis));
}

/* The product of the other elements. Dividing the whole product would fail at 0 and infinity. */
static jw_array product_derivative(jw_array x, axis_set axes)
{
    jw_array others = jw_float(1);
    for (int axis = 0; axes >> axis; axis++)
        if (has_axis(axes, axis)) {
            jw_array before = shift_along(scan(OP_mul, x, axis), axis, 1, jw_int(1));
            jw_array after = shift_along(scan_backwards(OP_mul, x, axis), axis, -1, jw_int(1));
            others = jw_mul(others, jw_mul(before, after));
            x = fold(OP_fold_mul, x, 1U << axis, true);
        }
    return others;
}

static jw_array through_fold(const step *s, jw_array g)
{
    jw_array x = s->operands[0];
    jw_shape shape = jw_shape_of(x), kept = shape;
    for (int i = 0; i < kept.rank; i++)
        kept.dim[i] = has_axis(s->how.axes, i) ? 1 : kept.dim[i];
    g = jw_reshape(g, kept);
    if (s->how.op == OP_fold_add)
        return jw_broadcast(g, shape);
    if (s->how.op == OP_fold_mul)
        return scale(jw_broadcast(g, shape), product_derivative(x, s->how.axes));
    jw_array wins = jw_eq(x, jw_reshape(s->y, kept));
    return jw_where(wins, jw_div(g, fold(OP_fold_add, jw_cast(wins, JW_I32), s->how.axes, true)),
                    0);
}

/* Element i scales every later result, so its share is the product before it times
 * t[i] = g[i] + x[i + 1] t[i + 1]. Doubling solves that without dividing by x. */
static jw_array through_running_product(const step *s, int axis, jw_array g)
{
    jw_array factors = shift_along(s->operands[0], axis, -1, jw_int(1));
    for (i64 reach = 1, length = jw_dim(s->y, axis); reach < length; reach *= 2) {
        g = jw_add(g, scale(shift_along(g, axis, -reach, jw_int(0)), factors));
        factors = jw_mul(factors, shift_along(factors, axis, -reach, jw_int(1)));
    }
    return scale(g, shift_along(s->y, axis, 1, jw_int(1)));
}

static jw_array through_scan(const step *s, jw_array g)
{
    int axis = __builtin_ctz(s->how.axes);
    return s->how.op == OP_add ? scan_backwards(OP_add, g, axis)
                               : through_running_product(s, axis, g);
}

/* ---- Indexing ---- */

static jw_array through_slice(const step *s, jw_array g)
{
    const node *x = array_of(s->operands[0]);
    node *positions =
        slice(positions_in(x), s->how.axes, s->how.value, s->how.step, jw_dim(s->y, s->how.axes));
    return scatter(g, handle_for(positions), jw_zeros_like(s->operands[0]));
}

static jw_array through_scatter(const step *s, int which, jw_array g)
{
    jw_array positions = s->operands[1];
    return which == 0 ? gather(positions, g) : scatter(jw_zeros_like(s->operands[0]), positions, g);
}

/* Of values for the same element, only the one that stayed has a share. */
static jw_array through_assignment(const step *s, int which, selection chosen, jw_array g)
{
    if (which == 2)
        return combine(OP_scatter, g, chosen, jw_int(0));
    const node *values = array_of(s->operands[0]), *y = array_of(s->y);
    if (!values || !y)
        return failure();
    jw_array numbers = handle_for(positions_in(values));
    node *nobody = constant(position_dtype(size_of(values)), shape_of(y), 0, y->device);
    jw_array stayed = take(combine(OP_scatter, handle_for(nobody), chosen, numbers), chosen);
    return jw_where(jw_eq(stayed, numbers), take(g, chosen), 0);
}

static jw_array through_extreme(const step *s, int which, selection chosen, jw_array g)
{
    jw_array old_wins = jw_eq(s->operands[2], s->y);
    jw_array new_wins = jw_eq(s->operands[0], take(s->y, chosen));
    jw_array share = jw_div(g, combine(OP_add, jw_cast(old_wins, JW_I32), chosen, new_wins));
    return which == 2 ? jw_where(old_wins, share, 0) : jw_where(new_wins, take(share, chosen), 0);
}

static jw_array through_combination(const step *s, int which, jw_array g)
{
    selection chosen = {s->operands[1], s->how.axes};
    if (s->how.op == OP_add)
        return which == 2 ? g : take(g, chosen);
    return (s->how.op == OP_scatter ? through_assignment : through_extreme)(s, which, chosen, g);
}

/* ---- Views ---- */

static u64 inverse_order(u64 order, i64 rank)
{
    u64 inverse = 0;
    for (u64 i = 0; i < (u64)rank; i++)
        inverse |= i << 8 * (order >> 8 * i & 7);
    return inverse;
}

jw_array pull_back(const step *s, int which, jw_array g)
{
    jw_array x = s->operands[0];
    switch (s->how.kind) {
    case NODE_ELEMENTWISE: return through_elementwise(s, which, g);
    case NODE_REDUCE: return through_fold(s, g);
    case NODE_PRODUCT:
        return which ? jw_matmul(jw_transpose(x), g) : jw_matmul(g, jw_transpose(s->operands[1]));
    case NODE_SCAN: return through_scan(s, g);
    case NODE_GATHER: return scatter(g, x, jw_zeros_like(s->operands[1]));
    case DERIVED_BY_TAKING:
        return combine(OP_add, jw_zeros_like(s->operands[1]), (selection){x, s->how.axes}, g);
    case NODE_COMBINE: return through_combination(s, which, g);
    case DERIVED_BY_PLACING:
        return slice_along(g, s->how.axes, s->how.value, 1, jw_dim(x, s->how.axes));
    case NODE_WINDOW: return add_windows(g, s->how, jw_dim(x, s->how.axes));
    case NODE_SCATTER: return through_scatter(s, which, g);
    case NODE_RESHAPE: return jw_reshape(g, jw_shape_of(x));
    case NODE_PERMUTE: return permute(g, inverse_order((u64)s->how.value, jw_shape_of(x).rank));
    case NODE_SLICE: return through_slice(s, g);
    case NODE_ROLL: return jw_roll(g, s->how.axes, -s->how.value);
    case DERIVED_BY_TRANSFER: return jw_to_device(g, jw_device_of(x));
    default: return g; /* a copy, a cast or a broadcast */
    }
}
