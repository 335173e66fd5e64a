#pragma once

#include "comm/comm.h"

/* An array that this end can send: on its device, where a weak scalar is put. Else NULL. */
node *sendable(const endpoint *self, jw_array x);

/* Evaluates the array, and posts it. */
jw_status post_array(endpoint *self, node *array, int to, int tag, u64 *ticket);
