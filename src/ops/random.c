/* Random arrays are element-wise functions of their positions, so they fuse like any other. */
#include <math.h>

#include "kernels/random.h"
#include "ops/build.h"

jw_key jw_seed(uint64_t seed) { return (jw_key){scramble(seed + 0x9E3779B97F4A7C15)}; }
jw_key jw_fold(jw_key key, uint64_t n) { return jw_seed(key.bits ^ scramble(~n)); }

static node *with(opcode op, node *x, u64 operand)
{
    return apply(op, x, integer_like(x, (i64)operand), NULL);
}

static int precision_of(jw_dtype dtype)
{
    return dtype == JW_F64 ? 53 : dtype == JW_F32 ? 24 : dtype == JW_F16 ? 11 : 8;
}

/* As many random bits as the dtype holds exactly, so that nothing rounds up to 1. */
static node *uniform(jw_dtype dtype, node *positions, jw_key key)
{
    int precision = precision_of(dtype);
    node *bits = with(OP_philox, positions, key.bits);
    if (dtype == JW_F64) {
        node *low = with(OP_philox, positions, jw_fold(key, UINT64_MAX).bits);
        bits = apply(OP_bitwise_or, with(OP_shift_left, bits, 32), low, NULL);
    } else {
        bits = cast(bits, JW_U32);
    }
    node *whole = cast(with(OP_shift_right, bits, (u64)((dtype == JW_F64 ? 64 : 32) - precision)),
                       widened(dtype));
    return cast(apply(OP_mul, whole, real_like(whole, ldexp(1, -precision)), NULL), dtype);
}

static node *normal(jw_dtype dtype, node *positions, jw_key key)
{
    node *radius = uniform(widened(dtype), positions, key);
    node *angle = uniform(widened(dtype), positions, jw_fold(key, UINT64_MAX - 1));
    return cast(apply(OP_gaussian, radius, angle, NULL), dtype);
}

static node *positions_for(jw_dtype dtype, const jw_shape *shape)
{
    int device;
    return check_new_array(dtype, shape, &device) == JW_OK ? iota(JW_U64, extents_of(shape), device)
                                                           : NULL;
}

static jw_array draw(node *(*distribution)(jw_dtype, node *, jw_key), jw_dtype dtype,
                     const jw_shape *shape, jw_key key)
{
    node *positions = positions_for(dtype, shape);
    if (positions && !is_float(dtype))
        return error_value(fail(JW_ERR_DTYPE, "gives floats, not %s", dtypes[dtype].name));
    return positions ? handle_for(distribution(dtype, positions, key)) : failure();
}

jw_array jw_uniform(jw_dtype dtype, jw_shape shape, jw_key key)
{
    enter(__func__);
    return leave(draw(uniform, dtype, &shape, key));
}

jw_array jw_normal(jw_dtype dtype, jw_shape shape, jw_key key)
{
    enter(__func__);
    return leave(draw(normal, dtype, &shape, key));
}

static jw_array permutation(jw_dtype dtype, jw_shape shape, jw_key key)
{
    node *positions = positions_for(dtype, &shape);
    if (!positions)
        return failure();
    i64 n = shape.dim[0];
    u64 greatest = is_float(dtype) ? UINT64_C(1) << precision_of(dtype) : greatest_integer(dtype);
    if (n > 0 && (u64)n - 1 > greatest)
        return error_value(
            fail(JW_ERR_DTYPE, "%s cannot hold %ld different numbers", dtypes[dtype].name, n));
    node *shuffled = apply(OP_shuffle, positions, integer_like(positions, n),
                           integer_like(positions, (i64)key.bits));
    return handle_for(cast(shuffled, dtype));
}

jw_array jw_permutation(jw_dtype dtype, int64_t n, jw_key key)
{
    enter(__func__);
    return leave(permutation(dtype, jw_dims(n), key));
}
