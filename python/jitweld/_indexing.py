"""NumPy's indexing by arrays of integers and by masks.

A key becomes a view, by its basic part, and indices for neighbouring axes of that view. A write
replaces the view's value, and the view passes that on.
"""

from __future__ import annotations

import operator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from . import _c as c
from . import _gradients, _native
from ._array import Array
from ._creation import asarray, full
from ._devices import beside_its_arrays
from ._manipulation import moveaxis, ravel

if TYPE_CHECKING:
    from ._types import ArrayLike

__all__ = ["add_at", "maximum_at", "minimum_at", "put_along_axis", "take", "take_along_axis"]

WHOLE = slice(None)


def as_item(given: Any, x: Array) -> Any:
    """One item of a key: an int, a slice, None, an ellipsis, or an array of integers or bools."""
    if given is None or given is ... or isinstance(given, slice):
        return given
    if isinstance(given, int | np.integer) and not isinstance(given, bool):
        return operator.index(given)
    if isinstance(given, Array | np.ndarray | np.bool_ | bool | list | tuple | range):
        index = given if isinstance(given, Array) else asarray(given, device=x.device)
        if index.size == 0 and isinstance(given, list | tuple):
            return index.astype(int)
        if index.dtype.kind in "biu":
            return index
    kind = f"an array of {given.dtype}" if hasattr(given, "dtype") else type(given).__name__
    raise IndexError(
        f"an index is an integer, a slice, ..., None, or an array of integers or bools, not {kind}"
    )


def is_mask(item: Any) -> bool:
    return isinstance(item, Array) and item._code == c.JW_BOOL


def axes_taken_by(item: Any) -> int:
    return item.ndim if is_mask(item) else int(item is not None and item is not ...)


def check_mask(mask: Array, x: Array, axis: int) -> None:
    lengths = x.shape[axis : axis + mask.ndim]
    fits = (own in (0, length) for own, length in zip(mask.shape, lengths, strict=False))
    if len(lengths) < mask.ndim or not all(fits):
        raise IndexError(f"a mask of shape {mask.shape} does not fit {x.shape} at axis {axis}")


def checked(index: int | Array, x: Array, axis: int) -> Array:
    """Raises at once if the host knows the values. Otherwise the next wait does."""
    length = x.shape[axis]
    for end in [index] if isinstance(index, int) else index._bounds or ():
        if not -length <= end < length:
            raise IndexError(f"index {end} is out of bounds for axis {axis} with size {length}")
    return full((), index, device=x.device) if isinstance(index, int) else index


@dataclass
class Selection:
    view: Array
    axis: int
    indices: list[Array]

    def check_broadcast(self) -> None:
        shapes = [index.shape for index in self.indices]
        try:
            np.broadcast_shapes(*shapes)
        except ValueError:
            raise IndexError(f"indices of shapes {shapes} do not broadcast together") from None


def indices_in(item: Any, x: Array, axis: int) -> list[Array]:
    """One for each axis that an advanced item takes. A mask without axes takes a new one."""
    if is_mask(item):
        check_mask(item, x, axis)
        return list(c.jw_nonzero(item if item.ndim else item[None]))
    return [checked(item, x, axis)] if isinstance(item, int | Array) else []


def select(x: Array, items: list[Any]) -> Selection:
    """The indices' axes stay in place if they are neighbours in the key, and else go first."""
    left_out = x.ndim - sum(map(axes_taken_by, items))
    if left_out < 0 or sum(item is ... for item in items) > 1:
        raise IndexError(f"too many indices for an array of shape {x.shape}")
    basic: list[Any] = []  # an item for each axis of the view
    indices: dict[int, Array] = {}  # by those axes
    for item in items:
        found = indices_in(item, x, axis=sum(each is not None for each in basic))
        indices.update(enumerate(found, len(basic)))
        if item is ...:
            basic += [WHOLE] * left_out
        elif found:
            basic += [WHOLE] * axes_taken_by(item) or [None]
        else:
            basic.append(item)
    view, places = x[tuple(basic)], list(indices)
    advanced = [i for i, item in enumerate(items) if isinstance(item, int | Array)]
    if advanced[-1] - advanced[0] >= len(advanced):
        view, places = moveaxis(view, places, range(len(places))), [0]
    selection = Selection(view, places[0], list(indices.values()))
    if len(indices) > 1:
        selection.check_broadcast()
    return selection


def items_of(key: Any, x: Array) -> list[Any]:
    return [as_item(item, x) for item in (key if isinstance(key, tuple) else (key,))]


def is_basic(items: list[Any]) -> bool:
    return not any(isinstance(item, Array) for item in items)


