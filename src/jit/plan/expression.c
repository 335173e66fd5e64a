/* It works back from each output, carrying the path of views between the output and the entry at
 * hand. Element-wise ops hand the path to their operands, so views end up in the loads. Likewise
 * a complex value is lowered for one part at a time, which ends up choosing what is loaded.
 *
 * The recursion covers one kernel, not the graph, and gives up at MAX_DEPTH. */
#include "jit/plan/expression.h"

enum { MAX_DEPTH = 160, MAX_VISITS = 8 * MAX_INSTRUCTIONS, TRANSPOSED_EXTENT = 32 };

typedef struct path {
    const node *view; /* null at the output */
    const struct path *outward;
    u64 name; /* paths with one name select the same flat positions */
} path;

static ref lower(lowering *self, u32 entry, const path *along);

static bool is_in_memory(const lowering *self, u32 entry)
{
    const placement *place = place_of(self, entry);
    return entry_at(self, entry)->node->kind == NODE_STORED ||
           (place->stored && place->cluster != self->cluster);
}

static ref lower_input(lowering *self, u32 entry, int which, const path *along)
{
    return lower(self, entry_at(self, entry)->input[which], along);
}

/* ---- Accesses ---- */

bool fit_to_domain(const domain *over, view *seen)
{
    if (is_flat(over))
        return true;
    jw_shape shape = view_shape(seen), wanted = shape_from(shape_of(over->shaped_like));
    if (count_of(extents_of(&shape)) != domain_size(over))
        for (int i = 0; i < wanted.rank; i++)
            wanted.dim[i] = has_axis(result_axes(over), i) ? wanted.dim[i] : 1;
    return view_reshape(seen, extents_of(&wanted));
}

static bool lies_transposed(const view *seen)
{
    if (seen->rank < 2)
        return false;
    view_axis row = seen->axis[seen->rank - 2], column = seen->axis[seen->rank - 1];
    return row.stride == 1 && column.stride > 1 && row.extent >= TRANSPOSED_EXTENT &&
           column.extent >= TRANSPOSED_EXTENT;
}

ref lower_access(lowering *self, opcode op, target array, const view *seen, ref value)
{
    draft *kernel = &self->kernel;
    i64 shortest_run = kernel->shortest_run;
    axis_set column_axes = is_flat(&kernel->domain) ? ~0U : kernel->domain.column_axes;
    ref made = draft_access(kernel, op, array, seen, column_axes, value);
    if (kernel->shortest_run < shortest_run)
        self->cut_out = self->output;
    return made;
}

/* The taps of a stencil count positions from different origins. With the origin added afterwards,
 * they share the count, and the division that it may take. */
static ref lower_index(lowering *self, target none, view *seen)
{
    draft *kernel = &self->kernel;
    compute_type type = compute_type_of(none.dtype);
    i64 origin = seen->origin;
    if (origin == 0 || seen->shift_count > 0 || is_wide(type))
        return lower_access(self, OP_index, none, seen, 0);
    seen->origin = 0;
    ref count = lower_access(self, OP_index, none, seen, 0);
    return draft_op(kernel, OP_add, type, count, draft_literal(kernel, type, (u32)origin), 0);
}

/* Whether the path shows all the elements of this shape, in their order. */
static bool only_reshapes(const path *along, extents shape)
{
    view seen;
    view_dense(&seen, shape);
    while (along->view && view_apply(&seen, along->view))
        along = along->outward;
    jw_shape shown = view_shape(&seen);
    return !along->view && count_of(extents_of(&shown)) == count_of(shape) &&
           view_enumerates(&seen, ~0U);
}

/* The last axes, with so many elements among them; or none, if no such axes end there. */
static axis_set last_axes_holding(extents shape, i64 elements)
{
    for (i64 first = 0; first < shape.rank; first++)
        if (count_along(shape, ~all_axes_of(first)) == elements)
            return ~all_axes_of(first);
    return 0;
}

/* A reshape may merge axes that no one stride covers, as joining attention's heads does. They can
 * still be the digits of a row or a column. This gives the column's axes, or none. */
static axis_set columns_under_reshapes(const domain *over, extents shape, const path *along)
{
    if (count_of(shape) != domain_size(over) || !only_reshapes(along, shape))
        return 0;
    if (is_flat(over))
        return ~0U;
    extents whole = shape_of(over->shaped_like);
    bool columns_are_last =
        (over->column_axes & last_axes_holding(whole, over->columns)) == over->column_axes;
    return columns_are_last ? last_axes_holding(shape, over->columns) : 0;
}

