#include "device/cuda/streams.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/threads.h"
#include "device/cuda/capture.h"

static jw_status create_stream(stream *self, gpu_stream *state)
{
    TRY(bind_gpu(self->device));
    CUDA(cuStreamCreate, &state->handle, CU_STREAM_NON_BLOCKING);
    CUDA(cuEventCreate, &state->mark, CU_EVENT_DISABLE_TIMING);
    self->state = state;
    return JW_OK;
}

jw_status cuda_open_stream(stream *self)
{
    gpu_stream *state = calloc(1, sizeof *state);
    jw_status status = state ? create_stream(self, state) : fail_no_memory();
    if (status != JW_OK)
        free(state);
    return status;
}

void *cuda_native_stream(stream *self) { return handle_of(self); }

/* One that has failed will do no more. */
bool cuda_is_idle(stream *self)
{
    return bind_gpu(self->device) != JW_OK ||
           driver.cuStreamQuery(handle_of(self)) != CUDA_ERROR_NOT_READY;
}

jw_status cuda_wait(stream *self)
{
    TRY(bind_gpu(self->device));
    CUDA(cuStreamSynchronize, handle_of(self));
    return JW_OK;
}

jw_status await_library_uploads(const stream *self)
{
    TRY(bind_gpu(self->device));
    CUDA(cuStreamSynchronize, CU_STREAM_LEGACY);
    return JW_OK;
}

bool cuda_wait_until(stream *self, int64_t deadline)
{
    for (int64_t start = time_now(); !cuda_is_idle(self); pause_polling(start))
        if (time_now() >= deadline)
            return false;
    return true;
}

jw_status cuda_lead(stream *self, void *native_follower)
{
    CUevent event = ((gpu_stream *)self->state)->mark;
    TRY(bind_gpu(self->device));
    CUDA(cuEventRecord, event, handle_of(self));
    CUDA(cuStreamWaitEvent, native_follower, event, 0);
    return JW_OK;
}

jw_status cuda_follow(stream *self, stream *other) { return cuda_lead(other, handle_of(self)); }

static jw_status follow_context(stream *self)
{
    const gpu *state = self->device->state;
    TRY(bind_gpu(self->device));
    if (!driver.record_context) {
        CUresult result = driver.cuCtxSynchronize();
        return result == CUDA_SUCCESS ? JW_OK : driver_failure(result, "cuCtxSynchronize");
    }
    CUDA(record_context, state->context, state->all_work);
    CUDA(cuStreamWaitEvent, handle_of(self), state->all_work, 0);
    return JW_OK;
}

jw_status cuda_follow_everyone(stream *self)
{
    hold_off_captures();
    jw_status status = follow_context(self);
    allow_captures();
    return status;
}

static jw_status enqueue_call(stream *self, void (*call)(void *), void *context)
{
    TRY(bind_gpu(self->device));
    CUDA(cuLaunchHostFunc, handle_of(self), call, context);
    return JW_OK;
}

/* The driver starts a thread for the first. */
jw_status cuda_call_on_host(stream *self, void (*call)(void *), void *context)
{
    gpu *state = self->device->state;
    heritage callers;
    if (state->has_called_host)
        return enqueue_call(self, call, context);
    state->has_called_host = true;
    begin_starting_threads(&callers);
    jw_status status = enqueue_call(self, call, context);
    end_starting_threads(&callers);
    return status;
}

jw_status cuda_signal(stream *self, atomic_uint *count, u32 value)
{
    TRY(bind_gpu(self->device));
    CUDA(cuStreamWriteValue32, handle_of(self), (CUdeviceptr)count, value, 0);
    return JW_OK;
}

jw_status cuda_await_signal(stream *self, atomic_uint *count, u32 value)
{
    TRY(bind_gpu(self->device));
    CUDA(cuStreamWaitValue32, handle_of(self), (CUdeviceptr)count, value, CU_STREAM_WAIT_VALUE_GEQ);
    return JW_OK;
}

/* ---- Marks ---- */

jw_status cuda_place_mark(mark *self)
{
    TRY(bind_gpu(self->stream->device));
    if (!self->state)
        CUDA(cuEventCreate, (CUevent *)&self->state,
             self->kind == MARK_TIMED ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
    CUDA(cuEventRecord, self->state, handle_of(self->stream));
    return JW_OK;
}

jw_status cuda_follow_mark(stream *self, const mark *leader)
{
    TRY(bind_gpu(self->device));
    CUDA(cuStreamWaitEvent, handle_of(self), leader->state, 0);
    return JW_OK;
}

jw_status cuda_query_mark(const mark *self, bool *reached)
{
    TRY(bind_gpu(self->stream->device));
    CUresult result = driver.cuEventQuery(self->state);
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY)
        return driver_failure(result, "the work on a stream");
    *reached = result == CUDA_SUCCESS;
    return JW_OK;
}

jw_status cuda_await_mark(const mark *self)
{
    TRY(bind_gpu(self->stream->device));
    CUDA(cuEventSynchronize, self->state);
    return JW_OK;
}

/* A lap has the GPU to itself, so all its time is work. */
jw_status cuda_time_between(const mark *from, const mark *to, time_kind kind, double *seconds)
{
    float milliseconds;
    (void)kind;
    TRY(bind_gpu(to->stream->device));
    CUDA(elapsed_time, &milliseconds, from->state, to->state);
    *seconds = 1e-3 * milliseconds;
    return JW_OK;
}
