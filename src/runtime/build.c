#include "runtime/build.h"

#include <inttypes.h>

#include "jit/plan/claim.h"
#include "runtime/caller.h"
#include "runtime/layout.h"

static const extents scalar = {0};

node *array_of(jw_array handle)
{
    node *value = handle_value(handle);
    struct device *current;
    if (!value || !value->weak)
        return value;
    if (current_device(&current) != JW_OK)
        return NULL;
    return conform(value, dtype_alone(value), scalar, current->number);
}

node *array_with_axis(jw_array handle, int *axis)
{
    node *value = array_of(handle);
    return value && resolve_axis(axis, shape_of(value)) == JW_OK ? value : NULL;
}

jw_array handle_for(node *value) { return value ? handle_new(value, caller.frame) : failure(); }

static u64 record(node *value, const gradient_rule *rule, derivation how, u32 count,
                  const jw_array *operands)
{
    size_t first = caller.history.operands.count;
    for (u32 i = 0; i < count; i++) {
        node *operand = handle_value(operands[i]); /* another thread may have released it by now */
        if (!operand ||
            !history_add_operand(&caller.history, operand, handle_find(operands[i])->origin)) {
            caller.history.operands.count = first;
            return 0;
        }
    }
    return history_add(&caller.history, rule, how, value, first);
}

jw_array derived(node *value, const gradient_rule *rule, derivation how, u32 count,
                 const jw_array *operands)
{
    jw_array result = handle_for(value);
    if (is_error_value(result) || !is_inexact(value->dtype) || caller.is_paused)
        return result;
    u64 origin = caller.is_recording ? record(value, rule, how, count, operands)
                                     : result.id | MADE_UNRECORDED;
    handle_find(result)->origin = origin;
    return origin ? result : failure();
}

node *constant(jw_dtype dtype, extents shape, u64 cell, int device)
{
    node *self = temporary(node_new(NODE_CONSTANT, dtype, shape, NULL, NULL, NULL));
    if (self) {
        self->cell = cell;
        self->device = (u8)device;
    }
    return self;
}

static bool takes_complex(derivation how, jw_dtype from, jw_dtype to)
{
    if (how.kind == NODE_CAST)
        return how.op == KEEP_BITS ? from == to : how.op != 0;
    return how.kind != NODE_ELEMENTWISE && how.kind != NODE_REDUCE && how.kind != NODE_PRODUCT &&
           !(how.kind == NODE_SCATTER && how.op == OP_scatter_add);
}

node *make(derivation how, jw_dtype dtype, extents shape, node *a, node *b, node *c)
{
    if (is_complex(a->dtype) && !takes_complex(how, a->dtype, dtype) &&
        check_real(a->dtype) != JW_OK)
        return NULL;
    if (count_of(shape) == 0)
        return constant(dtype, shape, 0, a->device);
    node *self = temporary(node_new(how.kind, dtype, shape, a, b, c));
    if (self) {
        self->op = how.op;
        self->axes = how.axes;
        self->parameter = how.parameter;
        self->step = how.step;
    }
    return self;
}

node *weak_scalar(jw_dtype dtype, u64 cell)
{
    node *self = constant(dtype == JW_U64 && cell <= INT64_MAX ? JW_I64 : dtype, scalar, cell, 0);
    if (self)
        self->weak = true;
    return self;
}

node *weak_complex(double re, double im)
{
    node *self = weak_scalar(JW_C128, cell_of_real(re));
    if (self)
        self->imaginary = im;
    return self;
}

node *scalar_like(const node *like, jw_dtype dtype, u64 cell)
{
    return like ? constant(like->dtype, shape_of(like), host_cast(cell, dtype, like->dtype),
                           like->device)
                : NULL;
}

node *integer_like(const node *like, i64 value) { return scalar_like(like, JW_I64, (u64)value); }
node *real_like(const node *like, double value)
{
    return scalar_like(like, JW_F64, cell_of_real(value));
}

node *iota(jw_dtype dtype, extents shape, int device)
{
    node *self = constant(dtype, shape, 0, device);
    if (self && count_of(shape) > 1)
        self->kind = NODE_IOTA;
    return self;
}

