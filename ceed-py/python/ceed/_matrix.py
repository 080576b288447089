"""Matrices, from and to SciPy's formats."""

from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from . import _native
from ._arrays import Array, count, indices, passes_in_place, reals
from ._context import Context, context_of
from ._errors import ArgumentError
from ._operator import Operator

Sparse: TypeAlias = Any
"""A SciPy sparse matrix or array of any format, or a dense one."""


class _Entries(NamedTuple):
    """A matrix in one of the two forms that a backend takes: BSR, or scalar triplets."""

    shape: tuple[int, int]
    block_size: int
    compressed: bool
    rows: NDArray[Any]
    columns: NDArray[Any]
    values: NDArray[Any]


def _as_sparse(a: Sparse) -> Sparse:
    if not sparse.issparse(a):
        if hasattr(a, "nnz") or getattr(a, "is_sparse", False) or getattr(a, "is_sparse_csr", False):
            raise ArgumentError("the matrix must be SciPy's; set_values then takes values from a device")
        a = reals("the matrix", a)
    if a.ndim != 2:
        raise ArgumentError(f"the matrix has shape {a.shape}, but must have two dimensions")
    return a if sparse.issparse(a) else sparse.coo_array(a)


def _entries(a: Sparse, block_size: int | None) -> _Entries:
    a = _as_sparse(a)
    height, width = getattr(a, "blocksize", (1, 1))
    own = height if height == width else 1
    size = own if block_size is None else count("block_size", block_size)
    if a.format in ("csr", "bsr") and height == width == size:
        return _Entries(a.shape, size, True, a.indptr, a.indices[: a.indptr[-1]], a.data[: a.indptr[-1]])
    triplets = a.tocoo(copy=False)
    return _Entries(a.shape, size, False, triplets.row, triplets.col, triplets.data)


class Matrix(Operator):
    """A block-sparse matrix on a backend, with a fixed pattern and replaceable values.

    Duplicates are summed, and stored zeros stay in the pattern. `block_size` is by default that of BSR, else 1.
    """

    _pattern: tuple[Any, ...] | None = None

    def __init__(self, a: Sparse, *, block_size: int | None = None, resource: str | Context = "auto") -> None:
        context, given = context_of(resource), _entries(a, block_size)
        rows, columns = indices("the rows", given.rows), indices("the columns", given.columns)
        make = _native.Operator.matrix
        super().__init__(
            context, make(context._native, given.shape, given.block_size, given.compressed, rows, columns)
        )
        self._pattern = (*given[:3], given.rows.copy(), given.columns.copy())
        self._native.set_values(reals("the matrix", given.values))

    @classmethod
    def _adopt(cls, context: Context, native: _native.Operator) -> Self:
        matrix = cls.__new__(cls)
        Operator.__init__(matrix, context, native)
        return matrix

    @property
    def block_size(self) -> int:
        """The rows, and columns, of a block."""
        return self._native.block_size()

    def set_values(self, values: Sparse | Array) -> None:
        """Takes a sparse matrix that is stored like the first, or an array in the order of its `data`.

        That is for CSR, CSC, BSR and COO. For the other formats, the order is that of `tocoo().data`.
        """
        if sparse.issparse(values):
            given: Any = _entries(values, self.block_size)
            if self._pattern is None or not all(map(np.array_equal, given, self._pattern)):
                raise ArgumentError(
                    "the matrix has another pattern, format or order of entries than the first"
                )
            values = given.values
        if passes_in_place(self.context, values):
            with self._call() as call:
                self._native.set_values_from(call.borrow("values", values))
        else:
            self._native.set_values(reals("values", values))

    def to_scipy(self) -> Sparse:
        """A copy as a `bsr_array`, with sorted rows."""
        size, (offsets, columns, values) = self.block_size, self._native.bsr()
        pattern = (np.frombuffer(array, np.uint32).astype(np.int64) for array in (columns, offsets))
        arrays: Any = (np.frombuffer(values).reshape(-1, size, size), *pattern)
        return sparse.bsr_array(arrays, shape=self.shape)


def in_whole_blocks(a: Sparse, context: Context, pc: str) -> Matrix:
    """`a` in BSR's blocks, or else in the largest that are all stored in full, if those suit `pc`."""
    matrix = Matrix(a, resource=context)
    size = matrix._native.whole_block_size()
    if size != matrix.block_size and pc == "ilu0":
        size = matrix._native.ilu_block_size()
    if size == matrix.block_size:
        return matrix
    del matrix  # The backend need not hold both.
    return Matrix(a, block_size=size, resource=context)
