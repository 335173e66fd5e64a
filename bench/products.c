/* A product large enough for the vendor's BLAS. */
#include "workload.h"

static void matmul_prepare(trial *run)
{
    add_input_between(run, 0, jw_dims(run->variant.rows, run->variant.columns), -1, 1);
    add_input_between(run, 1, jw_dims(run->variant.columns, run->variant.rows), -1, 1);
}

static outputs matmul_step(trial *run)
{
    return (outputs){1, {jw_matmul(run->in[0].array, run->in[1].array)}};
}

static double matmul_at(const trial *run, int64_t i)
{
    int64_t side = run->variant.rows, depth = run->variant.columns;
    double sum = 0;
    for (int64_t k = 0; k < depth; k++)
        sum += input_at(&run->in[0], i / side * depth + k) *
               input_at(&run->in[1], k * side + i % side);
    return sum;
}

static void matmul_check(trial *run) { check_step(run, 10, matmul_at); }

const workload matmul_workload = {
    .name = "matmul",
    MATRIX_OF(4096, 4096),
    .prepare = matmul_prepare,
    .step = matmul_step,
    .check = matmul_check,
};
