/* The ops that read the same on every type T. */

DEFINE(positive, a)
DEFINE(maximum, EXTREME(max, a, b, IS_NAN(a) ? a : a > b ? a : b))
DEFINE(minimum, EXTREME(min, a, b, IS_NAN(a) ? a : a < b ? a : b))

PREDICATE(eq, a == b)
PREDICATE(ne, a != b)
PREDICATE(lt, a < b)
PREDICATE(le, a <= b)
PREDICATE(gt, a > b)
PREDICATE(ge, a >= b)
PREDICATE(isnan, IS_NAN(a))

DEFINE_AS(f32, to_f32, a)
DEFINE_AS(f64, to_f64, a)

#undef IS_NAN
