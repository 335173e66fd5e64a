"""The layers, losses and optimisers of neural networks, with PyTorch's meanings.

They are plain functions over arrays. 16-bit floats are computed in float32.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal

from . import _c as c
from ._array import Array
from ._creation import as_tuple
from ._dtypes import code_of
from ._errors import choose
from ._optimisers import SGD, AdamW, clip_by_global_norm

if TYPE_CHECKING:
    from ._types import ArrayLike, Axes, DTypeLike, Shape
    from .random import Generator

__all__ = [
    "SGD",
    "AdamW",
    "attention",
    "batch_norm",
    "clip_by_global_norm",
    "conv",
    "conv_transpose",
    "cross_entropy",
    "dropout",
    "gelu",
    "group_norm",
    "layer_norm",
    "linear",
    "log_softmax",
    "max_pool",
    "mean_pool",
    "one_hot",
    "relu",
    "rms_norm",
    "rotary",
    "sample",
    "silu",
    "softmax",
]


def linear(x: Array, weight: Array, bias: Array | None = None) -> Array:
    """x @ weight.T + bias."""
    return c.jw_linear(x, weight, bias)


def relu(x: ArrayLike, /) -> Array:
    """maximum(x, 0), whose gradient at 0 is 0."""
    return c.jw_relu(x)


def gelu(x: ArrayLike, /, approximate: Literal["none", "tanh"] = "none") -> Array:
    """x times the normal distribution's share below x, or GPT-2's approximation of that."""
    by_tanh = choose("approximate", approximate, {"none": False, "tanh": True})
    return c.jw_gelu_tanh(x) if by_tanh else c.jw_gelu(x)


def silu(x: ArrayLike, /) -> Array:
    """x * sigmoid(x)."""
    return c.jw_silu(x)


def dropout(x: Array, p: float, rng: Generator) -> Array:
    """Makes each element 0 with probability p, and divides the others by 1 - p."""
    return c.jw_dropout(x, p, rng._key_for_this_pass())


def one_hot(indices: ArrayLike, classes: int, dtype: DTypeLike = float) -> Array:
    """Appends an axis of length `classes`, with a 1 at each index."""
    return c.jw_one_hot(indices, classes, code_of(dtype))


def rotary(
    x: Array, positions: ArrayLike = 0, *, base: float = 10000, interleaved: bool = False
) -> Array:
    """Turns pairs of the last axis by their position: halves as in Llama, or else neighbours.

    One number is the position of the first row of (..., time, width).
    """
    pairing = c.JW_PAIR_INTERLEAVED if interleaved else c.JW_PAIR_HALVES
    return c.jw_rotary(x, positions, pairing, base)


def attention(
    queries: Array,
    keys: Array,
    values: Array,
    *,
    mask: Array | None = None,
    causal: bool = False,
    key_count: int | Array | None = None,
    scale: float | None = None,
) -> Array:
    """softmax(scale * queries @ keys.mT) @ values, over (..., heads, length, width).

    A mask is true where a key is seen, or has floats to add. Only the first `key_count` keys of a
    cache are read. If `causal`, the last query sees them all, and each earlier one a key fewer.
    """
    # To the library, 0 means the default.
    factor = 0 if scale is None else scale or math.ulp(0)
    return c.jw_attention(queries, keys, values, factor, mask, key_count, causal)


# ---- Norms


def layer_norm(
    x: Array,
    weight: Array | None = None,
    bias: Array | None = None,
    *,
    axis: Axes = -1,
    eps: float = 1e-5,
) -> Array:
    """(x - mean) / sqrt(variance + eps) * weight + bias."""
    return c.jw_layer_norm(x, (axis, False), weight, bias, eps)


def rms_norm(x: Array, weight: Array | None = None, *, axis: Axes = -1, eps: float = 1e-5) -> Array:
    """x / sqrt(mean of squares + eps) * weight."""
    return c.jw_rms_norm(x, (axis, False), weight, eps)


def group_norm(
    x: Array,
    groups: int,
    weight: Array | None = None,
    bias: Array | None = None,
    *,
    eps: float = 1e-5,
) -> Array:
    """Normalises each example's groups of neighbouring channels, in (batch, channels, ...)."""
    return c.jw_group_norm(x, groups, weight, bias, eps)


