"""Discrete Fourier transforms of any length, with NumPy's meanings.

`n`, or `s` for several axes, cuts the input short or pads it with zeros.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias

from . import _c as c
from ._creation import asarray
from ._devices import made_on
from ._dtypes import code_of
from ._errors import choose

if TYPE_CHECKING:
    from ._array import Array
    from ._types import ArrayLike, Axes, DeviceLike, DTypeLike

__all__ = [
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None
Several: TypeAlias = Sequence[int] | None

_NORMS = {
    "backward": c.JW_FFT_NORM_BACKWARD,
    "ortho": c.JW_FFT_NORM_ORTHO,
    "forward": c.JW_FFT_NORM_FORWARD,
}


def _options(lengths: Several, norm: Norm) -> tuple[Sequence[int], int]:
    if lengths and min(lengths) < 1:
        raise ValueError(f"a transform cannot have {min(lengths)} points")
    return lengths or (), choose("norm", norm or "backward", _NORMS)


def _along_one(
    transform: Callable[..., Array], x: ArrayLike, n: int | None, axis: int, norm: Norm
) -> Array:
    return transform(x, axis, *_options(None if n is None else [n], norm))


def _along_several(
    transform: Callable[..., Array], x: ArrayLike, s: Several, axes: Several, norm: Norm
) -> Array:
    x = asarray(x)
    axes = range(-(x.ndim if s is None else len(s)), 0) if axes is None else axes
    if s is not None:
        if len(s) != len(axes):
            raise ValueError(f"there are {len(s)} lengths for {len(axes)} axes")
        s = [x.shape[axis] if n == -1 else n for n, axis in zip(s, axes, strict=True)]
    return transform(x, axes, *_options(s, norm))


def fft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The transform along one axis."""
    return _along_one(c.jw_fft, x, n, axis, norm)


def ifft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The inverse of `fft`."""
    return _along_one(c.jw_ifft, x, n, axis, norm)


def rfft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The first n // 2 + 1 elements of the `fft` of real values."""
    return _along_one(c.jw_rfft, x, n, axis, norm)


def irfft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The inverse of `rfft`. An odd `n` must be named."""
    return _along_one(c.jw_irfft, x, n, axis, norm)


def hfft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """From the first half of a Hermitian signal to its real spectrum."""
    return _along_one(c.jw_hfft, x, n, axis, norm)


def ihfft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The inverse of `hfft`."""
    return _along_one(c.jw_ihfft, x, n, axis, norm)


def fftn(
    x: ArrayLike, /, s: Several = None, axes: Several = None, norm: Norm = "backward"
) -> Array:
    """`fft` along these axes, or all."""
    return _along_several(c.jw_fftn, x, s, axes, norm)


def fft2(
    x: ArrayLike, /, s: Several = None, axes: Several = (-2, -1), norm: Norm = "backward"
) -> Array:
    """`fftn` along the last two axes."""
    return fftn(x, s, axes, norm)


def ifftn(
    x: ArrayLike, /, s: Several = None, axes: Several = None, norm: Norm = "backward"
) -> Array:
    """The inverse of `fftn`."""
    return _along_several(c.jw_ifftn, x, s, axes, norm)


def ifft2(
    x: ArrayLike, /, s: Several = None, axes: Several = (-2, -1), norm: Norm = "backward"
) -> Array:
    """`ifftn` along the last two axes."""
    return ifftn(x, s, axes, norm)


def rfftn(
    x: ArrayLike, /, s: Several = None, axes: Several = None, norm: Norm = "backward"
) -> Array:
    """`fftn` of real values, which halves the axis that is named last."""
    return _along_several(c.jw_rfftn, x, s, axes, norm)


def rfft2(
    x: ArrayLike, /, s: Several = None, axes: Several = (-2, -1), norm: Norm = "backward"
) -> Array:
    """`rfftn` along the last two axes."""
    return rfftn(x, s, axes, norm)


def irfftn(
    x: ArrayLike, /, s: Several = None, axes: Several = None, norm: Norm = "backward"
) -> Array:
    """The inverse of `rfftn`."""
    return _along_several(c.jw_irfftn, x, s, axes, norm)


def irfft2(
    x: ArrayLike, /, s: Several = None, axes: Several = (-2, -1), norm: Norm = "backward"
) -> Array:
    """`irfftn` along the last two axes."""
    return irfftn(x, s, axes, norm)


def fftfreq(
    n: int, d: float = 1.0, *, dtype: DTypeLike | None = None, device: DeviceLike = None
) -> Array:
    """The frequencies of the `fft` of n samples that lie d apart."""
    return made_on(device, c.jw_fftfreq, code_of(dtype), n, d)


def rfftfreq(
    n: int, d: float = 1.0, *, dtype: DTypeLike | None = None, device: DeviceLike = None
) -> Array:
    """The frequencies of the `rfft` of n samples that lie d apart."""
    return made_on(device, c.jw_rfftfreq, code_of(dtype), n, d)


def fftshift(x: ArrayLike, /, axes: Axes = None) -> Array:
    """Rolls frequency 0 to the middle of these axes, or of all."""
    return c.jw_fftshift(x, (axes, False))


def ifftshift(x: ArrayLike, /, axes: Axes = None) -> Array:
    """The inverse of `fftshift`."""
    return c.jw_ifftshift(x, (axes, False))
