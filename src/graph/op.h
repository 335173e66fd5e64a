/* The op table as data, and how dtypes map onto the types that kernels compute in. */
#pragma once

#include "base/dtype.h"
#include "device/types.h"

typedef enum {
    TAKES_ANY,
    TAKES_NUMBERS,
    TAKES_FLOATS,
    TAKES_INTEGERS,
    TAKES_BITS,
    TAKES_RAW,
    TAKES_NARROW,
    TAKES_F32,
    TAKES_F64,
    TAKES_U32,
    TAKES_U64
} op_domain;
typedef enum { GIVES_SAME, GIVES_EXACT, GIVES_BOOL, GIVES_OTHER } op_range;
typedef enum { COST_CHEAP, COST_COSTLY, COST_COMMON, COST_RARE } op_cost;

typedef struct {
    const char *name; /* NULL for a control op */
    int arity;
    op_domain takes;
    op_range gives;
    op_cost cost;
} op_facts;

extern const op_facts ops[OP_COUNT];
extern const char *const type_names[TYPE_COUNT];

static inline bool is_elementwise(opcode op) { return op < OP_argument; }
static inline bool is_fold(opcode op) { return op >= OP_fold_add && op <= OP_fold_minimum; }
static inline bool is_sink(opcode op) { return op >= OP_store && op <= OP_scatter_add; }
static inline bool has_value(opcode op) { return !is_sink(op) && op != OP_part && op != OP_known; }
static inline bool is_wide(compute_type type) { return type >= TYPE_i64; }
static inline compute_type raw_type(compute_type type)
{
    return is_wide(type) ? TYPE_u64 : TYPE_u32;
}

/* The dtype itself, or the 32-bit one that holds it. */
static inline jw_dtype widened(jw_dtype dtype)
{
    return is_complex(dtype) ? dtype : dtype_of_type(compute_type_of(dtype));
}

/* A few unary ops to apply in turn. */
typedef struct {
    int count;
    struct {
        u8 op, type;
    } steps[4];
} recipe;

recipe unpacking(jw_dtype dtype); /* from an element's bits to its value */
recipe packing(jw_dtype dtype);   /* and back */
recipe narrowing(jw_dtype dtype); /* from any value of the compute type to one of the dtype */

/* The op that does the same to f16's bits with no detour through f32; else the op itself. */
opcode on_packed_f16(opcode op);

/* Not for casts to bool, nor from a float to an integer of fewer than 32 bits. */
recipe casting(jw_dtype from, jw_dtype to);

/* On the host, by the kernels' own definitions. Values are cells. NULL if the op lacks the type. */
typedef u64 host_function(u64 a, u64 b, u64 c);
host_function *host_op(opcode op, compute_type type);
u64 host_recipe(recipe steps, u64 value);
u64 host_cast(u64 value, jw_dtype from, jw_dtype to);

/* host_cast to f32 or f64, for the common scalars, by steps that neither heed the floating-point
 * mode nor raise an exception. False for the others. */
bool cast_in_any_float_mode(u64 value, jw_dtype from, jw_dtype to, u64 *result);

u64 cell_of_real(double value);
double real_of_cell(u64 f64_cell);
long double exact_value(u64 value, jw_dtype dtype); /* which holds every value of every dtype */

/* What a fold starts from. */
u64 fold_identity(opcode fold, jw_dtype dtype);
