/* Jitweld: lazy arrays whose operations fuse into few GPU or CPU kernels.
 *
 * 1. Arrays are immutable values. A handle keeps its meaning until it is released.
 * 2. Arguments are borrowed. Results belong to the thread's innermost open scope.
 * 3. Only a call that takes `jw_array *` replaces one of your handles.
 * 4. A failed op returns an error value, which later ops pass on. A call with several results makes
 *    each an error value if it fails.
 *
 * Every function may be called from any thread. Handles may cross threads; scopes belong to one.
 */
#ifndef JITWELD_H
#define JITWELD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* ---- Types -------------------------------------------------------------------------------- */

/* clang-format off */
typedef struct { uint64_t id; } jw_array;  /* 0 is "none" */
typedef struct { uint64_t id; } jw_scope;
typedef struct { uint64_t id; } jw_device; /* equal ids are the same device; 0 is "none" */
typedef struct { uint64_t bits; } jw_key;  /* names a stream of random numbers */
typedef struct { uint64_t bits; } jw_axes; /* the axes of a reduction */

#define JW_MAX_RANK 8
typedef struct { int64_t rank, dim[JW_MAX_RANK]; } jw_shape;
typedef struct { int64_t start, stop, step; } jw_range; /* as in Python; step 0 is an error */
#define JW_END INT64_MAX /* as a stop: to the end, in the step's direction */
/* clang-format on */

/* The numbers of every enum are fixed, and new ones are appended. Those that stand beside an axis
 * are too large to be one, so that swapping the two is an error. */
typedef enum {
    JW_OK = 0,
    JW_ERR_ARG,        /* a bad pointer, count, axis, range or setting */
    JW_ERR_SHAPE,      /* shapes that do not go together, or a negative length */
    JW_ERR_DTYPE,      /* a dtype that the op does not take, or a scalar that does not fit */
    JW_ERR_HANDLE,     /* an array, scope or other object that is none, or is gone */
    JW_ERR_INDEX,      /* an index array held a value out of range */
    JW_ERR_MEMORY,     /* no memory, or more than a setting allows */
    JW_ERR_DEVICE,     /* a missing or failed device, or operands on different devices */
    JW_ERR_COMPILE,    /* a kernel that had to be compiled could not be */
    JW_ERR_IO,         /* a file could not be read or written */
    JW_ERR_FORMAT,     /* a file is damaged or of an unknown kind */
    JW_ERR_LIMIT,      /* a rank or size past the library's limits */
    JW_ERR_PEER,       /* another worker or rank failed, left, or made a different call */
    JW_ERR_BUSY,       /* something is in use, or a wait could never end */
    JW_ERR_TIMEOUT,    /* a communicator's wait took longer than it may */
    JW_ERR_MATRIX,     /* a matrix was singular or not positive definite, or did not converge */
    JW_ERR_INTERRUPTED /* a binding ended a wait */
} jw_status;

typedef enum {
    JW_BOOL = 1, /* one byte, 0 or 1 */
    JW_I8,
    JW_I16,
    JW_I32,
    JW_I64,
    JW_U8,
    JW_U16,
    JW_U32,
    JW_U64,
    JW_F16,
    JW_BF16,
    JW_F32,
    JW_F64,
    JW_C64, /* a real and an imaginary f32, as in C's float complex */
    JW_C128
} jw_dtype;

const char *jw_dtype_name(jw_dtype dtype); /* "f32"; "?" if unknown */
size_t jw_dtype_size(jw_dtype dtype);      /* bytes an element; 0 if unknown */

/* Kinds of dtype, as bits. */
enum {
    JW_KIND_BOOL = 1,
    JW_KIND_SIGNED = 2,
    JW_KIND_UNSIGNED = 4,
    JW_KIND_FLOAT = 8, /* real ones */
    JW_KIND_COMPLEX = 16,
    JW_KIND_INTEGER = JW_KIND_SIGNED | JW_KIND_UNSIGNED
};
bool jw_isdtype(jw_dtype dtype, unsigned kinds); /* whether it is of any of them */

jw_dtype jw_result_type(jw_dtype a, jw_dtype b); /* what they promote to; 0 on error */
bool jw_can_cast(jw_dtype from, jw_dtype to);    /* whether `to` holds every value of `from` */

/* These give zeros, and an error, for a dtype of another kind. A struct that does not start with
 * its size, like these, will never change. */
/* clang-format off */
typedef struct { int64_t bits; double eps, max, min, smallest_normal; } jw_float_info;
typedef struct { int64_t bits, min; uint64_t max; } jw_integer_info;
/* clang-format on */
jw_float_info jw_finfo(jw_dtype dtype);
jw_integer_info jw_iinfo(jw_dtype dtype);

