/* The gradient rules. They are written with ordinary operations, so gradients fuse, and can be
 * differentiated again. */
#pragma once

#include "ops/primitives.h"

/* One recorded step, y = f(operands), with handles that carry their history. */
typedef struct {
    derivation how;
    jw_array y, operands[3];
} step;

/* One operand's share of g, the cotangent of y; or none, if it has no share. The share may still
 * have y's shape and dtype where the operand was broadcast or promoted. */
jw_array pull_back(const step *s, int which, jw_array g);
jw_array through_elementwise(const step *s, int which, jw_array g);

/* g times a derivative. Where g is zero so is the product, even if the derivative is not finite:
 * that keeps the branch that jw_where did not take out of the gradient. */
jw_array scale(jw_array g, jw_array derivative);
