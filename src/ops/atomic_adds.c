/* Scatter-adds with no sort. Integer addition gives the same bits in any order, so it may use
 * atomics, and an f32 is an integer too: its significand, times a power of two.
 *
 * Each element gets one i64 for every eight exponents. A value adds its significand, shifted by the
 * rest of its exponent, to one of them; 2^32 of those 31-bit numbers cannot overflow it. */
#include <math.h>

#include "ops/primitives.h"

enum { FRACTION_BITS = 23, BIAS = 127, NOT_FINITE = 255 };

/* After the limbs for finite values come counts of the others. */
enum { FINITE_LIMBS = 32, LIMB_OF_INFINITY = FINITE_LIMBS, LIMB_OF_NAN = FINITE_LIMBS + 2, LIMBS };

bool suits_atomic_adds(const node *values, const node *target)
{
    const i64 too_few_to_share = 4096; /* atomics on one element take turns */
    return size_of(target) >= too_few_to_share &&
           (!is_float(target->dtype) ||
            (target->dtype == JW_F32 && size_of(values) / FINITE_LIMBS >= size_of(target)));
}

static node *add_integers(node *values, node *positions, node *target)
{
    if (!values || !positions || !target)
        return NULL;
    return make((derivation){NODE_SCATTER, OP_scatter_add}, target->dtype, shape_of(target), values,
                positions, target);
}

/* Each limb's total, with shape (LIMBS, length). */
static jw_array add_up_limbs(node *values, node *positions, i64 length)
{
    jw_array bits = handle_for(reinterpret(values, JW_I32)), negative = jw_lt(bits, 0);
    jw_array field = jw_bitwise_and(jw_shift_right(bits, FRACTION_BITS), NOT_FINITE);
    jw_array fraction = jw_bitwise_and(bits, (1 << FRACTION_BITS) - 1);
    jw_array exponent = jw_maximum(field, 1);
    jw_array significand =
        jw_where(jw_eq(field, 0), fraction, jw_bitwise_or(fraction, 1 << FRACTION_BITS));
    jw_array size = jw_shift_left(significand, jw_bitwise_and(exponent, 7));

    jw_array count = jw_where(jw_eq(fraction, 0),
                              jw_add(jw_cast(negative, JW_I32), LIMB_OF_INFINITY), LIMB_OF_NAN);
    jw_array finite = jw_ne(field, NOT_FINITE);
    jw_array limb = jw_where(finite, jw_shift_right(exponent, 3), count);
    jw_array amount = jw_where(finite, jw_where(negative, jw_neg(size), size), 1);
    jw_array place = jw_add(jw_mul(jw_cast(limb, position_dtype(LIMBS * length)), length),
                            handle_for(positions));
    node *zeros = constant(JW_I64, (extents){2, (i64[]){LIMBS, length}}, 0, values->device);
    return handle_for(add_integers(array_of(jw_cast(amount, JW_I64)), array_of(place), zeros));
}

/* What one unit of each limb is worth, as a column of f64. */
static jw_array limb_weights(int device)
{
    jw_array limb = handle_for(iota(JW_I64, (extents){2, (i64[]){LIMBS, 1}}, device));
    jw_array field = jw_add(jw_mul(limb, 8), 1023 - BIAS - FRACTION_BITS);
    jw_array power = handle_for(reinterpret(array_of(jw_shift_left(field, 52)), JW_F64));
    power = jw_where(jw_eq(limb, LIMB_OF_INFINITY), INFINITY, power);
    power = jw_where(jw_eq(limb, LIMB_OF_INFINITY + 1), -INFINITY, power);
    return jw_where(jw_eq(limb, LIMB_OF_NAN), NAN, power);
}

static node *add_floats(node *values, node *positions, node *target)
{
    jw_array limbs = jw_cast(add_up_limbs(values, positions, size_of(target)), JW_F64);
    jw_array parts = elementwise(OP_scale, (jw_array[]){limbs, limb_weights(target->device)});
    jw_array total = jw_reshape(jw_sum(parts, jw_along(0)), shape_from(shape_of(target)));
    jw_array old = handle_for(target);
    return array_of(jw_where(jw_eq(total, 0), old, jw_cast(jw_add(old, total), JW_F32)));
}

node *add_atomically(node *values, node *positions, node *target)
{
    values = reshape(values, shape_of(positions));
    return values ? (is_float(target->dtype) ? add_floats : add_integers)(values, positions, target)
                  : NULL;
}