static node *make_map(derivation how, jw_dtype dtype, node *a, node *b, node *c)
{
    if (hides_layout(a) || hides_layout(b) || hides_layout(c))
        return make_in_hidden_layout(how, dtype, a, b, c);
    return make(how, dtype, shape_of(a), a, b, c);
}

node *apply(opcode op, node *a, node *b, node *c)
{
    int arity = ops[op].arity;
    if (!a || (arity > 1 && !b) || (arity > 2 && !c))
        return NULL;
    jw_dtype dtype = ops[op].gives == GIVES_BOOL ? JW_BOOL : (arity > 1 ? b : a)->dtype;
    return make_map((derivation){NODE_ELEMENTWISE, (u8)op}, dtype, a, b, c);
}

node *apply_integer(opcode op, node *x, i64 operand)
{
    return apply(op, x, integer_like(x, operand), NULL);
}

node *reinterpret(node *x, jw_dtype dtype)
{
    return x ? make((derivation){NODE_CAST, KEEP_BITS}, dtype, shape_of(x), x, NULL, NULL) : NULL;
}

node *elements_at(node *flat_positions, node *source)
{
    if (!flat_positions || !source)
        return NULL;
    return make((derivation){.kind = NODE_GATHER}, source->dtype, shape_of(flat_positions),
                flat_positions, source, NULL);
}

static node *saturate(node *x, jw_dtype dtype)
{
    x = apply_integer(OP_maximum, cast(x, JW_I32), least_integer(dtype));
    return apply_integer(OP_minimum, x, (i64)greatest_integer(dtype));
}

node *part_of(node *z, int which)
{
    if (z && z->weak)
        return weak_scalar(JW_F64, which == REAL_PART ? z->cell : cell_of_real(z->imaginary));
    return z ? make_map((derivation){NODE_CAST, (u8)which}, part_dtype(z->dtype), z, NULL, NULL)
             : NULL;
}

node *from_parts(node *re, node *im)
{
    return re && im ? make_map((derivation){NODE_CAST, FROM_PARTS}, complex_dtype(re->dtype), re,
                               im, NULL)
                    : NULL;
}

/* Only a truth value may lose an imaginary part. */
static node *cast_by_parts(node *x, jw_dtype dtype)
{
    jw_dtype each = part_dtype(dtype);
    if (!is_complex(x->dtype))
        return from_parts(cast(x, each), constant(each, shape_of(x), 0, x->device));
    if (dtype != JW_BOOL && !is_complex(dtype) && check_real(x->dtype) != JW_OK)
        return NULL;
    node *re = cast(part_of(x, REAL_PART), each), *im = cast(part_of(x, IMAGINARY_PART), each);
    return dtype == JW_BOOL ? apply(OP_bitwise_or, re, im, NULL) : from_parts(re, im);
}

node *cast(node *x, jw_dtype dtype)
{
    if (!x || x->dtype == dtype)
        return x;
    if (is_complex(x->dtype) || is_complex(dtype))
        return cast_by_parts(x, dtype);
    if (dtype == JW_BOOL)
        return apply_integer(OP_ne, x, 0);
    if (is_float(x->dtype) && is_integer(dtype) && dtypes[dtype].size < 4)
        x = saturate(x, dtype);
    return x ? make_map((derivation){.kind = NODE_CAST}, dtype, x, NULL, NULL) : NULL;
}

static node *view_of_node(derivation how, node *x, extents shape)
{
    if (x->kind == NODE_CONSTANT)
        return constant(x->dtype, shape, x->cell, x->device);
    return make(how, x->dtype, shape, x, NULL, NULL);
}

node *broadcast(node *x, extents shape)
{
    if (!x || same_extents(shape_of(x), shape))
        return x;
    return view_of_node((derivation){.kind = NODE_BROADCAST}, x, shape);
}

node *reshape(node *x, extents shape)
{
    if (!x || same_extents(shape_of(x), shape))
        return x;
    node *self = view_of_node((derivation){.kind = NODE_RESHAPE}, x, shape);
    if (self && x->kind == NODE_STORED)
        node_share(self, x);
    return self;
}

