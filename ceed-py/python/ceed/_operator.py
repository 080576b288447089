"""What operators and preconditioners share: products on any array, and SciPy's interface."""

import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.sparse.linalg import LinearOperator

from . import _native
from ._arrays import Array, Call, passes_in_place, reals
from ._context import Context
from ._errors import ArgumentError

Product = Callable[[_native.Vector, _native.Vector], None]


class Map(LinearOperator):
    """A SciPy `LinearOperator` on a context."""

    context: Context

    if TYPE_CHECKING:
        # SciPy's stubs describe only the factory that `LinearOperator(...)` itself is.
        def __new__(cls, *_: Any, **__: Any) -> Self: ...

    def __init__(self, context: Context, shape: tuple[int, int], product: Product) -> None:
        super().__init__(np.dtype(np.float64), shape)  # type: ignore[call-arg]
        self.context = context
        self._product = product
        self._spare: dict[tuple[str, int], _native.Vector] = {}

    def apply(self, x: Array, out: Array | None = None) -> Array:
        """Its product with x, in `out` or in a new array like x."""
        return self._run(self._product, self.shape, x, out)

    def _call(self) -> Call:
        return Call(self.context, self._spare)

    def _run(self, product: Product, shape: tuple[int, ...], x: Array, out: Array | None) -> Array:
        with self._call() as call:
            given = call.input("x", x, shape[1])
            out, result = call.output(out, shape[0], like=x)
            product(given, result)
        return out

    def _update(
        self, update: Product, name: str, given: Array, length: int, start: tuple[str, Array]
    ) -> Array:
        """A copy of the named array `start`, after `update` with `given`."""
        with self._call() as call:
            first = call.input(*start, self.shape[0])
            out, result = call.output(None, self.shape[0], like=start[1])
            result.assign(first)
            update(call.input(name, given, length), result)
        return out

    def _matvec(self, x: Array) -> Array:
        return self.apply(x)

    def __matmul__(self, x: Any) -> Any:
        return self.apply(x) if passes_in_place(self.context, x) else super().__matmul__(x)


class Operator(Map):
    """A linear map on a backend: the base of `Matrix`, `WithWells`, `Restriction` and the others."""

    def __init__(self, context: Context, native: _native.Operator) -> None:
        super().__init__(context, native.shape, native.apply)
        self._native = native


class Transposable(Operator):
    """An operator that also has a transposed product."""

    def apply_transposed(self, x: Array, out: Array | None = None) -> Array:
        """The product of its transpose with x, in `out` or in a new array like x."""
        return self._run(self._native.apply_transposed, self.shape[::-1], x, out)

    def _rmatvec(self, x: Array) -> Array:
        return self.apply_transposed(x)


def on_context(context: Context, a: LinearOperator) -> Operator:
    """Any SciPy `LinearOperator` as one of ours. A foreign one is called on host copies."""
    if isinstance(a, Operator):
        return a
    return _Foreign(context, a)


class _Foreign(Operator):
    """Its native side holds the operator weakly, since the garbage collector cannot see a cycle through that."""

    def __init__(self, context: Context, a: LinearOperator) -> None:
        self._foreign, weak = a, weakref.proxy(a)

        def apply(x: bytearray) -> Array:
            return reals("the operator's result", weak.matvec(np.frombuffer(x)))

        super().__init__(context, _native.Operator.callback(context._native, (a.shape[0], a.shape[1]), apply))


def checked(user: str, a: object) -> Operator:
    """`a`, if it is one of ours."""
    if not isinstance(a, Operator):
        raise ArgumentError(f"{user} needs a ceed.Matrix or another ceed.Operator, not a {type(a).__name__}")
    return a
