/* cuFFT's batched transforms, as sums by the definition. */
#include <complex.h>
#include <cufftXt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "driver/memory.h"
#include "driver/stream.h"
#include "libraries/elements.h"

enum { MOST_HANDLES = 1 << 14, MOST_AXES = 3, WORK_BYTES = 1000 };

/* Strides count elements. Each axis is embedded in its own length. */
typedef struct {
    bool is_real;
    int64_t stride, distance;
} side;

typedef struct {
    tag tag;
    CUcontext context;
    CUstream stream;
    bool allocates, has_tables;
    void *work_area;
    cudaDataType part;
    int rank;
    int64_t lengths[MOST_AXES], batch, points;
    side input, output;
} fft_plan;

static fft_plan plans[MOST_HANDLES];
static int plan_count;

static fft_plan *plan_named(cufftHandle handle)
{
    RULE(handle >= 0 && handle < plan_count && plans[handle].tag == FFT_PLAN,
         "the plan is destroyed or no plan");
    require_current(plans[handle].context, "the plan");
    return &plans[handle];
}

static int64_t last_length(const fft_plan *self) { return self->lengths[self->rank - 1]; }

static int64_t row_of(const fft_plan *self, side of)
{
    bool is_half = !of.is_real && (self->input.is_real || self->output.is_real);
    return is_half ? last_length(self) / 2 + 1 : last_length(self);
}

static int64_t elements_of(const fft_plan *self, side of)
{
    return self->points / last_length(self) * row_of(self, of);
}

/* ---- Plans ---- */

cufftResult cufftCreate(cufftHandle *handle)
{
    CALL();
    RULE(plan_count < MOST_HANDLES, "so many plans are not simulated");
    CUcontext context = current_context();
    plans[ *handle = plan_count++] = (fft_plan){FFT_PLAN, context, context->legacy_stream, true};
    return CUFFT_SUCCESS;
}

/* The real one promises no wait, so work that is still queued finds the plan gone. */
cufftResult cufftDestroy(cufftHandle plan)
{
    CALL();
    fft_plan *self = plan_named(plan);
    self->tag = DESTROYED;
    await_context(self->context);
    return CUFFT_SUCCESS;
}

cufftResult cufftSetAutoAllocation(cufftHandle plan, int autoAllocate)
{
    CALL();
    plan_named(plan)->allocates = autoAllocate;
    return CUFFT_SUCCESS;
}

static void lay_out(const fft_plan *self, side *of, const long long *embedding)
{
    if (!embedding)
        *of = (side){of->is_real, 1, elements_of(self, *of)};
    for (int axis = 0; embedding && axis < self->rank; axis++)
        RULE(embedding[axis] == (axis < self->rank - 1 ? self->lengths[axis] : row_of(self, *of)),
             "padded axes are not simulated");
}

/* As on a GPU, they go by the default stream, and may arrive after the plan is made. */
static void receive_tables(void *plan) { plans[*(cufftHandle *)plan].has_tables = true; }

cufftResult cufftMakePlanMany64(cufftHandle plan, int rank, long long *n, long long *inembed,
                                long long istride, long long idist, long long *onembed,
                                long long ostride, long long odist, cufftType type, long long batch,
                                size_t *workSize)
{
    CALL();
    fft_plan *self = plan_named(plan);
    RULE(!self->allocates, "a plan would keep a work area of its own");
    RULE(rank >= 1 && rank <= MOST_AXES && batch >= 1, "a bad rank or batch");
    await_context(self->context); /* it loads kernels */
    self->part =
        type == CUFFT_Z2Z || type == CUFFT_D2Z || type == CUFFT_Z2D ? CUDA_R_64F : CUDA_R_32F;
    self->rank = rank;
    self->batch = batch;
    self->points = 1;
    for (int axis = 0; axis < rank; axis++)
        self->points *= self->lengths[axis] = n[axis];
    self->input = (side){type == CUFFT_R2C || type == CUFFT_D2Z, istride, idist};
    self->output = (side){type == CUFFT_C2R || type == CUFFT_Z2D, ostride, odist};
    lay_out(self, &self->input, inembed);
    lay_out(self, &self->output, onembed);
    submit(self->context->legacy_stream, __func__, receive_tables, &plan, sizeof plan);
    *workSize = WORK_BYTES;
    return CUFFT_SUCCESS;
}

cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream)
{
    CALL();
    plan_named(plan)->stream = stream_named(stream);
    RULE(plans[plan].stream->context == plans[plan].context, "the stream is another GPU's");
    return CUFFT_SUCCESS;
}

cufftResult cufftSetWorkArea(cufftHandle plan, void *workArea)
{
    CALL();
    plan_named(plan)->work_area = workArea;
    return CUFFT_SUCCESS;
}

/* ---- Transforms ---- */

typedef struct {
    const fft_plan *plan;
    char *input, *output;
    void *work_area;
    int direction;
} execution;