/* Its short runs are no reason for a grid, whose rows could not end where they do. */
static ref fetch_under_reshapes(draft *kernel, target array, const view *seen, axis_set column_axes)
{
    i64 shortest_run = kernel->shortest_run;
    ref loaded = draft_access(kernel, array.entry == NO_ENTRY ? OP_index : OP_load, array, seen,
                              column_axes, 0);
    kernel->shortest_run = shortest_run;
    return loaded;
}

/* Reads an array of this shape along the path; with no array, gives the flat positions. Views that
 * do not make one sum take stages: the outer views give a position, which the inner ones unravel.
 */
static ref fetch(lowering *self, target array, extents shape, const path *along)
{
    draft *kernel = &self->kernel;
    view seen;
    view_dense(&seen, shape);
    draft_reaches(kernel, count_of(shape) * part_count(array.dtype));
    while (along->view && view_apply(&seen, along->view))
        along = along->outward;
    if (!along->view && fit_to_domain(&kernel->domain, &seen)) {
        if (array.entry != NO_ENTRY && lies_transposed(&seen))
            self->transposed = self->output;
        return array.entry == NO_ENTRY ? lower_index(self, array, &seen)
                                       : lower_access(self, OP_load, array, &seen, 0);
    }
    target none = {.entry = NO_ENTRY, .dtype = array.entry == NO_ENTRY ? array.dtype : JW_U32};
    jw_shape stage = view_shape(&seen);
    axis_set column_axes = columns_under_reshapes(&kernel->domain, extents_of(&stage), along);
    if (column_axes)
        return fetch_under_reshapes(kernel, array, &seen, column_axes);
    ref position = fetch(self, none, extents_of(&stage), along);
    position = draft_access(kernel, OP_unravel, none, &seen, ~0U, position);
    return array.entry == NO_ENTRY ? position
                                   : draft_indexed(kernel, OP_gather, array, position, 0);
}

/* ---- Values ---- */

static ref lower_elementwise(lowering *self, u32 entry, const path *along)
{
    const node *from = entry_at(self, entry)->node;
    ref operands[3] = {0};
    for (int i = 0; i < ops[from->op].arity; i++)
        operands[i] = lower_input(self, entry, i, along);
    return draft_elementwise(&self->kernel, from->op, from->input[from->op == OP_select]->dtype,
                             from->dtype, operands);
}

target table_for(lowering *self, u32 entry)
{
    const node *table = entry_at(self, entry)->node;
    draft_reaches(&self->kernel, reach_of(table));
    return (target){ADD_INPUT, place_of(self, entry)->base, table->dtype, .part = self->part};
}

static ref lower_gather(lowering *self, u32 entry, const path *along)
{
    ref position = lower_input(self, entry, 0, along);
    return draft_gather(&self->kernel, table_for(self, entry_at(self, entry)->input[1]), position);
}

static ref fold_over(draft *kernel, opcode op, jw_dtype dtype, ref operand)
{
    compute_type type = compute_type_of(dtype);
    ref identity = draft_literal(kernel, type, fold_identity(op, dtype));
    return draft_op(kernel, op, type, operand, identity, 0);
}

static ref real_literal(draft *kernel, jw_dtype dtype, double real)
{
    return draft_literal(kernel, compute_type_of(dtype),
                         host_cast(cell_of_real(real), JW_F64, dtype));
}

static ref sum_for_mean(draft *kernel, const node *mean, ref x)
{
    if (mean->op == FOLD_MEAN_SQUARE)
        x = draft_op(kernel, OP_square, compute_type_of(mean->dtype), x, 0, 0);
    return fold_over(kernel, OP_fold_add, mean->dtype, x);
}

/* A second sum, of the elements shrunk by a power of two, stands in if the first overflows. The
 * first is still needed, since small elements vanish from the second. */
