/* Transfers that do not wait, and the pools. */
#include "gate.h"

#include <string.h>

static int64_t pinned_counter(const char *name)
{
    return jw_pool_counter(jw_current_device(), JW_POOL_PINNED, name);
}

/* Twice, since the first time may allocate, and only the second is sure not to wait. */
static void check_round_trip(int32_t *in, int32_t *out, int32_t length)
{
    size_t bytes = (size_t)length * sizeof *in;
    jw_use_stream(first);
    for (int32_t time = 0; time < 2; time++) {
        for (int32_t i = 0; i < length; i++)
            in[i] = i + time, out[i] = -1;
        int64_t up = jw_counter("uploaded_bytes"), down = jw_counter("downloaded_bytes");
        jw_scope scope = jw_begin();
        if (time > 0)
            shut_gate(first);
        jw_array x = jw_from_host_async(JW_I32, jw_dims(length), in, bytes);
        assert_ok(jw_to_host_async(jw_mul(x, 2), JW_I32, out, bytes));
        jw_end(scope);
        assert_true(time == 0 || out[0] == -1);
        open_gate();
        assert_ok(jw_stream_sync(first));
        for (int32_t i = 0; i < length; i++)
            if (out[i] != 2 * (i + time))
                fail_at(HERE, "element %d is %d", i, out[i]);
        assert_int_equal(jw_counter("uploaded_bytes") - up, bytes);
        assert_int_equal(jw_counter("downloaded_bytes") - down, bytes);
    }
}

TEST(pinned_memory_is_used_directly)
{
    int32_t *both = jw_pinned_new(jw_current_device(), 2000 * sizeof *both);
    int64_t requests = pinned_counter("requests");
    changed_backend()->needs_pinned_memory = true;
    check_round_trip(both + 1, both + 1001, 999);
    assert_int_equal(pinned_counter("requests"), requests);
    assert_ok(jw_pinned_free(both));
}

TEST(other_memory_passes_through_the_pool_in_pieces)
{
    enum { LENGTH = 100003 };
    assert_ok(jw_pool_trim(jw_current_device(), JW_POOL_PINNED));
    configure("pinned_limit", "512K");
    changed_backend()->needs_pinned_memory = true;
    check_round_trip(test_memory(sizeof(int32_t[LENGTH])), test_memory(sizeof(int32_t[LENGTH])),
                     LENGTH);
    assert_int_equal(pinned_counter("live_bytes"), 0);
    assert_int_equal(pinned_counter("reserved_bytes"), 64 << 10);
}

TEST(transfers_convert_and_check_as_those_that_wait_do)
{
    double out[3];
    jw_array truths = jw_from_host_async(JW_BOOL, jw_dims(3), "\0\1\7", 3);
    assert_ok(jw_to_host_async(truths, JW_F64, out, sizeof out));
    assert_ok(
        jw_to_host_async(jw_from_host_async(JW_F32, jw_dims(0, 3), NULL, 0), JW_F32, NULL, 0));
    assert_ok(jw_sync());
    assert_true(out[0] == 0 && out[1] == 1 && out[2] == 1);
    assert_fails(jw_to_host_async(truths, JW_F64, out, 8), JW_ERR_ARG, "jw_to_host_async",
                 "24 bytes");
    jw_from_host_async(JW_F32, jw_dims(1), NULL, 4);
    assert_fails(jw_error(), JW_ERR_ARG, "jw_from_host_async", "NULL");
}

TEST(a_block_freed_in_flight_is_not_handed_out_until_it_has_been_read)
{
    float *spare = jw_pinned_new(jw_current_device(), 4),
          *source = jw_pinned_new(jw_current_device(), 4);
    jw_pinned_free(spare);
    *source = 7;
    jw_use_stream(first);
    shut_gate(first);
    jw_array x = jw_from_host_async(JW_F32, jw_dims(1), source, 4);
    assert_ok(jw_pinned_free(source));
    float *next = jw_pinned_new(jw_current_device(), 4);
    *next = 8;
    open_gate();
    assert_floats(x, 7);
    assert_ok(jw_pinned_free(next));
    assert_int_equal(pinned_counter("live_bytes"), 0);
}

TEST(the_pinned_pool_reuses_counts_limits_and_trims)
{
    jw_device device = jw_current_device();
    assert_ok(jw_pool_trim(device, JW_POOL_PINNED));
    configure("pinned_limit", "3M");
    int64_t allocations = pinned_counter("allocations"), requests = pinned_counter("requests");
    for (int i = 0; i < 10; i++) {
        char *block = memset(jw_pinned_new(device, 2 * MIB), 1, 2 * MIB);
        jw_release(jw_from_host_async(JW_U8, jw_dims(2 * MIB), block, 2 * MIB));
        assert_int_equal(pinned_counter("live_bytes"), 2 * MIB);
        assert_null(jw_pinned_new(device, 2 * MIB));
        assert_fails(jw_error(), JW_ERR_MEMORY, "pinned_limit");
        assert_ok(jw_pinned_free(block));
    }
    assert_int_equal(pinned_counter("allocations"), allocations + 1);
    assert_int_equal(pinned_counter("requests"), requests + 10);
    assert_true(pinned_counter("peak_bytes") >= 2 * MIB);
    assert_int_equal(pinned_counter("reserved_bytes"), 2 * MIB);
    assert_ok(jw_pool_trim(device, JW_POOL_PINNED));
    assert_int_equal(pinned_counter("reserved_bytes"), 0);
}

TEST(trimming_the_device_pool_keeps_what_is_live)
{
    jw_array kept = uploaded(1024, 3);
    jw_release(uploaded(MIB, 1));
    assert_true(jw_pool_counter(jw_current_device(), JW_POOL_DEVICE, "reserved_bytes") > 4 * MIB);
    assert_ok(jw_pool_trim(jw_current_device(), JW_POOL_DEVICE));
    assert_int_equal(jw_pool_counter(jw_current_device(), JW_POOL_DEVICE, "reserved_bytes"), 4096);
    assert_floats(jw_sum(kept, JW_ALL), 3072);
}

TEST(misuse_is_named)
{
    char *block = jw_pinned_new(jw_current_device(), 100);
    assert_fails(jw_pinned_free(block + 1), JW_ERR_ARG, "not from jw_pinned_new");
    assert_ok(jw_pinned_free(block));
    assert_fails(jw_pinned_free(block), JW_ERR_ARG, "was freed");
    assert_ok(jw_pinned_free(NULL));
    assert_null(jw_pinned_new(jw_current_device(), SIZE_MAX));
    assert_fails(jw_error(), JW_ERR_LIMIT, "jw_pinned_new");
    assert_fails(jw_pool_trim(jw_current_device(), (jw_pool)2), JW_ERR_ARG, "jw_pool");
    assert_int_equal(pinned_counter("colour"), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STREAM_CASE(pinned_memory_is_used_directly),
        STREAM_CASE(other_memory_passes_through_the_pool_in_pieces),
        STREAM_CASE(transfers_convert_and_check_as_those_that_wait_do),
        STREAM_CASE(a_block_freed_in_flight_is_not_handed_out_until_it_has_been_read),
        STREAM_CASE(the_pinned_pool_reuses_counts_limits_and_trims),
        STREAM_CASE(trimming_the_device_pool_keeps_what_is_live),
        STREAM_CASE(misuse_is_named),
    };
    return RUN_TESTS(tests);
}
