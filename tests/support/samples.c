#include "support/samples.h"

#include "support/harness.h"

enum { ORDINARY_COUNT = 500 };

static tensor with_both_signs(jw_dtype dtype, size_t count, const number *magnitudes)
{
    tensor x = tensor_zeros(dtype, (jw_shape){1, {2 * (int64_t)count}});
    jw_dtype source = is_float(dtype) ? JW_F64 : JW_I64;
    for (size_t i = 0; i < count; i++) {
        number magnitude = cast_number(magnitudes[i], source, dtype);
        x.at[2 * i] = magnitude;
        x.at[2 * i + 1] =
            is_float(dtype) ? -magnitude : wrap_to(dtype, -bits_of_integer(magnitude));
    }
    return x;
}

static tensor special_floats(jw_dtype dtype)
{
    number epsilon = ulp_at(dtype, 1);
    return with_both_signs(dtype, NUMBERS(0, ulp_at(dtype, 0), smallest_normal(dtype), 1e-4, 0.1,
                                          0.5 - epsilon / 4, 0.5, 1 - epsilon / 2, 1, 1 + epsilon,
                                          1.5, 2, 2.5, 3, M_PI, 20, 100, 1000, 1 / epsilon + 1,
                                          highest(dtype), INFINITY, NAN));
}

static tensor special_integers(jw_dtype dtype)
{
    int width = bit_width(dtype);
    number half_range = ldexpl(1, width - 1);
    return with_both_signs(dtype, NUMBERS(0, 1, 2, 3, 7, 9, 100, width - 1, width, width + 1, 64,
                                          ldexpl(1, width / 2), half_range - 1, half_range));
}

tensor special_values(jw_dtype dtype)
{
    if (dtype == JW_BOOL)
        return tensor_of(dtype, NUMBERS(0, 1));
    return is_float(dtype) ? special_floats(dtype) : special_integers(dtype);
}

static number ordinary_value(rng *random, jw_dtype dtype)
{
    if (dtype == JW_BOOL)
        return rng_below(random, 2);
    bool small = rng_one_in(random, 2);
    if (is_float(dtype))
        return round_to(dtype, rng_real(random, -1, 1) * (small ? 1 : 12));
    return wrap_to(dtype, small ? (uint64_t)rng_between(random, -20, 20) : rng_bits(random));
}

void sample_operands(jw_dtype dtype, tensor operands[3])
{
    rng random = {dtype};
    tensor special = special_values(dtype);
    int64_t n = special.size, length = (n * n + ORDINARY_COUNT) | 1;
    for (int k = 0; k < 3; k++) {
        operands[k] = tensor_zeros(dtype, (jw_shape){1, {length}});
        for (int64_t i = n * n; i < length; i++)
            operands[k].at[i] = ordinary_value(&random, dtype);
    }
    for (int64_t i = 0; i < n * n; i++) {
        operands[0].at[i] = special.at[i / n];
        operands[1].at[i] = special.at[i % n];
        operands[2].at[i] = special.at[rng_below(&random, n)];
    }
}
