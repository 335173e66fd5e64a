/* Reductions. A thread keeps one running total for each lane of a pack; the totals are then
 * combined in a fixed tree. The order depends on the skeleton and the domain's shape alone. */
#pragma once

#include "kernels/cursor.h"

INLINE void accumulate(cell *totals, const cell *in, const cursor *at, scalar_function *combine)
{
    EACH_PACK (p) {
        if (ON_GPU && CELL_BITS == 64 && at->form.one_trip && at->spots[p].live == 0)
            continue; /* which spares the GPU two selections for each lane; a loop is better
                         unbroken */
        EACH_IN_PACK (l) {
            cell next = combine(totals[l], in[p * WIDTH + l], 0);
            totals[l] = l < at->spots[p].live ? next : totals[l];
        }
    }
}

#if ON_GPU

/* A butterfly over the bits of a thread's number from `low`, which is within a warp, up to `high`.
 * It leaves each thread with the total.
 *
 * Warps meet on two boards in turn. The barrier of one fold then also shows that everybody has read
 * the other board, which the next fold overwrites. */
INLINE cell fold_threads(cell total, cursor *at, u32 low, u32 high, scalar_function *combine)
{
    __shared__ cell boards[2][GPU_THREADS];
    UNROLL_IF_COMPILED
    for (int level = log2_of(low); level < log2_of(lesser(high, 32)); level++)
        total = combine(total, __shfl_xor_sync(0xffffffff, total, 1U << level), 0);
    if (high <= 32)
        return total;
    u32 t = threadIdx.x;
    cell *board = boards[at->board ^= 1];
    board[t] = total;
    __syncthreads();
    total = combine(total, board[t ^ 32], 0);
    if (high > 64)
        total = combine(total, combine(board[t ^ 64], board[t ^ 96], 0), 0);
    return total;
}

#else
#define fold_threads(total, at, low, high, combine) (total)
#endif

/* Turns running totals into results, in every lane. The whole block must call it. */
INLINE void finish_fold(cell *totals, cursor *at, scalar_function *combine)
{
    if (at->form.skeleton == SKELETON_DOWN) {
        if (at->down > 1)
            EACH_IN_PACK (l)
                totals[l] = fold_threads(totals[l], at, at->across, GPU_THREADS, combine);
        EACH_PACK (p)
            EACH_IN_PACK (l)
                totals[p * WIDTH + l] = totals[l];
        return;
    }
    UNROLL_IN_A_LANE
    for (int half = WIDTH / 2; half > 0; half /= 2)
        UNROLLED (l, half)
            totals[l] = combine(totals[l], totals[l + half], 0);
    cell total = fold_threads(totals[0], at, 1, at->across, combine);
    EACH_LANE (l)
        totals[l] = total;
}
