/* The ops on an integer type T. Whatever can overflow is done in UNSIGNED, and so wraps. */

#define IS_NAN(x) false
#include "kernels/scalar_common.inc"

#define T_BITS (8 * sizeof(T))

INLINE bool NAMED(is_negative)(T a) { return (T)-1 < (T)1 && (UNSIGNED)a >> (T_BITS - 1); }
INLINE bool NAMED(is_minus_one)(T a) { return NAMED(is_negative)(a) && a == (T)-1; }

/* Whether C's quotient, which truncates, is one more than Python's. */
INLINE bool NAMED(rounded_up)(T a, T b)
{
    return a % b != 0 && NAMED(is_negative)(a) != NAMED(is_negative)(b);
}

INLINE T NAMED(floor_quotient)(T a, T b)
{
    if (b == 0)
        return 0;
    if (NAMED(is_minus_one)(b)) /* the least integer would trap */
        return (T)(0 - (UNSIGNED)a);
    return a / b - NAMED(rounded_up)(a, b);
}

INLINE UNSIGNED NAMED(power)(T base, T exponent)
{
    if (NAMED(is_negative)(exponent) && base != 1 && !NAMED(is_minus_one)(base))
        return 0;
    UNSIGNED result = 1, square = (UNSIGNED)base;
    for (UNSIGNED bits = (UNSIGNED)exponent; bits; bits >>= 1, square *= square)
        if (bits & 1)
            result *= square;
    return result;
}

/* A GPU can shift by 32, so only the count needs a test, and many elements may share that. */
INLINE T NAMED(shifted_right)(T a, UNSIGNED count)
{
    if (ON_GPU && T_BITS == 32 && !NAMED(is_negative)((T)-1))
        return (T)((u64)a >> (count < T_BITS ? count : T_BITS));
    return count < T_BITS ? a >> count : a >> (T_BITS - 1) >> 1;
}

DEFINE(neg, 0 - (UNSIGNED)a)
DEFINE(abs, NAMED(is_negative)(a) ? 0 - (UNSIGNED)a : (UNSIGNED)a)
DEFINE(sign, (a > 0) - NAMED(is_negative)(a))
DEFINE(square, (UNSIGNED)a *(UNSIGNED)a)
DEFINE(floor, a)
DEFINE(ceil, a)
DEFINE(trunc, a)
DEFINE(round, a)
DEFINE(add, (UNSIGNED)a + (UNSIGNED)b)
DEFINE(sub, (UNSIGNED)a - (UNSIGNED)b)
DEFINE(mul, (UNSIGNED)a *(UNSIGNED)b)
DEFINE(fma, (UNSIGNED)a *(UNSIGNED)b + (UNSIGNED)c)
DEFINE(floor_div, NAMED(floor_quotient)(a, b))
DEFINE(remainder, b == 0 ? 0 : (UNSIGNED)a - (UNSIGNED)NAMED(floor_quotient)(a, b) * (UNSIGNED)b)
DEFINE(integer_pow, NAMED(power)(a, b))

DEFINE(bitwise_invert, ~a)
DEFINE(bitwise_and, (a & b))
DEFINE(bitwise_or, a | b)
DEFINE(bitwise_xor, a ^ b)
DEFINE(shift_left, (UNSIGNED)b < T_BITS ? (UNSIGNED)a << b : 0)
DEFINE(shift_right, NAMED(shifted_right)(a, (UNSIGNED)b))

PREDICATE(isinf, false)
PREDICATE(isfinite, true)
PREDICATE(signbit, NAMED(is_negative)(a))

DEFINE_AS(i32, to_i32, a)
DEFINE_AS(u32, to_u32, a)
DEFINE_AS(i64, to_i64, a)
DEFINE_AS(u64, to_u64, a)

#undef T_BITS
#undef UNSIGNED
