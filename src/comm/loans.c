#include "comm/loans.h"

#include "base/error.h"

_Static_assert(LOAN_SLOTS > 2 * PIECES_IN_A_RING, "the oldest slot's loan is always over");

static void end_loan(lent_buffer *self)
{
    if (self->evicted)
        self->evicted->exports--;
    if (self->is_on_loan)
        buffer_release(self->exported);
    self->evicted = NULL;
    self->is_on_loan = false;
}

void collect_loans(lender *self, const ring *through)
{
    u64 drained = ring_drained(through);
    for (lent_buffer *each = self->slots; each < self->slots + LOAN_SLOTS; each++)
        if (each->due <= drained)
            end_loan(each);
}

static lent_buffer *slot_for(lender *self, const buffer *values)
{
    lent_buffer *oldest = self->slots;
    for (lent_buffer *each = self->slots; each < self->slots + LOAN_SLOTS; each++) {
        if (each->exported == values)
            return each;
        oldest = each->due < oldest->due ? each : oldest;
    }
    return oldest;
}

jw_status lend_buffer(lender *self, buffer *values, ring *through, stream *on, loan_ticket *ticket)
{
    collect_loans(self, through);
    lent_buffer *slot = slot_for(self, values);
    *ticket = (loan_ticket){(int)(slot - self->slots), slot->exported != values};
    if (ticket->is_new)
        TRY(on->device->backend->sharing->name_memory(on->device, values->memory, &ticket->name));
    TRY(ring_put(through, on, piece_for_loan(through), NULL));
    if (ticket->is_new) {
        *slot = (lent_buffer){values, slot->exported};
        values->exports++;
    }
    values->references += !slot->is_on_loan;
    slot->is_on_loan = true;
    slot->due = through->position;
    return JW_OK;
}

void lender_close(lender *self)
{
    for (lent_buffer *each = self->slots; each < self->slots + LOAN_SLOTS; each++) {
        end_loan(each);
        if (each->exported)
            each->exported->exports--;
    }
}

static void unmap(void **mapped, struct device *user)
{
    if (*mapped)
        user->backend->sharing->unmap(user, *mapped);
    *mapped = NULL;
}

jw_status borrow_buffer(borrower *self, struct device *user, const loan_ticket *ticket,
                        const void **memory)
{
    void **mapped = &self->mapped[ticket->slot];
    if (ticket->is_new) {
        unmap(mapped, user);
        TRY(user->backend->sharing->map(user, &ticket->name, mapped));
    }
    *memory = *mapped;
    return JW_OK;
}

void borrower_close(borrower *self, struct device *user)
{
    for (int slot = 0; slot < LOAN_SLOTS; slot++)
        unmap(&self->mapped[slot], user);
}
