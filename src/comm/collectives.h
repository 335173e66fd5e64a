/* What gathering and reducing have in common. A null root stands for every rank. */
#pragma once

#include "comm/round.h"

/* x as it will be sent, with no history. */
jw_array plain_array(const collective *round, jw_array x);

jw_status check_root(const collective *round, const int *root);

static inline bool is_due_result(const collective *round, const int *root)
{
    return !root || *root == round->rank;
}

/* A step that takes x from each of the first ranks to the root. */
jw_status collect(collective *round, jw_array x, int senders, const int *root);

/* Ends the round and the public call. The result may be none. */
jw_array leave_round(collective *round, jw_status status, jw_array result);
