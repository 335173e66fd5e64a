/* Sending and receiving. */
#include <math.h>

#include "ranks.h"

/* Each rank sends its own version to the next. */
static bool goes_round(place me, jw_array mine, jw_array previous_ones)
{
    return same(jw_comm_exchange(me.comm, mine, me.next, me.previous, 0), previous_ones);
}

static bool pattern_goes_round(place me, jw_dtype dtype, jw_shape shape)
{
    jw_scope scope = jw_begin();
    bool came = goes_round(me, pattern(dtype, shape, me.rank), pattern(dtype, shape, me.previous));
    jw_end(scope);
    return came;
}

static bool a_message_carries_its_dtype_and_shape(place me)
{
    for (jw_dtype dtype = JW_BOOL; dtype <= JW_F64; dtype++)
        EXPECT(pattern_goes_round(me, dtype, jw_dims(3, dtype)));
    EXPECT(pattern_goes_round(me, JW_F32, jw_dims_n(0, NULL)));
    EXPECT(pattern_goes_round(me, JW_I16, jw_dims(2, 0, 3)));
    EXPECT(pattern_goes_round(me, JW_U8, jw_dims(2, 1, 2, 1, 2, 1, 2, 3)));
    EXPECT(goes_round(me, jw_float(me.rank), jw_cast(jw_int(me.previous), JW_F32)));
    return true;
}

static jw_array strided(int seed)
{
    jw_array whole = pattern(JW_F32, jw_dims(30, 50), seed);
    jw_eval(whole);
    return jw_slice(jw_transpose(whole), jw_span_by(-1, JW_END, -3), jw_span(2, 20));
}

static bool a_view_arrives_as_its_values(place me)
{
    return goes_round(me, strided(me.rank), strided(me.previous));
}

/* These cross the end of a ring at many places, and the last is more than any ring holds. */
static bool messages_of_all_sizes_arrive_whole(place me)
{
    for (int64_t bytes = 1; bytes < 14 * MIB; bytes = 3 * bytes + 1)
        EXPECT(pattern_goes_round(me, JW_U8, jw_dims(bytes)));
    return pattern_goes_round(me, JW_I32, jw_dims(3 * MIB + 1));
}

static bool a_slice_outlives_its_sender_s_handles(place me)
{
    jw_scope scope = jw_begin();
    jw_array x = jw_arange(JW_F32, 10);
    jw_eval(x);
    jw_comm_send(me.comm, jw_slice(x, jw_span(6, 9)), me.next, 0);
    jw_end(scope);
    for (int i = 0; i < 4; i++)
        jw_eval(jw_full(JW_F32, jw_dims(3), -1));
    return same(jw_comm_receive(me.comm, me.previous, 0), floats(6, 7, 8));
}

static bool a_variable_may_change_once_it_is_sent(place me)
{
    enum { PASSES = 40, LENGTH = 100000 };
    jw_array x = after_slow_work(jw_zeros(JW_I32, jw_dims(LENGTH)));
    for (int pass = 0; pass < PASSES; pass++) {
        jw_scope scope = jw_begin();
        jw_comm_send(me.comm, x, me.next, 0);
        jw_set(&x, jw_add(x, 1));
        jw_end(scope);
        jw_eval(x);
    }
    for (int pass = 0; pass < PASSES; pass++)
        EXPECT(
            same(jw_comm_receive(me.comm, me.previous, 0), jw_full(JW_I32, jw_dims(LENGTH), pass)));
    return true;
}

/* There are more than a receiver keeps mapped, and the pool is trimmed under them. */
static bool many_arrays_are_sent_again_and_again(place me)
{
    enum { ARRAYS = 20 };
    for (int pass = 0; pass < 3; pass++) {
        jw_scope scope = jw_begin();
        jw_array mine[ARRAYS];
        for (int i = 0; i < ARRAYS; i++)
            mine[i] = jw_full(JW_I32, jw_dims(1000 + i), pass + i);
        for (int i = 0; i < 2 * ARRAYS; i++)
            EXPECT(goes_round(me, mine[i / 2], mine[i / 2]));
        jw_end(scope);
        jw_pool_trim(jw_current_device(), JW_POOL_DEVICE);
    }
    return true;
}

static bool tags_pick_messages_and_order_breaks_ties(place me)
{
    const int tags[] = {5, 7, 5, INT32_MAX};
    for (size_t i = 0; i < COUNT(tags); i++)
        jw_comm_send(me.comm, jw_uint(i), me.next, tags[i]);
    EXPECT(jw_item(jw_comm_receive(me.comm, me.previous, INT32_MAX)) == 3);
    EXPECT(jw_item(jw_comm_receive(me.comm, me.previous, 5)) == 0);
    EXPECT(jw_item(jw_comm_receive(me.comm, me.previous, JW_ANY_TAG)) == 1);
    EXPECT(jw_item(jw_comm_receive(me.comm, JW_ANY_RANK, 5)) == 2);
    return true;
}

