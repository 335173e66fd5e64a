"""Products of vectors, matrices and tensors."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from . import _c as c
from . import _native
from ._creation import as_arrays, as_tuple, asarray, is_one_number
from ._devices import beside_its_arrays
from ._dtypes import code_of
from ._manipulation import ravel, with_rank

if TYPE_CHECKING:
    from ._array import Array
    from ._types import ArrayLike, DTypeLike, Shape

__all__ = ["dot", "einsum", "inner", "kron", "matmul", "outer", "tensordot", "vdot", "vecdot"]


def taking_bools(product: Callable[..., Array], *factors: ArrayLike) -> Array:
    """The library refuses bools, which NumPy multiplies by "and" and adds by "or"."""
    try:
        return product(*factors)
    except TypeError:
        arrays = as_arrays(factors)
        if any(each._code != c.JW_BOOL for each in arrays):
            raise
    return product(*(each.astype("float32") for each in arrays)) > 0


def matmul(
    x1: ArrayLike, x2: ArrayLike, /, *, dtype: DTypeLike | None = None, allow_tf32: bool = False
) -> Array:
    """x1 @ x2. The result may have a wider dtype. If allowed, a GPU rounds float32 factors."""
    if dtype is not None:
        return c.jw_matmul_with(x1, x2, code_of(dtype), allow_tf32)
    return taking_bools(lambda a, b: c.jw_matmul_with(a, b, 0, allow_tf32), x1, x2)


def tensordot(x1: ArrayLike, x2: ArrayLike, /, axes: int | Sequence[Shape] = 2) -> Array:
    """Sums products over so many last axes of x1 and first of x2, or over two lists of axes."""
    if is_one_number(axes):
        axes = operator.index(axes)
    first, second = (range(-axes, 0), range(axes)) if isinstance(axes, int) else map(as_tuple, axes)
    if len(first) != len(second) or (isinstance(axes, int) and axes < 0):
        raise ValueError(f"tensordot: {axes} does not pair up axes")
    return taking_bools(lambda a, b: c.jw_tensordot(a, b, first, second), x1, x2)


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """Sums conj(x1) * x2 along an axis. The others broadcast."""
    return taking_bools(lambda a, b: c.jw_vecdot(a, b, axis), x1, x2)


@beside_its_arrays
def dot(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Sums products over the last axis of x1, and the only or the last but one of x2."""
    x1, x2 = asarray(x1), asarray(x2)
    if x1.ndim == 0 or x2.ndim == 0:
        return x1 * x2
    return matmul(x1, x2) if x2.ndim <= 2 else tensordot(x1, x2, (-1, -2))


@beside_its_arrays
def inner(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Sums products over the last axis of each."""
    x1, x2 = asarray(x1), asarray(x2)
    return tensordot(x1, x2, (-1, -1)) if x1.ndim and x2.ndim else x1 * x2


@beside_its_arrays
def vdot(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`vecdot` of the flattened arrays."""
    return vecdot(ravel(x1), ravel(x2))


@beside_its_arrays
def outer(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The matrix of each element of x1 times each of x2."""
    return taking_bools(c.jw_outer, ravel(x1), ravel(x2))


def sums_nothing(subscripts: str) -> bool:
    given, arrow, kept = subscripts.partition("->")
    return all(
        each in kept if arrow else given.count(each) == 1 for each in given if each.isalpha()
    )


def einsum(subscripts: str, /, *operands: ArrayLike, optimize: object = True) -> Array:
    """Einstein's summation over up to 8 arrays, in the order that takes the fewest products."""
    if not isinstance(subscripts, str):
        raise TypeError(f"einsum: the subscripts are a string, not {type(subscripts).__name__}")
    if len(operands) == 1 and sums_nothing(subscripts):
        return _native.rearrange(operands[0], subscripts.encode())
    return taking_bools(lambda *each: c.jw_einsum(subscripts.encode(), each), *operands)


@beside_its_arrays
def kron(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The Kronecker product: a block for each element of x1, which is that times x2."""
    rank = max(asarray(x1).ndim, asarray(x2).ndim)
    x1, x2 = with_rank(x1, rank), with_rank(x2, rank)
    blocks = x1[(slice(None), None) * rank] * x2[(None, slice(None)) * rank]
    return blocks.reshape([m * n for m, n in zip(x1.shape, x2.shape, strict=True)])
