/* Workloads that read or write at random indices. */
#include <stdlib.h>

#include "workload.h"

enum { TABLE, INDICES, VALUES };

static int64_t index_at(const trial *run, int64_t i)
{
    return (int64_t)input_at(&run->in[INDICES], i);
}

/* ---- gather: as many rows as the table has ------------------------------------------------ */

static void gather_prepare(trial *run)
{
    add_input(run, TABLE, jw_dims(run->variant.rows, run->variant.columns));
    add_indices(run, INDICES, run->variant.rows, run->variant.rows);
}

static outputs gather_step(trial *run)
{
    return (outputs){1, {jw_take(run->in[TABLE].array, run->in[INDICES].array, 0)}};
}

static double gather_at(const trial *run, int64_t i)
{
    int64_t columns = run->variant.columns;
    return input_at(&run->in[TABLE], index_at(run, i / columns) * columns + i % columns);
}

static void gather_check(trial *run) { check_step(run, 0, gather_at); }

const workload gather_workload = {
    .name = "gather",
    MATRIX_OF(1 << 18, 256),
    .prepare = gather_prepare,
    .step = gather_step,
    .check = gather_check,
};

/* ---- scatter_add and scatter_add_flat: rows or scalars, into a shorter table --------------- */

static void scatter_prepare(trial *run, jw_shape values, int64_t values_for_each_slot)
{
    jw_shape table = values;
    table.dim[0] = (values.dim[0] + values_for_each_slot - 1) / values_for_each_slot;
    add_input(run, TABLE, table);
    add_indices(run, INDICES, values.dim[0], table.dim[0]);
    add_input(run, VALUES, values);
}

static void scatter_rows_prepare(trial *run)
{
    scatter_prepare(run, jw_dims(run->variant.rows, run->variant.columns), 4);
}

static void scatter_flat_prepare(trial *run)
{
    scatter_prepare(run, jw_dims(run->variant.size), 64);
}

static outputs scatter_step(trial *run)
{
    const input *in = run->in;
    return (outputs){
        1, {jw_scatter(in[TABLE].array, in[INDICES].array, 0, JW_COMBINE_ADD, in[VALUES].array)}};
}

static void scatter_check(trial *run)
{
    host_copy actual = download(take_step(run).array[0]);
    int64_t rows = jw_size(run->in[INDICES].array), columns = jw_size(run->in[VALUES].array) / rows;
    double *added = allocate((size_t)actual.count, sizeof *added);
    for (int64_t row = 0; row < rows; row++) {
        double *slot = added + index_at(run, row) * columns;
        for (int64_t j = 0; j < columns; j++)
            slot[j] += input_at(&run->in[VALUES], row * columns + j);
    }
    for (int64_t i = 0; i < actual.count; i++)
        expect_near(&actual, i, input_at(&run->in[TABLE], i) + added[i], 0);
    free(added);
    discard(actual);
}

const workload scatter_add_workload = {
    .name = "scatter_add",
    MATRIX_OF(1 << 18, 256),
    .prepare = scatter_rows_prepare,
    .step = scatter_step,
    .check = scatter_check,
};

const workload scatter_add_flat_workload = {
    .name = "scatter_add_flat",
    VECTOR_OF(1 << 26),
    .prepare = scatter_flat_prepare,
    .step = scatter_step,
    .check = scatter_check,
};
