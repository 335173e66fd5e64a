/* The library jitweld_mpi: a wire made of MPI. MPI has several ABIs, so nothing else may name it.
 */
#include <jitweld_mpi.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

#include "comm/wire.h"
#include "config.h"

typedef struct {
    wire wire;
    MPI_Comm ranks, node; /* our own, which return their errors */
    MPI_Win window;
    int at_finalize; /* the key of an attribute of MPI_COMM_SELF */
    jw_comm user;    /* none once it is being freed */
} mpi_wire;

static MPI_Comm ranks_of(wire *self) { return ((mpi_wire *)self)->ranks; }

static wire_problem problem_of(int result)
{
    static _Thread_local char text[MPI_MAX_ERROR_STRING];
    int length;
    if (result == MPI_SUCCESS)
        return NULL;
    MPI_Error_string(result, text, &length);
    return text;
}

#define MPI(call, ...)                                               \
    do {                                                             \
        wire_problem problem_ = problem_of(MPI_##call(__VA_ARGS__)); \
        if (problem_)                                                \
            return problem_;                                         \
    } while (0)

/* ---- Calls that all ranks make ---- */

static wire_problem all_gather(wire *self, const void *mine, void *all, int bytes)
{
    return problem_of(MPI_Allgather(mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE, ranks_of(self)));
}

static wire_problem least_of(wire *self, int *value)
{
    return problem_of(MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_INT, MPI_MIN, ranks_of(self)));
}

/* Where its window does not fit, as in a container, Open MPI fails on one rank and hangs the rest.
 */
static wire_problem check_room_on(MPI_Comm node, size_t bytes)
{
    struct statvfs shared;
    int fits = statvfs("/dev/shm", &shared) != 0 || shared.f_bavail * shared.f_frsize > 2 * bytes;
    MPI(Allreduce, MPI_IN_PLACE, &fits, 1, MPI_INT, MPI_MIN, node);
    return fits ? NULL : "/dev/shm has too little room";
}

static wire_problem share(wire *base, size_t bytes, void **memory)
{
    mpi_wire *self = (mpi_wire *)base;
    MPI_Aint size = base->rank == base->node ? (MPI_Aint)bytes : 0;
    MPI_Win window;
    int unit;
    wire_problem problem = check_room_on(self->node, bytes);
    if (problem)
        return problem;
    MPI(Win_allocate_shared, size, 1, MPI_INFO_NULL, self->node, memory, &window);
    self->window = window;
    return problem_of(MPI_Win_shared_query(window, 0, &size, &unit, memory));
}

static void close_wire(wire *base)
{
    mpi_wire *self = (mpi_wire *)base;
    if (self->user.id) {
        self->user.id = 0;
        MPI_Comm_delete_attr(MPI_COMM_SELF, self->at_finalize);
    }
    if (self->at_finalize != MPI_KEYVAL_INVALID)
        MPI_Comm_free_keyval(&self->at_finalize);
    if (self->window != MPI_WIN_NULL)
        MPI_Win_free(&self->window);
    if (self->node != MPI_COMM_NULL)
        MPI_Comm_free(&self->node);
    if (self->ranks != MPI_COMM_NULL)
        MPI_Comm_free(&self->ranks);
    free(self);
}

/* ---- Calls that never wait ---- */

_Static_assert(sizeof(MPI_Request) <= sizeof(uint64_t), "a request fits a transfer");

static MPI_Request *request_in(wire_transfer *self) { return (MPI_Request *)&self->request; }

static wire_problem start_send(wire *self, int to, wire_lane lane, const void *from, int bytes,
                               wire_transfer *started)
{
    MPI(Isend, from, bytes, MPI_BYTE, to, (int)lane, ranks_of(self), request_in(started));
    started->is_active = true;
    return NULL;
}

static wire_problem start_receive(wire *self, int from, wire_lane lane, void *into, int most_bytes,
                                  wire_transfer *started)
{
    MPI(Irecv, into, most_bytes, MPI_BYTE, from == WIRE_ANYONE ? MPI_ANY_SOURCE : from, (int)lane,
        ranks_of(self), request_in(started));
    started->is_active = true;
    return NULL;
}

static wire_problem peek(wire *self, int from, wire_lane lane, int *bytes)
{
    MPI_Status status;
    int has_come;
    *bytes = 0;
    MPI(Iprobe, from, (int)lane, ranks_of(self), &has_come, &status);
    return has_come ? problem_of(MPI_Get_count(&status, MPI_BYTE, bytes)) : NULL;
}

