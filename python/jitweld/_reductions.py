"""Reductions and running totals. With no axis, a reduction takes all the elements."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from . import _c as c
from ._array import Array
from ._creation import asarray, astype
from ._devices import beside_its_arrays
from ._elementwise import isclose, isnan
from ._manipulation import broadcast_to, concat, diagonal, ravel

if TYPE_CHECKING:
    from ._types import ArrayLike, Axes, DTypeLike

__all__ = [
    "all",
    "allclose",
    "any",
    "argmax",
    "argmin",
    "array_equal",
    "count_nonzero",
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "diff",
    "logsumexp",
    "max",
    "mean",
    "median",
    "min",
    "prod",
    "quantile",
    "std",
    "sum",
    "trace",
    "var",
]

T = TypeVar("T")


def over(x: ArrayLike, axis: Axes, keepdims: bool) -> tuple[Axes, bool]:
    return tuple(range(asarray(x).ndim)) if keepdims and axis is None else axis, keepdims


def in_dtype(
    total: Callable[[ArrayLike, T], Array], x: ArrayLike, axes: T, dtype: DTypeLike | None
) -> Array:
    return total(x, axes) if dtype is None else astype(total(astype(x, dtype), axes), dtype)


def sum(
    x: ArrayLike, /, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Array:
    """The sum. By default, that of integers has 64 bits."""
    return in_dtype(c.jw_sum, x, over(x, axis, keepdims), dtype)


def prod(
    x: ArrayLike, /, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Array:
    """The product. By default, that of integers has 64 bits."""
    return in_dtype(c.jw_prod, x, over(x, axis, keepdims), dtype)


def trace(
    x: ArrayLike, /, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None
) -> Array:
    """The sum of a `diagonal`."""
    return sum(diagonal(x, offset, axis1, axis2), -1, dtype)


def max(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The greatest element, or NaN if there is one."""
    return c.jw_max(x, over(x, axis, keepdims))


def min(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The least element, or NaN if there is one."""
    return c.jw_min(x, over(x, axis, keepdims))


def mean(
    x: ArrayLike, /, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Array:
    """The mean."""
    return in_dtype(c.jw_mean, x, over(x, axis, keepdims), dtype)


def all(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Whether no element is zero."""
    return c.jw_all(x, over(x, axis, keepdims))


def any(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Whether some element is not zero."""
    return c.jw_any(x, over(x, axis, keepdims))


def count_nonzero(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """How many elements are not zero."""
    return c.jw_count_nonzero(x, over(x, axis, keepdims))


def logsumexp(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """log(sum(exp(x))), without overflow on the way."""
    return c.jw_logsumexp(x, over(x, axis, keepdims))


def median(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The middle element, or the mean of the middle two."""
    return c.jw_median(x, over(x, axis, keepdims))


def argmax(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """Where the greatest element first occurs."""
    return c.jw_argmax(x, over(x, axis, keepdims))


def argmin(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """Where the least element first occurs."""
    return c.jw_argmin(x, over(x, axis, keepdims))


def var(
    x: ArrayLike,
    /,
    axis: Axes = None,
    *,
    correction: float = 0,
    ddof: float = 0,
    keepdims: bool = False,
) -> Array:
    """The variance, over the count less `correction`, which NumPy calls `ddof`."""
    return c.jw_var(x, over(x, axis, keepdims), correction or ddof)


def std(
    x: ArrayLike,
    /,
    axis: Axes = None,
    *,
    correction: float = 0,
    ddof: float = 0,
    keepdims: bool = False,
) -> Array:
    """The square root of `var`."""
    return c.jw_std(x, over(x, axis, keepdims), correction or ddof)


@beside_its_arrays
def quantile(x: ArrayLike, /, q: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Interpolates linearly between sorted elements, at each q from 0 to 1."""
    if not isinstance(q, Array) and (np.less(q, 0) | np.greater(q, 1)).any():
        raise ValueError(f"quantile: q must be from 0 to 1, not {q}")
    return c.jw_quantile(x, over(x, axis, keepdims), q)


def allclose(
    a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether `isclose` holds everywhere."""
    return bool(all(isclose(a, b, rtol, atol, equal_nan)))


@beside_its_arrays
def array_equal(a: ArrayLike, b: ArrayLike, /, equal_nan: bool = False) -> bool:
    """Whether the two have one shape and equal elements."""
    a = asarray(a)
    if a.shape != asarray(b).shape:
        return False
    return bool(all((a == b) | (isnan(a) & isnan(b)) if equal_nan else a == b))


# ---- Along one axis


def only_axis(x: ArrayLike, axis: int | None) -> int | None:
    if axis is None and asarray(x).ndim > 1:
        raise ValueError(f"an array of shape {asarray(x).shape} needs an axis")
    return axis


def cumsum(x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    """Running sums. With no axis, x counts as a vector."""
    return in_dtype(c.jw_cumsum, ravel(x) if axis is None else x, axis or 0, dtype)


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    """`cumsum`, after a 0 if `include_initial`."""
    totals = cumsum(x, only_axis(x, axis), dtype)
    return c.jw_pad(totals, axis or 0, 1, 0, 0) if include_initial else totals


def cumprod(x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    """Running products. With no axis, x counts as a vector."""
    return in_dtype(c.jw_cumprod, ravel(x) if axis is None else x, axis or 0, dtype)


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    """`cumprod`, after a 1 if `include_initial`."""
    totals = cumprod(x, only_axis(x, axis), dtype)
    return c.jw_pad(totals, axis or 0, 1, 0, 1) if include_initial else totals


def diff(
    x: ArrayLike,
    /,
    n: int = 1,
    axis: int = -1,
    prepend: ArrayLike | None = None,
    append: ArrayLike | None = None,
) -> Array:
    """Each element less the one before it, n times over."""
    x = asarray(x)
    if n and (prepend is not None or append is not None):
        one_slice = list(x.shape)
        one_slice[normalize_axis_index(axis, x.ndim)] = 1
        parts = [
            asarray(part, device=x.device) for part in (prepend, x, append) if part is not None
        ]
        x = concat([part if part.ndim else broadcast_to(part, one_slice) for part in parts], axis)
    return c.jw_diff(x, axis, n)
