/* Rings: pinned host memory through which one stream pipes bytes to another, in another process.
 *
 * Both ends cut a message into the same pieces. The hosts enqueue a piece as soon as it is safe to,
 * and the streams signal each other, so no host waits for a copy except to make room. */
#pragma once

#include "device/device.h"

enum { PIECES_IN_A_RING = 4 };

/* The counts are positions in the flow of bytes. Each has one writer, and a cache line. */
typedef struct {
    _Alignas(64) atomic_uint promised; /* the sending host has enqueued the filling */
    _Alignas(64) atomic_uint filled;
    _Alignas(64) atomic_uint drained;
    _Alignas(64) atomic_bool accepts_loans; /* the receiver can map the sender's device memory */
    _Alignas(64) char bytes[];
} ring_memory;

/* One end's view. */
typedef struct {
    ring_memory *memory;
    size_t capacity; /* a power of two */
    u64 position;
} ring;

size_t ring_piece(const ring *self, size_t bytes_left);

static inline char *ring_place(const ring *self)
{
    return self->memory->bytes + self->position % self->capacity;
}

/* For the sender. With a null `from` the piece takes up its room, but holds nothing. */
u64 ring_drained(const ring *self);
bool ring_has_room(const ring *self, size_t piece);
jw_status ring_put(ring *self, stream *on, size_t piece, const void *from);

/* For the receiver. Between the last two, enqueue the reading of the piece, if any. */
bool ring_is_promised(const ring *self, size_t piece);
bool ring_is_filled(const ring *self, size_t piece);
jw_status ring_await(const ring *self, stream *on, size_t piece);
jw_status ring_release(ring *self, stream *on, size_t piece);
