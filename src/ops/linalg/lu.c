/* LU, and the general systems and inverses that are solved by it. */
#include "ops/linalg/linalg.h"

/* ---- Solving ---- */

/* `rows` is a column for each matrix. */
static jw_array with_rows_taken(jw_array b, jw_array rows)
{
    jw_shape batch;
    if (common_batch(&batch, b, rows) != JW_OK)
        return failure();
    return jw_take_along_axis(with_batch(b, batch), with_batch(rows, batch), -2);
}

jw_array with_rows_put_back(jw_array b, jw_array rows)
{
    return with_rows_taken(b, jw_argsort(rows, -2, JW_ASCENDING));
}

static jw_array apply_factors(factored by, jw_array b, bool by_adjoint)
{
    const u32 both = BY_LOWER | BY_UPPER;
    if (!by_adjoint)
        return substitute(both | UNIT_LOWER, by.factors, with_rows_taken(b, by.rows));
    return with_rows_put_back(substitute(both | UNIT_UPPER, adjoint(by.factors), b), by.rows);
}

enum { MATRIX, SIDES, FACTORS, ROWS, OPERANDS };

static jw_array through_solve(const operation *s, int which, jw_array g)
{
    if (which > SIDES)
        return JW_NONE;
    bool by_adjoint = s->how.op;
    factored by = {s->operands[MATRIX], s->operands[FACTORS], s->operands[ROWS]};
    jw_array of_b = solve_factored(by, g, !by_adjoint);
    if (which == SIDES)
        return of_b;
    return jw_neg(by_adjoint ? jw_matmul(s->y, adjoint(of_b)) : jw_matmul(of_b, adjoint(s->y)));
}

jw_array solve_factored(factored by, jw_array b, bool by_adjoint)
{
    static const gradient_rule rule = {
        through_solve, {READS_FURTHER | READS_RESULT, READS_FURTHER}, .rounds = true};
    return with_rule(apply_factors(by, b, by_adjoint), &rule, by_adjoint, OPERANDS,
                     (jw_array[]){by.a, b, by.factors, by.rows});
}

jw_array jw_solve(jw_array a, jw_array b)
{
    enter(__func__);
    linear_system system = system_of(as_square_matrices(a), b);
    solution lu = factorise(METHOD_LU, 0, system.a);
    factored by = {system.a, lu.at[WORKED], lu.at[VALUES]};
    return leave(as_solution_of(system, solve_factored(by, system.b, false)));
}

/* ---- Inverses and powers ---- */

static jw_array through_inverse(const operation *s, int which, jw_array g)
{
    (void)which;
    jw_array side = adjoint(s->y);
    return jw_neg(jw_matmul(jw_matmul(side, g), side));
}

/* The transpose's inverse comes out column-major, which is this one's in row-major order. */
static jw_array inverse(jw_array x)
{
    const node *value = array_of(x);
    solution lu = factorise(METHOD_LU, 0, jw_transpose(x));
    if (!value)
        return failure();
    jw_array columns = indices_along(shape_of(value), value->rank - 1, value->device);
    jw_array permutation = jw_cast(jw_eq(lu.at[VALUES], columns), value->dtype);
    return call_substitution(BY_LOWER | UNIT_LOWER | BY_UPPER, lu.at[WORKED], permutation)
        .transposed;
}

jw_array jw_inv(jw_array x)
{
    static const gradient_rule rule = {through_inverse, {READS_RESULT}};
    enter(__func__);
    x = as_square_matrices(x);
    return leave(with_rule(inverse(x), &rule, 0, 1, &x));
}

static jw_array matrix_power(jw_array x, i64 n)
{
    if (is_error_value(as_square_matrices(x)))
        return failure();
    if (n == 0)
        return jw_broadcast(identity_beside(array_of(x), jw_dim(x, -1), jw_dim(x, -1)),
                            jw_shape_of(x));
    u64 exponent = n < 0 ? -(u64)n : (u64)n;
    jw_array base = n < 0 ? jw_inv(x) : x, power = jw_copy(base);
    for (int bit = 62 - __builtin_clzl(exponent); bit >= 0; bit--) {
        power = jw_matmul(power, power);
        power = exponent >> bit & 1 ? jw_matmul(power, base) : power;
    }
    return power;
}

jw_array jw_matrix_power(jw_array x, int64_t n)
{
    enter(__func__);
    return leave(matrix_power(x, n));
}

/* ---- The factors themselves ---- */

jw_status jw_lu(jw_array x, jw_array *rows, jw_array *lower, jw_array *upper)
{
    enter(__func__);
    x = as_matrices(x);
    solution lu = factorise(METHOD_LU, 0, x);
    i64 m = jw_dim(x, -2), n = jw_dim(x, -1), k = m < n ? m : n;
    jw_array below = jw_tril(corner(lu.at[WORKED], m, k), -1);
    jw_array results[] = {jw_cast(as_vectors(lu.at[VALUES]), JW_I64),
                          jw_add(below, identity_beside(array_of(x), m, k)),
                          jw_triu(corner(lu.at[WORKED], k, n), 0)};
    return leave_with_results(LENGTH(results), results, (jw_array *[]){rows, lower, upper});
}

static jw_status check_factors(jw_array rows, jw_array lower, jw_array upper)
{
    const node *order = array_of(rows), *left = array_of(lower), *right = array_of(upper);
    if (!order || !left || !right)
        return not_ok(error_latest_status());
    if (!same_extents(shape_of(left), shape_of(right)) ||
        !same_extents(shape_of(order), (extents){left->rank - 1, left->dim}))
        return fail(JW_ERR_SHAPE,
                    "rows of shape %s and factors of shapes %s and %s are not from one jw_lu",
                    name_shape(shape_of(order)).text, name_shape(shape_of(left)).text,
                    name_shape(shape_of(right)).text);
    return JW_OK;
}

static jw_array lu_solve(jw_array rows, jw_array lower, jw_array upper, jw_array b)
{
    linear_system first = system_of(as_square_matrices(lower), b);
    if (check_factors(rows, first.a, upper) != JW_OK)
        return failure();
    jw_array halfway = solve_triangular(BY_LOWER | UNIT_LOWER, first.a,
                                        with_rows_taken(first.b, jw_expand_dims(rows, -1)));
    return as_solution_of(first, jw_solve_triangular(upper, halfway, JW_UPPER));
}

jw_array jw_lu_solve(jw_array rows, jw_array lower, jw_array upper, jw_array b)
{
    enter(__func__);
    return leave(lu_solve(rows, lower, upper, b));
}
