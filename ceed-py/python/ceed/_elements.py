"""Element restrictions, bases, and the gallery's matrix-free operators."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass

import numpy as np

from . import _native
from ._arrays import Array, count, indices, reals
from ._context import Context, context_of
from ._errors import ArgumentError
from ._matrix import Matrix
from ._operator import Transposable


@dataclass(frozen=True)
class Basis:
    """A Lagrange element with its quadrature. Nodes and points run along x, then y, then z."""

    shape: str
    """One of "line", "quadrilateral", "hexahedron", "triangle" and "tetrahedron"."""
    degree: int
    _: KW_ONLY
    points: int | None = None
    """The quadrature points in each direction; degree + 1 by default."""
    lobatto_points: bool = False
    """Whether those are Lobatto's, and not Gauss's."""
    uniform_nodes: bool = False
    """Whether the nodes are evenly spaced, and not at Lobatto points. On a simplex they always are."""

    def __post_init__(self) -> None:
        count("degree", self.degree)
        count("points", self.points or 0)


class Restriction(Transposable):
    """E, from an L-vector of `l_size` entries to an E-vector of shape (elements, components, nodes), flattened.

    Component c of an element's node is at `offsets[element, node] + c * component_stride`. `flips`, of the same
    shape, marks nodes that change their sign; `curl_orientation` has a tridiagonal row of three for each.
    """

    def __init__(
        self,
        offsets: Array,
        l_size: int,
        *,
        components: int = 1,
        component_stride: int = 1,
        flips: Array | None = None,
        curl_orientation: Array | None = None,
        resource: str | Context = "auto",
    ) -> None:
        context, offsets = context_of(resource), indices("offsets", offsets)
        if offsets.ndim != 2:
            raise ArgumentError(f"offsets has shape {offsets.shape}, expected (elements, nodes)")
        if flips is not None and curl_orientation is not None:
            raise ArgumentError("give flips or curl_orientation, not both")
        orientation = (
            None if flips is None else np.asarray(flips, bool).ravel().tolist(),
            None
            if curl_orientation is None
            else indices("curl_orientation", curl_orientation).ravel().tolist(),
        )
        shape = (offsets.shape[0], offsets.shape[1], count("components", components))
        sizes = count("l_size", l_size), count("component_stride", component_stride)
        super().__init__(
            context, _native.Operator.restriction(context._native, shape, *sizes, offsets, orientation)
        )


class Evaluation(Transposable):
    """B E: from an L-vector to its "value", or its "gradient" in the reference cell, at the quadrature points.

    The result has the shape (elements, components, points) or (elements, components, dimension, points), flattened.
    """

    def __init__(self, restriction: Restriction, basis: Basis, what: str = "value") -> None:
        super().__init__(restriction.context, restriction._native.evaluation(basis, what))


class GalleryOperator(Transposable):
    """The "mass", "poisson" or "elasticity" operator, without a matrix.

    `coordinates` is the L-vector of `coordinate_restriction`, which has a component for each dimension. The rows
    and columns of the `fixed` entries are the identity's. Elasticity takes the `parameters` "lambda" and "mu".
    """

    def __init__(
        self,
        name: str,
        restriction: Restriction,
        basis: Basis,
        coordinate_restriction: Restriction,
        coordinates: Array,
        *,
        coordinate_degree: int = 1,
        fixed: Array = (),
        parameters: Mapping[str, float] | None = None,
    ) -> None:
        degree = count("coordinate_degree", coordinate_degree)
        geometry = degree, coordinate_restriction._native, reals("coordinates", coordinates)
        native = restriction._native.gallery(
            name, basis, geometry, indices("fixed", fixed), dict(parameters or {})
        )
        super().__init__(restriction.context, native)

    def set_parameter(self, name: str, value: float) -> None:
        """Changes a parameter. Refresh its preconditioners afterwards."""
        self._native.set_parameter(name, value)

    def lift(self, values: Array, b: Array) -> Array:
        """The load b with the fixed entries of `values` moved into it. Solve with that, and then `impose`."""
        return self._update(self._native.lift, "values", values, self.shape[0], ("b", b))

    def impose(self, values: Array, u: Array) -> Array:
        """u with the fixed entries of `values`."""
        return self._update(self._native.impose, "values", values, self.shape[0], ("u", u))

    def diagonal(self, out: Array | None = None) -> Array:
        """Its diagonal."""
        with self._call() as call:
            out, diagonal = call.output(out, self.shape[0], like=None)
            self._native.diagonal(diagonal)
        return out

    def assemble(self) -> Matrix:
        """A matrix with its current values."""
        return Matrix._adopt(self.context, self._native.assemble())
