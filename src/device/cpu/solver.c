#include "device/cpu/solver.h"

#include "device/cpu/lapack.h"
#include "device/cpu/solver_workers.h"
#include "device/grid.h"

static bool solve_large(const solver_workers *workers, const solver_task *task, u64 matrix)
{
    bool is_solved = lapack_solve(task, matrix, INVERT_PIVOTS);
    if (task->shape.method != METHOD_LU || !workers->has_subnormal_pivot(task, matrix))
        return is_solved && !workers->has_bad_diagonal(task, matrix);
    for (u64 part = 0; part < loaders_of_matrix(task); part++)
        workers->load_part(task, matrix * loaders_of_matrix(task) + part);
    return lapack_solve(task, matrix, DIVIDE_BY_PIVOTS);
}

void cpu_solve_batch(const solver_task *task, int threads)
{
    static const solver_workers *const by_type[] = {&solver_workers_f32, &solver_workers_f64,
                                                    &solver_workers_c64, &solver_workers_c128};
    const solver_shape *shape = &task->shape;
    const solver_workers *workers = by_type[shape->type];
    if (shape->is_small) {
        run_blocks(workers->solve_small, task, pieces(shape->count, SMALL_MATRICES_IN_A_BLOCK),
                   threads);
        return;
    }
    run_blocks(workers->load_part, task, shape->count * loaders_of_matrix(task), threads);
    for (u64 matrix = 0; matrix < shape->count; matrix++)
        if (!solve_large(workers, task, matrix))
            note_failure(task, matrix);
}
