/* This file is compiled once for each NUMBER. */
#include "device/cpu/solver_workers.h"

#include <math.h>

#include "device/solvers/team.h"

typedef _Complex float c64;
typedef _Complex double c128;
typedef NUMBER number;
typedef __typeof__(__real__(number) 0) real;

INLINE real real_part(number x) { return __real__ x; }
INLINE real imaginary_part(number x) { return (real)__builtin_cimag(x); }

INLINE number conjugate(number x)
{
    return sizeof(number) == sizeof(real) ? x : (number)__builtin_conj(x);
}

INLINE void meet(void) {}
INLINE bool in_any_team(bool holds) { return holds; }

#include "device/solvers/workers.inc"

static void solve_block(const void *context, u64 block)
{
    const solver_task task = *(const solver_task *)context;
    u64 first = block * SMALL_MATRICES_IN_A_BLOCK;
    for (u64 which = first; which < first + SMALL_MATRICES_IN_A_BLOCK && which < task.shape.count;
         which++) {
        void *results[SOLVER_RESULTS];
        for (int result = 0; result < SOLVER_RESULTS; result++)
            results[result] = result_of(&task, result, which);
        solve_small((team){0, 1}, &task, which, results, task.shape.method);
    }
}

static void load_block(const void *context, u64 block) { load_part(context, block); }

static bool inspect_diagonal(const solver_task *task, u64 which)
{
    for (i64 i = 0; i < task->shape.rows; i++)
        if (has_bad_diagonal(task, which, i))
            return true;
    return false;
}

static bool inspect_pivots(const solver_task *task, u64 which)
{
    const number *factors = (const number *)result_of(task, WORKED, which);
    for (i64 i = 0; i < diagonal_length(&task->shape); i++) {
        real size = rough_size(factors[i * (task->shape.rows + 1)]);
        if (fpclassify(size) == FP_SUBNORMAL)
            return true;
    }
    return false;
}

const solver_workers PASTE(solver_workers_, NUMBER) = {solve_block, load_block, inspect_diagonal,
                                                       inspect_pivots};
