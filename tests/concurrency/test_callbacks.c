/* Callbacks. cmocka cannot fail on the library's thread, so they only record what they saw. */
#include "gate.h"

#include <math.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>

#undef fail /* cmocka's */
#include "base/error.h"

typedef struct {
    atomic_int calls;
    int place; /* among all calls */
    jw_status status;
    char message[128];
    pthread_t thread;
    jw_array array;
    jw_inbox inbox;
    double value;
} witness;

static atomic_int calls_so_far;

static void testify(jw_status status, const char *message, void *context)
{
    witness *self = context;
    self->place = calls_so_far++;
    self->status = status;
    self->thread = pthread_self();
    snprintf(self->message, sizeof self->message, "%s", message);
    self->calls++;
}

static void testify_to_error(witness *self) { testify(jw_error(), jw_error_message(), self); }

static bool is_readable(jw_inbox inbox, int milliseconds)
{
    return poll(&(struct pollfd){jw_inbox_fd(inbox), POLLIN, 0}, 1, milliseconds) == 1;
}

TEST(callbacks_come_once_and_in_order_after_the_work)
{
    enum { MANY = 500 };
    witness *seen = test_memory(MANY * sizeof *seen);
    shut_gate(first);
    for (int i = 0; i < MANY; i++)
        assert_ok(jw_when_done(first, JW_NO_INBOX, testify, &seen[i]));
    assert_int_equal(seen[0].calls, 0);
    open_gate();
    assert_ok(jw_stream_sync(first));
    for (int i = 0; i < MANY; i++) {
        assert_int_equal(seen[i].calls, 1);
        assert_int_equal(seen[i].place, seen[0].place + i);
        assert_int_equal(seen[i].status, JW_OK);
        assert_string_equal(seen[i].message, "");
        assert_false(pthread_equal(seen[i].thread, pthread_self()));
    }
}

TEST(a_slow_stream_does_not_delay_the_callbacks_of_another)
{
    witness slow = {0}, quick = {0};
    shut_gate(first);
    jw_when_done(first, JW_NO_INBOX, testify, &slow);
    jw_when_done(second, JW_NO_INBOX, testify, &quick);
    assert_ok(jw_stream_sync(second));
    int early = slow.calls;
    open_gate();
    assert_ok(jw_sync());
    assert_true(quick.calls == 1 && early == 0 && slow.calls == 1);
}

TEST(an_inbox_keeps_callbacks_for_the_thread_that_polls)
{
    witness a = {0}, b = {0};
    jw_inbox inbox = jw_inbox_new();
    assert_int_equal(jw_inbox_poll(inbox, INFINITY), 0);
    shut_gate(first);
    assert_ok(jw_when_done(first, inbox, testify, &a));
    assert_ok(jw_when_done(first, inbox, testify, &b));
    assert_int_equal(jw_inbox_poll(inbox, 0) + jw_inbox_poll(inbox, 0.002), 0);
    assert_false(is_readable(inbox, 0));
    assert_fails(jw_inbox_free(inbox), JW_ERR_BUSY, "still due");
    open_gate();
    assert_true(is_readable(inbox, 5000));
    assert_ok(jw_stream_sync(first));
    assert_int_equal(a.calls, 0);
    assert_int_equal(jw_inbox_poll(inbox, 0), 2);
    assert_true(a.calls == 1 && b.place == a.place + 1 && pthread_equal(a.thread, pthread_self()));
    assert_false(is_readable(inbox, 0));
    assert_ok(jw_inbox_free(inbox));
}

TEST(arrays_are_ready_when_all_their_writers_are)
{
    skip_under_gpu_sanitizer(); /* which waits for the gate */
    witness both = {0}, one = {0}, none = {0};
    jw_inbox inbox = jw_inbox_new();
    jw_array arrays[] = {jw_mul(floats(1), 2), jw_ones(JW_F32, jw_dims(3)), jw_int(1)};
    shut_gate(first);
    jw_use_stream(first);
    jw_eval(arrays[0]);
    jw_use_stream(second);
    assert_ok(jw_when_ready(0, NULL, inbox, testify, &none));
    assert_ok(jw_when_ready(1, &arrays[1], inbox, testify, &one));
    assert_ok(jw_when_ready(3, arrays, inbox, testify, &both));
    while (!one.calls)
        assert_true(jw_inbox_poll(inbox, INFINITY) > 0);
    assert_floats(arrays[1], 1, 1, 1); /* so the second stream was not made to follow the first */
    assert_true(none.calls == 1 && both.calls == 0);
    open_gate();
    assert_int_equal(jw_inbox_poll(inbox, INFINITY), 1);
    assert_int_equal(both.calls, 1);
    assert_ok(jw_inbox_free(inbox));
}

