/* The dtype of each type that kernels compute in. */
#pragma once

#include <jitweld.h>

#include "kernels/contract.h"

static inline jw_dtype dtype_of_type(compute_type type)
{
    static const jw_dtype dtype[TYPE_COUNT] = {JW_I32, JW_U32, JW_F32, JW_I64, JW_U64, JW_F64};
    return dtype[type];
}
