/* Every element-wise op, once. This table yields the opcodes and their names, the argument checks,
 * the public functions, the interpreters' cases and the emitter's calls.
 *
 * X(name, arity, takes, gives, cost)
 *
 * takes  ANY       every dtype
 *        NUMBERS   all but bool
 *        FLOATS    floats; integers and bool are promoted to the default float
 *        INTEGERS  integers only
 *        BITS      integers and bool
 *        RAW       any dtype, as the unsigned integer of its width
 *        NARROW    the compute types of 32 bits
 *        F32, ...  that compute type only
 * gives  SAME      the operands' dtype; a narrow one is rounded or wrapped afterwards
 *        EXACT     the operands' dtype, and never a value outside it
 *        BOOL      bool
 *        OTHER     what its name says
 * cost   CHEAP     a few instructions, defined in scalar_*.inc
 *        COSTLY    many instructions, defined there too
 *        COMMON    the device's math library has it under this name
 *        RARE      likewise, but the GPU's interpreter keeps it out of line
 *
 * Manifests store these names: add freely, never rename. */
#pragma once

/* clang-format off */

/* Each of these is the public function jw_<name>. */
#define PUBLIC_OPS(X)                                \
    X(neg,            1, NUMBERS,  SAME,  CHEAP)     \
    X(positive,       1, NUMBERS,  EXACT, CHEAP)     \
    X(abs,            1, NUMBERS,  SAME,  CHEAP)     \
    X(sign,           1, NUMBERS,  EXACT, CHEAP)     \
    X(square,         1, NUMBERS,  SAME,  CHEAP)     \
    X(floor,          1, NUMBERS,  EXACT, CHEAP)     \
    X(ceil,           1, NUMBERS,  EXACT, CHEAP)     \
    X(trunc,          1, NUMBERS,  EXACT, CHEAP)     \
    X(round,          1, NUMBERS,  EXACT, CHEAP)     \
    X(add,            2, NUMBERS,  SAME,  CHEAP)     \
    X(sub,            2, NUMBERS,  SAME,  CHEAP)     \
    X(mul,            2, NUMBERS,  SAME,  CHEAP)     \
    X(floor_div,      2, NUMBERS,  SAME,  COSTLY)    \
    X(remainder,      2, NUMBERS,  SAME,  COSTLY)    \
    X(fma,            3, NUMBERS,  SAME,  CHEAP)     \
    X(reciprocal,     1, FLOATS,   SAME,  CHEAP)     \
    X(sqrt,           1, FLOATS,   SAME,  CHEAP)     \
    X(rsqrt,          1, FLOATS,   SAME,  CHEAP)     \
    X(exp,            1, FLOATS,   SAME,  COMMON)    \
    X(expm1,          1, FLOATS,   SAME,  RARE)      \
    X(log,            1, FLOATS,   SAME,  COMMON)    \
    X(log1p,          1, FLOATS,   SAME,  RARE)      \
    X(log2,           1, FLOATS,   SAME,  RARE)      \
    X(log10,          1, FLOATS,   SAME,  RARE)      \
    X(sin,            1, FLOATS,   SAME,  RARE)      \
    X(cos,            1, FLOATS,   SAME,  RARE)      \
    X(tan,            1, FLOATS,   SAME,  RARE)      \
    X(asin,           1, FLOATS,   SAME,  RARE)      \
    X(acos,           1, FLOATS,   SAME,  RARE)      \
    X(atan,           1, FLOATS,   SAME,  RARE)      \
    X(sinh,           1, FLOATS,   SAME,  RARE)      \
    X(cosh,           1, FLOATS,   SAME,  RARE)      \
    X(tanh,           1, FLOATS,   SAME,  COMMON)    \
    X(asinh,          1, FLOATS,   SAME,  RARE)      \
    X(acosh,          1, FLOATS,   SAME,  RARE)      \
    X(atanh,          1, FLOATS,   SAME,  RARE)      \
    X(erf,            1, FLOATS,   SAME,  COMMON)    \
    X(erfc,           1, FLOATS,   SAME,  RARE)      \
    X(lgamma,         1, FLOATS,   SAME,  COSTLY)    \
    X(sigmoid,        1, FLOATS,   SAME,  COSTLY)    \
    X(div,            2, FLOATS,   SAME,  CHEAP)     \
    X(atan2,          2, FLOATS,   SAME,  RARE)      \
    X(hypot,          2, FLOATS,   SAME,  COSTLY)    \
    X(logaddexp,      2, FLOATS,   SAME,  COSTLY)    \
    X(copysign,       2, FLOATS,   EXACT, CHEAP)     \
    X(nextafter,      2, FLOATS,   EXACT, COSTLY)    \
    X(maximum,        2, ANY,      EXACT, CHEAP)     \
    X(minimum,        2, ANY,      EXACT, CHEAP)     \
    X(eq,             2, ANY,      BOOL,  CHEAP)     \
    X(ne,             2, ANY,      BOOL,  CHEAP)     \
    X(lt,             2, ANY,      BOOL,  CHEAP)     \
    X(le,             2, ANY,      BOOL,  CHEAP)     \
    X(gt,             2, ANY,      BOOL,  CHEAP)     \
    X(ge,             2, ANY,      BOOL,  CHEAP)     \
    X(isnan,          1, ANY,      BOOL,  CHEAP)     \
    X(isinf,          1, ANY,      BOOL,  CHEAP)     \
    X(isfinite,       1, ANY,      BOOL,  CHEAP)     \
    X(signbit,        1, ANY,      BOOL,  CHEAP)     \
    X(bitwise_invert, 1, BITS,     SAME,  CHEAP)     \
    X(bitwise_and,    2, BITS,     EXACT, CHEAP)     \
    X(bitwise_or,     2, BITS,     EXACT, CHEAP)     \
    X(bitwise_xor,    2, BITS,     EXACT, CHEAP)     \
    X(shift_left,     2, INTEGERS, SAME,  CHEAP)     \
    X(shift_right,    2, INTEGERS, EXACT, CHEAP)

