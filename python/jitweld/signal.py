"""Filtering, interpolating and resizing, over the last one, two or three axes.

`mode` gives a filter's result the size that it has in scipy.signal, and is "same" by default.
`edge` says what lies beyond the array, by the names of scipy.ndimage; "constant" is `fill`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias

from . import _c as c
from ._creation import as_tuple, asarray, is_one_number
from ._errors import choose

if TYPE_CHECKING:
    from ._array import Array
    from ._types import ArrayLike, Shape

__all__ = [
    "convolve",
    "convolve_separable",
    "correlate",
    "correlate_separable",
    "interpolate",
    "maximum_filter",
    "median_filter",
    "minimum_filter",
    "resize",
]

Mode: TypeAlias = Literal["same", "full", "valid"]
Edge: TypeAlias = Literal["constant", "nearest", "reflect", "mirror", "wrap"]
Method: TypeAlias = Literal["linear", "nearest", "cubic"]

_MODES = {"same": c.JW_OUTPUT_SAME, "full": c.JW_OUTPUT_FULL, "valid": c.JW_OUTPUT_VALID}
_EDGES = {
    "constant": c.JW_EDGE_CONSTANT,
    "nearest": c.JW_EDGE_NEAREST,
    "reflect": c.JW_EDGE_REFLECT,
    "mirror": c.JW_EDGE_MIRROR,
    "wrap": c.JW_EDGE_WRAP,
}
_METHODS = {
    "linear": c.JW_INTERPOLATION_LINEAR,
    "nearest": c.JW_INTERPOLATION_NEAREST,
    "cubic": c.JW_INTERPOLATION_CUBIC,
}


def _lengths(x: ArrayLike, given: Shape) -> tuple[int, ...]:
    if is_one_number(given) and asarray(x).ndim > 1:
        raise TypeError(f"give a length for each axis, as in ({given}, {given}) or ({given},)")
    return as_tuple(given)


def _options(mode: Mode, edge: Edge, fill: float) -> tuple[int, int, float]:
    return choose("mode", mode, _MODES), choose("edge", edge, _EDGES), fill


def convolve(
    x: ArrayLike,
    filter: ArrayLike,
    /,
    mode: Mode = "same",
    *,
    edge: Edge = "constant",
    fill: float = 0,
) -> Array:
    """Convolves over as many axes as the filter has. A small filter fuses."""
    return c.jw_convolve(x, filter, *_options(mode, edge, fill))


def correlate(
    x: ArrayLike,
    filter: ArrayLike,
    /,
    mode: Mode = "same",
    *,
    edge: Edge = "constant",
    fill: float = 0,
) -> Array:
    """`convolve`, without flipping the filter."""
    return c.jw_correlate(x, filter, *_options(mode, edge, fill))


def convolve_separable(
    x: ArrayLike,
    vectors: Sequence[ArrayLike],
    /,
    mode: Mode = "same",
    *,
    edge: Edge = "constant",
    fill: float = 0,
) -> Array:
    """`convolve` by the outer product of the vectors."""
    return c.jw_convolve_separable(x, vectors, *_options(mode, edge, fill))


def correlate_separable(
    x: ArrayLike,
    vectors: Sequence[ArrayLike],
    /,
    mode: Mode = "same",
    *,
    edge: Edge = "constant",
    fill: float = 0,
) -> Array:
    """`correlate` by the outer product of the vectors."""
    return c.jw_correlate_separable(x, vectors, *_options(mode, edge, fill))


def median_filter(
    x: ArrayLike, window: Shape, /, mode: Mode = "same", *, edge: Edge = "constant", fill: float = 0
) -> Array:
    """The median of each window, which has a length for each of the last axes."""
    return c.jw_median_filter(x, _lengths(x, window), *_options(mode, edge, fill))


def minimum_filter(
    x: ArrayLike, window: Shape, /, mode: Mode = "same", *, edge: Edge = "constant", fill: float = 0
) -> Array:
    """The least element of each window."""
    return c.jw_minimum_filter(x, _lengths(x, window), *_options(mode, edge, fill))


def maximum_filter(
    x: ArrayLike, window: Shape, /, mode: Mode = "same", *, edge: Edge = "constant", fill: float = 0
) -> Array:
    """The greatest element of each window."""
    return c.jw_maximum_filter(x, _lengths(x, window), *_options(mode, edge, fill))


def interpolate(
    x: ArrayLike,
    coordinates: Sequence[ArrayLike],
    /,
    method: Method = "linear",
    *,
    edge: Edge = "constant",
    fill: float = 0,
) -> Array:
    """x between its elements, at an array of coordinates for each of the last axes."""
    rules = choose("method", method, _METHODS), choose("edge", edge, _EDGES)
    return c.jw_interpolate(x, coordinates, *rules, fill)


def resize(
    x: ArrayLike,
    lengths: Shape,
    /,
    method: Method = "linear",
    *,
    align_corners: bool = False,
    antialias: bool = True,
) -> Array:
    """x with new lengths for its last axes, as Pillow resizes."""
    how = choose("method", method, _METHODS)
    return c.jw_resize(x, _lengths(x, lengths), how, align_corners, antialias)