def one_slice(part: Selection) -> Array:
    """Indices without axes, such as those of argmax, stand for integers, which give a view."""
    view = _native.at(part.view, part.axis, part.indices)
    if view.ndim:
        return view
    element = view._snapshot()
    element._is_element = True
    return element


def masked(x: Array, mask: Array) -> Array:
    """The elements are picked on need, but at once under a gradient, which must record that."""
    can_wait = x.ndim and mask.shape == x.shape and _gradients.this_thread.outermost is None
    return _native.masking(x, mask) if can_wait and mask.device == x.device else c.jw_mask(x, mask)


def get(x: Array, key: Any) -> Array:
    items = items_of(key, x)
    if is_basic(items):
        return x[tuple(items)]
    if len(items) == 1 and is_mask(items[0]):
        check_mask(items[0], x, 0)
        return masked(x, items[0])
    if len(items) == 1 and x.ndim and items[0].ndim:  # the commonest key of all
        return c.jw_take_at(x, 0, [checked(items[0], x, 0)])
    part = select(x, items)
    if any(index.ndim for index in part.indices):
        return c.jw_take_at(part.view, part.axis, part.indices)
    return one_slice(part)


def as_values(values: ArrayLike, x: Array) -> ArrayLike:
    if isinstance(values, Array | int | float):
        return values
    return asarray(values, x.dtype, device=x.device)


def without_spare_axes(values: ArrayLike) -> ArrayLike:
    """NumPy lets values have further axes of length 1 in front."""
    while isinstance(values, Array) and values.shape[:1] == (1,):
        values = values[0, ...]
    return values


def scatter(x: Array, items: list[Any], how: int, values: ArrayLike) -> None:
    part, values = select(x, items), without_spare_axes(as_values(values, x))
    part.view._update(lambda old: c.jw_scatter_at(old, part.axis, how, values, part.indices))


def put(x: Array, key: Any, values: ArrayLike) -> None:
    items = items_of(key, x)
    if is_basic(items):
        x[tuple(items)] = values
    elif len(items) == 1 and is_mask(items[0]):
        check_mask(items[0], x, 0)
        x._update(lambda old: c.jw_with_mask(old, items[0], as_values(values, x)))
    else:
        scatter(x, items, c.JW_COMBINE_SET, values)


def check_target(x: object) -> None:
    if not isinstance(x, Array):
        raise TypeError(f"only a jitweld.Array can be written in place, not {type(x).__name__}")


def combine_at(x: Array, key: Any, how: int, values: ArrayLike) -> None:
    check_target(x)
    items = items_of(key, x)
    scatter(x, [as_item(True, x), *items] if is_basic(items) else items, how, values)


def add_at(x: Array, key: Any, values: ArrayLike, /) -> None:
    """NumPy's `add.at`: x[key] += values, in which repeated indices add up, in a fixed order."""
    combine_at(x, key, c.JW_COMBINE_ADD, values)


def minimum_at(x: Array, key: Any, values: ArrayLike, /) -> None:
    """NumPy's `minimum.at`."""
    combine_at(x, key, c.JW_COMBINE_MIN, values)


def maximum_at(x: Array, key: Any, values: ArrayLike, /) -> None:
    """NumPy's `maximum.at`."""
    combine_at(x, key, c.JW_COMBINE_MAX, values)


def indices_along(x: Array, indices: ArrayLike, axis: int) -> Array:
    item = as_item(indices, x)
    if not isinstance(item, int | Array):
        raise TypeError(f"indices are integers, not {type(indices).__name__}")
    return checked(item, x, normalize_axis_index(axis, x.ndim))


@beside_its_arrays
def take(x: ArrayLike, /, indices: ArrayLike, axis: int | None = None) -> Array:
    """The slices at these indices along an axis. With no axis, x counts as a vector."""
    x = ravel(x) if axis is None else asarray(x)
    return c.jw_take_at(x, axis or 0, [indices_along(x, indices, axis or 0)])


@beside_its_arrays
def take_along_axis(x: ArrayLike, /, indices: ArrayLike, axis: int = -1) -> Array:
    """For each line along the axis, its elements at the indices of the same line."""
    x = asarray(x)
    return c.jw_take_along_axis(x, indices_along(x, indices, axis), axis)


def put_along_axis(x: Array, /, indices: ArrayLike, values: ArrayLike, axis: int = -1) -> None:
    """Writes the elements that `take_along_axis` would read."""
    check_target(x)
    places, values = indices_along(x, indices, axis), as_values(values, x)
    x._update(lambda old: c.jw_scatter_along_axis(old, places, axis, c.JW_COMBINE_SET, values))
