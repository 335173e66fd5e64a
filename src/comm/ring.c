#include "comm/ring.h"

#include "base/error.h"

enum { PIECE_ALIGNMENT = 256 };

static u64 position_after(const ring *self, size_t piece)
{
    return self->position + (piece + PIECE_ALIGNMENT - 1) / PIECE_ALIGNMENT * PIECE_ALIGNMENT;
}

size_t ring_piece(const ring *self, size_t bytes_left)
{
    size_t to_the_end = self->capacity - self->position % self->capacity;
    size_t most = self->capacity / PIECES_IN_A_RING;
    most = to_the_end < most ? to_the_end : most;
    return bytes_left < most ? bytes_left : most;
}

u64 ring_drained(const ring *self)
{
    return self->position - (u32)((u32)self->position - self->memory->drained);
}

bool ring_has_room(const ring *self, size_t piece)
{
    return position_after(self, piece) - ring_drained(self) <= self->capacity;
}

jw_status ring_put(ring *self, stream *on, size_t piece, const void *from)
{
    u64 end = position_after(self, piece);
    if (from)
        TRY(on->device->backend->copy(on, ring_place(self), from, piece));
    TRY(on->device->backend->signal(on, &self->memory->filled, (u32)end));
    self->position = end;
    self->memory->promised = (u32)end;
    return JW_OK;
}

bool ring_is_promised(const ring *self, size_t piece)
{
    return has_reached(self->memory->promised, (u32)position_after(self, piece));
}

bool ring_is_filled(const ring *self, size_t piece)
{
    return has_reached(self->memory->filled, (u32)position_after(self, piece));
}

jw_status ring_await(const ring *self, stream *on, size_t piece)
{
    return on->device->backend->await_signal(on, &self->memory->filled,
                                             (u32)position_after(self, piece));
}

jw_status ring_release(ring *self, stream *on, size_t piece)
{
    u64 end = position_after(self, piece);
    TRY(on->device->backend->signal(on, &self->memory->drained, (u32)end));
    self->position = end;
    return JW_OK;
}
