/* Determinants, from the diagonal of an LU factorisation. */
#include "ops/linalg/linalg.h"

/* The operands of each rule here. The parity is the sign of the rows' order. */
enum { MATRIX, FACTORS, ROWS, PARITY, OPERANDS };

static void find_operands(jw_array x, jw_array *operands)
{
    operands[MATRIX] = as_square_matrices(x);
    solution lu = factorise(METHOD_LU, 0, operands[MATRIX]);
    operands[FACTORS] = lu.at[WORKED];
    operands[ROWS] = lu.at[VALUES];
    operands[PARITY] = jw_squeeze(lu.at[LEFT], jw_along(-2, -1));
}

static jw_array signed_product(const jw_array *operands, jw_array terms)
{
    return jw_mul(jw_prod(terms, jw_along(-1)), as_dtype(operands[PARITY], jw_dtype_of(terms)));
}

/* Adding zero turns -0 into 0. */
static jw_array sign_of(const jw_array *operands)
{
    return jw_add(signed_product(operands, jw_sign(jw_diagonal(operands[FACTORS], 0))), 0);
}

static jw_array log_of(const jw_array *operands)
{
    return jw_sum(jw_log(jw_abs(jw_diagonal(operands[FACTORS], 0))), jw_along(-1));
}

/* Each gradient is the inverse's adjoint, times a number for each matrix. */
static jw_array times_inverse(const jw_array *operands, jw_array multiplier)
{
    i64 order = jw_dim(operands[MATRIX], -1);
    factored by = {operands[MATRIX], operands[FACTORS], operands[ROWS]};
    jw_array inverse = solve_factored(by, identity_beside(array_of(by.a), order, order), true);
    return jw_mul(jw_expand_dims(jw_expand_dims(multiplier, -1), -1), inverse);
}

/* ---- jw_det ---- */

static jw_array determinant(const jw_array *operands);

/* The gradient is a polynomial in the pivots, so a pivot of zero may give way to a negligible one.
 */
static jw_array without_zero_pivots(jw_array factors)
{
    i64 order = jw_dim(factors, -1);
    jw_array size = jw_max(jw_abs(jw_triu(factors, 0)), jw_along_keep(-2, -1));
    jw_array negligible = jw_mul(jw_where(size, size, 1), jw_finfo(jw_dtype_of(size)).eps);
    jw_array is_pivot = as_dtype(identity_beside(array_of(factors), order, order), JW_BOOL);
    return jw_where(jw_logical_and(is_pivot, jw_eq(factors, 0)), negligible, factors);
}

static jw_array through_determinant(const operation *s, int which, jw_array g)
{
    if (which != MATRIX || jw_size(s->operands[MATRIX]) == 0)
        return JW_NONE;
    jw_array nearby[] = {s->operands[MATRIX], without_zero_pivots(s->operands[FACTORS]),
                         s->operands[ROWS], s->operands[PARITY]};
    return times_inverse(nearby, jw_mul(g, conjugated(determinant(nearby))));
}

/* The product is exact for small integers, but may leave the range on its way. */
static jw_array determinant(const jw_array *operands)
{
    static const gradient_rule rule = {through_determinant, {READS_SECOND | READS_FURTHER}};
    jw_array product = signed_product(operands, jw_diagonal(operands[FACTORS], 0));
    jw_array is_in_range = jw_logical_and(jw_isfinite(product), jw_ne(product, 0));
    jw_array by_logs = jw_mul(sign_of(operands), jw_exp(log_of(operands)));
    return with_rule(jw_where(is_in_range, product, by_logs), &rule, 0, OPERANDS, operands);
}

jw_array jw_det(jw_array x)
{
    jw_array operands[OPERANDS];
    enter(__func__);
    find_operands(x, operands);
    return leave(determinant(operands));
}

/* ---- jw_slogdet ---- */

static jw_array through_log(const operation *s, int which, jw_array g)
{
    return which == MATRIX ? times_inverse(s->operands, g) : JW_NONE;
}

/* Only a complex sign can move, and only along its circle. */
static jw_array through_sign(const operation *s, int which, jw_array g)
{
    if (which != MATRIX || !is_complex(jw_dtype_of(s->y)))
        return JW_NONE;
    jw_array turn = jw_mul(g, jw_conj(s->y));
    return times_inverse(s->operands, jw_sub(turn, jw_real(turn)));
}

jw_status jw_slogdet(jw_array x, jw_array *sign, jw_array *log_of_magnitude)
{
    static const gradient_rule sign_rule = {through_sign,
                                            {READS_SECOND | READS_FURTHER | READS_RESULT}};
    static const gradient_rule log_rule = {through_log, {READS_SECOND | READS_FURTHER}};
    jw_array operands[OPERANDS];
    enter(__func__);
    find_operands(x, operands);
    jw_array results[] = {with_rule(sign_of(operands), &sign_rule, 0, OPERANDS, operands),
                          with_rule(log_of(operands), &log_rule, 0, OPERANDS, operands)};
    return leave_with_results(LENGTH(results), results, (jw_array *[]){sign, log_of_magnitude});
}
