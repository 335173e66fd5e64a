#include "comm/agreement.h"

#include <stdarg.h>
#include <string.h>

/* All claims are the same if the least and the greatest are. */
typedef struct {
    claim least, greatest;
} spread;

_Static_assert(sizeof(spread) <= NOTE_BYTES, "a spread fits a note");

claim claim_that(const char *format, ...)
{
    claim self = {0};
    va_list values;
    va_start(values, format);
    (void)vsnprintf(self.text, sizeof self.text, format, values);
    va_end(values);
    return self;
}

static int compare(const claim *a, const claim *b)
{
    if (a->has_failed != b->has_failed)
        return a->has_failed - b->has_failed;
    int by_text = strcmp(a->text, b->text);
    return by_text ? by_text : (a->digest > b->digest) - (a->digest < b->digest);
}

/* The lowest rank speaks for its equals, so that every rank reports the same ones. */
static void keep_extreme(claim *kept, const claim *other, int direction)
{
    int order = compare(other, kept) * direction;
    if (order > 0 || (order == 0 && other->rank < kept->rank))
        *kept = *other;
}

/* With each pass a rank has heard of twice as many. To hear of one twice does no harm. */
static jw_status disseminate(collective *round, spread *known)
{
    for (int reach = 1; reach < round->size; reach *= 2) {
        spread heard;
        TRY(send_note(round, (round->rank + reach) % round->size, known, sizeof *known));
        TRY(receive_note(round, (round->rank + round->size - reach) % round->size, &heard,
                         sizeof heard));
        keep_extreme(&known->least, &heard.least, -1);
        keep_extreme(&known->greatest, &heard.greatest, 1);
    }
    return JW_OK;
}

static jw_status verdict_on(const spread *all)
{
    bool in_order = all->least.rank < all->greatest.rank;
    const claim *a = in_order ? &all->least : &all->greatest;
    const claim *b = in_order ? &all->greatest : &all->least;
    if (all->greatest.has_failed)
        return fail(JW_ERR_PEER, "rank %d failed: %s", all->greatest.rank, all->greatest.text);
    if (strcmp(a->text, b->text) != 0)
        return fail(JW_ERR_PEER, "the ranks disagree: rank %d has %s, but rank %d has %s", a->rank,
                    a->text, b->rank, b->text);
    return JW_OK;
}

jw_status agree(collective *round, jw_status so_far, claim mine, bool *same_digest)
{
    if (so_far != JW_OK)
        mine = claim_that("%s", error_latest());
    mine.rank = round->rank;
    mine.has_failed = so_far != JW_OK;
    spread all = {mine, mine};
    TRY(disseminate(round, &all));
    if (same_digest)
        *same_digest = all.least.digest == all.greatest.digest;
    jw_status status = so_far != JW_OK ? so_far : verdict_on(&all);
    round->all_know = status != JW_OK;
    return status;
}
