/* The wire: the little that ranks need of MPI. The library jitweld_mpi provides it, so that this
 * one links no MPI. Nothing here is public, and the two must be of one version. */
#pragma once

#include <jitweld.h>

typedef enum { WIRE_ENVELOPES, WIRE_FREIGHT } wire_lane;
enum { WIRE_ANYONE = -1 };

/* A send or receive in progress. */
typedef struct {
    bool is_active;
    uint64_t request;
} wire_transfer;

typedef struct wire wire;
typedef const char *wire_problem; /* NULL if there is none */

struct wire {
    int rank, size;
    int node; /* the same for ranks that can share memory */

    /* All the ranks call these, which wait for them. */
    wire_problem (*all_gather)(wire *self, const void *mine, void *all, int bytes_each);
    wire_problem (*least_of)(wire *self, int *value);
    wire_problem (*share)(wire *self, size_t bytes, void **memory); /* once, within each node */
    void (*close)(wire *self);

    /* These never wait. `peek` gives the size of what is next on a lane, or 0. */
    wire_problem (*send)(wire *self, int to, wire_lane lane, const void *from, int bytes,
                         wire_transfer *started);
    wire_problem (*receive)(wire *self, int from, wire_lane lane, void *into, int most_bytes,
                            wire_transfer *started);
    wire_problem (*peek)(wire *self, int from, wire_lane lane, int *bytes);
    wire_problem (*test)(wire *self, wire_transfer *active);
};

#define WIRE(self, call, ...)                                     \
    do {                                                          \
        wire_problem problem_ = (self)->call(self, __VA_ARGS__);  \
        if (problem_)                                             \
            return fail(JW_ERR_PEER, "MPI failed: %s", problem_); \
    } while (0)

#pragma GCC visibility push(default)
jw_comm
jw_private_comm_over(wire *taken); /* all the ranks call it; on failure it closes the wire */
jw_device jw_private_device_in_turn(int turn);
void jw_private_fail(const char *function, jw_status status, const char *message);
#pragma GCC visibility pop
