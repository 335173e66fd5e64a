/* Arguments for public calls, drawn from a fuzzer's input. Most are ordinary, and some are bad. */
#pragma once

#include "fuzzing.h"

enum { SLOTS = 8, MOST_IN_LIST = JW_MAX_RANK + 2 };

typedef struct {
    byte_view input;
    jw_array slots[SLOTS]; /* live, stale, none or error values */
    jw_array vast;         /* too large to compute, so only for views */
} caller;

int64_t any_integer(caller *self);
double any_real(caller *self);
int any_axis(caller *self);
int any_below(caller *self, int count); /* as a value of an enum; now and then it is `count` */
jw_dtype any_dtype(caller *self);
jw_shape any_shape(caller *self);
jw_axes any_axes(caller *self);
jw_window any_window(caller *self);

jw_array *any_slot(caller *self);
jw_array any_array(caller *self);
jw_array any_array_to_view(caller *self);

/* clang-format off */
typedef struct { size_t n; int at[MOST_IN_LIST]; } axis_list;
typedef struct { size_t n; jw_range at[MOST_IN_LIST]; } range_list;
typedef struct { size_t n; jw_array at[MOST_IN_LIST]; } array_list;
/* clang-format on */
axis_list any_axis_list(caller *self);
range_list any_range_list(caller *self);
array_list any_array_list(caller *self);
