#include "support/numbers.h"

typedef enum { BOOLEAN, SIGNED, UNSIGNED, FLOAT } family;

static const struct {
    family family;
    int bits;
    int fraction_bits, max_exponent; /* of floats */
} formats[] = {
    [JW_BOOL] = {BOOLEAN, 8, 0, 0},   [JW_I8] = {SIGNED, 8, 0, 0},
    [JW_I16] = {SIGNED, 16, 0, 0},    [JW_I32] = {SIGNED, 32, 0, 0},
    [JW_I64] = {SIGNED, 64, 0, 0},    [JW_U8] = {UNSIGNED, 8, 0, 0},
    [JW_U16] = {UNSIGNED, 16, 0, 0},  [JW_U32] = {UNSIGNED, 32, 0, 0},
    [JW_U64] = {UNSIGNED, 64, 0, 0},  [JW_F16] = {FLOAT, 16, 10, 15},
    [JW_BF16] = {FLOAT, 16, 7, 127},  [JW_F32] = {FLOAT, 32, 23, 127},
    [JW_F64] = {FLOAT, 64, 52, 1023},
};

bool is_float(jw_dtype dtype) { return formats[dtype].family == FLOAT; }
bool is_half(jw_dtype dtype) { return dtype == JW_F16 || dtype == JW_BF16; }
bool is_signed_integer(jw_dtype dtype) { return formats[dtype].family == SIGNED; }
bool is_unsigned_integer(jw_dtype dtype) { return formats[dtype].family == UNSIGNED; }
int bit_width(jw_dtype dtype) { return formats[dtype].bits; }

number highest(jw_dtype dtype)
{
    if (is_float(dtype))
        return ldexpl(2 - ldexpl(1, -formats[dtype].fraction_bits), formats[dtype].max_exponent);
    return dtype == JW_BOOL ? 1 : ldexpl(1, bit_width(dtype) - is_signed_integer(dtype)) - 1;
}

number lowest(jw_dtype dtype)
{
    if (is_float(dtype))
        return -highest(dtype);
    return is_signed_integer(dtype) ? -highest(dtype) - 1 : 0;
}

/* ---- Rounding and wrapping ---------------------------------------------------------------- */

number smallest_normal(jw_dtype dtype) { return ldexpl(1, 1 - formats[dtype].max_exponent); }

/* Subnormals and zero share the exponent of the smallest normal number. */
static int exponent_of(jw_dtype dtype, number x)
{
    return ilogbl(fmaxl(fabsl(x), smallest_normal(dtype)));
}

number ulp_at(jw_dtype dtype, number x)
{
    return ldexpl(1, exponent_of(dtype, x) - formats[dtype].fraction_bits);
}

static number round_to_half(jw_dtype dtype, number x)
{
    number ulp = ulp_at(dtype, x);
    number rounded = rintl(x / ulp) * ulp;
    return fabsl(rounded) > highest(dtype) ? copysignl(INFINITY, x) : rounded;
}

number round_to(jw_dtype dtype, number x)
{
    if (!isfinite(x))
        return x;
    if (is_half(dtype))
        return round_to_half(dtype, x);
    return dtype == JW_F32 ? (number)(float)x : (number)(double)x;
}

uint64_t bits_of_integer(number x) { return x < 0 ? (uint64_t)(int64_t)x : (uint64_t)x; }

number wrap_to(jw_dtype dtype, uint64_t bits)
{
    if (dtype == JW_BOOL)
        return bits != 0;
    int unused = 64 - bit_width(dtype);
    if (is_signed_integer(dtype))
        return (number)((int64_t)(bits << unused) >> unused);
    return (number)(bits << unused >> unused);
}

static number saturate_to(jw_dtype dtype, number x)
{
    if (isnan(x) || fabsl(x) < 1)
        return 0;
    return fminl(fmaxl(truncl(x), lowest(dtype)), highest(dtype));
}

number cast_number(number x, jw_dtype from, jw_dtype to)
{
    if (to == JW_BOOL)
        return x != 0;
    if (is_float(to))
        return round_to(to, x);
    return is_float(from) ? saturate_to(to, x) : wrap_to(to, bits_of_integer(x));
}

/* ---- Promotion ---------------------------------------------------------------------------- */

