/* Sending an array between two MPI ranks: by each transport, and by hand through pinned memory. */
#include <jitweld_mpi.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"
#include "report.h"

static const char usage[] =
    "usage: mpirun -n 2 bench-transfers [BYTES...]\n"
    "Prints the time of a message, in a stream of them and in a rally, as lines of JSON.\n"
    "The sizes are by default from 4 KiB to 256 MiB.\n";

enum { TRIALS = 7, MOST_BYTES = 256 << 20 };

typedef struct {
    const char *transport, *field;
    jw_comm comm; /* none for the way by hand */
} way;

static int rank;
static void *pinned;

static void send_by(const way *how, jw_array x)
{
    size_t bytes = (size_t)jw_size(x);
    if (how->comm.id) {
        jw_comm_send(how->comm, x, 1 - rank, 0);
        return;
    }
    jw_to_host(x, JW_U8, pinned, bytes);
    MPI_Send(pinned, (int)bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
}

static jw_array receive_by(const way *how, int64_t bytes)
{
    if (how->comm.id)
        return jw_comm_receive(how->comm, 1 - rank, 0);
    MPI_Recv(pinned, (int)bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return jw_from_host(JW_U8, jw_dims(bytes), pinned, (size_t)bytes);
}

/* Rank 0 sends them all, or in a rally each sends back what it got. It ends when both devices have
 * finished, and gives the last array that this rank held. */
static jw_array pass_messages(const way *how, jw_array x, int count, bool is_rally)
{
    jw_array held = jw_copy(x);
    for (int i = 0; i < count; i++)
        if (rank == (is_rally ? i % 2 : 0)) {
            send_by(how, held);
        } else {
            jw_release(held);
            held = receive_by(how, jw_size(x));
        }
    jw_sync();
    MPI_Barrier(MPI_COMM_WORLD);
    return held;
}

static double microseconds_a_message(const way *how, jw_array x, bool is_rally)
{
    int64_t fitting = MOST_BYTES / jw_size(x);
    int count = fitting > 200 ? 200 : fitting < 4 ? 4 : (int)fitting;
    double seconds[TRIALS];
    jw_scope scope = jw_begin();
    jw_array arrived = pass_messages(how, rank == 0 ? x : jw_zeros_like(x), count, is_rally);
    if (jw_item(jw_any(jw_ne(arrived, x), JW_ALL)) != 0)
        give_up("wrong result: %s changed the array", how->field);
    jw_end(scope);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int trial = 0; trial < TRIALS; trial++) {
        double start = now();
        jw_release(pass_messages(how, x, count, is_rally));
        seconds[trial] = (now() - start) / count;
    }
    give_up_on_error();
    return 1e6 * median(seconds, TRIALS);
}

static void compare(const way *ways, int64_t bytes)
{
    jw_array x = jw_randint(JW_U8, jw_dims(bytes), 0, 256, jw_seed(1));
    jw_eval(x);
    for (int is_rally = 0; is_rally <= 1; is_rally++) {
        if (rank == 0) {
            report_text("pattern", is_rally ? "rally" : "stream");
            report_integer("bytes", bytes);
        }
        for (const way *each = ways; each->field; each++) {
            double time = microseconds_a_message(each, x, is_rally);
            if (rank == 0)
                report_number(each->field, time);
        }
        if (rank == 0)
            report_end();
    }
    jw_release(x);
}

static _Noreturn void refuse(void)
{
    if (rank == 0)
        fputs(usage, stderr);
    MPI_Finalize();
    exit(2);
}

static int64_t size_given(const char *text)
{
    char *end;
    int64_t bytes = strtoll(text, &end, 10);
    if (*end || bytes < 1 || bytes > MOST_BYTES)
        refuse();
    return bytes;
}

int main(int argc, char **argv)
{
    int size;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size != 2)
        refuse();
    jw_configure("jit", "off"); /* a compiler would take a core from the ranks */
    jw_use(jw_mpi_device(MPI_COMM_WORLD));
    pinned = jw_pinned_new(jw_current_device(), MOST_BYTES);

    way ways[] = {{NULL, "by_hand_us"}, {"auto", "default_us"}, {"window", "window_us"},
                  {"mpi", "mpi_us"},    {"ipc", "ipc_us"},      {0}};
    for (way *each = ways + 1; each->field; each++) {
        if (strcmp(each->transport, "ipc") == 0 &&
            strcmp(jw_comm_transport(ways[1].comm, 1 - rank), "ipc") != 0) {
            each->field = NULL;
            break;
        }
        jw_configure("transport", each->transport);
        each->comm = jw_comm_from_mpi(MPI_COMM_WORLD);
    }
    give_up_on_error();
    for (int i = 1; i < argc; i++)
        compare(ways, size_given(argv[i]));
    for (int64_t bytes = 4096; argc == 1 && bytes <= MOST_BYTES; bytes *= 4)
        compare(ways, bytes);
    MPI_Finalize();
}
