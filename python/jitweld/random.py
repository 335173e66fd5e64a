"""Random arrays. They are lazy, fuse like any other, and are the same on every device."""

from __future__ import annotations

import math
import operator
import secrets
import threading
from collections.abc import Callable, MutableSequence
from typing import TYPE_CHECKING, Any

from numpy.lib.array_utils import normalize_axis_index

from . import _c as c
from . import _loops
from ._array import Array
from ._creation import arange, as_floats, as_tuple, asarray, is_one_number
from ._devices import beside_its_arrays, made_on
from ._dtypes import code_of
from ._indexing import take
from ._manipulation import broadcast_shapes
from ._sorting import argsort, searchsorted

if TYPE_CHECKING:
    from ._types import ArrayLike, DeviceLike, DTypeLike, Shape

__all__ = [
    "Generator",
    "choice",
    "default_rng",
    "exponential",
    "normal",
    "permutation",
    "rand",
    "randint",
    "randn",
    "random",
    "seed",
    "shuffle",
    "standard_normal",
    "uniform",
]

_counting = threading.Lock()


def _shape_for(size: Shape | None, *parameters: float | Array) -> tuple[int, ...]:
    shapes = [each.shape for each in parameters if isinstance(each, Array)]
    shape = broadcast_shapes(*shapes) if size is None else as_tuple(size)
    if broadcast_shapes(shape, *shapes) != shape:
        raise ValueError(f"parameters of shapes {shapes} do not broadcast to {shape}")
    return shape


def _parameter(given: ArrayLike, device: DeviceLike) -> float | Array:
    """As floats, since a difference of narrow integers would wrap."""
    return given if isinstance(given, int | float) else as_floats(asarray(given, device=device))


def _scale(given: ArrayLike, device: DeviceLike) -> float | Array:
    """An array is not checked, as that would wait."""
    scale = _parameter(given, device)
    if not isinstance(scale, Array) and scale < 0:
        raise ValueError(f"scale must not be negative, but is {scale}")
    return scale


def _result(drawn: Array, dtype: DTypeLike) -> Array:
    """One draw is like a number, which `+=` replaces."""
    drawn._is_container = False
    return drawn if drawn._code == code_of(dtype) else drawn.astype(dtype)


def _check_probabilities(p: Array, count: int, fewest_possible: int) -> None:
    if p.shape != (count,):
        raise ValueError(f"choice: p of shape {p.shape} does not fit {count} choices")
    if not (p >= 0).all() & (abs(p.sum() - 1) < 1e-4) & ((p > 0).sum() >= fewest_possible):
        raise ValueError(
            f"choice: p must add up to 1, with none negative and {fewest_possible} or more above 0"
        )


