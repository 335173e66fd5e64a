/* The CUDA driver, loaded on first need so that one binary runs on machines without it. */
#pragma once

#include <cuda.h>

#include "device/device.h"

/* cuda.h renames some of these to their current versions, which are then the symbols we load. */
#define DRIVER_CALLS(X)                                                                           \
    X(cuInit)                                                                                     \
    X(cuDriverGetVersion)                                                                         \
    X(cuGetErrorString) X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName)                     \
        X(cuDeviceGetAttribute) X(cuDevicePrimaryCtxRetain) X(cuCtxGetCurrent) X(cuCtxSetCurrent) \
            X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemcpyAsync) X(cuStreamCreate)       \
                X(cuStreamQuery) X(cuStreamSynchronize) X(cuStreamWaitEvent) X(cuEventCreate)     \
                    X(cuEventRecord) X(cuModuleLoadData) X(cuModuleGetFunction)                   \
                        X(cuFuncSetAttribute) X(cuLaunchKernelEx)

#define AS_POINTER(name) __typeof__(name) *(name);
extern struct driver {
    DRIVER_CALLS(AS_POINTER)
} driver;

#define QUOTED_(name) #name
#define QUOTED(name) QUOTED_(name)

jw_status driver_failure(CUresult result, const char *call);

#define CUDA(call, ...)                              \
    do {                                             \
        CUresult result_ = driver.call(__VA_ARGS__); \
        if (result_ != CUDA_SUCCESS)                 \
            return driver_failure(result_, #call);   \
    } while (0)

typedef struct {
    CUcontext context;
    CUfunction interpreters[2]; /* with 32-bit cells, and with 64 */
    bool overlaps_launches;     /* a kernel may start while the one before it drains */
} gpu;

typedef struct {
    CUstream handle;
    CUevent mark;
    void *blas;
} gpu_stream;

/* Makes the device's context the thread's. The program may have made another one current. */
jw_status bind_gpu(const struct device *self);
