/* What each op of the table does to one element: the function <op>_<type>, on cells. Both devices
 * and both tiers use these definitions, and so does the host for weak scalars.
 *
 * An emitted kernel sets TYPES_USED, a bit for each compute type, to parse only what it needs. */
#pragma once

#include "kernels/half.h"
#include "kernels/op_table.h"
#include "kernels/random.h"

#ifndef TYPES_USED
#define TYPES_USED (CELL_BITS == 64 ? 63 : 7)
#endif

/* NAMED(add) is add_f32 while T is f32. */
#define NAMED(name) PASTE(name##_, T)

/* Defines an op on operands a, b and c of type T, whose value has type R. */
#define DEFINE_AS(R, name, ...)                                             \
    INLINE cell NAMED(name)(cell x, cell y, cell z)                         \
    {                                                                       \
        T a = PASTE(as_, T)(x), b = PASTE(as_, T)(y), c = PASTE(as_, T)(z); \
        (void)a, (void)b, (void)c;                                          \
        return PASTE(from_, R)((R)(__VA_ARGS__));                           \
    }
#define DEFINE(name, ...) DEFINE_AS(T, name, __VA_ARGS__)
#define PREDICATE(name, ...) DEFINE_AS(u32, name, __VA_ARGS__)

/* A recent GPU has one instruction for an f32 maximum or minimum that lets a NaN win. */
#if ON_GPU && __CUDA_ARCH__ >= 800
#define EXTREME(name, a, b, otherwise) name##_with_nan(a, b, (T)(otherwise))
#define EXTREME_INSTRUCTION(name)                                                        \
    template <class T> INLINE T name##_with_nan(T, T, T otherwise) { return otherwise; } \
    INLINE f32 name##_with_nan(f32 a, f32 b, f32) { return ptx_##name##_with_nan(a, b); }
EXTREME_INSTRUCTION(max)
EXTREME_INSTRUCTION(min)
#else
#define EXTREME(name, a, b, otherwise) otherwise
#endif

/* C's lgamma also writes a sign to the program's global `signgam`, so a CPU calls lgamma_r. */
#if ON_GPU
#define LGAMMA(a) MATH(lgamma)(a)
#else
f32 reentrant_lgamma_f32(f32 a, int *sign) __asm__("lgammaf_r");
f64 reentrant_lgamma_f64(f64 a, int *sign) __asm__("lgamma_r");
#define LGAMMA(a) NAMED(reentrant_lgamma)(a, &(int){0})
#endif

/* A key that sorts by value and then by position, which is the second operand's bits. */
#define RANKED(order) DEFINE_AS(u64, ranked, (u64)(order) << 32 | (u32)y)

#if TYPES_USED & 1
#define T i32
#define UNSIGNED u32
#include "kernels/scalar_integer.inc"
RANKED((u32)a ^ 0x80000000)
#undef T
#endif

#if TYPES_USED & 2
#define T u32
#define UNSIGNED u32
#include "kernels/scalar_integer.inc"
DEFINE(select, a ? b : c)
RANKED(a)
DEFINE(wrap_bool, a & 1)
/* With a byte in it, a loop would be given a CPU's narrowest vectors. */
DEFINE(wrap_i8, ON_GPU ? (u32)(signed char)a : ((a & 0xff) ^ 0x80) - 0x80)
DEFINE(wrap_i16, (short)a)
DEFINE(wrap_u8, a & 0xff)
DEFINE(wrap_u16, (u16)a)
DEFINE_AS(f32, unpack_f16, f16_value(a))
DEFINE_AS(f32, unpack_bf16, bf16_value(a))
DEFINE(add_f16, f16_add(a, b))
DEFINE(sub_f16, f16_sub(a, b))
DEFINE(mul_f16, f16_mul(a, b))
DEFINE(div_f16, f16_from(f16_quotient(f16_value(a), f16_value(b))))
DEFINE(sqrt_f16, f16_from(f16_root(f16_value(a))))
DEFINE(erf_f16, f16_from(f16_erf(f16_value(a))))
#undef T
#endif

#if TYPES_USED & 4
#define T f32
#define UNSIGNED u32
#define MATH(name) LIBM(name##f)
#define FRACTION_BITS 23
#include "kernels/scalar_float.inc"
RANKED(a != a ? 0 : a < 0 ? ~bits_of(a) : bits_of(a) | 0x80000000) /* NaN first; -0 as 0 */
DEFINE_AS(u32, pack_f16, f16_from(a))
DEFINE_AS(u32, pack_bf16, bf16_from(a))
DEFINE(next_f16, a != a ? a : a == b || b != b ? b : f16_value(next_half(f16_from(a), a, b)))
DEFINE(next_bf16, a != a ? a : a == b || b != b ? b : bf16_value(next_half(bf16_from(a), a, b)))
#undef T
#endif

#if TYPES_USED & 8
#define T i64
#define UNSIGNED u64
#include "kernels/scalar_integer.inc"
#undef T
#endif

#if TYPES_USED & 16
#define T u64
#define UNSIGNED u64
#include "kernels/scalar_integer.inc"
DEFINE(select, a ? b : c)
DEFINE(philox, philox_word(a, b))
DEFINE(shuffle, shuffled(a, b, c))
#undef T
#endif

#if TYPES_USED & 32
#define T f64
#define UNSIGNED u64
#define MATH(name) LIBM(name)
#define FRACTION_BITS 52
#include "kernels/scalar_float.inc"
DEFINE_AS(f32, to_odd_f32, odd_f32_from(a))
#undef T
#endif
