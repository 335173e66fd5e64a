#include <jitweld_mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    jw_comm comm = jw_comm_from_mpi(MPI_COMM_WORLD);
    jw_array mine = jw_full(JW_F32, jw_dims(1), jw_comm_rank(comm) + 1);
    double sum = jw_item(jw_comm_all_reduce(comm, mine, JW_COMBINE_ADD));
    if (jw_comm_rank(comm) == 0)
        printf("%d ranks, sum %g\n", jw_comm_size(comm), sum);
    MPI_Finalize();
    return jw_error() != JW_OK;
}
