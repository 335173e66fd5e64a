/* All that a kernel's body can use, be it emitted or the interpreter. The includer sets CELL_BITS,
 * POSITION_BITS and PACKS, and has `at` (its cursor) and, on the CPU, `context` in scope. */
#pragma once

#include "kernels/fold.h"
#include "kernels/memory.h"
#include "kernels/product.h"
#include "kernels/scalar.h"
#include "kernels/stream.h"

INLINE void copy_lanes(cell *to, const cell *from)
{
    UNROLLED (l, LANES)
        to[l] = from[l];
}

#if ON_GPU

#define THIS_BLOCK blockIdx.x
#define THIS_THREAD threadIdx.x

template <int N> struct words {
    u64 at[N];
};

/* The launch bounds are the threads of a block, and perhaps the blocks that should be resident. */
#define KERNEL(name, word_count, ...)                             \
    INLINE void body(const u64 *word);                            \
    extern "C" __global__ void __launch_bounds__(__VA_ARGS__)     \
        name(const __grid_constant__ words<word_count> arguments) \
    {                                                             \
        body(arguments.at);                                       \
    }                                                             \
    INLINE void body(const u64 *word)

#define LIBRARY_CALL(op, type, out, x, y) \
    EACH_LANE (l)                         \
    (out)[l] = op##_##type((x)[l], (y)[l], 0)

/* From sm_80 on, one instruction rounds two lanes to halves. */
#if __CUDA_ARCH__ >= 800
#define PACK_IN_PAIRS(half, out, x)                                               \
    UNROLLED (l, LANES / 2) {                                                     \
        u32 both = ptx_##half##_pair(as_f32((x)[2 * l]), as_f32((x)[2 * l + 1])); \
        (out)[2 * l] = half_of(both, 0);                                          \
        (out)[2 * l + 1] = half_of(both, 1);                                      \
    }
#else
#define PACK_IN_PAIRS(half, out, x) LIBRARY_CALL(pack_##half, f32, out, x, x)
#endif

#else

#define THIS_BLOCK ((position)context->block)
#define THIS_THREAD context->thread

#define KERNEL(name, word_count, ...) void name(const u64 *word, const cpu_context *context)

INLINE cell *trip_in(cell *row, const cursor *at) { return row + (at->next - PACKS) * WIDTH; }

enum { MATH_LANES = LANES < CPU_WIDTH ? CPU_WIDTH : LANES };

/* Both tiers call the same vector routine, so they get the same bits. */
#define LIBRARY_CALL(op, type, out, x, y)                                             \
    do {                                                                              \
        type first[MATH_LANES], second[MATH_LANES];                                   \
        for (int l = LANES; l < MATH_LANES; l++)                                      \
            first[l] = second[l] = 1;                                                 \
        EACH_LANE (l)                                                                 \
            first[l] = as_##type((x)[l]);                                             \
        if (ARITY_##op > 1)                                                           \
            EACH_LANE (l)                                                             \
                second[l] = as_##type((y)[l]);                                        \
        context->math[OP_##op][sizeof(type) == 8](first, second, BUSY_PACKS * WIDTH); \
        EACH_LANE (l)                                                                 \
            (out)[l] = from_##type(first[l]);                                         \
    } while (0)

#endif
