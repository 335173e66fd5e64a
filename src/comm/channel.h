/* A channel carries letters to and from one other process, in order. Envelopes go by the wire, and
 * arrays through a ring each way. Whatever comes is taken in, wanted yet or not, so that no letter
 * holds up another. */
#pragma once

#include "comm/comm.h"
#include "comm/loans.h"
#include "comm/relay.h"

typedef struct {
    letter *queue; /* the first is under way */
    size_t moved;  /* of its array */
    ring ring;
    relay relay;
} flow;

typedef struct {
    endpoint *own;
    wire *wire;
    int peer;
    transport route; /* of what it sends */

    flow out;
    u64 posted, sent;
    bool is_announced;
    wire_transfer announcement;
    lender lender;

    flow in;
    bool discards; /* since nobody will receive any more */
    bool shares_gpu;
    borrower borrower;
} channel;

void channel_post(channel *self, letter *outgoing);
void channel_expect(channel *self, letter *announced); /* so far only an envelope */

/* These do what they can without waiting. After a failure they can be called again. */
jw_status channel_send(channel *self);
jw_status channel_receive(channel *self);

u64 channel_mileage(const channel *self); /* it grows when anything moves */

/* The end's streams must be idle, and the peer must have closed its borrower. */
void channel_close(channel *self);
