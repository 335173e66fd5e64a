/* The instructions that reach memory or depend on position. Each handles one trip's lanes. */
#pragma once

#include "kernels/address.h"
#include "kernels/band.h"
#include "kernels/half.h"

#if ON_GPU
#define VECTOR_ALIGNMENT(T) (sizeof(T) * WIDTH < 16 ? sizeof(T) * WIDTH : 16)
#define IN_GLOBAL_MEMORY(pointer) __builtin_assume(__isGlobal(pointer))

INLINE bool widen_halves(cell *out, const void *from)
{
    typedef struct __attribute__((aligned(2 * WIDTH), may_alias)) {
        u32 pair[WIDTH / 2];
    } pairs;
    pairs copy = *(const pairs *)from;
    EACH_IN_PACK (l)
        out[l] = half_of(copy.pair[l / 2], l % 2);
    return true;
}
#define WIDEN_AS_A_VECTOR(T, out, from) (sizeof(T) == 2 && widen_halves(out, from))
#else
#define VECTOR_ALIGNMENT(T) sizeof(T)
#define IN_GLOBAL_MEMORY(pointer) (void)0

/* GCC would widen a loop's lanes in two halves, and then stall on reading those back as one. It
 * widens a vector well only to twice its width. */
#define LANES_OF(T) T __attribute__((vector_size(sizeof(T) * WIDTH), aligned(sizeof(T))))
#define WIDEN_AS_A_VECTOR(T, out, from)                                             \
    (sizeof(T) < sizeof(cell) && 4 * sizeof(T) >= sizeof(cell) && __extension__({   \
         typedef LANES_OF(T) narrow;                                                \
         typedef LANES_OF(half_a_cell) middle;                                      \
         typedef LANES_OF(cell) wide;                                               \
         middle halfway = __builtin_convertvector(*(const narrow *)(from), middle); \
         *(wide *)(out) = __builtin_convertvector(halfway, wide);                   \
         true;                                                                      \
     }))
#endif

/* Elements move as unsigned integers of their size; separate ops convert the narrow dtypes. */
#define MOVES(T)                                                                              \
    typedef struct __attribute__((aligned(VECTOR_ALIGNMENT(T)))) {                            \
        T lane[WIDTH];                                                                        \
    } T##_vector;                                                                             \
    INLINE T *element_##T(u64 origin, position index)                                         \
    {                                                                                         \
        T *element = (T *)origin + (offset)index;                                             \
        IN_GLOBAL_MEMORY(element);                                                            \
        return element;                                                                       \
    }                                                                                         \
    INLINE void read_vector_##T(cell *__restrict out, u64 origin, position first)             \
    {                                                                                         \
        T##_vector copy;                                                                      \
        const T *from = element_##T(origin, first);                                           \
        if (WIDEN_AS_A_VECTOR(T, out, from))                                                  \
            return;                                                                           \
        if (ON_GPU)                                                                           \
            copy = *(const T##_vector *)from;                                                 \
        EACH_IN_PACK (l)                                                                      \
            out[l] = (cell)(ON_GPU ? copy.lane[l] : from[l]);                                 \
    }                                                                                         \
    INLINE void write_vector_##T(const cell *__restrict in, u64 origin, position first)       \
    {                                                                                         \
        T##_vector copy;                                                                      \
        T *to = element_##T(origin, first);                                                   \
        EACH_IN_PACK (l)                                                                      \
            (ON_GPU ? copy.lane : to)[l] = (T)in[l];                                          \
        if (ON_GPU)                                                                           \
            *(T##_vector *)to = copy;                                                         \
    }                                                                                         \
    INLINE cell read_one_##T(u64 origin, position index)                                      \
    {                                                                                         \
        return (cell)*element_##T(origin, index);                                             \
    }                                                                                         \
    INLINE void read_repeated_##T(cell *out, u64 origin, position first)                      \
    {                                                                                         \
        cell value = (cell)*element_##T(origin, first);                                       \
        EACH_IN_PACK (l)                                                                      \
            out[l] = value;                                                                   \
    }                                                                                         \
    INLINE void read_spaced_##T(cell *__restrict out, u64 origin, position first, offset gap, \
                                int live)                                                     \
    {                                                                                         \
        const T *from = element_##T(origin, first);                                           \
        EACH_IN_PACK (l)                                                                      \
            out[l] = l < live ? (cell)from[l * gap] : 0;                                      \
    }                                                                                         \
    INLINE void write_spaced_##T(const cell *__restrict in, u64 origin, position first,       \
                                 offset gap, int live)                                        \
    {                                                                                         \
        T *to = element_##T(origin, first);                                                   \
        EACH_IN_PACK (l)                                                                      \
            if (l < live)                                                                     \
                to[l * gap] = (T)in[l];                                                       \
    }                                                                                         \
    INLINE void read_lanes_##T(cell *out, u64 origin, const position *index)                  \
    {                                                                                         \
        EACH_IN_PACK (l)                                                                      \
            out[l] = (cell)*element_##T(origin, index[l]);                                    \
    }                                                                                         \
    INLINE void write_lanes_##T(const cell *in, u64 origin, const position *index, int live)  \
    {                                                                                         \
        EACH_IN_PACK (l)                                                                      \
            if (l < live)                                                                     \
                *element_##T(origin, index[l]) = (T)in[l];                                    \
    }

