/* How compiled code on a CPU streams a matrix (see is_streaming).
 *
 * A strip of one pack's width would take a single cache line from each row. So a block takes a band
 * of many strips, and makes its first sweep tile by tile, across the band and then down. Memory
 * sees a few rows being read from end to end, and each column is still folded from top to bottom.
 */
#pragma once

#include "kernels/cursor.h"

enum { BAND_TILE_ROWS = 8 };

typedef struct {
    position top, left, bottom, right;
    position next_top, next_left;
} band;

/* The host has chosen how many bands stand side by side. */
INLINE band band_of(const cursor *at, const u64 *word)
{
    position columns = (position)word[WORD_COLUMNS], bands = (position)word[WORD_ACROSS];
    position strips = ((columns + WIDTH - 1) / WIDTH + bands - 1) / bands, left = at->left * strips;
    band whole = {at->top, left, at->bottom, lesser(left + strips * WIDTH, columns), at->top, left};
    return whole;
}

/* Narrows the cursor to the next tile of this height. After the last it returns false, ready to
 * begin again. */
INLINE bool next_tile(cursor *at, band *whole, position height)
{
    if (whole->next_left >= whole->right) {
        whole->next_left = whole->left;
        whole->next_top += height;
    }
    if (whole->next_top >= whole->bottom) {
        whole->next_top = whole->top;
        return false;
    }
    at->top = whole->next_top;
    at->bottom = lesser(at->top + height, whole->bottom);
    at->left = whole->next_left;
    at->right = lesser(at->left + WIDTH, whole->right);
    whole->next_left += WIDTH;
    return true;
}

INLINE bool next_strip(cursor *at, band *whole)
{
    return next_tile(at, whole, whole->bottom - whole->top);
}

/* Between its tiles, a strip's totals wait on a shelf. Lanes count from the strip's address, since
 * a position might wrap, and the compiler would then move them one by one. */
INLINE void shelve(const cell *totals, cell *shelf, const cursor *at, const band *whole)
{
    shelf += at->left - whole->left;
    EACH_IN_PACK (l)
        shelf[l] = totals[l];
}

INLINE void unshelve(cell *totals, const cell *shelf, const cursor *at, const band *whole)
{
    shelf += at->left - whole->left;
    EACH_IN_PACK (l)
        totals[l] = shelf[l];
}

INLINE void unshelve_unless_first(cell *totals, const cell *shelf, const cursor *at,
                                  const band *whole)
{
    if (at->top > whole->top)
        unshelve(totals, shelf, at, whole);
}
