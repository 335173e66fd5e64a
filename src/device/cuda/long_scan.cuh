/* A scan of long rows in one pass over memory, with the same bits every run.
 *
 * Each block scans a tile, and needs the total of the tiles before it. CUB's own device-wide scan
 * adds up whichever of those are ready, so its rounding depends on timing. Here the tiles are the
 * leaves of a fixed tree with 32 children a node. Whoever finishes a node's last child posts the
 * node's total on a board, and a tile adds up its ancestors' elder siblings. No total waits for one
 * of its own level, so there is no serial chain. As in CUB, blocks are taken to start in order. */
#pragma once

#include <cub/block/block_load.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

#include "kernels/routine.h"

enum { SCAN_THREADS = 256, SCAN_BYTES_A_THREAD = 96 };

static bool is_long_scan(const routine *work)
{
    return work->kind == ROUTINE_SCAN && work->inner == 1 && work->length >= LONG_SCAN;
}

static u32 tiles_in_a_row(const routine *work)
{
    u64 tile = SCAN_THREADS * SCAN_BYTES_A_THREAD / work->element_size;
    return (u32)((work->length + tile - 1) / tile);
}

static u32 levels_for(u32 tiles) { return tiles > 1 ? 1 + levels_for((tiles + 31) / 32) : 0; }

/* Each 32 bits of a total travel in one word with a mark that they are there, so no fence is
 * needed. The board is [row][level][node][word], and starts as zeros. */
static size_t board_bytes(const routine *work)
{
    u32 tiles = tiles_in_a_row(work);
    return work->outer * levels_for(tiles) * tiles * (work->element_size / 4) * sizeof(u64);
}

template <class T> union posting {
    static const int WORDS = sizeof(T) / 4;
    T total;
    u32 parts[WORDS];
};

template <class T> static __device__ void post(volatile u64 *level, u32 node, T total)
{
    posting<T> note = {total};
    for (int i = 0; i < note.WORDS; i++)
        level[(u64)node * note.WORDS + i] = 1ULL << 32 | note.parts[i];
}

template <class T> static __device__ T await_posting(const volatile u64 *level, u32 node)
{
    posting<T> note;
    for (int i = 0; i < note.WORDS; i++) {
        u64 word;
        while (!(word = level[(u64)node * note.WORDS + i]))
            __nanosleep(40);
        note.parts[i] = (u32)word;
    }
    return note.total;
}

template <class T, bool multiplies> struct combiner {
    static __device__ T identity() { return multiplies ? 1 : -(T)0; }
    __device__ T operator()(T a, T b) const { return multiplies ? a * b : a + b; }
};

/* BlockScan calls this in its first warp with the tile's total, for the total before the tile. */
template <class T, class Combine> struct tree_walk {
    volatile u64 *board; /* the row's */
    u32 tile, tiles, levels;

    __device__ T operator()(T total) const
    {
        Combine combine;
        T before = Combine::identity();
        bool finishes = true; /* this tile is the last one under `node` */
        for (u32 up = 0, node = tile, lane = threadIdx.x; up < levels; up++, node /= 32) {
            volatile u64 *level = board + (u64)up * tiles * posting<T>::WORDS;
            if (finishes && lane == 0)
                post(level, node, total);
            __syncwarp();
            T elders = lane < node % 32 ? await_posting<T>(level, node / 32 * 32 + lane)
                                        : Combine::identity();
            for (int bit = 1; bit < 32; bit *= 2)
                elders = combine(elders, __shfl_xor_sync(0xffffffff, elders, bit));
            before = combine(elders, before);
            total = combine(elders, total);
            finishes &= node % 32 == 31;
        }
        return before;
    }
};

template <class T, bool multiplies>
static __global__ void __launch_bounds__(SCAN_THREADS)
    scan_tile(routine work, u32 tiles, u32 levels)
{
    const int ITEMS = SCAN_BYTES_A_THREAD / sizeof(T), TILE = ITEMS * SCAN_THREADS;
    using Combine = combiner<T, multiplies>;
    using Load = cub::BlockLoad<T, SCAN_THREADS, ITEMS, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Scan = cub::BlockScan<T, SCAN_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    using Store = cub::BlockStore<T, SCAN_THREADS, ITEMS, cub::BLOCK_STORE_WARP_TRANSPOSE>;
    __shared__ union {
        typename Load::TempStorage load;
        typename Scan::TempStorage scan;
        typename Store::TempStorage store;
    } room;

    u32 row = blockIdx.x / tiles, tile = blockIdx.x % tiles;
    u64 column = (u64)tile * TILE, first = row * work.length + column;
    int live = (int)min(work.length - column, (u64)TILE);
    tree_walk<T, Combine> walk = {
        (u64 *)work.scratch + (u64)row * levels * tiles * posting<T>::WORDS, tile, tiles, levels};
    T items[ITEMS];
    Load(room.load).Load((const T *)work.input + first, items, live, Combine::identity());
    __syncthreads();
    Scan(room.scan).InclusiveScan(items, items, Combine(), walk);
    __syncthreads();
    Store(room.store).Store((T *)work.output + first, items, live);
}

/* Signed integers wrap as unsigned ones do. */
template <bool multiplies> static auto tile_kernel(const routine *work)
{
    return work->type == TYPE_f32    ? scan_tile<f32, multiplies>
           : work->type == TYPE_f64  ? scan_tile<f64, multiplies>
           : work->element_size == 4 ? scan_tile<u32, multiplies>
                                     : scan_tile<u64, multiplies>;
}

static cudaError_t run_long_scan(const routine *work, cudaStream_t stream)
{
    u32 tiles = tiles_in_a_row(work);
    auto kernel = work->op == OP_mul ? tile_kernel<true>(work) : tile_kernel<false>(work);
    cudaError_t error =
        tiles > 1 ? cudaMemsetAsync(work->scratch, 0, work->scratch_bytes, stream) : cudaSuccess;
    if (error != cudaSuccess)
        return error;
    kernel<<<(u32)(work->outer * tiles), SCAN_THREADS, 0, stream>>>(*work, tiles,
                                                                    levels_for(tiles));
    return cudaGetLastError();
}
