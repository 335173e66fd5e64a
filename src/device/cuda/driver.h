/* The CUDA driver, loaded on first need so that one binary runs on machines without it. */
#pragma once

#include <cuda.h>

#include "device/device.h"

/* cuda.h renames some of these to their current versions, which are then the symbols we load. */
/* clang-format off */
#define DRIVER_CALLS(X)                                                                            \
    X(cuDriverGetVersion) X(cuInit) X(cuGetErrorString) X(cuDeviceGetCount) X(cuDeviceGet)         \
    X(cuDeviceGetName) X(cuDeviceGetAttribute) X(cuDevicePrimaryCtxRetain) X(cuCtxGetCurrent)      \
    X(cuCtxSetCurrent) X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemcpyAsync)               \
    X(cuStreamCreate) X(cuStreamQuery) X(cuStreamSynchronize) X(cuStreamWaitEvent)                 \
    X(cuEventCreate) X(cuEventRecord) X(cuModuleLoadData) X(cuModuleGetFunction)                   \
    X(cuFuncSetAttribute) X(cuLaunchKernelEx) X(cuGraphCreate) X(cuGraphAddKernelNode)             \
    X(cuGraphInstantiateWithFlags) X(cuGraphLaunch) X(cuCtxSynchronize) X(cuPointerGetAttribute)   \
    X(cuGraphExecKernelNodeSetParams) X(cuGraphExecDestroy) X(cuGraphDestroy) X(cuMemFreeHost)     \
    X(cuEventQuery) X(cuEventSynchronize) X(cuLaunchHostFunc) X(cuStreamWriteValue32)              \
    X(cuStreamWaitValue32) X(cuCtxEnablePeerAccess) X(cuMemHostRegister) X(cuMemHostUnregister)    \
    X(cuIpcGetMemHandle) X(cuIpcOpenMemHandle) X(cuIpcCloseMemHandle) X(cuDeviceGetUuid)
/* clang-format on */

#define AS_POINTER(name) __typeof__(name) *(name);
extern struct driver {
    DRIVER_CALLS(AS_POINTER)
    AS_POINTER(cuGraphAddDependencies_v2)         /* null before CUDA 12.3 */
    __typeof__(cuEventElapsedTime) *elapsed_time; /* its first version, which every driver has */
} driver;

#define QUOTED_(name) #name
#define QUOTED(name) QUOTED_(name)

jw_status driver_failure(CUresult result, const char *call);

#define CUDA(call, ...)                                    \
    do {                                                   \
        CUresult result_ = driver.call(__VA_ARGS__);       \
        if (result_ != CUDA_SUCCESS)                       \
            return not_ok(driver_failure(result_, #call)); \
    } while (0)

typedef struct {
    CUcontext context;
    CUfunction interpreters[GPU_INTERPRETERS];
    bool overlaps_launches; /* a kernel may start while the one before it drains */
    u32 befriended;         /* other devices, as bits by their numbers */
} gpu;

typedef struct {
    CUstream handle;
    CUevent mark;
    void *blas;
} gpu_stream;

static inline CUstream handle_of(const stream *self)
{
    return ((const gpu_stream *)self->state)->handle;
}

/* Even counting the GPUs starts CUDA, which a forked child cannot use. */
jw_status check_driver_is_ours(void);

/* Makes the device's context the thread's. The program may have made another one current. */
jw_status bind_gpu(const struct device *self);
