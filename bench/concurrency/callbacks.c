/* Overlapping transfers with compute by callbacks, and what a callback costs. */
#include <math.h>

#include "measures.h"

/* ---- Tasks that upload, compute and download ---- */

enum { TASKS = 32, SINES_A_PASS = 8 };

typedef struct {
    int64_t length;
    int passes, started;
    float *in, *out; /* pinned; a stretch for each task */
    jw_inbox inbox;
} pipeline;

typedef struct {
    pipeline *work;
    jw_stream stream;
} lane;

static size_t task_bytes(const pipeline *self) { return (size_t)self->length * sizeof(float); }

static jw_array upload(const pipeline *self, int task)
{
    return jw_from_host_async(JW_F32, jw_dims(self->length), self->in + task * self->length,
                              task_bytes(self));
}

static void compute(const pipeline *self, jw_array *x)
{
    for (int pass = 0; pass < self->passes; pass++) {
        jw_scope scope = jw_begin();
        jw_array y = *x;
        for (int i = 0; i < SINES_A_PASS; i++)
            y = jw_sin(y);
        jw_set(x, y);
        jw_end(scope);
        jw_eval(*x);
    }
}

static void download(const pipeline *self, int task, jw_array x)
{
    jw_to_host_async(x, JW_F32, self->out + task * self->length, task_bytes(self));
    jw_release(x);
}

static void enqueue_task(const pipeline *self, int task)
{
    jw_array x = upload(self, task);
    compute(self, &x);
    download(self, task, x);
}

static void run_one_after_another(void *context)
{
    for (int task = 0; task < TASKS; task++) {
        enqueue_task(context, task);
        jw_sync();
    }
}

static void start_next_task(jw_status status, const char *message, void *context)
{
    lane *self = context;
    if (status != JW_OK)
        give_up("%s", message);
    if (self->work->started == TASKS)
        return;
    jw_use_stream(self->stream);
    enqueue_task(self->work, self->work->started++);
    jw_when_done(self->stream, self->work->inbox, start_next_task, self);
}

static void run_by_callbacks(pipeline *self, lane *lanes, int count)
{
    jw_stream own = jw_current_stream();
    self->started = 0;
    for (int i = 0; i < count; i++)
        start_next_task(JW_OK, "", &lanes[i]);
    while (jw_inbox_poll(self->inbox, INFINITY) > 0) {
    }
    jw_use_stream(own);
}

/* Seconds for the upload, the compute and the download of one task. */
static void time_phases(const pipeline *self, double seconds[3])
{
    jw_stream own = jw_current_stream();
    jw_event events[4] = {jw_event_new(own)};
    jw_array x = upload(self, 0);
    events[1] = jw_event_new(own);
    compute(self, &x);
    events[2] = jw_event_new(own);
    download(self, 0, x);
    events[3] = jw_event_new(own);
    for (int i = 0; i < 3; i++)
        seconds[i] = jw_event_seconds(events[i], events[i + 1]);
    for (int i = 0; i < 4; i++)
        jw_event_free(events[i]);
}

static void match_compute_to_transfers(pipeline *self, double seconds[3])
{
    for (int i = 0; i < 3; i++) {
        time_phases(self, seconds);
        double ratio = (seconds[0] + seconds[2]) / 2 / seconds[1];
        self->passes = (int)fmin(1000, fmax(1, round(self->passes * ratio)));
    }
    time_phases(self, seconds);
}

static void check_and_clear(const pipeline *self)
{
    give_up_on_error();
    for (int64_t i = 0; i < TASKS * self->length; i += self->length / 7) {
        double expected = self->in[i];
        for (int sine = 0; sine < self->passes * SINES_A_PASS; sine++)
            expected = sin(expected);
        if (!(fabs(self->out[i] - expected) < 1e-4))
            give_up("wrong result: element %ld is %g, not %g", (long)i, self->out[i], expected);
        self->out[i] = NAN;
    }
}

/* What the link allows: all the uploads on one stream, beside all the downloads on another. */
static void time_transfers_alone(const pipeline *self)
{
    jw_stream own = jw_current_stream(), down = jw_stream_new(jw_current_device());
    jw_array x = upload(self, 0);
    double seconds[TRIALS];
    jw_sync();
    for (int trial = 0; trial < TRIALS; trial++) {
        double start = now();
        for (int task = 0; task < TASKS; task++) {
            jw_release(upload(self, task));
            jw_use_stream(down);
            download(self, task, jw_copy(x));
            jw_use_stream(own);
        }
        jw_sync();
        seconds[trial] = now() - start;
    }
    jw_release(x);
    jw_stream_free(down);
    report_text("measure", "pipeline");
    report_number("transfers_alone_ms", 1e3 * median(seconds, TRIALS));
    report_end();
}

