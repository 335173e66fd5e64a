/* Norms and cross products. They are element-wise work and folds, so they fuse. */
#include "ops/linalg/linalg.h"
#include "ops/reduce.h"

/* ---- Vectors: these keep the axes, and take a solver's dtype ---- */

static jw_array root_of_squares(jw_array x, axis_set axes)
{
    jw_array squares = jw_square(jw_real(x));
    squares = is_complex(jw_dtype_of(x)) ? jw_add(squares, jw_square(jw_imag(x))) : squares;
    return jw_sqrt(fold(OP_fold_add, squares, axes, true));
}

/* No square of an f32 leaves the range of f64. An f64 vector whose squares might is first scaled by
 * a power of two. */
static jw_array euclidean_norm(jw_array x, axis_set axes)
{
    const double safe = 0x1p400, far = 0x1p600;
    jw_dtype dtype = jw_dtype_of(x);
    if (part_dtype(dtype) == JW_F32)
        return jw_cast(root_of_squares(jw_cast(x, is_complex(dtype) ? JW_C128 : JW_F64), axes),
                       JW_F32);
    jw_array sizes = jw_abs(jw_real(x));
    sizes = is_complex(dtype) ? jw_maximum(sizes, jw_abs(jw_imag(x))) : sizes;
    jw_array greatest = fold(OP_fold_maximum, sizes, axes, true);
    jw_array scale = jw_where(jw_lt(greatest, 1 / safe), far, jw_ones_like(greatest));
    scale = jw_where(jw_gt(greatest, safe), 1 / far, scale);
    return jw_div(root_of_squares(jw_mul(x, scale), axes), scale);
}

/* Below the second order, a ratio that f32 cannot hold may have a power that it can. */
static jw_array magnitudes_for(jw_array x, double order)
{
    return order < 2 ? as_dtype(jw_abs(x), JW_F64) : jw_abs(x);
}

/* Dividing by the magnitude that dominates keeps the powers in range. */
static jw_array power_norm(jw_array x, axis_set axes, double order)
{
    jw_array sizes = magnitudes_for(x, order);
    jw_array extreme = fold(order > 0 ? OP_fold_maximum : OP_fold_minimum, sizes, axes, true);
    jw_array sum = fold(OP_fold_add, jw_pow(jw_div(sizes, extreme), order), axes, true);
    jw_array is_ordinary = jw_logical_and(extreme, jw_isfinite(extreme));
    jw_array norm = jw_where(is_ordinary, jw_mul(extreme, jw_pow(sum, 1 / order)), extreme);
    return as_dtype(norm, part_dtype(jw_dtype_of(x)));
}

/* The root is not differentiable at zero, and neither is an element's power if the order is low. */
static jw_array through_norm(const operation *s, int which, jw_array g)
{
    double order = s->how.scale;
    jw_array x = s->operands[which], is_zero = jw_eq(s->y, 0), norm = jw_where(is_zero, 1, s->y);
    if (order == 2)
        return jw_where(is_zero, 0, jw_mul(g, jw_div(x, norm)));
    jw_array ratio = jw_where(jw_eq(x, 0), 1, jw_div(magnitudes_for(x, order), norm));
    jw_array slope = as_dtype(jw_pow(ratio, order - 1), jw_dtype_of(norm));
    return jw_where(is_zero, 0, jw_mul(g, jw_mul(jw_sign(x), slope)));
}

static jw_array norm_along(jw_array x, axis_set axes, double order)
{
    static const gradient_rule rule = {through_norm, {READS_FIRST | READS_RESULT}};
    if (order == 0)
        return fold(OP_fold_add, jw_cast(jw_ne(x, 0), JW_I64), axes, true);
    if (order == 1 || isinf(order))
        return fold(order == 1  ? OP_fold_add
                    : order > 0 ? OP_fold_maximum
                                : OP_fold_minimum,
                    jw_abs(x), axes, true);
    jw_array norm = order == 2 ? euclidean_norm(x, axes) : power_norm(x, axes, order);
    return derived(array_of(norm), &rule, (derivation){.scale = order}, 1, &x);
}

static jw_array vector_norm(const reduction *r, double order)
{
    jw_dtype dtype = is_inexact(r->value->dtype) ? r->value->dtype : default_float();
    jw_shape shape = reduced_shape(shape_of(r->value), r->axes, r->keep);
    if (isnan(order))
        return error_value(fail(JW_ERR_ARG, "the order of a norm cannot be NaN"));
    if (r->count == 0) {
        const node *like = constant(part_dtype(dtype), extents_of(&shape), 0, r->value->device);
        return like ? filled_like(like, shape_of(like), jw_float(order < 0 ? INFINITY : 0))
                    : failure();
    }
    jw_array norm = norm_along(as_dtype(r->x, widened(dtype)), r->axes, order);
    return jw_cast(as_shape(norm, shape), part_dtype(dtype));
}

jw_array jw_vector_norm(jw_array x, jw_axes axes, double order)
{
    REDUCTION(vector_norm(r, order));
}

/* ---- Matrices ---- */

static jw_array norm_of_norms(jw_array x, int inner_axis, double outer_order)
{
    return jw_vector_norm(jw_vector_norm(x, jw_along(inner_axis), 1), jw_along(-1), outer_order);
}

static jw_array matrix_norm(jw_array x, jw_norm norm)
{
    double extreme = norm < JW_NORM_MINUS_1 ? INFINITY : -INFINITY;
    switch (norm) {
    case JW_NORM_FROBENIUS: return jw_vector_norm(x, jw_along(-2, -1), 2);
    case JW_NORM_NUCLEAR: return jw_vector_norm(jw_svdvals(x), jw_along(-1), 1);
    case JW_NORM_1:
    case JW_NORM_MINUS_1: return norm_of_norms(x, -2, extreme);
    case JW_NORM_2:
    case JW_NORM_MINUS_2: return jw_vector_norm(jw_svdvals(x), jw_along(-1), extreme);
    default: return norm_of_norms(x, -1, extreme);
    }
}

jw_array jw_matrix_norm(jw_array x, jw_norm norm)
{
    enter(__func__);
    if (check_choice(norm, JW_NORM_FROBENIUS, JW_NORM_MINUS_INF, "jw_norm") != JW_OK)
        return leave(failure());
    jw_array found = matrix_norm(as_matrices(x), norm);
    return leave(!is_error_value(found) && is_half(jw_dtype_of(x)) ? jw_cast(found, jw_dtype_of(x))
                                                                   : found);
}

/* ---- Cross products ---- */

static jw_array with_components_last(jw_array x, int axis)
{
    const node *value = array_with_axis(x, &axis);
    if (value && value->dim[axis] != 3)
        return error_value(fail(
            JW_ERR_SHAPE, "a cross product needs 3 elements along axis %d, but the shape is %s",
            axis, name_shape(shape_of(value)).text));
    return value ? jw_moveaxis(x, axis, -1) : failure();
}

static jw_array cross(jw_array a, jw_array b, int axis)
{
    a = with_components_last(a, axis);
    b = with_components_last(b, axis);
    jw_array forwards = jw_mul(jw_roll(a, -1, -1), jw_roll(b, -1, 1));
    jw_array backwards = jw_mul(jw_roll(a, -1, 1), jw_roll(b, -1, -1));
    return jw_moveaxis(jw_sub(forwards, backwards), -1, axis);
}

jw_array jw_cross(jw_array a, jw_array b, int axis)
{
    enter(__func__);
    return leave(cross(a, b, axis));
}
