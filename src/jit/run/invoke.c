#include "jit/run/invoke.h"

#include "base/error.h"
#include "jit/plan/view.h"

/* The recursion is no deeper than the longest chain of views, which the plan has checked. */
static void view_through(const trace *traced, u32 entry, u32 base, view *seen)
{
    const trace_entry *at = &traced->entries.at[entry];
    if (entry == base) {
        view_dense(seen, shape_of(at->node));
        return;
    }
    view_through(traced, at->input[0], base, seen);
    view_apply(seen, at->node);
}

static placed_array place(jw_dtype dtype, const view *seen, const buffer *holder)
{
    placed_array array = {{dtype, view_shape(seen)}};
    for (int i = 0; i < seen->rank; i++)
        array.stride[i] = seen->axis[i].stride;
    array.memory = (char *)holder->memory + seen->origin * (i64)dtypes[dtype].size;
    return array;
}

static jw_status borrow(ready_call *self, supply *memory, size_t bytes, buffer **made)
{
    if (!RESERVE(self->loans, self->loans.count + 1))
        return JW_ERR_MEMORY;
    TRY(draw_from(memory, bytes, made));
    self->loans.at[self->loans.count++] = *made;
    return JW_OK;
}

static jw_status add_result(ready_call *self, const struct call *of, u32 number,
                            buffer *const *buffers, supply *memory)
{
    array_type type =
        of->primitive->result_type(self->work.how, of->operand_count, of->operands, number);
    buffer *holder = of->results[number] ? buffers[of->results[number]->entry] : NULL;
    view seen;
    view_dense(&seen, extents_of(&type.shape));
    if (!holder)
        TRY(borrow(self, memory,
                   (size_t)count_of(extents_of(&type.shape)) * dtypes[type.dtype].size, &holder));
    self->arrays.at[self->arrays.count++] = place(type.dtype, &seen, holder);
    return JW_OK;
}

static jw_status add_workspace(ready_call *self, supply *memory)
{
    buffer *room;
    TRY(self->primitive->measure_workspace(memory->stream, &self->work));
    if (self->work.workspace_bytes == 0)
        return JW_OK;
    TRY(borrow(self, memory, self->work.workspace_bytes, &room));
    self->work.workspace = room->memory;
    return JW_OK;
}

static u64 fingerprint_of(const ready_call *self)
{
    u64 hash = (uintptr_t)self->work.workspace;
    for (size_t i = 0; i < self->arrays.count; i++)
        hash = mix_address(hash, (uintptr_t)self->arrays.at[i].memory);
    return hash;
}

jw_status prepare_call(ready_call *self, const plan *steps, const plan_step *step,
                       const trace *traced, buffer *const *buffers, supply *memory)
{
    const trace_entry *first = &traced->entries.at[steps->outputs.at[step->outputs.first].entry];
    const struct call *of = first->node->call;
    self->primitive = of->primitive;
    self->arrays.count = 0;
    if (!RESERVE(self->arrays, of->operand_count + of->primitive->results))
        return JW_ERR_MEMORY;
    self->work = (invocation){derivation_of(first->node), step->relocations.count, self->arrays.at,
                              self->arrays.at + step->relocations.count};
    EACH_OF (steps, step, relocations, operand) {
        view seen;
        u32 entry = first->input[self->arrays.count];
        view_through(traced, entry, operand->entry, &seen);
        self->arrays.at[self->arrays.count++] =
            place(traced->entries.at[entry].node->dtype, &seen, buffers[operand->entry]);
    }
    for (u32 number = 0; number < of->primitive->results; number++)
        TRY(add_result(self, of, number, buffers, memory));
    TRY(add_workspace(self, memory));
    self->fingerprint = fingerprint_of(self);
    return JW_OK;
}

jw_status enqueue_call(stream *on, const void *ready)
{
    const ready_call *self = ready;
    return self->primitive->run(on, &self->work);
}

size_t bytes_lent_to(const ready_call *self)
{
    size_t bytes = 0;
    for (size_t i = 0; i < self->loans.count; i++)
        bytes += self->loans.at[i]->size;
    return bytes;
}

void finish_call(ready_call *self)
{
    while (self->loans.count > 0)
        buffer_release(self->loans.at[--self->loans.count]);
}
