/* What the functions of jitweld_linalg.h share.
 *
 * Each is a composition around calls of the solvers, which refuse to be differentiated. One that
 * has a gradient therefore gives its result a rule of its own, with `with_rule`. */
#pragma once

#include <inttypes.h>
#include <jitweld_linalg.h>
#include <math.h>

#include "autodiff/rules.h"
#include "device/solvers/task.h"

/* ---- calls/solver.c: the matrices have a solver's dtype, or are an error value ---- */

/* Each result is a batch of matrices, as device/solvers/task.h describes them. */
typedef struct {
    jw_array at[SOLVER_RESULTS];
    jw_array transposed; /* of a square WORKED; this is how it lies */
} solution;

solution factorise(solver_method method, u32 options, jw_array x);

static inline u32 options_for(jw_basis basis, bool wants_vectors)
{
    return !wants_vectors ? 0 : basis == JW_COMPLETE ? WITH_VECTORS | SQUARE_LEFT : WITH_VECTORS;
}

/* Both have the same batch. */
solution call_substitution(u32 options, jw_array triangles, jw_array b);

/* Whether our own kernels would take matrices like these, and no library. */
bool is_small_task(solver_method method, u32 options, const node *x);

/* ---- matrices.c ---- */

/* These check a user's array, and give it the dtype that solvers work in. */
jw_array as_matrices(jw_array x);
jw_array as_square_matrices(jw_array x);

/* a @ x = b, checked and in one dtype. A vector b has become a column. */
typedef struct {
    jw_array a, b;
    bool is_vector;
} linear_system;

/* `a` has been through one of the two above. On failure both arrays are error values. */
linear_system system_of(jw_array a, jw_array b);
jw_array as_solution_of(linear_system system, jw_array x);

static inline extents batch_of_matrices(const node *x) { return (extents){x->rank - 2, x->dim}; }

/* The batch to which those of both broadcast. */
jw_status common_batch(jw_shape *batch, jw_array a, jw_array b);
jw_array with_batch(jw_array x, jw_shape batch);

jw_array adjoint(jw_array x);
jw_array identity_beside(const node *like, i64 rows, i64 columns); /* with its dtype and device */
jw_array corner(jw_array x, i64 rows, i64 columns);                /* the top left one */
jw_array as_vectors(jw_array columns);

/* left @ diag(values) @ right */
jw_array recomposed(jw_array left, jw_array values, jw_array right);

/* The same value, whose gradient reaches the operands by this rule alone. */
jw_array with_rule(jw_array value, const gradient_rule *rule, u32 options, u32 count,
                   const jw_array *operands);

/* ---- triangular.c ---- */

/* `options` are a substitution's. The batches broadcast, and there is no gradient. */
jw_array substitute(u32 options, jw_array triangles, jw_array b);

/* For one triangle, with a gradient. */
jw_array solve_triangular(u32 options, jw_array a, jw_array b);

/* ---- lu.c ---- */

/* A square matrix, and the results of its METHOD_LU. */
typedef struct {
    jw_array a, factors, rows;
} factored;

/* Undoes a factorisation's order of the rows. */
jw_array with_rows_put_back(jw_array b, jw_array rows);

/* Solves by the matrix or by its adjoint, with gradients for it and for b. */
jw_array solve_factored(factored by, jw_array b, bool by_adjoint);

/* ---- spectra.c ---- */

typedef struct {
    jw_array u, values, vh;
} singular_parts;

/* `options` are those of METHOD_SVD, but x may have any shape. The values have a gradient. */
singular_parts decompose_singular(jw_array x, u32 options);
