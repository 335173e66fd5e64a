"""Loops whose passes all run in one kernel, if the body works element by element.

The body may be called just once for all passes, so it must tell them apart by its arguments alone.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from . import _c as c
from . import _native
from ._creation import asarray
from ._devices import beside_its_arrays
from ._manipulation import moveaxis
from ._native import leaves_like, with_leaves
from ._trees import tree_leaves, tree_map

if TYPE_CHECKING:
    from ._array import Array
    from ._native import Pass
    from ._types import Tree

__all__ = ["loop", "scan"]

T = TypeVar("T")


class ThisThread(threading.local):
    pass_index: Array | None = None  # for random numbers, which must differ in each pass


this_thread = ThisThread()


def forgo_one_kernel() -> None:
    """A body that evaluates its index is called for each pass, and may then have effects."""
    if this_thread.pass_index is not None:
        c.jw_eval([this_thread.pass_index])


def in_pass(index: Array, work: Callable[[], T]) -> T:
    before, this_thread.pass_index = this_thread.pass_index, index
    try:
        return work()
    finally:
        this_thread.pass_index = before


@beside_its_arrays
def loop(
    body: Callable[[Array, Tree], Tree],
    passes: int,
    state: Tree,
    /,
    *,
    stop: Callable[[Tree], Array] | None = None,
) -> Tree:
    """Repeats `state = body(index, state)`, and gives the last state. The index is an int64.

    Where `stop(state)` is true, those elements of the state stay as they are from then on.
    """
    forgo_one_kernel()  # of any loop round this one
    state = tree_map(asarray, state)

    def take_pass(index: Array, leaves: tuple[Array, ...], _: tuple[Array, ...]) -> Pass:
        now = with_leaves(state, leaves)
        has_stopped = stop(now) if stop else None
        after = in_pass(index, lambda: body(index.astype(int), now))
        return leaves_like(state, after), [], [has_stopped]

    return with_leaves(state, _native.loop(take_pass, passes, tree_leaves(state)))


@beside_its_arrays
def scan(
    body: Callable[[Tree, Tree], tuple[Tree, Tree]],
    state: Tree,
    inputs: Tree,
    /,
    *,
    axis: int = 0,
    reverse: bool = False,
) -> tuple[Tree, Tree]:
    """Repeats `state, output = body(state, slices)` for the inputs' slices along an axis.

    It gives the last state, and the outputs stacked along that axis. An output may be None. One
    further call, on the first slices, shows what the outputs are, so a body should have no effects.
    """
    forgo_one_kernel()  # of any loop round this one
    state, inputs = tree_map(asarray, (state, inputs))

    def first_slice(x: Array) -> Array:
        slices = moveaxis(x, axis, 0)
        return (
            slices[-1 if reverse else 0, ...]._snapshot() if len(slices) else slices.sum(0, x.dtype)
        )

    outputs = body(tree_map(lambda x: x._snapshot(), state), tree_map(first_slice, inputs))[1]

    def take_pass(index: Array, now: tuple[Array, ...], slices: tuple[Array, ...]) -> Pass:
        given = with_leaves((state, inputs), now + slices)
        after, output = in_pass(index, lambda: body(*given))
        return leaves_like(state, after), leaves_like(outputs, output), [None]

    results = _native.scan(
        take_pass, axis, reverse, tree_leaves(state), tree_leaves(inputs), len(tree_leaves(outputs))
    )
    final: tuple[Tree, Tree] = with_leaves((state, outputs), results)
    return final