/* Stands for an optional array that is not given. */
jw_array jw_none(void);
#define JW_NONE jw_none()

/* ---- Errors ------------------------------------------------------------------------------- */

/* Each thread remembers its first error until it is cleared. The message names the function and
 * the values, is "" without an error, and stays valid until the error is cleared. */
jw_status jw_error(void);
const char *jw_error_message(void);
void jw_error_clear(void);

/* JW_OK for a live array, an error value's own status, or else JW_ERR_HANDLE. It raises nothing.
 * Any other use of an error value after jw_error_clear raises its status again. */
jw_status jw_status_of(jw_array x);

/* The handler is called once for each remembered error, on the failing thread, just before the
 * failing call returns. The default prints the message to stderr; NULL silences it. */
typedef void jw_error_handler(jw_status status, const char *message, void *context);
void jw_on_error(jw_error_handler *handler, void *context);

/* ---- Lifetime ----------------------------------------------------------------------------- */

/* Ending a scope releases its handles and ends the scopes left open inside it. Handles made
 * outside any scope live until they are released. */
jw_scope jw_begin(void);
jw_scope jw_begin_grad(void);    /* also keeps the history that jw_grad needs, until it ends */
jw_scope jw_begin_no_grad(void); /* pauses that: its results have no history, as if detached */
void jw_end(jw_scope scope);
jw_array jw_end_with(jw_scope scope, jw_array x); /* x moves to the enclosing scope */

jw_array jw_copy(jw_array x); /* a new handle; no data moves */
jw_array jw_keep(jw_array x); /* a new handle, in no scope */
void jw_release(jw_array x);  /* needed after jw_keep, else optional; ignores none and errors */

/* Gives *variable a new handle to x, in the old handle's scope, and releases the old one. A
 * variable that is none, or in no scope, gets a handle in no scope. A weak scalar takes the
 * variable's shape and dtype. On failure nothing changes. Carry a loop's state this way, and the
 * loop needs no new kernels. */
jw_status jw_set(jw_array *variable, jw_array x);

/* ---- Devices ------------------------------------------------------------------------------ */

/* A thread creates arrays on its current device: at first the "device" setting, else the first
 * GPU, else the CPU. Results follow their operands, and mixing devices is an error. */
int jw_gpu_count(void);
jw_device jw_cpu(void);
jw_device jw_gpu(int index); /* none, and an error, if there is no such GPU */
jw_device jw_current_device(void);
jw_device jw_device_of(jw_array x);

jw_status jw_use(jw_device device);                  /* makes it current */
jw_array jw_to_device(jw_array x, jw_device device); /* may wait; gradients flow back through it */

/* "cpu" or "cuda:0 (NVIDIA H100 80GB HBM3)", which lasts for good; "none" on error. */
const char *jw_device_name(jw_device device);

/* ---- Creating arrays ---------------------------------------------------------------------- */

/* Weak scalars are kernel arguments, and take the other operand's dtype and device. Two of them
 * give a weak scalar; one alone counts as bool, i64 or the default float, which is f32 unless the
 * "default_float" setting says f64. */
jw_array jw_bool(bool value);
jw_array jw_int(int64_t value);
jw_array jw_uint(uint64_t value);
jw_array jw_float(double value);

/* Weak scalars that the first call to take them releases. A C number in an operand's place is one.
 */
jw_array jw_int_literal(int64_t value);
jw_array jw_uint_literal(uint64_t value);
jw_array jw_float_literal(double value);
jw_array jw_complex_literal(double re, double im);

jw_shape jw_dims_n(size_t n, const int64_t *dims);
#define JW_SCALAR jw_dims_n(0, NULL) /* the shape with no axes */

jw_array jw_zeros(jw_dtype dtype, jw_shape shape);
jw_array jw_ones(jw_dtype dtype, jw_shape shape);
jw_array jw_full(jw_dtype dtype, jw_shape shape, jw_array value); /* casts and broadcasts value */
jw_array jw_arange(jw_dtype dtype, int64_t n);                    /* 0, 1, ..., n - 1 */

/* The values of an "empty" array are unspecified. The _like forms take x's dtype, shape and device.
 */
jw_array jw_empty(jw_dtype dtype, jw_shape shape);
jw_array jw_empty_like(jw_array x);
jw_array jw_zeros_like(jw_array x);
jw_array jw_ones_like(jw_array x);
jw_array jw_full_like(jw_array x, jw_array value);

/* start + i * step while it is short of stop. Whole numbers that an integer dtype holds are exact.
 * For others, jw_arange_by computes in f64 and casts, and jw_arange_int refuses an integer dtype.
 */
jw_array jw_arange_by(jw_dtype dtype, double start, double stop, double step);
jw_array jw_arange_int(jw_dtype dtype, int64_t start, int64_t stop, int64_t step);

