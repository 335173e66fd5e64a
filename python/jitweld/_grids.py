"""Arrays of coordinates and of indices."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._creation import arange, as_arrays, as_tuple, asarray, linspace, meshgrid
from ._indexing import check_target
from ._manipulation import stack
from ._sorting import nonzero

if TYPE_CHECKING:
    from ._array import Array
    from ._types import ArrayLike, DTypeLike, Shape

__all__ = [
    "diag_indices",
    "fill_diagonal",
    "indices",
    "ix_",
    "mgrid",
    "ogrid",
    "tril_indices",
    "triu_indices",
    "unravel_index",
]


class _Grid:
    """Takes a slice for each axis. An imaginary step counts points, which include the end."""

    def __init__(self, sparse: bool) -> None:
        self._sparse = sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if isinstance(key, slice):
            return self._line(key)
        lines = [self._line(each) for each in key]
        dtype = np.result_type(*(line.dtype for line in lines))
        return _spread([line.astype(dtype) for line in lines], self._sparse)

    @staticmethod
    def _line(along: slice) -> Array:
        if isinstance(along.step, complex):
            return linspace(along.start or 0, along.stop, int(abs(along.step)))
        return arange(along.start or 0, along.stop, along.step or 1)


mgrid = _Grid(sparse=False)
ogrid = _Grid(sparse=True)


def _spread(lines: Sequence[ArrayLike], sparse: bool) -> Any:
    grids = meshgrid(*lines, indexing="ij", sparse=sparse)
    return grids if sparse else stack(grids)


def indices(dimensions: Sequence[int], dtype: DTypeLike = int, sparse: bool = False) -> Any:
    """Each element's index along each axis."""
    return _spread([arange(length, dtype=dtype) for length in dimensions], sparse)


def ix_(*vectors: ArrayLike) -> tuple[Array, ...]:
    """A key that takes every combination of these indices, or masks."""
    given = as_arrays(vectors)
    if any(each.ndim != 1 for each in given):
        raise ValueError("ix_ takes vectors")
    lines = [nonzero(each)[0] if each.dtype == bool else each for each in given]
    return meshgrid(*(x if x.size else x.astype(int) for x in lines), indexing="ij", sparse=True)


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, ...]:
    """The rows and columns on and above diagonal k."""
    return tuple(map(asarray, np.triu_indices(n, k, m)))


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, ...]:
    """The rows and columns on and below diagonal k."""
    return tuple(map(asarray, np.tril_indices(n, k, m)))


def diag_indices(n: int, ndim: int = 2) -> tuple[Array, ...]:
    """A key for the main diagonal."""
    return (arange(n),) * ndim


def unravel_index(positions: ArrayLike, shape: Shape) -> tuple[Array, ...]:
    """From positions in a flattened array to an index for each axis. It waits to check them."""
    lengths, flat = as_tuple(shape), asarray(positions)
    if flat.dtype.kind not in "iu" or ((flat < 0) | (flat >= math.prod(lengths))).any():
        raise ValueError(f"unravel_index: positions must be integers within shape {lengths}")
    flat = flat.astype(int)
    return tuple(flat // math.prod(lengths[i + 1 :]) % length for i, length in enumerate(lengths))


def fill_diagonal(x: Array, values: ArrayLike, /) -> None:
    """Writes the elements whose indices are all equal. The values repeat, if they are too few."""
    check_target(x)
    if x.ndim < 2:
        raise ValueError(f"fill_diagonal: an array of shape {x.shape} has no diagonal")
    places, line = (
        arange(min(x.shape), device=x.device),
        asarray(values, x.dtype, device=x.device).ravel(),
    )
    if line.size:
        x[(places,) * x.ndim] = line if line.size in (1, places.size) else line[places % line.size]
