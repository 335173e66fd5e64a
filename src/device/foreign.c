#include "device/foreign.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/fork.h"

typedef struct {
    buffer buffer;
    jw_release_callback *release;
    void *context;
} loan;

buffer *released_foreign;

jw_status buffer_over(stream *ready_on, const void *memory, size_t size, buffer **made)
{
    loan *self = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory();
    self->buffer =
        (buffer){(void *)memory, size, ready_on->device, .references = 1, .foreign = true};
    *made = &self->buffer;
    return buffer_will_write(*made, ready_on);
}

void buffer_when_done(buffer *self, jw_release_callback *release, void *context)
{
    ((loan *)self)->release = release;
    ((loan *)self)->context = context;
}

/* A stream that fails reads no more, and its thread will hear of it. */
static void await_readers(const buffer *self)
{
    error_mute();
    for (stream_set readers = self->users; readers && !is_forked_child();)
        self->device->backend->wait(next_stream(self->device, &readers));
    error_unmute();
}

void return_to_owners(buffer *released)
{
    for (loan *self; (self = (loan *)released); free(self)) {
        released = released->next_idle;
        await_readers(&self->buffer);
        if (self->release)
            self->release(self->context);
    }
}
