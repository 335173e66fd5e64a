"""Rearranging and joining arrays. Where NumPy gives a view, so do these."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from . import _c as c
from . import _native
from ._creation import as_arrays, as_tuple, asarray, is_one_number
from ._devices import beside_its_arrays
from ._errors import choose

if TYPE_CHECKING:
    from ._array import Array
    from ._types import ArrayLike, Axes, Shape

__all__ = [
    "array_split",
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "concat",
    "diag",
    "diagonal",
    "expand_dims",
    "flip",
    "hstack",
    "matrix_transpose",
    "moveaxis",
    "pad",
    "permute_dims",
    "ravel",
    "repeat",
    "reshape",
    "roll",
    "split",
    "squeeze",
    "stack",
    "swapaxes",
    "tile",
    "transpose",
    "unstack",
    "vstack",
]


def axes_of(x: Array, axis: Axes) -> tuple[int, ...]:
    return tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(as_tuple(axis), x.ndim)


def along(x: Array, axis: int, index: int | slice) -> Array:
    return x[(slice(None),) * normalize_axis_index(axis, x.ndim) + (index, ...)]


# ---- Views


def reshape(x: ArrayLike, /, shape: Shape, *, copy: bool | None = None) -> Array:
    """The elements in another shape, of which one length may be -1.

    By default it is a view where NumPy's is one. With `copy=False` it always is.
    """
    if copy is None:
        return _native.reshape_as_numpy(x, shape, False)
    view = _native.reshape(x, shape)
    return view.copy() if copy else view


def ravel(x: ArrayLike, /) -> Array:
    """The elements as a vector, which is a view unless they are out of order or have gaps."""
    return _native.reshape_as_numpy(x, (-1,), True)


def expand_dims(x: ArrayLike, /, axis: int | Sequence[int] = 0) -> Array:
    """x with these axes of the result added, each of length 1."""
    x, added = asarray(x), as_tuple(axis)
    lengths = list(x.shape)
    for place in sorted(normalize_axis_tuple(added, x.ndim + len(added))):
        lengths.insert(place, 1)
    return _native.reshape(x, lengths)


def squeeze(x: ArrayLike, /, axis: Axes = None) -> Array:
    """x without these axes of length 1, or without all such."""
    x = asarray(x)
    shape = x.shape
    dropped = [each for each in axes_of(x, axis) if axis is not None or shape[each] == 1]
    if any(shape[each] != 1 for each in dropped):
        raise ValueError(f"squeeze: shape {shape} does not have length 1 along axis {axis}")
    return _native.reshape(x, [n for each, n in enumerate(shape) if each not in dropped])


def permute_dims(x: ArrayLike, /, axes: Sequence[int]) -> Array:
    """Axis i of the result is axes[i] of x."""
    return _native.permute(x, axes)


def transpose(x: ArrayLike, /, axes: Axes = None) -> Array:
    """`permute_dims`, by default into the reverse order."""
    x = asarray(x)
    return _native.permute(x, range(x.ndim)[::-1] if axes is None else as_tuple(axes))


def swapaxes(x: ArrayLike, /, axis1: int, axis2: int) -> Array:
    """x with two axes exchanged."""
    x = asarray(x)
    order = list(range(x.ndim))
    first, second = normalize_axis_index(axis1, x.ndim), normalize_axis_index(axis2, x.ndim)
    order[first], order[second] = second, first
    return _native.permute(x, order)


def matrix_transpose(x: ArrayLike, /) -> Array:
    """x with its last two axes exchanged."""
    return swapaxes(x, -2, -1)


def moveaxis(
    x: ArrayLike, /, source: int | Sequence[int], destination: int | Sequence[int]
) -> Array:
    """x with some axes at other places. The rest keep their order."""
    x = asarray(x)
    moved, places = axes_of(x, source), axes_of(x, destination)
    if len(moved) != len(places):
        raise ValueError(f"moveaxis: {len(moved)} axes cannot go to {len(places)} places")
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return _native.permute(x, order)


def flip(x: ArrayLike, /, axis: Axes = None) -> Array:
    """x in the reverse order along these axes, or along all."""
    x = asarray(x)
    flipped = axes_of(x, axis)
    return x[*(slice(None, None, -1 if each in flipped else 1) for each in range(x.ndim)), ...]


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[Array, ...]:
    """The slices along an axis, each without it."""
    x = asarray(x)
    return tuple(along(x, axis, i) for i in range(x.shape[normalize_axis_index(axis, x.ndim)]))


def array_split(x: ArrayLike, /, indices_or_sections: Shape, axis: int = 0) -> list[Array]:
    """x in so many parts, of which the first may be longer by one, or cut before these indices."""
    x, cuts = asarray(x), indices_or_sections
    length = x.shape[normalize_axis_index(axis, x.ndim)]
    if is_one_number(cuts):
        count = operator.index(cuts)
        if count < 1:
            raise ValueError(f"split: there must be at least one part, not {count}")
        cuts = [i * (length // count) + min(i, length % count) for i in range(1, count)]
    return [along(x, axis, slice(*ends)) for ends in pairwise([0, *as_tuple(cuts), length])]


def split(x: ArrayLike, /, indices_or_sections: Shape, axis: int = 0) -> list[Array]:
    """x in so many equal parts, or cut before each of these indices."""
    parts = array_split(x, indices_or_sections, axis)
    if is_one_number(indices_or_sections) and parts[0].shape != parts[-1].shape:
        length = sum(part.shape[axis] for part in parts)
        raise ValueError(f"split: length {length} does not divide into {len(parts)} equal parts")
    return parts


def broadcast_shapes(*shapes: Shape) -> tuple[int, ...]:
    """The shape that these broadcast to."""
    return np.broadcast_shapes(*shapes)


def broadcast_to(x: ArrayLike, /, shape: Shape) -> Array:
    """A read-only view that repeats x."""
    return _native.broadcast(x, as_tuple(shape))


def broadcast_arrays(*arrays: ArrayLike) -> tuple[Array, ...]:
    """Read-only views of the arrays, in the shape that they have in common."""
    given = as_arrays(arrays)
    shape = broadcast_shapes(*(each.shape for each in given))
    return tuple(_native.broadcast(each, shape) for each in given)


def diagonal(x: ArrayLike, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A read-only view of a diagonal of two axes, which becomes the last axis."""
    return _native.diagonal(moveaxis(x, (axis1, axis2), (-2, -1)), offset)


