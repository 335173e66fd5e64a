"""Functions of each element. Operands broadcast, and a Python number takes the array's dtype."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

from . import _c as c
from . import _native
from ._creation import asarray, astype, zeros_like
from ._devices import beside_its_arrays
from ._dtypes import iinfo, isdtype
from ._products import taking_bools

if TYPE_CHECKING:
    from ._array import Array
    from ._types import ArrayLike

__all__ = [
    "abs",
    "acos",
    "acosh",
    "add",
    "angle",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "ceil",
    "clip",
    "conj",
    "copysign",
    "cos",
    "cosh",
    "divide",
    "equal",
    "erf",
    "erfc",
    "exp",
    "expm1",
    "floor",
    "floor_divide",
    "fma",
    "greater",
    "greater_equal",
    "hypot",
    "imag",
    "isclose",
    "isfinite",
    "isinf",
    "isnan",
    "less",
    "less_equal",
    "lgamma",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "multiply",
    "negative",
    "nextafter",
    "not_equal",
    "positive",
    "pow",
    "real",
    "reciprocal",
    "remainder",
    "round",
    "rsqrt",
    "sigmoid",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "sqrt",
    "square",
    "subtract",
    "tan",
    "tanh",
    "trunc",
    "where",
]


def abs(x: ArrayLike, /) -> Array:
    """The magnitude."""
    return taking_bools(c.jw_abs, x)


def acos(x: ArrayLike, /) -> Array:
    """The inverse cosine."""
    return c.jw_acos(x)


def acosh(x: ArrayLike, /) -> Array:
    """The inverse hyperbolic cosine."""
    return c.jw_acosh(x)


def angle(x: ArrayLike, /) -> Array:
    """The phase of a complex number, from -pi to pi."""
    return c.jw_angle(x)


def asin(x: ArrayLike, /) -> Array:
    """The inverse sine."""
    return c.jw_asin(x)


def asinh(x: ArrayLike, /) -> Array:
    """The inverse hyperbolic sine."""
    return c.jw_asinh(x)


def atan(x: ArrayLike, /) -> Array:
    """The inverse tangent."""
    return c.jw_atan(x)


def atanh(x: ArrayLike, /) -> Array:
    """The inverse hyperbolic tangent."""
    return c.jw_atanh(x)


def bitwise_invert(x: ArrayLike, /) -> Array:
    """Each bit flipped."""
    return c.jw_bitwise_invert(x)


def ceil(x: ArrayLike, /) -> Array:
    """The least whole number that is not below x."""
    return c.jw_ceil(x)


def conj(x: ArrayLike, /) -> Array:
    """The complex conjugate."""
    return c.jw_conj(x)


def cos(x: ArrayLike, /) -> Array:
    """The cosine."""
    return c.jw_cos(x)


def cosh(x: ArrayLike, /) -> Array:
    """The hyperbolic cosine."""
    return c.jw_cosh(x)


def erf(x: ArrayLike, /) -> Array:
    """The error function."""
    return c.jw_erf(x)


def erfc(x: ArrayLike, /) -> Array:
    """1 - erf(x), with all its digits where that is small."""
    return c.jw_erfc(x)


def exp(x: ArrayLike, /) -> Array:
    """e to the power x."""
    return c.jw_exp(x)


def expm1(x: ArrayLike, /) -> Array:
    """exp(x) - 1, with all its digits near 0."""
    return c.jw_expm1(x)


def floor(x: ArrayLike, /) -> Array:
    """The greatest whole number that is not above x."""
    return c.jw_floor(x)


def isfinite(x: ArrayLike, /) -> Array:
    """Whether x is neither infinite nor NaN."""
    return c.jw_isfinite(x)


def isinf(x: ArrayLike, /) -> Array:
    """Whether x is infinite."""
    return c.jw_isinf(x)


def isnan(x: ArrayLike, /) -> Array:
    """Whether x is NaN."""
    return c.jw_isnan(x)


def lgamma(x: ArrayLike, /) -> Array:
    """The logarithm of the gamma function's magnitude."""
    return c.jw_lgamma(x)