static bool a_probe_describes_a_message_and_leaves_it(place me)
{
    jw_message found;
    EXPECT(!jw_comm_probe(me.comm, JW_ANY_RANK, JW_ANY_TAG, 0, &found));
    jw_comm_barrier(me.comm);
    jw_comm_send(me.comm, jw_ones(JW_U16, jw_dims(2, me.rank)), 0, 10 + me.rank);
    for (int i = 0; me.rank == 0 && i < me.size; i++) {
        EXPECT(jw_comm_probe(me.comm, JW_ANY_RANK, JW_ANY_TAG, INFINITY, &found));
        EXPECT(found.tag == 10 + found.from && found.dtype == JW_U16);
        EXPECT(found.shape.rank == 2 && found.shape.dim[1] == found.from);
        EXPECT(jw_comm_probe(me.comm, found.from, found.tag, 0, NULL));
        EXPECT(same(jw_comm_receive(me.comm, found.from, found.tag), jw_ones(JW_U16, found.shape)));
    }
    return true;
}

static bool requests_are_met_in_the_order_that_they_began(place me)
{
    jw_request first = jw_comm_start_receive(me.comm, me.previous, 1);
    jw_request second = jw_comm_start_receive(me.comm, JW_ANY_RANK, 1);
    EXPECT(me.size == 1 || !jw_request_done(first));
    jw_comm_barrier(me.comm);
    jw_shape large = jw_dims(9 * MIB);
    jw_request sends[] = {jw_comm_start_send(me.comm, pattern(JW_U8, large, 1), me.next, 1),
                          jw_comm_start_send(me.comm, floats(2), me.next, 1)};
    EXPECT(same(jw_request_wait(second), floats(2)));
    EXPECT(jw_request_done(first));
    EXPECT(same(jw_request_wait(first), pattern(JW_U8, large, 1)));
    while (!jw_request_done(sends[1])) {
    }
    EXPECT(jw_request_wait(sends[0]).id == 0 && jw_request_wait(sends[1]).id == 0);
    jw_request_wait(first);
    return failed_with(JW_ERR_HANDLE, "no request");
}

static bool freeing_a_request_loses_no_message(place me)
{
    jw_request unwanted = jw_comm_start_receive(me.comm, me.previous, 0);
    jw_request wanted = jw_comm_start_receive(me.comm, me.previous, 0);
    jw_request_free(jw_comm_start_send(me.comm, floats(1), me.next, 0));
    jw_comm_send(me.comm, floats(2), me.next, 0);
    jw_comm_send(me.comm, floats(3), me.next, 0);
    EXPECT(jw_comm_probe(me.comm, me.previous, 0, INFINITY, NULL));
    jw_request_free(unwanted);
    EXPECT(same(jw_request_wait(wanted), floats(1)));
    EXPECT(same(jw_comm_receive(me.comm, me.previous, 0), floats(2)));
    return same(jw_comm_receive(me.comm, me.previous, 0), floats(3));
}

static bool no_rank_is_the_end_of_a_line(place me)
{
    int to = me.next ? me.next : JW_NO_RANK, from = me.rank ? me.previous : JW_NO_RANK;
    jw_array got = jw_comm_exchange(me.comm, jw_int(me.rank), to, from, 0);
    return me.rank == 0 ? got.id == 0 : jw_item(got) == me.previous;
}

static bool what_is_never_received_is_freed(place me)
{
    jw_comm_start_receive(me.comm, me.previous, 1);
    jw_comm_start_send(me.comm, pattern(JW_U8, jw_dims(9 * MIB), 0), me.next, 0);
    return jw_comm_send(me.comm, floats(1), me.next, 0) == JW_OK;
}

static jw_array some_rows(jw_array x)
{
    return jw_concat(0, jw_slice(x, jw_span_by(0, JW_END, 997)), jw_slice(x, jw_span(-2, JW_END)));
}

/* Positions in a ring are counted in 32 bits, so the second trip also takes them round. */
static bool an_array_past_2_gib_arrives(place me)
{
    jw_array x = jw_add(jw_arange(JW_U64, 4096), jw_expand_dims(jw_arange(JW_U64, 65537), 1));
    for (int trip = 0; trip < 2; trip++) {
        jw_scope scope = jw_begin();
        if (me.rank == 0)
            jw_comm_send(me.comm, x, 1, 0);
        else
            EXPECT(same(some_rows(jw_comm_receive(me.comm, 0, 0)), some_rows(x)));
        jw_end(scope);
    }
    return true;
}

const rank_case message_cases[] = {
    RANK_CASE(a_message_carries_its_dtype_and_shape, 1),
    RANK_CASE(a_view_arrives_as_its_values, 1),
    RANK_CASE(messages_of_all_sizes_arrive_whole, 1),
    RANK_CASE(a_slice_outlives_its_sender_s_handles, 1),
    RANK_CASE(a_variable_may_change_once_it_is_sent, 1),
    RANK_CASE(many_arrays_are_sent_again_and_again, 1),
    RANK_CASE(tags_pick_messages_and_order_breaks_ties, 1),
    RANK_CASE(a_probe_describes_a_message_and_leaves_it, 1),
    RANK_CASE(requests_are_met_in_the_order_that_they_began, 1),
    RANK_CASE(freeing_a_request_loses_no_message, 1),
    RANK_CASE(no_rank_is_the_end_of_a_line, 1),
    RANK_CASE(what_is_never_received_is_freed, 1),
    {0},
};

const rank_case huge_cases[] = {RANK_CASE(an_array_past_2_gib_arrives, 2), {0}};
