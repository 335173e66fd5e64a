"""Linear algebra. Matrices are the last two axes, and the others are a batch.

A function that can meet a singular, indefinite or unconverged matrix waits for its result, so that
it can raise LinAlgError itself. With `check=False` it does not, and the next wait raises instead.
"""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar, overload

from numpy.linalg import LinAlgError

from . import _c as c
from . import _native, _reductions, _runtime
from ._array import Array
from ._creation import as_floats, asarray
from ._devices import beside_its_arrays
from ._dtypes import finfo, result_type
from ._errors import choose
from ._manipulation import axes_of, expand_dims, matrix_transpose, moveaxis
from ._products import matmul, taking_bools, tensordot, vecdot

if TYPE_CHECKING:
    from ._types import ArrayLike, Axes, DTypeLike

__all__ = [
    "LinAlgError",
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "lstsq",
    "lu",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "norm",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]

T = TypeVar("T")

_NORMS = {
    "fro": c.JW_NORM_FROBENIUS,
    "nuc": c.JW_NORM_NUCLEAR,
    1: c.JW_NORM_1,
    2: c.JW_NORM_2,
    inf: c.JW_NORM_INF,
    -1: c.JW_NORM_MINUS_1,
    -2: c.JW_NORM_MINUS_2,
    -inf: c.JW_NORM_MINUS_INF,
}


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


class LstsqResult(NamedTuple):
    x: Array
    residuals: Array
    rank: Array
    s: Array


class LUResult(NamedTuple):
    rows: Array
    L: Array
    U: Array


def _awaited(result: T, check: bool) -> T:
    if check:
        _runtime.eval(result)
        _runtime.sync()
    return result


def _square(x: ArrayLike) -> Array:
    x = asarray(x)
    if x.ndim < 2 or x.shape[-1] != x.shape[-2]:
        raise LinAlgError(f"an array of shape {x.shape} does not end in square matrices")
    return x


# ---- Linear systems


@beside_its_arrays
def solve(x1: ArrayLike, x2: ArrayLike, /, *, check: bool = True) -> Array:
    """The x for which x1 @ x is x2, which is a vector or matrices."""
    return _awaited(c.jw_solve(_square(x1), x2), check)


@beside_its_arrays
def solve_triangular(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    *,
    lower: bool = False,
    unit_diagonal: bool = False,
    check: bool = True,
) -> Array:
    """`solve`, by one triangle of x1."""
    triangles = (c.JW_UNIT_UPPER, c.JW_UNIT_LOWER) if unit_diagonal else (c.JW_UPPER, c.JW_LOWER)
    return _awaited(c.jw_solve_triangular(_square(x1), x2, triangles[bool(lower)]), check)


def inv(x: ArrayLike, /, *, check: bool = True) -> Array:
    """The inverse."""
    return _awaited(c.jw_inv(_square(x)), check)


def matrix_power(x: ArrayLike, /, n: int, *, check: bool = True) -> Array:
    """The product of n copies of x, or of -n of its inverse."""
    return _awaited(c.jw_matrix_power(_square(x), n), check and n < 0)


def det(x: ArrayLike, /) -> Array:
    """The determinant."""
    return c.jw_det(_square(x))


def slogdet(x: ArrayLike, /) -> SlogdetResult:
    """The determinant's sign, and the logarithm of its magnitude."""
    return SlogdetResult(*c.jw_slogdet(_square(x)))


def _residuals(a: Array, x: Array, b: Array) -> Array:
    errors = a @ x[..., None] - b[:, None] if b.ndim == 1 else a @ x - b
    sums = vecdot(errors, errors, axis=-2).real
    return sums if a.shape[-2] > a.shape[-1] else sums[..., :0]


@beside_its_arrays
def lstsq(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    rcond: float | None = None,
    *,
    rtol: ArrayLike | None = None,
    check: bool = True,
) -> LstsqResult:
    """The shortest x that brings x1 @ x closest to x2, and three results that are free if dropped.

    Those are each column's sum of squared errors, which is empty unless x1 is tall; the rank of x1;
    and its singular values. `rtol` is as in `matrix_rank`. `rcond` is NumPy's name for it, and
    means the dtype's epsilon unless it is positive.
    """
    a, b = as_floats(x1), asarray(x2)
    a = a.astype(result_type(a, b, "float32"), copy=False)
    if rcond is not None:
        if rtol is not None:
            raise ValueError("lstsq: takes rcond or rtol, not both")
        rtol = rcond if rcond > 0 else finfo(a).eps
    x = _awaited(c.jw_lstsq(a, b, rtol), check)
    return LstsqResult(x, _residuals(a, x, b), c.jw_matrix_rank(a, rtol), c.jw_svdvals(a))


def pinv(x: ArrayLike, /, *, rtol: ArrayLike | None = None, check: bool = True) -> Array:
    """The pseudo-inverse. `rtol` is as in `matrix_rank`."""
    return _awaited(c.jw_pinv(x, rtol), check)