def log(x: ArrayLike, /) -> Array:
    """The natural logarithm."""
    return c.jw_log(x)


def log10(x: ArrayLike, /) -> Array:
    """The logarithm to base 10."""
    return c.jw_log10(x)


def log1p(x: ArrayLike, /) -> Array:
    """log(1 + x), with all its digits near 0."""
    return c.jw_log1p(x)


def log2(x: ArrayLike, /) -> Array:
    """The logarithm to base 2."""
    return c.jw_log2(x)


def logical_not(x: ArrayLike, /) -> Array:
    """Whether x is zero."""
    return c.jw_logical_not(x)


def negative(x: ArrayLike, /) -> Array:
    """-x."""
    return c.jw_neg(x)


def positive(x: ArrayLike, /) -> Array:
    """+x."""
    return c.jw_positive(x)


def reciprocal(x: ArrayLike, /) -> Array:
    """1 / x."""
    return c.jw_reciprocal(x)


def rsqrt(x: ArrayLike, /) -> Array:
    """1 / sqrt(x)."""
    return c.jw_rsqrt(x)


def sigmoid(x: ArrayLike, /) -> Array:
    """1 / (1 + exp(-x))."""
    return c.jw_sigmoid(x)


def sign(x: ArrayLike, /) -> Array:
    """-1, 0 or 1; of a complex number, its direction."""
    return c.jw_sign(x)


def signbit(x: ArrayLike, /) -> Array:
    """Whether the sign bit is set."""
    return c.jw_signbit(x)


def sin(x: ArrayLike, /) -> Array:
    """The sine."""
    return c.jw_sin(x)


def sinh(x: ArrayLike, /) -> Array:
    """The hyperbolic sine."""
    return c.jw_sinh(x)


def sqrt(x: ArrayLike, /) -> Array:
    """The square root."""
    return c.jw_sqrt(x)


def square(x: ArrayLike, /) -> Array:
    """x * x."""
    return c.jw_square(x)


def tan(x: ArrayLike, /) -> Array:
    """The tangent."""
    return c.jw_tan(x)


def tanh(x: ArrayLike, /) -> Array:
    """The hyperbolic tangent."""
    return c.jw_tanh(x)


def trunc(x: ArrayLike, /) -> Array:
    """x rounded toward zero."""
    return c.jw_trunc(x)


