/* Sending arrays between the workers of a group, or between MPI ranks. Part of <jitweld.h>: include
 * that. <jitweld_mpi.h> makes a communicator from an MPI_Comm.
 *
 * These calls evaluate what they send, and order their transfers on streams, so an array that has
 * been received is ready for use like any other. It has no history for jw_grad. */
#ifndef JITWELD_COMM_H
#define JITWELD_COMM_H

#ifndef JITWELD_H
#error "include <jitweld.h> instead"
#endif

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* clang-format off */
typedef struct { uint64_t id; } jw_comm;
typedef struct { uint64_t id; } jw_request;
/* clang-format on */

/* ---- Communicators ------------------------------------------------------------------------ */

/* One handle for all the group's workers, each of which is its own rank in it. Make it and free it
 * between runs. */
jw_comm jw_comm_from_group(jw_group group);

/* Drops the messages and requests that are left. Between MPI ranks it waits until all call it. */
jw_status jw_comm_free(jw_comm comm);

int jw_comm_rank(jw_comm comm); /* the caller's; -1 on error */
int jw_comm_size(jw_comm comm); /* -1 on error */

/* How the caller's arrays reach that rank: "shared", "peer", "ipc", "window" or "mpi". It is "" on
 * error. */
const char *jw_comm_transport(jw_comm comm, int rank);

/* Waits for other ranks then fail with JW_ERR_TIMEOUT after so long. The default is the setting
 * "comm_timeout", else INFINITY. A worker sets its own, and any other thread all the workers'. */
jw_status jw_comm_set_timeout(jw_comm comm, double seconds);

/* ---- Messages ----------------------------------------------------------------------------- */

/* A tag is any int from 0. Messages from one rank are matched in the order that it sent them.
 * Sending to JW_NO_RANK does nothing, and receiving from it gives none. */
enum { JW_ANY_RANK = -1000, JW_NO_RANK = -1001, JW_ANY_TAG = -1002 };

/* Sends an array on the caller's device in the communicator. Between MPI ranks it may wait until
 * the receiver is waiting too, for this or for anything else; if that times out, the message still
 * goes. If x is in error, or cannot be computed, receiving it fails too. */
jw_status jw_comm_send(jw_comm comm, jw_array x, int to, int tag);

/* Waits for the sender's call, and gives an array with the dtype and shape that were sent. */
jw_array jw_comm_receive(jw_comm comm, int from, int tag);

jw_array jw_comm_exchange(jw_comm comm, jw_array x, int to, int from, int tag); /* both at once */

/* These do not wait. The transfers overlap with the work that you enqueue next. */
jw_request jw_comm_start_send(jw_comm comm, jw_array x, int to, int tag);
jw_request jw_comm_start_receive(jw_comm comm, int from, int tag);

bool jw_request_done(jw_request request); /* whether jw_request_wait would return at once */

/* Gives the array received, or none for a send, and frees the request unless it timed out. */
jw_array jw_request_wait(jw_request request);

/* A send still goes out, and a receive leaves its message for the next. */
jw_status jw_request_free(jw_request request);

/* Waits up to `seconds`, which may be 0 or INFINITY, for a message that jw_comm_receive would take,
 * and leaves it there. It is false if none came, and on error. `found` may be NULL. */
typedef struct {
    int from, tag;
    jw_dtype dtype; /* 0 if the sender's array was in error */
    jw_shape shape;
} jw_message;
bool jw_comm_probe(jw_comm comm, int from, int tag, double seconds, jw_message *found);

/* ---- Collectives --------------------------------------------------------------------------
 * Every rank makes the same calls in the same order. If they disagree, or one has a bad argument,
 * all get an error, and can go on to the next. A rank that is due no result gets none. */

jw_status jw_comm_barrier(jw_comm comm); /* waits for the ranks, not for their devices */

/* Only the root's x is looked at. Scattering cuts it as jw_composite_split does. */
jw_array jw_comm_broadcast(jw_comm comm, jw_array x, int root);
jw_array jw_comm_scatter(jw_comm comm, jw_array x, int axis, int root);

/* jw_concat of the ranks' arrays, whose lengths may differ along the axis. */
jw_array jw_comm_gather(jw_comm comm, jw_array x, int axis, int root);
jw_array jw_comm_all_gather(jw_comm comm, jw_array x, int axis);

/* Combines the ranks' arrays element by element, in the order of the ranks, by JW_COMBINE_ADD,
 * JW_COMBINE_MUL, JW_COMBINE_MIN or JW_COMBINE_MAX. The dtype stays, though f16 and bf16 accumulate
 * in f32. */
jw_array jw_comm_reduce(jw_comm comm, jw_array x, jw_combine how, int root);
jw_array jw_comm_all_reduce(jw_comm comm, jw_array x, jw_combine how);

/* Several arrays, in as few messages as they have dtypes. `results` may be `arrays`. */
jw_status jw_comm_all_reduce_many(jw_comm comm, size_t n, const jw_array *arrays, jw_combine how,
                                  jw_array *results);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
