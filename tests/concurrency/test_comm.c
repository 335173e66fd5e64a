/* What is particular to a communicator of workers. tests/comm has what any must do. */
#include "gate.h"

static jw_group group;
static jw_comm comm;

static void begin(int workers, const jw_device *devices)
{
    group = jw_group_new(workers, devices);
    comm = jw_comm_from_group(group);
}

static void end(void)
{
    assert_ok(jw_comm_free(comm));
    assert_ok(jw_group_free(group));
}

static jw_status count_heads(int rank, int size, void *unused)
{
    (void)rank, (void)unused;
    return jw_item(jw_comm_all_reduce(comm, jw_int(1), JW_COMBINE_ADD)) == size ? JW_OK
                                                                                : JW_ERR_ARG;
}

static jw_status fail_while_others_wait(int rank, int size, void *unused)
{
    (void)unused;
    jw_comm_send(comm, jw_int(-1), 0, 5);
    if (rank == size - 1)
        jw_add(floats(1, 2), floats(1, 2, 3));
    else if (rank == 0)
        jw_request_wait(jw_comm_start_receive(comm, 1, 0));
    else
        jw_comm_barrier(comm);
    return JW_OK;
}

static jw_status find_nothing(int rank, int size, void *unused)
{
    (void)rank, (void)size, (void)unused;
    return jw_comm_probe(comm, JW_ANY_RANK, JW_ANY_TAG, 0, NULL) ? JW_ERR_ARG : JW_OK;
}

TEST(a_worker_that_fails_wakes_the_others_and_takes_the_blame)
{
    begin(3, NULL);
    assert_fails(jw_group_run(group, fail_while_others_wait, NULL), JW_ERR_SHAPE, "worker 2 of 3");
    assert_int_equal(jw_group_failed_rank(group), 2);
    assert_ok(jw_group_run(group, find_nothing, NULL));
    assert_ok(jw_group_run(group, count_heads, NULL));
    end();
}

static jw_status wait_for_the_next(int rank, int size, void *unused)
{
    (void)unused;
    jw_comm_receive(comm, (rank + 1) % size, 0);
    return JW_OK;
}

TEST(workers_that_all_wait_for_each_other_are_told)
{
    begin(3, NULL);
    assert_fails(jw_group_run(group, wait_for_the_next, NULL), JW_ERR_BUSY, "waiting for another");
    assert_ok(jw_group_run(group, count_heads, NULL));
    end();
}

typedef struct {
    jw_array sent, received;
} relayed;

/* Neither host may wait for the array, which is behind the gate. */
static jw_status pass_on_then_open(int rank, int size, void *context)
{
    relayed *arrays = context;
    (void)size;
    if (rank == 0) {
        jw_use_stream(first);
        return jw_comm_send(comm, jw_mul(arrays->sent, 2), 1, 0);
    }
    jw_use_stream(second);
    arrays->received = jw_keep(jw_mul(jw_comm_receive(comm, 0, 0), 2));
    jw_eval(arrays->received);
    open_gate();
    return JW_OK;
}

TEST(a_transfer_is_ordered_on_streams_and_passes_no_host)
{
    for (int copies = 0; copies <= 1; copies++) {
        relayed arrays = {uploaded(4, 1)};
        configure("transport", copies ? "peer" : "shared");
        begin(2, (jw_device[]){jw_current_device(), jw_current_device()});
        int64_t through_host = jw_counter("uploaded_bytes") + jw_counter("downloaded_bytes");
        shut_gate(first);
        assert_ok(jw_group_run(group, pass_on_then_open, &arrays));
        assert_int_equal(jw_counter("uploaded_bytes") + jw_counter("downloaded_bytes"),
                         through_host);
        assert_floats(arrays.received, 4, 4, 4, 4);
        jw_release(arrays.received);
        end();
    }
}

static jw_status send_from_the_cpu(int rank, int size, void *unused)
{
    (void)rank, (void)size, (void)unused;
    return jw_comm_send(comm, jw_to_device(floats(1), jw_cpu()), 0, 0);
}

TEST(a_worker_on_the_cpu_works_beside_one_on_a_gpu)
{
    if (!on_gpu())
        skip();
    begin(2, (jw_device[]){jw_cpu(), jw_current_device()});
    assert_ok(jw_group_run(group, count_heads, NULL));
    assert_fails(jw_group_run(group, send_from_the_cpu, NULL), JW_ERR_DEVICE,
                 "the array is on cpu");
    end();
}

static jw_status free_it(int rank, int size, void *unused)
{
    (void)rank, (void)size, (void)unused;
    return jw_comm_free(comm);
}

TEST(misuse_is_named)
{
    begin(2, (jw_device[]){jw_current_device(), jw_current_device()});
    assert_int_equal(jw_comm_size(comm), 2);
    assert_fails(jw_comm_barrier(comm), JW_ERR_ARG, "only its group's workers");
    assert_fails(jw_group_run(group, free_it, NULL), JW_ERR_BUSY, "between its runs");
    assert_fails(jw_group_free(group), JW_ERR_BUSY, "communicator");
    const char *const refused[] = {"ipc", "window", "mpi", "nccl"};
    for (size_t i = 0; i < COUNT(refused); i++) {
        configure("transport", refused[i]);
        assert_int_equal(jw_comm_from_group(group).id, 0);
        assert_fails(jw_error(), JW_ERR_ARG, refused[i], "needs");
    }
    end();
}

TEST(many_workers_agree)
{
    begin(37, NULL);
    assert_ok(jw_group_run(group, count_heads, NULL));
    end();
}

int main(void)
{
    static const struct CMUnitTest tests[] = {
        CASE(a_worker_that_fails_wakes_the_others_and_takes_the_blame),
        CASE(workers_that_all_wait_for_each_other_are_told),
        STREAM_CASE(a_transfer_is_ordered_on_streams_and_passes_no_host),
        CASE(a_worker_on_the_cpu_works_beside_one_on_a_gpu),
        CASE(misuse_is_named),
        CASE(many_workers_agree),
    };
    return RUN_TESTS(tests);
}