static void compute(jw_status status, const char *message, void *context)
{
    witness *self = context;
    self->value = jw_item(jw_sum(jw_add(self->array, jw_ones(JW_F32, jw_dims(2))), JW_ALL));
    jw_sync();
    if (self->calls < 2)
        jw_when_done(first, JW_NO_INBOX, compute, self);
    testify(status ? status : jw_error(), message, self);
}

TEST(a_callback_may_compute_wait_and_ask_for_another)
{
    witness seen = {.array = floats(1, 2)};
    jw_when_done(first, JW_NO_INBOX, compute, &seen);
    for (int i = 0; i < 3; i++)
        assert_ok(jw_stream_sync(first));
    assert_true(seen.calls == 3 && seen.value == 5 && seen.status == JW_OK);
}

static void take_badly(jw_status status, const char *message, void *context)
{
    (void)status, (void)message;
    jw_eval(jw_take(((witness *)context)->array, jw_add(jw_arange(JW_I32, 1), 7), 0));
}

TEST(the_work_of_a_callback_goes_to_its_stream)
{
    witness data = {.array = floats(1, 2)};
    jw_when_done(first, JW_NO_INBOX, take_badly, &data);
    assert_fails(jw_stream_sync(first), JW_ERR_INDEX, "index 7");
}

static jw_status make_ones(int rank, int size, void *array)
{
    (void)rank, (void)size;
    return jw_set(array, jw_ones(JW_F32, jw_dims(2)));
}

TEST(sync_waits_for_a_callback_on_the_array_of_another_thread)
{
    witness seen = {0};
    jw_group other = jw_group_new(1, NULL);
    jw_group_run(other, make_ones, &seen.array);
    assert_ok(jw_when_ready(1, &seen.array, JW_NO_INBOX, testify, &seen));
    jw_sync();
    assert_int_equal(seen.calls, 1);
    jw_release(seen.array);
    jw_group_free(other);
}

