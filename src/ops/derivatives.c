/* The gradient rules of the element-wise ops. */
#include <math.h>

#include "ops/rules.h"

static const jw_array none = {0};

jw_array scale(jw_array g, jw_array derivative)
{
    return elementwise(OP_scale, (jw_array[]){g, derivative});
}

static jw_array unary_derivative(opcode op, jw_array x, jw_array y)
{
    switch (op) {
    case OP_abs: return jw_sign(x);
    case OP_square: return jw_mul(2, x);
    case OP_reciprocal: return jw_neg(jw_square(y));
    case OP_sqrt: return jw_div(0.5, y);
    case OP_rsqrt: return jw_div(jw_mul(-0.5, y), x);
    case OP_exp: return y;
    case OP_expm1: return jw_add(y, 1);
    case OP_log: return jw_reciprocal(x);
    case OP_log1p: return jw_reciprocal(jw_add(x, 1));
    case OP_log2: return jw_div(M_LOG2E, x);
    case OP_log10: return jw_div(M_LOG10E, x);
    case OP_sin: return jw_cos(x);
    case OP_cos: return jw_neg(jw_sin(x));
    case OP_tan: return jw_add(1, jw_square(y));
    case OP_asin: return jw_rsqrt(jw_sub(1, jw_square(x)));
    case OP_acos: return jw_neg(jw_rsqrt(jw_sub(1, jw_square(x))));
    case OP_atan: return jw_reciprocal(jw_add(1, jw_square(x)));
    case OP_sinh: return jw_cosh(x);
    case OP_cosh: return jw_sinh(x);
    case OP_tanh: return jw_sub(1, jw_square(y));
    case OP_asinh: return jw_reciprocal(jw_hypot(x, 1));
    case OP_acosh: return jw_rsqrt(jw_sub(jw_square(x), 1));
    case OP_atanh: return jw_reciprocal(jw_sub(1, jw_square(x)));
    case OP_erf: return jw_mul(M_2_SQRTPI, jw_exp(jw_neg(jw_square(x))));
    case OP_sigmoid: return jw_mul(y, jw_sub(1, y));
    default: return none; /* a step function */
    }
}

/* x^y is constant in x where y is 0, and in y where x is 0. */
static jw_array power_derivative(jw_array base, jw_array exponent, jw_array y, int which)
{
    if (which == 0)
        return jw_where(jw_eq(exponent, 0), 0,
                        jw_mul(exponent, jw_pow(base, jw_sub(exponent, 1.0))));
    return jw_mul(y, jw_log(jw_where(jw_eq(base, 0), 1, base)));
}

static jw_array derivative(const step *s, int which)
{
    jw_array a = s->operands[0], b = s->operands[1], y = s->y;
    jw_array own = s->operands[which], other = which ? a : b;
    switch (s->how.op) {
    case OP_mul:
    case OP_scale:
    case OP_fma: return other;
    case OP_div: return which ? jw_neg(jw_div(y, b)) : jw_reciprocal(b);
    case OP_remainder: return jw_neg(jw_floor_div(a, b));
    case OP_pow: return power_derivative(a, b, y, which);
    case OP_atan2: return jw_div(which ? jw_neg(a) : b, jw_add(jw_square(a), jw_square(b)));
    case OP_hypot: return jw_where(jw_eq(y, 0), 0, jw_div(own, y));
    case OP_logaddexp: return jw_sigmoid(jw_sub(own, other));
    case OP_copysign: return which ? none : jw_mul(jw_sign(a), jw_sign(y));
    default: return unary_derivative(s->how.op, a, y);
    }
}

static jw_array share_of_winner(jw_array wins, jw_array ties, jw_array g)
{
    return jw_where(wins, g, jw_where(ties, jw_mul(g, 0.5), 0));
}

jw_array through_elementwise(const step *s, int which, jw_array g)
{
    opcode op = s->how.op;
    jw_array own = s->operands[which], other = s->operands[which == 0];
    if (op == OP_add || op == OP_positive || (op == OP_fma && which == 2) ||
        ((op == OP_sub || op == OP_remainder || op == OP_nextafter) && which == 0))
        return g;
    if (op == OP_neg || op == OP_sub)
        return jw_neg(g);
    if (op == OP_select)
        return which == 0   ? none
               : which == 1 ? jw_where(s->operands[0], g, 0)
                            : jw_where(s->operands[0], 0, g);
    if (op == OP_maximum || op == OP_minimum)
        return share_of_winner(op == OP_maximum ? jw_gt(own, other) : jw_lt(own, other),
                               jw_eq(own, other), g);
    jw_array slope = derivative(s, which);
    return slope.id ? scale(g, slope) : none;
}
