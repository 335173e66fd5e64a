"""Weighted means, and reductions that leave out NaN."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from ._creation import as_floats, asarray
from ._devices import beside_its_arrays
from ._dtypes import result_type
from ._elementwise import isnan, sqrt, where
from ._manipulation import axes_of, broadcast_to, moveaxis, with_rank

if TYPE_CHECKING:
    from ._array import Array
    from ._types import ArrayLike, Axes

__all__ = ["average", "nanmax", "nanmean", "nanmin", "nanstd", "nansum", "nanvar"]


def _widened(x: Array) -> Array:
    """16 bits hold neither a sum nor a count of many elements."""
    return x.astype("float32") if x.itemsize == 2 else x


@beside_its_arrays
def average(
    x: ArrayLike, /, axis: Axes = None, weights: ArrayLike | None = None, *, keepdims: bool = False
) -> Array:
    """The mean, by weights of the shape of x, or of the axes that it is over."""
    x = as_floats(x)
    if weights is None:
        return x.mean(axis, keepdims=keepdims)
    weights, axes = as_floats(weights), axes_of(x, axis)
    if weights.shape != x.shape:
        if weights.shape != tuple(x.shape[each] for each in axes):
            raise ValueError(f"average: weights of shape {weights.shape} do not fit {x.shape}")
        weights = moveaxis(with_rank(weights, x.ndim), range(-len(axes), 0), axes)
    spread = broadcast_to(_widened(weights), x.shape)
    mean = (x * spread).sum(axis, keepdims=keepdims) / spread.sum(axis, keepdims=keepdims)
    return mean.astype(result_type(x, weights), copy=False)


def _filled(x: ArrayLike, value: float) -> Array:
    x = asarray(x)
    return x if x.dtype.kind in "biu" else where(isnan(x), value, x)


def nansum(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """`sum`, leaving out NaN."""
    return _filled(x, 0).sum(axis, keepdims=keepdims)


def nanmean(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """`mean`, leaving out NaN."""
    x = as_floats(x)
    total = nansum(_widened(x), axis, keepdims=keepdims)
    return (total / (~isnan(x)).sum(axis, keepdims=keepdims)).astype(x.dtype, copy=False)


def _wide_variance(x: Array, axis: Axes, ddof: float, keepdims: bool) -> Array:
    x = _widened(x)
    deviations = where(isnan(x), 0, abs(x - nanmean(x, axis, keepdims=True)))
    freedom = (~isnan(x)).sum(axis, keepdims=keepdims) - ddof
    return where(freedom > 0, (deviations**2).sum(axis, keepdims=keepdims) / freedom, math.nan)


def nanvar(x: ArrayLike, /, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Array:
    """`var`, leaving out NaN."""
    x = as_floats(x)
    return _wide_variance(x, axis, ddof, keepdims).astype(x.real.dtype, copy=False)


def nanstd(x: ArrayLike, /, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Array:
    """`std`, leaving out NaN."""
    x = as_floats(x)
    return sqrt(_wide_variance(x, axis, ddof, keepdims)).astype(x.real.dtype, copy=False)


def _extreme(x: ArrayLike, reduce: Callable[[Array], Array], loser: float) -> Array:
    found = reduce(_filled(x, loser))
    return (
        found
        if found.dtype.kind in "biu"
        else where(reduce(where(isnan(x), loser, 0.0)) == 0, found, math.nan)
    )


def nanmax(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """`max`, leaving out NaN unless there is nothing else."""
    return _extreme(x, lambda each: each.max(axis, keepdims=keepdims), -math.inf)


def nanmin(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """`min`, leaving out NaN unless there is nothing else."""
    return _extreme(x, lambda each: each.min(axis, keepdims=keepdims), math.inf)
