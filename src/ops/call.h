/* The frame around every public call.
 *
 *     enter(__func__);
 *     return leave(work(...));
 *
 * Calls nest, so public functions compose. The outermost frame holds the graph lock, takes the
 * blame for errors, and releases every handle made inside it except the result. */
#pragma once

#include <jitweld.h>

void enter(const char *function);
jw_array leave(jw_array result);
jw_status leave_status(jw_status status);

/* The error value for a failure that fail() has raised. */
jw_array error_value(jw_status status);

/* Runs slow work, such as reading a file, with the graph lock released. It may fail(), and must
 * make no public call. */
jw_status unlocked(jw_status (*work)(void *context), void *context);
