/* Large products, by cuBLAS. Loading it takes half a second, so only they do. */
#pragma once

#include "device/device.h"

jw_status blas_prepare(stream *self);
jw_status blas_multiply(stream *self, const library_product *work);
