/* The frame around every public call.
 *
 *     enter(__func__);
 *     return leave(work(...));
 *
 * Calls nest, so public functions compose. The outermost frame holds the graph lock, takes the
 * blame for errors, and releases every handle made inside it except the result. */
#pragma once

#include "graph/handle.h"

void enter(const char *function);
jw_array leave(jw_array result);
jw_status leave_status(jw_status status);

/* The error value for the thread's latest failure. */
jw_array failure(void);

/* Keeps a node's pin until the outermost call returns. Passes NULL on. */
node *temporary(node *pinned);

/* Hands one of the call's handles to the user's innermost scope, as `leave` does with its result.
 */
void deliver(jw_array result);

/* Runs slow work, such as reading a file, with the graph lock released. It may fail(), and must
 * make no public call. */
jw_status unlocked(jw_status (*work)(void *context), void *context);
