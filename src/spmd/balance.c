#include "spmd/balance.h"

#include <math.h>
#include <stdbool.h>

/* A share of the mean. Measurements vary by about this much, so less is not worth a move. */
#define TOLERANCE 0.05

typedef struct {
    placed_load *items, *end;
    double *totals;
    int ranks, busiest, lightest;
} layout;

/* An item that leaves the busiest rank, perhaps for another that comes back. */
typedef struct {
    placed_load *out, *back;
    int to;
    double peak; /* the larger of the two ranks' totals afterwards */
} trade;

static void find_extremes(layout *self)
{
    for (int rank = 0; rank < self->ranks; rank++) {
        self->busiest = self->totals[rank] > self->totals[self->busiest] ? rank : self->busiest;
        self->lightest = self->totals[rank] < self->totals[self->lightest] ? rank : self->lightest;
    }
}

static double load_moved(trade what) { return what.out->load - (what.back ? what.back->load : 0); }

static void consider(const layout *self, trade *best, trade other)
{
    other.peak = fmax(self->totals[self->busiest] - load_moved(other),
                      self->totals[other.to] + load_moved(other));
    *best = other.peak < best->peak ? other : *best;
}

static void consider_moves(const layout *self, trade *best)
{
    for (placed_load *out = self->items; out < self->end; out++)
        if (out->rank == self->busiest)
            consider(self, best, (trade){out, NULL, self->lightest});
}

static void consider_swaps(const layout *self, trade *best)
{
    for (placed_load *out = self->items; out < self->end; out++)
        for (placed_load *back = self->items; out->rank == self->busiest && back < self->end;
             back++)
            if (back->rank != self->busiest)
                consider(self, best, (trade){out, back, back->rank});
}

static void make_trade(layout *self, trade what)
{
    self->totals[self->busiest] -= load_moved(what);
    self->totals[what.to] += load_moved(what);
    what.out->rank = what.to;
    if (what.back)
        what.back->rank = self->busiest;
}

/* A trade must gain a share of the mean item, which also ends the search. A swap is two moves, so
 * it comes second. */
static bool relieve_busiest(layout *self, double least_gain)
{
    trade best = {.peak = self->totals[self->busiest] - least_gain};
    consider_moves(self, &best);
    if (!best.out)
        consider_swaps(self, &best);
    if (best.out)
        make_trade(self, best);
    return best.out;
}

void balance(placed_load *items, size_t count, double *totals, int ranks)
{
    layout self = {items, items + count, totals, ranks};
    double mean = 0;
    for (int rank = 0; rank < ranks; rank++)
        totals[rank] = 0;
    for (const placed_load *each = items; each < self.end; each++) {
        totals[each->rank] += each->load;
        mean += each->load / ranks;
    }
    do
        find_extremes(&self);
    while (totals[self.busiest] > (1 + TOLERANCE) * mean &&
           relieve_busiest(&self, TOLERANCE * mean * ranks / (double)count));
}
