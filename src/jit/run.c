#include "jit/run.h"

#include "base/counters.h"
#include "base/error.h"
#include "jit/tier.h"

typedef struct {
    const plan *plan;
    const plan_step *step;
    const trace_entry *entries;
    stream *stream;
    u32 acquired;
    buffer *outputs[MAX_WORDS];
    u64 words[MAX_WORDS];
} step_run;

static const step_output *output_at(const step_run *self, u32 number)
{
    return &self->plan->outputs.at[self->step->outputs.first + number];
}

static jw_status acquire_output(step_run *self)
{
    const step_output *output = output_at(self, self->acquired);
    buffer **made = &self->outputs[self->acquired];
    if (output->donor != NO_ENTRY) {
        *made = self->entries[output->donor].node->buffer;
        (*made)->references++;
        self->acquired++;
        return buffer_will_write(*made, self->stream);
    }
    TRY(buffer_new(self->stream, bytes_of(self->entries[output->entry].node), made));
    self->acquired++;
    if (output->start_from == NO_ENTRY)
        return JW_OK;
    buffer *from = self->entries[output->start_from].node->buffer;
    TRY(buffer_will_read(from, self->stream));
    return from->device->backend->copy(self->stream, (*made)->memory, from->memory, from->size);
}

static jw_status fill_hole(step_run *self, const relocation *hole)
{
    u64 *word = &self->words[hole->word];
    if (hole->kind == ADD_OUTPUT) {
        *word += (uintptr_t)self->outputs[hole->entry]->memory;
        return JW_OK;
    }
    const node *from = self->entries[hole->entry].node;
    if (hole->kind == ADD_VALUE) {
        *word += (u64)from->value * (u64)hole->scale;
        return JW_OK;
    }
    *word += (uintptr_t)from->buffer->memory;
    return buffer_will_read(from->buffer, self->stream);
}

static jw_status multiply(step_run *self)
{
    library_product work = {self->entries[output_at(self, 0)->entry].node->dtype,
                            self->outputs[0]->memory, self->words, self->step->words.count};
    TRY(self->stream->device->backend->multiply(self->stream, &work));
    counters.launches++;
    return JW_OK;
}

static jw_status enqueue(step_run *self)
{
    const plan_step *step = self->step;
    while (self->acquired < step->outputs.count)
        TRY(acquire_output(self));
    memcpy(self->words, &self->plan->words.at[step->words.first], step->words.count * sizeof(u64));
    self->words[WORD_FAULT] = (uintptr_t)self->stream->fault;
    for (u32 i = 0; i < step->relocations.count; i++)
        TRY(fill_hole(self, &self->plan->relocations.at[step->relocations.first + i]));
    if (!step->program)
        return multiply(self);
    return kernel_launch(kernel_for(step->program, self->stream->device), self->stream,
                         self->words);
}

/* Storing a node may free others of the trace, but none that a later output or step still needs. */
jw_status run_plan(const plan *steps, const trace *traced, stream *on)
{
    step_run run;
    run.plan = steps;
    run.entries = traced->entries.at;
    run.stream = on;
    for (size_t i = 0; i < traced->entries.count; i++)
        node_mark_computed(run.entries[i].node);
    for (size_t i = 0; i < steps->steps.count; i++) {
        run.step = &steps->steps.at[i];
        run.acquired = 0;
        jw_status status = enqueue(&run);
        for (u32 number = 0; number < run.acquired; number++)
            if (status == JW_OK)
                node_store(run.entries[output_at(&run, number)->entry].node, run.outputs[number]);
            else
                buffer_release(run.outputs[number]);
        TRY(status);
    }
    return JW_OK;
}
