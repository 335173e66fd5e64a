/* From a position in the domain to an offset in an array. contract.h describes an access. */
#pragma once

#include "kernels/cursor.h"

/* n / d, given inverse = floor(2^64 / d) + 1. The estimate is exact while n and d have 32 bits
 * (Lemire et al., 2019), and else at most one too large. */
INLINE position quotient(position n, position d, u64 inverse)
{
#if ON_GPU && POSITION_BITS == 32 /* in plain C, which the compiler can work out for constants */
    position q = (position)(((inverse >> 32) * n + (u32)((u64)(u32)inverse * n >> 32)) >> 32);
#elif ON_GPU
    position q = (position)__umul64hi(inverse, n);
#else
    position q = (position)(__extension__(unsigned __int128) inverse * n >> 64);
#endif
    return POSITION_BITS == 64 && q * d > n ? q - 1 : q;
}

typedef struct {
    position sum; /* of the digits' contributions */
    position run; /* how many indices from here on are one stride apart */
} reach;

/* An index below 0 has wrapped round, so it is larger than any length. */
INLINE position within_border(int rule, position index, u64 length_word)
{
    position length = (position)(length_word & ~REPEATS_ITS_ENDS);
    bool is_before = (offset)index < 0;
    if (rule == BORDER_EDGE)
        return lesser(is_before ? 0 : index, length - 1);
    if (rule == BORDER_WRAP)
        return lesser(lesser(index, index + length), index - length);
    position repeated = (position)(length_word / REPEATS_ITS_ENDS);
    index = is_before ? 0 - repeated - index : index;
    return lesser(index, 2 * length - 2 + repeated - index);
}

INLINE reach sum_digits(const u64 *word, int layout, int digits, position index)
{
    reach found = {0, WIDTH};
    UNROLL_IF_COMPILED
    for (int d = 0; d < digits; d++) {
        const u64 *radix = word + (layout & LAYOUT_BENT ? 3 : 1);
        position digit = index, run = WIDTH;
        if (d + 1 < digits) {
            index = quotient(index, (position)radix[0], radix[1]);
            digit -= index * (position)radix[0];
            run = (position)radix[0] - digit;
        }
        if (border_of(layout)) {
            position shifted = digit + (position)word[1],
                     length = (position)(word[2] & ~REPEATS_ITS_ENDS);
            run = shifted < length ? lesser(run, length - shifted) : 1;
            digit = within_border(border_of(layout), shifted, word[2]);
        }
        found.sum += digit * (position)word[0];
        if (layout & LAYOUT_ROLLED) {
            found.sum += digit >= (position)word[1] ? (position)word[2] : 0;
            run = digit >= (position)word[1] ? run : lesser(run, (position)word[1] - digit);
        }
        found.run = d == 0 ? run : found.run;
        word = radix + 2;
    }
    return found;
}

INLINE reach reach_column(const u64 *access, int layout, position column)
{
    const int shape = 15 | LAYOUT_BENT | LAYOUT_DENSE;
    reach straight = {column, WIDTH};
    if ((layout & shape) == (LAYOUT_COLUMN_DIGIT | LAYOUT_DENSE))
        return straight;
    return sum_digits(access + 1, layout, column_digits(layout), column);
}

INLINE position reach_row(const u64 *access, int layout, position row)
{
    const u64 *word = access + 1 + digit_words(layout, column_digits(layout));
    return sum_digits(word, layout, row_digits(layout), row).sum;
}

/* Whether the pack is one element repeated, or one vector. On the GPU, the layout alone tells;
 * an aligned vector may pass the array's end, so it is not used where the buffer ends there too. */
INLINE bool is_whole(int layout, spot here, reach first)
{
    if (ON_GPU || column_digits(layout) == 0)
        return layout & LAYOUT_ALIGNED;
    return layout & (LAYOUT_DENSE | LAYOUT_UNIFORM) && here.live == WIDTH && first.run >= WIDTH;
}

/* Whether every row's columns are one stride apart throughout. */
INLINE bool is_straight(int layout)
{
    return column_digits(layout) == 0 || (column_digits(layout) == 1 && !(layout & LAYOUT_BENT));
}

INLINE position column_stride(const u64 *access, int layout)
{
    return layout & LAYOUT_UNIFORM ? 0 : layout & LAYOUT_DENSE ? 1 : (position)access[1];
}

/* The offset of each lane of a pack. A dead lane repeats the first, unless it is sure to be inside
 * the array, as it is in a run of an inner digit. */
INLINE void lane_offsets(position *out, u32 lane_gap, const u64 *access, int layout, spot here)
{
    position row = reach_row(access, layout, here.row);
    reach first = reach_column(access, layout, here.column);
    bool is_one_run = (ON_GPU && layout & LAYOUT_ALIGNED) || first.run >= WIDTH;
    if (is_straight(layout) || (lane_gap == 1 && is_one_run)) {
        position stride = column_stride(access, layout);
        int inside = column_digits(layout) > 1 ? WIDTH : here.live;
        EACH_IN_PACK (l)
            out[l] = row + first.sum + (l < inside ? (u32)l * lane_gap * stride : 0);
    } else {
        EACH_IN_PACK (l) {
            position column = here.column + (l < here.live ? (u32)l * lane_gap : 0);
            out[l] = row + reach_column(access, layout, column).sum;
        }
    }
}
