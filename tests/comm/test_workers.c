/* The cases on a group's workers:  test_comm_workers usual|huge WORKERS TRANSPORT... */
#include <stdlib.h>

#include "ranks.h"

static int workers;

typedef struct {
    jw_comm comm;
    const rank_case *which;
} trial;

static jw_status take_part(int rank, int size, void *context)
{
    const trial *self = context;
    if (jw_comm_rank(self->comm) != rank || jw_comm_size(self->comm) != size)
        return JW_ERR_ARG;
    return passes_on(self->comm, self->which) ? JW_OK : JW_ERR_ARG;
}

void run_on_every_rank(const rank_case *which)
{
    jw_group group = jw_group_new(workers, NULL);
    trial all = {jw_comm_from_group(group), which};
    jw_group_run(group, take_part, &all);
    jw_comm_free(all.comm);
    jw_group_free(group);
}

int main(int argc, char **argv)
{
    int status = argc > 3 ? EXIT_SUCCESS : EXIT_FAILURE;
    for (int i = 3; i < argc && status == EXIT_SUCCESS; i++)
        status = run_rank_cases(argv[1], workers = (int)strtol(argv[2], NULL, 10), argv[i]);
    return status;
}