static ref lower_mean(draft *kernel, const node *mean, ref x)
{
    const double shrinking = 0x1p-32, divisor = mean->divisor;
    const double shrunk_divisor = divisor * shrinking * (mean->op == FOLD_MEAN ? 1 : shrinking);
    compute_type type = compute_type_of(mean->dtype);
    ref sum = sum_for_mean(kernel, mean, x);
    x = draft_op(kernel, OP_mul, type, x, real_literal(kernel, mean->dtype, shrinking), 0);
    ref shrunk_sum = sum_for_mean(kernel, mean, x);
    ref fits = draft_op(kernel, OP_isfinite, type, sum, 0, 0);
    ref over = real_literal(kernel, mean->dtype, divisor);
    ref over_shrunk = real_literal(kernel, mean->dtype, shrunk_divisor);
    sum = draft_op(kernel, OP_select, raw_type(type), fits, sum, shrunk_sum);
    over = draft_op(kernel, OP_select, raw_type(type), fits, over, over_shrunk);
    return draft_op(kernel, OP_div, type, sum, over, 0);
}

/* The partition has made sure that a fold or a product is read only where the kernel has it. */
static ref lower_fold(lowering *self, u32 entry)
{
    const node *fold = entry_at(self, entry)->node;
    ref operand = lower_at_root(self, entry_at(self, entry)->input[0]);
    return is_mean(fold->op) ? lower_mean(&self->kernel, fold, operand)
                             : fold_over(&self->kernel, fold->op, fold->dtype, operand);
}

static ref lower_product(lowering *self, u32 entry)
{
    const trace_entry *at = entry_at(self, entry);
    view factors[2];
    u32 bases[2];
    for (int side = 0; side < 2; side++) {
        view_of_base(&self->parts->graph, at->input[side], &factors[side]);
        bases[side] = place_of(self, at->input[side])->base;
        draft_reaches(&self->kernel, size_of(entry_at(self, bases[side])->node));
    }
    return draft_product(&self->kernel, at->node, factors, bases);
}

/* Whether each position's index along the axis is in the run. */
static ref lower_within(lowering *self, const node *whole, int axis, index_run run,
                        const path *along)
{
    draft *kernel = &self->kernel;
    node broadcast = {.kind = NODE_BROADCAST, .rank = whole->rank};
    jw_shape indices = {.rank = whole->rank};
    for (int i = 0; i < whole->rank; i++) {
        broadcast.dim[i] = whole->dim[i];
        indices.dim[i] = i == axis ? whole->dim[i] : 1;
    }
    target none = {.entry = NO_ENTRY, .dtype = size_of(whole) > INT32_MAX ? JW_U64 : JW_U32};
    compute_type type = compute_type_of(none.dtype);
    ref index = fetch(self, none, extents_of(&indices), &(path){&broadcast, along, ++self->paths});
    index = draft_op(kernel, OP_sub, type, index, draft_literal(kernel, type, (u64)run.start), 0);
    return draft_op(kernel, OP_lt, type, index, draft_literal(kernel, type, (u64)run.count), 0);
}

/* An array that nothing else here reads is fetched only outside the slice: inside, every lane takes
 * its first element, which costs no bandwidth. */
static ref lower_border(lowering *self, u32 entry, ref inside, const path *along)
{
    draft *kernel = &self->kernel;
    const trace_entry *at = entry_at(self, entry);
    u32 old = at->input[2];
    if (!is_in_memory(self, old) || !place_of(self, entry)->fetches_border)
        return lower(self, old, along);
    target none = {.entry = NO_ENTRY, .dtype = size_of(at->node) > INT32_MAX ? JW_U64 : JW_U32};
    compute_type type = compute_type_of(none.dtype);
    ref position = draft_op(kernel, OP_select, type, inside, draft_literal(kernel, type, 0),
                            fetch(self, none, shape_of(at->node), along));
    return draft_gather(kernel, table_for(self, old), position);
}

/* An update as a map: its values, padded to the whole array, are chosen inside the slice. */
static ref lower_rewrite(lowering *self, u32 entry, const path *along)
{
    const trace_entry *at = entry_at(self, entry);
    const trace_entry *entries = self->parts->graph.entries;
    box slice = box_of(entries, slicing_written(entries, entry));
    node pads[JW_MAX_RANK];
    path steps[JW_MAX_RANK];
    const path *padded = along;
    ref inside = 0;
    for (int axis = 0; axis < at->node->rank; axis++) {
        if (slice.along[axis].count == at->node->dim[axis])
            continue;
        ref within = lower_within(self, at->node, axis, slice.along[axis], along);
        inside = padded == along
                     ? within
                     : draft_op(&self->kernel, OP_bitwise_and, TYPE_u32, inside, within, 0);
        pads[axis] = (node){.kind = NODE_PAD,
                            .op = BORDER_EDGE,
                            .axis = (u8)axis,
                            .start = slice.along[axis].start};
        pads[axis].dim[axis] = at->node->dim[axis];
        steps[axis] = (path){&pads[axis], padded, ++self->paths};
        padded = &steps[axis];
    }
    ref values = lower_input(self, entry, 0, padded);
    return draft_op(&self->kernel, OP_select, raw_type(compute_type_of(at->node->dtype)), inside,
                    values, lower_border(self, entry, inside, along));
}

