/* Inputs on which arithmetic tends to go wrong. */
#pragma once

#include "support/tensor.h"

/* Zeros, infinities, NaN, ties, subnormals, shift counts and the ends of the dtype's range. */
tensor special_values(jw_dtype dtype);

/* Three vectors of one odd length. The first two run through every pair of special values, and
 * all end with ordinary ones. */
void sample_operands(jw_dtype dtype, tensor operands[3]);