static void compare_on_streams(pipeline *self, int count, const double phases[3])
{
    lane lanes[TASKS];
    double serial[TRIALS], overlapped[TRIALS];
    for (int i = 0; i < count; i++)
        lanes[i] = (lane){self, jw_stream_new(jw_current_device())};
    for (int trial = 0; trial < TRIALS; trial++) {
        double start = now();
        run_one_after_another(self);
        serial[trial] = now() - start;
        check_and_clear(self);
        start = now();
        run_by_callbacks(self, lanes, count);
        overlapped[trial] = now() - start;
        check_and_clear(self);
    }
    for (int i = 0; i < count; i++)
        jw_stream_free(lanes[i].stream);
    report_text("measure", "pipeline");
    report_integer("streams", count);
    report_numbers("phase_us", (double[]){1e6 * phases[0], 1e6 * phases[1], 1e6 * phases[2]}, 3);
    report_number("serial_ms", 1e3 * median(serial, TRIALS));
    report_number("overlapped_ms", 1e3 * median(overlapped, TRIALS));
    report_end();
}

void measure_pipeline(void)
{
    pipeline work = {.length = 4 * MIB / shrink, .passes = 1, .inbox = jw_inbox_new()};
    double phases[3];
    work.in = jw_pinned_new(jw_current_device(), TASKS * task_bytes(&work));
    work.out = jw_pinned_new(jw_current_device(), TASKS * task_bytes(&work));
    give_up_on_error();
    for (int64_t i = 0; i < TASKS * work.length; i++)
        work.in[i] = (float)(i % 1009) / 1009;
    settle(run_one_after_another, &work);
    match_compute_to_transfers(&work, phases);
    for (const int *streams = (const int[]){4, TASKS, 0}; *streams; streams++)
        compare_on_streams(&work, *streams, phases);
    time_transfers_alone(&work);
    jw_pinned_free(work.in);
    jw_pinned_free(work.out);
    jw_inbox_free(work.inbox);
}

/* ---- A callback's cost ---- */

enum { CALLBACKS = 1000, DELAYS = 101 };

static void count_call(jw_status status, const char *message, void *calls)
{
    (void)message;
    *(int *)calls += status == JW_OK;
}

static void await_callbacks(jw_inbox inbox)
{
    jw_sync();
    if (inbox.id != JW_NO_INBOX.id)
        jw_inbox_poll(inbox, 0);
}

/* The stream is idle, so callbacks are being delivered while more are asked for. */
static double seconds_to_ask(jw_stream stream, jw_inbox inbox)
{
    int calls = 0;
    double start = now();
    for (int i = 0; i < CALLBACKS; i++)
        jw_when_done(stream, inbox, count_call, &calls);
    double elapsed = now() - start;
    await_callbacks(inbox);
    if (calls != CALLBACKS)
        give_up("%d of %d callbacks came", calls, CALLBACKS);
    return elapsed / CALLBACKS;
}

static double seconds_to_come(jw_stream stream, jw_inbox inbox)
{
    int calls = 0;
    double start = now();
    jw_when_done(stream, inbox, count_call, &calls);
    await_callbacks(inbox);
    return now() - start;
}

static void time_callbacks(const char *runner, jw_inbox inbox)
{
    double costs[TRIALS], delays[DELAYS];
    for (int trial = 0; trial < TRIALS; trial++)
        costs[trial] = seconds_to_ask(jw_current_stream(), inbox);
    for (int trial = 0; trial < DELAYS; trial++)
        delays[trial] = seconds_to_come(jw_current_stream(), inbox);
    give_up_on_error();
    report_text("measure", "callbacks");
    report_text("run_by", runner);
    report_number("cost_us", 1e6 * median(costs, TRIALS));
    report_number("round_trip_us", 1e6 * median(delays, DELAYS));
    report_end();
}

void measure_callbacks(void)
{
    jw_inbox inbox = jw_inbox_new();
    time_callbacks("the library", JW_NO_INBOX);
    time_callbacks("jw_inbox_poll", inbox);
    jw_inbox_free(inbox);
}