static size_t element_bytes(const fft_plan *self, side of)
{
    return (size_t)size_of(self->part) * (of.is_real ? 1 : 2);
}

static size_t bytes_of(const fft_plan *self, side of)
{
    int64_t last = (self->batch - 1) * of.distance + (elements_of(self, of) - 1) * of.stride;
    return (size_t)(last + 1) * element_bytes(self, of);
}

/* NULL for a point of the half that is left out. */
static char *element_at(const fft_plan *self, side of, char *origin, int64_t member, int64_t point)
{
    int64_t row = point / last_length(self), column = point % last_length(self);
    int64_t index = member * of.distance + (row * row_of(self, of) + column) * of.stride;
    return column < row_of(self, of) ? origin + (size_t)index * element_bytes(self, of) : NULL;
}

static int64_t opposite_of(const fft_plan *self, int64_t point)
{
    int64_t opposite = 0, step = 1;
    for (int axis = self->rank - 1; axis >= 0; step *= self->lengths[axis--]) {
        int64_t length = self->lengths[axis];
        opposite += (length - point / step % length) % length * step;
    }
    return opposite;
}

static double complex value_at(const fft_plan *self, const char *element)
{
    return CMPLX(load(self->part, element),
                 self->input.is_real ? 0 : load(self->part, element + size_of(self->part)));
}

static double complex read_point(const execution *work, int64_t member, int64_t point)
{
    const fft_plan *self = work->plan;
    const char *own = element_at(self, self->input, work->input, member, point);
    if (!self->output.is_real)
        return value_at(self, own);
    const char *other =
        element_at(self, self->input, work->input, member, opposite_of(self, point));
    double complex value = own ? value_at(self, own) : conj(value_at(self, other));
    RULE(!other || !(cabs(value - conj(value_at(self, other))) > 0), "the input is not Hermitian");
    return value;
}

static void transform_axis(double complex *values, int64_t points, int64_t length, int64_t step,
                           int direction)
{
    double complex *roots = allocate((size_t)length * sizeof *roots);
    double complex *sums = allocate((size_t)points * sizeof *sums);
    for (int64_t k = 0; k < length; k++)
        roots[k] = cexp(CMPLX(0, direction * 2 * M_PI * (double)k / (double)length));
    for (int64_t point = 0; point < points; point++)
        for (int64_t j = 0, k = point / step % length; j < length; j++)
            sums[point] += values[point + (j - k) * step] * roots[j * k % length];
    memcpy(values, sums, (size_t)points * sizeof *sums);
    free(roots);
    free(sums);
}

static void transform_member(const execution *work, int64_t member, double complex *values)
{
    const fft_plan *self = work->plan;
    for (int64_t point = 0; point < self->points; point++)
        values[point] = read_point(work, member, point);
    for (int64_t axis = self->rank - 1, step = 1; axis >= 0; step *= self->lengths[axis--])
        transform_axis(values, self->points, self->lengths[axis], step, work->direction);
    for (int64_t point = 0; point < self->points; point++) {
        char *element = element_at(self, self->output, work->output, member, point);
        if (element)
            store(self->part, element, creal(values[point]));
        if (element && !self->output.is_real)
            store(self->part, element + size_of(self->part), cimag(values[point]));
    }
}

/* It spoils all that the real one may. */
static void execute(void *details)
{
    const execution *work = details;
    const fft_plan *self = work->plan;
    RULE(self->tag == FFT_PLAN, "the plan was destroyed while work or a graph still used it");
    RULE(self->has_tables, "the plan ran before its tables had arrived");
    check_access(self->context, work->input, bytes_of(self, self->input));
    check_access(self->context, work->output, bytes_of(self, self->output));
    check_access(self->context, work->work_area, WORK_BYTES);
    memset(work->work_area, -1, WORK_BYTES);
    double complex *values = allocate((size_t)self->points * sizeof *values);
    for (int64_t member = 0; member < self->batch; member++)
        transform_member(work, member, values);
    free(values);
    if (self->output.is_real)
        memset(work->input, -1, bytes_of(self, self->input));
}

cufftResult cufftXtExec(cufftHandle plan, void *input, void *output, int direction)
{
    CALL();
    const fft_plan *self = plan_named(plan);
    RULE(self->rank > 0 && self->work_area, "the plan is not made, or has no work area");
    RULE(((uintptr_t)input | (uintptr_t)output) % (2 * (size_t)size_of(self->part)) == 0,
         "even reals must be aligned as complex numbers");
    RULE(input != output, "transforms in place are not simulated");
    direction = self->input.is_real    ? CUFFT_FORWARD
                : self->output.is_real ? CUFFT_INVERSE
                                       : direction;
    execution work = {self, input, output, self->work_area, direction};
    submit(self->stream, "cufftXtExec", execute, &work, sizeof work);
    return CUFFT_SUCCESS;
}
