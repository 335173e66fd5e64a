#include "device/cuda/cuda.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/threads.h"
#include "device/architecture.h"
#include "device/cuda/blas.h"
#include "device/cuda/capture.h"
#include "device/cuda/dnn.h"
#include "device/cuda/driver.h"
#include "device/cuda/fft.h"
#include "device/cuda/launch.h"
#include "device/cuda/replay.h"
#include "device/cuda/routines.h"
#include "device/cuda/sharing.h"
#include "device/cuda/solver.h"
#include "device/cuda/streams.h"
#include "device/toolchain.h"

static void *cuda_allocate(struct device *self, jw_pool kind, size_t bytes)
{
    const unsigned for_all_gpus = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
    CUdeviceptr memory;
    void *pinned;
    if (bind_gpu(self) != JW_OK)
        return NULL;
    if (kind == JW_POOL_PINNED)
        return driver.cuMemHostAlloc(&pinned, bytes, for_all_gpus) == CUDA_SUCCESS ? pinned : NULL;
    return driver.cuMemAlloc(&memory, bytes) == CUDA_SUCCESS ? (void *)memory : NULL;
}

static void cuda_release(stream *after, jw_pool kind, void *memory)
{
    if (cuda_wait(after) != JW_OK)
        return;
    ((gpu *)after->device->state)->frees += kind == JW_POOL_DEVICE;
    hold_off_captures();
    if (kind == JW_POOL_PINNED)
        driver.cuMemFreeHost(memory);
    else
        driver.cuMemFree((CUdeviceptr)memory);
    allow_captures();
}

/* A kernel that read from a bad address would kill the context. */
static jw_status cuda_check_address(struct device *self, const void *address)
{
    CUdeviceptr reached;
    TRY(bind_gpu(self));
    if (driver.cuPointerGetAttribute(&reached, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                     (CUdeviceptr)address) != CUDA_SUCCESS)
        return fail(JW_ERR_ARG, "%s cannot read the memory at %p", self->name, address);
    if (reached != (CUdeviceptr)address)
        return fail(JW_ERR_ARG,
                    "%s cannot read the memory at %p but at %p; pass the address that "
                    "cudaHostGetDevicePointer gives",
                    self->name, address, (void *)reached);
    return JW_OK;
}

static jw_status prepare_library(stream *self, library_set one)
{
    switch (one) {
    case LIBRARY_BLAS: return blas_prepare(self);
    case LIBRARY_ROUTINES: return routines_prepare(self);
    case LIBRARY_DNN: return dnn_prepare(self);
    case LIBRARY_FFT: return cuda_find_fft(NULL);
    default: return solver_prepare(self);
    }
}

static jw_status cuda_prepare(stream *self, library_set one)
{
    heritage callers;
    begin_starting_threads(&callers);
    hold_off_captures();
    jw_status status = prepare_library(self, one);
    status = status == JW_OK ? await_library_uploads(self) : status;
    allow_captures();
    end_starting_threads(&callers);
    return status;
}

static void cuda_anticipate(library_set libraries)
{
    if (libraries & LIBRARY_SOLVER)
        solver_anticipate();
    if (libraries & LIBRARY_DNN)
        dnn_anticipate();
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

static void unload_module(CUmodule module)
{
    hold_off_captures();
    driver.cuModuleUnload(module);
    allow_captures();
}

static jw_status cuda_load(struct device *self, byte_view binary, const char *name, void **kernel)
{
    CUmodule module;
    TRY(bind_gpu(self));
    hold_off_captures();
    CUresult result = driver.cuModuleLoadData(&module, binary.data);
    allow_captures();
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_OUT_OF_MEMORY) {
        const toolchain *tools = toolchain_for(self->target);
        return fail(JW_ERR_COMPILE, "a driver for CUDA %s refused %s code from %s (error %d)",
                    name_version(cuda_driver_version()).text, self->target,
                    tools ? tools->version : "NVRTC", (int)result);
    }
    if (result != CUDA_SUCCESS)
        return driver_failure(result, "cuModuleLoadData");
    result = driver.cuModuleGetFunction((CUfunction *)kernel, module, name);
    if (result == CUDA_SUCCESS)
        return JW_OK;
    unload_module(module);
    return driver_failure(result, "cuModuleGetFunction");
}

static void cuda_unload(struct device *self, void *kernel)
{
    CUmodule module;
    if (bind_gpu(self) == JW_OK && driver.cuFuncGetModule(&module, kernel) == CUDA_SUCCESS)
        unload_module(module);
}

