"""NumPy's own functions on our arrays. Those that we have too stay lazy, and keep gradients.
The others compute on the host.
"""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

import jitweld as jw

from . import _gradients
from ._array import Array
from ._elementwise import add, maximum, minimum
from ._indexing import add_at, maximum_at, minimum_at
from ._trees import tree_map

# Functions of the same name that mean something else here.
UNLIKE = {"eig", "eigvals", "load", "save"}

for function, at in (add, add_at), (maximum, maximum_at), (minimum, minimum_at):
    vars(function)["at"] = at


def explain_absence(name: str) -> str:
    advice = f"; numpy.{name} takes our arrays, and computes on the host"
    is_numpys = not name.startswith("_") and callable(vars(np).get(name))
    return f"module 'jitweld' has no attribute {name!r}{advice if is_numpys else ''}"


def counterpart_of(function: Callable[..., Any]) -> Callable[..., Any] | None:
    name = function.__name__
    for numpys, ours in (np, jw), (np.linalg, jw.linalg), (np.fft, jw.fft):
        if getattr(numpys, name, None) is function and name not in UNLIKE:
            return getattr(ours, name, None)
    return None


def holds_floats(result: Any) -> bool:
    parts = result if isinstance(result, list | tuple) else [result]
    return any(isinstance(x, np.ndarray | np.generic) and x.dtype.kind in "fc" for x in parts)


def on_the_host(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    def downloaded(x: Any) -> Any:
        if not isinstance(x, Array):
            return x
        host = np.asarray(x)
        host.flags.writeable = False  # a write to this copy would vanish
        return host

    result = function(*tree_map(downloaded, args), **tree_map(downloaded, kwargs))
    if _gradients.this_thread.outermost and holds_floats(result):
        raise TypeError(
            f"NumPy's {function.__name__} computes on the host, where no gradient passes; "
            "for a constant, give it np.asarray(x)"
        )
    return result


def run_ufunc(ufunc: np.ufunc, method: str, args: Any, kwargs: dict[str, Any]) -> Any:
    """NumPy's operators also come here. Its `+=` names an output, so that runs on the host."""
    ours = counterpart_of(ufunc)
    if method == "at" and isinstance(args[0], Array):
        if not hasattr(ours, "at"):
            raise TypeError(f"{ufunc.__name__}.at: only add, minimum and maximum update our arrays")
        return vars(ours)["at"](*args)
    if ours and method == "__call__" and not kwargs:
        return ours(*args)
    return on_the_host(ufunc if method == "__call__" else getattr(ufunc, method), args, kwargs)


def takes(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def run_function(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """Ours may refuse what NumPy's takes, such as strings or a further mode."""
    ours = counterpart_of(function)
    if ours is None:
        return on_the_host(function, args, kwargs)
    try:
        return ours(*args, **kwargs)
    except np.linalg.LinAlgError:  # which may be a late one, of another call
        raise
    except (TypeError, ValueError, OverflowError):
        if takes(ours, args, kwargs):
            with contextlib.suppress(TypeError, ValueError):
                return on_the_host(function, args, kwargs)
            raise
    return on_the_host(function, args, kwargs)
