/* Checks that a computation gives the same bits interpreted, compiled, and in between. */
#pragma once

#include "support/tensor.h"

enum { MAX_RESULTS = 128 };

/* Builds and evaluates up to MAX_RESULTS arrays, the same ones at each call; returns how many. */
typedef size_t computation(const void *context, jw_array *results);

/* Sets the tier itself, so a test that uses it should begin with skip_unless_compiling(). */
void assert_tiers_agree(computation *compute, const void *context);

/* For tests that pick their own tier: one run on each device is enough. */
void skip_unless_compiling(void);
