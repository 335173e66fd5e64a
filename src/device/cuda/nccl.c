#include "device/cuda/nccl.h"

#include <dlfcn.h>
#include <stdio.h>

#include "base/error.h"
#include "config.h"
#include "device/cuda/driver.h"

/* NCCL is not part of the toolkit, so the build does not ask for its header. These have been its
 * ABI since 2.7. A result of 0 is success, and datatype 0 is bytes. */
typedef int result;
static struct {
    const char *(*ncclGetErrorString)(result);
    result (*ncclGetUniqueId)(clique_name *);
    result (*ncclCommInitRank)(void **, int size, clique_name, int rank);
    result (*ncclCommGetAsyncError)(void *, result *);
    result (*ncclCommAbort)(void *);
    result (*ncclGroupStart)(void);
    result (*ncclGroupEnd)(void);
    result (*ncclSend)(void *memory, size_t count, int datatype, int rank, void *, CUstream);
    result (*ncclRecv)(void *memory, size_t count, int datatype, int rank, void *, CUstream);
} nccl;
static char problem[256];

#define LIBRARY "libnccl.so.2"

static void load_calls(void)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    library = library ? library : dlopen(CUDA_LIBRARY_DIR "/" LIBRARY, RTLD_NOW | RTLD_LOCAL);
#define LOADED(name) (*(void **)&nccl.name = dlsym(library, #name))
    if (!(library && LOADED(ncclGetErrorString) && LOADED(ncclGetUniqueId) &&
          LOADED(ncclCommInitRank) && LOADED(ncclCommGetAsyncError) && LOADED(ncclCommAbort) &&
          LOADED(ncclGroupStart) && LOADED(ncclGroupEnd) && LOADED(ncclSend) && LOADED(ncclRecv)))
        (void)snprintf(problem, sizeof problem, "%s", dlerror());
}

jw_status nccl_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_calls);
    return problem[0] ? fail(JW_ERR_DEVICE, "cannot load NCCL: %s", problem) : JW_OK;
}

static jw_status checked(result outcome, const char *task)
{
    return outcome == 0
               ? JW_OK
               : fail(JW_ERR_PEER, "NCCL failed %s: %s", task, nccl.ncclGetErrorString(outcome));
}

jw_status nccl_name(clique_name *name) { return checked(nccl.ncclGetUniqueId(name), "to start"); }

jw_status nccl_join(struct device *self, const clique_name *name, int rank, int size, void **clique)
{
    TRY(bind_gpu(self));
    return checked(nccl.ncclCommInitRank(clique, size, *name, rank), "to connect the ranks");
}

jw_status nccl_ship(stream *on, void *clique, const shipment *all, size_t count)
{
    result earlier = 0;
    TRY(bind_gpu(on->device));
    nccl.ncclCommGetAsyncError(clique, &earlier);
    TRY(checked(earlier, "in an earlier transfer"));
    result outcome = nccl.ncclGroupStart();
    for (const shipment *each = all; outcome == 0 && each < all + count; each++)
        outcome = (each->outgoing ? nccl.ncclSend : nccl.ncclRecv)(
            each->memory, each->bytes, 0, each->rank, clique, handle_of(on));
    result ended = nccl.ncclGroupEnd();
    return checked(outcome ? outcome : ended, "to start a transfer");
}

void nccl_quit(void *clique) { nccl.ncclCommAbort(clique); }