/* The library builds on these itself. */
#define PRIVATE_OPS(X)                               \
    X(pow,            2, FLOATS,   SAME,  RARE)      \
    X(integer_pow,    2, INTEGERS, SAME,  COSTLY)    \
    X(select,         3, RAW,      EXACT, CHEAP)     \
    X(scale,          2, FLOATS,   SAME,  CHEAP)     \
    X(unscale,        2, FLOATS,   SAME,  CHEAP)     \
    X(gap,            2, FLOATS,   SAME,  CHEAP)     \
    X(sigmoid_slope,  1, FLOATS,   SAME,  COSTLY)    \
    X(digamma,        1, FLOATS,   SAME,  COSTLY)    \
    X(philox,         2, U64,      SAME,  COSTLY)    \
    X(shuffle,        3, U64,      SAME,  COSTLY)    \
    X(gaussian,       2, FLOATS,   SAME,  COSTLY)    \
    X(next_f16,       2, F32,      EXACT, COSTLY)    \
    X(next_bf16,      2, F32,      EXACT, COSTLY)    \
    X(to_i32,         1, ANY,      OTHER, CHEAP)     \
    X(to_u32,         1, ANY,      OTHER, CHEAP)     \
    X(to_f32,         1, ANY,      OTHER, CHEAP)     \
    X(to_i64,         1, ANY,      OTHER, CHEAP)     \
    X(to_u64,         1, ANY,      OTHER, CHEAP)     \
    X(to_f64,         1, ANY,      OTHER, CHEAP)     \
    X(ranked,         2, NARROW,   OTHER, CHEAP)     \
    X(to_odd_f32,     1, F64,      OTHER, CHEAP)     \
    X(wrap_bool,      1, U32,      OTHER, CHEAP)     \
    X(wrap_i8,        1, U32,      OTHER, CHEAP)     \
    X(wrap_i16,       1, U32,      OTHER, CHEAP)     \
    X(wrap_u8,        1, U32,      OTHER, CHEAP)     \
    X(wrap_u16,       1, U32,      OTHER, CHEAP)     \
    X(pack_f16,       1, F32,      OTHER, CHEAP)     \
    X(pack_bf16,      1, F32,      OTHER, CHEAP)     \
    X(unpack_f16,     1, U32,      OTHER, CHEAP)     \
    X(unpack_bf16,    1, U32,      OTHER, CHEAP)     \
    X(add_f16,        2, U32,      OTHER, CHEAP)     \
    X(sub_f16,        2, U32,      OTHER, CHEAP)     \
    X(mul_f16,        2, U32,      OTHER, CHEAP)     \
    X(div_f16,        2, U32,      OTHER, CHEAP)     \
    X(sqrt_f16,       1, U32,      OTHER, CHEAP)     \
    X(erf_f16,        1, U32,      OTHER, CHEAP)

#define ELEMENTWISE_OPS(X) PUBLIC_OPS(X) PRIVATE_OPS(X)

/* IF_IN_LIBRARY_<cost>(...) keeps its arguments for the ops that the math library defines. */
#define IF_IN_LIBRARY_CHEAP(...)
#define IF_IN_LIBRARY_COSTLY(...)
#define IF_IN_LIBRARY_COMMON(...) __VA_ARGS__
#define IF_IN_LIBRARY_RARE(...) __VA_ARGS__

/* Likewise for the ops that take floats of any dtype, and for those that give their operands'. */
#define IF_TAKES_FLOATS_ANY(...) __VA_ARGS__
#define IF_TAKES_FLOATS_NUMBERS(...) __VA_ARGS__
#define IF_TAKES_FLOATS_FLOATS(...) __VA_ARGS__
#define IF_TAKES_FLOATS_RAW(...) __VA_ARGS__
#define IF_TAKES_FLOATS_INTEGERS(...)
#define IF_TAKES_FLOATS_BITS(...)
#define IF_TAKES_FLOATS_NARROW(...)
#define IF_TAKES_FLOATS_F32(...)
#define IF_TAKES_FLOATS_F64(...)
#define IF_TAKES_FLOATS_U32(...)
#define IF_TAKES_FLOATS_U64(...)
#define IF_KEEPS_DTYPE_SAME(...) __VA_ARGS__
#define IF_KEEPS_DTYPE_EXACT(...) __VA_ARGS__
#define IF_KEEPS_DTYPE_BOOL(...)
#define IF_KEEPS_DTYPE_OTHER(...)

