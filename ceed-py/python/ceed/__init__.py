"""Block-sparse solves, wells and matrix-free operators on a CPU or a GPU."""

from ._context import Context
from ._elements import Basis, Evaluation, GalleryOperator, Restriction
from ._errors import (
    ArgumentError,
    BackendError,
    Error,
    NotConvergedError,
    OutOfMemoryError,
    Report,
    ResourceError,
    SingularError,
)
from ._matrix import Matrix
from ._native import VERSION as __version__
from ._operator import Operator
from ._preconditioner import Preconditioner
from ._solver import Solver, solve
from ._wells import Well, WithWells

__all__ = [
    "ArgumentError",
    "BackendError",
    "Basis",
    "Context",
    "Error",
    "Evaluation",
    "GalleryOperator",
    "Matrix",
    "NotConvergedError",
    "Operator",
    "OutOfMemoryError",
    "Preconditioner",
    "Report",
    "ResourceError",
    "Restriction",
    "SingularError",
    "Solver",
    "Well",
    "WithWells",
    "__version__",
    "solve",
]
