/* A collective's steps by NCCL. It only moves bytes, so the arithmetic, and with it every bit of a
 * result, is the same as by any other transport. */
#pragma once

#include "comm/round.h"

jw_status join_clique_if_due(collective *round);
jw_status trade_in_clique(collective *round); /* a step, whose outgoing arrays are stored */
