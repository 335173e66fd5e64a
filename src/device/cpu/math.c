/* The op table's library functions over arrays, from SLEEF. Built for each instruction set (ISA).
 */
#include <math.h>
#include <sleef.h>
#include <string.h>

#include "kernels/contract.h"

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#define FASTEST_f32(name, bound) Sleef_##name##f16_##bound##avx512f
#define FASTEST_f64(name, bound) Sleef_##name##d8_##bound##avx512f
#define LANE_BY_LANE_f32(name, bound) Sleef_finz_##name##f16_##bound##avx512f
#define LANE_BY_LANE_f64(name, bound) Sleef_finz_##name##d8_##bound##avx512f
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define FASTEST_f32(name, bound) Sleef_##name##f8_##bound##avx2
#define FASTEST_f64(name, bound) Sleef_##name##d4_##bound##avx2
#define LANE_BY_LANE_f32(name, bound) Sleef_finz_##name##f8_##bound##avx2
#define LANE_BY_LANE_f64(name, bound) Sleef_finz_##name##d4_##bound##avx2
#else
#define VECTOR_BYTES 16
#define FASTEST_f32(name, bound) Sleef_##name##f4_##bound
#define FASTEST_f64(name, bound) Sleef_##name##d2_##bound
#ifdef __x86_64__
#define LANE_BY_LANE_f32(name, bound) Sleef_cinz_##name##f4_##bound##sse2
#define LANE_BY_LANE_f64(name, bound) Sleef_cinz_##name##d2_##bound##sse2
#else
#define LANE_BY_LANE_f32(name, bound) Sleef_finz_##name##f4_##bound##advsimd
#define LANE_BY_LANE_f64(name, bound) Sleef_finz_##name##d2_##bound##advsimd
#endif
#endif

/* The fastest forms of these choose one way to reduce all of a vector's angles, by the largest.
 * A result would then depend on its neighbours, and so on what was fused with what. */
#define TAKES_AN_ANGLE(op) ((op) == OP_sin || (op) == OP_cos || (op) == OP_tan)
#define SLEEF_WITHIN(bound, type, name) \
    (TAKES_AN_ANGLE(OP_##name) ? LANE_BY_LANE_##type(name, bound) : FASTEST_##type(name, bound))

/* A routine's name ends in its error bound: u10, for 1.0 ulp, unless a BOUND_ gives another. */
#define BOUND_erfc , u15
#define SECOND(first, second, ...) second
#define EXPANDED(macro, ...) macro(__VA_ARGS__)
#define SLEEF(type, name) EXPANDED(SLEEF_WITHIN, EXPANDED(SECOND, BOUND_##name, u10, ), type, name)

/* In SLEEF these leave the range before their results do, so libm has the last word on their
 * extremes. */
#define LEAVES_RANGE_EARLY(op)                                                   \
    ((op) == OP_pow || (op) == OP_log1p || (op) == OP_sinh || (op) == OP_cosh || \
     (op) == OP_asinh || (op) == OP_acosh)

#define LANE_1 (a[l])
#define LANE_2 (a[l], b[l])
#define LIBM_f32(name) name##f
#define LIBM_f64(name) name

#define ROUTINE(type, name, arity)                                               \
    static void name##_##type(void *x, const void *y, int n)                     \
    {                                                                            \
        enum { LANES = VECTOR_BYTES / sizeof(type) };                            \
        for (size_t at = 0; at < (size_t)n * sizeof(type); at += VECTOR_BYTES) { \
            type __attribute__((vector_size(VECTOR_BYTES))) a, b;                \
            memcpy(&a, (char *)x + at, VECTOR_BYTES);                            \
            if ((arity) > 1)                                                     \
                memcpy(&b, (const char *)y + at, VECTOR_BYTES);                  \
            __auto_type result = SLEEF(type, name) OPERANDS_##arity;             \
            for (int l = 0; LEAVES_RANGE_EARLY(OP_##name) && l < LANES; l++)     \
                if (!isfinite(result[l]) || (result[l] == 0 && a[l] != 0))       \
                    result[l] = LIBM_##type(name) LANE_##arity;                  \
            memcpy((char *)x + at, &result, VECTOR_BYTES);                       \
        }                                                                        \
    }

#define ROUTINES(name, arity, takes, gives, cost) \
    IF_IN_LIBRARY_##cost(ROUTINE(f32, name, arity) ROUTINE(f64, name, arity))
ELEMENTWISE_OPS(ROUTINES)

#define ENTRY(name, arity, takes, gives, cost) \
    IF_IN_LIBRARY_##cost([OP_##name] = {name##_f32, name##_f64}, )
math_routine *const PASTE(math_, ISA)[OP_COUNT][2] = {ELEMENTWISE_OPS(ENTRY)};
