/* The thirteen dtypes as the tests understand them. Nothing here calls the library. */
#pragma once

#include <float.h>
#include <jitweld.h>
#include <math.h>
#include <stdbool.h>

/* Holds every value of every dtype exactly, so one reference serves them all. */
typedef long double number;
_Static_assert(LDBL_MANT_DIG >= 64, "a number must hold any 64-bit integer");

#define NO_DTYPE ((jw_dtype)0)

bool is_float(jw_dtype dtype);
bool is_half(jw_dtype dtype);
bool is_signed_integer(jw_dtype dtype);
bool is_unsigned_integer(jw_dtype dtype);
int bit_width(jw_dtype dtype);

/* The ends of the finite range. */
number lowest(jw_dtype dtype);
number highest(jw_dtype dtype);

/* Of a float dtype. */
number smallest_normal(jw_dtype dtype);
number ulp_at(jw_dtype dtype, number x);
number round_to(jw_dtype dtype, number x);

/* Between an integer and its two's complement bits. */
uint64_t bits_of_integer(number x);
number wrap_to(jw_dtype dtype, uint64_t bits);

number cast_number(number x, jw_dtype from, jw_dtype to);

/* NO_DTYPE if the two do not go together. */
jw_dtype promote(jw_dtype a, jw_dtype b);

/* The dtype in which a floating function treats this one. */
jw_dtype floating(jw_dtype dtype);

/* Equal down to the sign of zero; all NaNs are alike. */
bool identical(number a, number b);

/* Element i of an array in the dtype's own format. */
void store_number(jw_dtype dtype, void *elements, int64_t i, number x);
number load_number(jw_dtype dtype, const void *elements, int64_t i);
