/* How a communicator of MPI ranks begins and ends, on two ranks or more. With the argument "die",
 * one rank is killed in the middle of a transfer. */
#include <jitweld_mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "support/assertions.h"

static int rank, size;

static void assert_sums(jw_comm comm)
{
    assert_near(jw_item(jw_comm_all_reduce(comm, jw_int(1), JW_COMBINE_ADD)), jw_comm_size(comm),
                0);
}

TEST(a_transport_that_cannot_serve_is_refused_by_all)
{
    configure("transport", rank == 0 ? "window" : "mpi");
    assert_int_equal(jw_comm_from_mpi(MPI_COMM_WORLD).id, 0);
    assert_error(JW_ERR_PEER, "rank 0 has the transport \"window\"", "\"mpi\"");
    configure("transport", "peer");
    assert_int_equal(jw_comm_from_mpi(MPI_COMM_WORLD).id, 0);
    assert_error(JW_ERR_ARG, "\"peer\" needs a group's workers");
    jw_use(jw_cpu());
    configure("transport", "ipc");
    assert_int_equal(jw_comm_from_mpi(MPI_COMM_WORLD).id, 0);
    assert_error(JW_ERR_ARG, "\"ipc\" needs");
    assert_int_equal(jw_comm_from_mpi(MPI_COMM_NULL).id, 0);
    assert_error(JW_ERR_ARG, "MPI_COMM_NULL");
}

TEST(any_communicator_of_the_program_s_serves_and_keeps_its_own_messages)
{
    MPI_Comm half;
    MPI_Request own;
    int place, token = -1, done;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    MPI_Comm_rank(half, &place);
    jw_comm comm = jw_comm_from_mpi(half);
    MPI_Irecv(&token, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, half, &own);
    assert_int_equal(jw_comm_rank(comm), place);
    assert_sums(comm);
    MPI_Test(&own, &done, MPI_STATUS_IGNORE);
    assert_false(done);
    MPI_Send(&rank, 1, MPI_INT, place, 0, half);
    MPI_Wait(&own, MPI_STATUS_IGNORE);
    MPI_Comm_free(&half);
    assert_sums(comm);
    assert_ok(jw_comm_free(comm));
}

TEST(a_wait_in_one_communicator_moves_the_letters_of_another)
{
    jw_comm first = jw_comm_from_mpi(MPI_COMM_WORLD), second = jw_comm_from_mpi(MPI_COMM_WORLD);
    configure("comm_timeout", "60");
    if (rank == 0) {
        jw_comm_start_send(first, jw_ones(JW_U8, jw_dims(20 * MIB)), 1, 0);
        assert_near(jw_item(jw_comm_receive(second, 1, 0)), 20 * MIB, 0);
    } else if (rank == 1) {
        jw_comm_send(second, jw_int(jw_size(jw_comm_receive(first, 0, 0))), 0, 0);
    }
    assert_ok(jw_comm_free(first));
    assert_ok(jw_comm_free(second));
}

TEST(a_message_that_finds_no_room_is_not_lost)
{
    jw_comm comm = jw_comm_from_mpi(MPI_COMM_WORLD);
    if (rank == 0) {
        assert_ok(jw_comm_send(comm, jw_ones(JW_U8, jw_dims(9 * MIB)), 1, 0));
    } else if (rank == 1) {
        configure("memory_limit", "1M");
        assert_refused(jw_comm_receive(comm, 0, 0), JW_ERR_MEMORY, "memory_limit");
        restore_setting("memory_limit");
        assert_near(jw_item(jw_min(jw_comm_receive(comm, 0, 0), JW_ALL)), 1, 0);
    }
    assert_ok(jw_comm_free(comm));
}

TEST(a_collective_that_finds_no_room_does_not_jam_the_next)
{
    jw_comm comm = jw_comm_from_mpi(MPI_COMM_WORLD);
    configure("memory_limit", rank == size - 1 ? "1M" : "0");
    jw_comm_broadcast(comm, jw_ones(JW_U8, jw_dims(9 * MIB)), 0);
    if (rank == size - 1)
        assert_error(JW_ERR_MEMORY, "memory_limit");
    jw_error_clear(); /* the others may have finished before they heard */
    assert_sums(comm);
    assert_ok(jw_comm_free(comm));
}

TEST(a_rank_may_be_on_the_cpu_beside_ranks_on_gpus)
{
    jw_use(rank == 0 ? jw_cpu() : jw_mpi_device(MPI_COMM_SELF));
    jw_comm comm = jw_comm_from_mpi(MPI_COMM_WORLD);
    jw_array total = jw_comm_all_reduce(comm, jw_ones(JW_F32, jw_dims(MIB)), JW_COMBINE_ADD);
    assert_int_equal(jw_device_of(total).id, jw_current_device().id);
    assert_near(jw_item(jw_min(total, JW_ALL)), size, 0);
    assert_ok(jw_comm_free(comm));
}

TEST(freeing_that_timed_out_can_be_finished)
{
    jw_comm comm = jw_comm_from_mpi(MPI_COMM_WORLD);
    if (rank == 0) {
        jw_comm_set_timeout(comm, 0.02);
        assert_fails(jw_comm_free(comm), JW_ERR_TIMEOUT, "rank 1", "being freed");
        assert_fails(jw_comm_barrier(comm), JW_ERR_HANDLE, "half freed");
        jw_comm_set_timeout(comm, 60);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    assert_ok(jw_comm_free(comm));
}

static void die_in_a_transfer(void)
{
    jw_comm comm = jw_comm_from_mpi(MPI_COMM_WORLD);
    if (rank == 0 && jw_comm_start_send(comm, jw_ones(JW_U8, jw_dims(64 * MIB)), 1, 0).id)
        raise(SIGKILL);
    jw_comm_receive(comm, 0, 1);
}

static bool is_refused_because(const char *reason)
{
    bool refused = !jw_comm_from_mpi(MPI_COMM_WORLD).id && strstr(jw_error_message(), reason);
    jw_error_clear();
    return refused;
}

int main(int argc, char **argv)
{
    static const struct CMUnitTest tests[] = {
        CASE(a_transport_that_cannot_serve_is_refused_by_all),
        CASE(any_communicator_of_the_program_s_serves_and_keeps_its_own_messages),
        CASE(a_wait_in_one_communicator_moves_the_letters_of_another),
        CASE(a_message_that_finds_no_room_is_not_lost),
        CASE(a_collective_that_finds_no_room_does_not_jam_the_next),
        CASE(a_rank_may_be_on_the_cpu_beside_ranks_on_gpus),
        CASE(freeing_that_timed_out_can_be_finished),
    };
    jw_on_error(NULL, NULL);
    bool in_order = is_refused_because("MPI_Init");
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (argc > 1 && strcmp(argv[1], "die") == 0)
        die_in_a_transfer();
    int status = RUN_TESTS(tests);
    jw_comm left_open = status == EXIT_SUCCESS ? jw_comm_from_mpi(MPI_COMM_WORLD) : (jw_comm){0};
    MPI_Finalize();
    in_order &= is_refused_because("MPI_Finalize") && jw_comm_size(left_open) == -1;
    return in_order ? status : EXIT_FAILURE;
}