def batch_norm(
    x: Array,
    mean: Array | None = None,
    variance: Array | None = None,
    weight: Array | None = None,
    bias: Array | None = None,
    *,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Array:
    """Normalises each channel by these statistics, or in training by the batch's own.

    Training also moves the given ones, in place, the fraction `momentum` of the way to those.
    """
    running = [each for each in (mean, variance) if each is not None]
    if len(running) != 2 and (running or not training):
        raise ValueError("batch_norm needs both a mean and a variance, or in training neither")
    if not training:
        return c.jw_batch_norm(x, mean, variance, weight, bias, eps)
    if not all(isinstance(each, Array) for each in running):
        raise TypeError("batch_norm moves the mean and the variance, so they must be our arrays")
    *moved, y = c.jw_batch_norm_training(x, running, weight, bias, momentum, eps)
    for old, new in zip(running, moved, strict=True):
        old._assign(new)
    return y


# ---- From logits


def softmax(x: ArrayLike, /, axis: Axes = -1) -> Array:
    """exp(x) over its sum along the axis."""
    return c.jw_softmax(x, (axis, False))


def log_softmax(x: ArrayLike, /, axis: Axes = -1) -> Array:
    """The logarithm of `softmax`."""
    return c.jw_log_softmax(x, (axis, False))


def cross_entropy(
    logits: Array,
    labels: ArrayLike,
    *,
    ignore_index: int = -100,
    reduction: Literal["mean", "sum", "none"] = "mean",
) -> Array:
    """The loss of logits (..., classes) against integer labels (...): reduced, or each row's."""
    rows = c.jw_cross_entropy_rows
    function = choose(
        "reduction", reduction, {"mean": c.jw_cross_entropy, "sum": rows, "none": rows}
    )
    losses = function(logits, labels, ignore_index)
    return losses.sum() if reduction == "sum" else losses


def sample(
    logits: Array, rng: Generator, *, temperature: float = 1, top_k: int = 0, top_p: float = 1
) -> Array:
    """Draws a class along the last axis, from the `top_k` likeliest and those that hold `top_p`."""
    return c.jw_sample(logits, temperature, top_k, top_p, rng._key_for_this_pass())


# ---- Convolution and pooling, over as many axes as the filters or the window have


def _for_rank(rank: int, *functions: Callable[..., Array]) -> Callable[..., Array]:
    if not 1 <= rank <= len(functions):
        raise ValueError(f"a window has one to three axes, not {rank}")
    return functions[rank - 1]


def _each_axis(rank: int, least: int, name: str, given: Shape) -> tuple[int, ...]:
    numbers = (given,) * rank if isinstance(given, int) else as_tuple(given)
    if len(numbers) != rank or min(numbers) < least:
        raise ValueError(f"{name} must be one number or {rank}, of at least {least}, not {given}")
    return numbers


def _moves(rank: int, stride: Shape, padding: Shape, dilation: Shape) -> list[tuple[int, ...]]:
    return [
        _each_axis(rank, 1, "stride", stride),
        _each_axis(rank, 0, "padding", padding),
        _each_axis(rank, 1, "dilation", dilation),
    ]


def _groups(count: int) -> int:
    """To the library, 0 means the default."""
    if count < 1:
        raise ValueError(f"groups must be at least 1, not {count}")
    return count


def _with_bias(y: Array, bias: Array | None, rank: int) -> Array:
    if bias is None:
        return y
    if bias.size != y.shape[-1 - rank]:
        raise ValueError(f"a bias of shape {bias.shape} does not fit {y.shape[-1 - rank]} outputs")
    return (y + bias.reshape(-1, *[1] * rank)).astype(y.dtype, copy=False)


def conv(
    x: Array,
    filters: Array,
    bias: Array | None = None,
    *,
    stride: Shape = 1,
    padding: Shape = 0,
    dilation: Shape = 1,
    groups: int = 1,
    allow_tf32: bool = False,
) -> Array:
    """Correlates (..., channels, lengths) with filters (outputs, channels / groups, sizes)."""
    rank = filters.ndim - 2
    function = _for_rank(rank, c.jw_conv1d, c.jw_conv2d, c.jw_conv3d)
    moves = _moves(rank, stride, padding, dilation)
    return _with_bias(function(x, filters, *moves, _groups(groups), (), allow_tf32), bias, rank)


def conv_transpose(
    x: Array,
    filters: Array,
    bias: Array | None = None,
    *,
    stride: Shape = 1,
    padding: Shape = 0,
    output_padding: Shape = 0,
    dilation: Shape = 1,
    groups: int = 1,
    allow_tf32: bool = False,
) -> Array:
    """The transpose of `conv`, by filters (channels, outputs / groups, sizes)."""
    rank = filters.ndim - 2
    function = _for_rank(rank, c.jw_conv_transpose1d, c.jw_conv_transpose2d, c.jw_conv_transpose3d)
    longer = _each_axis(rank, 0, "output_padding", output_padding)
    moves = _moves(rank, stride, padding, dilation)
    return _with_bias(function(x, filters, *moves, _groups(groups), longer, allow_tf32), bias, rank)


def _rank_of(window: Sequence[int]) -> int:
    if not hasattr(window, "__len__"):
        raise TypeError(f"a window has a length for each axis, as in ({window}, {window})")
    return len(window)


def max_pool(
    x: Array,
    window: Sequence[int],
    *,
    stride: Shape | None = None,
    padding: Shape = 0,
    dilation: Shape = 1,
) -> Array:
    """The greatest element of each window, which has a length for each of the last axes."""
    function = _for_rank(_rank_of(window), c.jw_max_pool1d, c.jw_max_pool2d, c.jw_max_pool3d)
    stride = window if stride is None else stride
    return function(x, window, *_moves(len(window), stride, padding, dilation))


def mean_pool(
    x: Array,
    window: Sequence[int],
    *,
    stride: Shape | None = None,
    padding: Shape = 0,
    dilation: Shape = 1,
) -> Array:
    """The mean of each window, in which padding counts as 0."""
    function = _for_rank(_rank_of(window), c.jw_mean_pool1d, c.jw_mean_pool2d, c.jw_mean_pool3d)
    stride = window if stride is None else stride
    return function(x, window, *_moves(len(window), stride, padding, dilation))
