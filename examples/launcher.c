#include "launcher.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "arguments.h"

/* 0 if the flag is not there. */
static int take_workers_flag(int *argc, char **argv)
{
    static const char flag[] = "--workers";
    int kept = 1, workers = 0;
    for (int i = 1; i < *argc; i++) {
        const char *rest = strncmp(argv[i], flag, strlen(flag)) ? NULL : argv[i] + strlen(flag);
        if (rest && *rest == '=')
            workers = (int)parse_integer(flag, rest + 1, 1, 1024);
        else if (rest && !*rest)
            workers = (int)parse_integer(flag, ++i < *argc ? argv[i] : "", 1, 1024);
        else
            argv[kept++] = argv[i];
    }
    argv[ *argc = kept] = NULL;
    return workers;
}

/* ---- On a group's workers ----------------------------------------------------------------- */

typedef struct {
    jw_comm comm;
    rank_function *work;
} job;

static jw_status do_job(int rank, int size, void *context)
{
    const job *self = context;
    (void)rank, (void)size;
    self->work(self->comm);
    return jw_error();
}

static int run_on_workers(int count, rank_function *work)
{
    jw_group group = jw_group_new(count, NULL);
    job all = {jw_comm_from_group(group), work};
    if (jw_error() == JW_OK)
        jw_group_run(group, do_job, &all);
    jw_comm_free(all.comm);
    jw_group_free(group);
    return jw_error() == JW_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* ---- On MPI's ranks ----------------------------------------------------------------------- */

#ifdef WITH_MPI
#include <jitweld_mpi.h>

static void read_for_ranks(int argc, char **argv, argument_reader *read)
{
    if (take_workers_flag(&argc, argv))
        errx(EXIT_USAGE, "give either --workers or mpirun's -n, not both");
    read(argc, argv);
}

/* The others wait in MPI_Init for the first, so a mistake in the arguments is reported once. */
static int run_on_ranks(bool is_first, int argc, char **argv, argument_reader *read,
                        rank_function *work)
{
    int threading;
    if (is_first)
        read_for_ranks(argc, argv, read);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
    if (!is_first)
        read_for_ranks(argc, argv, read);

    jw_use(jw_mpi_device(MPI_COMM_WORLD));
    jw_comm comm = jw_comm_from_mpi(MPI_COMM_WORLD);
    if (jw_error() == JW_OK)
        work(comm);
    jw_comm_free(comm);
    MPI_Finalize();
    return jw_error() == JW_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
#else
#define run_on_ranks(...) (errx(EXIT_USAGE, "this was built without MPI; use --workers"), 0)
#endif

int launch(int argc, char **argv, argument_reader *read, rank_function *work)
{
    const char *rank = getenv("PMIX_RANK");
    rank = rank ? rank : getenv("PMI_RANK");
    if (rank)
        return run_on_ranks(strcmp(rank, "0") == 0, argc, argv, read, work);
    int workers = take_workers_flag(&argc, argv);
    read(argc, argv);
    return run_on_workers(workers ? workers : 2, work);
}
