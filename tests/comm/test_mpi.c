/* The cases on MPI's ranks:  mpirun -n N test_comm_mpi usual|huge TRANSPORT... */
#include <jitweld_mpi.h>
#include <stdlib.h>
#include <string.h>

#include "ranks.h"

static const char *forced;
static int rank, size;

static bool has_the_right_transport(jw_comm comm)
{
    bool is_automatic = strcmp(forced, "auto") == 0 || strcmp(forced, "nccl") == 0;
    const char *wanted = size == 1       ? "shared"
                         : !is_automatic ? forced
                         : on_gpu()      ? "ipc"
                                         : "window";
    EXPECT(jw_comm_rank(comm) == rank && jw_comm_size(comm) == size);
    EXPECT(strcmp(jw_comm_transport(comm, (rank + 1) % size), wanted) == 0);
    return true;
}

void run_on_every_rank(const rank_case *which)
{
    jw_comm comm = jw_comm_from_mpi(MPI_COMM_WORLD);
    bool passed = has_the_right_transport(comm) && passes_on(comm, which);
    assert_int_equal(jw_comm_free(comm), JW_OK);
    assert_true(passed);
}

int main(int argc, char **argv)
{
    int status = argc > 2 ? EXIT_SUCCESS : EXIT_FAILURE;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 2; i < argc && status == EXIT_SUCCESS; i++) {
        status = run_rank_cases(argv[1], size, forced = argv[i]);
        MPI_Allreduce(MPI_IN_PLACE, &status, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return status;
}
