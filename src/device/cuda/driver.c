#include "device/cuda/driver.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "device/cuda/cuda.h"

struct driver driver;

static int device_count, version;
static char problem[256];
static pid_t starter;

static const char *describe(CUresult result)
{
    const char *text = NULL;
    driver.cuGetErrorString(result, &text);
    return text ? text : "an unknown error";
}

jw_status driver_failure(CUresult result, const char *call)
{
    return fail(result == CUDA_ERROR_OUT_OF_MEMORY ? JW_ERR_MEMORY : JW_ERR_DEVICE, "%s failed: %s",
                call, describe(result));
}

static bool load_calls(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    bool found = library;
#define LOAD(name) found = found && (*(void **)&driver.name = dlsym(library, QUOTED(name)));
    DRIVER_CALLS(LOAD)
    found = found && (*(void **)&driver.elapsed_time = dlsym(library, "cuEventElapsedTime"));
    if (found)
        *(void **)&driver.cuGraphAddDependencies_v2 = dlsym(library, "cuGraphAddDependencies_v2");
    return found;
}

static void start_driver(void)
{
    bool complete = load_calls();
    if (!driver.cuDriverGetVersion) {
        (void)snprintf(problem, sizeof problem, "no usable NVIDIA driver (%s)", dlerror());
        return;
    }
    driver.cuDriverGetVersion(&version);
    if (!complete) {
        (void)snprintf(problem, sizeof problem,
                       "the NVIDIA driver is for CUDA %d.%d, and 12.0 is the oldest that serves",
                       version / 1000, version % 1000 / 10);
        warn("using no GPU: %s", problem);
        return;
    }
    starter = getpid();
    CUresult result = driver.cuInit(0);
    if (result == CUDA_SUCCESS)
        result = driver.cuDeviceGetCount(&device_count);
    if (result != CUDA_SUCCESS)
        (void)snprintf(problem, sizeof problem, "the NVIDIA driver says: %s", describe(result));
}

int cuda_device_count(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_driver);
    return device_count;
}

const char *cuda_problem(void) { return cuda_device_count() ? "" : problem; }

int cuda_driver_version(void)
{
    cuda_device_count();
    return version;
}

jw_status check_driver_is_ours(void)
{
    return starter == getpid()
               ? JW_OK
               : fail(JW_ERR_DEVICE, "this process is a fork of one that had started CUDA");
}

jw_status bind_gpu(const struct device *self)
{
    CUcontext wanted = ((const gpu *)self->state)->context, current;
    CUDA(cuCtxGetCurrent, &current);
    if (current != wanted)
        CUDA(cuCtxSetCurrent, wanted);
    return JW_OK;
}
