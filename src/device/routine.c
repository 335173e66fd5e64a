#include "device/routine.h"

#include "base/error.h"

static u64 bytes_carried(const routine *work)
{
    u64 bytes = chunks_in(work) * sizeof(u64) + workers_for(work) * work->element_size;
    return work->count > CHUNK ? (bytes + 7) / 8 * 8 : 0;
}

static routine next_pass(routine work)
{
    work.input = carried_totals(&work);
    work.records = carried_records(&work);
    work.scratch = (char *)work.scratch + bytes_carried(&work);
    work.count = chunks_in(&work);
    return work;
}

static jw_status measure_scratch(stream *on, routine *work)
{
    if (work->kind == ROUTINE_SORT || work->kind == ROUTINE_SCAN)
        return on->device->backend->measure_scratch(on, work);
    for (routine pass = *work; pass.kind == ROUTINE_COMBINE && pass.count > CHUNK;
         pass.count = chunks_in(&pass))
        work->scratch_bytes += bytes_carried(&pass);
    return JW_OK;
}

static jw_status run_passes(stream *on, routine work)
{
    for (; work.kind == ROUTINE_COMBINE && work.count > CHUNK; work = next_pass(work))
        TRY(on->device->backend->run_routine(on, &work));
    return on->device->backend->run_routine(on, &work);
}

jw_status run_routine(stream *on, routine work)
{
    buffer *scratch;
    TRY(measure_scratch(on, &work));
    if (work.scratch_bytes == 0)
        return run_passes(on, work);
    TRY(buffer_new(on, work.scratch_bytes, &scratch));
    work.scratch = scratch->memory;
    jw_status status = run_passes(on, work);
    buffer_release(scratch);
    return status;
}
