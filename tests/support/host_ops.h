/* Every element-wise function of the library, beside what it should compute. */
#pragma once

#include "support/tensor.h"

enum { MAX_ARITY = 3 };

/* Which dtypes an op takes, and which it gives. */
typedef enum {
    NUMERIC,   /* not bool alone */
    FLOATING,  /* integers and bool count as f32 */
    ORDERING,  /* any dtype */
    PREDICATE, /* any dtype, giving bool */
    BITWISE,   /* integers and bool */
    SHIFT,     /* integers */
    SELECTION  /* any dtype; the first operand is a condition and is not promoted */
} type_rule;

typedef struct {
    const char *name;
    int arity;
    type_rule rule;
    int ulps; /* how far a float result may be from the correctly rounded one */
    jw_array (*call)(const jw_array *operands);
    number (*of_floats)(const number *operands, jw_dtype dtype);
    uint64_t (*of_integers)(const number *operands, jw_dtype dtype);
} op;

extern const op ops[];
extern const size_t op_count;

bool op_is(const op *f, const char *name);
const op *op_named(const char *name);

/* NO_DTYPE if the op must refuse operands that promote to this dtype. */
jw_dtype op_result(const op *f, jw_dtype promoted);

/* NO_DTYPE if the operands have none in common. */
jw_dtype op_promoted(const op *f, const tensor *operands);

/* The op on values that already have the dtype in which it computes. */
number op_value(const op *f, jw_dtype dtype, const number *operands);

/* Fails unless `got` is the op's result on these operands, promoted and broadcast. */
void check_op(const char *where, const op *f, const tensor *operands, tensor got);
