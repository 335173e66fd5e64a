/* f16 and bf16 to and from f32, and arithmetic on f16's bits. All round to nearest, ties to even.
 */
#pragma once

#include "kernels/cell.h"
#include "kernels/ptx.h"

INLINE u32 bits_of(f32 x) { return (u32)from_f32(x); }

#if ON_GPU

/* An instruction on f16 can name either half of a register. A bf16 is widened by a shift, which the
 * compiler merges only with a cut that is a shift too. An emitted kernel says if it has any. */
INLINE u32 half_of(u32 pair, int which)
{
#ifdef WIDENS_BF16
    return pair >> 16 * which & 0xffff;
#else
    return which ? ptx_high_half(pair) : ptx_low_half(pair);
#endif
}

INLINE u32 f16_from(f32 x) { return ptx_f16_from_f32(x); }
INLINE f32 f16_value(u32 half) { return ptx_f32_from_f16((u16)half); }

#define F16_ARITHMETIC(name, operator) \
    INLINE u32 f16_##name(u32 a, u32 b) { return ptx_##name##_f16((u16)a, (u16)b); }

/* With f32's bits to spare, these round to the right f16 without being the right f32, which takes
 * three times the instructions. The tests try every operand. */
INLINE f32 f16_quotient(f32 a, f32 b)
{
    f32 inverse = ptx_rough_inverse(b);
    f32 estimate = a * inverse, rest = fmaf(-estimate, b, a);
    return fabsf(rest) > 0 ? fmaf(rest, inverse, estimate) : estimate;
}

INLINE f32 f16_root(f32 a) { return ptx_rough_root(a); }

#else

/* Adding a power of two 2^13 times as large makes the f32 adder round at f16's last place. */
INLINE u32 f16_from(f32 x)
{
    const u32 least_normal = 0x38800000, overflow = 0x47800000;
    u32 sign = bits_of(x) >> 16 & 0x8000, size = bits_of(x) & 0x7fffffff;
    u32 binade = size < least_normal ? least_normal : size & 0x7f800000;
    u32 big = binade + (13 << 23);
    u32 units = bits_of(as_f32(size) + as_f32(big)) - big;
    u32 finite = ((binade - least_normal) >> 13) + units;
    return sign | (size > 0x7f800000 ? 0x7e00 : size >= overflow ? 0x7c00 : finite);
}

INLINE f32 f16_value(u32 half)
{
    u32 sign = (half & 0x8000) << 16, size = half & 0x7fff;
    u32 subnormal = bits_of((f32)(i32)size * 0x1p-24F);
    u32 rebiased = (size << 13) + (size >= 0x7c00 ? 0x70000000U : 0x38000000U);
    return as_f32(sign | (size < 0x400 ? subnormal : rebiased));
}

#define F16_ARITHMETIC(name, operator) \
    INLINE u32 f16_##name(u32 a, u32 b) { return f16_from(f16_value(a) operator f16_value(b)); }
#define f16_quotient(a, b) ((a) / (b))
#define f16_root(a) LIBM(sqrtf)(a)

#endif

F16_ARITHMETIC(add, +)
F16_ARITHMETIC(sub, -)
F16_ARITHMETIC(mul, *)

/* A Chebyshev fit to erf(x) / x in x^2, good to 2e-6, up to where erf rounds to 1 as an f16. */
INLINE f32 f16_erf(f32 a)
{
    const f32 edge = 2.625F,
              terms[] = {7.65437214e-10F, -3.59156438e-08F, 7.84676899e-07F, -1.0784901e-05F,
                         0.000106738167F, -0.000823752605F, 0.00517884828F,  -0.0268268399F,
                         0.11281985F,     -0.376123041F,    1.12837911F};
    f32 x = LIBM(fabsf)(a) > edge ? edge : LIBM(fabsf)(a), sum = terms[0];
    UNROLL_IN_A_LANE
    for (int k = 1; k < 11; k++)
        sum = LIBM(fmaf)(sum, x * x, terms[k]);
    return LIBM(copysignf)(x * sum, a);
}

INLINE u32 bf16_from(f32 x)
{
#if ON_GPU && __CUDA_ARCH__ >= 800
    return ptx_bf16_from_f32(x);
#else
    u32 bits = bits_of(x);
    return x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
}

INLINE f32 bf16_value(u32 half) { return as_f32(half << 16); }

/* Rounds to odd, so that rounding again to a half gives what rounding once would. */
INLINE f32 odd_f32_from(f64 x)
{
    f32 near = (f32)x;
    u32 toward_zero = bits_of(near) - (LIBM(fabs)((f64)near) > LIBM(fabs)(x));
    return (f64)near == x || x != x ? near : as_f32(toward_zero | 1);
}

/* The bits of the half next to `half`, whose value is `from`, in the direction of `to`. */
INLINE u32 next_half(u32 half, f32 from, f32 to)
{
    if (from == 0)
        return to < 0 ? 0x8001 : 1;
    return (from < to) == (from > 0) ? half + 1 : half - 1;
}
