"""The array's methods. Its operators and subscripts are in the extension."""

from __future__ import annotations

import operator
import types
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

import jitweld as jw

from . import _c as c
from . import _native
from ._devices import Device, device_with_id, id_of
from ._dtypes import dtype_with_code, isdtype

if TYPE_CHECKING:
    from ._types import ArrayLike, Axes, DeviceLike, DType, DTypeLike, Shape

T = TypeVar("T", bound=type)

VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


def merged_into_its_base(cls: T) -> T:
    """The extension makes arrays of its own type, so that type must have the methods."""
    for name, member in vars(cls).items():
        if name not in ("__dict__", "__weakref__", "__slots__"):
            setattr(cls.__base__, name, member)
    return cls.__base__  # type: ignore[return-value]


def one_or_many(given: tuple[Any, ...]) -> Any:
    """Methods take both `f(2, 3)` and `f((2, 3))`."""
    return given[0] if len(given) == 1 else given


@merged_into_its_base
class Array(_native.Array):
    """A lazy array. Reading its values computes them, and waits."""

    __slots__ = ()
    __module__ = "jitweld"
    __hash__ = None  # type: ignore[assignment]

    def __init_subclass__(cls) -> None:
        raise TypeError("jitweld.Array cannot be subclassed")

    # ---- Properties

    @property
    def dtype(self) -> DType:
        return dtype_with_code(self._code)

    @property
    def device(self) -> Device:
        return device_with_id(c.jw_device_of(self))

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def mT(self) -> Array:
        return jw.matrix_transpose(self)

    @property
    def real(self) -> Array:
        return jw.real(self)

    @real.setter
    def real(self, value: ArrayLike) -> None:
        jw.real(self)[...] = value

    @property
    def imag(self) -> Array:
        return jw.imag(self)

    @imag.setter
    def imag(self, value: ArrayLike) -> None:
        jw.imag(self)[...] = value

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("an array without axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: ArrayLike) -> bool:
        return bool(jw.any(self == value))

    def __divmod__(self, other: ArrayLike) -> tuple[Array, Array]:
        return self // other, self % other

    def __rdivmod__(self, other: ArrayLike) -> tuple[Array, Array]:
        return self.__rfloordiv__(other), self.__rmod__(other)

    def __reversed__(self) -> Iterator[Array]:
        return iter(self[::-1])

    # ---- Reading values

    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> np.ndarray[Any, Any]:
        if copy is False:
            return np.asarray(np.from_dlpack(self, copy=False), dtype, copy=False)
        host = np.empty(self.shape, self.dtype)
        c.jw_to_host(self, host)
        return host if dtype is None else host.astype(dtype, copy=False)

    def item(self) -> Any:
        """The only element, as a Python number."""
        if self.size != 1:
            raise ValueError(f"an array of shape {self.shape} is not one number")
        return self.__array__().item()

    def tolist(self) -> Any:
        """The elements, as Python numbers in nested lists."""
        return self.__array__().tolist()

    def _number(self) -> Any:
        if self.ndim:
            raise TypeError(f"an array of shape {self.shape} is not a number; use item()")
        return self.item()

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(
                f"the truth of an array of shape {self.shape} is ambiguous; use any() or all()"
            )
        return bool(self.item())

    def __int__(self) -> int:
        return int(self._number())

    def __float__(self) -> float:
        return float(self._number())

    def __complex__(self) -> complex:
        return complex(self._number())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._number(), digits)

    def __trunc__(self) -> int:
        return int(self)

    def __index__(self) -> int:
        if not isdtype(self.dtype, "integral"):
            raise TypeError(f"an array of {self.dtype} is not an integer")
        return operator.index(self._number())

    def __format__(self, form: str) -> str:
        return format(self._number(), form) if form else str(self)

    def __str__(self) -> str:
        return str(self.__array__())

    def __repr__(self) -> str:
        values = np.array2string(self.__array__(), separator=", ", prefix="Array(")
        shape = f", shape={self.shape}" if self.size == 0 else ""
        device = f", device='{self.device}'" if self.device.gpu_index is not None else ""
        return f"Array({values}{shape}, dtype={self.dtype}{device})"

    # ---- Copies, and other libraries

    def copy(self) -> Array:
        """An array that later writes to this one do not change."""
        if self._is_foreign:
            copied = jw._exchange.in_new_memory(self)
        elif 4 * self.size <= self._root_size:  # as a view, it would keep the whole array alive
            copied = c.jw_where(True, self, self)
        else:
            copied = self._snapshot()
        copied._is_container = self._is_container
        return copied

    __copy__ = copy

    def __deepcopy__(self, memo: object) -> Array:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return unpickle, (self.__array__(), self.device.name)

    def to_device(self, device: Device | str, /, *, stream: None = None) -> Array:
        """A copy on that device."""
        if stream is not None:
            raise ValueError("to_device takes no stream: it uses the thread's own")
        return c.jw_to_device(self, id_of(device))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        return jw._protocols.run_ufunc(ufunc, method, args, kwargs)

    def __array_function__(self, function: Any, _: object, args: Any, kwargs: Any) -> Any:
        return jw._protocols.run_function(function, args, kwargs)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> types.ModuleType:
        if api_version is not None and api_version not in VERSIONS:
            raise ValueError(f"api_version must be one of {VERSIONS}, not {api_version!r}")
        return jw

    def __dlpack_device__(self) -> tuple[int, int]:
        return jw._exchange.dlpack_device(self.device)

    def __dlpack__(
        self,
        /,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return jw._exchange.to_dlpack(self, stream, max_version, dl_device, copy)

    # ---- NumPy's methods, each like the function of its name

    def astype(self, dtype: DTypeLike, *, copy: bool = True, device: DeviceLike = None) -> Array:
        return jw.astype(self, dtype, copy=copy, device=device)

    def reshape(self, *shape: Shape) -> Array:
        return _native.reshape_as_numpy(self, one_or_many(shape), False)

    def transpose(self, *axes: int | Sequence[int]) -> Array:
        return jw.transpose(self, one_or_many(axes) if axes else None)

    def swapaxes(self, axis1: int, axis2: int) -> Array:
        return jw.swapaxes(self, axis1, axis2)

    def squeeze(self, axis: Axes = None) -> Array:
        return jw.squeeze(self, axis)

    def ravel(self) -> Array:
        return jw.ravel(self)

    def flatten(self) -> Array:
        return jw.ravel(self).copy()

    def fill(self, value: ArrayLike) -> None:
        self[...] = value

    def repeat(self, repeats: ArrayLike, axis: int | None = None) -> Array:
        return jw.repeat(self, repeats, axis)

    def take(self, indices: ArrayLike, axis: int | None = None) -> Array:
        return jw.take(self, indices, axis)

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
        return jw.diagonal(self, offset, axis1, axis2)

    def trace(
        self, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None
    ) -> Array:
        return jw.trace(self, offset, axis1, axis2, dtype)

    def dot(self, other: ArrayLike) -> Array:
        return jw.dot(self, other)

    def conj(self) -> Array:
        return jw.conj(self)

    conjugate = conj

    def round(self, decimals: int = 0) -> Array:
        return jw.round(self, decimals)

    def clip(self, min: ArrayLike | None = None, max: ArrayLike | None = None) -> Array:
        return jw.clip(self, min, max)

    def nonzero(self) -> tuple[Array, ...]:
        return jw.nonzero(self)

    def sort(self, axis: int = -1, kind: str | None = None) -> None:
        self[...] = jw.sort(self, axis, kind)

    def argsort(self, axis: int = -1, kind: str | None = None) -> Array:
        return jw.argsort(self, axis, kind)

    def cumsum(self, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
        return jw.cumsum(self, axis, dtype)

    def cumprod(self, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
        return jw.cumprod(self, axis, dtype)

    def sum(
        self, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
    ) -> Array:
        return jw.sum(self, axis, dtype, keepdims=keepdims)

    def prod(
        self, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
    ) -> Array:
        return jw.prod(self, axis, dtype, keepdims=keepdims)

    def mean(
        self, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
    ) -> Array:
        return jw.mean(self, axis, dtype, keepdims=keepdims)

    def var(
        self, axis: Axes = None, *, correction: float = 0, ddof: float = 0, keepdims: bool = False
    ) -> Array:
        return jw.var(self, axis, correction=correction, ddof=ddof, keepdims=keepdims)

    def std(
        self, axis: Axes = None, *, correction: float = 0, ddof: float = 0, keepdims: bool = False
    ) -> Array:
        return jw.std(self, axis, correction=correction, ddof=ddof, keepdims=keepdims)

    def min(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        return jw.min(self, axis, keepdims=keepdims)

    def max(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        return jw.max(self, axis, keepdims=keepdims)

    def argmin(self, axis: int | None = None, *, keepdims: bool = False) -> Array:
        return jw.argmin(self, axis, keepdims=keepdims)

    def argmax(self, axis: int | None = None, *, keepdims: bool = False) -> Array:
        return jw.argmax(self, axis, keepdims=keepdims)

    def any(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        return jw.any(self, axis, keepdims=keepdims)

    def all(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        return jw.all(self, axis, keepdims=keepdims)


def unpickle(values: np.ndarray[Any, Any], device: str) -> Array:
    """Stored pickles name this function, so it must stay. A device that is gone is no error."""
    return jw.asarray(values, device=device if Device(device) in jw.devices() else None)
