/* The fabric between processes. It has no thread of its own, since MPI may not allow one: letters
 * move while the rank is in a call. */
#pragma once

#include "comm/channel.h"

typedef struct rank_comm {
    comm comm;
    wire *wire;

    char *window; /* the node's rings, if it has any */
    size_t window_bytes;
    bool is_window_pinned;

    envelope arriving;
    wire_transfer listening;
    bool has_arrival;
    bool is_closing;
    int farewells; /* no envelope comes after the last */

    struct rank_comm *next; /* that is open */
    channel channels[];     /* by rank */
} rank_comm;

/* connect.c: chooses each channel's route, and sets up its rings. All the ranks call it, with null
 * if they have failed so far, and all succeed or fail. */
jw_status connect_ranks(rank_comm *self, wire *link);

/* Without the lock meanwhile: the least of all the ranks' values. */
jw_status least_among_ranks(wire *link, int *value);
