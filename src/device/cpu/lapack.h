/* OpenBLAS's LAPACK, loaded on first need. */
#pragma once

#include <jitweld.h>

#include "device/solvers/task.h"

/* Its parallel LU recurses a few times, with up to half a megabyte in each frame. */
enum { LAPACK_STACK_BYTES = 7 << 20 };

/* Loads it, and gives the file's path. The others need this to have succeeded. */
jw_status find_lapack(const char **path);

jw_status lapack_measure(const solver_task *task, size_t *workspace_bytes);

/* OpenBLAS's own LU multiplies by a pivot's reciprocal, which is infinite if that is subnormal.
 * LAPACK's plain one is slower, but then divides. */
typedef enum { INVERT_PIVOTS, DIVIDE_BY_PIVOTS } pivot_use;

/* Works on one matrix that has been loaded. False if it is indefinite, or did not converge. */
bool lapack_solve(const solver_task *task, u64 matrix, pivot_use pivots);
