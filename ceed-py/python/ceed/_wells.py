"""Reservoir wells."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ._arrays import Array, count, indices, reals
from ._errors import ArgumentError
from ._matrix import Matrix, Sparse
from ._operator import Operator, checked


@dataclass
class Well:
    """One well of the system [A Cᵀ; B D], on the host."""

    cells: Array
    """The cell of each perforation."""
    b: Array
    """Shape (perforations, unknowns of a segment, unknowns of a cell)."""
    c: Array
    """The same shape."""
    d: Sparse
    """Dense or sparse, with a row for each unknown of each segment."""
    _: KW_ONLY
    segment_offsets: Array | None = None
    """For a multisegment well: where each segment's perforations start, and where the last one's end."""
    inverted: bool = False
    """Whether `d` holds D⁻¹."""
    pressure: int | None = None
    """For CPR: which of a segment's unknowns is the pressure."""
    pressure_controlled: bool = False
    """For CPR: whether the well is held at a bottom-hole pressure, and not at a rate."""


class Packed(NamedTuple):
    """A well as the native module reads it."""

    dim: int
    b: tuple[Array, Array, Array]
    c: tuple[Array, Array, Array]
    d: Array
    d_pattern: tuple[Array, Array] | None
    inverted: bool
    pressure: int | None
    pressure_controlled: bool


def _pack(number: int, well: Well, cell_dim: int) -> Packed:
    of = f"of well {number}"
    cells, b, c = indices(f"cells {of}", well.cells), reals(f"b {of}", well.b), reals(f"c {of}", well.c)
    if b.shape != c.shape or b.ndim != 3 or (b.shape[0], b.shape[2]) != (cells.size, cell_dim):
        raise ArgumentError(
            f"b and c {of} have shapes {b.shape} and {c.shape}, expected ({cells.size}, _, {cell_dim})"
        )
    given = [0, cells.size] if well.segment_offsets is None else well.segment_offsets
    offsets = indices(f"segment_offsets {of}", given)

    rows, pattern = b.shape[1] * (offsets.size - 1), None
    d: Any = well.d
    if np.shape(d) != (rows, rows):
        raise ArgumentError(f"d {of} has shape {np.shape(d)}, expected {(rows, rows)}")
    if hasattr(d, "tocsr") and well.inverted:
        d = d.toarray()
    elif hasattr(d, "tocsr"):
        d = sparse.csr_array(d)
        d, pattern = d.data, (indices(f"d {of}", d.indptr), indices(f"d {of}", d.indices))
    pressure = None if well.pressure is None else count(f"pressure {of}", well.pressure)
    return Packed(
        dim=b.shape[1],
        b=(offsets, cells, b),
        c=(offsets, cells, c),
        d=reals(f"d {of}", d),
        d_pattern=pattern,
        inverted=bool(well.inverted),
        pressure=pressure,
        pressure_controlled=bool(well.pressure_controlled),
    )


class WithWells(Operator):
    """A − CᵀD⁻¹B. It follows the values of `a`, and CPR that is made from it takes in the wells.

    `cell_dim` is the unknowns of a cell; by default the block size of a `Matrix`.
    """

    def __init__(self, a: Operator, wells: Iterable[Well] = (), *, cell_dim: int | None = None) -> None:
        checked("WithWells", a)
        if cell_dim is None:
            cell_dim = a.block_size if isinstance(a, Matrix) else 1
        self._cell_dim = count("cell_dim", cell_dim)
        super().__init__(a.context, a._native.with_wells(self._cell_dim))
        self.set_wells(wells)

    def set_wells(self, wells: Iterable[Well]) -> None:
        """Replaces all wells. Vectors of well unknowns list them in this order."""
        self._unknowns = self._native.set_wells(
            [_pack(k, well, self._cell_dim) for k, well in enumerate(wells)]
        )

    def reduce_rhs(self, r: Array, r_w: Array) -> Array:
        """r − CᵀD⁻¹r_w, the right-hand side for this operator."""
        return self._update(self._native.reduce_rhs, "r_w", r_w, self._unknowns, ("r", r))

    def recover(self, x: Array, r_w: Array) -> Array:
        """The wells' unknowns, D⁻¹(r_w − B x)."""
        with self._call() as call:
            given = call.input("r_w", r_w, self._unknowns), call.input("x", x, self.shape[0])
            out, x_w = call.output(None, self._unknowns, like=x)
            self._native.recover(*given, x_w)
        return out