/* n evenly spaced floats from start. The last is stop if `endpoint`, else one step short of it. */
jw_array jw_linspace(jw_dtype dtype, double start, double stop, int64_t n, bool endpoint);

/* Diagonal k lies k columns right of the main one. jw_tril keeps what is on and below it, and
 * jw_triu what is on and above it, in each matrix of the last two axes. */
jw_array jw_eye(jw_dtype dtype, int64_t rows, int64_t columns, int64_t k);
jw_array jw_tril(jw_array x, int64_t k);
jw_array jw_triu(jw_array x, int64_t k);

/* Square matrices of zeros, with each vector of x's last axis as diagonal k. */
jw_array jw_from_diagonal(jw_array x, int64_t k);

/* Spreads each of n vectors along its own axis of a grid. JW_INDEXING_XY swaps the first two axes.
 */
typedef enum { JW_INDEXING_XY, JW_INDEXING_IJ } jw_indexing;
jw_status jw_meshgrid(size_t n, const jw_array *vectors, jw_indexing indexing, jw_array *grids);

/* Copies row-major elements; `bytes` must be their exact size. */
jw_array jw_from_host(jw_dtype dtype, jw_shape shape, const void *data, size_t bytes);

/* A random value depends on its key and its index alone, and is the same on every device. Use a
 * key for one array; jw_fold derives independent keys from it, for any n below 2^64 - 2. */
jw_key jw_seed(uint64_t seed);                                   /* any number serves */
jw_key jw_fold(jw_key key, uint64_t n);                          /* another key for each n */
jw_array jw_uniform(jw_dtype dtype, jw_shape shape, jw_key key); /* floats in [0, 1) */
jw_array jw_normal(jw_dtype dtype, jw_shape shape, jw_key key);  /* mean 0, variance 1 */
jw_array jw_permutation(jw_dtype dtype, int64_t n, jw_key key);  /* jw_arange, shuffled */

/* Integers from low to high - 1, all of which the dtype must hold. */
jw_array jw_randint(jw_dtype dtype, jw_shape shape, int64_t low, int64_t high, jw_key key);

/* Bools that are true with probability p, which broadcasts to the shape. */
jw_array jw_bernoulli(jw_shape shape, jw_array p, jw_key key);

/* ---- Properties: none of these evaluates --------------------------------------------------- */

jw_shape jw_shape_of(jw_array x);     /* rank -1 on error */
jw_dtype jw_dtype_of(jw_array x);     /* 0 on error */
int jw_rank(jw_array x);              /* -1 on error */
int64_t jw_dim(jw_array x, int axis); /* negative axes count from the end; -1 on error */
int64_t jw_size(jw_array x);          /* -1 on error */

/* ---- Element-wise functions ---------------------------------------------------------------
 * Operands broadcast as in NumPy. Promotion and special values follow the Python Array API
 * standard; docs/arrays.md settles what it leaves open. */

/* Of integers and floats, not of bool alone. Integers wrap; division by zero gives 0. */
jw_array jw_neg(jw_array x);
jw_array jw_positive(jw_array x);
jw_array jw_abs(jw_array x);
jw_array jw_sign(jw_array x);
jw_array jw_square(jw_array x);
jw_array jw_floor(jw_array x);
jw_array jw_ceil(jw_array x);
jw_array jw_trunc(jw_array x);
jw_array jw_round(jw_array x); /* ties go to even */
jw_array jw_real(jw_array x);
jw_array jw_imag(jw_array x); /* zeros, if x is real */
jw_array jw_conj(jw_array x);
jw_array jw_angle(jw_array x); /* from -pi to pi */
jw_array jw_complex(jw_array re, jw_array im);
jw_array jw_add(jw_array a, jw_array b);
jw_array jw_sub(jw_array a, jw_array b);
jw_array jw_mul(jw_array a, jw_array b);
jw_array jw_floor_div(jw_array a, jw_array b);       /* Python's a // b */
jw_array jw_remainder(jw_array a, jw_array b);       /* Python's a % b */
jw_array jw_pow(jw_array a, jw_array b);             /* by products, if b is a small weak scalar */
jw_array jw_fma(jw_array a, jw_array b, jw_array c); /* a * b + c, rounded once */