static const backend cuda_backend = {
    .needs_pinned_memory = true,
    .streams_compete = true,
    .open_stream = cuda_open_stream,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .follow = cuda_follow,
    .launch = cuda_launch,
    .replay = cuda_replay,
    .forget = cuda_forget,
    .multiply = blas_multiply,
    .measure_scratch = routines_measure_scratch,
    .run_routine = routines_run,
    .measure_solver = cuda_measure_solver,
    .solve = cuda_solve,
    .attend = routines_attend,
    .measure_convolution = dnn_measure_convolution,
    .convolve = dnn_convolve,
    .fourier = &fft_engine,
    .anticipate = cuda_anticipate,
    .copy = cuda_copy,
    .call_on_host = cuda_call_on_host,
    .is_idle = cuda_is_idle,
    .signal = cuda_signal,
    .await_signal = cuda_await_signal,
    .place_mark = cuda_place_mark,
    .follow_mark = cuda_follow_mark,
    .time_between = cuda_time_between,
    .load = cuda_load,
    .unload = cuda_unload,
    .prepare = cuda_prepare,
    .upload = cuda_transfer,
    .download = cuda_transfer,
    .wait = cuda_wait,
    .wait_until = cuda_wait_until,
    .query_mark = cuda_query_mark,
    .await_mark = cuda_await_mark,
    .native_stream = cuda_native_stream,
    .check_address = cuda_check_address,
    .lead = cuda_lead,
    .follow_everyone = cuda_follow_everyone,
    .current_context = cuda_current_context,
    .restore_context = cuda_restore_context,
    .sharing = &cuda_sharing,
};

/* ---- Opening ---- */

static jw_status load_interpreters(struct device *self, gpu *state, const byte_buffer *cubins)
{
    for (interpreter_kind kind = 0; kind < GPU_INTERPRETERS; kind++) {
        CUfunction *kernel = &state->interpreters[kind];
        TRY(cuda_load(self, view_of(cubins[kind]), "jw_interpreter", (void **)kernel));
        CUDA(cuFuncSetAttribute, *kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
             ROOMY_SLOTS * GPU_SLOT_BYTES * GPU_THREADS);
    }
    return JW_OK;
}

/* The code is found first, so that a GPU which has none is not left with a context. */
static jw_status start_gpu(struct device *self, int ordinal, interpreter_finder *find,
                           byte_buffer *cubins)
{
    gpu *state = self->state;
    gpu_identity it;
    TRY(identify_gpu(ordinal, &it));
    CUDA(cuDeviceGetUuid, (CUuuid *)self->uuid, it.chip);
    state->architecture = it.architecture;
    state->overlaps_launches = it.architecture >= 90;
    (void)snprintf(self->name, sizeof self->name, "cuda:%d (%s)", ordinal, it.model);
    (void)snprintf(self->target, sizeof self->target, "%s", target_of(it.architecture).text);
    for (interpreter_kind kind = 0; kind < GPU_INTERPRETERS; kind++)
        TRY(find(self->target, kind, &cubins[kind]));
    CUDA(cuDevicePrimaryCtxRetain, &state->context, it.chip);
    TRY(load_interpreters(self, state, cubins));
    CUDA(cuEventCreate, &state->all_work, CU_EVENT_DISABLE_TIMING);
    return JW_OK;
}

static jw_status try_to_start(struct device *self, int ordinal, interpreter_finder *find)
{
    byte_buffer cubins[GPU_INTERPRETERS] = {0};
    void *programs_context = cuda_current_context();
    heritage callers;
    error_mute();
    begin_starting_threads(&callers);
    jw_status status = start_gpu(self, ordinal, find, cubins);
    end_starting_threads(&callers);
    error_unmute();
    for (interpreter_kind kind = 0; kind < GPU_INTERPRETERS; kind++)
        free(cubins[kind].data);
    if (status == JW_OK)
        return JW_OK;
    cuda_restore_context(programs_context);
    return status == JW_ERR_COMPILE ? explain_lack_of_code(ordinal) : error_raise_latest();
}

jw_status cuda_open(struct device *self, int ordinal, interpreter_finder *find)
{
    int count = cuda_device_count();
    if (count == 0)
        return fail(JW_ERR_DEVICE, "there is no GPU %d: %s", ordinal, cuda_problem());
    if (ordinal >= count)
        return fail(JW_ERR_DEVICE, "there is no GPU %d: this machine has %d", ordinal, count);
    TRY(check_driver_is_ours());
    self->backend = &cuda_backend;
    self->state = calloc(1, sizeof(gpu));
    jw_status status = self->state ? try_to_start(self, ordinal, find) : fail_no_memory();
    if (status != JW_OK)
        free(self->state);
    return status;
}
