/* The ops on a floating type T. MATH(name) is the math library's function for T. */

#define IS_NAN(x) ((x) != (x))
#include "kernels/scalar_common.inc"

#define ONE_BITS ((UNSIGNED)PASTE(from_, T)(1))
#define SIGN_BIT ((UNSIGNED)1 << (8 * sizeof(T) - 1))
#define T_INFINITY PASTE(as_, T)(ONE_BITS | SIGN_BIT >> 1)
#define T_NAN PASTE(as_, T)(~SIGN_BIT)
#define T_PI ((T)3.141592653589793238)

/* Python's a % b: it has the sign of b. */
INLINE T NAMED(modulo)(T a, T b)
{
    T rest = MATH(fmod)(a, b);
    if (rest == 0)
        return MATH(copysign)((T)0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

/* Python's a // b. Flooring a / b would be one too large whenever that rounds up to an integer. */
INLINE T NAMED(floor_quotient)(T a, T b)
{
    if (b == 0 || MATH(fabs)(a) == T_INFINITY || MATH(fabs)(b) == T_INFINITY)
        return a / b;
    T rest = MATH(fmod)(a, b), quotient = (a - rest) / b;
    if (rest != 0 && (rest < 0) != (b < 0))
        quotient -= 1;
    return quotient == 0 ? MATH(copysign)((T)0, a / b) : MATH(rint)(quotient);
}

INLINE T NAMED(logistic)(T a)
{
    T small = MATH(exp)(-MATH(fabs)(a));
    return (a < 0 ? small : 1) / (1 + small);
}

INLINE T NAMED(log_of_exp_sum)(T a, T b)
{
    T gap = a == b ? 0 : MATH(fabs)(a - b); /* equal infinities have no difference */
    return (a > b ? a : b) + MATH(log1p)(MATH(exp)(-gap));
}

/* A power of two keeps the squares in range. The C library's would not run on vectors. */
INLINE T NAMED(hypotenuse)(T a, T b)
{
    T longer = a > b ? a : b, shorter = a > b ? b : a;
    const T far = (T)(FRACTION_BITS > 23 ? 0x1p300 : 0x1p30), unit = far * far * (T)0x1p20;
    T zoom = longer > far * 1024 ? 1 / unit : longer < 1 / far ? unit : 1;
    T back = longer > far * 1024 ? unit : longer < 1 / far ? 1 / unit : 1;
    T x = longer * zoom, y = shorter * zoom;
    T length = MATH(sqrt)(MATH(fma)(x, x, y * y)) * back;
    return a == T_INFINITY || b == T_INFINITY ? T_INFINITY : length;
}

/* Normal variates must have the same bits on every device, which no two math libraries give. These
 * two series use correctly rounded arithmetic alone. */
#define SERIES_TERMS (FRACTION_BITS > 23 ? 11 : 6)

/* log(a) for a normal a > 0: with a = m 2^e and m near 1, log m is 2 atanh((m - 1) / (m + 1)). */
INLINE T NAMED(portable_log)(T a)
{
    UNSIGNED bits = (UNSIGNED)PASTE(from_, T)(a);
    UNSIGNED biased = (bits + ONE_BITS - (UNSIGNED)PASTE(from_, T)((T)0.70710678)) >> FRACTION_BITS;
    T m = PASTE(as_, T)(bits + ONE_BITS - (biased << FRACTION_BITS));
    T s = (m - 1) / (m + 1), sum = 0;
    UNROLL_IN_A_LANE
    for (int k = SERIES_TERMS - 1; k >= 0; k--)
        sum = sum * (s * s) + 1 / (T)(2 * k + 1);
    i32 exponent = (i32)biased - (i32)(ONE_BITS >> FRACTION_BITS);
    return 2 * s * sum + (T)exponent * (T)0.693147180559945309;
}

/* sin(pi a) for a in [-1/2, 1/2]. */
INLINE T NAMED(portable_sin_pi)(T a)
{
    T angle = a * T_PI, sum = 1;
    UNROLL_IN_A_LANE
    for (int k = SERIES_TERMS; k > 0; k--)
        sum = 1 - sum * (angle * angle) * (1 / (T)(2 * k * (2 * k + 1)));
    return angle * sum;
}

/* cos(2 pi turns) for turns in [0, 1). */
INLINE T NAMED(portable_cos)(T turns)
{
    return NAMED(portable_sin_pi)(2 * (MATH(fabs)(turns - (T)0.5) - (T)0.25));
}

/* For a large y, digamma(y) is log(y) - P(1 / y), where P(t) = t / 2 + t^2 / 12 - t^4 / 120 + ...
 * This is (P(u) - P(v)) / (u - v), by Horner's rule and with no subtraction. */
INLINE T NAMED(digamma_series_slope)(T u, T v)
{
    const T of_even_powers[] = {(T)1 / 12,  (T)-1 / 120,     (T)1 / 252, (T)-1 / 240,
                                (T)1 / 132, (T)-691 / 32760, (T)1 / 12};
    T value = 0, slope = 0;
    UNROLL_IN_A_LANE
    for (int k = 6; k >= 0; k--) {
        value = value * (v * v) + of_even_powers[k];
        slope = slope * (u * u) + value;
    }
    return (T)0.5 + (u + v) * slope;
}

/* digamma(a) - digamma(root), which is digamma(a), for a finite a >= 0. The rule digamma(y) =
 * digamma(y + 1) - 1 / y moves both up to where the series holds. Every term of the difference has
 * the sign of a - root, so no digits are lost near the root. */
INLINE T NAMED(digamma_from_root)(T a)
{
    const T root = (T)1.4616321449683622, steps = SERIES_TERMS;
    const T rest_of_root = (T)(1.4616321449683622 - (f64)root + 9.549995429965697e-17);
    T past = a - root - rest_of_root, u = 1 / (a + steps), v = 1 / (root + steps);
    T sum = past * u * v * NAMED(digamma_series_slope)(u, v);
    NO_UNROLL
    for (int k = SERIES_TERMS - 1; k >= 0; k--)
        sum += past / (root + (T)k) / (a + (T)k);
    return sum + MATH(log1p)(past * v);
}

/* The derivative of lgamma. Below 0 it is digamma(1 - a) - pi cot(pi a), and NaN at the poles. */
INLINE T NAMED(lgamma_slope)(T a)
{
    bool reflects = MATH(copysign)((T)1, a) < 0;
    T value = a == T_INFINITY ? a : NAMED(digamma_from_root)(reflects ? 1 - a : a);
    if (!reflects)
        return value;
    T fraction = a == 0 ? a : a - MATH(rint)(a); /* -0 keeps its sign */
    T cosine = NAMED(portable_sin_pi)((T)0.5 - MATH(fabs)(fraction));
    return fraction == 0 && a != 0 ? T_NAN
                                   : value - T_PI * cosine / NAMED(portable_sin_pi)(fraction);
}

/* It is even, and on the negative side 1 - y loses no digits. */
INLINE T NAMED(logistic_slope)(T a)
{
    T y = NAMED(logistic)(-MATH(fabs)(a));
    return y * (1 - y);
}

DEFINE(neg, -a)
DEFINE(abs, MATH(fabs)(a))
DEFINE(sign, a > 0 ? 1 : a < 0 ? -1 : a == 0 ? 0 : a)
DEFINE(square, (a * a))
DEFINE(floor, MATH(floor)(a))
DEFINE(ceil, MATH(ceil)(a))
DEFINE(trunc, MATH(trunc)(a))
DEFINE(round, MATH(rint)(a))
DEFINE(add, a + b)
DEFINE(sub, a - b)
DEFINE(mul, (a * b))
DEFINE(div, a / b)
DEFINE(fma, MATH(fma)(a, b, c))
DEFINE(floor_div, NAMED(floor_quotient)(a, b))
DEFINE(remainder, NAMED(modulo)(a, b))
DEFINE(reciprocal, 1 / a)
DEFINE(sqrt, MATH(sqrt)(a))
DEFINE(rsqrt, 1 / MATH(sqrt)(a))
DEFINE(sigmoid, NAMED(logistic)(a))
DEFINE(sigmoid_slope, NAMED(logistic_slope)(a))
DEFINE(digamma, NAMED(lgamma_slope)(a))
DEFINE(logaddexp, NAMED(log_of_exp_sum)(a, b))
DEFINE(copysign, MATH(copysign)(a, b))
DEFINE(nextafter, MATH(nextafter)(a, b))

/* A cotangent times a factor, or over one. Zero stays zero, whatever the factor is. */
DEFINE(scale, a == 0 ? 0 : a * b)
DEFINE(unscale, a == 0 ? 0 : a / b)

/* a - b, for logarithms of weights. Two infinite weights are equal, and a weight of nothing stays
 * nothing even beside another. */
DEFINE(gap, a != b ? a - b : b == -T_INFINITY ? b : 0)

/* Box and Muller's transform of two uniforms in [0, 1). */
DEFINE(gaussian, MATH(sqrt)(-2 * NAMED(portable_log)(1 - a)) * NAMED(portable_cos)(b))

DEFINE(lgamma, LGAMMA(a))
DEFINE(hypot, NAMED(hypotenuse)(MATH(fabs)(a), MATH(fabs)(b)))

#define DEFINE_IF_IN_LIBRARY(name, arity, takes, gives, cost) \
    IF_IN_LIBRARY_##cost(DEFINE(name, MATH(name) OPERANDS_##arity))
ELEMENTWISE_OPS(DEFINE_IF_IN_LIBRARY)

PREDICATE(isinf, MATH(fabs)(a) == T_INFINITY)
PREDICATE(isfinite, MATH(fabs)(a) < T_INFINITY)
PREDICATE(signbit, (x & SIGN_BIT) != 0)

/* Truncates and saturates; NaN gives 0. As a T, `most` is itself or the power of two above it. */
#define SATURATE(R, least, most) \
    (a != a ? 0 : a <= (T)(least) ? (least) : a >= (T)(most) ? (most) : (R)a)
DEFINE_AS(i32, to_i32, SATURATE(i32, -0x7fffffff - 1, 0x7fffffff))
DEFINE_AS(u32, to_u32, SATURATE(u32, 0U, 0xffffffffU))
DEFINE_AS(i64, to_i64, SATURATE(i64, -0x7fffffffffffffff - 1, 0x7fffffffffffffff))
DEFINE_AS(u64, to_u64, SATURATE(u64, 0U, 0xffffffffffffffffU))

#undef UNSIGNED
#undef MATH
#undef FRACTION_BITS
