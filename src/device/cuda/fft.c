#include "device/cuda/fft.h"

#include <cufftXt.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/shape.h"
#include "base/threads.h"
#include "device/cuda/capture.h"
#include "device/cuda/cuda.h"
#include "device/cuda/streams.h"

/* ---- Loading ---- */

/* clang-format off */
#define FFT_CALLS(X)                                                               \
    X(cufftCreate) X(cufftDestroy) X(cufftSetAutoAllocation) X(cufftMakePlanMany64) \
    X(cufftSetStream) X(cufftSetWorkArea) X(cufftXtExec)
/* clang-format on */

static struct {
    FFT_CALLS(AS_POINTER)
} fft;

/* Only some shortages of memory are reported as such. */
static jw_status outcome(cufftResult result, const char *call)
{
    if (result == CUFFT_SUCCESS)
        return JW_OK;
    if (result == CUFFT_ALLOC_FAILED)
        return fail(JW_ERR_MEMORY, "cuFFT is out of memory");
    return fail(JW_ERR_DEVICE, "%s failed with cuFFT's error %d%s", call, (int)result,
                result == CUFFT_INTERNAL_ERROR ? "; the GPU may be out of memory" : "");
}

#define FFT(call, ...) TRY(outcome(fft.call(__VA_ARGS__), #call))

static bool bind_calls(void *handle)
{
#define BOUND(name) BINDS(fft, name) &&
    return FFT_CALLS(BOUND) true;
}

static gpu_library library =
    GPU_LIBRARY(.file = "libcufft.so." QUOTED(CUFFT_VER_MAJOR), .bind = bind_calls,
                .complaint = "Fourier transforms on a GPU need cuFFT", .cure = FROM_THE_TOOLKIT);

jw_status cuda_find_fft(const char **path) { return find_library(&library, path); }

/* ---- Plans ---- */

typedef struct {
    cufftHandle handle;
    size_t workspace_bytes;
} fft_plan;

static cufftType type_for(const fourier_shape *shape)
{
    static const cufftType types[][2] = {[COMPLEX_TO_COMPLEX] = {CUFFT_C2C, CUFFT_Z2Z},
                                         [REAL_TO_COMPLEX] = {CUFFT_R2C, CUFFT_D2Z},
                                         [COMPLEX_TO_REAL] = {CUFFT_C2R, CUFFT_Z2D}};
    return types[shape->kind][shape->dtype == JW_F64];
}

/* A batch whose members lie one after another is cuFFT's basic layout, which is its fastest. The
 * plan's workspace comes from our pool, so that a kept plan holds only its tables. */
static jw_status describe_plan(fft_plan *self, const fourier_shape *shape)
{
    long long lengths[MAX_FOURIER_RANK], spectrum[MAX_FOURIER_RANK];
    for (i64 axis = 0; axis < shape->rank; axis++) {
        lengths[axis] = shape->lengths[axis];
        spectrum[axis] = spectrum_along(shape, axis);
    }
    long long *input = shape->kind == REAL_TO_COMPLEX ? lengths : spectrum;
    long long *output = shape->kind == COMPLEX_TO_REAL ? lengths : spectrum;
    if (shape->inner == 1)
        input = output = NULL;
    FFT(cufftSetAutoAllocation, self->handle, false);
    FFT(cufftMakePlanMany64, self->handle, (int)shape->rank, lengths, input, shape->inner, 1,
        output, shape->inner, 1, type_for(shape), shape->outer * shape->inner,
        &self->workspace_bytes);
    return JW_OK;
}

static jw_status create_plan(fft_plan *self, const stream *on, const fourier_shape *shape)
{
    FFT(cufftCreate, &self->handle);
    jw_status status = describe_plan(self, shape);
    status = status == JW_OK ? await_library_uploads(on) : status;
    if (status != JW_OK)
        fft.cufftDestroy(self->handle);
    return status;
}

/* cuFFT loads kernels here. Its link-time optimisation stays off, as it is by default, but the
 * driver compiles those kernels that cuFFT has only as PTX. Nothing avoids that wait: any stand-in
 * would give other bits. */
static jw_status fft_make_plan(stream *self, const fourier_shape *shape, void **plan)
{
    if (handle_of(self) == ((gpu *)self->device->state)->capture_stream)
        return fail(JW_ERR_BUSY, "a transform has lost its plan, and cannot be recorded");
    TRY(bind_gpu(self->device));
    fft_plan *made = calloc(1, sizeof *made);
    if (!made)
        return fail_no_memory();
    heritage callers;
    begin_starting_threads(&callers);
    hold_off_captures();
    jw_status status = create_plan(made, self, shape);
    allow_captures();
    end_starting_threads(&callers);
    if (status != JW_OK)
        free(made);
    else
        *plan = made;
    return status;
}

/* Its tables are memory that goes back to the driver. Counting that retires each recorded graph
 * that might read them; see replay.c. */
static void fft_drop_plan(stream *self, void *plan)
{
    if (cuda_wait(self) == JW_OK) {
        ((gpu *)self->device->state)->frees++;
        hold_off_captures();
        fft.cufftDestroy(((fft_plan *)plan)->handle);
        allow_captures();
    }
    free(plan);
}

/* ---- Transforms ---- */

/* cuFFT overwrites what it turns into reals, and wants even reals aligned as complex numbers. */
static size_t bytes_to_copy(const fourier *work)
{
    bool is_aligned = (uintptr_t)work->input % (2 * dtypes[work->shape.dtype].size) == 0;
    return is_aligned && work->shape.kind != COMPLEX_TO_REAL ? 0 : input_bytes_of(&work->shape);
}

static size_t start_of_copy(const fft_plan *plan)
{
    const i64 alignment = 256;
    return (size_t)(ceil_div((i64)plan->workspace_bytes, alignment) * alignment);
}

static size_t fft_measure(const void *plan, const fourier *work)
{
    return start_of_copy(plan) + bytes_to_copy(work);
}

static jw_status fft_run(stream *self, const void *plan, const fourier *work)
{
    const fft_plan *own = plan;
    void *input = (void *)work->input;
    TRY(bind_gpu(self->device));
    if (bytes_to_copy(work) > 0) {
        input = (char *)work->workspace + start_of_copy(own);
        TRY(self->device->backend->copy(self, input, work->input, bytes_to_copy(work)));
    }
    FFT(cufftSetStream, own->handle, handle_of(self));
    if (own->workspace_bytes > 0)
        FFT(cufftSetWorkArea, own->handle, work->workspace);
    FFT(cufftXtExec, own->handle, input, work->output,
        work->is_inverse ? CUFFT_INVERSE : CUFFT_FORWARD);
    return JW_OK;
}

const fourier_engine fft_engine = {fft_make_plan, fft_drop_plan, fft_measure, fft_run};
