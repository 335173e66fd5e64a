"""Optimisers, which update a tree of parameters in place, in few launches."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from . import _c as c
from ._array import Array
from ._native import leaves_like, with_leaves
from ._trees import tree_leaves

if TYPE_CHECKING:
    from ._types import Tree


def paired(parameters: Tree, gradients: Tree) -> tuple[list[Array], list[Array]]:
    """An array that is in the tree twice, as tied weights are, gets the sum of its gradients."""
    leaves, slopes = tree_leaves(parameters), leaves_like(parameters, gradients)
    if strangers := set(map(type, leaves)) - {Array}:
        raise TypeError(f"a parameter must be a jitweld.Array, not {strangers.pop().__name__}")
    if len(set(map(id, leaves))) == len(leaves):
        return leaves, slopes
    totals: dict[int, Array] = {}
    for key, slope in zip(map(id, leaves), slopes, strict=True):
        totals[key] = totals[key] + slope if key in totals else slope
    return leaves, [totals[id(leaf)] for leaf in leaves]


def with_state(parameters: list[Array], state: list[Array], lists: int) -> Sequence[Array | None]:
    """The library starts state that is missing from zeros."""
    missing = [None] * (lists * len(parameters))
    return [*parameters, *(state or missing)]


def assign(parameters: list[Array], results: tuple[Array, ...]) -> list[Array]:
    """Gives the rest of the results, which is the new state."""
    for parameter, value in zip(parameters, results, strict=False):
        parameter._assign(value)
    return list(results[len(parameters) :])


@dataclass(eq=False)
class SGD:
    """Stochastic gradient descent. Any field may be changed between steps."""

    parameters: Tree = field(repr=False)
    lr: float
    momentum: float = 0
    weight_decay: float = 0
    nesterov: bool = False
    state: list[Array] = field(default_factory=list, repr=False)

    def step(self, gradients: Tree) -> None:
        """Takes a step, by a tree of gradients like the parameters."""
        leaves, slopes = paired(self.parameters, gradients)
        given = with_state(leaves, self.state, 1 if self.momentum else 0)
        options = self.lr, self.momentum, self.weight_decay, self.nesterov
        self.state = assign(leaves, c.jw_sgd_step(given, slopes, *options))


@dataclass(eq=False)
class AdamW:
    """Adam with decoupled weight decay. Any field may be changed between steps."""

    parameters: Tree = field(repr=False)
    lr: float = 1e-3
    betas: tuple[float, float] = (0.9, 0.999)
    eps: float = 1e-8
    weight_decay: float = 1e-2
    steps: int = 0
    state: list[Array] = field(default_factory=list, repr=False)

    def step(self, gradients: Tree) -> None:
        """Takes a step, by a tree of gradients like the parameters."""
        leaves, slopes = paired(self.parameters, gradients)
        given = with_state(leaves, self.state, 2)
        # To the library, 0 means the default.
        beta1, beta2, eps = (option or math.ulp(0) for option in (*self.betas, self.eps))
        options = self.steps + 1, self.lr, beta1, beta2, eps, self.weight_decay
        self.state = assign(leaves, c.jw_adamw_step(given, slopes, *options))
        self.steps += 1


def clip_by_global_norm(gradients: Tree, limit: float) -> tuple[Tree, Array]:
    """The gradients, scaled so that their norm together is within the limit; and that norm."""
    *clipped, norm = c.jw_clip_by_global_norm(tree_leaves(gradients), limit)
    return with_leaves(gradients, clipped), norm