/* Two permutations that cancel leave the path its name, so what lies under them is lowered once. */
static bool undoes(const node *outer, const node *inner)
{
    bool holds = outer && outer->kind == NODE_PERMUTE && inner->kind == NODE_PERMUTE;
    for (u64 axis = 0; holds && axis < inner->rank; axis++)
        holds = (inner->order >> 8 * (outer->order >> 8 * axis & 7) & 7) == axis;
    return holds;
}

static ref lower_part(lowering *self, u32 entry, int part, const path *along)
{
    int outer = self->part;
    self->part = part;
    ref result = lower(self, entry, along);
    self->part = outer;
    return result;
}

static ref lower_cast(lowering *self, u32 entry, const path *along)
{
    const node *from = entry_at(self, entry)->node;
    if (from->op == FROM_PARTS)
        return lower_input(self, entry, self->part, along);
    if (from->op == REAL_PART || from->op == IMAGINARY_PART)
        return lower_part(self, entry_at(self, entry)->input[0], from->op - REAL_PART, along);
    return draft_cast(&self->kernel, from->op, from->input[0]->dtype, from->dtype,
                      lower_input(self, entry, 0, along));
}

static ref compute(lowering *self, u32 entry, const path *along)
{
    const node *from = entry_at(self, entry)->node;
    switch (from->kind) {
    case NODE_CONSTANT:
        return is_complex(from->dtype) && self->part
                   ? draft_literal(&self->kernel, compute_type_of(from->dtype), 0)
                   : draft_constant(&self->kernel, from);
    case NODE_IOTA:
        return fetch(self, (target){.entry = NO_ENTRY, .dtype = from->dtype}, shape_of(from),
                     along);
    case NODE_ELEMENTWISE: return lower_elementwise(self, entry, along);
    case NODE_CAST: return lower_cast(self, entry, along);
    case NODE_GATHER: return lower_gather(self, entry, along);
    case NODE_REDUCE: return lower_fold(self, entry);
    case NODE_PRODUCT: return lower_product(self, entry);
    case NODE_SCATTER: return lower_rewrite(self, entry, along);
    default:
        if (undoes(along->view, from))
            return lower_input(self, entry, 0, along->outward);
        return lower_input(
            self, entry, 0,
            &(path){from, along, from->kind == NODE_RESHAPE ? along->name : ++self->paths});
    }
}

static ref read_from_memory(lowering *self, u32 entry, const path *along)
{
    const node *from = entry_at(self, entry)->node;
    target array = {ADD_INPUT, entry, from->dtype, is_unpadded(from), self->part};
    return draft_recipe(&self->kernel, unpacking(from->dtype),
                        fetch(self, array, shape_of(from), along));
}

static ref lower(lowering *self, u32 entry, const path *along)
{
    const node *from = entry_at(self, entry)->node;
    bool in_memory = is_in_memory(self, entry);
    bool pathless = !in_memory && (from->kind == NODE_CONSTANT || from->kind == NODE_REDUCE ||
                                   from->kind == NODE_PRODUCT);
    lowered *memo = &self->memo.at[2 * (size_t)entry + (is_complex(from->dtype) && self->part)];
    u64 name = pathless ? self->root_path : along->name;
    if (memo->path == name)
        return memo->result;
    self->kernel.overflowed |= self->depth == MAX_DEPTH || ++self->visits > MAX_VISITS;
    if (self->kernel.overflowed)
        return 0;
    self->depth++;
    ref result = (in_memory ? read_from_memory : compute)(self, entry, along);
    self->depth--;
    *memo = (lowered){name, result};
    return result;
}

ref lower_at_root(lowering *self, u32 entry)
{
    return lower(self, entry, &(path){.name = self->root_path});
}

ref lower_part_at_root(lowering *self, u32 entry, int part)
{
    return lower_part(self, entry, part, &(path){.name = self->root_path});
}
