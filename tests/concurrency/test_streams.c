/* Streams and events, and arrays that cross between streams. */
#include "gate.h"

#include <math.h>

TEST(a_stream_that_is_held_up_holds_up_neither_its_caller_nor_another)
{
    skip_under_gpu_sanitizer(); /* which waits for the gate */
    jw_array x = floats(1, 2), slow = jw_mul(x, 2);
    jw_use_stream(second);
    assert_floats(jw_add(x, 0), 1, 2);
    shut_gate(first);
    jw_use_stream(first);
    assert_ok(jw_eval(slow));
    jw_use_stream(second);
    assert_floats(jw_add(x, 1), 2, 3);
    assert_false(jw_stream_done(first));
    open_gate();
    assert_ok(jw_stream_sync(first));
    assert_true(jw_stream_done(first));
    assert_floats(slow, 2, 4);
}

TEST(a_reader_follows_the_stream_that_writes)
{
    jw_array doubled = jw_mul(floats(1, 2), 2), sum = jw_add(doubled, 1);
    shut_gate(first);
    jw_use_stream(first);
    jw_eval(doubled);
    jw_use_stream(second);
    jw_eval(sum);
    assert_false(jw_stream_done(second));
    open_gate();
    assert_floats(sum, 3, 5);
}

TEST(an_array_known_to_be_ready_is_read_without_waiting)
{
    jw_use_stream(first);
    jw_array x = jw_mul(floats(1, 2), 2);
    jw_eval(x);
    jw_stream_sync(first);
    shut_gate(first);
    jw_use_stream(second);
    assert_floats(x, 2, 4);
}

TEST(memory_that_was_lent_is_never_known_to_be_ready)
{
    void *data;
    jw_use_stream(first);
    jw_array x = jw_allocate(JW_F32, jw_dims(2), &data);
    jw_stream_sync(first);
    shut_gate(first); /* which stands for the kernel that fills it */
    jw_use_stream(second);
    jw_eval(jw_neg(x));
    assert_false(jw_stream_done(second));
}

static jw_array taken_badly_on_another_stream(void)
{
    jw_use_stream(first);
    jw_array bad = jw_take(floats(1, 2), jw_add(jw_arange(JW_I32, 1), 5), 0);
    jw_eval(bad);
    jw_use_stream(second);
    return bad;
}

TEST(a_bad_index_is_reported_to_a_reader_on_another_stream)
{
    assert_fails(jw_to_host(taken_badly_on_another_stream(), JW_F32, &(float){0}, 4), JW_ERR_INDEX,
                 "index 5");
    assert_fails(jw_save("wrong.npy", taken_badly_on_another_stream()), JW_ERR_INDEX, "index 5");
    assert_false(file_exists("wrong.npy"));
}

TEST(an_array_released_under_a_stalled_reader_keeps_its_values)
{
    jw_use_stream(second);
    jw_array x = floats(1, 2, 3, 4), doubled = jw_mul(x, 2);
    shut_gate(first);
    jw_use_stream(first);
    jw_eval(doubled);
    jw_release(x);
    int64_t reserved = jw_counter("reserved_bytes");
    jw_use_stream(second);
    jw_array other = jw_add(jw_arange(JW_F32, 4), 9);
    jw_eval(other);
    assert_int_equal(jw_counter("reserved_bytes"), reserved);
    assert_false(jw_stream_done(second));
    open_gate();
    assert_floats(doubled, 2, 4, 6, 8);
    assert_floats(other, 9, 10, 11, 12);
}

static void store_and_release(jw_stream on, int64_t length)
{
    jw_use_stream(on);
    jw_array ones = jw_ones(JW_F32, jw_dims(length));
    jw_eval(ones);
    jw_release(ones);
}

TEST(a_stream_waits_for_the_memory_of_another_only_when_it_is_short)
{
    skip_under_gpu_sanitizer();                               /* which waits for the gate */
    jw_array spares[] = {uploaded(MIB, 0), uploaded(MIB, 0)}; /* allocating may wait for a GPU */
    jw_sync();
    jw_release(spares[0]);
    jw_release(spares[1]);
    shut_gate(first);
    store_and_release(first, MIB);
    store_and_release(second, MIB);
    assert_ok(jw_stream_sync(second));
    open_gate();

    assert_ok(jw_pool_trim(jw_current_device(), JW_POOL_DEVICE));
    configure("memory_limit", "6M");
    store_and_release(first, MIB);
    shut_gate(first);
    store_and_release(first, MIB);
    store_and_release(second, MIB);
    assert_false(jw_stream_done(second));
    assert_int_equal(jw_pool_counter(jw_current_device(), JW_POOL_DEVICE, "reserved_bytes"),
                     4 * MIB);
}

TEST(variables_are_stored_on_the_stream_that_they_were_set_on)
{
    jw_array x = floats(1, 2);
    shut_gate(first);
    jw_use_stream(first);
    jw_set(&x, jw_add(x, 1));
    int64_t launches = jw_counter("launches");
    jw_use_stream(second);
    assert_int_equal(jw_counter("launches"), launches + 1);
    assert_true(jw_stream_done(second));
    open_gate();
    assert_floats(x, 2, 3);
}

