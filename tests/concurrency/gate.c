#include "gate.h"

#include <stdatomic.h>

#include "base/clock.h"

enum { PATIENCE = 5 };

jw_stream first, second;

static jw_stream own;
static struct device *tested;
static const backend *original;
static sem_t opened;
static bool is_shut;
static atomic_bool gave_way;

bool comes(sem_t *posted)
{
    struct timespec end = as_timespec(read_clock(CLOCK_REALTIME) + PATIENCE * (int64_t)SECOND);
    return sem_timedwait(posted, &end) == 0;
}

static void stand_at_gate(void *unused)
{
    (void)unused;
    if (!comes(&opened))
        gave_way = true;
}

void shut_gate(jw_stream on)
{
    lock_graph();
    const lease *held = object_find(&lease_kind, on.id);
    stream *stalled = held->stream;
    is_shut = stalled->device->backend->call_on_host(stalled, stand_at_gate, NULL) == JW_OK;
    unlock_graph();
}

void open_gate(void)
{
    if (is_shut)
        sem_post(&opened);
    is_shut = false;
}

backend *changed_backend(void)
{
    static backend copy;
    copy = *original;
    tested->backend = &copy;
    return &copy;
}

jw_array uploaded(int64_t length, float value)
{
    float *values = test_memory((size_t)length * sizeof value);
    for (int64_t i = 0; i < length; i++)
        values[i] = value;
    return jw_from_host(JW_F32, jw_dims(length), values, (size_t)length * sizeof value);
}

/* The first launch of a kernel may wait for the whole GPU. */
static void warm_up(jw_stream on)
{
    jw_scope scope = jw_begin();
    jw_use_stream(on);
    jw_array x = jw_mul(uploaded(4, 1), 2);
    jw_eval(x);
    jw_item(jw_sum(jw_with_slice(x, 1, jw_span(0, 1)), JW_ALL));
    jw_item(jw_sum(jw_cast(x, JW_F64), JW_ALL));
    jw_end(scope);
}

int stream_setup(void **state)
{
    harness_setup(state);
    tested = opened_device((int)jw_current_device().id - 1);
    original = tested->backend;
    own = jw_current_stream();
    warm_up(first = jw_stream_new(jw_current_device()));
    warm_up(second = jw_stream_new(jw_current_device()));
    warm_up(own);
    gave_way = false;
    return sem_init(&opened, 0, 0);
}

int stream_teardown(void **state)
{
    open_gate();
    jw_use_stream(own);
    jw_stream_free(first);
    jw_stream_free(second);
    tested->backend = original;
    if (gave_way)
        print_error("something waited for the stream that was held up\n");
    return harness_teardown(state) || gave_way;
}
