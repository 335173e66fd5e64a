/* Misuse and failure. After each, the communicator must still work. */
#include <math.h>

#include "ranks.h"

static bool still_works(place me)
{
    return jw_item(jw_comm_all_reduce(me.comm, jw_int(1), JW_COMBINE_ADD)) == me.size;
}

static bool is_last(place me) { return me.rank == me.size - 1; }

static bool all_hear_how_ranks_disagree(place me)
{
    jw_array x = jw_zeros(JW_F32, jw_dims(2, 3));
    jw_comm_all_reduce(me.comm, is_last(me) ? jw_transpose(x) : x, JW_COMBINE_ADD);
    EXPECT(failed_with(JW_ERR_PEER, "rank 0 has an all-reduce by add of f32 (2, 3)", "(3, 2)"));
    jw_comm_all_reduce(me.comm, is_last(me) ? jw_cast(x, JW_I32) : x, JW_COMBINE_ADD);
    EXPECT(failed_with(JW_ERR_PEER, "f32 (2, 3)", "i32 (2, 3)"));
    jw_comm_reduce(me.comm, x, is_last(me) ? JW_COMBINE_MAX : JW_COMBINE_ADD, 0);
    EXPECT(failed_with(JW_ERR_PEER, "by add", "by maximum"));
    jw_comm_broadcast(me.comm, x, is_last(me));
    EXPECT(failed_with(JW_ERR_PEER, "a broadcast from rank 0", "a broadcast from rank 1"));
    jw_comm_all_gather(me.comm, is_last(me) ? jw_transpose(x) : x, 0);
    EXPECT(failed_with(JW_ERR_PEER, "slices (3,)", "slices (2,)"));
    if (is_last(me))
        jw_comm_barrier(me.comm);
    else
        jw_comm_scatter(me.comm, x, 0, 0);
    EXPECT(failed_with(JW_ERR_PEER, "a scatter from rank 0", "a barrier"));
    return still_works(me);
}

static bool all_hear_which_of_several_arrays_differs(place me)
{
    jw_array arrays[] = {floats(1), floats(1, 2), is_last(me) ? floats(1) : floats(1, 2, 3)};
    jw_array results[COUNT(arrays)];
    jw_comm_all_reduce_many(me.comm, 3, arrays, JW_COMBINE_ADD, results);
    EXPECT(failed_with(JW_ERR_PEER, "f32 (3,) as array 2", "f32 (1,) as array 2"));
    EXPECT(jw_status_of(results[0]) == JW_ERR_PEER);
    jw_comm_all_reduce_many(me.comm, is_last(me) ? 1 : 2, arrays, JW_COMBINE_ADD, results);
    EXPECT(failed_with(JW_ERR_PEER, "2 arrays", "f32 (1,)"));
    return still_works(me);
}

static bool all_hear_of_one_rank_s_bad_argument(place me)
{
    jw_status status = is_last(me) ? JW_ERR_ARG : JW_ERR_PEER;
    jw_comm_broadcast(me.comm, floats(1), is_last(me) ? me.size : 0);
    EXPECT(failed_with(status, "has no rank"));
    jw_comm_gather(me.comm, floats(1), is_last(me), 0);
    EXPECT(failed_with(status, "axis"));
    jw_comm_all_reduce(me.comm, floats(1), is_last(me) ? JW_COMBINE_SET : JW_COMBINE_ADD);
    EXPECT(failed_with(status, "JW_COMBINE_SET"));
    jw_comm_all_reduce(me.comm, jw_add(floats(1, 2), is_last(me) ? floats(1, 2, 3) : floats(1)),
                       JW_COMBINE_ADD);
    EXPECT(failed_with(is_last(me) ? JW_ERR_SHAPE : JW_ERR_PEER, "cannot broadcast"));
    return still_works(me);
}

static bool a_bad_rank_or_tag_is_named(place me)
{
    jw_comm_send(me.comm, floats(1), -1, 0);
    EXPECT(failed_with(JW_ERR_ARG, "jw_comm_send", "no rank -1"));
    jw_comm_send(me.comm, floats(1), JW_ANY_RANK, 0);
    EXPECT(failed_with(JW_ERR_ARG, "no rank"));
    jw_comm_send(me.comm, floats(1), 0, JW_ANY_TAG);
    EXPECT(failed_with(JW_ERR_ARG, "tag"));
    jw_comm_receive(me.comm, me.size, 0);
    EXPECT(failed_with(JW_ERR_ARG, "jw_comm_receive", "no rank"));
    EXPECT(jw_comm_start_receive(me.comm, 0, -1).id == 0 && failed_with(JW_ERR_ARG, "tag", "-1"));
    EXPECT(!jw_comm_probe(me.comm, 0, 0, NAN, NULL) && failed_with(JW_ERR_ARG, "seconds"));
    jw_comm_barrier((jw_comm){0});
    EXPECT(failed_with(JW_ERR_HANDLE, "communicator is none"));
    jw_comm_receive(me.comm, me.rank, 0);
    EXPECT(failed_with(JW_ERR_BUSY, "waits for itself"));
    return still_works(me);
}

