/* A cell holds one value of any compute type as its bits, zero-extended. The includer sets
 * CELL_BITS to 32, or to 64 if any value needs it. */
#pragma once

#include "kernels/portable.h"

#if CELL_BITS == 64
typedef u64 cell;
typedef u32 half_a_cell;
#define IF_WIDE(...) __VA_ARGS__
#else
typedef u32 cell;
typedef u16 half_a_cell;
#define IF_WIDE(...)
#endif

#define CELL_VIEW(T, Bits)      \
    typedef union {             \
        T value;                \
        Bits bits;              \
    } T##_bits;                 \
    INLINE T as_##T(cell x)     \
    {                           \
        T##_bits both;          \
        both.bits = (Bits)x;    \
        return both.value;      \
    }                           \
    INLINE cell from_##T(T x)   \
    {                           \
        T##_bits both;          \
        both.value = x;         \
        return (cell)both.bits; \
    }

CELL_VIEW(i32, u32)
CELL_VIEW(u32, u32)
CELL_VIEW(f32, u32)
CELL_VIEW(i64, u64)
CELL_VIEW(u64, u64)
CELL_VIEW(f64, u64)

/* The signature of every element-wise op on every type. Operands past its arity are ignored. */
typedef cell scalar_function(cell x, cell y, cell z);
