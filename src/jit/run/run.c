#include "jit/run/run.h"

#include "base/counters.h"
#include "base/error.h"
#include "device/profiler.h"
#include "device/stopwatch.h"
#include "jit/plan/batches.h"
#include "jit/plan/claim.h"
#include "jit/run/tier.h"

/* A graph costs about as much to launch as this many kernels, and far more to record. */
enum { WORTH_REPLAYING = 4, RUNS_BEFORE_RECORDING = 4 };

/* Calls that borrow more than this take far longer than their launches. */
enum { MOST_LENT_TO_A_REPLAY = 4 * BATCH_BYTES };

static node *node_at(runner *self, u32 entry) { return self->traced->entries.at[entry].node; }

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

/* A weak hash will do for a kernel, since a collision costs only patches. */
static u64 hash_addresses(runner *self, const plan_step *step)
{
    u64 sum = 0;
    EACH_OF (self->plan, step, reads, read)
        sum = 31 * sum + (uintptr_t)self->buffers.at[*read]->memory;
    EACH_OF (self->plan, step, outputs, output)
        sum = 31 * sum + (uintptr_t)self->buffers.at[output->entry]->memory;
    return sum;
}

/* A call is made ready in `room`. */
static jw_status bind_step(runner *self, const plan_step *step, ready_call *room, launch *work)
{
    EACH_OF (self->plan, step, reads, read)
        TRY(buffer_will_read(self->buffers.at[*read], self->stream));
    EACH_OF (self->plan, step, outputs, output)
        TRY(acquire(self, output));
    if (step->program) {
        *work = kernel_work(kernel_of(self, step), filled_words(self, step));
        work->addresses = hash_addresses(self, step);
    } else {
        TRY(prepare_call(room, self->plan, step, self->traced, self->buffers.at, &self->memory));
        *work = (launch){.addresses = room->fingerprint, .enqueue = enqueue_call, .call = room};
    }
    work->after = step->after;
    return JW_OK;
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
static void settle(runner *self, const plan_step *step)
{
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

/* Undoes the binding of a step that was not enqueued, however far that came. */
static void unbind_step(runner *self, const plan_step *step, ready_call *room)
{
    EACH_OF (self->plan, step, outputs, output) {
        if (self->buffers.at[output->entry])
            let_go(self, output->entry);
        drop_patch(self, output);
    }
    finish_call(room);
}

/* Every node that is not stored yet still has what it takes to compute it. */
static void abandon(runner *self)
{
    for (size_t i = 0; i < self->plan->releases.count; i++)
        if (self->buffers.at[self->plan->releases.at[i]])
            let_go(self, self->plan->releases.at[i]);
}

/* ---- One by one, or all at once ---- */

/* A driver takes microseconds over a launch, in which other threads may as well go on. The CPU only
 * queues a job, and a lap must have its device to itself. */
static void begin_launching(runner *self)
{
    self->launches_aside = self->stream->device->number != CPU_DEVICE && !stopwatch_is_recording();
    if (self->launches_aside)
        step_aside(self->traced);
    pthread_mutex_lock(&self->stream->launching);
}

static jw_status end_launching(runner *self, jw_status status)
{
    pthread_mutex_unlock(&self->stream->launching);
    if (self->launches_aside)
        step_back(self->traced);
    return status;
}

/* A large map starts where the last large kernel ended, since that end is still in the cache. */
static void suit_to_stream(launch *work, stream *on)
{
    const u64 large = 1 << 21;
    if (work->enqueue) {
        on->went_backwards = false;
        return;
    }
    work->words[WORD_FAULT] = (uintptr_t)on->fault;
    if (work->words[WORD_ROWS] * work->words[WORD_COLUMNS] >= large)
        on->went_backwards = work->backwards =
            can_go_backwards(work->form.skeleton) && !on->went_backwards;
}

static jw_status enqueue_alone(runner *self, const plan_step *step, const launch *work)
{
    if (!step->program)
        return enqueue_call(self->stream, work->call);
    range_begin(step->program->name); /* which the interpreter's kernel does not tell */
    jw_status status = self->stream->device->backend->launch(self->stream, work);
    range_end();
    return status;
}

/* Neighbouring steps that hold their buffers at the same time. */
typedef struct {
    const plan_step *first;
    u32 count, enqueued;
    moment bound_at;
} convoy;

/* They go as one graph if the recording has one for them. */
static jw_status enqueue_convoy(runner *self, convoy *steps, recording *hot)
{
    bool has_replayed = false;
    for (u32 i = 0; i < steps->count; i++)
        suit_to_stream(&self->launches[i], self->stream);
    if (hot)
        TRY(self->stream->device->backend->replay(self->stream, &hot->state, self->launches,
                                                  steps->count, &has_replayed));
    for (; steps->enqueued < steps->count; steps->enqueued++)
        if (!has_replayed)
            TRY(enqueue_alone(self, steps->first + steps->enqueued,
                              &self->launches[steps->enqueued]));
    return JW_OK;
}

static void unbind_the_rest(runner *self, const convoy *steps)
{
    for (u32 i = steps->enqueued; i < steps->count; i++)
        unbind_step(self, steps->first + i, &self->calls[i]);
}

/* Those that were enqueued before a failure may overwrite their inputs, so they are settled too. */
static jw_status send_convoy(runner *self, convoy *steps, recording *hot)
{
    begin_launching(self);
    jw_status status = end_launching(self, enqueue_convoy(self, steps, hot));
    unbind_the_rest(self, steps);
    own_counters()->launches += steps->enqueued;
    for (u32 i = 0; i < steps->enqueued; i++) {
        const plan_step *step = steps->first + i;
        if (present_moment != steps->bound_at)
            note_uses_again(self, step, &self->calls[i]);
        if (step->program)
            kernel_was_launched(kernel_of(self, step), &self->launches[i]);
        finish_call(&self->calls[i]);
        settle(self, step);
    }
    return status;
}

static jw_status run_alone(runner *self, const plan_step *step)
{
    convoy one = {step, 1, .bound_at = present_moment};
    jw_status status = bind_step(self, step, self->calls, self->launches);
    if (status == JW_OK)
        return send_convoy(self, &one, NULL);
    unbind_the_rest(self, &one);
    return status;
}

/* A replay holds all its outputs and loans at once. Single launches need less, and a loop that fits
 * with those must not fail on becoming hot, so a failure here is no error. */
static bool bind_together(runner *self, const convoy *steps)
{
    size_t lent = 0;
    bool is_bound = true;
    error_mute();
    for (u32 i = 0; is_bound && i < steps->count; i++)
        is_bound =
            bind_step(self, steps->first + i, &self->calls[i], &self->launches[i]) == JW_OK &&
            (lent += bytes_lent_to(&self->calls[i])) <= MOST_LENT_TO_A_REPLAY;
    error_unmute();
    if (!is_bound)
        unbind_the_rest(self, steps);
    return is_bound;
}

/* Close to the limit, a replay would crowd out what the program allocates next. */
static bool has_room_to_replay(runner *self)
{
    size_t busy = self->stream->device->pools[JW_POOL_DEVICE].busy_bytes;
    return !is_past_limit(JW_POOL_DEVICE, busy + 2 * (size_t)BATCH_BYTES);
}

/* What a batch has done on one stream. Even one that is never replayed keeps to its usual buffers,
 * since a replayed one may read them. */
typedef struct {
    recording recording; /* first, since the plan frees the whole by it */
    u64 runs;
    bool is_too_large; /* to hold all its memory at once */
    buffer *usual[];
} habits;

static habits *new_habits(runner *self, step_batch *batch)
{
    const plan_step *first = &self->plan->steps.at[batch->steps.first];
    size_t requests = 0;
    for (const plan_step *step = first; step < first + batch->steps.count; step++)
        requests += step->outputs.count +
                    (step->program ? step->outputs.count : most_loans(step->primitive));
    habits *fresh = calloc(1, sizeof *fresh + requests * sizeof(buffer *));
    if (!fresh)
        return NULL;
    *fresh = (habits){{self->stream, .next = batch->recordings}};
    batch->recordings = &fresh->recording;
    return fresh;
}

/* NULL if nothing of this plan will be replayed. */
static habits *habits_of(runner *self, step_batch *batch)
{
    if (!self->stream->device->backend->replay || self->plan->steps.count < WORTH_REPLAYING)
        return NULL;
    recording *found = batch->recordings;
    while (found && found->stream != self->stream)
        found = found->next;
    return found ? (habits *)found : new_habits(self, batch);
}

static jw_status run_batch(runner *self, step_batch *batch)
{
    const plan_step *first = &self->plan->steps.at[batch->steps.first];
    habits *past = habits_of(self, batch);
    bool is_hot = past && ++past->runs >= RUNS_BEFORE_RECORDING;
    supply memory = self->memory = (supply){self->stream, is_hot ? past->usual : NULL};
    if (is_hot && batch->steps.count >= WORTH_REPLAYING && !past->is_too_large &&
        has_room_to_replay(self)) {
        convoy all = {first, batch->steps.count, .bound_at = present_moment};
        if (bind_together(self, &all))
            return send_convoy(self, &all, &past->recording);
        past->is_too_large = true;
        self->memory = memory;
    }
    for (u32 i = 0; i < batch->steps.count; i++)
        TRY(run_alone(self, first + i));
    return JW_OK;
}

/* Waiting for the inputs is no part of a lap. */
static jw_status begin_lap(runner *self)
{
    for (u32 entry = 0; entry < self->traced->entries.count; entry++)
        if (self->buffers.at[entry])
            TRY(buffer_will_read(self->buffers.at[entry], self->stream));
    return lap_begin(self->stream);
}

jw_status run_plan(runner *self, const plan *steps, trace *traced, stream *on)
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
    if (stopwatch_is_recording())
        TRY(begin_lap(self));
    jw_status status = JW_OK;
    for (size_t i = 0; i < steps->batches.count && status == JW_OK; i++)
        status = run_batch(self, &steps->batches.at[i]);
    if (status != JW_OK)
        abandon(self);
    if (stopwatch_is_recording())
        lap_end(on);
    return status;
}