jw_shape permuted_shape(extents shape, u64 order)
{
    jw_shape result = {.rank = shape.rank};
    for (int i = 0; i < shape.rank; i++)
        result.dim[i] = shape.dim[order >> 8 * i & 7];
    return result;
}

static bool is_undone_by(const node *x, u64 order)
{
    bool is_undone = !is_claimed(x) && x->kind == NODE_PERMUTE && x->op == 0;
    for (u64 axis = 0; is_undone && axis < x->rank; axis++)
        is_undone = (x->order >> 8 * (order >> 8 * axis & 7) & 7) == axis;
    return is_undone;
}

/* Updates through a transposed view follow each other directly, and so can work in place. */
node *permuted(node *x, u64 order)
{
    if (!x)
        return NULL;
    if (is_undone_by(x, order)) {
        node_pin(x->input[0]);
        return temporary(x->input[0]);
    }
    jw_shape shape = permuted_shape(shape_of(x), order);
    return make((derivation){.kind = NODE_PERMUTE, .order = order}, x->dtype, extents_of(&shape), x,
                NULL, NULL);
}

/* Whether the slice's start may be fixed in the plan: it keeps at least half of the axis, and
 * either trims only a halo or is the positions of an update. */
static bool only_trims(const node *x, int axis, i64 step, i64 length)
{
    const i64 widest_halos = 16;
    const node *whole = x;
    for (int depth = 0; depth < JW_MAX_RANK && whole->kind == NODE_SLICE; depth++)
        whole = whole->input[0];
    return step == 1 && 2 * length >= x->dim[axis] &&
           (x->dim[axis] - length <= widest_halos || whole->kind == NODE_IOTA);
}

node *slice(node *x, int axis, i64 start, i64 step, i64 length)
{
    if (!x || (length == x->dim[axis] && step == 1))
        return x;
    jw_shape shape = shape_from(shape_of(x));
    shape.dim[axis] = length;
    derivation how = {NODE_SLICE, only_trims(x, axis, step, length) ? FIXED_START : 0, (u8)axis,
                      .start = start, .step = step};
    return view_of_node(how, x, extents_of(&shape));
}

node *bordered(node *x, derivation pad, i64 total)
{
    if (!x || total == x->dim[pad.axes])
        return x;
    jw_shape shape = shape_from(shape_of(x));
    shape.dim[pad.axes] = total;
    return view_of_node(pad, x, extents_of(&shape));
}

node *slide(node *x, derivation window, i64 places, i64 size)
{
    jw_shape shape;
    if (!x || splice_shape(&shape, shape_of(x), window.axes, 1,
                           (extents){2, (i64[]){places, size}}) != JW_OK)
        return NULL;
    return view_of_node(window, x, extents_of(&shape));
}

static bool fits(const node *weak, jw_dtype dtype)
{
    bool negative = weak->dtype == JW_I64 && (i64)weak->cell < 0;
    if (negative ? (i64)weak->cell >= least_integer(dtype) : weak->cell <= greatest_integer(dtype))
        return true;
    fail(JW_ERR_DTYPE, "the scalar %s%" PRIu64 " does not fit %s", negative ? "-" : "",
         negative ? -weak->cell : weak->cell, dtypes[dtype].name);
    return false;
}

node *conform(node *x, jw_dtype dtype, extents shape, int device)
{
    if (!x || !x->weak)
        return broadcast(cast(x, dtype), shape);
    if (is_complex(x->dtype)) {
        jw_dtype each = is_complex(dtype) ? part_dtype(dtype) : JW_F64;
        return cast(from_parts(conform(part_of(x, REAL_PART), each, shape, device),
                               conform(part_of(x, IMAGINARY_PART), each, shape, device)),
                    dtype);
    }
    if (is_integer(dtype) && is_float(x->dtype))
        return cast(constant(JW_F64, shape, x->cell, device), dtype);
    if (is_integer(dtype) && !fits(x, dtype))
        return NULL;
    return constant(dtype, shape, host_cast(x->cell, x->dtype, dtype), device);
}
