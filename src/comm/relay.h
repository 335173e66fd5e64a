/* Relays. Ranks that share no memory each have a ring of their own, and MPI copies the sender's to
 * the receiver's. A relay is the receiver of the one and the sender of the other. */
#pragma once

#include "comm/ring.h"
#include "comm/wire.h"

typedef struct {
    buffer *pinned; /* the ring's memory; null until it is open */
    ring view;
    size_t in_flight;
    wire_transfer transfer;
} relay;

/* Makes the ring, and the stream's view of it, if that is not done yet. */
jw_status relay_open(relay *self, stream *user, ring *users_view);
void relay_close(relay *self);

/* These do what they can without waiting. */
jw_status relay_out(relay *self, wire *link, int to);
jw_status relay_in(relay *self, wire *link, int from);