/* Of floats; integers and bool count as the default float. */
jw_array jw_reciprocal(jw_array x);
jw_array jw_sqrt(jw_array x);
jw_array jw_rsqrt(jw_array x);
jw_array jw_exp(jw_array x);
jw_array jw_expm1(jw_array x);
jw_array jw_log(jw_array x);
jw_array jw_log1p(jw_array x);
jw_array jw_log2(jw_array x);
jw_array jw_log10(jw_array x);
jw_array jw_sin(jw_array x);
jw_array jw_cos(jw_array x);
jw_array jw_tan(jw_array x);
jw_array jw_asin(jw_array x);
jw_array jw_acos(jw_array x);
jw_array jw_atan(jw_array x);
jw_array jw_sinh(jw_array x);
jw_array jw_cosh(jw_array x);
jw_array jw_tanh(jw_array x);
jw_array jw_asinh(jw_array x);
jw_array jw_acosh(jw_array x);
jw_array jw_atanh(jw_array x);
jw_array jw_erf(jw_array x);
jw_array jw_erfc(jw_array x);   /* 1 - erf(x), with all its digits where that is small */
jw_array jw_lgamma(jw_array x); /* log |gamma(x)|; infinity at 0, -1, -2, ... */
jw_array jw_sigmoid(jw_array x);
jw_array jw_div(jw_array a, jw_array b);
jw_array jw_atan2(jw_array y, jw_array x);
jw_array jw_hypot(jw_array a, jw_array b);
jw_array jw_logaddexp(jw_array a, jw_array b);
jw_array jw_copysign(jw_array magnitude, jw_array sign);
jw_array jw_nextafter(jw_array from, jw_array toward);

/* Of any dtype. A NaN operand gives NaN. */
jw_array jw_maximum(jw_array a, jw_array b);
jw_array jw_minimum(jw_array a, jw_array b);
jw_array jw_clip(jw_array x, jw_array low, jw_array high); /* minimum(maximum(x, low), high) */

/* Of any dtypes, giving bool. Integers are compared exactly, with floats too. */
jw_array jw_eq(jw_array a, jw_array b);
jw_array jw_ne(jw_array a, jw_array b);
jw_array jw_lt(jw_array a, jw_array b);
jw_array jw_le(jw_array a, jw_array b);
jw_array jw_gt(jw_array a, jw_array b);
jw_array jw_ge(jw_array a, jw_array b);
jw_array jw_isnan(jw_array x);
jw_array jw_isinf(jw_array x);
jw_array jw_isfinite(jw_array x);
jw_array jw_signbit(jw_array x);
jw_array jw_logical_not(jw_array x); /* whatever is not zero is true */
jw_array jw_logical_and(jw_array a, jw_array b);
jw_array jw_logical_or(jw_array a, jw_array b);
jw_array jw_logical_xor(jw_array a, jw_array b);

/* Of integers and bool. */
jw_array jw_bitwise_invert(jw_array x);
jw_array jw_bitwise_and(jw_array a, jw_array b);
jw_array jw_bitwise_or(jw_array a, jw_array b);
jw_array jw_bitwise_xor(jw_array a, jw_array b);

/* Of integers. A count that is negative or past the width shifts every bit out. */
jw_array jw_shift_left(jw_array x, jw_array count);
jw_array jw_shift_right(jw_array x, jw_array count);

/* `yes` where the condition is not zero, else `no`. Two weak floats give the default float. */
jw_array jw_where(jw_array condition, jw_array yes, jw_array no);

/* Floats to integers truncate and saturate, and NaN gives 0. Integers to integers wrap,
 * except that a weak integer must fit. */
jw_array jw_cast(jw_array x, jw_dtype dtype);

/* ---- Reductions ---------------------------------------------------------------------------
 * jw_sum(x, JW_ALL), jw_sum(x, jw_along(0, 2)); jw_along_keep(-1) leaves the axis at length 1.
 * f16 and bf16 accumulate in f32. */

jw_axes jw_along_n(size_t n, const int *axes);
jw_axes jw_along_keep_n(size_t n, const int *axes);
jw_axes jw_all_axes(void);
#define JW_ALL jw_all_axes()

/* Signed integers and bool give i64, unsigned integers u64. */
jw_array jw_sum(jw_array x, jw_axes axes);
jw_array jw_prod(jw_array x, jw_axes axes);

/* NaN wins. Reducing an axis of length 0 is an error. The arg forms give the first such position,
 * as i64, counted row-major over the reduced axes. */
jw_array jw_min(jw_array x, jw_axes axes);
jw_array jw_max(jw_array x, jw_axes axes);
jw_array jw_argmin(jw_array x, jw_axes axes);
jw_array jw_argmax(jw_array x, jw_axes axes);

jw_array jw_any(jw_array x, jw_axes axes);
jw_array jw_all(jw_array x, jw_axes axes);
jw_array jw_count_nonzero(jw_array x, jw_axes axes); /* i64 */

/* Integers and bool give the default float. The variance divides by the count less `correction`. */
jw_array jw_mean(jw_array x, jw_axes axes);
jw_array jw_var(jw_array x, jw_axes axes, double correction);
jw_array jw_std(jw_array x, jw_axes axes, double correction);
jw_array jw_logsumexp(jw_array x, jw_axes axes);
jw_array jw_softmax(jw_array x, jw_axes axes); /* has the shape of x */

