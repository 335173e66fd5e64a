"""Sorting, searching and counting. Sorts are stable, of whatever `kind`.

NaN is greater than every number. A result whose shape depends on the values makes its function
wait for them.
"""

from __future__ import annotations

import math
import operator
from itertools import compress
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from . import _c as c
from ._array import Array
from ._creation import arange, as_floats, asarray, is_on_the_host, is_one_number
from ._devices import beside_its_arrays
from ._errors import choose
from ._indexing import take
from ._manipulation import ravel

if TYPE_CHECKING:
    from ._types import ArrayLike

__all__ = [
    "argsort",
    "bincount",
    "histogram",
    "isin",
    "nonzero",
    "searchsorted",
    "sort",
    "top_k",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]


def order_for(descending: bool) -> int:
    return c.JW_DESCENDING if descending else c.JW_ASCENDING


def sort(
    x: ArrayLike,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool = True,
) -> Array:
    """The elements in order along an axis."""
    return c.jw_sort(ravel(x) if axis is None else x, axis or 0, order_for(descending))


def argsort(
    x: ArrayLike,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool = True,
) -> Array:
    """Where the elements of `sort` come from."""
    return c.jw_argsort(ravel(x) if axis is None else x, axis or 0, order_for(descending))


class TopK(NamedTuple):
    values: Array
    indices: Array


def top_k(x: ArrayLike, k: int, /, axis: int = -1) -> TopK:
    """The k greatest along an axis, in descending order, and where they are."""
    return TopK(c.jw_top_k(x, axis, k), c.jw_arg_top_k(x, axis, k))


@beside_its_arrays
def searchsorted(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    side: Literal["left", "right"] = "left",
    sorter: ArrayLike | None = None,
) -> Array:
    """Where each of x2 would go in x1, which ascends, or does so in the order of `sorter`."""
    which = choose("side", side, {"left": c.JW_SIDE_LEFT, "right": c.JW_SIDE_RIGHT})
    return c.jw_searchsorted(x1 if sorter is None else take(x1, sorter), x2, which)


def nonzero(x: ArrayLike, /) -> tuple[Array, ...]:
    """For each axis, the indices of the elements that are not zero."""
    if asarray(x).ndim == 0:
        raise ValueError("nonzero: an array without axes has no indices")
    return tuple(c.jw_nonzero(x))


def isin(x1: ArrayLike, x2: ArrayLike, /, *, invert: bool = False) -> Array:
    """Whether each element of x1 equals one of x2."""
    found = c.jw_isin(x1, x2)
    return ~found if invert else found


class UniqueAll(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCounts(NamedTuple):
    values: Array
    counts: Array


class UniqueInverse(NamedTuple):
    values: Array
    inverse_indices: Array


def unique_values(x: ArrayLike, /) -> Array:
    """The distinct elements, ascending. Each NaN is distinct."""
    return c.jw_unique(x)


def unique_all(x: ArrayLike, /) -> UniqueAll:
    """`unique_values`, where each first occurs, which each element of x is, and how many each."""
    return UniqueAll(*c.jw_unique_all(x))


def unique_counts(x: ArrayLike, /) -> UniqueCounts:
    """`unique_values`, and how often each occurs."""
    found = unique_all(x)
    return UniqueCounts(found.values, found.counts)


def unique_inverse(x: ArrayLike, /) -> UniqueInverse:
    """`unique_values`, and which of them each element of x is."""
    found = unique_all(x)
    return UniqueInverse(found.values, found.inverse_indices)


def unique(
    x: ArrayLike,
    /,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
) -> Any:
    """NumPy's: `unique_values`, or a tuple of those and what is asked for of `unique_all`."""
    wanted = True, return_index, return_inverse, return_counts
    return tuple(compress(unique_all(x), wanted)) if any(wanted[1:]) else unique_values(x)


def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> Array:
    """How often each integer from 0 to the greatest occurs, or the sum of its weights."""
    x = asarray(x)
    if x.ndim != 1:
        raise ValueError(f"bincount: takes a vector, not shape {x.shape}")
    weights = None if weights is None else as_floats(asarray(weights, device=x.device))
    return c.jw_bincount(x if x.size else x.astype(int), minlength, weights)


def rises_and_falls(edges: ArrayLike) -> tuple[bool, bool]:
    """Whether the edges ever rise, and ever fall. Arrays are not checked, as that would wait."""
    host = np.ravel(edges if is_on_the_host(edges) else [])
    return bool((host[:-1] < host[1:]).any()), bool((host[:-1] > host[1:]).any())


def ends_of_bins(x: Array, given: tuple[float, float] | None) -> tuple[ArrayLike, ArrayLike]:
    """Arrays are not checked, as that would wait."""
    if given is None:
        return (x.min(), x.max()) if x.size else (0, 1)
    least, greatest = given
    is_known = not any(isinstance(end, Array) for end in given)
    if is_known and not -math.inf < least <= greatest < math.inf:
        raise ValueError(f"histogram: a range is finite and ascends, unlike {given}")
    return least, greatest


def even_edges(x: Array, bins: int, ends: tuple[float, float] | None) -> Array:
    if bins < 1:
        raise ValueError(f"histogram: there must be at least one bin, not {bins}")
    least, greatest = (asarray(end, float, device=x.device) for end in ends_of_bins(x, ends))
    margin = c.jw_where(least == greatest, 0.5, 0.0)
    least, greatest, places = least - margin, greatest + margin, arange(bins + 1, device=x.device)
    return c.jw_where(places == bins, greatest, places * ((greatest - least) / bins) + least)


@beside_its_arrays
def histogram(
    x: ArrayLike,
    /,
    bins: ArrayLike = 10,
    range: tuple[float, float] | None = None,
    density: bool = False,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """The count or weight in each bin, and the edges. `bins` is their number, or the edges."""
    data, x = x, asarray(x)
    if is_one_number(bins):
        if range is None and is_on_the_host(data) and not np.isfinite(data).all():
            raise ValueError("histogram: data with NaN or infinity needs a range")
        edges = even_edges(x, operator.index(bins), range)
    else:
        edges = asarray(bins, device=x.device)
        if rises_and_falls(bins)[1]:
            raise ValueError("histogram: the edges must ascend")
    totals = c.jw_histogram(x, edges, weights)
    return totals / c.jw_diff(edges, 0, 1) / totals.sum() if density else totals, edges