static wire_problem test(wire *self, wire_transfer *active)
{
    int is_done;
    (void)self;
    MPI(Test, request_in(active), &is_done, MPI_STATUS_IGNORE);
    active->is_active = !is_done;
    return NULL;
}

/* ---- The public functions ---- */

static wire_problem check_usable(MPI_Comm ranks)
{
    int started, ended, is_inter;
    MPI(Initialized, &started);
    MPI(Finalized, &ended);
    if (!started || ended)
        return ended ? "MPI_Finalize has been called" : "call MPI_Init first";
    if (ranks == MPI_COMM_NULL)
        return "the communicator is MPI_COMM_NULL";
    MPI(Comm_test_inter, ranks, &is_inter);
    if (is_inter)
        return "an intercommunicator cannot be used";
    return strcmp(jw_version(), JITWELD_VERSION) == 0 ? NULL
                                                      : "jitweld_mpi " JITWELD_VERSION
                                                        " needs jitweld of the same version";
}

static wire_problem split_by_node(MPI_Comm ranks, MPI_Comm *node)
{
    return problem_of(MPI_Comm_split_type(ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, node));
}

static wire_problem find_place_on_node(MPI_Comm ranks, int *place)
{
    MPI_Comm node;
    wire_problem problem = check_usable(ranks);
    if (problem || (problem = split_by_node(ranks, &node)))
        return problem;
    MPI(Comm_rank, node, place);
    return problem_of(MPI_Comm_free(&node));
}

jw_device jw_mpi_device(MPI_Comm ranks)
{
    int place = 0;
    wire_problem problem = find_place_on_node(ranks, &place);
    if (problem) {
        jw_private_fail(__func__, JW_ERR_ARG, problem);
        return (jw_device){0};
    }
    return jw_private_device_in_turn(place);
}

static int free_at_finalize(MPI_Comm comm, int key, void *value, void *extra)
{
    mpi_wire *self = value;
    jw_comm user = self->user;
    (void)comm, (void)key, (void)extra;
    if (!user.id)
        return MPI_SUCCESS;
    self->user.id = 0;
    jw_comm_set_timeout(user, INFINITY); /* there will be no second try */
    jw_comm_free(user);
    return MPI_SUCCESS;
}

static wire_problem open_wire(mpi_wire *self, MPI_Comm ranks)
{
    MPI(Comm_dup, ranks, &self->ranks);
    MPI(Comm_set_errhandler, self->ranks, MPI_ERRORS_RETURN);
    MPI(Comm_rank, self->ranks, &self->wire.rank);
    MPI(Comm_size, self->ranks, &self->wire.size);
    wire_problem problem = split_by_node(self->ranks, &self->node);
    if (problem)
        return problem;
    self->wire.node = self->wire.rank;
    MPI(Bcast, &self->wire.node, 1, MPI_INT, 0, self->node);
    MPI(Comm_create_keyval, MPI_COMM_NULL_COPY_FN, free_at_finalize, &self->at_finalize, NULL);
    return NULL;
}

static mpi_wire *wire_new(void)
{
    static const wire calls = {.all_gather = all_gather,
                               .least_of = least_of,
                               .share = share,
                               .close = close_wire,
                               .send = start_send,
                               .receive = start_receive,
                               .peek = peek,
                               .test = test};
    mpi_wire *self = malloc(sizeof *self);
    if (self)
        *self = (mpi_wire){calls, MPI_COMM_NULL, MPI_COMM_NULL, MPI_WIN_NULL, MPI_KEYVAL_INVALID};
    return self;
}

static jw_comm no_comm(jw_status status, wire_problem problem)
{
    jw_private_fail("jw_comm_from_mpi", status, problem);
    return (jw_comm){0};
}

jw_comm jw_comm_from_mpi(MPI_Comm ranks)
{
    wire_problem problem = check_usable(ranks);
    if (problem)
        return no_comm(JW_ERR_ARG, problem);
    mpi_wire *self = wire_new();
    if (!self)
        return no_comm(JW_ERR_MEMORY, "out of host memory");
    if ((problem = open_wire(self, ranks))) {
        close_wire(&self->wire);
        return no_comm(JW_ERR_PEER, problem);
    }
    jw_comm made = jw_private_comm_over(&self->wire);
    if (made.id) {
        self->user = made;
        MPI_Comm_set_attr(MPI_COMM_SELF, self->at_finalize, self);
    }
    return made;
}
