"""Sparse matrices in compressed rows, with SciPy's meanings."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from . import _c as c
from ._creation import asarray
from ._devices import Device, id_of, made_on

if TYPE_CHECKING:
    from ._array import Array
    from ._files import Path
    from ._types import ArrayLike, DeviceLike, DType, SparseParts

__all__ = ["CSR", "from_csr", "from_dense", "from_scipy", "from_triplets", "load", "save"]


class CSR:
    """A matrix whose entries are in row-major order. The functions of this module make one."""

    __array_priority__ = 200

    def __init__(self, parts: SparseParts) -> None:
        self._parts = parts

    @property
    def shape(self) -> tuple[int, int]:
        return self._parts[:2]

    @property
    def data(self) -> Array:
        """A copy of the entries' values. `with_data` gives a matrix with others."""
        return self._parts[2][0].copy()

    @property
    def indices(self) -> Array:
        """A copy of each entry's column."""
        return self._parts[2][1].copy()

    @property
    def indptr(self) -> Array:
        """A copy of where each row's entries start, and then their count."""
        return self._parts[2][3].copy()

    @property
    def nnz(self) -> int:
        return self.data.size

    @property
    def dtype(self) -> DType:
        return self.data.dtype

    @property
    def device(self) -> Device:
        return self.data.device

    @property
    def T(self) -> CSR:
        """The transpose. It sorts the entries, so make it outside a loop."""
        return CSR(c.jw_sparse_transpose(self._parts))

    def with_data(self, data: ArrayLike) -> CSR:
        """A matrix with other values in the same places. Gradients reach them."""
        values = asarray(data, device=self.device, copy=True)
        if values.shape != (self.nnz,):
            raise ValueError(
                f"the matrix has {self.nnz} entries, and the data shape {values.shape}"
            )
        return CSR((*self.shape, (values, *self._parts[2][1:])))

    def toarray(self) -> Array:
        """The dense matrix."""
        return c.jw_sparse_to_dense(self._parts)

    def to_device(self, device: Device | str, /) -> CSR:
        """A copy on that device."""
        return CSR(c.jw_sparse_to_device(self._parts, id_of(device)))

    def __matmul__(self, x: ArrayLike) -> Array:
        return c.jw_sparse_matmul(self._parts, asarray(x, device=self.device))

    def __rmatmul__(self, x: ArrayLike) -> Array:
        return (self.T @ asarray(x).T).T

    def __repr__(self) -> str:
        return f"CSR(shape={self.shape}, nnz={self.nnz}, dtype={self.dtype})"


def from_triplets(
    data: ArrayLike, rows: ArrayLike, columns: ArrayLike, /, shape: tuple[int, int]
) -> CSR:
    """A matrix from entries in any order. Those in one place are summed."""
    return CSR(c.jw_sparse_from_triplets(*shape, rows, columns, data))


def from_csr(
    data: ArrayLike, indices: ArrayLike, indptr: ArrayLike, /, shape: tuple[int, int]
) -> CSR:
    """A matrix from compressed rows."""
    return CSR(c.jw_sparse_from_csr(*shape, indptr, indices, data))


def from_dense(x: ArrayLike, /) -> CSR:
    """The elements of a matrix that are not zero."""
    return CSR(c.jw_sparse_from_dense(x))


def from_scipy(matrix: Any, /) -> CSR:
    """A copy of any of SciPy's sparse matrices."""
    rows = matrix.tocsr()
    return from_csr(rows.data, rows.indices, rows.indptr, rows.shape)


def load(path: Path, /, *, device: DeviceLike = None) -> CSR:
    """A matrix from SciPy's .npz, or from Matrix Market, plain or gzipped."""
    return CSR(made_on(device, c.jw_sparse_load, os.fsencode(path)))


def save(path: Path, matrix: CSR, /) -> None:
    """Saves it as .npz or .mtx."""
    c.jw_sparse_save(os.fsencode(path), matrix._parts)
