/* Loans: a rank lets another copy straight out of its device memory, by CUDA IPC.
 *
 * Mapping takes as long as copying 200 MiB, so the receiver keeps the latest buffers mapped, in
 * slots that the sender assigns. A loan takes up an empty piece of the ring, whose signals order
 * it, and which bounds the loans in flight. */
#pragma once

#include "comm/ring.h"

enum { LOAN_SLOTS = 16 };

/* What the envelope's note holds. */
typedef struct {
    int slot;
    bool is_new;
    memory_name name; /* if so */
} loan_ticket;

typedef struct {
    buffer *exported, *evicted;
    bool is_on_loan; /* so it holds a reference */
    u64 due;         /* the ring's position once the receiver has done with both */
} lent_buffer;

typedef struct {
    lent_buffer slots[LOAN_SLOTS];
} lender;

typedef struct {
    void *mapped[LOAN_SLOTS];
} borrower;

static inline size_t piece_for_loan(const ring *through) { return ring_piece(through, SIZE_MAX); }

/* The ring must have room, and the stream must be ready to read the buffer. */
jw_status lend_buffer(lender *self, buffer *values, ring *through, stream *on, loan_ticket *ticket);
void collect_loans(lender *self, const ring *through);

jw_status borrow_buffer(borrower *self, struct device *user, const loan_ticket *ticket,
                        const void **memory);

/* A borrower closes first. */
void borrower_close(borrower *self, struct device *user);
void lender_close(lender *self);
