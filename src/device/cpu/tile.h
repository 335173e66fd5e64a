/* Matrix products on the CPU, a tile at a time. Tiles are fixed by the shape, so the number of
 * threads does not change the bits. */
#pragma once

#include <jitweld.h>

#include "kernels/contract.h"

typedef union {
    f32 f32[CPU_TILE_ROWS * CPU_TILE_COLUMNS];
    f64 f64[CPU_TILE_ROWS * CPU_TILE_COLUMNS];
    u32 u32[CPU_TILE_ROWS * CPU_TILE_COLUMNS];
    u64 u64[CPU_TILE_ROWS * CPU_TILE_COLUMNS];
} tile;

void tiles_initialise(void);

/* One block of a SKELETON_PRODUCT launch. Halves give a tile of f32. */
void multiply_tile(tile *out, jw_dtype dtype, const u64 *word, u64 block);

/* Copies it into the whole product. */
void store_tile(void *result, const tile *in, jw_dtype dtype, const u64 *word, u64 block);