class Generator:
    """A stream of random arrays, with the methods of NumPy's, though not its numbers."""

    def __init__(self, seed: int | None = None) -> None:
        self._restart(seed)

    def _restart(self, seed: int | None) -> None:
        self._key = c.jw_seed(
            secrets.randbits(64) if seed is None else operator.index(seed) % 2**64
        )
        self._drawn = 0

    def _fresh_key(self) -> int:
        with _counting:
            self._drawn += 1
            return c.jw_fold(self._key, self._drawn)

    def _key_for_this_pass(self) -> int:
        _loops.forgo_one_kernel()
        return self._fresh_key()

    def _floats(
        self,
        draw: Callable[..., Array],
        draw_in_pass: Callable[..., Array],
        size: Shape | None,
        dtype: DTypeLike,
        device: DeviceLike,
    ) -> Array:
        request = code_of(dtype), _shape_for(size), self._fresh_key()
        index = _loops.this_thread.pass_index
        if index is None:
            return _result(made_on(device, draw, *request), dtype)
        return _result(made_on(device, draw_in_pass, *request, index), dtype)

    def random(
        self, size: Shape | None = None, dtype: DTypeLike = float, *, device: DeviceLike = None
    ) -> Array:
        """Floats from 0 up to 1, which is left out."""
        return self._floats(c.jw_uniform, c.jw_uniform_in_pass, size, dtype, device)

    def standard_normal(
        self, size: Shape | None = None, dtype: DTypeLike = float, *, device: DeviceLike = None
    ) -> Array:
        """Normal floats with mean 0 and variance 1."""
        return self._floats(c.jw_normal, c.jw_normal_in_pass, size, dtype, device)

    @beside_its_arrays
    def uniform(
        self,
        low: ArrayLike = 0.0,
        high: ArrayLike = 1.0,
        size: Shape | None = None,
        dtype: DTypeLike = float,
        *,
        device: DeviceLike = None,
    ) -> Array:
        """Floats from low to high."""
        low, high = _parameter(low, device), _parameter(high, device)
        shares = self.random(_shape_for(size, low, high), dtype, device=device)
        return _result(low + (high - low) * shares, dtype)

    @beside_its_arrays
    def normal(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Shape | None = None,
        dtype: DTypeLike = float,
        *,
        device: DeviceLike = None,
    ) -> Array:
        """Normal floats with mean `loc` and deviation `scale`."""
        loc, scale = _parameter(loc, device), _scale(scale, device)
        scores = self.standard_normal(_shape_for(size, loc, scale), dtype, device=device)
        return _result(loc + scale * scores, dtype)

    @beside_its_arrays
    def exponential(
        self,
        scale: ArrayLike = 1.0,
        size: Shape | None = None,
        dtype: DTypeLike = float,
        *,
        device: DeviceLike = None,
    ) -> Array:
        """Exponential floats with mean `scale`."""
        scale = _scale(scale, device)
        shares = self.random(_shape_for(size, scale), dtype, device=device)
        return _result(-scale * c.jw_log1p(-shares), dtype)

    @beside_its_arrays
    def integers(
        self,
        low: int,
        high: int | None = None,
        size: Shape | None = None,
        dtype: DTypeLike = int,
        endpoint: bool = False,
        *,
        device: DeviceLike = None,
    ) -> Array:
        """Integers from low to high, or from 0 to low. The end is left out, unless `endpoint`."""
        first, end = map(operator.index, (0, low) if high is None else (low, high))
        shape, key = _shape_for(size), self._key_for_this_pass()
        end = end + bool(endpoint) if math.prod(shape) else first + 1
        code = (
            c.JW_U8 if code_of(dtype) == c.JW_BOOL and first >= 0 and end <= 2 else code_of(dtype)
        )
        return _result(made_on(device, c.jw_randint, code, shape, first, end, key), dtype)

    def bernoulli(
        self, p: ArrayLike, size: Shape | None = None, *, device: DeviceLike = None
    ) -> Array:
        """Bools that are true with probability p."""
        p = _parameter(p, device)
        shape, key = _shape_for(size, p), self._key_for_this_pass()
        return _result(made_on(device, c.jw_bernoulli, shape, p, key), bool)

    def permutation(self, x: ArrayLike, axis: int = 0, *, device: DeviceLike = None) -> Array:
        """`arange(x)`, or an array's slices along an axis, in a random order."""
        if is_one_number(x):
            count = operator.index(x)
            return made_on(device, c.jw_permutation, c.JW_I64, count, self._key_for_this_pass())
        x = asarray(x, device=device)
        length = x.shape[normalize_axis_index(axis, x.ndim)]
        return take(x, self.permutation(length, device=x.device), axis)

    @beside_its_arrays
    def choice(
        self,
        a: ArrayLike,
        size: Shape | None = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        axis: int = 0,
    ) -> Array:
        """Slices of an array, or integers below a number, with equal probabilities or with `p`.

        It waits to check `p`.
        """
        pool = arange(operator.index(a)) if is_one_number(a) else asarray(a)
        count = pool.shape[normalize_axis_index(axis, pool.ndim)]
        shape, device = _shape_for(size), pool.device
        weights = None if p is None else asarray(p, float, device=device)
        if weights is not None:
            _check_probabilities(weights, count, 1 if replace else math.prod(shape))
        if not replace:
            places = self._distinct(count, math.prod(shape), weights, device).reshape(shape)
        elif weights is None:
            places = self.integers(count, size=shape, device=device)
        else:
            ends = weights.cumsum()
            places = searchsorted(ends[:-1], ends[-1] * self.random(shape, device=device), "right")
        return take(pool, places, axis)

    def _distinct(
        self, count: int, wanted: int, weights: Array | None, device: DeviceLike
    ) -> Array:
        """With weights, the first to arrive if each comes at its own rate."""
        if wanted > count:
            raise ValueError(f"choice: cannot take {wanted} of {count} without replacing them")
        if weights is None:
            return self.permutation(count, device=device)[:wanted]
        return argsort(self.exponential(size=count, device=device) / weights)[:wanted]

    def shuffle(self, x: Array | MutableSequence[Any], axis: int = 0) -> None:
        """`permutation`, in place. It also takes a list of anything, and then waits."""
        if not isinstance(x, MutableSequence):
            normalize_axis_index(axis, x.ndim)
            x[...] = self.permutation(x, axis)
            return
        normalize_axis_index(axis, 1)
        for place, item in enumerate([x[i] for i in self.permutation(len(x)).tolist()]):
            x[place] = item


def default_rng(seed: int | Generator | None = None) -> Generator:
    """A generator, or the one that is given. Without a seed, it differs in each run."""
    return seed if isinstance(seed, Generator) else Generator(seed)


# ---- NumPy's older functions, which share one generator

_shared = Generator()
choice, exponential, normal = _shared.choice, _shared.exponential, _shared.normal
permutation, shuffle, uniform = _shared.permutation, _shared.shuffle, _shared.uniform
randint, random, standard_normal = _shared.integers, _shared.random, _shared.standard_normal


def seed(seed: int | None = None) -> None:
    """Starts the generator of this module's functions again."""
    _shared._restart(seed)


def rand(*shape: int) -> Array:
    """`random`, with each length as an argument."""
    return random(shape)


def randn(*shape: int) -> Array:
    """`standard_normal`, with each length as an argument."""
    return standard_normal(shape)