static bool an_error_value_is_passed_on_to_the_receiver(place me)
{
    jw_comm_send(me.comm, jw_add(floats(1, 2), floats(1, 2, 3)), me.next, 0);
    EXPECT(failed_with(JW_ERR_SHAPE, "jw_add"));
    jw_comm_receive(me.comm, me.previous, 0);
    EXPECT(failed_with(JW_ERR_PEER, "had nothing to send", "cannot broadcast"));
    jw_comm_exchange(me.comm, jw_add(floats(1, 2), floats(1, 2, 3)), me.next, me.previous, 0);
    EXPECT(failed_with(JW_ERR_SHAPE, "jw_add"));
    EXPECT(same(jw_comm_exchange(me.comm, floats(7), me.next, me.previous, 0), floats(7)));
    return still_works(me);
}

static bool a_rank_that_leaves_wakes_the_others(place me)
{
    if (is_last(me))
        return jw_comm_send(me.comm, floats(1), 0, 0) == JW_OK;
    jw_comm_receive(me.comm, me.size - 1, 1);
    EXPECT(failed_with(JW_ERR_PEER, "left without sending"));
    jw_comm_barrier(me.comm);
    EXPECT(failed_with(JW_ERR_PEER, "left without making this call"));
    return me.rank != 0 || same(jw_comm_receive(me.comm, me.size - 1, 0), floats(1));
}

static bool a_timeout_names_what_it_waited_for(place me)
{
    if (me.rank == 0) {
        jw_request patient = jw_comm_start_receive(me.comm, 1, 9);
        jw_comm_set_timeout(me.comm, 0.02);
        EXPECT(jw_size(jw_comm_receive(me.comm, 1, 7)) == -1);
        EXPECT(failed_with(JW_ERR_TIMEOUT, "0.02 s for rank 1 to send a message with tag 7"));
        jw_request_wait(patient);
        EXPECT(failed_with(JW_ERR_TIMEOUT, "tag 9"));
        EXPECT(!jw_comm_probe(me.comm, 1, 9, 0.01, NULL) && jw_error() == JW_OK);
        jw_comm_set_timeout(me.comm, 60);
        jw_comm_send(me.comm, floats(0), 1, 0);
        EXPECT(same(jw_request_wait(patient), floats(0)));
    } else if (me.rank == 1) {
        jw_comm_send(me.comm, jw_comm_receive(me.comm, 0, 0), 0, 9);
    }
    return still_works(me);
}

static bool a_collective_that_timed_out_leaves_the_next_alone(place me)
{
    if (me.rank == 0) {
        jw_comm_set_timeout(me.comm, 0.02);
        jw_comm_all_reduce(me.comm, floats(5), JW_COMBINE_ADD);
        EXPECT(failed_with(JW_ERR_TIMEOUT, "collective 1"));
        jw_comm_set_timeout(me.comm, 60);
        for (int to = 1; to < me.size; to++)
            jw_comm_send(me.comm, floats(0), to, 0);
    } else {
        jw_comm_receive(me.comm, 0, 0);
        jw_comm_all_reduce(me.comm, floats(5), JW_COMBINE_ADD);
        EXPECT(failed_with(JW_ERR_PEER, "gave up", "waited 0.02 s"));
    }
    return still_works(me);
}

const rank_case fault_cases[] = {
    RANK_CASE(all_hear_how_ranks_disagree, 2),
    RANK_CASE(all_hear_which_of_several_arrays_differs, 2),
    RANK_CASE(all_hear_of_one_rank_s_bad_argument, 1),
    RANK_CASE(a_bad_rank_or_tag_is_named, 1),
    RANK_CASE(an_error_value_is_passed_on_to_the_receiver, 1),
    RANK_CASE(a_rank_that_leaves_wakes_the_others, 2),
    RANK_CASE(a_timeout_names_what_it_waited_for, 2),
    RANK_CASE(a_collective_that_timed_out_leaves_the_next_alone, 2),
    {0},
};
