/* Workloads in which each result depends on the whole of a long vector. */
#include <inttypes.h>

#include "report.h"
#include "workload.h"

static void vector_prepare(trial *run) { add_input(run, 0, jw_dims(run->variant.size)); }

/* ---- sort --------------------------------------------------------------------------------- */

static outputs sort_step(trial *run)
{
    return (outputs){1, {jw_sort(run->in[0].array, 0, JW_ASCENDING)}};
}

/* Sorting on the host would be slow. It is enough that the values ascend and are the input's, which
 * a sum of their hashes shows in any order. */
static void sort_check(trial *run)
{
    host_copy sorted = download(take_step(run).array[0]);
    uint64_t difference = 0;
    for (int64_t i = 0; i < run->variant.size; i++) {
        if (i > 0 && !(copy_at(&sorted, i - 1) <= copy_at(&sorted, i)))
            give_up("wrong result: element %" PRId64 " is less than the one before it", i);
        difference += hash_of(copy_at(&sorted, i)) - hash_of(input_at(&run->in[0], i));
    }
    if (difference != 0)
        give_up("wrong result: the sorted values are not those of the input");
    discard(sorted);
}

const workload sort_workload = {
    .name = "sort",
    VECTOR_OF(1 << 26),
    .prepare = vector_prepare,
    .step = sort_step,
    .check = sort_check,
};

/* ---- cumsum ------------------------------------------------------------------------------- */

static outputs cumsum_step(trial *run) { return (outputs){1, {jw_cumsum(run->in[0].array, 0)}}; }

static void cumsum_check(trial *run)
{
    host_copy totals = download(take_step(run).array[0]);
    double total = 0;
    for (int64_t i = 0; i < run->variant.size; i++) {
        total += input_at(&run->in[0], i);
        expect_near(&totals, i, total, 0);
    }
    discard(totals);
}

const workload cumsum_workload = {
    .name = "cumsum",
    VECTOR_OF(1 << 26),
    .prepare = vector_prepare,
    .step = cumsum_step,
    .check = cumsum_check,
};
