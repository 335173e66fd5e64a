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

/* The product is exact for small integers, but may leave the range on its way. */
static jw_array value_of(const jw_array *operands)
{
    jw_array product = signed_product(operands, jw_diagonal(operands[FACTORS], 0));
    jw_array is_in_range = jw_logical_and(jw_isfinite(product), jw_ne(product, 0));
    return jw_where(is_in_range, product, jw_mul(sign_of(operands), jw_exp(log_of(operands))));
}

static jw_array identity_for(const jw_array *operands)
{
    i64 order = jw_dim(operands[MATRIX], -1);
    return identity_beside(array_of(operands[MATRIX]), order, order);
}

static jw_array for_each_matrix(jw_array numbers)
{
    return jw_expand_dims(jw_expand_dims(numbers, -1), -1);
}

/* ---- Cofactors ---- */

/* The cofactors of U, over the product of its pivots that are not zero. `inverse` is that of U's
 * transpose, with ones in the place of the zeros.
 *
 * If there are zeros, the cofactors have rank one at most. The last zero's column of `inverse` and
 * the first zero's row are null vectors of U. Their outer product is scaled by the elements that
 * link each zero to the next, of which one vanishes if U has lost more than one rank. */
static jw_array scaled_cofactors(jw_array inverse, jw_array pivots)
{
    jw_array is_zero = jw_cast(jw_eq(pivots, 0), JW_I32);
    jw_array number = jw_mul(jw_cumsum(is_zero, -1), is_zero); /* among the zeros, from 1 */
    jw_array of_row = jw_expand_dims(number, -1), of_column = jw_expand_dims(number, -2);
    jw_array zeros = jw_max(of_row, jw_along_keep(-2));
    jw_array is_link = jw_logical_and(of_column, jw_eq(of_row, jw_add(of_column, 1)));
    jw_array links = jw_prod(jw_where(is_link, inverse, 1), jw_along_keep(-2, -1));
    jw_array column = jw_sum(jw_where(jw_eq(of_column, zeros), inverse, 0), jw_along_keep(-1));
    jw_array row = jw_sum(jw_where(jw_eq(of_row, 1), inverse, 0), jw_along_keep(-2));
    return jw_where(zeros, jw_mul(jw_mul(links, column), row), inverse);
}

static jw_array is_zero_pivot(const jw_array *operands)
{
    return jw_logical_and(identity_for(operands), jw_eq(operands[FACTORS], 0));
}

static jw_array regular_factors(const jw_array *operands)
{
    return jw_where(is_zero_pivot(operands), 1, operands[FACTORS]);
}

/* This needs an inverse, so a singular matrix gets NaNs, unless its cofactors went unused. */
static jw_array through_cofactors(const operation *s, int which, jw_array g)
{
    if (which != MATRIX)
        return JW_NONE;
    jw_axes matrix = jw_along_keep(-2, -1);
    factored by = {s->operands[MATRIX], regular_factors(s->operands), s->operands[ROWS]};
    jw_array c = conjugated(s->y), inverse = solve_factored(by, identity_for(s->operands), true);
    jw_array found = jw_sub(jw_mul(jw_sum(jw_mul(g, c), matrix), inverse),
                            jw_matmul(inverse, jw_matmul(jw_transpose(g), c)));
    jw_array is_singular = jw_any(is_zero_pivot(s->operands), matrix);
    return jw_where(jw_logical_and(is_singular, jw_any(g, matrix)), NAN, found);
}

static jw_array cofactors(const jw_array *operands)
{
    static const gradient_rule rule = {through_cofactors,
                                       {READS_SECOND | READS_FURTHER | READS_RESULT}};
    jw_array regular = regular_factors(operands), turned = jw_transpose(regular);
    jw_array product = value_of((jw_array[]){[FACTORS] = regular, [PARITY] = operands[PARITY]});
    jw_array inverse = substitute(BY_LOWER, turned, identity_for(operands));
    jw_array of_upper = scaled_cofactors(inverse, jw_diagonal(operands[FACTORS], 0));
    jw_array of_matrix =
        with_rows_put_back(substitute(BY_UPPER | UNIT_UPPER, turned, of_upper), operands[ROWS]);
    return with_rule(scale(of_matrix, for_each_matrix(product)), &rule, 0, OPERANDS, operands);
}

/* ---- jw_det ---- */

static jw_array through_determinant(const operation *s, int which, jw_array g)
{
    if (which != MATRIX || jw_size(s->operands[MATRIX]) == 0)
        return JW_NONE;
    return jw_mul(for_each_matrix(g), conjugated(cofactors(s->operands)));
}

jw_array jw_det(jw_array x)
{
    static const gradient_rule rule = {through_determinant, {READS_SECOND | READS_FURTHER}};
    jw_array operands[OPERANDS];
    enter(__func__);
    find_operands(x, operands);
    return leave(with_rule(value_of(operands), &rule, 0, OPERANDS, operands));
}

/* ---- jw_slogdet ---- */

/* Each gradient is the inverse's adjoint, times a number for each matrix. */
static jw_array times_inverse(const jw_array *operands, jw_array multiplier)
{
    factored by = {operands[MATRIX], operands[FACTORS], operands[ROWS]};
    return jw_mul(for_each_matrix(multiplier), solve_factored(by, identity_for(operands), true));
}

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