#define OPERANDS_1 (a)
#define OPERANDS_2 (a, b)

/* The ops that a reduction can combine with: X(name). */
#define FOLDING_OPS(X) X(add) X(mul) X(maximum) X(minimum)

/* Instructions that depend on where in the domain they run: X(name, arity).
 * "Its access" is the one that the instruction's `word` and `layout` describe. */
#define STRUCTURAL_OPS(X)                                                                          \
    X(argument,     0) /* its word */                                                              \
    X(part,         0) /* begins a part of a bundle; its word is that part's columns */           \
    X(known,        1) /* tells the compiler a word of a's access; see KNOWN_WORD */               \
    X(load,         0) /* the element at its access */                                             \
    X(index,        0) /* the offset of its access */                                              \
    X(product,      0) /* this position's element of the block's matrix product */                 \
    X(unravel,      1) /* the offset of its access at column a */                                  \
    X(gather,       1) /* element a of the array at its word */                                    \
    X(bound,        3) /* index a among c, by the rules b; if out of range, 0 and a fault */       \
    X(carry,        1) /* a, until `next` changes it; a loop begins after the last of these */     \
    X(fold_add,     2) /* all a of a sweep combined, starting from b; ordered as FOLDING_OPS */    \
    X(fold_mul,     2)                                                                             \
    X(fold_maximum, 2)                                                                             \
    X(fold_minimum, 2)                                                                             \
    X(store,        1) /* a to its access, at every position of the domain */                      \
    X(next,         2) /* b to the carried value a, for the next pass */                           \
    X(repeat,       1) /* takes another pass if a is true for any of the thread's elements */      \
    X(store_result, 1) /* a to its access, once for each result of the folds */                    \
    X(scatter,      2) /* a to element b of the array at its word */                               \
    X(scatter_add,  2) /* likewise, an integer added atomically to what is there */

/* What only the interpreter's tape holds: X(name). */
#define CONTROL_OPS(X) X(move) X(sweep) X(result) \
    X(finish_add) X(finish_mul) X(finish_maximum) X(finish_minimum)

#define AS_OPCODE(name, ...) OP_##name,
#define AS_CONTROL_OPCODE(name) OP_##name,
typedef enum {
    ELEMENTWISE_OPS(AS_OPCODE) STRUCTURAL_OPS(AS_OPCODE) CONTROL_OPS(AS_CONTROL_OPCODE) OP_COUNT
} opcode;

#define AS_ARITY(name, arity, ...) ARITY_##name = (arity),
enum { ELEMENTWISE_OPS(AS_ARITY) };

/* Kernels compute in six types. A narrower dtype is held in the 32-bit type of its kind. */
typedef enum { TYPE_i32, TYPE_u32, TYPE_f32, TYPE_i64, TYPE_u64, TYPE_f64, TYPE_COUNT } compute_type;

/* TYPES_<takes>(X, ...) expands X(type, ...) for each compute type that an op is defined on.
 * Whoever expands it defines IF_WIDE(...), which keeps or drops the 64-bit ones. */
#define TYPES_F32(X, ...)      X(f32, __VA_ARGS__)
#define TYPES_U32(X, ...)      X(u32, __VA_ARGS__)
#define TYPES_F64(X, ...)      IF_WIDE(X(f64, __VA_ARGS__))
#define TYPES_U64(X, ...)      IF_WIDE(X(u64, __VA_ARGS__))
#define TYPES_SIGNED(X, ...)   X(i32, __VA_ARGS__) IF_WIDE(X(i64, __VA_ARGS__))
#define TYPES_NARROW(X, ...)   X(i32, __VA_ARGS__) X(u32, __VA_ARGS__) X(f32, __VA_ARGS__)
#define TYPES_RAW(X, ...)      TYPES_U32(X, __VA_ARGS__) TYPES_U64(X, __VA_ARGS__)
#define TYPES_FLOATS(X, ...)   TYPES_F32(X, __VA_ARGS__) TYPES_F64(X, __VA_ARGS__)
#define TYPES_INTEGERS(X, ...) TYPES_SIGNED(X, __VA_ARGS__) TYPES_RAW(X, __VA_ARGS__)
#define TYPES_BITS(X, ...)     TYPES_INTEGERS(X, __VA_ARGS__)
#define TYPES_ANY(X, ...)      TYPES_INTEGERS(X, __VA_ARGS__) TYPES_FLOATS(X, __VA_ARGS__)
#define TYPES_NUMBERS(X, ...)  TYPES_ANY(X, __VA_ARGS__)

/* clang-format on */
