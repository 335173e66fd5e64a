#include "jit/run/run.h"

#include "base/counters.h"
#include "base/error.h"
#include "device/profiler.h"
#include "device/stopwatch.h"
#include "jit/plan/batches.h"
#include "jit/plan/claim.h"

/* A graph costs about as much to launch as this many kernels, and far more to record. */
enum { WORTH_REPLAYING = 4, RUNS_BEFORE_RECORDING = 4 };

/* Calls that borrow more than this take far longer than their launches. */
enum { MOST_LENT_TO_A_REPLAY = 4 * BATCH_BYTES };

/* ---- Enqueueing ---- */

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

/* ---- One by one, or all at once ---- */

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
    for (u32 i = 0; hot && i < steps->count; i++)
        self->launches[i].addresses = hash_addresses(self, steps->first + i, &self->calls[i]);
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
    for (u32 i = 0; i < steps->enqueued; i++)
        settle_step(self, steps->first + i, &self->calls[i], &self->launches[i], steps->bound_at);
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

/* ---- Batches ---- */

/* What a batch has done on one stream. Even one that is never replayed keeps to its usual buffers,
 * since a replayed one may read them. */
typedef struct {
    recording recording; /* first, since the plan frees the whole by it */
    u64 runs;
    u64 last_lacked_room; /* the run that could not hold all its memory at once, or 0 */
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

/* A lack of room may pass. One that lasts costs an attempt each time that the runs double. */
static bool is_worth_trying(const habits *past) { return past->runs >= 2 * past->last_lacked_room; }

static jw_status run_batch(runner *self, step_batch *batch)
{
    const plan_step *first = &self->plan->steps.at[batch->steps.first];
    habits *past = habits_of(self, batch);
    bool is_hot = past && ++past->runs >= RUNS_BEFORE_RECORDING;
    supply memory = self->memory = (supply){self->stream, is_hot ? past->usual : NULL};
    if (is_hot && batch->steps.count >= WORTH_REPLAYING && is_worth_trying(past) &&
        has_room_to_replay(self)) {
        convoy all = {first, batch->steps.count, .bound_at = present_moment};
        if (bind_together(self, &all))
            return send_convoy(self, &all, &past->recording);
        past->last_lacked_room = past->runs;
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
    TRY(begin_run(self, steps, traced, on));
    if (stopwatch_is_recording())
        TRY(begin_lap(self));
    jw_status status = JW_OK;
    for (size_t i = 0; i < steps->batches.count && status == JW_OK; i++)
        status = run_batch(self, &steps->batches.at[i]);
    if (status != JW_OK)
        abandon_run(self);
    if (stopwatch_is_recording())
        lap_end(on);
    return status;
}
