#include "device/cuda/dnn.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "device/cuda/capture.h"
#include "device/cuda/dnn_plans.h"
#include "device/cuda/routines.h"
#include "device/cuda/streams.h"

void dnn_anticipate(void) { anticipate_library(&dnn_library); }

/* ---- A stream's plans ---- */

/* A batch measures all its calls before it runs the first, and must then find their plans. */
enum { KEPT_PLANS = 4 * MAX_REPLAYED };

typedef struct {
    convolution_shape shape;
    dnn_plan plan;
} kept_plan;

typedef struct dnn_session {
    dnn_handle handle;
    pthread_mutex_t lock; /* one thread may measure a call while another launches */
    u64 uses;
    struct {
        u64 hash, last_use; /* the second is 0 while the place is empty */
    } labels[KEPT_PLANS];
    kept_plan plans[KEPT_PLANS];
} dnn_session;

jw_status dnn_prepare(stream *self)
{
    if (!has_library(&dnn_library))
        return JW_OK;
    TRY(bind_gpu(self->device));
    dnn_session *session = calloc(1, sizeof *session);
    jw_status status = session ? dnn_open(&session->handle) : fail_no_memory();
    if (status != JW_OK || !session->handle) {
        free(session);
        return status;
    }
    pthread_mutex_init(&session->lock, NULL);
    ((gpu_stream *)self->state)->dnn = session;
    return JW_OK;
}

/* The shape's place, or else the one that has lain unused for longest. */
static int place_for(const dnn_session *self, const convolution_shape *shape, u64 hash,
                     bool *is_kept)
{
    int stalest = 0;
    for (int i = 0; i < KEPT_PLANS; i++) {
        *is_kept = self->labels[i].hash == hash && self->labels[i].last_use &&
                   memcmp(&self->plans[i].shape, shape, sizeof *shape) == 0;
        if (*is_kept)
            return i;
        stalest = self->labels[i].last_use < self->labels[stalest].last_use ? i : stalest;
    }
    return stalest;
}

/* cuDNN does not promise that a recorded graph can outlive a plan. Counting one that is dropped as
 * freed memory retires those graphs; see replay.c. */
static jw_status find_plan(dnn_session *self, stream *on, const convolution_shape *shape,
                           const dnn_plan **found)
{
    bool is_kept;
    u64 hash = XXH3_64bits(shape, sizeof *shape);
    int place = place_for(self, shape, hash, &is_kept);
    kept_plan *kept = &self->plans[place];
    if (!is_kept) {
        ((gpu *)on->device->state)->frees += kept->plan.descriptor != NULL;
        self->labels[place].last_use = 0;
        dnn_destroy_plan(&kept->plan);
        TRY(dnn_make_plan(self->handle, shape, &kept->plan));
        TRY(await_library_uploads(on));
        kept->shape = *shape;
    }
    self->labels[place].hash = hash;
    self->labels[place].last_use = ++self->uses;
    *found = &kept->plan;
    return JW_OK;
}

/* ---- Convolutions ---- */

/* Imported memory may start anywhere. It is copied, since another engine would give other bits. */
static size_t bytes_to_copy(const convolution *work, int which)
{
    size_t bytes = (size_t)array_in(&work->shape, which).size * dtypes[work->shape.dtype].size;
    return (uintptr_t)work->arrays[which] % DNN_ALIGNMENT == 0 ? 0 : bytes;
}

static size_t room_for(size_t bytes)
{
    const size_t workspace_alignment = 256;
    return shares_of(bytes, workspace_alignment) * workspace_alignment;
}

static jw_status run_aligned(stream *on, dnn_handle handle, const dnn_plan *plan, convolution work)
{
    for (int which = 0; which < 3; which++) {
        size_t bytes = bytes_to_copy(&work, which);
        if (bytes == 0)
            continue;
        TRY(on->device->backend->copy(on, work.workspace, work.arrays[which], bytes));
        work.arrays[which] = work.workspace;
        work.workspace = (char *)work.workspace + room_for(bytes);
    }
    return dnn_run_plan(handle, plan, &work, handle_of(on));
}

static dnn_session *session_for(stream *on, const convolution *work)
{
    return suits_library(&work->shape) ? ((gpu_stream *)on->state)->dnn : NULL;
}

jw_status dnn_measure_convolution(stream *self, const convolution *work, size_t *workspace_bytes)
{
    dnn_session *session = session_for(self, work);
    const dnn_plan *plan;
    routines_measure_convolution(work, workspace_bytes);
    if (!session)
        return JW_OK;
    TRY(bind_gpu(self->device));
    hold_off_captures(); /* making a plan may load kernels */
    pthread_mutex_lock(&session->lock);
    jw_status status = find_plan(session, self, &work->shape, &plan);
    if (status == JW_OK && plan->descriptor) {
        *workspace_bytes = plan->workspace_bytes;
        for (int which = 0; which < 3; which++)
            *workspace_bytes += room_for(bytes_to_copy(work, which));
    }
    pthread_mutex_unlock(&session->lock);
    allow_captures();
    return status;
}

jw_status dnn_convolve(stream *self, const convolution *work)
{
    dnn_session *session = session_for(self, work);
    const dnn_plan *plan;
    if (!session)
        return routines_convolve(self, work);
    TRY(bind_gpu(self->device));
    pthread_mutex_lock(&session->lock);
    jw_status status = find_plan(session, self, &work->shape, &plan);
    if (status == JW_OK)
        status = plan->descriptor ? run_aligned(self, session->handle, plan, *work)
                                  : routines_convolve(self, work);
    pthread_mutex_unlock(&session->lock);
    return status;
}
