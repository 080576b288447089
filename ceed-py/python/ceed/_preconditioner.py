"""Preconditioners by name."""

from typing import TypedDict, Unpack

from . import _native
from ._arrays import Array, Call, count, indices
from ._operator import Map, Operator, checked


class Options(TypedDict, total=False):
    """The options of a preconditioner. One that its kind would ignore is an error."""

    block_sizes: Array
    """For "block-jacobi": the size of each diagonal block; the matrix's own by default."""
    ordering: str | None
    """For "ilu0" and "cpr": "natural", which is the default, or "multicolour"."""
    pressure_index: int | None
    """For "cpr": the pressure's place in a block; found from the values by default."""
    near_null_space: Array
    """For "amg": the vectors that its levels must represent, as a sequence or as rows; constants by default."""


def check_names(options: Options) -> None:
    """Refuses a keyword that is no option, as Python would."""
    for name in options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")


class Preconditioner(Map):
    """M⁻¹ for `a`: "none", "jacobi", "block-jacobi", "ilu0", "amg", "cpr" or "chebyshev".

    On a `GalleryOperator`, "amg" is p-multigrid over AMG, and "ilu0" and "cpr" are refused.
    """

    def __init__(self, a: Operator, kind: str = "ilu0", **options: Unpack[Options]) -> None:
        check_names(options)
        checked("Preconditioner", a)
        sizes, pressure = options.get("block_sizes"), options.get("pressure_index")
        modes = options.get("near_null_space")
        with Call(a.context) as call:
            self._native = _native.Preconditioner(
                a._native,
                kind,
                None
                if sizes is None
                else [count("a block size", size) for size in indices("block_sizes", sizes)],
                options.get("ordering"),
                None if pressure is None else count("pressure_index", pressure),
                [] if modes is None else call.inputs("near_null_space", modes, a.shape[0]),
            )
        super().__init__(a.context, (a.shape[0], a.shape[0]), self._native.apply)
        self._source = a
        self.refresh()

    @property
    def pressure_index(self) -> int | None:
        """The pressure unknown that CPR uses; None for other kinds."""
        return self._native.pressure_index

    def refresh(self, a: Operator | None = None, *, rebuild: bool = False) -> None:
        """Takes the current values of its operator, or of another with the same pattern, until the next refresh.

        With `rebuild`, a multigrid chooses its levels anew. That pays once iterations have grown.
        """
        self._native.refresh((self._source if a is None else checked("refresh", a))._native, rebuild)
