/* Communicators between MPI ranks. Link with jitweld_mpi as well as jitweld.
 *
 * Jitweld calls MPI only from within your calls to these functions and those of jitweld_comm.h, so
 * any level of thread support that suits your program suits it. */
#ifndef JITWELD_MPI_H
#define JITWELD_MPI_H

#include <jitweld.h>
#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* A device for this rank, for jw_use: each node's ranks take its GPUs in turn from the current one,
 * or all take the CPU if that is current. All the ranks call it. */
jw_device jw_mpi_device(MPI_Comm ranks);

/* A communicator of the same ranks, each on its current device. All the ranks call it. Its messages
 * never mix with your own, and MPI_Finalize frees it if you have not. */
jw_comm jw_comm_from_mpi(MPI_Comm ranks);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
