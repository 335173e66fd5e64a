/* QR, and what counts small singular values as zero: ranks, pseudo-inverses and least squares. The
 * gradients take the rank to stay as it is. */
#include "ops/linalg/linalg.h"

jw_status jw_qr(jw_array x, jw_basis basis, jw_array *q, jw_array *r)
{
    enter(__func__);
    x = check_choice(basis, JW_REDUCED, JW_COMPLETE, "jw_basis") == JW_OK ? as_matrices(x)
                                                                          : failure();
    solution found = factorise(METHOD_QR, options_for(basis, q), x);
    i64 m = jw_dim(x, -2), n = jw_dim(x, -1);
    jw_array upper = jw_triu(corner(found.at[WORKED], basis == JW_COMPLETE || m < n ? m : n, n), 0);
    return leave_with_results(2, (jw_array[]){found.at[LEFT], upper}, (jw_array *[]){q, r});
}

/* ---- Ranks ---- */

/* A user's rtol, with one value for each matrix. */
static jw_array tolerance_for(jw_array x, jw_array rtol)
{
    const node *value = array_of(x), *given = value && rtol.id ? array_of(rtol) : NULL;
    if (!value || (rtol.id && (!given || check_real(given->dtype) != JW_OK)))
        return failure();
    jw_dtype real = part_dtype(value->dtype);
    i64 m = value->dim[value->rank - 2], n = value->dim[value->rank - 1];
    const node *like = constant(real, batch_of_matrices(value), 0, value->device);
    rtol = rtol.id ? rtol : jw_float((double)(m > n ? m : n) * jw_finfo(real).eps);
    return like ? filled_like(like, shape_of(like), rtol) : failure();
}

static jw_array is_negligible(jw_array values, jw_array tolerance)
{
    jw_array greatest = jw_vector_norm(values, jw_along_keep(-1), INFINITY);
    return jw_le(values, jw_mul(greatest, jw_expand_dims(tolerance, -1)));
}

jw_array(jw_matrix_rank)(jw_array x, jw_array rtol)
{
    enter(__func__);
    x = as_matrices(x);
    jw_array values = decompose_singular(x, 0).values;
    jw_array counts = jw_logical_not(is_negligible(values, tolerance_for(x, rtol)));
    jw_array rank = jw_count_nonzero(counts, jw_along(-1));
    return leave(jw_where(jw_any(jw_isnan(values), jw_along(-1)), -1, rank));
}

/* ---- Pseudo-inverses ---- */

/* The pseudo-inverse is u @ diag(values) @ vh of these. */
static singular_parts inverted_parts(jw_array x, jw_array tolerance)
{
    singular_parts parts = decompose_singular(x, WITH_VECTORS);
    jw_array inverses =
        jw_where(is_negligible(parts.values, tolerance), 0, jw_reciprocal(parts.values));
    return (singular_parts){adjoint(parts.vh), inverses, adjoint(parts.u)};
}

/* What is left of x once it has been projected by left @ right. */
static jw_array rejection(jw_array left, jw_array right, jw_array x)
{
    return jw_sub(x, jw_matmul(left, jw_matmul(right, x)));
}

static jw_array through_pseudoinverse(const operation *s, int which, jw_array g)
{
    (void)which;
    jw_array a = s->operands[0], p = s->y, back = adjoint(p);
    jw_array within = jw_matmul(back, jw_matmul(g, back));
    jw_array past_columns = jw_matmul(rejection(a, p, adjoint(g)), jw_matmul(p, back));
    jw_array past_rows = jw_matmul(back, jw_matmul(p, adjoint(rejection(p, a, g))));
    return jw_sub(jw_add(past_columns, past_rows), within);
}

static jw_array pseudoinverse(jw_array x, jw_array tolerance)
{
    static const gradient_rule rule = {through_pseudoinverse, {READS_FIRST | READS_RESULT}};
    singular_parts parts = inverted_parts(x, tolerance);
    return with_rule(recomposed(parts.u, parts.values, parts.vh), &rule, 0, 1, &x);
}

jw_array(jw_pinv)(jw_array x, jw_array rtol)
{
    enter(__func__);
    x = as_matrices(x);
    return leave(pseudoinverse(x, tolerance_for(x, rtol)));
}

/* ---- Least squares ---- */

/* The R of a tall a, with b's columns beside it, holds a square system that has the same solution.
 */
static linear_system shortened(linear_system system)
{
    const node *a = array_of(system.a), *b = array_of(system.b);
    i64 m = jw_dim(system.a, -2), n = jw_dim(system.a, -1), sides = jw_dim(system.b, -1);
    if (!a || !b || m <= n || sides > n ||
        !broadcasts_to(batch_of_matrices(b), batch_of_matrices(a)))
        return system;
    jw_array both = jw_concat(-1, system.a, with_batch(system.b, shape_from(batch_of_matrices(a))));
    jw_array r = corner(factorise(METHOD_QR, 0, both).at[WORKED], n, n + sides);
    return (linear_system){jw_triu(corner(r, n, n), 0), slice_along(r, a->rank - 1, n, 1, sides)};
}

enum { MATRIX, SIDES, TOLERANCE, OPERANDS };

static jw_array through_least_squares(const operation *s, int which, jw_array g)
{
    if (which == TOLERANCE)
        return JW_NONE;
    jw_array a = s->operands[MATRIX], x = s->y, p = pseudoinverse(a, s->operands[TOLERANCE]);
    jw_array of_b = jw_matmul(adjoint(p), g);
    if (which == SIDES)
        return of_b;
    jw_array residual = jw_sub(s->operands[SIDES], jw_matmul(a, x));
    jw_array past_columns = jw_matmul(residual, adjoint(jw_matmul(p, of_b)));
    jw_array past_rows = jw_matmul(jw_matmul(adjoint(p), x), adjoint(rejection(p, a, g)));
    return jw_sub(jw_add(past_columns, past_rows), jw_matmul(of_b, adjoint(x)));
}

/* The factors are applied one by one, since forming the pseudo-inverse would spoil the residual. */
static jw_array least_squares(linear_system system, jw_array tolerance)
{
    static const gradient_rule rule = {through_least_squares, {READS_ALL, READS_OPERANDS}};
    linear_system square = shortened(system);
    singular_parts parts = inverted_parts(square.a, tolerance);
    jw_array x = recomposed(parts.u, parts.values, jw_matmul(parts.vh, square.b));
    return with_rule(x, &rule, 0, OPERANDS, (jw_array[]){system.a, system.b, tolerance});
}

jw_array(jw_lstsq)(jw_array a, jw_array b, jw_array rtol)
{
    enter(__func__);
    linear_system system = system_of(as_matrices(a), b);
    return leave(as_solution_of(system, least_squares(system, tolerance_for(system.a, rtol))));
}
