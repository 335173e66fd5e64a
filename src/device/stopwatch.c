#include "device/stopwatch.h"

#include "base/error.h"
#include "device/device.h"

static _Thread_local mark **recording;

void stopwatch_record(mark **laps) { recording = laps; }
bool stopwatch_is_recording(void) { return recording; }

jw_status lap_begin(stream *on)
{
    struct device *owner = on->device;
    if (owner->backend->streams_compete && owner->last_timed && owner->last_timed != on)
        TRY(owner->backend->follow(on, owner->last_timed));
    TRY(mark_stream(on, MARK_TIMED, recording));
    owner->last_timed = on;
    on->on_the_clock = true;
    return JW_OK;
}

static void drop_lap_begun(void)
{
    mark *start = *recording;
    *recording = start->next;
    start->next = NULL;
    marks_release(start);
}

/* The evaluation has happened, so a failure here only loses the lap. */
void lap_end(stream *on)
{
    on->on_the_clock = false;
    error_mute();
    if (mark_stream(on, MARK_TIMED, recording) != JW_OK)
        drop_lap_begun();
    error_unmute();
}

jw_status laps_total(const mark *reached, double *seconds)
{
    *seconds = 0;
    for (const mark *end = reached; end; end = end->next->next) {
        double lap;
        TRY(end->stream->device->backend->time_between(end->next, end, TIME_WORKED, &lap));
        *seconds += lap;
    }
    return JW_OK;
}
