/* Checking that all ranks make the same call. It is also a barrier between their hosts. */
#pragma once

#include "base/error.h"
#include "comm/round.h"

enum { CLAIM_BYTES = 264 };

/* What a rank says that it is doing. */
typedef struct {
    char text[CLAIM_BYTES]; /* or why it cannot */
    u64 digest;             /* of what the text leaves out */
    int rank;
    bool has_failed;
} claim;

claim claim_that(const char *format, ...) PRINTF_LIKE(1);

/* Fails on every rank if the texts differ, or if any rank's `so_far` is a failure, which must be
 * its latest. Otherwise it tells them all whether the digests are the same, unless that is null. */
jw_status agree(collective *round, jw_status so_far, claim mine, bool *same_digest);

static inline jw_status await_all(collective *round)
{
    return agree(round, JW_OK, claim_that("the next step"), NULL);
}
