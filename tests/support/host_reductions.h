/* Reductions and products on the host: plain loops, in more precision than any dtype has. */
#pragma once

#include "support/tensor.h"

typedef struct {
    unsigned mask; /* bit i stands for axis i */
    bool keep;
} axis_set;

#define AXIS(i) (1U << (i))

jw_axes library_axes(axis_set axes);

typedef struct {
    const number *at;
    int64_t length;
    jw_dtype result;
} row;

typedef struct {
    const char *name;
    jw_array (*call)(jw_array x, jw_axes axes);
    jw_dtype (*result)(jw_dtype operand);
    number (*fold)(row values);
} reduction;

/* Those before FIRST_STATISTIC are exact on small integers. VAR has correction 1, STD has 0. */
typedef enum {
    SUM,
    PROD,
    MIN,
    MAX,
    ARGMIN,
    ARGMAX,
    ANY,
    ALL,
    MEAN,
    VAR,
    STD,
    LOGSUMEXP,
    REDUCTION_COUNT,
    FIRST_STATISTIC = MEAN
} reduction_kind;

extern const reduction reductions[REDUCTION_COUNT];

tensor host_reduce(reduction_kind kind, tensor x, axis_set axes);
tensor host_softmax(tensor x, unsigned axis_mask);
tensor host_matmul(tensor a, tensor b);