/* These sort, and have the dtype of jw_mean. A NaN among the elements gives NaN, as do no elements.
 * jw_quantile interpolates linearly, as NumPy does, and the axes of q come first in its result.
 * Each q is from 0 to 1: a bad weak scalar is JW_ERR_ARG, and a bad element is reported as in
 * jw_take. */
jw_array jw_median(jw_array x, jw_axes axes);
jw_array jw_quantile(jw_array x, jw_axes axes, jw_array q);

jw_array jw_trace(jw_array x, int64_t k); /* jw_sum of each jw_diagonal */

/* Running totals along an axis, with the shape of x and the dtype of jw_sum. */
jw_array jw_cumsum(jw_array x, int axis);
jw_array jw_cumprod(jw_array x, int axis);

/* Each element less the one before it, n times over. Bools give whether they differ. */
jw_array jw_diff(jw_array x, int axis, int64_t n);

/* ---- Views: index arithmetic inside the kernel that reads them ------------------------------ */

jw_array jw_reshape(jw_array x, jw_shape shape);   /* one length may be -1: whatever is left */
jw_array jw_broadcast(jw_array x, jw_shape shape); /* NumPy's broadcast_to */
jw_array jw_transpose(jw_array x);                 /* swaps the last two axes */
jw_array jw_permute_n(jw_array x, size_t n, const int *axes); /* axis i is axes[i] of x */
jw_array jw_roll(jw_array x, int axis, int64_t shift);        /* element i moves to i + shift */
jw_array jw_moveaxis(jw_array x, int from, int to);           /* the other axes keep their order */
jw_array jw_flip(jw_array x, jw_axes axes);
jw_array jw_expand_dims(jw_array x, int axis); /* that axis of the result has length 1 */
jw_array jw_squeeze(jw_array x, jw_axes axes); /* JW_ALL: every axis of length 1 */
jw_array jw_tile(jw_array x, jw_shape copies); /* aligned at the last axis, as in broadcasting */

/* Diagonal k, as in jw_eye, in the place of the last two axes. Past a corner it is empty. */
jw_array jw_diagonal(jw_array x, int64_t k);

jw_shape jw_broadcast_shapes(jw_shape a, jw_shape b); /* rank -1 on error */

/* Each array, broadcast to the shape that they have in common. */
jw_status jw_broadcast_arrays(size_t n, const jw_array *arrays, jw_array *results);

/* The n slices along an axis of length n, each without that axis. */
jw_status jw_unstack(jw_array x, int axis, size_t n, jw_array *slices);

/* From start up to stop, which is left out. Negative ends count from the end of the axis. */
jw_range jw_span(int64_t start, int64_t stop);
jw_range jw_span_by(int64_t start, int64_t stop, int64_t step);
#define JW_WHOLE jw_span(0, JW_END)

/* One index in the place of a range, which drops its axis, as in NumPy's m[:, 1]. It may count from
 * the end. Out of range, it is JW_ERR_INDEX at once. */
jw_range jw_at(int64_t index);

/* One range for each of the first n axes; the other axes stay whole. */
jw_array jw_slice_n(jw_array x, size_t n, const jw_range *ranges);

/* ---- Joining and padding ------------------------------------------------------------------ */

/* Along an axis that the arrays have, or along a new one. Their dtypes are promoted. */
jw_array jw_concat_n(int axis, size_t n, const jw_array *arrays);
jw_array jw_stack_n(int axis, size_t n, const jw_array *arrays);

/* Adds elements at both ends of an axis: one value, cast to x's dtype, or else copies of x's own.
 */
jw_array jw_pad(jw_array x, int axis, int64_t before, int64_t after, jw_array value);
jw_array jw_pad_edge(jw_array x, int axis, int64_t before, int64_t after);    /* 1 1, 1 2 3 */
jw_array jw_pad_reflect(jw_array x, int axis, int64_t before, int64_t after); /* 3 2, 1 2 3 */
jw_array jw_pad_wrap(jw_array x, int axis, int64_t before, int64_t after);    /* 2 3, 1 2 3 */

/* Each slice along the axis, `counts` times in a row: one integer, or a vector with one for each
 * slice. Unless it is a weak scalar, this waits for the result's length. */
jw_array jw_repeat(jw_array x, jw_array counts, int axis);

/* ---- Indexing ----------------------------------------------------------------------------- */

/* x with the slice replaced by `value`, cast to x's dtype and broadcast to the slice. When nothing
 * else needs the old x, as in jw_set(&x, jw_with_slice(x, ...)), it costs only the slice. */
jw_array jw_with_slice_n(jw_array x, jw_array value, size_t n, const jw_range *ranges);

