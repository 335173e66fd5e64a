#include "ops/rules.h"

#include <math.h>

static const jw_array none = {0};

/* g times a derivative. Where g is zero so is the product, even if the derivative is not finite:
 * that keeps the branch that jw_where did not take out of the gradient. */
static jw_array scale(jw_array g, jw_array derivative)
{
    return elementwise(OP_scale, (jw_array[]){g, derivative});
}

static jw_array unary_derivative(opcode op, jw_array x, jw_array y)
{
    switch (op) {
    case OP_abs: return jw_sign(x);
    case OP_square: return jw_mul(2, x);
    case OP_reciprocal: return jw_neg(jw_square(y));
    case OP_sqrt: return jw_div(0.5, y);
    case OP_rsqrt: return jw_div(jw_mul(-0.5, y), x);
    case OP_exp: return y;
    case OP_expm1: return jw_add(y, 1);
    case OP_log: return jw_reciprocal(x);
    case OP_log1p: return jw_reciprocal(jw_add(x, 1));
    case OP_log2: return jw_div(M_LOG2E, x);
    case OP_log10: return jw_div(M_LOG10E, x);
    case OP_sin: return jw_cos(x);
    case OP_cos: return jw_neg(jw_sin(x));
    case OP_tan: return jw_add(1, jw_square(y));
    case OP_asin: return jw_rsqrt(jw_sub(1, jw_square(x)));
    case OP_acos: return jw_neg(jw_rsqrt(jw_sub(1, jw_square(x))));
    case OP_atan: return jw_reciprocal(jw_add(1, jw_square(x)));
    case OP_sinh: return jw_cosh(x);
    case OP_cosh: return jw_sinh(x);
    case OP_tanh: return jw_sub(1, jw_square(y));
    case OP_asinh: return jw_reciprocal(jw_hypot(x, 1));
    case OP_acosh: return jw_rsqrt(jw_sub(jw_square(x), 1));
    case OP_atanh: return jw_reciprocal(jw_sub(1, jw_square(x)));
    case OP_erf: return jw_mul(M_2_SQRTPI, jw_exp(jw_neg(jw_square(x))));
    case OP_sigmoid: return jw_mul(y, jw_sub(1, y));
    default: return none; /* a step function */
    }
}

/* x^y is constant in x where y is 0, and in y where x is 0. */
static jw_array power_derivative(jw_array base, jw_array exponent, jw_array y, int which)
{
    if (which == 0)
        return jw_where(jw_eq(exponent, 0), 0,
                        jw_mul(exponent, jw_pow(base, jw_sub(exponent, 1.0))));
    return jw_mul(y, jw_log(jw_where(jw_eq(base, 0), 1, base)));
}

static jw_array derivative(const step *s, int which)
{
    jw_array a = s->operands[0], b = s->operands[1], y = s->y;
    jw_array own = s->operands[which], other = which ? a : b;
    switch (s->how.op) {
    case OP_mul:
    case OP_scale:
    case OP_fma: return other;
    case OP_div: return which ? jw_neg(jw_div(y, b)) : jw_reciprocal(b);
    case OP_remainder: return jw_neg(jw_floor_div(a, b));
    case OP_pow: return power_derivative(a, b, y, which);
    case OP_atan2: return jw_div(which ? jw_neg(a) : b, jw_add(jw_square(a), jw_square(b)));
    case OP_hypot: return jw_where(jw_eq(y, 0), 0, jw_div(own, y));
    case OP_logaddexp: return jw_sigmoid(jw_sub(own, other));
    case OP_copysign: return which ? none : jw_mul(jw_sign(a), jw_sign(y));
    default: return unary_derivative(s->how.op, a, y);
    }
}

static jw_array share_of_winner(jw_array wins, jw_array ties, jw_array g)
{
    return jw_where(wins, g, jw_where(ties, jw_mul(g, 0.5), 0));
}

