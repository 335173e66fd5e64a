#include "jit/run/binding.h"

#include "base/error.h"
#include "jit/run/tier.h"

static node *node_at(runner *self, u32 entry) { return self->traced->entries.at[entry].node; }

jw_status begin_run(runner *self, const plan *steps, trace *traced, stream *on)
{
    if (!RESERVE(self->buffers, traced->entries.count) ||
        !RESERVE(self->patches, steps->outputs.count) ||
        !RESERVE(self->words, steps->words.count + MAX_WORDS))
        return JW_ERR_MEMORY;
    memset(self->patches.at, 0, steps->outputs.count * sizeof(node *));
    self->plan = steps;
    self->traced = traced;
    self->stream = on;
    for (u32 entry = 0; entry < traced->entries.count; entry++) {
        node *value = node_at(self, entry);
        node_mark_computed(value);
        self->buffers.at[entry] = value->kind == NODE_STORED ? value->buffer : NULL;
    }
    return JW_OK;
}

/* ---- Binding a step to buffers ---- */

static node **patch_of(runner *self, const step_output *output)
{
    return &self->patches.at[output - self->plan->outputs.at];
}

/* A stored node, for the values that an update is about to overwrite. */
static jw_status make_patch(runner *self, const step_output *output)
{
    const node *values = node_at(self, output->entry)->input[0];
    node *patch = *patch_of(self, output) =
        node_new(NODE_CONSTANT, values->dtype, shape_of(values), NULL, NULL, NULL);
    buffer *room;
    TRY(patch ? draw_from(&self->memory, bytes_of(patch), &room) : JW_ERR_MEMORY);
    patch->device = values->device;
    node_store(patch, room);
    return JW_OK;
}

static jw_status acquire(runner *self, const step_output *output)
{
    buffer **made = &self->buffers.at[output->entry];
    if (output->donor == NO_ENTRY)
        TRY(draw_from(&self->memory, bytes_of(node_at(self, output->entry)), made));
    else
        (*made = self->buffers.at[output->donor])->references++;
    if (output->undoable)
        TRY(make_patch(self, output));
    if (output->donor != NO_ENTRY)
        return buffer_will_write(*made, self->stream);
    if (output->start_from == NO_ENTRY)
        return JW_OK;
    const buffer *from = self->buffers.at[output->start_from];
    return from->device->backend->copy(self->stream, (*made)->memory, from->memory, from->size);
}

static u64 filling_for(runner *self, const plan_step *step, const relocation *hole)
{
    if (hole->kind == ADD_PARAMETER)
        return (u64)node_at(self, hole->entry)->parameter * (u64)hole->scale;
    if (hole->kind == ADD_PATCH)
        return (uintptr_t)self->patches.at[step->outputs.first + hole->entry]->buffer->memory;
    u32 entry = hole->kind == ADD_INPUT
                    ? hole->entry
                    : self->plan->outputs.at[step->outputs.first + hole->entry].entry;
    return (uintptr_t)self->buffers.at[entry]->memory;
}

static kernel *kernel_of(runner *self, const plan_step *step)
{
    return kernel_for(step->program, self->stream->device);
}

static u64 *filled_words(runner *self, const plan_step *step)
{
    u64 *words = &self->words.at[step->words.first];
    memcpy(words, &self->plan->words.at[step->words.first], step->words.count * sizeof *words);
    EACH_OF (self->plan, step, relocations, hole)
        words[hole->word] += filling_for(self, step, hole);
    return words;
}

jw_status bind_step(runner *self, const plan_step *step, ready_call *room, launch *work)
{
    EACH_OF (self->plan, step, reads, read)
        TRY(buffer_will_read(self->buffers.at[*read], self->stream));
    EACH_OF (self->plan, step, outputs, output)
        TRY(acquire(self, output));
    if (step->program) {
        *work = kernel_work(kernel_of(self, step), filled_words(self, step));
    } else {
        TRY(prepare_call(room, self->plan, step, self->traced, self->buffers.at, &self->memory));
        *work = (launch){.enqueue = enqueue_call, .call = room};
    }
    work->after = step->after;
    return JW_OK;
}

/* A weak hash will do for a kernel, since a collision costs only patches. */
u64 hash_addresses(runner *self, const plan_step *step, const ready_call *room)
{
    if (!step->program)
        return room->fingerprint;
    u64 sum = 0;
    EACH_OF (self->plan, step, reads, read)
        sum = 31 * sum + (uintptr_t)self->buffers.at[*read]->memory;
    EACH_OF (self->plan, step, outputs, output)
        sum = 31 * sum + (uintptr_t)self->buffers.at[output->entry]->memory;
    return sum;
}

/* ---- After it is enqueued ---- */

/* Another thread's wait for this stream may have begun before the launch, and ended without it. */
static void note_uses_again(runner *self, const plan_step *step, const ready_call *call)
{
    EACH_OF (self->plan, step, reads, read)
        buffer_note_use(self->buffers.at[*read], false);
    EACH_OF (self->plan, step, outputs, output) {
        buffer_note_use(self->buffers.at[output->entry], true);
        if (output->undoable)
            buffer_note_use((*patch_of(self, output))->buffer, true);
    }
    for (size_t i = 0; i < call->loans.count; i++)
        buffer_note_use(call->loans.at[i], true);
}

static void let_go(runner *self, u32 entry)
{
    buffer_release(self->buffers.at[entry]);
    self->buffers.at[entry] = NULL;
}

static void drop_patch(runner *self, const step_output *output)
{
    node **patch = patch_of(self, output);
    if (*patch)
        node_unpin(*patch);
    *patch = NULL;
}

static void take_over(runner *self, const step_output *output)
{
    buffer *taken = self->buffers.at[output->entry];
    node *patch = *patch_of(self, output);
    taken->patch_bytes = patch ? taken->patch_bytes + sizeof *patch + bytes_of(patch) : 0;
    if (patch)
        node_revert(node_at(self, output->donor), node_at(self, output->entry), patch);
}

/* Storing a node may free others of the trace, but none that a later output or step still needs. */
void settle_step(runner *self, const plan_step *step, ready_call *room, const launch *work,
                 moment bound_at)
{
    if (present_moment != bound_at)
        note_uses_again(self, step, room);
    if (step->program)
        kernel_was_launched(kernel_of(self, step), work);
    finish_call(room);
    EACH_OF (self->plan, step, outputs, output) {
        if (output->donor != NO_ENTRY)
            take_over(self, output);
        drop_patch(self, output);
        if (!output->passing)
            node_store(node_at(self, output->entry), self->buffers.at[output->entry]);
    }
    EACH_OF (self->plan, step, releases, entry)
        let_go(self, *entry);
}

void unbind_step(runner *self, const plan_step *step, ready_call *room)
{
    EACH_OF (self->plan, step, outputs, output) {
        if (self->buffers.at[output->entry])
            let_go(self, output->entry);
        drop_patch(self, output);
    }
    finish_call(room);
}

void abandon_run(runner *self)
{
    for (size_t i = 0; i < self->plan->releases.count; i++)
        if (self->buffers.at[self->plan->releases.at[i]])
            let_go(self, self->plan->releases.at[i]);
}