/* The axes of `indices` take the place of `axis`. Negative indices count from the end. An index
 * out of range is reported by the next call that waits, as JW_ERR_INDEX. */
jw_array jw_take(jw_array x, jw_array indices, int axis);

/* `indices` has the rank of x, and the two broadcast along the other axes. */
jw_array jw_take_along_axis(jw_array x, jw_array indices, int axis);

/* x with `values` put into, or combined with, the elements that jw_take or jw_take_along_axis would
 * read. The values are cast to x's dtype, and broadcast to the shape of what would be read.
 * Repeated indices combine in a fixed order, and with JW_COMBINE_SET the last one wins. An index
 * out of range writes nothing, and is reported as in jw_take. JW_COMBINE_MUL is only for reductions
 * across ranks. */
typedef enum {
    JW_COMBINE_SET = 0x200,
    JW_COMBINE_ADD,
    JW_COMBINE_MIN,
    JW_COMBINE_MAX,
    JW_COMBINE_MUL
} jw_combine;
jw_array jw_scatter(jw_array x, jw_array indices, int axis, jw_combine how, jw_array values);
jw_array jw_scatter_along_axis(jw_array x, jw_array indices, int axis, jw_combine how,
                               jw_array values);

/* NumPy's x[i, j], and x with those elements written as in jw_scatter. The n arrays of indices are
 * for `axis` and the next axes. They broadcast to one shape, which stands in for those axes. */
jw_array jw_take_at_n(jw_array x, int axis, size_t n, const jw_array *indices);
jw_array jw_scatter_at_n(jw_array x, int axis, jw_combine how, jw_array values, size_t n,
                         const jw_array *indices);

/* NumPy's x[mask], and x with x[mask] = values. The mask is bool, and has the shape of x's first
 * axes, or length 0 along any of them. Both wait for the number of true elements, except that
 * writing the same values for each of them, such as a scalar, is element-wise. */
jw_array jw_mask(jw_array x, jw_array mask);
jw_array jw_with_mask(jw_array x, jw_array mask, jw_array values);

/* The coordinates of the elements that are not zero, in row-major order: i64 of shape
 * (rank, count). It waits for the count. */
jw_array jw_nonzero(jw_array x);

/* Appends an axis of length `classes`. An index outside [0, classes) is reported as in jw_take. */
jw_array jw_one_hot(jw_array indices, int64_t classes, jw_dtype dtype);

/* ---- Sorting, searching and counting --------------------------------------------------------
 * Sorts are stable. NaN is greater than every number, and -0 equals 0. Positions are i64. */

typedef enum { JW_ASCENDING = 0x100, JW_DESCENDING } jw_order;
jw_array jw_sort(jw_array x, int axis, jw_order order);
jw_array jw_argsort(jw_array x, int axis, jw_order order);

/* The first k of the descending order. */
jw_array jw_top_k(jw_array x, int axis, int64_t k);
jw_array jw_arg_top_k(jw_array x, int axis, int64_t k);

/* Where each value would go in an ascending vector: left or right of its equals. */
typedef enum { JW_SIDE_LEFT, JW_SIDE_RIGHT } jw_side;
jw_array jw_searchsorted(jw_array sorted, jw_array values, jw_side side);

jw_array jw_isin(jw_array x, jw_array set); /* whether each element equals one of the set's */

/* The distinct elements, ascending; each NaN is distinct. jw_unique_all also gives where each first
 * occurs in row-major order, which of them each element of x is, and how often each occurs; any of
 * the four may be NULL. Both wait for the number of distinct elements. */
jw_array jw_unique(jw_array x);
jw_status jw_unique_all(jw_array x, jw_array *values, jw_array *indices, jw_array *inverse,
                        jw_array *counts);

/* Counts as i64; or, unless `weights` is none, sums of weights, which have the shape of x, in the
 * dtype of jw_sum. jw_bincount has a bin for each integer from 0 to the greatest, at least
 * `min_length` of them, and waits for that number. Bin i of jw_histogram is [edges[i],
 * edges[i + 1]), the last bin is closed, and other values are left out. The edges must ascend. */
jw_array jw_bincount(jw_array x, int64_t min_length, jw_array weights);
jw_array jw_histogram(jw_array x, jw_array edges, jw_array weights);

/* ---- Products, convolution and pooling ---------------------------------------------------- */

/* As in NumPy: leading axes are batches and broadcast, and a vector counts as a row or column. */
jw_array jw_matmul(jw_array a, jw_array b);

/* NULL, or a field that is 0, gives the default. */
typedef struct {
    size_t size;     /* of this struct */
    jw_dtype dtype;  /* of the sums and the result, if wider than the factors': f32 from bf16, i32
                        from i8 */
    bool allow_tf32; /* a GPU may cut the factors of an f32 product, and of its gradients, to 11
                        bits */
} jw_matmul_options;
jw_array jw_matmul_with(jw_array a, jw_array b, const jw_matmul_options *options);