def add(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 + x2."""
    return c.jw_add(x1, x2)


def atan2(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The angle of the point (x2, x1)."""
    return c.jw_atan2(x1, x2)


def bitwise_and(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 & x2."""
    return c.jw_bitwise_and(x1, x2)


def bitwise_left_shift(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 << x2."""
    return c.jw_shift_left(x1, x2)


def bitwise_or(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 | x2."""
    return c.jw_bitwise_or(x1, x2)


def bitwise_right_shift(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 >> x2."""
    return c.jw_shift_right(x1, x2)


def bitwise_xor(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 ^ x2."""
    return c.jw_bitwise_xor(x1, x2)


def copysign(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The magnitude of x1 with the sign of x2."""
    return c.jw_copysign(x1, x2)


def divide(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 / x2."""
    return c.jw_div(x1, x2)


def equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 == x2."""
    return c.jw_eq(x1, x2)


def floor_divide(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 // x2."""
    return c.jw_floor_div(x1, x2)


def greater(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 > x2."""
    return c.jw_gt(x1, x2)


def greater_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 >= x2."""
    return c.jw_ge(x1, x2)


def hypot(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """sqrt(x1 ** 2 + x2 ** 2), without overflow on the way."""
    return c.jw_hypot(x1, x2)


def less(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 < x2."""
    return c.jw_lt(x1, x2)


def less_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 <= x2."""
    return c.jw_le(x1, x2)


def logaddexp(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """log(exp(x1) + exp(x2)), without overflow on the way."""
    return c.jw_logaddexp(x1, x2)


def logical_and(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Whether neither is zero."""
    return c.jw_logical_and(x1, x2)


def logical_or(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Whether either is not zero."""
    return c.jw_logical_or(x1, x2)


def logical_xor(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Whether just one is not zero."""
    return c.jw_logical_xor(x1, x2)


def maximum(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The greater one, or NaN if either is."""
    return c.jw_maximum(x1, x2)


def minimum(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The lesser one, or NaN if either is."""
    return c.jw_minimum(x1, x2)


def multiply(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 * x2."""
    return c.jw_mul(x1, x2)


def nextafter(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The float next to x1, on the side of x2."""
    return c.jw_nextafter(x1, x2)


def not_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 != x2."""
    return c.jw_ne(x1, x2)


def pow(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 ** x2."""
    return c.jw_pow(x1, x2)


def remainder(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 % x2."""
    return c.jw_remainder(x1, x2)


def subtract(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 - x2."""
    return c.jw_sub(x1, x2)


def fma(x1: ArrayLike, x2: ArrayLike, x3: ArrayLike, /) -> Array:
    """x1 * x2 + x3, rounded once."""
    return c.jw_fma(x1, x2, x3)


@overload
def where(condition: ArrayLike, /) -> tuple[Array, ...]: ...
@overload
def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> Array: ...
def where(condition: ArrayLike, x1: Any = ..., x2: Any = ..., /) -> Array | tuple[Array, ...]:
    """x1 where the condition holds, and x2 elsewhere. Without them it is `nonzero`."""
    if x2 is not ...:
        return c.jw_where(condition, x1, x2)
    if x1 is not ...:
        raise ValueError("where takes both x1 and x2, or neither")
    return asarray(condition).nonzero()


def real(x: ArrayLike, /) -> Array:
    """A view of the real parts."""
    x = asarray(x)
    return _native.real(x) if x.dtype.kind == "c" else x


def imag(x: ArrayLike, /) -> Array:
    """A view of the imaginary parts. Those of real numbers are read-only zeros."""
    x = asarray(x)
    return _native.imag(x) if x.dtype.kind == "c" else _native.broadcast(zeros_like(x), x.shape)


def round(x: ArrayLike, /, decimals: int = 0) -> Array:
    """The nearest multiple of 10 ** -decimals. Ties go to even."""
    x = asarray(x)
    if decimals == 0 or (decimals > 0 and isdtype(x.dtype, "integral")):
        return c.jw_round(x)
    scale = 10.0 ** max(decimals, -decimals)
    rounded = c.jw_round(x * scale) / scale if decimals > 0 else c.jw_round(x / scale) * scale
    return astype(rounded, x.dtype)


@beside_its_arrays
def clip(
    x: ArrayLike,
    /,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    *,
    a_min: ArrayLike | None = None,
    a_max: ArrayLike | None = None,
) -> Array:
    """x within the bounds. It keeps its dtype, unless it has integers and a bound does not.

    `a_min` and `a_max` are NumPy's older names for them.
    """
    min, max = a_min if min is None else min, a_max if max is None else max
    x = clipped = asarray(x)
    limits = iinfo(x) if isdtype(x.dtype, "integral") else None
    if min is not None and not (limits and isinstance(min, int) and min < limits.min):
        clipped = maximum(clipped, min)
    if max is not None and not (limits and isinstance(max, int) and max > limits.max):
        clipped = minimum(clipped, max)
    is_promoted = x.dtype.kind in "biu" and clipped.dtype.kind not in "iu"
    if is_promoted:
        return clipped._snapshot()
    if limits and clipped.dtype != x.dtype:
        clipped = clip(clipped, limits.min, limits.max)
    return astype(clipped, x.dtype)


@beside_its_arrays
def isclose(
    a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Array:
    """Whether a and b differ by no more than atol + rtol * abs(b)."""
    a, b = asarray(a) * 1.0, asarray(b) * 1.0
    close = ((abs(a - b) <= atol + rtol * abs(b)) & isfinite(b)) | (a == b)
    return close | (isnan(a) & isnan(b)) if equal_nan else close
