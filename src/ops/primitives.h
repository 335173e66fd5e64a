/* Operations on handles that the public ones and the gradient rules share, but users do not see.
 * Each has a gradient rule of its own. */
#pragma once

#include "ops/build.h"

/* Any op of the table, with promotion and broadcasting. */
jw_array elementwise(opcode op, const jw_array *operands);

/* Of a dtype of 32 or 64 bits. The result has length 1 along the axes, if it keeps them. */
jw_array fold(opcode op, jw_array x, axis_set axes, bool keep);

/* Each element's flat position. */
node *positions_in(const node *x);

/* Positions are in range, and repeat only along `repeating` of their axes. */
jw_array gather(jw_array positions, jw_array source, axis_set repeating);
jw_array scatter(opcode op, jw_array values, jw_array positions, jw_array target,
                 axis_set repeating);

/* Byte i of `order` names the axis of x that becomes axis i. */
jw_array permute(jw_array x, u64 order);

/* x with the ranges applied to its first axes. */
node *sliced(node *x, size_t n, const jw_range *ranges);
