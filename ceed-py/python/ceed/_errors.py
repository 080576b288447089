"""The exceptions, and the report that one of them carries."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Report:
    """The outcome of a solve."""

    converged: bool
    reason: str
    """Such as "converged", "iteration limit", "stagnation", "breakdown", "divergence" or "not finite"."""
    iterations: float
    """BiCGStab counts halves."""
    residual: float
    """‖b − Ax‖₂, recomputed."""
    relative_residual: float
    """That over ‖b‖₂."""
    reduction: float
    """That over the residual of the initial guess."""
    seconds: float
    history: list[float] = field(repr=False)
    """The initial residual, then the method's estimate after each iteration or half."""
    summary: str = field(repr=False)

    def __str__(self) -> str:
        return self.summary


class Error(Exception):
    """Any error of this package. The objects involved stay usable."""


class ArgumentError(Error, ValueError):
    """An argument is wrong, or does not fit the others."""


class ResourceError(Error, RuntimeError):
    """The resource is malformed, unknown or unavailable."""


class SingularError(Error, np.linalg.LinAlgError):
    """A diagonal block, or a well's D, is singular or missing."""


class OutOfMemoryError(Error, MemoryError):
    """The host or the device has no room."""


class BackendError(Error, RuntimeError):
    """The driver, its compiler, a kernel or a plugin failed."""


class NotConvergedError(Error, RuntimeError):
    """A solve ended above its tolerance. `report` says why, and `x` is the last finite iterate."""

    def __init__(self, report: Report, x: Any) -> None:
        super().__init__(report, x)
        self.report, self.x = report, x

    def __str__(self) -> str:
        return str(self.report)