def matrix_rank(x: ArrayLike, /, *, rtol: ArrayLike | None = None, check: bool = True) -> Array:
    """How many singular values pass `rtol` times the greatest."""
    return _awaited(c.jw_matrix_rank(x, rtol), check)


# ---- Factorisations


def cholesky(x: ArrayLike, /, *, upper: bool = False, check: bool = True) -> Array:
    """The lower L for which x is L @ L^H, or its conjugate transpose."""
    return _awaited(c.jw_cholesky(_square(x), c.JW_UPPER if upper else c.JW_LOWER), check)


def lu(x: ArrayLike, /) -> LUResult:
    """Row i of L @ U is row `rows[i]` of x."""
    return LUResult(*c.jw_lu(x))


def qr(x: ArrayLike, /, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """An orthonormal Q and an upper R whose product is x."""
    basis = choose("mode", mode, {"reduced": c.JW_REDUCED, "complete": c.JW_COMPLETE})
    return QRResult(*c.jw_qr(x, basis))


@overload
def svd(
    x: ArrayLike,
    /,
    full_matrices: bool = True,
    compute_uv: Literal[True] = True,
    *,
    check: bool = True,
) -> SVDResult: ...
@overload
def svd(
    x: ArrayLike, /, full_matrices: bool = True, *, compute_uv: Literal[False], check: bool = True
) -> Array: ...
@overload
def svd(
    x: ArrayLike, /, full_matrices: bool, compute_uv: Literal[False], *, check: bool = True
) -> Array: ...
@overload
def svd(
    x: ArrayLike, /, full_matrices: bool = True, compute_uv: bool = True, *, check: bool = True
) -> SVDResult | Array: ...
def svd(
    x: ArrayLike, /, full_matrices: bool = True, compute_uv: bool = True, *, check: bool = True
) -> SVDResult | Array:
    """x as U @ diag(S) @ Vh, where S descends. Without `compute_uv`, only S."""
    if not compute_uv:
        return svdvals(x, check=check)
    basis = c.JW_COMPLETE if full_matrices else c.JW_REDUCED
    return _awaited(SVDResult(*c.jw_svd(x, basis)), check)


def svdvals(x: ArrayLike, /, *, check: bool = True) -> Array:
    """The singular values, descending."""
    return _awaited(c.jw_svdvals(x), check)


def eigh(x: ArrayLike, /, *, check: bool = True) -> EigResult:
    """The ascending eigenvalues of a Hermitian x, by its lower triangle, and the eigenvectors."""
    return _awaited(EigResult(*c.jw_eigh(_square(x))), check)


def eigvalsh(x: ArrayLike, /, *, check: bool = True) -> Array:
    """The eigenvalues of `eigh`."""
    return _awaited(c.jw_eigvalsh(_square(x)), check)


def eig(x: ArrayLike, /, *, check: bool = True) -> EigResult:
    """The eigenvalues of any square x, and the eigenvectors, as complex numbers."""
    return _awaited(EigResult(*c.jw_eig(_square(x))), check)


def eigvals(x: ArrayLike, /, *, check: bool = True) -> Array:
    """The eigenvalues of `eig`."""
    return _awaited(c.jw_eigvals(_square(x)), check)


# ---- Norms and products


def vector_norm(
    x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> Array:
    """sum(abs(x) ** ord) ** (1 / ord). Order 0 counts, and the infinities give the extremes."""
    return c.jw_vector_norm(x, _reductions.over(x, axis, keepdims), ord)


def matrix_norm(
    x: ArrayLike, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] = "fro"
) -> Array:
    """The norm of each matrix."""
    norms = c.jw_matrix_norm(x, choose("ord", ord, _NORMS))
    return expand_dims(norms, (-2, -1)) if keepdims else norms


def norm(
    x: ArrayLike,
    /,
    ord: float | Literal["fro", "nuc"] | None = None,
    axis: Axes = None,
    keepdims: bool = False,
) -> Array:
    """NumPy's: with an order and two axes a `matrix_norm`, and otherwise a `vector_norm`."""
    x = asarray(x)
    axes = axes_of(x, axis)
    if ord is None or (len(axes) == 1 and not isinstance(ord, str)):
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=2 if ord is None else float(ord))
    norms = matrix_norm(moveaxis(x, axes, (-2, -1)), ord=ord)
    return expand_dims(norms, axes) if keepdims else norms


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """The cross product along an axis of length 3."""
    return c.jw_cross(x1, x2, axis)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The matrix of each element of one vector times each of another."""
    return taking_bools(c.jw_outer, x1, x2)


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Array:
    """A read-only view of a diagonal of each matrix."""
    return _native.diagonal(x, offset)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Array:
    """The sum of each `diagonal`."""
    return _reductions.sum(diagonal(x, offset=offset), -1, dtype)
