"""Derivatives, integrals and interpolation of sampled functions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from . import _c as c
from ._creation import as_floats, asarray
from ._devices import beside_its_arrays
from ._elementwise import clip, where
from ._errors import choose
from ._manipulation import axes_of, concat, moveaxis, with_rank
from ._reductions import diff
from ._sorting import searchsorted
from .signal import convolve as convolve_signal

if TYPE_CHECKING:
    from ._array import Array
    from ._types import ArrayLike, Axes

__all__ = ["convolve", "gradient", "interp", "trapezoid"]


def _derivative(f: Array, spacing: ArrayLike, edge_order: int) -> Array:
    """Along the last axis, of the parabola through each three points."""
    if f.shape[-1] <= edge_order:
        raise ValueError(f"gradient: an axis needs at least {edge_order + 1} elements")
    steps = as_floats(spacing)
    if steps.ndim and steps.shape != f.shape[-1:]:
        raise ValueError(f"gradient: {steps.shape} coordinates do not fit {f.shape[-1]} elements")
    steps = (diff(steps) if steps.ndim else steps).astype(f.real.dtype)
    before, after = (steps[:-1], steps[1:]) if steps.ndim else (steps, steps)
    slopes = diff(f) / steps
    bends = diff(slopes) / (before + after)
    inner = (
        slopes[..., :-1] + bends * before
        if steps.ndim
        else (f[..., 2:] - f[..., :-2]) / (2 * steps)
    )
    first, last = slopes[..., :1], slopes[..., -1:]
    if edge_order == 2:
        first, last = first - (bends * before)[..., :1], last + (bends * after)[..., -1:]
    return concat([first, inner, last], -1)


@beside_its_arrays
def gradient(
    f: ArrayLike, *spacings: ArrayLike, axis: Axes = None, edge_order: Literal[1, 2] = 1
) -> Any:
    """Central differences along each axis, by a step or by coordinates. See also `grad`."""
    f, order = as_floats(f), choose("edge_order", edge_order, {1: 1, 2: 2})
    axes = axes_of(f, axis)
    if len(spacings) not in (0, 1, len(axes)):
        raise TypeError(f"gradient: {len(spacings)} spacings do not fit {len(axes)} axes")
    each = spacings if len(spacings) == len(axes) else (spacings or (1.0,)) * len(axes)
    slopes = tuple(
        moveaxis(_derivative(moveaxis(f, own, -1), spacing, order), -1, own).copy()
        for own, spacing in zip(axes, each, strict=True)
    )
    return slopes[0] if len(slopes) == 1 else slopes


@beside_its_arrays
def trapezoid(
    y: ArrayLike, x: ArrayLike | None = None, dx: ArrayLike = 1.0, axis: int = -1
) -> Array:
    """The integral by the trapezoidal rule, at these coordinates or with this step."""
    y = moveaxis(as_floats(y), axis, -1)
    if x is not None:
        steps: ArrayLike = diff(x if asarray(x).ndim == 1 else moveaxis(x, axis, -1))
    else:
        steps = dx if isinstance(dx, int | float) else moveaxis(with_rank(dx, y.ndim), axis, -1)
    return ((y[..., 1:] + y[..., :-1]) * steps / 2).sum(-1)


@beside_its_arrays
def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike | None = None,
    right: ArrayLike | None = None,
) -> Array:
    """The broken line through (xp, fp), at x. Beyond it is level, or `left` and `right`."""
    x, xp, fp = as_floats(x), as_floats(xp), as_floats(fp)
    if xp.ndim != 1 or xp.shape != fp.shape or not xp.size:
        raise ValueError(
            f"interp: xp and fp must be vectors of one length, not {xp.shape} and {fp.shape}"
        )
    low = clip(searchsorted(xp, x, "right") - 1, 0, None)
    high = clip(low + 1, None, xp.size - 1)
    is_between = (high > low) & (x > xp[low])
    share = (x - xp[low]) / where(is_between, xp[high] - xp[low], 1)
    blend = (1 - share) * fp[low] + share * fp[high]
    line = where(is_between & (fp[low] != fp[high]), blend, fp[low])
    line = line if left is None else where(x < xp[0], left, line)
    line = line if right is None else where(x > xp[-1], right, line)
    return where(c.jw_isnan(x), x, line)


@beside_its_arrays
def convolve(a: ArrayLike, v: ArrayLike, mode: Literal["full", "same", "valid"] = "full") -> Array:
    """Of two vectors. `signal.convolve` takes more axes, and other edges."""
    short, long = sorted((with_rank(a, 1), with_rank(v, 1)), key=len)
    if short.ndim != 1 or long.ndim != 1:
        raise ValueError("convolve takes vectors; use signal.convolve")
    return convolve_signal(long, short, mode)
