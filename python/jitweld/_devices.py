"""Devices, and the standard's inspection of them."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ParamSpec, TypeVar

from . import _c as c
from . import _native
from ._dtypes import CODES, as_dtype, isdtype

if TYPE_CHECKING:
    from ._types import DeviceLike, DType, DTypeLike

__all__ = ["Device", "__array_namespace_info__", "current_device", "devices", "use"]

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Device:
    """The CPU, named "cpu", or a GPU, named "cuda:0" and so on. Its name may stand for it."""

    name: str

    def __post_init__(self) -> None:
        if not re.fullmatch(r"cpu|cuda(:\d{1,9})?", self.name):
            raise ValueError(f"a device is 'cpu' or 'cuda:N', not {self.name!r}")
        if self.name == "cuda":
            object.__setattr__(self, "name", "cuda:0")

    @property
    def gpu_index(self) -> int | None:
        return None if self.name == "cpu" else int(self.name.removeprefix("cuda:"))

    def __str__(self) -> str:
        return self.name


def id_of(device: Device | str) -> int:
    index = Device(str(device)).gpu_index
    return c.jw_cpu() if index is None else c.jw_gpu(index)


def device_with_id(number: int) -> Device:
    return Device(c.jw_device_name(number).split()[0].decode())


def current_device() -> Device:
    """Where this thread makes arrays: at first the `device` setting, else a GPU, else the CPU."""
    return device_with_id(c.jw_current_device())


def use(device: Device | str) -> None:
    """Makes the device this thread's current one."""
    c.jw_use(id_of(device))


def devices() -> tuple[Device, ...]:
    """The CPU and each GPU."""
    return Device("cpu"), *(Device(f"cuda:{index}") for index in range(c.jw_gpu_count()))


def called_on(device_id: int, work: Callable[[], T]) -> T:
    before = c.jw_current_device()
    try:
        c.jw_use(device_id)
        return work()
    finally:
        c.jw_use(before)


def made_on(device: DeviceLike, make: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Calls a function that makes an array from no other."""
    if device is None:
        made = make(*args, **kwargs)
        if isinstance(made, _native.Array):
            made._is_container = True
        return made
    return called_on(id_of(device), lambda: made_on(None, make, *args, **kwargs))


def beside_its_arrays(function: Callable[P, T]) -> Callable[P, T]:
    """For a function that makes arrays in Python: they go where its first array is.

    One that only passes its arguments to `_c` needs no mark, since the binder places those.
    """

    @functools.wraps(function)
    def placed(*args: P.args, **kwargs: P.kwargs) -> T:
        first = _native.first_array_in((args, kwargs))
        if first is None or c.jw_device_of(first) == c.jw_current_device():
            return function(*args, **kwargs)
        return called_on(c.jw_device_of(first), lambda: function(*args, **kwargs))

    return placed


class Info:
    """What the Array API standard lets a program ask about a library."""

    def capabilities(self) -> dict[str, bool | int]:
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": c.JW_MAX_RANK,
        }

    def default_device(self) -> Device:
        return current_device()

    def devices(self) -> tuple[Device, ...]:
        return devices()

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, DType]:
        return {
            "real floating": as_dtype(float),
            "complex floating": as_dtype(complex),
            "integral": as_dtype(int),
            "indexing": as_dtype(int),
        }

    def dtypes(
        self, *, device: DeviceLike = None, kind: DTypeLike | tuple[DTypeLike, ...] | None = None
    ) -> dict[str, DType]:
        """The standard has no 16-bit floats, so they are not listed."""
        standard = (as_dtype(name) for name in CODES if not name.endswith("float16"))
        return {dtype.name: dtype for dtype in standard if kind is None or isdtype(dtype, kind)}


def __array_namespace_info__() -> Info:
    """Answers questions about devices, dtypes and capabilities."""
    return Info()
