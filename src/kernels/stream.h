/* Accesses of a fold that streams a matrix, as a row times a layer's weights does. */
#pragma once

#include "kernels/memory.h"

/* ---- Trips with no dead lane ---- */

/* These serve an access whose extents are all powers of two, so that its digits are fields of a
 * position's bits. A trip's first position has none of the bits that tell its packs and lanes
 * apart. An element's offset is therefore the trip's plus that of its place in the trip, and the
 * compiler works out the second from the words that are known. */

/* A CPU would otherwise keep the loop, and compute the offsets. */
#define EACH_CONSTANT_LANE(l) UNROLL_IN_A_LANE for (int l = 0; l < WIDTH; l++)

INLINE position offset_of_trip(const cursor *at, const u64 *access, int layout)
{
    position column = at->spots[0].column / WIDTH * WIDTH; /* which tells the compiler so */
    return reach_column(access, layout, column).sum + reach_row(access, layout, at->spots[0].row);
}

INLINE position offset_in_trip(const cursor *at, const u64 *access, int layout, int pack, int lane)
{
    position row = walks_along(at) ? 0 : (u32)pack * at->down;
    position column = (walks_along(at) ? (u32)pack * at->across * WIDTH : 0) + (u32)lane;
    return reach_column(access, layout, column).sum + reach_row(access, layout, row);
}

INLINE void load_whole(cell *out, const cursor *at, const u64 *access, int layout)
{
    position first = offset_of_trip(at, access, layout);
    u64 origin = access[0] + (u64)((i64)(offset)first * element_size(layout));
    EACH_PACK (p) {
        position index = offset_in_trip(at, access, layout, p, 0);
        foresee(at, access, layout, first + index);
        if (!is_whole(layout, at->spots[p], reach_column(access, layout, 0)))
            EACH_CONSTANT_LANE(l)
        out[p * WIDTH + l] =
            BY_SIZE(layout, read_one, origin, offset_in_trip(at, access, layout, p, l));
        else if (layout & LAYOUT_DENSE)
            BY_SIZE(layout, read_vector, out + p * WIDTH, origin, index);
        else BY_SIZE(layout, read_repeated, out + p * WIDTH, origin, index);
    }
}

INLINE void load_index_whole(cell *out, const cursor *at, const u64 *access, int layout)
{
    position first = (position)access[0] + offset_of_trip(at, access, layout);
    EACH_PACK (p)
        EACH_CONSTANT_LANE(l)
    out[p * WIDTH + l] = (cell)(first + offset_in_trip(at, access, layout, p, l));
}

/* ---- Before its turn ---- */

#if ON_GPU
/* Asks the cache for the block's part of a matrix. That is safe while an earlier kernel still runs,
 * and a chain of short kernels then no longer waits for memory at each link. */
INLINE void prefetch_strip(const cursor *at, const u64 *access, int layout)
{
    NO_UNROLL
    for (position row = at->top + threadIdx.x; row < at->bottom; row += GPU_THREADS) {
        offset first = (offset)(at->left + reach_row(access, layout, row));
        ptx_prefetch(access[0] + (u64)((i64)first * element_size(layout)));
    }
}
#endif
