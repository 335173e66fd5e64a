/* Arrays that are functions of their coordinates. */
#include <math.h>

#include "ops/primitives.h"

static jw_array progression(double start, double step, i64 n)
{
    return jw_add(jw_mul(jw_arange(JW_F64, n), step), start);
}

static jw_array arange_by(jw_dtype dtype, double start, double stop, double step)
{
    double n = ceil((stop - start) / step);
    if (step == 0 || !isfinite(step) || !isfinite(stop - start))
        return error_value(fail(JW_ERR_ARG, "cannot go from %g to %g by %g", start, stop, step));
    if (n >= (double)MAX_ELEMENTS)
        return error_value(fail(JW_ERR_LIMIT, "%g elements are too many", n));
    return jw_cast(progression(start, step, n > 0 ? (i64)n : 0), dtype);
}

jw_array jw_arange_by(jw_dtype dtype, double start, double stop, double step)
{
    enter(__func__);
    return leave(arange_by(dtype, start, stop, step));
}

static jw_array linspace(jw_dtype dtype, double start, double stop, i64 n, bool endpoint)
{
    if (check_dtype(dtype) != JW_OK)
        return failure();
    if (!is_float(dtype))
        return error_value(fail(JW_ERR_DTYPE, "gives floats, not %s", dtypes[dtype].name));
    jw_array points = progression(start, n > 1 ? (stop - start) / (double)(n - endpoint) : 0, n);
    if (endpoint && n > 1) /* exactly, whatever the rounding */
        points = jw_where(jw_eq(jw_arange(position_dtype(n), n), n - 1), stop, points);
    return jw_cast(points, dtype);
}

jw_array jw_linspace(jw_dtype dtype, double start, double stop, int64_t n, bool endpoint)
{
    enter(__func__);
    return leave(linspace(dtype, start, stop, n, endpoint));
}

/* Compares the diagonal of each element of a matrix with k. */
static jw_array compare_diagonal(opcode comparison, const node *x, i64 k)
{
    if (!x || check_rank(x, 2, JW_MAX_RANK, "the array") != JW_OK)
        return failure();
    extents matrix = {2, x->dim + x->rank - 2};
    jw_array diagonal =
        jw_sub(indices_along(matrix, 1, x->device), indices_along(matrix, 0, x->device));
    k = k < -matrix.dim[0] ? -matrix.dim[0] : k > matrix.dim[1] ? matrix.dim[1] : k;
    return elementwise(comparison, (jw_array[]){diagonal, jw_int(k)});
}

jw_array jw_eye(jw_dtype dtype, int64_t rows, int64_t columns, int64_t k)
{
    enter(__func__);
    const node *like = array_of(jw_zeros(dtype, jw_dims(rows, columns)));
    return leave(jw_cast(compare_diagonal(OP_eq, like, k), dtype));
}

static jw_array triangle(opcode comparison, jw_array x, i64 k)
{
    jw_array kept = compare_diagonal(comparison, array_of(x), k);
    return jw_where(kept, x, jw_zeros_like(x));
}

jw_array jw_tril(jw_array x, int64_t k)
{
    enter(__func__);
    return leave(triangle(OP_le, x, k));
}

jw_array jw_triu(jw_array x, int64_t k)
{
    enter(__func__);
    return leave(triangle(OP_ge, x, k));
}

static jw_status meshgrid(size_t n, const jw_array *vectors, jw_indexing indexing, jw_array *grids)
{
    jw_array spread[JW_MAX_RANK];
    if (n > JW_MAX_RANK)
        return fail(JW_ERR_LIMIT, "a grid has at most %d axes, not %zu", JW_MAX_RANK, n);
    TRY(check_arrays(n, vectors));
    TRY(check_choice(indexing, JW_INDEXING_XY, JW_INDEXING_IJ, "jw_indexing"));
    for (size_t i = 0; i < n; i++) {
        jw_shape shape = {(i64)n, {1, 1, 1, 1, 1, 1, 1, 1}};
        TRY(check_rank(handle_value(vectors[i]), 1, 1, "each array"));
        shape.dim[indexing == JW_INDEXING_XY && n > 1 && i < 2 ? 1 - i : i] = jw_size(vectors[i]);
        spread[i] = jw_reshape(vectors[i], shape);
    }
    return jw_broadcast_arrays(n, spread, grids);
}

jw_status jw_meshgrid(size_t n, const jw_array *vectors, jw_indexing indexing, jw_array *grids)
{
    enter(__func__);
    return leave_status(deliver_all(meshgrid(n, vectors, indexing, grids), n, grids));
}
