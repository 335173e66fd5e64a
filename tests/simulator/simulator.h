/* What a test can ask of the simulated GPUs, beyond CUDA's own calls. The machine itself is chosen
 * by the environment: see docs/testing.md. */
#pragma once

#include <stdbool.h>

/* How often this process has made a call of the driver or a library, as in "cuMemFree". */
long simulator_calls(const char *name);

/* The GPUs on which this process has made a context, as bits by their ordinals. */
unsigned simulator_contexts(void);

/* While this is on, every capture ends in failure, as when another thread has waited for the GPU.
 */
void simulator_spoil_captures(bool spoils);

/* While this is on, cuSOLVER reports that each of its iterations did not converge. */
void simulator_stall_iterations(bool stalls);

typedef enum {
    NETWORK_WORKS,
    NETWORK_BREAKS, /* a transfer hangs until ncclCommAbort, and ncclCommGetAsyncError reports it */
    NETWORK_STALLS, /* it hangs likewise, and nothing is reported */
    NETWORK_REFUSES /* the rank fails to join a communicator, and the others wait for it */
} network_fault;

enum { EVERY_RANK = -1 };

/* Plans a fault for one of this process's ranks in NCCL. It strikes once the process has ended so
 * many more groups of transfers, and lasts until the next call of this function. */
void simulator_fail_network(network_fault fault, int rank, int groups);