static bool holds(jw_dtype outer, jw_dtype inner)
{
    return lowest(outer) <= lowest(inner) && highest(inner) <= highest(outer) &&
           formats[inner].fraction_bits <= formats[outer].fraction_bits;
}

/* The narrowest dtype that holds both, except that any float absorbs any integer. */
jw_dtype promote(jw_dtype a, jw_dtype b)
{
    static const jw_dtype narrow_to_wide[] = {JW_BOOL, JW_U8,  JW_I8,  JW_U16,  JW_I16,
                                              JW_U32,  JW_I32, JW_U64, JW_I64,  JW_F16,
                                              JW_BF16, JW_F32, JW_F64, NO_DTYPE};
    if (is_float(a) != is_float(b))
        return is_float(a) ? a : b;
    for (const jw_dtype *both = narrow_to_wide; *both; both++)
        if (is_float(*both) == is_float(a) && holds(*both, a) && holds(*both, b))
            return *both;
    return NO_DTYPE;
}

jw_dtype floating(jw_dtype dtype) { return is_float(dtype) ? dtype : JW_F32; }

bool identical(number a, number b)
{
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

/* ---- Storage ------------------------------------------------------------------------------ */

enum { HALF_SIGN = 0x8000 };

static unsigned half_infinity(jw_dtype dtype)
{
    return (2 * (unsigned)formats[dtype].max_exponent + 1) << formats[dtype].fraction_bits;
}

static unsigned encode_half(jw_dtype dtype, number x)
{
    unsigned sign = signbit(x) ? HALF_SIGN : 0;
    if (!isfinite(x))
        return isnan(x) ? HALF_SIGN - 1 : sign | half_infinity(dtype);
    /* A normal number's leading one carries into the exponent field, and completes its bias. */
    unsigned exponent = (unsigned)(exponent_of(dtype, x) + formats[dtype].max_exponent - 1);
    unsigned significand = (unsigned)(fabsl(x) / ulp_at(dtype, x));
    return sign | ((exponent << formats[dtype].fraction_bits) + significand);
}

static number decode_half(jw_dtype dtype, unsigned bits)
{
    number sign = bits & HALF_SIGN ? -1 : 1;
    unsigned magnitude = bits % HALF_SIGN, one = 1U << formats[dtype].fraction_bits;
    if (magnitude >= half_infinity(dtype))
        return magnitude == half_infinity(dtype) ? sign * INFINITY : NAN;
    int exponent = (int)(magnitude / one);
    number scaled = exponent ? ldexpl(one + magnitude % one, exponent - 1) : magnitude;
    return sign * scaled * ulp_at(dtype, 0);
}

static void store_bits(int width, void *elements, int64_t i, uint64_t bits)
{
    switch (width) {
    case 8: ((uint8_t *)elements)[i] = (uint8_t)bits; break;
    case 16: ((uint16_t *)elements)[i] = (uint16_t)bits; break;
    case 32: ((uint32_t *)elements)[i] = (uint32_t)bits; break;
    default: ((uint64_t *)elements)[i] = bits;
    }
}

static uint64_t load_bits(int width, const void *elements, int64_t i)
{
    switch (width) {
    case 8: return ((const uint8_t *)elements)[i];
    case 16: return ((const uint16_t *)elements)[i];
    case 32: return ((const uint32_t *)elements)[i];
    default: return ((const uint64_t *)elements)[i];
    }
}

void store_number(jw_dtype dtype, void *elements, int64_t i, number x)
{
    if (dtype == JW_F64)
        ((double *)elements)[i] = (double)x;
    else if (dtype == JW_F32)
        ((float *)elements)[i] = (float)x;
    else if (is_half(dtype))
        store_bits(16, elements, i, encode_half(dtype, round_to(dtype, x)));
    else
        store_bits(bit_width(dtype), elements, i, bits_of_integer(x));
}

number load_number(jw_dtype dtype, const void *elements, int64_t i)
{
    if (dtype == JW_F64)
        return ((const double *)elements)[i];
    if (dtype == JW_F32)
        return ((const float *)elements)[i];
    uint64_t bits = load_bits(bit_width(dtype), elements, i);
    if (is_half(dtype))
        return decode_half(dtype, (unsigned)bits);
    /* A bool is read as its byte, so that one which is neither 0 nor 1 shows. */
    return wrap_to(dtype == JW_BOOL ? JW_U8 : dtype, bits);
}
