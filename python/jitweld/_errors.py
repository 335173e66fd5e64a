"""The library's errors, as the exceptions that NumPy would raise, and in Python's names."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, NoReturn, TypeVar

from numpy.exceptions import AxisError
from numpy.linalg import LinAlgError

from . import _c as c
from ._dtypes import NAMES

if TYPE_CHECKING:
    from ._array import Array

K = TypeVar("K")
T = TypeVar("T")

BY_STATUS: dict[int, type[Exception]] = {
    c.JW_ERR_ARG: ValueError,
    c.JW_ERR_SHAPE: ValueError,
    c.JW_ERR_DTYPE: TypeError,
    c.JW_ERR_HANDLE: TypeError,
    c.JW_ERR_INDEX: IndexError,
    c.JW_ERR_MEMORY: MemoryError,
    c.JW_ERR_IO: OSError,
    c.JW_ERR_FORMAT: ValueError,
    c.JW_ERR_LIMIT: ValueError,
    c.JW_ERR_MATRIX: LinAlgError,
}

# Where NumPy or Python tells more cases apart than the statuses do.
BY_PHRASE: list[tuple[int, str, type[Exception]]] = [
    (c.JW_ERR_ARG, "has no axis", AxisError),
    (c.JW_ERR_ARG, "no place for a new axis", AxisError),
    (c.JW_ERR_DTYPE, "does not fit", OverflowError),
    (c.JW_ERR_INDEX, "there is no bin", ValueError),
    (c.JW_ERR_IO, "Not a directory", NotADirectoryError),
    (c.JW_ERR_IO, "No such file or directory", FileNotFoundError),
    (c.JW_ERR_IO, "Permission denied", PermissionError),
    (c.JW_ERR_IO, "Is a directory", IsADirectoryError),
]

RENAMED = {
    "neg": "negative",
    "sub": "subtract",
    "mul": "multiply",
    "div": "divide",
    "floor_div": "floor_divide",
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
    "shift_left": "bitwise_left_shift",
    "shift_right": "bitwise_right_shift",
    "cast": "astype",
    "broadcast": "broadcast_to",
    "permute": "permute_dims",
    "dims": "shape",
    "arange_by": "arange",
    "arange_int": "arange",
    "randint": "integers",
    "matmul_with": "matmul",
    "sparse_matmul": "matmul",
    "load_with": "load",
    "load_named": "load",
    "names_in": "load",
    "save_with": "save",
    "save_named": "save",
    "from_host": "asarray",
    "to_host": "reading an array",
    "take_at": "indexing",
    "mask": "indexing",
    "scatter_at": "assignment",
    "with_mask": "assignment",
    "with_slice": "assignment",
}

REPHRASED = {
    "an array is none": "expected an array or a number, not None",
    "fork before the first use, or call exec": "start processes with multiprocessing's 'spawn'",
    "jw_load_named picks": "load_named picks",
    "JW_OUTPUT_VALID": "mode 'valid'",
    "JW_LINES_KEEP": "'keep'",
    "JW_LINES_SKIP": "'skip'",
}


def in_pythons_names(text: str) -> str:
    text = re.sub(r"\bjw_(\w+?)(?:_n)?\b", lambda name: RENAMED.get(name[1], name[1]), text)
    return re.sub(r"\w+", lambda word: NAMES.get(word[0], word[0]), text)


def exception_for(status: int, message: bytes) -> Exception:
    function, _, cause = os.fsdecode(message).partition(": ")
    for phrase, ours in REPHRASED.items():
        cause = cause.replace(phrase, ours)
    quotes_the_user = status in (c.JW_ERR_IO, c.JW_ERR_FORMAT) or re.search("load|save", function)
    text = cause if quotes_the_user else in_pythons_names(cause)
    if function != "jw_sync":  # which only passes on what another function caused
        text = f"{in_pythons_names(function)}: {text}"
    finer = (kind for which, phrase, kind in BY_PHRASE if which == status and phrase in cause)
    return next(finer, BY_STATUS.get(status, RuntimeError))(text)


def refuse_in_place(target: Array, result: Array) -> NoReturn:
    if target.shape != result.shape:
        raise ValueError(f"a result of shape {result.shape} cannot replace {target.shape} in place")
    raise TypeError(f"a result of {result.dtype} cannot replace {target.dtype} in place")


def choose(name: str, given: object, choices: Mapping[K, T]) -> T:
    """What an argument stands for, which names one of a few choices."""
    for choice, constant in choices.items():
        if given == choice:
            return constant
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {given!r}")