# ---- New arrays


def diag(x: ArrayLike, /, k: int = 0) -> Array:
    """Diagonal k of a matrix, or the matrix that has a vector there."""
    x = asarray(x)
    if x.ndim not in (1, 2):
        raise ValueError(f"diag: takes a vector or a matrix, not shape {x.shape}")
    return c.jw_from_diagonal(x, k) if x.ndim == 1 else diagonal(x, k)


def concat(arrays: Sequence[ArrayLike], /, axis: int | None = 0) -> Array:
    """Joins arrays along an axis that they have. With None, it flattens them first."""
    if axis is None:
        return c.jw_concat(0, list(map(ravel, as_arrays(arrays))))
    return c.jw_concat(axis, arrays)


def stack(arrays: Sequence[ArrayLike], /, axis: int = 0) -> Array:
    """Joins arrays along a new axis."""
    return c.jw_stack(axis, arrays)


def with_rank(x: ArrayLike, least: int) -> Array:
    x = asarray(x)
    return x[(None,) * (least - x.ndim)] if x.ndim < least else x


@beside_its_arrays
def vstack(arrays: Sequence[ArrayLike], /) -> Array:
    """Joins matrices, or vectors as rows, one under another."""
    return concat([with_rank(each, 2) for each in arrays])


@beside_its_arrays
def hstack(arrays: Sequence[ArrayLike], /) -> Array:
    """Joins matrices side by side, or vectors end to end."""
    parts = [with_rank(each, 1) for each in arrays]
    return concat(parts, 1 if parts and parts[0].ndim > 1 else 0)


def roll(x: ArrayLike, /, shift: int | Sequence[int], axis: Axes = None) -> Array:
    """Element i moves to i + shift, round the end. With no axis, x counts as a vector."""
    x = asarray(x)
    if axis is None:
        return reshape(roll(ravel(x), shift, 0), x.shape, copy=True)
    if isinstance(shift, int) and isinstance(axis, int):
        return c.jw_roll(x, axis, shift)
    for by, each in np.broadcast(as_tuple(shift), as_tuple(axis)):
        x = c.jw_roll(x, each, by)
    return x._snapshot()


def tile(x: ArrayLike, /, reps: Shape) -> Array:
    """So many copies of x along each of the last axes."""
    return c.jw_tile(x, as_tuple(reps))


@beside_its_arrays
def repeat(x: ArrayLike, /, repeats: ArrayLike, axis: int | None = None) -> Array:
    """Each slice along the axis, so many times in a row. An array of counts makes it wait."""
    return c.jw_repeat(ravel(x), repeats, 0) if axis is None else c.jw_repeat(x, repeats, axis)


def pad_symmetric(x: Array, axis: int, before: int, after: int) -> Array:
    places = np.pad(np.arange(x.shape[axis]), (before, after), "symmetric")
    return c.jw_take_at(x, axis, [asarray(places, device=x.device)])


def pad_constant(x: Array, axis: int, before: int, after: int, fills: Any) -> Array:
    """There is one fill, or NumPy's pair for each axis."""
    if np.ndim(fills) == 0:
        return c.jw_pad(x, axis, before, after, fills)
    first, last = broadcast_to(asarray(fills, x.dtype, device=x.device), (x.ndim, 2))[axis]
    return c.jw_pad(c.jw_pad(x, axis, before, 0, first), axis, 0, after, last)


def pad(
    x: ArrayLike,
    /,
    pad_width: int | Sequence[int] | Sequence[Sequence[int]],
    mode: Literal["constant", "edge", "reflect", "symmetric", "wrap"] = "constant",
    *,
    constant_values: ArrayLike = 0,
) -> Array:
    """x with elements added before and after each axis. It fuses with what reads it."""
    ways: dict[str, Callable[[Array, int, int, int], Array]] = {
        "constant": partial(pad_constant, fills=constant_values),
        "edge": c.jw_pad_edge,
        "reflect": c.jw_pad_reflect,
        "symmetric": pad_symmetric,
        "wrap": c.jw_pad_wrap,
    }
    pad_along = choose("mode", mode, ways)
    x = asarray(x)._snapshot()
    for axis, (before, after) in enumerate(np.broadcast_to(pad_width, (x.ndim, 2)).tolist()):
        x = pad_along(x, axis, before, after)
    return x
