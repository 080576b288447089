"""Krylov solves: once, or with a solver that is kept."""

import math
from collections.abc import Callable
from typing import Any, Unpack

from scipy.sparse.linalg import LinearOperator, aslinearoperator

from . import _native
from ._arrays import Array, Call, count
from ._context import Context, context_of
from ._errors import ArgumentError, NotConvergedError, Report
from ._matrix import Matrix, Sparse, in_whole_blocks
from ._operator import Map, Operator, checked, on_context
from ._preconditioner import Options, Preconditioner, check_names

Monitor = Callable[[float, float], bool | None]
"""Sees the iterations so far and the estimate of ‖b − Ax‖₂, and returns True to stop. A GPU waits for each call."""


class Solver:
    """Solves with the operator `a` and the preconditioner `pc`, and keeps its work vectors between solves.

    `method` is "bicgstab", "cg", "gmres" or "gmres(RESTART)". A solve has converged when the recomputed
    ‖b − Ax‖₂ ≤ max(rtol ‖b‖₂, atol); these attributes and `max_iterations` may change between solves. `null_space`
    has the vectors that a singular `a` annihilates, as a sequence or as rows.
    """

    def __init__(
        self,
        a: Operator,
        pc: LinearOperator | None = None,
        *,
        method: str = "bicgstab",
        rtol: float = 1e-8,
        atol: float = 0.0,
        max_iterations: int = 10_000,
        null_space: Array = (),
    ) -> None:
        checked("Solver", a)
        self.rtol, self.atol, self.max_iterations = rtol, atol, max_iterations
        self._a, self._inverse = a, None if pc is None else _as_inverse(a.context, pc)
        self._pc = None if self._inverse is None else _as_preconditioner(self._inverse)
        self._spare: dict[tuple[str, int], _native.Vector] = {}
        with Call(a.context) as call:
            self._native = _native.Solver(
                a.context._native, method, call.inputs("null_space", null_space, a.shape[1])
            )

    def solve(
        self, b: Array, *, x0: Array | None = None, out: Array | None = None, monitor: Monitor | None = None
    ) -> tuple[Array, Report]:
        """x, in `out` or in a new array like b, and the report. It starts from `x0`, which may be `out`, or from 0.

        Raises `NotConvergedError`, which has both, if the solve ends above its tolerance.
        """
        (rows, columns), limit = self._a.shape, count("max_iterations", self.max_iterations)
        for name, tolerance in (("rtol", self.rtol), ("atol", self.atol)):
            if not 0 <= tolerance < math.inf:  # Refused here, `out` keeps its values.
                raise ArgumentError(f"{name} is {tolerance}, but must be finite and not negative")
        with Call(self._a.context, self._spare) as call:
            rhs, guess = call.input("b", b, rows), None if x0 is None else call.input("x0", x0, columns)
            out, x = call.output(out, columns, like=b)
            fields = self._native.solve(
                self._a._native, self._pc, (rhs, x, guess), (self.rtol, self.atol, limit), monitor
            )
        report = Report(**fields)
        if not report.converged:
            raise NotConvergedError(report, out)
        return out, report


def _as_preconditioner(inverse: Preconditioner | Operator) -> _native.Preconditioner:
    if isinstance(inverse, Preconditioner):
        return inverse._native
    return _native.Preconditioner.from_operator(inverse._native)


def _as_inverse(context: Context, pc: Any) -> Preconditioner | Operator:
    if isinstance(pc, Preconditioner):
        return pc
    if isinstance(pc, str):
        raise ArgumentError(
            f"a solver needs ceed.Preconditioner(a, {pc!r}), which can be refreshed, not its name"
        )
    try:
        return on_context(context, aslinearoperator(pc))
    except TypeError:
        raise ArgumentError(
            f"pc is a {type(pc).__name__}: wrap what applies M⁻¹ in a LinearOperator"
        ) from None


def solve(
    a: Sparse | LinearOperator,
    b: Array,
    *,
    resource: str | Context = "auto",
    pc: str | LinearOperator | None = "ilu0",
    method: str = "bicgstab",
    rtol: float = 1e-8,
    atol: float = 0.0,
    max_iterations: int = 10_000,
    block_size: int | None = None,
    null_space: Array = (),
    x0: Array | None = None,
    out: Array | None = None,
    monitor: Monitor | None = None,
    **options: Unpack[Options],
) -> tuple[Array, Report]:
    """Solves A x = b once, and returns x and the report. See `Solver`, `Matrix` and `Preconditioner`.

    `a` is any SciPy sparse matrix or array, or a `LinearOperator`. `pc` is the name of a `Preconditioner`, which takes
    the `options`, or any operator for M⁻¹. An `a` or `pc` of this package brings its own context.
    """
    check_names(options)
    own = next((given.context for given in (a, pc) if isinstance(given, Map)), None)
    context = own if own is not None and resource == "auto" else context_of(resource)
    if own not in (None, context):
        raise ArgumentError(f"the operator belongs to another context than {resource!r}")
    if isinstance(a, LinearOperator):
        if block_size is not None:
            raise ArgumentError("block_size is only for a SciPy matrix")
        operator = on_context(context, a)
    elif block_size is None and isinstance(pc, str) and pc in ("ilu0", "cpr"):
        operator = matrix = in_whole_blocks(a, context, pc)
        if pc == "cpr" and matrix.block_size == 1 and matrix.shape[0] > 0:
            raise ArgumentError(
                "CPR needs block_size=, the unknowns of a cell: the matrix does not show whole blocks"
            )
    else:
        operator = Matrix(a, block_size=block_size, resource=context)
    if isinstance(pc, str):
        pc = None if pc == "none" and not options else Preconditioner(operator, pc, **options)
    elif options:
        raise ArgumentError(f"{', '.join(options)} is only for a preconditioner that is given by name")
    solver = Solver(
        operator,
        pc,
        method=method,
        rtol=rtol,
        atol=atol,
        max_iterations=max_iterations,
        null_space=null_space,
    )
    return solver.solve(b, x0=x0, out=out, monitor=monitor)
