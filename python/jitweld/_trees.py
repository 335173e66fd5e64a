"""Nested lists, tuples and dicts. None is an empty one, and anything else is a leaf."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

from ._native import leaves_like, with_leaves

if TYPE_CHECKING:
    from ._types import Tree

__all__ = ["tree_leaves", "tree_map"]


def refuse_unlike(first: Tree, other: Tree) -> NoReturn:
    def outline(branch: Tree) -> object:
        if isinstance(branch, dict):
            return sorted(branch, key=repr)
        return f"{len(branch)} items" if isinstance(branch, list | tuple) else "a leaf"

    raise ValueError(f"one tree has {outline(first)} where another has {outline(other)}")


def tree_leaves(tree: Tree, /) -> list[Any]:
    """The leaves, in order."""
    return leaves_like(tree, tree)


def tree_map(function: Callable[..., Any], tree: Tree, /, *others: Tree) -> Tree:
    """A tree like the first, of the function of the leaves at each place in all of them."""
    places = zip(*[leaves_like(tree, each) for each in (tree, *others)], strict=True)
    return with_leaves(tree, [function(*leaves) for leaves in places])