TEST(a_bad_index_goes_to_the_callback_that_follows_it)
{
    witness before = {0}, after = {0}, later = {0};
    jw_array bad = jw_take(floats(1, 2), jw_add(jw_arange(JW_I32, 1), 7), 0);
    shut_gate(first);
    jw_use_stream(first);
    jw_when_done(first, JW_NO_INBOX, testify, &before);
    jw_eval(bad);
    jw_when_done(first, JW_NO_INBOX, testify, &after);
    jw_when_done(first, JW_NO_INBOX, testify, &later);
    open_gate();
    assert_ok(jw_sync());
    assert_true(before.status == JW_OK && after.status == JW_ERR_INDEX && later.status == JW_OK);
    assert_contains(after.message, "index 7");
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the backend's signature */
static jw_status query_dead_device(const mark *self, bool *reached)
{
    (void)self, (void)reached;
    return fail(JW_ERR_DEVICE, "the device fell off the bus");
}

TEST(callbacks_come_after_the_device_has_failed)
{
    witness seen[2] = {0};
    jw_inbox inbox = jw_inbox_new();
    changed_backend()->query_mark = query_dead_device;
    jw_when_done(first, JW_NO_INBOX, testify, &seen[0]);
    jw_when_done(first, inbox, testify, &seen[1]);
    assert_int_equal(jw_inbox_poll(inbox, INFINITY), 1);
    jw_sync();
    for (size_t i = 0; i < COUNT(seen); i++) {
        assert_true(seen[i].calls == 1 && seen[i].status == JW_ERR_DEVICE);
        assert_contains(seen[i].message, "fell off");
    }
    assert_ok(jw_inbox_free(inbox));
}

static void wait_for_first(jw_status status, const char *message, void *context)
{
    (void)status, (void)message;
    jw_stream_sync(first);
    testify_to_error(context);
    jw_error_clear();
}

static void poll_again(jw_status status, const char *message, void *context)
{
    (void)status, (void)message;
    jw_inbox_poll(((witness *)context)->inbox, INFINITY);
    testify_to_error(context);
    jw_error_clear();
}

TEST(a_wait_that_could_never_end_is_refused)
{
    witness own = {0}, other = {0}, polled = {0}, nested = {.inbox = jw_inbox_new()};
    jw_when_done(second, JW_NO_INBOX, wait_for_first, &other);
    jw_when_done(first, JW_NO_INBOX, wait_for_first, &own);
    jw_when_done(first, nested.inbox, wait_for_first, &polled);
    jw_when_done(first, nested.inbox, poll_again, &nested);
    jw_sync();
    assert_int_equal(jw_inbox_poll(nested.inbox, 0), 2);
    assert_true(other.calls == 1 && other.status == JW_OK);
    assert_true(own.status == JW_ERR_BUSY && polled.status == JW_ERR_BUSY);
    assert_contains(own.message, "inside its own callback");
    assert_int_equal(nested.status, JW_ERR_BUSY);
    assert_ok(jw_inbox_free(nested.inbox));
}

static void free_first(jw_status status, const char *message, void *freed)
{
    (void)status, (void)message;
    if (jw_stream_free(first) == JW_OK)
        sem_post(freed);
}

TEST(a_callback_may_free_its_stream)
{
    static sem_t freed;
    sem_init(&freed, 0, 0);
    assert_ok(jw_when_done(first, JW_NO_INBOX, free_first, &freed));
    assert_true(comes(&freed));
    assert_fails(jw_stream_sync(first), JW_ERR_HANDLE, "was freed");
    first.id = 0;
}

enum { RELEASES = 10000 };

/* Each release sets off one allocation. A thread that allocated without pause would keep the others
 * from the graph lock wherever launches are slow, as under compute-sanitizer. */
static sem_t releasing;

static void release_array(jw_status status, const char *message, void *context)
{
    witness *self = context;
    sem_post(&releasing);
    jw_release(self->array);
    testify(status ? status : jw_error(), message, self);
}

static void *allocate_at_each_release(void *allocations)
{
    for (int i = 0; i < RELEASES && sem_wait(&releasing) == 0; i++) {
        jw_array x = jw_ones(JW_F32, jw_dims(100));
        *(int *)allocations += jw_eval(x) == JW_OK;
        jw_release(x);
    }
    return NULL;
}

TEST(a_callback_releases_the_last_handle_while_another_thread_allocates)
{
    witness *seen = test_memory(RELEASES * sizeof *seen);
    int allocations = 0;
    pthread_t thread;
    sem_init(&releasing, 0, 0);
    assert_int_equal(pthread_create(&thread, NULL, allocate_at_each_release, &allocations), 0);
    jw_use_stream(first);
    for (int i = 0; i < RELEASES; i++) {
        jw_scope scope = jw_begin();
        seen[i].array = jw_keep(jw_full(JW_F32, jw_dims(100), i));
        jw_end(scope);
        assert_ok(jw_when_ready(1, &seen[i].array, JW_NO_INBOX, release_array, &seen[i]));
    }
    jw_sync();
    pthread_join(thread, NULL);
    assert_int_equal(allocations, RELEASES);
    for (int i = 0; i < RELEASES; i++)
        assert_true(seen[i].calls == 1 && seen[i].status == JW_OK);
}

TEST(bad_requests_call_nothing)
{
    witness seen = {0};
    assert_fails(jw_when_done(first, JW_NO_INBOX, NULL, NULL), JW_ERR_ARG, "callback is NULL");
    assert_fails(jw_when_done(first, (jw_inbox){0}, testify, &seen), JW_ERR_HANDLE,
                 "inbox is none");
    assert_fails(jw_when_done((jw_stream){0}, JW_NO_INBOX, testify, &seen), JW_ERR_HANDLE,
                 "stream");
    assert_fails(jw_when_ready(1, &(jw_array){0}, JW_NO_INBOX, testify, &seen), JW_ERR_HANDLE,
                 "jw_when_ready");
    jw_inbox inbox = jw_inbox_new();
    assert_int_equal(jw_inbox_poll(inbox, NAN), -1);
    assert_fails(jw_error(), JW_ERR_ARG, "nan seconds");
    jw_inbox_free(inbox);
    jw_sync();
    assert_int_equal(seen.calls, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STREAM_CASE(callbacks_come_once_and_in_order_after_the_work),
        STREAM_CASE(a_slow_stream_does_not_delay_the_callbacks_of_another),
        STREAM_CASE(an_inbox_keeps_callbacks_for_the_thread_that_polls),
        STREAM_CASE(arrays_are_ready_when_all_their_writers_are),
        STREAM_CASE(a_callback_may_compute_wait_and_ask_for_another),
        STREAM_CASE(the_work_of_a_callback_goes_to_its_stream),
        STREAM_CASE(sync_waits_for_a_callback_on_the_array_of_another_thread),
        STREAM_CASE(a_bad_index_goes_to_the_callback_that_follows_it),
        STREAM_CASE(callbacks_come_after_the_device_has_failed),
        STREAM_CASE(a_wait_that_could_never_end_is_refused),
        STREAM_CASE(a_callback_may_free_its_stream),
        STREAM_CASE(a_callback_releases_the_last_handle_while_another_thread_allocates),
        STREAM_CASE(bad_requests_call_nothing),
    };
    return RUN_TESTS(tests);
}
