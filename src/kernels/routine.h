/* Routines are the kernels that fuse with nothing: they have no program, read dense arrays, and are
 * built with the library. The order of their arithmetic follows from shapes and indices alone. */
#pragma once

#include "kernels/op_table.h"
#include "kernels/portable.h"

/* A record is a u64: a key in its upper half, and anything in its lower. */
typedef enum {
    ROUTINE_SORT,    /* `count` records, stably, by the low `bits` of their keys */
    ROUTINE_SCAN,    /* running sums or products along the axis */
    ROUTINE_COMBINE, /* for each of `count` sorted records: output[key] op= input[lower half] */
    ROUTINE_ASSIGN   /* likewise, but only the last record of each key counts, and it overwrites */
} routine_kind;

typedef struct {
    u8 kind, op, type, element_size, bits;
    u64 outer, length, inner; /* the output's shape: before, along and after its axis */
    u64 count;                /* also the input's length along that axis */
    const void *input;        /* in combining, NULL if the lower halves are the values themselves */
    const u64 *records;
    void *output;
    void *scratch;
    u64 scratch_bytes;
} routine;

/* A worker combines this many records, for one column. */
enum { CHUNK = 32 };

HOST_TOO u64 chunks_in(const routine *work) { return (work->count + CHUNK - 1) / CHUNK; }

/* A run of equal keys may span chunks, so each chunk leaves its last run to another pass. The
 * scratch memory takes a record for each chunk, and then these runs' totals. */
HOST_TOO u64 *carried_records(const routine *work) { return (u64 *)work->scratch; }
HOST_TOO void *carried_totals(const routine *work)
{
    return carried_records(work) + chunks_in(work);
}

/* Columns that a worker scans side by side. */
enum { SCAN_LANES = ON_GPU ? 1 : 16 };

HOST_TOO u64 scan_strips(const routine *work)
{
    return (work->inner + SCAN_LANES - 1) / SCAN_LANES;
}

HOST_TOO u64 workers_for(const routine *work)
{
    return work->outer *
           (work->kind == ROUTINE_SCAN ? scan_strips(work) : chunks_in(work) * work->inner);
}
