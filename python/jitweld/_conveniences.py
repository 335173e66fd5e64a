"""Functions of NumPy's that are a line or two of the others."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np

from . import _c as c
from ._array import Array
from ._creation import as_floats, asarray, linspace
from ._devices import beside_its_arrays
from ._dtypes import finfo, result_type
from ._elementwise import isinf, isnan, sin, where
from ._manipulation import axes_of, concat, flip, ravel, stack, with_rank
from ._reductions import quantile
from ._sorting import nonzero, rises_and_falls, searchsorted

if TYPE_CHECKING:
    from ._types import ArrayLike, Axes, DeviceLike

__all__ = [
    "append",
    "argwhere",
    "atleast_1d",
    "atleast_2d",
    "column_stack",
    "deg2rad",
    "digitize",
    "dstack",
    "fabs",
    "flatnonzero",
    "fliplr",
    "flipud",
    "logspace",
    "nan_to_num",
    "ndim",
    "percentile",
    "ptp",
    "rad2deg",
    "select",
    "shape",
    "sinc",
    "size",
]


def shape(x: ArrayLike, /) -> tuple[int, ...]:
    """The length of each axis."""
    return asarray(x).shape


def ndim(x: ArrayLike, /) -> int:
    """The number of axes."""
    return asarray(x).ndim


def size(x: ArrayLike, /, axis: Axes = None) -> int:
    """The number of elements, or of those along these axes."""
    x = asarray(x)
    return math.prod(x.shape[each] for each in axes_of(x, axis))


def atleast_1d(x: ArrayLike, /) -> Array:
    """x, with an axis if it has none."""
    return with_rank(x, 1)


def atleast_2d(x: ArrayLike, /) -> Array:
    """x, with axes in front until it has two."""
    return with_rank(x, 2)


def append(x: ArrayLike, /, values: ArrayLike, axis: int | None = None) -> Array:
    """`concat` of two arrays, by default flattened."""
    return concat([x, values], axis)


@beside_its_arrays
def column_stack(arrays: Sequence[ArrayLike], /) -> Array:
    """Joins vectors as columns, and matrices side by side."""
    return concat([x if ndim(x) > 1 else atleast_2d(x).T for x in arrays], 1)


@beside_its_arrays
def dstack(arrays: Sequence[ArrayLike], /) -> Array:
    """Joins arrays along the third axis, which vectors and matrices are given."""
    return concat([x if ndim(x) > 2 else atleast_2d(x)[..., None] for x in arrays], 2)


def argwhere(x: ArrayLike, /) -> Array:
    """A row of indices for each element that is not zero."""
    return stack(nonzero(x), 1)


def flatnonzero(x: ArrayLike, /) -> Array:
    """Where the flattened x is not zero."""
    return nonzero(ravel(x))[0]


@beside_its_arrays
def logspace(
    start: float,
    stop: float,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    *,
    device: DeviceLike = None,
) -> Array:
    """The base to the powers that `linspace` gives."""
    return base ** linspace(start, stop, num, endpoint, device=device)


def deg2rad(x: ArrayLike, /) -> Array:
    """From degrees to radians."""
    return asarray(x) * (math.pi / 180)


def rad2deg(x: ArrayLike, /) -> Array:
    """From radians to degrees."""
    return asarray(x) * (180 / math.pi)


def nan_to_num(
    x: ArrayLike, /, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Array:
    """x with numbers for NaN and the infinities, which by default get the nearest finite ones."""
    x = asarray(x)
    if x.dtype.kind in "biu":
        return x.copy()
    top = finfo(x).max if posinf is None else posinf
    bottom = finfo(x).min if neginf is None else neginf

    def finite(part: Array) -> Array:
        return where(
            isnan(part), nan, where(part == math.inf, top, where(isinf(part), bottom, part))
        )

    return c.jw_complex(finite(x.real), finite(x.imag)) if x.dtype.kind == "c" else finite(x)


def percentile(
    x: ArrayLike, /, q: ArrayLike, axis: Axes = None, *, keepdims: bool = False
) -> Array:
    """`quantile`, at each q from 0 to 100."""
    shares = q / 100 if isinstance(q, Array | int | float) else np.divide(q, 100)
    return quantile(x, shares, axis, keepdims=keepdims)


def ptp(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The greatest element less the least."""
    x = asarray(x)
    return x.max(axis, keepdims=keepdims) - x.min(axis, keepdims=keepdims)


def fabs(x: ArrayLike, /) -> Array:
    """`abs`, as a float."""
    x = as_floats(x)
    if x.dtype.kind == "c":
        raise TypeError(f"fabs: needs real numbers, not {x.dtype}; use abs")
    return abs(x)


def flipud(x: ArrayLike, /) -> Array:
    """`flip` along the first axis."""
    return flip(x, 0)


def fliplr(x: ArrayLike, /) -> Array:
    """`flip` along the second axis."""
    return flip(x, 1)


def sinc(x: ArrayLike, /) -> Array:
    """sin(pi x) / (pi x), which is 1 at 0."""
    angle = asarray(x) * math.pi
    return where(angle == 0, 1, sin(angle) / where(angle == 0, 1, angle))


@beside_its_arrays
def select(
    condlist: Sequence[ArrayLike], choicelist: Sequence[ArrayLike], default: ArrayLike = 0
) -> Array:
    """The choice for the first condition that holds."""
    given = [
        x if isinstance(x, int | float | complex) else asarray(x) for x in (*choicelist, default)
    ]
    if any(isinstance(x, Array) for x in given):
        default = asarray(default, result_type(*given))
    for condition, choice in zip(condlist[::-1], choicelist[::-1], strict=True):
        default = where(condition, choice, default)
    return asarray(default)


@beside_its_arrays
def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Array:
    """The bin of each element, among edges that ascend or descend."""
    if all(rises_and_falls(bins)):
        raise ValueError("digitize: the edges must ascend or descend")
    bins = asarray(bins)
    side: Literal["left", "right"] = "left" if right else "right"
    ascends = ~(bins[:1] > bins[-1:]).any()
    places = searchsorted(where(ascends, bins, bins[::-1]), x, side)
    return where(ascends, places, bins.size - places)
