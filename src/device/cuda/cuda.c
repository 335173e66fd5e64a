#include "device/cuda/cuda.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "device/cuda/blas.h"
#include "device/cuda/driver.h"
#include "device/grid.h"
#include "device/toolchain.h"

static CUstream handle_of(const stream *self) { return ((const gpu_stream *)self->state)->handle; }

static jw_status create_stream(stream *self, gpu_stream *state)
{
    index_fault *fault;
    TRY(bind_gpu(self->device));
    CUDA(cuStreamCreate, &state->handle, CU_STREAM_NON_BLOCKING);
    CUDA(cuEventCreate, &state->mark, CU_EVENT_DISABLE_TIMING);
    CUDA(cuMemHostAlloc, (void **)&fault, sizeof *fault, CU_MEMHOSTALLOC_DEVICEMAP);
    *fault = (index_fault){0};
    self->fault = fault;
    self->state = state;
    return JW_OK;
}

static jw_status cuda_open_stream(stream *self)
{
    gpu_stream *state = calloc(1, sizeof *state);
    jw_status status = state ? create_stream(self, state) : fail_no_memory();
    if (status != JW_OK)
        free(state);
    return status;
}

static void *cuda_allocate(struct device *self, size_t bytes)
{
    CUdeviceptr memory;
    bool done = bind_gpu(self) == JW_OK && driver.cuMemAlloc(&memory, bytes) == CUDA_SUCCESS;
    return done ? (void *)memory : NULL;
}

static jw_status cuda_wait(stream *self)
{
    TRY(bind_gpu(self->device));
    CUDA(cuStreamSynchronize, handle_of(self));
    return JW_OK;
}

static void cuda_release(stream *after, void *memory)
{
    if (cuda_wait(after) == JW_OK)
        driver.cuMemFree((CUdeviceptr)memory);
}

static bool cuda_is_idle(stream *self)
{
    return driver.cuStreamQuery(handle_of(self)) == CUDA_SUCCESS;
}

static jw_status cuda_follow(stream *self, stream *other)
{
    CUevent mark = ((gpu_stream *)other->state)->mark;
    TRY(bind_gpu(self->device));
    CUDA(cuEventRecord, mark, handle_of(other));
    CUDA(cuStreamWaitEvent, handle_of(self), mark, 0);
    return JW_OK;
}

static jw_status cuda_copy(stream *self, void *to, const void *from, size_t bytes)
{
    TRY(bind_gpu(self->device));
    CUDA(cuMemcpyAsync, (CUdeviceptr)to, (CUdeviceptr)from, bytes, handle_of(self));
    return JW_OK;
}

/* The driver reads pageable memory before it returns, but the program's memory may be pinned. */
static jw_status cuda_transfer(stream *self, void *to, const void *from, size_t bytes)
{
    TRY(cuda_copy(self, to, from, bytes));
    return cuda_wait(self);
}

static unsigned shared_bytes(const launch *work)
{
    unsigned slots = work->kernel ? 0 : work->script->slots * GPU_SLOT_BYTES * GPU_THREADS;
    bool product = work->form.skeleton == SKELETON_PRODUCT;
    unsigned staging = product ? GPU_PRODUCT_BYTES << (work->script->steps[0].type >= TYPE_i64) : 0;
    return slots > staging ? slots : staging;
}

static u64 blocks_of(const launch *work)
{
    kernel_form form = work->form;
    u64 lanes =
        work->kernel ? (u64)form.packs * GPU_WIDTH : (u64)GPU_SLOT_BYTES / (form.wide ? 8U : 4U);
    block_shape block = {form.group, GPU_THREADS / (u64)form.group,
                         GPU_WIDTH,  lanes * GPU_THREADS,
                         GPU_TILE,   GPU_TILE};
    return count_blocks(form.skeleton, block, work->words);
}

