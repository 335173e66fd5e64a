"""Making arrays."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex, TypeGuard, overload

import numpy as np

from . import _c as c
from . import _native
from ._array import Array
from ._devices import beside_its_arrays, made_on
from ._dtypes import as_dtype, code_of, isdtype, result_type
from ._errors import choose
from ._exchange import from_dlpack

if TYPE_CHECKING:
    from ._types import ArrayLike, DeviceLike, DTypeLike, Shape

__all__ = [
    "arange",
    "array",
    "asarray",
    "astype",
    "copy",
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "identity",
    "linspace",
    "meshgrid",
    "ones",
    "ones_like",
    "tril",
    "triu",
    "zeros",
    "zeros_like",
]


def is_one_number(given: object) -> TypeGuard[SupportsIndex]:
    """Where an integer or several may stand. `operator.index` refuses any other number."""
    return not isinstance(given, Sequence) and getattr(given, "ndim", 0) == 0


def as_tuple(given: Shape) -> tuple[int, ...]:
    return tuple(map(operator.index, [given] if is_one_number(given) else given))  # type: ignore[arg-type]


# ---- From data


def holds_arrays(nested: object) -> bool:
    if not isinstance(nested, list | tuple):
        return False
    kinds = set(map(type, nested))
    return Array in kinds or (bool(kinds & {list, tuple}) and any(map(holds_arrays, nested)))


def uploaded(data: Any, dtype: DTypeLike | None) -> Array:
    host = np.asarray(data, None if dtype is None else as_dtype(dtype))
    host = np.asarray(host, host.dtype.newbyteorder("="), order="C")
    if host.ndim == 0:
        made = c.jw_full(code_of(host.dtype), (), host.item())
    else:
        made = c.jw_from_host(code_of(host.dtype), host.shape, host)
    if host.dtype.kind in "iu" and host.size and (greatest := int(host.max())) < 2**63:
        made._note_bounds(int(host.min()), greatest)  # so that a bad index raises at once
    return made


def shared(data: Any) -> Array:
    if isinstance(data, list | tuple | int | float | complex):
        raise ValueError(f"a {type(data).__name__} cannot become an array without a copy")
    try:
        return from_dlpack(data if hasattr(data, "__dlpack__") else np.asarray(data, copy=False))
    except BufferError as reason:
        raise ValueError(f"this array cannot be used without a copy: {reason}") from None


@beside_its_arrays
def stacked(items: Sequence[Any], dtype: DTypeLike | None, device: DeviceLike) -> Array:
    return c.jw_stack(0, [asarray(each, dtype, device=device) for each in items])


def is_on_a_gpu(data: Any) -> bool:
    return hasattr(data, "__dlpack_device__") and data.__dlpack_device__()[0] != 1


def is_on_the_host(data: Any) -> bool:
    """Whether its values can be checked without a wait."""
    return not (isinstance(data, Array) or holds_arrays(data) or is_on_a_gpu(data))


def asarray(
    obj: Any,
    /,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
    copy: bool | None = None,
) -> Array:
    """An array from numbers, nested lists, a buffer, or any library's array.

    Other memory is copied, so later writes to it change nothing. `copy=False` shares it instead, as
    `from_dlpack` does.
    """
    if isinstance(obj, Array):
        x = obj
    elif copy is False:
        x = shared(obj)
    elif holds_arrays(obj):
        x = stacked(obj, dtype, device)
    elif is_on_a_gpu(obj):
        x = from_dlpack(obj, device=device, copy=True)
    else:
        return made_on(device, uploaded, obj, dtype)
    if dtype is None and device is None and not copy:
        return x
    result = astype(x, x.dtype if dtype is None else dtype, copy=bool(copy), device=device)
    if copy is False and result is not x:
        raise ValueError("another dtype or device takes a copy")
    result._is_container |= result is not x
    return result


def array(
    obj: Any,
    /,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
    copy: bool | None = True,
) -> Array:
    """`asarray`, but by default an array is copied too."""
    return asarray(obj, dtype, device=device, copy=copy)


def copy(x: ArrayLike, /) -> Array:
    """An array that later writes to x do not change."""
    return array(x)


def as_operand(given: object, beside: object) -> object:
    """For the extension: a Python number or an array in the place of another operand, or None."""
    if isinstance(given, np.generic):
        return given.item()
    if isinstance(given, np.ndarray | list | tuple | range):
        return asarray(given, device=beside.device if isinstance(beside, Array) else None)
    return None


def astype(
    x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceLike = None
) -> Array:
    """The elements as another dtype. Floats saturate on their way to integers."""
    x = asarray(x)
    if device is not None and str(device) != str(x.device):
        x = x.to_device(device)
    if code_of(dtype) != x._code:
        return c.jw_cast(x, code_of(dtype))
    return x.copy() if copy else x


@beside_its_arrays
def as_arrays(given: Sequence[ArrayLike]) -> list[Array]:
    return [asarray(each) for each in given]


def as_floats(x: ArrayLike) -> Array:
    x = asarray(x)
    return x.astype(float) if x.dtype.kind in "biu" else x


# ---- From a shape


def full(
    shape: Shape,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """An array of one value, or of an array's values by broadcasting."""
    if isinstance(fill_value, int | float | complex):
        code = code_of(dtype) if dtype is not None else code_of(result_type(fill_value))
        return made_on(device, c.jw_full, code, as_tuple(shape), fill_value)
    value = asarray(fill_value, dtype, device=device)
    filled = _native.broadcast(value, as_tuple(shape)).copy()
    filled._is_container = True
    return filled


