/* The public functions that give an array, each called with arguments from a fuzzer's input. */
#pragma once

#include "arguments.h"

/* These cost nothing however large their result, and any part of it is cheap to compute. */
jw_array any_creation(caller *self);
jw_array any_view(caller *self);

jw_array any_elementwise(caller *self);
jw_array any_reduction(caller *self);
jw_array any_joining(caller *self);
jw_array any_indexing(caller *self);
jw_array any_sorting(caller *self);
jw_array any_product(caller *self);