TEST(more_streams_than_the_device_has_give_the_same_values)
{
    jw_stream many[3 * STREAMS];
    jw_array total = floats(0);
    for (size_t i = 0; i < COUNT(many); i++) {
        assert_ok(jw_use_stream(many[i] = jw_stream_new(jw_current_device())));
        jw_set(&total, jw_add(total, i));
    }
    jw_use_stream(first);
    assert_floats(total, 191.0F * 192 / 2);
    for (size_t i = 0; i < COUNT(many); i++)
        assert_ok(jw_stream_free(many[i]));
}

TEST(sync_waits_for_every_stream_that_the_thread_used)
{
    jw_use_stream(first);
    jw_eval(jw_sin(jw_arange(JW_F32, 4 * MIB)));
    jw_use_stream(second);
    assert_ok(jw_sync());
    assert_true(jw_stream_done(first));
}

TEST(an_event_orders_another_stream_and_times_the_work_before_it)
{
    jw_event start = jw_event_new(first);
    assert_ok(jw_event_sync(start));
    shut_gate(first);
    jw_event end = jw_event_new(first);
    assert_ok(jw_stream_follow(second, start));
    assert_ok(jw_stream_sync(second));
    assert_ok(jw_stream_follow(second, end));
    assert_true(jw_event_done(start));
    assert_false(jw_event_done(end) || jw_stream_done(second));
    open_gate();
    assert_true(jw_event_seconds(start, end) > 0);
    assert_true(jw_event_done(end));
    assert_ok(jw_event_free(start));
    assert_ok(jw_event_free(end));
    assert_fails(jw_event_sync(end), JW_ERR_HANDLE, "jw_event_sync", "was freed");
}

TEST(an_event_may_be_freed_before_it_happens)
{
    shut_gate(first);
    for (int i = 0; i < 3; i++) {
        jw_event event = jw_event_new(first);
        assert_false(jw_event_done(event));
        assert_ok(jw_stream_follow(second, event));
        assert_ok(jw_event_free(event));
    }
    assert_false(jw_stream_done(second));
}

TEST(misuse_is_named)
{
    jw_stream own = jw_current_stream(), gone = jw_stream_new(jw_current_device());
    assert_ok(jw_use_stream(gone));
    assert_int_equal(jw_current_stream().id, gone.id);
    assert_fails(jw_stream_free(gone), JW_ERR_BUSY, "jw_stream_free", "current stream");
    assert_fails(jw_stream_free(own), JW_ERR_BUSY, "its own");
    assert_ok(jw_use_stream(own));
    assert_ok(jw_stream_free(gone));
    assert_fails(jw_stream_free(gone), JW_ERR_HANDLE, "no stream");
    assert_fails(jw_use_stream(gone), JW_ERR_HANDLE, "no stream");
    assert_fails(jw_stream_sync((jw_stream){0}), JW_ERR_HANDLE, "the stream is none");
    assert_fails(jw_event_sync((jw_event){first.id}), JW_ERR_HANDLE, "no event");
    assert_ok(jw_stream_free((jw_stream){0}));
    assert_int_equal(jw_stream_new((jw_device){0}).id, 0);
    assert_fails(jw_error(), JW_ERR_DEVICE, "jw_stream_new");
    assert_true(isnan(jw_event_seconds((jw_event){0}, (jw_event){0})));
    assert_fails(jw_error(), JW_ERR_HANDLE, "the event is none");
}

TEST(a_freed_stream_reports_its_bad_index)
{
    jw_stream brief = jw_stream_new(jw_current_device());
    jw_use_stream(brief);
    jw_eval(jw_take(floats(1, 2), jw_add(jw_arange(JW_I32, 1), 5), 0));
    jw_use_stream(first);
    assert_fails(jw_stream_free(brief), JW_ERR_INDEX, "index 5");
}

TEST(events_do_not_cross_devices)
{
    if (!on_gpu())
        skip();
    jw_stream on_cpu = jw_stream_new(jw_cpu());
    jw_event event = jw_event_new(first);
    assert_fails(jw_stream_follow(on_cpu, event), JW_ERR_DEVICE, "not on cpu");
    jw_event_free(event);
    jw_stream_free(on_cpu);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STREAM_CASE(a_stream_that_is_held_up_holds_up_neither_its_caller_nor_another),
        STREAM_CASE(a_reader_follows_the_stream_that_writes),
        STREAM_CASE(an_array_known_to_be_ready_is_read_without_waiting),
        STREAM_CASE(memory_that_was_lent_is_never_known_to_be_ready),
        STREAM_CASE(a_bad_index_is_reported_to_a_reader_on_another_stream),
        STREAM_CASE(an_array_released_under_a_stalled_reader_keeps_its_values),
        STREAM_CASE(a_stream_waits_for_the_memory_of_another_only_when_it_is_short),
        STREAM_CASE(variables_are_stored_on_the_stream_that_they_were_set_on),
        STREAM_CASE(sync_waits_for_every_stream_that_the_thread_used),
        STREAM_CASE(an_event_orders_another_stream_and_times_the_work_before_it),
        STREAM_CASE(an_event_may_be_freed_before_it_happens),
        STREAM_CASE(misuse_is_named),
        STREAM_CASE(a_freed_stream_reports_its_bad_index),
        STREAM_CASE(events_do_not_cross_devices),
        STREAM_CASE(more_streams_than_the_device_has_give_the_same_values),
    };
    return RUN_TESTS(tests);
}
