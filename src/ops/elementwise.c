/* Element-wise functions: promotion, broadcasting, and arithmetic on weak scalars. */
#include "ops/primitives.h"

/* The dtype that operands meet in. Weak scalars only count if they are of a higher kind. */
static jw_status common_dtype(node *const *operands, int count, jw_dtype *common)
{
    jw_dtype weak = JW_BOOL;
    *common = JW_BOOL;
    for (int i = 0; i < count; i++)
        if (!operands[i]->weak)
            TRY(promote(common, operands[i]->dtype));
        else if (operands[i]->dtype > weak)
            weak = operands[i]->dtype;
    if (is_float(weak) && !is_float(*common))
        *common = JW_F32;
    if (*common == JW_BOOL)
        *common = weak;
    return JW_OK;
}

static jw_status admit(op_domain takes, jw_dtype *dtype)
{
    if (takes == TAKES_FLOATS && !is_float(*dtype))
        *dtype = JW_F32;
    if (takes == TAKES_NUMBERS && *dtype == JW_BOOL)
        return fail(JW_ERR_DTYPE, "takes numbers, not bool; cast it first");
    if ((takes == TAKES_INTEGERS && !is_integer(*dtype)) ||
        (takes == TAKES_BITS && is_float(*dtype)))
        return fail(JW_ERR_DTYPE, "takes integers, not %s", dtypes[*dtype].name);
    return JW_OK;
}

/* jw_pow is one function but two ops, since the math library has only one of them. */
static jw_status choose(opcode *op, node *const *operands, jw_dtype *dtype)
{
    int conditions = *op == OP_select;
    TRY(common_dtype(operands + conditions, ops[*op].arity - conditions, dtype));
    if (*op == OP_pow && !is_float(*dtype))
        *op = OP_integer_pow;
    return admit(ops[*op].takes, dtype);
}

static jw_dtype operand_dtype(opcode op, int which, jw_dtype common)
{
    return op == OP_select && which == 0 ? JW_BOOL : common;
}

/* Weak scalars are computed at once, at full width. */
static node *compute_weak(opcode op, node *const *operands, jw_dtype dtype)
{
    u64 cells[3] = {0};
    dtype = is_float(dtype) ? JW_F64 : dtype;
    for (int i = 0; i < ops[op].arity; i++) {
        node *operand = conform(operands[i], operand_dtype(op, i, dtype), (extents){0}, 0);
        if (!operand)
            return NULL;
        cells[i] = (u64)operand->value;
    }
    u64 result = host_op(op, op == OP_select ? TYPE_u64 : compute_type_of(dtype))(
        cells[0], cells[1], cells[2]);
    if (dtype == JW_BOOL || ops[op].gives == GIVES_BOOL)
        return weak_scalar(JW_BOOL, result & 1);
    return weak_scalar(dtype, result);
}

/* Most ops on halves are the op on f32, rounded. These two are not. */
static node *apply_to_dtype(opcode op, node *const *x, jw_dtype dtype)
{
    if (is_half(dtype) && op == OP_nextafter)
        return apply(dtype == JW_F16 ? OP_next_f16 : OP_next_bf16, x[0], x[1], NULL);
    if (is_half(dtype) && op == OP_fma)
        return cast(apply(op, cast(x[0], JW_F64), cast(x[1], JW_F64), cast(x[2], JW_F64)), dtype);
    return apply(op, x[0], x[1], x[2]);
}

static node *combine(opcode op, node **operands, jw_dtype dtype)
{
    const node *first = NULL;
    jw_shape both;
    extents shape = {0};
    for (int i = 0; i < ops[op].arity; i++) {
        const node *next = operands[i];
        if (next->weak)
            continue;
        if (first && check_same_device(first, next) != JW_OK)
            return NULL;
        if (!first) {
            first = next;
            shape = shape_of(next);
        } else if (!same_extents(shape, shape_of(next))) {
            both = shape_from(shape);
            if (broadcast_shapes(&both, shape_of(next)) != JW_OK)
                return NULL;
            shape = extents_of(&both);
        }
    }
    if (!first)
        return compute_weak(op, operands, dtype);
    for (int i = 0; i < ops[op].arity; i++)
        operands[i] = conform(operands[i], operand_dtype(op, i, dtype), shape, first->device);
    return apply_to_dtype(op, operands, dtype);
}

jw_array elementwise(opcode op, const jw_array *operands)
{
    node *values[3] = {0};
    jw_dtype dtype;
    for (int i = 0; i < ops[op].arity; i++)
        if (!(values[i] = handle_value(operands[i])))
            return failure();
    if (choose(&op, values, &dtype) != JW_OK)
        return failure();
    return derived(combine(op, values, dtype), (derivation){NODE_ELEMENTWISE, (u8)op},
                   ops[op].arity, operands);
}

#define PARAMETERS_1 jw_array a
#define PARAMETERS_2 jw_array a, jw_array b
#define PARAMETERS_3 jw_array a, jw_array b, jw_array c
#define ARGUMENTS_1 a
#define ARGUMENTS_2 a, b
#define ARGUMENTS_3 a, b, c

/* The parentheses keep the sugar's macros off the name. The header names each op's operands for
 * what they mean. NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
#define FUNCTION(name, op, arity, ...)                                  \
    jw_array(jw_##name)(PARAMETERS_##arity)                             \
    {                                                                   \
        enter(__func__);                                                \
        return leave(elementwise(OP_##op, (jw_array[3]){__VA_ARGS__})); \
    }
#define TABLE_FUNCTION(name, arity, ...) FUNCTION(name, name, arity, ARGUMENTS_##arity)

PUBLIC_OPS(TABLE_FUNCTION)
FUNCTION(pow, pow, 2, a, b)
FUNCTION(where, select, 3, a, b, c)
FUNCTION(real, positive, 1, a)
FUNCTION(conj, positive, 1, a)
FUNCTION(clip, minimum, 3, jw_maximum(a, b), c)

static jw_array truth(jw_array x)
{
    const node *value = handle_value(x);
    return value && value->dtype == JW_BOOL ? x : jw_ne(x, 0);
}

FUNCTION(logical_not, bitwise_invert, 1, truth(a))
FUNCTION(logical_and, bitwise_and, 2, truth(a), truth(b))
FUNCTION(logical_or, bitwise_or, 2, truth(a), truth(b))
FUNCTION(logical_xor, bitwise_xor, 2, truth(a), truth(b))
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static jw_array cast_handle(jw_array x, jw_dtype dtype)
{
    node *value = handle_value(x);
    if (!value || check_dtype(dtype) != JW_OK)
        return failure();
    if (value->weak)
        return jw_full(dtype, (jw_shape){0}, x);
    return derived_by(NODE_CAST, cast(value, dtype), x);
}

jw_array jw_cast(jw_array x, jw_dtype dtype)
{
    enter(__func__);
    return leave(cast_handle(x, dtype));
}
