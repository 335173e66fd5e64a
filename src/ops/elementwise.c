/* Element-wise functions: promotion, broadcasting, and arithmetic on weak scalars. */
#include "ops/primitives.h"

static bool is_condition(opcode op, int which) { return op == OP_select && which == 0; }

/* Weak scalars only count if they are of a higher kind. Here and below, a null ends the operands.
 */
jw_status common_dtype(node *const *operands, jw_dtype *common)
{
    jw_dtype weak = JW_BOOL;
    *common = JW_BOOL;
    for (; *operands; operands++)
        if (!(*operands)->weak)
            TRY(promote(common, (*operands)->dtype));
        else if ((*operands)->dtype > weak)
            weak = (*operands)->dtype;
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
    TRY(common_dtype(operands + is_condition(*op, 0), dtype));
    if (*op == OP_pow && !is_float(*dtype))
        *op = OP_integer_pow;
    return admit(ops[*op].takes, dtype);
}

static jw_dtype operand_dtype(opcode op, int which, jw_dtype common)
{
    return is_condition(op, which) ? JW_BOOL : common;
}

/* Weak scalars are computed at once, at full width. */
static node *compute_weak(opcode op, node *const *operands, jw_dtype dtype)
{
    u64 cells[3] = {0};
    dtype = is_float(dtype) ? JW_F64 : dtype;
    for (int i = 0; operands[i]; i++) {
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

static __attribute__((noinline)) node *apply_generally(opcode op, node **operands)
{
    const node *first = NULL;
    jw_dtype dtype;
    jw_shape both;
    extents shape = {0};
    if (choose(&op, operands, &dtype) != JW_OK)
        return NULL;
    for (int i = 0; operands[i]; i++) {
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
    for (int i = 0; operands[i]; i++)
        operands[i] = conform(operands[i], operand_dtype(op, i, dtype), shape, first->device);
    return apply_to_dtype(op, operands, dtype);
}

static bool is_plain_float(const node *x)
{
    return x && !x->weak && (x->dtype == JW_F32 || x->dtype == JW_F64);
}

static bool goes_with(const node *x, const node *like)
{
    return !x || x == like || x->weak ||
           (x->dtype == like->dtype && x->device == like->device &&
            same_extents(shape_of(x), shape_of(like)));
}

static node *shaped_like(node *x, const node *like)
{
    return x && x->weak ? scalar_like(like, x->dtype, (u64)x->value) : x;
}

/* Most calls need no promotion and no broadcasting: they are on like float arrays, and scalars. */
static node *apply_quickly(opcode op, node **operands)
{
    node *a = operands[0], *b = operands[1], *like = is_plain_float(a) ? a : b;
    if (ops[op].takes > TAKES_FLOATS || operands[2] || !is_plain_float(like) ||
        !goes_with(like == a ? b : a, like))
        return apply_generally(op, operands);
    return apply(op, shaped_like(a, like), shaped_like(b, like), NULL);
}

jw_array elementwise(opcode op, const jw_array *operands)
{
    node *values[4] = {0};
    int arity = ops[op].arity;
    for (int i = 0; i < arity; i++)
        if (!(values[i] = handle_value(operands[i])))
            return failure();
    return derived(apply_quickly(op, values), (derivation){NODE_ELEMENTWISE, (u8)op}, arity,
                   operands);
}

#define PARAMETERS_1 jw_array a
#define PARAMETERS_2 jw_array a, jw_array b
#define PARAMETERS_3 jw_array a, jw_array b, jw_array c
#define ARGUMENTS_1 a
#define ARGUMENTS_2 a, b
#define ARGUMENTS_3 a, b, c

/* The parentheses keep the sugar's macros off the name. */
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
FUNCTION(imag, positive, 1, jw_zeros_like(a))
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

jw_array as_dtype(jw_array x, jw_dtype dtype)
{
    const node *value = handle_value(x);
    return value && value->dtype == dtype && !value->weak ? x : jw_cast(x, dtype);
}
