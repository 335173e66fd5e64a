"""Gradients of Python functions. A function runs as it is, with its own loops and branches."""

from __future__ import annotations

import functools
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from . import _c as c
from . import _native
from ._creation import as_operand, as_tuple, asarray, is_one_number
from ._native import leaves_like, with_leaves
from ._trees import tree_leaves, tree_map

if TYPE_CHECKING:
    from ._array import Array
    from ._types import Tree

__all__ = ["detach", "grad", "value_and_grad", "vjp"]

T = TypeVar("T")

INEXACT = {c.JW_F16, c.JW_BF16, c.JW_F32, c.JW_F64, c.JW_C64, c.JW_C128}


class ThisThread(threading.local):
    outermost: object = None  # stands for the recording in progress, which nested ones share


this_thread = ThisThread()


def recorded(work: Callable[[], T]) -> T:
    before = this_thread.outermost
    this_thread.outermost = before or object()
    try:
        with _native.GradientScope(records=True):
            return work()
    finally:
        this_thread.outermost = before


def entered(tree: Tree) -> Sequence[Array]:
    """A recorded copy of each leaf, which is then told apart from any other use of its array."""
    return c.jw_copies([asarray(x) for x in tree_leaves(tree)])


def check_inexact(inputs: Sequence[Array]) -> None:
    for x in inputs:
        if x._code not in INEXACT:
            raise TypeError(f"a gradient is with respect to floats, not {x.dtype}")


def arguments_at(args: Sequence[Tree], places: Sequence[int]) -> tuple[Tree, ...]:
    if not all(-len(args) <= place < len(args) for place in places):
        raise TypeError(f"argnums {places} does not fit {len(args)} positional arguments")
    if len({place % len(args) for place in places}) < len(places):
        raise ValueError(f"argnums {places} names an argument twice")
    return tuple(args[place] for place in places)


def first_of_pair(result: Any) -> Any:
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise TypeError("with has_aux, the function must give a pair")
    return result[0]


def for_the_function(tree: Tree, leaves: Sequence[Array]) -> Tree:
    """It may write to its arguments."""
    return with_leaves(tree, [leaf._snapshot() for leaf in leaves])


def detach(tree: Tree, /) -> Tree:
    """The same values, through which no gradient passes."""
    return tree_map(lambda leaf: c.jw_detach(asarray(leaf)), tree)


def value_and_grad(
    function: Callable[..., Any], /, argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Callable[..., tuple[Any, Tree]]:
    """Makes a function that gives `function`'s result, which is one float, and its gradient.

    The gradient is a tree like argument number `argnums`, or a tuple of those for several. With
    `has_aux`, the result is a pair of that float and anything else.
    """
    places, is_one = as_tuple(argnums), is_one_number(argnums)

    def differentiate(args: list[Any], kwargs: dict[str, Any]) -> tuple[Any, Tree]:
        chosen = arguments_at(args, places)
        inputs = entered(chosen)
        check_inexact(inputs)
        for place, argument in zip(places, for_the_function(chosen, inputs), strict=True):
            args[place] = argument
        result = function(*args, **kwargs)
        value = c.jw_copy(asarray(first_of_pair(result) if has_aux else result))
        if value.size != 1 or value.dtype.kind == "c":
            raise TypeError(f"a gradient is of one real number, not {value.dtype} {value.shape}")
        gradients = with_leaves(chosen, c.jw_vjp([value], [1], inputs))
        return result, gradients[0] if is_one else gradients

    @functools.wraps(function)
    def both(*args: Any, **kwargs: Any) -> tuple[Any, Tree]:
        return recorded(lambda: differentiate(list(args), kwargs))

    return both


def grad(
    function: Callable[..., Any], /, argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Callable[..., Tree]:
    """`value_and_grad` for the gradient alone; with `has_aux`, for it and the second result."""
    both = value_and_grad(function, argnums, has_aux=has_aux)

    @functools.wraps(function)
    def gradient(*args: Any, **kwargs: Any) -> Tree:
        result, gradients = both(*args, **kwargs)
        return (gradients, result[1]) if has_aux else gradients

    return gradient


def operand_beside(y: Array, given: Any) -> Any:
    """Outputs may be on several devices, so each seed follows its own."""
    converted = as_operand(given, y)
    return given if converted is None else converted


class Pullback:
    """Takes a cotangent like the result of `vjp`'s function, and gives one for each argument."""

    def __init__(self, function: Callable[..., Tree], primals: tuple[Tree, ...]) -> None:
        self._recording = this_thread.outermost
        self._history = 0  # none, if an enclosing gradient keeps it
        self._lock = threading.Lock()
        recorded(lambda: self._run(function, primals))

    def _run(self, function: Callable[..., Tree], primals: tuple[Tree, ...]) -> None:
        self._inputs = with_leaves(primals, entered(primals))
        check_inexact(tree_leaves(self._inputs))
        result = function(*for_the_function(primals, tree_leaves(self._inputs)))
        self._outputs = with_leaves(result, entered(result))
        if self._recording is None:
            self._history = c.jw_history_new()
            weakref.finalize(self, c.jw_history_free, self._history)
            c.jw_history_swap(self._history)

    def _pull(self, cotangent: Tree) -> tuple[Array, ...]:
        given = zip(tree_leaves(self._outputs), leaves_like(self._outputs, cotangent), strict=True)
        seeds = [(y, seed) for y, seed in given if y.dtype.kind not in "biu"]
        return c.jw_vjp(
            [y for y, _ in seeds],
            [operand_beside(y, g) for y, g in seeds],
            tree_leaves(self._inputs),
        )

    def _pull_through_kept_history(self, cotangent: Tree) -> tuple[Array, ...]:
        with self._lock:
            c.jw_history_swap(self._history)
            try:
                with _native.GradientScope(records=False):
                    return self._pull(cotangent)
            finally:
                c.jw_history_swap(self._history)

    def __call__(self, cotangent: Tree, /) -> tuple[Tree, ...]:
        if this_thread.outermost is not self._recording:
            raise RuntimeError("call vjp and its pullback inside the same gradient, or outside any")
        pull = self._pull_through_kept_history if self._history else self._pull
        gradients: tuple[Tree, ...] = with_leaves(self._inputs, recorded(lambda: pull(cotangent)))
        return gradients


def vjp(function: Callable[..., Tree], /, *primals: Tree) -> tuple[Tree, Pullback]:
    """Calls the function once, and gives its result and a pullback to call any number of times.

    The pullback keeps what the backward pass needs alive.
    """
    pullback = Pullback(function, primals)
    return tree_map(lambda y: y._snapshot(), pullback._outputs), pullback