static jw_array through_elementwise(const step *s, int which, jw_array g)
{
    opcode op = s->how.op;
    jw_array own = s->operands[which], other = s->operands[which == 0];
    if (op == OP_add || op == OP_positive || (op == OP_fma && which == 2) ||
        ((op == OP_sub || op == OP_remainder || op == OP_nextafter) && which == 0))
        return g;
    if (op == OP_neg || op == OP_sub)
        return jw_neg(g);
    if (op == OP_select)
        return which == 0   ? none
               : which == 1 ? jw_where(s->operands[0], g, 0)
                            : jw_where(s->operands[0], 0, g);
    if (op == OP_maximum || op == OP_minimum)
        return share_of_winner(op == OP_maximum ? jw_gt(own, other) : jw_lt(own, other),
                               jw_eq(own, other), g);
    jw_array slope = derivative(s, which);
    return slope.id ? scale(g, slope) : none;
}

/* The product of the elements before each one along the axis, or after it, by doubling. */
static jw_array product_towards(jw_array x, int axis, int direction)
{
    const node *value = array_of(x);
    if (!value)
        return failure();
    i64 length = value->dim[axis];
    jw_shape along = {value->rank - axis, {length, 1, 1, 1, 1, 1, 1, 1}};
    jw_array index = handle_for(iota(position_dtype(length), extents_of(&along), value->device));
    jw_array from_edge = direction > 0 ? index : jw_sub(length - 1, index);
    jw_array product = jw_where(jw_ge(from_edge, 1), jw_roll(x, axis, direction), 1);
    for (i64 reach = 1; reach < length - 1; reach *= 2)
        product = jw_mul(product, jw_where(jw_ge(from_edge, reach),
                                           jw_roll(product, axis, direction * reach), 1));
    return product;
}

/* The product of the other elements. Dividing the whole product would fail at 0 and infinity. */
static jw_array product_derivative(jw_array x, axis_set axes)
{
    jw_array others = jw_float(1);
    for (int axis = 0; axes >> axis; axis++)
        if (has_axis(axes, axis)) {
            others =
                jw_mul(others, jw_mul(product_towards(x, axis, 1), product_towards(x, axis, -1)));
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

static jw_array zeros_like(jw_array x, jw_dtype dtype)
{
    const node *value = array_of(x);
    return handle_for(value ? constant(dtype, shape_of(value), 0, value->device) : NULL);
}

static jw_array through_slice(const step *s, jw_array g)
{
    const node *x = array_of(s->operands[0]);
    node *positions =
        slice(positions_in(x), s->how.axes, s->how.value, s->how.step, jw_dim(s->y, s->how.axes));
    return scatter(OP_scatter, g, handle_for(positions), zeros_like(s->operands[0], x->dtype), 0);
}

static jw_array through_gather(const step *s, jw_array g)
{
    jw_dtype dtype = widened(jw_dtype_of(s->y));
    return scatter(OP_scatter_add, jw_cast(g, dtype), s->operands[0],
                   zeros_like(s->operands[1], dtype), s->how.axes);
}

static jw_array through_scatter(const step *s, int which, jw_array g)
{
    jw_array positions = s->operands[1];
    if (which == 0)
        return gather(positions, g, s->how.axes);
    if (s->how.op == OP_scatter_add)
        return g;
    return scatter(OP_scatter, zeros_like(positions, jw_dtype_of(s->y)), positions, g, 0);
}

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
    case NODE_GATHER: return through_gather(s, g);
    case NODE_SCATTER: return through_scatter(s, which, g);
    case NODE_RESHAPE: return jw_reshape(g, jw_shape_of(x));
    case NODE_PERMUTE: return permute(g, inverse_order((u64)s->how.value, jw_shape_of(x).rank));
    case NODE_SLICE: return through_slice(s, g);
    case NODE_ROLL: return jw_roll(g, s->how.axes, -s->how.value);
    case DERIVED_BY_TRANSFER: return jw_to_device(g, jw_device_of(x));
    default: return g; /* a copy, a cast or a broadcast */
    }
}