/* Sums products over n pairs of axes. NULL stands for the last n axes of a, or the first n of b. */
jw_array jw_tensordot(jw_array a, jw_array b, size_t n, const int *a_axes, const int *b_axes);

/* Sums products along one axis of each, counted in each on its own. The others broadcast. */
jw_array jw_vecdot(jw_array a, jw_array b, int axis);

jw_array jw_outer(jw_array a, jw_array b); /* of two vectors: element (i, j) is a[i] * b[j] */

/* NumPy's einsum of 1 to 8 arrays, as in jw_einsum("bij,bjk->bik", a, b). They promote as in
 * jw_matmul, and are multiplied two at a time, in the order that takes the fewest products. */
jw_array jw_einsum_n(const char *equation, size_t n, const jw_array *operands);

/* NULL, or a field that is 0, gives the default. */
typedef struct {
    size_t size;   /* of this struct */
    double scale;  /* of the scores; 1 / sqrt(width) */
    jw_array mask; /* broadcasts to the scores: bool, true where a key is seen; or floats to add */

    /* How many of the keys count: an integer, or one for each of the batch. The others are not
     * read. */
    jw_array key_count;

    bool causal; /* the last query sees all the keys that count, and each earlier one a key fewer */
} jw_attention_options;

/* softmax(scale * queries @ keys^T) @ values, without storing the scores. Each array has the shape
 * (..., heads, length, width), or is a single head. Neighbouring heads of queries may share one of
 * keys and values. A query that sees no key gives zeros. */
jw_array jw_attention(jw_array queries, jw_array keys, jw_array values,
                      const jw_attention_options *options);

/* How a window moves over the last two axes: vertically, then horizontally. Over one axis, set only
 * the first of each pair. NULL, or a field that is 0, gives the default. Write
 * &(jw_window){.size = sizeof(jw_window), .padding = {1, 1}}. */
typedef struct {
    size_t size;               /* of this struct */
    int64_t stride[2];         /* 1 in a convolution; the window's size in pooling */
    int64_t padding[2];        /* 0; it is added at both ends */
    int64_t dilation[2];       /* 1 */
    int64_t groups;            /* 1; an output of a convolution sees only its group's channels */
    int64_t output_padding[2]; /* 0; it lengthens a transposed convolution at the far end */
    bool allow_tf32;           /* false; as for jw_matmul_with, in a large f32 convolution */
} jw_window;

/* The same over the last three axes. */
typedef struct {
    size_t size;
    int64_t stride[3], padding[3], dilation[3];
    int64_t groups;
    int64_t output_padding[3];
    bool allow_tf32;
} jw_window3d;

/* Correlate (..., channels, lengths) with filters (outputs, channels / groups, sizes), as neural
 * networks do, and give (..., outputs, new lengths). The padding is zeros. */
jw_array jw_conv1d(jw_array x, jw_array filters, const jw_window *window);
jw_array jw_conv2d(jw_array x, jw_array filters, const jw_window *window);
jw_array jw_conv3d(jw_array x, jw_array filters, const jw_window3d *window);

/* The transposes of those, as linear maps of x. The filters are (channels, outputs / groups,
 * sizes), and the padding is cut from both ends of the result. */
jw_array jw_conv_transpose1d(jw_array x, jw_array filters, const jw_window *window);
jw_array jw_conv_transpose2d(jw_array x, jw_array filters, const jw_window *window);
jw_array jw_conv_transpose3d(jw_array x, jw_array filters, const jw_window3d *window);

/* Over the last one, two or three axes. Padding is the dtype's least value in a maximum, and 0 in a
 * mean. */
jw_array jw_max_pool1d(jw_array x, int64_t size, const jw_window *window);
jw_array jw_max_pool2d(jw_array x, int64_t rows, int64_t columns, const jw_window *window);
jw_array jw_max_pool3d(jw_array x, int64_t planes, int64_t rows, int64_t columns,
                       const jw_window3d *window);
jw_array jw_mean_pool1d(jw_array x, int64_t size, const jw_window *window);
jw_array jw_mean_pool2d(jw_array x, int64_t rows, int64_t columns, const jw_window *window);
jw_array jw_mean_pool3d(jw_array x, int64_t planes, int64_t rows, int64_t columns,
                        const jw_window3d *window);

/* ---- Gradients ---------------------------------------------------------------------------- */

/* Inside a gradient scope: the derivatives of y, one float, with respect to n float arrays. They
 * are lazy, and can be differentiated again. Arrays older than the scope are leaves, and one that
 * y was not recorded from gets zeros and a warning. y itself must come from inside the scope. On
 * failure every gradient is an error value. */
