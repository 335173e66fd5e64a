#include "comm/relay.h"

#include <string.h>

#include "base/error.h"

/* Half a shared ring's, as a rank may have two for every other. */
enum { CAPACITY = 4 << 20 };

jw_status relay_open(relay *self, stream *user, ring *users_view)
{
    if (self->pinned)
        return JW_OK;
    TRY(host_buffer_new(user, sizeof(ring_memory) + CAPACITY, &self->pinned));
    memset(self->pinned->memory, 0, self->pinned->size);
    *users_view = self->view = (ring){self->pinned->memory, CAPACITY};
    return JW_OK;
}

void relay_close(relay *self)
{
    if (self->pinned)
        buffer_release(self->pinned);
}

static jw_status land(relay *self, wire *link)
{
    if (self->transfer.is_active)
        WIRE(link, test, &self->transfer);
    if (!self->transfer.is_active) {
        self->view.position += self->in_flight;
        self->in_flight = 0;
    }
    return JW_OK;
}

jw_status relay_out(relay *self, wire *link, int to)
{
    ring *view = &self->view;
    TRY(land(self, link));
    view->memory->drained = (u32)view->position;
    size_t piece = ring_piece(view, view->memory->filled - (u32)view->position);
    if (self->in_flight || piece == 0)
        return JW_OK;
    WIRE(link, send, to, WIRE_FREIGHT, ring_place(view), (int)piece, &self->transfer);
    self->in_flight = piece;
    return land(self, link);
}

static jw_status start_receiving(relay *self, wire *link, int from)
{
    int piece;
    WIRE(link, peek, from, WIRE_FREIGHT, &piece);
    if (piece == 0 || !ring_has_room(&self->view, (size_t)piece))
        return JW_OK;
    WIRE(link, receive, from, WIRE_FREIGHT, ring_place(&self->view), piece, &self->transfer);
    self->in_flight = (size_t)piece;
    return JW_OK;
}

jw_status relay_in(relay *self, wire *link, int from)
{
    if (!self->in_flight)
        TRY(start_receiving(self, link, from));
    TRY(land(self, link));
    self->view.memory->filled = (u32)self->view.position;
    self->view.memory->promised = (u32)self->view.position;
    return JW_OK;
}
