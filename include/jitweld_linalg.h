/* Linear algebra, with the meanings of the Python Array API standard. <jitweld.h> does not include
 * this header, and has the products, diagonals and traces. See docs/linalg.md.
 *
 * Matrices are the last two axes, and the others are a batch. They may be real or complex. Solvers
 * take halves as f32, and integers and bool as the default float. A matrix that is singular or not
 * positive definite, or does not converge, is reported by the next call that waits, as
 * JW_ERR_MATRIX. Of a function's several results, any may be NULL. */
#ifndef JITWELD_LINALG_H
#define JITWELD_LINALG_H

#include "jitweld.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Only that triangle of a matrix is read. A unit one counts as having ones on its diagonal. */
typedef enum { JW_LOWER = 0x800, JW_UPPER, JW_UNIT_LOWER, JW_UNIT_UPPER } jw_triangle;

/* ---- Linear systems ----------------------------------------------------------------------- */

/* The x for which a @ x is b. A b with one axis is a vector; any other is matrices, whose batch
 * broadcasts with that of a. */
jw_array jw_solve(jw_array a, jw_array b);
jw_array jw_solve_triangular(jw_array a, jw_array b, jw_triangle triangle);

/* The same, from what jw_lu or jw_cholesky gave. */
jw_array jw_lu_solve(jw_array rows, jw_array lower, jw_array upper, jw_array b);
jw_array jw_cholesky_solve(jw_array triangular, jw_array b, jw_triangle triangle);

jw_array jw_inv(jw_array x);
jw_array jw_matrix_power(jw_array x, int64_t n); /* keeps the dtype, unless n is negative */

/* A singular matrix is no error here: it has a sign of 0, and a logarithm of minus infinity. */
jw_array jw_det(jw_array x);
jw_status jw_slogdet(jw_array x, jw_array *sign, jw_array *log_of_magnitude);

/* Singular values up to `rtol` times the greatest count as zero. It broadcasts to the batch, and
 * JW_NONE stands for the dtype's epsilon times the longer side. jw_lstsq gives the shortest x that
 * brings a @ x closest to b. A rank is an i64, and is -1 if the matrix is not finite. */
jw_array jw_lstsq(jw_array a, jw_array b, jw_array rtol);
jw_array jw_pinv(jw_array x, jw_array rtol);
jw_array jw_matrix_rank(jw_array x, jw_array rtol);

/* ---- Factorisations ----------------------------------------------------------------------- */

/* Of a Hermitian x: the lower L for which x is L @ L^H, or the upper U for which it is U^H @ U. */
jw_array jw_cholesky(jw_array x, jw_triangle triangle);

/* Row i of lower @ upper is row rows[i] of x, which may have any shape and rank. The rows are i64,
 * and `lower` has ones on its diagonal. It has no gradient. */
jw_status jw_lu(jw_array x, jw_array *rows, jw_array *lower, jw_array *upper);

/* Whether orthonormal factors have only as many vectors as x's shorter side, or are square. */
typedef enum { JW_REDUCED = 0x900, JW_COMPLETE } jw_basis;

/* x is q @ r. It has no gradient. */
jw_status jw_qr(jw_array x, jw_basis basis, jw_array *q, jw_array *r);

/* x is u @ diag(values) @ vh, and the values descend. Only they have a gradient. */
jw_status jw_svd(jw_array x, jw_basis basis, jw_array *u, jw_array *values, jw_array *vh);
jw_array jw_svdvals(jw_array x);

/* Of a Hermitian x, whose lower triangle is read. The values are real and ascend, and only they
 * have a gradient. The vectors are columns. */
jw_status jw_eigh(jw_array x, jw_array *values, jw_array *vectors);
jw_array jw_eigvalsh(jw_array x);

/* Of any square x. Both results are complex, in no particular order, and have no gradient. */
jw_status jw_eig(jw_array x, jw_array *values, jw_array *vectors);
jw_array jw_eigvals(jw_array x);

/* ---- Norms and cross products ------------------------------------------------------------- */

/* sum(|x|^order)^(1 / order). Order 0 counts what is not zero, and the infinities give the greatest
 * and the least magnitude. Norms are real, and their gradient at zero is 0. */
jw_array jw_vector_norm(jw_array x, jw_axes axes, double order);

typedef enum {
    JW_NORM_FROBENIUS = 0xa00,
    JW_NORM_NUCLEAR, /* the sum of the singular values */
    JW_NORM_1,       /* the greatest sum of a column's magnitudes */
    JW_NORM_2,       /* the greatest singular value */
    JW_NORM_INF,     /* the greatest sum of a row's magnitudes */
    JW_NORM_MINUS_1, /* these three take the least instead */
    JW_NORM_MINUS_2,
    JW_NORM_MINUS_INF
} jw_norm;
jw_array jw_matrix_norm(jw_array x, jw_norm norm);

/* Along an axis of length 3, counted in each on its own. The others broadcast. */
jw_array jw_cross(jw_array a, jw_array b, int axis);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

/* A C number may stand for the tolerance. */
#ifndef JW_NO_SUGAR
#define jw_lstsq(a, b, rtol) jw_lstsq(a, b, JW_ARG_(rtol))
#define jw_pinv(x, rtol) jw_pinv(x, JW_ARG_(rtol))
#define jw_matrix_rank(x, rtol) jw_matrix_rank(x, JW_ARG_(rtol))
#endif

#endif
