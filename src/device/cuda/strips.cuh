/* A warp's products. It holds a strip of 16 rows in registers, laid out as tensor cores want it,
 * and reads tiles of lines from shared memory. Halves go to the tensor cores where there are any.
 * All else is multiplied by fused multiply-adds, into the same layout. */
#pragma once

#define CELL_BITS 64
#include "device/cuda/blocks.cuh"
#include "device/cuda/tensor_cores.cuh"
#include "kernels/half.h"

namespace strips
{

/* Tiles are sized in stretches, such as 64 halves. */
enum { ROWS = 16, VECTOR_BYTES = 16, STRETCH_BYTES = 128 };

/* ---- Elements ---- */

template <bool BF16> struct half {
    static const bool IS_BF16 = BF16;
    u16 bits;

    half() = default;
    METHOD explicit half(f32 value) : bits((u16)(BF16 ? bf16_from(value) : f16_from(value))) {}
    METHOD operator f32() const { return BF16 ? bf16_value(bits) : f16_value(bits); }
};
using f16 = half<false>;
using bf16 = half<true>;

INLINE f32 fused(f32 a, f32 b, f32 c) { return fmaf(a, b, c); }
INLINE f64 fused(f64 a, f64 b, f64 c) { return fma(a, b, c); }

template <class T> using real_for = decltype(T() * 1.0F);

template <class T, int N> struct __align__(sizeof(T) * N) pack { T at[N]; };
template <class T> using vector = pack<T, VECTOR_BYTES / sizeof(T)>;

template <class T> INLINE pack<T, 2> pair_of(const real_for<T> *values)
{
#if __CUDA_ARCH__ >= 800
    if constexpr (sizeof(T) == 2) {
        u32 both = (T::IS_BF16 ? ptx_bf16_pair : ptx_f16_pair)(values[0], values[1]);
        pack<T, 2> pair;
        pair.at[0].bits = (u16)both;
        pair.at[1].bits = (u16)(both >> 16);
        return pair;
    }
#endif
    return {{T(values[0]), T(values[1])}};
}

template <class Half> INLINE u32 word_of(const f32 *values)
{
    pack<Half, 2> pair = pair_of<Half>(values);
    return pair.at[0].bits | (u32)pair.at[1].bits << 16;
}

/* ---- Strips ---- */

/* Of each 8 columns, a lane has two neighbours in two rows. A quad of lanes shares those rows. */
template <class Real, int COLUMNS> struct strip {
    Real at[COLUMNS / 8][4];

    /* Shows the visitor each element, which of the lane's two rows it is in, and its column. */
    template <class Visit> METHOD void each(Visit visit)
    {
        UNROLL
        for (int i = 0; i < COLUMNS / 8 * 4; i++)
            visit(at[i / 4][i % 4], i / 2 % 2, i / 4 * 8 + (int)threadIdx.x % 4 * 2 + i % 2);
    }
};

INLINE int row_in_strip(int which) { return (int)threadIdx.x % 32 / 4 + 8 * which; }

/* Over the lanes whose numbers differ only in the bits from LEAST up to, but without, END. */
template <int LEAST, int END, class Real, class Combine>
INLINE Real across_lanes(Real value, Combine combine)
{
    UNROLL
    for (int bit = LEAST; bit < END; bit *= 2)
        value = combine(value, __shfl_xor_sync(WHOLE_WARP, value, bit));
    return value;
}

template <class Real, class Combine> INLINE Real across_quad(Real value, Combine combine)
{
    return across_lanes<1, 4>(value, combine);
}

/* Each lane of a quad has a row of a matrix of 4 x 4 words, and gets a column. */
INLINE void transpose_in_quad(pack<u32, 4> &words)
{
    UNROLL
    for (int bit = 1; bit < 4; bit *= 2) {
        bool is_later = threadIdx.x & bit;
        UNROLL
        for (int i : {0, 3 - bit}) {
            u32 &early = words.at[i], &late = words.at[i + bit];
            u32 got = __shfl_xor_sync(WHOLE_WARP, is_later ? early : late, bit);
            early = is_later ? got : early;
            late = is_later ? late : got;
        }
    }
}

/* Lines in shared memory. Their pitch is an odd number of vectors, which spreads them over the
 * banks. */
template <class T> struct tile {
    T *first;
    int pitch;

    METHOD T *at(int line, int column) const { return first + line * pitch + column; }
    METHOD tile from(int line, int column = 0) const { return {at(line, column), pitch}; }
};

/* ---- By multiply-adds ---- */

template <class Real, class T, int N>
INLINE Real add_products(Real sum, pack<T, N> left, pack<T, N> right)
{
    UNROLL
    for (int i = 0; i < N; i++)
        sum = fused(Real(left.at[i]), Real(right.at[i]), sum);
    return sum;
}

/* Adds the product of each of the strip's own lines with each of the other lines. */
template <class Real, class T, int LINES>
INLINE void add_inner_products(strip<Real, LINES> &sums, tile<T> own, tile<T> other, int depth)
{
    const int STEP = VECTOR_BYTES / sizeof(T);
    NO_UNROLL
    for (int k = 0; k < depth; k += STEP) {
        vector<T> rows[] = {*(vector<T> *)own.at(row_in_strip(0), k),
                            *(vector<T> *)own.at(row_in_strip(1), k)};
        sums.each([&](Real &sum, int row, int column) {
            sum = add_products(sum, rows[row], *(vector<T> *)other.at(column, k));
        });
    }
}

/* Adds the other lines, times the strip's weights for them. Each lane of a quad takes a turn to
 * hand its weights to the rest. */
template <class Real, class T, int LINES, int COLUMNS>
INLINE void add_weighed_lines(strip<Real, COLUMNS> &sums, const strip<Real, LINES> &weights,
                              tile<T> other)
{
    NO_UNROLL
    for (int turn = 0; turn < 4; turn++) {
        int giver = ((int)threadIdx.x % 32 & ~3) + turn;
        UNROLL
        for (int i = 0; i < LINES / 4; i++) {
            const Real *held = weights.at[i / 2] + i % 2;
            Real given[] = {__shfl_sync(WHOLE_WARP, held[0], giver),
                            __shfl_sync(WHOLE_WARP, held[2], giver)};
            const T *line = other.at(i / 2 * 8 + turn * 2 + i % 2, (int)threadIdx.x % 4 * 2);
            UNROLL
            for (int j = 0; j < COLUMNS / 8; j++) {
                pack<T, 2> pair = *(const pack<T, 2> *)(line + 8 * j);
                UNROLL
                for (int e = 0; e < 4; e++)
                    sums.at[j][e] = fused(given[e / 2], Real(pair.at[e % 2]), sums.at[j][e]);
            }
        }
    }
}

/* ---- By tensor cores ---- */

#if __CUDA_ARCH__ >= 800

/* The row that this lane names, when its warp loads the 16 x 16 halves at a tile's corner. */
template <class T> INLINE tile<T> for_loading(tile<T> whole)
{
    return whole.from((int)threadIdx.x % 16, (int)threadIdx.x % 32 / 16 * 8);
}

template <bool BF16> INLINE void multiply(f32 *sums, const u32 *left, u32 upper, u32 lower)
{
    (BF16 ? ptx_multiply_bf16 : ptx_multiply_f16)(sums, left, upper, lower);
}

/* The sums of one product lie as the left factor of the next must, so no lane needs another's. This
 * rounds 16 columns of them. */
template <class T, int COLUMNS>
INLINE void as_left_factor(u32 *left, const strip<f32, COLUMNS> &sums, int first)
{
    UNROLL
    for (int i = 0; i < 4; i++)
        left[i] = word_of<T>(sums.at[first / 8 + i / 2] + i % 2 * 2);
}

/* The lines must have zeros from their depth on, up to a multiple of 64. */
template <bool BF16, int LINES>
INLINE void add_inner_products(strip<f32, LINES> &sums, tile<half<BF16>> own,
                               tile<half<BF16>> other, int depth)
{
    own = for_loading(own);
    other = for_loading(other);
    NO_UNROLL
    for (; depth > 0; depth -= 64, own = own.from(0, 64), other = other.from(0, 64)) {
        UNROLL
        for (int k = 0; k < 64; k += 16) {
            u32 left[4], right[4];
            ptx_load_matrices(left, own.at(0, k));
            UNROLL
            for (int j = 0; j < LINES / 16; j++) {
                ptx_load_matrices(right, other.at(16 * j, k));
                multiply<BF16>(sums.at[2 * j], left, right[0], right[2]);
                multiply<BF16>(sums.at[2 * j + 1], left, right[1], right[3]);
            }
        }
    }
}

template <bool BF16, int LINES, int COLUMNS>
INLINE void add_weighed_lines(strip<f32, COLUMNS> &sums, const strip<f32, LINES> &weights,
                              tile<half<BF16>> other)
{
    UNROLL
    for (int k = 0; k < LINES; k += 16) {
        u32 left[4], right[4];
        as_left_factor<half<BF16>>(left, weights, k);
        UNROLL
        for (int j = 0; j < COLUMNS / 16; j++) {
            ptx_load_transposes(right, for_loading(other).at(k, 16 * j));
            multiply<BF16>(sums.at[2 * j], left, right[0], right[1]);
            multiply<BF16>(sums.at[2 * j + 1], left, right[2], right[3]);
        }
    }
}

#endif

} // namespace strips
