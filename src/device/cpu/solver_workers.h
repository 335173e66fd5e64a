/* The CPU's builds of solvers/workers.inc, one for each type of number. */
#pragma once

#include "device/cpu/team.h"
#include "device/solvers/task.h"

enum { SMALL_MATRICES_IN_A_BLOCK = 64 };

/* The context of a block is the solver_task. */
typedef struct {
    block_task *solve_small, *load_part;
    bool (*has_bad_diagonal)(const solver_task *task, u64 matrix);
    bool (*has_subnormal_pivot)(const solver_task *task, u64 matrix);
} solver_workers;

extern const solver_workers solver_workers_f32, solver_workers_f64, solver_workers_c64,
    solver_workers_c128;