MOVES(u8)
MOVES(u16)
MOVES(u32)
MOVES(u64)

#define BY_SIZE(layout, move, ...)                                          \
    (CELL_BITS == 64 && element_size(layout) == 8 ? move##_u64(__VA_ARGS__) \
     : element_size(layout) == 4                  ? move##_u32(__VA_ARGS__) \
     : element_size(layout) == 2                  ? move##_u16(__VA_ARGS__) \
                                                  : move##_u8(__VA_ARGS__))

INLINE void splat(cell *out, const cursor *at, u64 value)
{
    (void)at;
    EACH_LANE (l)
        out[l] = (cell)value;
}

/* Inlining these at every access would triple the time that a CPU kernel takes to compile. */
#if LANES_ARE_SCALARS
#define LANE_BY_LANE INLINE
#else
#define LANE_BY_LANE OUT_OF_LINE
#endif

/* Compiled code can reach such lanes from one address, by constant offsets. */
#if ON_GPU && !defined(INTERPRETING)
#define IS_SPACED(layout) is_straight(layout)
#else
#define IS_SPACED(layout) false
#endif

#if !ON_GPU
/* A whole pack of elements that are one stride apart, as the parts of complex numbers are. */
#define STRIDED_MOVES(T)                                                                       \
    OUT_OF_LINE void read_strided_##T(cell *out, u64 origin, position first, offset gap)       \
    {                                                                                          \
        read_spaced_##T(out, origin, first, gap, WIDTH);                                       \
    }                                                                                          \
    OUT_OF_LINE void write_strided_##T(const cell *in, u64 origin, position first, offset gap) \
    {                                                                                          \
        write_spaced_##T(in, origin, first, gap, WIDTH);                                       \
    }
STRIDED_MOVES(u8)
STRIDED_MOVES(u16)
STRIDED_MOVES(u32)
STRIDED_MOVES(u64)
#define MOVES_STRIDED(move, cells, access, layout, here)                     \
    (is_straight(layout) && !((layout) & (LAYOUT_DENSE | LAYOUT_UNIFORM)) && \
     (here).live == WIDTH &&                                                 \
     (BY_SIZE(layout, move, cells, (access)[0],                              \
              reach_column(access, layout, (here).column).sum +              \
                  reach_row(access, layout, (here).row),                     \
              (offset)column_stride(access, layout)),                        \
      true))
#else
#define MOVES_STRIDED(move, cells, access, layout, here) false
#endif

INLINE void load_lanes_inline(cell *out, u32 lane_gap, const u64 *access, int layout, spot here)
{
    position index[WIDTH];
    lane_offsets(index, lane_gap, access, layout, here);
    if (IS_SPACED(layout))
        BY_SIZE(layout, read_spaced, out, access[0], index[0],
                (offset)(lane_gap * column_stride(access, layout)), here.live);
    else
        BY_SIZE(layout, read_lanes, out, access[0], index);
}

LANE_BY_LANE void load_lanes(cell *out, u32 lane_gap, const u64 *access, int layout, spot here)
{
    load_lanes_inline(out, lane_gap, access, layout, here);
}

/* Both ends of every row meet a border, which on a small grid is much of it. */
#ifdef INTERPRETING
#define IS_OFTEN_LANE_BY_LANE(layout) false
#else
#define IS_OFTEN_LANE_BY_LANE(layout) (border_of(layout) && column_digits(layout) == 1)
#endif

LANE_BY_LANE void store_lanes(const cell *in, u32 lane_gap, const u64 *access, int layout,
                              spot here)
{
    position index[WIDTH];
    lane_offsets(index, lane_gap, access, layout, here);
    if (IS_SPACED(layout))
        BY_SIZE(layout, write_spaced, in, access[0], index[0],
                (offset)(lane_gap * column_stride(access, layout)), here.live);
    else
        BY_SIZE(layout, write_lanes, in, access[0], index, here.live);
}

/* The copies keep a value's address from escaping, so that it can stay in registers. */
INLINE void copy_pack(cell *to, const cell *from)
{
    EACH_IN_PACK (l)
        to[l] = from[l];
}

/* Asks for the tile below, or for the next page of a row. A CPU's own prefetcher finds neither. */
INLINE void foresee(const cursor *at, const u64 *access, int layout, position first)
{
#if !ON_GPU && !defined(INTERPRETING)
    const position page = 4096 / (position)element_size(layout);
    if (!is_matrix(layout) || (!is_streaming(at->form) && at->form.skeleton != SKELETON_ALONG))
        return;
    offset ahead =
        (offset)(first +
                 (is_streaming(at->form) ? reach_row(access, layout, BAND_TILE_ROWS) : page));
    __builtin_prefetch((const void *)(access[0] + (u64)ahead * (u64)element_size(layout)), 0, 3);
#else
    (void)at, (void)access, (void)layout, (void)first;
#endif
}

INLINE void load(cell *out, const cursor *at, const u64 *access, int layout)
{
    EACH_PACK (p) {
        spot here = at->spots[p];
        reach first = reach_column(access, layout, here.column);
        cell pack[WIDTH];
        if (!is_whole(layout, here, first)) {
            if (!ON_GPU && IS_OFTEN_LANE_BY_LANE(layout))
                load_lanes_inline(pack, 1, access, layout, here);
            else if (!MOVES_STRIDED(read_strided, pack, access, layout, here))
                load_lanes(pack, at->lane_gap, access, layout, here);
            copy_pack(out + p * WIDTH, pack);
            continue;
        }
        first.sum += reach_row(access, layout, here.row);
        foresee(at, access, layout, first.sum);
        if (layout & LAYOUT_DENSE)
            BY_SIZE(layout, read_vector, out + p * WIDTH, access[0], first.sum);
        else
            BY_SIZE(layout, read_repeated, out + p * WIDTH, access[0], first.sum);
    }
}

#if ON_GPU
/* Of a bordered access with one column digit, in a grid: whether all of the block's breadth lies
 * inside the array. */
INLINE bool clears_border(const cursor *at, const u64 *access)
{
    position first = at->left + (position)access[2];
    position length = (position)(access[3] & ~REPEATS_ITS_ENDS);
    return (first < length) & (first + at->across * LANES <= length);
}

/* There, one address serves all of a thread's lanes, and even the dead ones can be read. */
INLINE void load_inside(cell *out, const cursor *at, const u64 *access, int layout)
{
    position stride = column_stride(access, layout);
    position first = (whole_spot_of(at, 0).column + (position)access[2]) * stride +
                     reach_row(access, layout, at->spots[0].row);
    u64 origin = access[0] + (u64)((i64)(offset)first * element_size(layout));
    EACH_PACK (p)
        BY_SIZE(layout, read_spaced, out + p * WIDTH, origin, (u32)p * at->across * WIDTH * stride,
                (offset)(at->lane_gap * stride), WIDTH);
}
#endif

INLINE void store(const cell *in, const cursor *at, const u64 *access, int layout)
{
    EACH_PACK (p) {
        spot here = at->spots[p];
        reach first = reach_column(access, layout, here.column);
        cell pack[WIDTH];
        if (layout & LAYOUT_DENSE && is_whole(layout, here, first) && here.live == WIDTH) {
            first.sum += reach_row(access, layout, here.row);
            BY_SIZE(layout, write_vector, in + p * WIDTH, access[0], first.sum);
        } else if (here.live > 0) {
            copy_pack(pack, in + p * WIDTH);
            if (!MOVES_STRIDED(write_strided, pack, access, layout, here))
                store_lanes(pack, at->lane_gap, access, layout, here);
        }
    }
}

#if !ON_GPU
OUT_OF_LINE void load_by_call(cell *out, const cursor *at, const u64 *access, int layout)
{
    load(out, at, access, layout);
}

OUT_OF_LINE void store_by_call(const cell *in, const cursor *at, const u64 *access, int layout)
{
    store(in, at, access, layout);
}
#endif

INLINE void load_index(cell *out, const cursor *at, const u64 *access, int layout)
{
    const int vector = LAYOUT_ALIGNED | LAYOUT_DENSE;
    EACH_PACK (p) {
        position index[WIDTH];
        lane_offsets(index, at->lane_gap, access, layout, at->spots[p]);
        EACH_IN_PACK (l) {
            /* Spelling out that an aligned pack differs in its last bits alone lets the compiler
             * share work between its lanes. */
            bool aligned = ON_GPU && (layout & vector) == vector;
            position origin = (position)access[0];
            position value =
                aligned ? (origin + index[0]) / WIDTH * WIDTH | (u32)l : origin + index[l];
            out[p * WIDTH + l] = (cell)value;
        }
    }
}

INLINE void unravel(cell *out, const cell *column, const cursor *at, const u64 *access, int layout)
{
    (void)at;
    EACH_LANE (l)
        out[l] =
            (cell)((position)access[0] + reach_column(access, layout, (position)column[l]).sum);
}

/* Dead lanes compute on leftovers, so whatever they hold must not be used as an index. */
INLINE void live_indices(position *out, const cell *index, int live)
{
    EACH_IN_PACK (l)
        out[l] = l < live ? (position)index[l] : 0;
}

INLINE void gather(cell *out, const cell *index, const cursor *at, const u64 *origin, int layout)
{
    EACH_PACK (p) {
        position safe[WIDTH];
        live_indices(safe, index + p * WIDTH, at->spots[p].live);
        BY_SIZE(layout, read_lanes, out + p * WIDTH, *origin, safe);
    }
}

INLINE void scatter(const cell *in, const cell *index, const cursor *at, const u64 *origin,
                    int layout)
{
    EACH_PACK (p) {
        position safe[WIDTH];
        live_indices(safe, index + p * WIDTH, at->spots[p].live);
        BY_SIZE(layout, write_lanes, in + p * WIDTH, *origin, safe, at->spots[p].live);
    }
}

#if ON_GPU
#define ADD_ATOMICALLY(element, amount) atomicAdd(element, amount)
#else
#define ADD_ATOMICALLY(element, amount) __atomic_fetch_add(element, amount, __ATOMIC_RELAXED)
#endif

INLINE void scatter_add(const cell *in, const cell *index, const cursor *at, const u64 *origin,
                        int layout)
{
    EACH_LANE (l) {
        if (l % WIDTH >= at->spots[l / WIDTH].live)
            continue;
        if (CELL_BITS == 64 && element_size(layout) == 8)
            ADD_ATOMICALLY(element_u64(*origin, (position)index[l]), (u64)in[l]);
        else
            ADD_ATOMICALLY(element_u32(*origin, (position)index[l]), (u32)in[l]);
    }
}

/* A trap would kill the GPU's context, so a bad index is noted for the host and replaced by 0. */
INLINE void bound(cell *out, const cell *index, const cell *rules, const cell *length,
                  const cursor *at, const u64 *word, int type)
{
    EACH_LANE (l) {
        i64 i = type == TYPE_i32 ? as_i32(index[l]) : as_i64(index[l]);
        i64 n = (i64)length[l], low = rules[l] & BOUND_FROM_END ? -n : 0;
        bool valid = low <= i && i < n;
        if (!valid && l % WIDTH < at->spots[l / WIDTH].live) {
            volatile index_fault *fault = (volatile index_fault *)word[WORD_FAULT];
            fault->index = i;
            fault->culprit = (u32)rules[l] / BOUND_CULPRIT;
            fault->length = n;
        }
        out[l] = (cell)(!valid ? 0 : i < 0 ? i + n : i);
    }
}

INLINE void load_product(cell *out, const cursor *at, const void *tile, int type)
{
    EACH_PACK (p) {
        spot here = at->spots[p];
        position first = (here.row - at->top) * tile_columns(at) + here.column - at->left;
        EACH_IN_PACK (l)
            out[p * WIDTH + l] = type >= TYPE_i64 ? (cell)((const u64 *)tile + first)[l]
                                                  : ((const u32 *)tile + first)[l];
    }
}