static jw_status cuda_launch(stream *self, const launch *work)
{
    const gpu *state = self->device->state;
    u64 blocks = blocks_of(work);
    if (blocks > INT32_MAX)
        return fail(JW_ERR_LIMIT, "a kernel would need %lu blocks; a GPU takes 2^31 - 1", blocks);
    CUlaunchAttribute overlap = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                 .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {
        .gridDimX = (unsigned)blocks,
        .gridDimY = 1,
        .gridDimZ = 1,
        .blockDimX = work->form.skeleton == SKELETON_PRODUCT ? GPU_PRODUCT_THREADS : GPU_THREADS,
        .blockDimY = 1,
        .blockDimZ = 1,
        .sharedMemBytes = shared_bytes(work),
        .hStream = handle_of(self),
        .attrs = &overlap,
        .numAttrs = state->overlaps_launches,
    };
    void *arguments[] = {work->words, (void *)work->script};
    CUfunction kernel = work->kernel ? work->kernel : state->interpreters[work->form.wide];
    TRY(bind_gpu(self->device));
    CUDA(cuLaunchKernelEx, &config, kernel, arguments, NULL);
    return JW_OK;
}

static jw_status cuda_load(struct device *self, byte_view binary, const char *name, void **kernel)
{
    CUmodule module;
    TRY(bind_gpu(self));
    CUresult result = driver.cuModuleLoadData(&module, binary.data);
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_OUT_OF_MEMORY) {
        const toolchain *tools = toolchain_for(self->target);
        return fail(JW_ERR_COMPILE, "a driver for CUDA %d.%d refused %s code from %s (error %d)",
                    cuda_driver_version() / 1000, cuda_driver_version() % 1000 / 10, self->target,
                    tools ? tools->version : "NVRTC", (int)result);
    }
    if (result != CUDA_SUCCESS)
        return driver_failure(result, "cuModuleLoadData");
    CUDA(cuModuleGetFunction, (CUfunction *)kernel, module, name);
    return JW_OK;
}

static const backend cuda_backend = {
    .open_stream = cuda_open_stream,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .follow = cuda_follow,
    .launch = cuda_launch,
    .multiply = blas_multiply,
    .copy = cuda_copy,
    .is_idle = cuda_is_idle,
    .load = cuda_load,
    .prepare_multiply = blas_prepare,
    .upload = cuda_transfer,
    .download = cuda_transfer,
    .wait = cuda_wait,
};

static jw_status load_interpreter(struct device *self, bool wide, interpreter_finder *find)
{
    CUfunction *kernel = &((gpu *)self->state)->interpreters[wide];
    byte_buffer cubin;
    TRY(find(self->target, wide, &cubin));
    jw_status status = cuda_load(self, view_of(cubin), "jw_interpreter", (void **)kernel);
    free(cubin.data);
    TRY(status);
    CUDA(cuFuncSetAttribute, *kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
         MAX_SLOTS * GPU_SLOT_BYTES * GPU_THREADS);
    return JW_OK;
}

static jw_status start_gpu(struct device *self, gpu *state, int ordinal, interpreter_finder *find)
{
    CUdevice chip;
    char model[64];
    int major, minor;
    CUDA(cuDeviceGet, &chip, ordinal);
    CUDA(cuDeviceGetName, model, sizeof model, chip);
    CUDA(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, chip);
    CUDA(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, chip);
    CUDA(cuDevicePrimaryCtxRetain, &state->context, chip);
    state->overlaps_launches = major >= 9;
    self->backend = &cuda_backend;
    self->state = state;
    (void)snprintf(self->name, sizeof self->name, "cuda:%d (%s)", ordinal, model);
    (void)snprintf(self->target, sizeof self->target, "sm_%d%d", major % 100, minor % 10);
    TRY(load_interpreter(self, false, find));
    return load_interpreter(self, true, find);
}

jw_status cuda_open(struct device *self, int ordinal, interpreter_finder *find)
{
    int count = cuda_device_count();
    if (count == 0)
        return fail(JW_ERR_DEVICE, "there is no GPU %d: %s", ordinal, cuda_problem());
    if (ordinal >= count)
        return fail(JW_ERR_DEVICE, "there is no GPU %d: this machine has %d", ordinal, count);
    gpu *state = calloc(1, sizeof *state);
    jw_status status = state ? start_gpu(self, state, ordinal, find) : fail_no_memory();
    if (status != JW_OK)
        free(state);
    return status;
}