jw_status jw_grad(jw_array y, size_t n, const jw_array *with_respect_to, jw_array *gradients);
jw_array jw_detach(jw_array x); /* the same values without their history */

/* The same for outputs of any shape: the gradients of the sum of each output times its cotangent,
 * which broadcasts to it. A cotangent that is none counts as 0. It may be called any number of
 * times. */
jw_status jw_vjp(size_t n_outputs, const jw_array *outputs, const jw_array *cotangents, size_t n,
                 const jw_array *with_respect_to, jw_array *gradients);

/* A gradient rule of your own. It gets a cotangent like each output, and sets a gradient with the
 * shape of each input, or leaves it none. It runs in a scope of its own. */
typedef jw_status jw_gradient_rule(const jw_array *inputs, const jw_array *outputs,
                                   const jw_array *cotangents, jw_array *gradients, void *context);

/* Replaces each of `outputs` with a new handle, whose gradient reaches the inputs by the rule
 * alone, however it was computed. None may be a weak scalar. The context must last until the
 * gradient scope ends. */
jw_status jw_custom_gradient(jw_gradient_rule *rule, void *context, size_t n_inputs,
                             const jw_array *inputs, size_t n_outputs, jw_array *outputs);

/* Calls the function, in a scope of its own, and keeps none of its temporaries for the gradients.
 * Those call it again, when it must compute the same from the same arrays. Gradients also reach the
 * arrays that it finds by its context, which must last until the gradient scope ends. */
typedef jw_status jw_function(const jw_array *inputs, jw_array *outputs, void *context);
jw_status jw_checkpoint(jw_function *function, void *context, size_t n_inputs,
                        const jw_array *inputs, size_t n_outputs, jw_array *outputs);

/* ---- Evaluation --------------------------------------------------------------------------- */

/* Enqueues the kernels that store these arrays and the thread's pending variables. */
jw_status jw_eval_n(size_t n, const jw_array *arrays);

/* Writes the kernels that jw_eval_n would run now, and evaluates nothing. The wording is for
 * people, and may change. */
typedef enum { JW_STYLE_TEXT, JW_STYLE_GRAPHVIZ } jw_style;
jw_status jw_explain_n(FILE *out, jw_style style, size_t n, const jw_array *arrays);

/* Waits for all that this thread has enqueued, as jw_stream_sync does for each stream it has used.
 */
jw_status jw_sync(void);

/* These evaluate and wait. jw_to_host casts to `dtype`; `bytes` must be the exact size. */
jw_status jw_to_host(jw_array x, jw_dtype dtype, void *out, size_t bytes);
double jw_item(jw_array x);        /* of an array with one element; NaN on error */
int64_t jw_item_int(jw_array x);   /* likewise; exact, else an error and 0 */
uint64_t jw_item_uint(jw_array x); /* the same */

/* These evaluate and wait too. The text reads like NumPy's, and leaves out the middle of an array
 * of more than 1,000 elements. It is for people, and may change. */
jw_status jw_print(jw_array x); /* to stdout, with a newline */
char *jw_to_string(jw_array x); /* yours to free(); NULL on error */

/* ---- Settings and counters ---------------------------------------------------------------- */

/* Overrides a setting for the whole process: jw_configure("max_depth", "100") does what
 * JITWELD_MAX_DEPTH=100 does. NULL undoes the override. docs/settings.md lists them. */
jw_status jw_configure(const char *name, const char *value);

/* Totals for the process, by name; -1 if the name is unknown.
 *   "programs"              distinct kernels needed so far; one that was dropped counts again
 *   "launches"              kernels run
 *   "interpreted_launches"  those of them that ran on the interpreter
 *   "compiles"              kernels compiled
 *   "disk_hits"             kernels found in the disk cache
 *   "plans"                 evaluations that were planned afresh
 *   "live_handles"          handles not yet released
 *   "live_bytes"            device memory that arrays hold now
 *   "peak_bytes"            the most that "live_bytes" has been
 *   "reserved_bytes"        "live_bytes" plus what the pools keep idle
 *   "uploaded_bytes"        copied from the host's memory into arrays
 *   "downloaded_bytes"      copied out of arrays to the host's memory */
int64_t jw_counter(const char *name);

const char *jw_version(void); /* of the library in use, as "major.minor.patch" */

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#include "jitweld_exchange.h"
#include "jitweld_files.h"
#include "jitweld_loops.h"
#include "jitweld_regions.h"
#include "jitweld_streams.h"
#include "jitweld_version.h"
#include "jitweld_workers.h"

#include "jitweld_comm.h"

#ifndef JW_NO_SUGAR
#include "jitweld_sugar.h"
#endif

#endif