def zeros(shape: Shape, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """An array of zeros."""
    return made_on(device, c.jw_zeros, code_of(dtype), as_tuple(shape))


def ones(shape: Shape, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """An array of ones."""
    return made_on(device, c.jw_full, code_of(dtype), as_tuple(shape), True)


def empty(shape: Shape, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """An array whose values are unspecified."""
    return zeros(shape, dtype, device=device)


def full_like(
    x: ArrayLike,
    /,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """`full`, with the shape of x, and by default its dtype and device."""
    x = asarray(x)
    return full(x.shape, fill_value, x.dtype if dtype is None else dtype, device=device or x.device)


def zeros_like(
    x: ArrayLike, /, dtype: DTypeLike | None = None, *, device: DeviceLike = None
) -> Array:
    """`full_like` of zeros."""
    return full_like(x, False, dtype, device=device)


def ones_like(
    x: ArrayLike, /, dtype: DTypeLike | None = None, *, device: DeviceLike = None
) -> Array:
    """`full_like` of ones."""
    return full_like(x, True, dtype, device=device)


def empty_like(
    x: ArrayLike, /, dtype: DTypeLike | None = None, *, device: DeviceLike = None
) -> Array:
    """`full_like` of unspecified values."""
    return zeros_like(x, dtype, device=device)


# ---- Ranges and matrices


def plain(number: Any) -> Any:
    return number.item() if isinstance(number, Array | np.generic) else number


def number_or_array(given: ArrayLike, device: DeviceLike) -> Any:
    is_number = isinstance(given, int | float | complex | np.generic)
    return plain(given) if is_number else asarray(given, device=device)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """start, start + step, and so on, while that is short of stop."""
    first, end, stride = map(plain, (0, start, step) if stop is None else (start, stop, step))
    if all(isinstance(each, int) and -(2**63) <= each < 2**63 for each in (first, end, stride)):
        return made_on(device, c.jw_arange_int, code_of(dtype, int), first, end, stride)
    if dtype is not None and isdtype(dtype, "integral") and isinstance(first + end + stride, int):
        return asarray(np.array(range(first, end, stride), as_dtype(dtype)), device=device)
    return made_on(device, c.jw_arange_by, code_of(dtype), first, end, stride)


def line_between(first: Any, last: Any, num: int, endpoint: bool, device: DeviceLike) -> Array:
    if isinstance(first, Array) or isinstance(last, Array):  # which may need gradients
        span = 1.0 * last - 1.0 * first
        share = line_between(0, 1, num, endpoint, span.device)[:, *[None] * span.ndim]
        return astype(first * (1 - share) + last * share, span.dtype, copy=False)
    if isinstance(first, complex) or isinstance(last, complex):
        parts = (first.real, last.real), (first.imag, last.imag)
        return c.jw_complex(*(line_between(*ends, num, endpoint, device) for ends in parts))
    return made_on(device, c.jw_linspace, c.JW_F64, first, last, num, endpoint)


@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    *,
    retstep: Literal[False] = False,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Array: ...
@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    *,
    retstep: Literal[True],
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> tuple[Array, Array]: ...
@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    *,
    retstep: bool,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Array | tuple[Array, Array]: ...
@beside_its_arrays
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    *,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Array | tuple[Array, Array]:
    """`num` evenly spaced values. The last is stop if `endpoint`, else one step short of it.

    With `retstep` it also gives the step, which is NaN if there is none.
    """
    first, last = (number_or_array(each, device) for each in (start, stop))
    line = line_between(first, last, num, endpoint, device)
    if dtype is not None:
        line = astype(c.jw_floor(line) if isdtype(dtype, "integral") else line, dtype)
    if not retstep:
        return line
    span, steps = asarray(1.0 * last - 1.0 * first, device=line.device), num - bool(endpoint)
    return line, span / (steps if steps > 0 else math.nan)


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """N by M, with ones on diagonal k, which lies k columns right of the main one."""
    columns = N if M is None else M
    return made_on(device, c.jw_eye, code_of(dtype), N, columns, max(-N, min(k, columns)))


def identity(n: int, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """The identity matrix."""
    return eye(n, dtype=dtype, device=device)


def tril(x: ArrayLike, /, k: int = 0) -> Array:
    """Each matrix with zeros above diagonal k."""
    return c.jw_tril(x, k)


def triu(x: ArrayLike, /, k: int = 0) -> Array:
    """Each matrix with zeros below diagonal k."""
    return c.jw_triu(x, k)


@beside_its_arrays
def meshgrid(
    *arrays: ArrayLike, indexing: Literal["xy", "ij"] = "xy", sparse: bool = False
) -> tuple[Array, ...]:
    """Spreads each vector along its own axis of a grid. "xy" swaps the first two axes."""
    order = list(range(len(arrays)))
    if choose("indexing", indexing, {"xy": True, "ij": False}):
        order[:2] = reversed(order[:2])
    shape = [asarray(arrays[which]).size for which in order]
    lines = (
        _native.reshape(vector, [-1 if axis == own else 1 for axis in range(len(order))])
        for vector, own in zip(arrays, order, strict=True)
    )
    return tuple((line if sparse else _native.broadcast(line, shape)).copy() for line in lines)
