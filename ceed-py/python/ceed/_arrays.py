"""Checks the caller's arrays, and puts them where a backend can use them."""

import operator
import sys
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._context import Context
from ._errors import ArgumentError

Array: TypeAlias = Any
"""Anything that NumPy can convert, or a DLPack array such as CuPy's or PyTorch's."""

_CPU = (1, 0)
_HOST_TYPES = (1, 3, 11)  # DLPack's numbers for plain and for page-locked host memory


def count(name: str, number: int) -> int:
    """A whole number that is not negative."""
    if operator.index(number) < 0:
        raise ArgumentError(f"{name} is {number}, but must not be negative")
    return operator.index(number)


def _device(array: Array) -> tuple[int, int] | None:
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack_device__"):
        return None
    kind, number = array.__dlpack_device__()
    return (int(kind), number or 0)


def passes_in_place(context: Context, array: Array) -> bool:
    """Whether it is another library's array in the context's memory."""
    return context._dlpack_device is not None and _device(array) == context._dlpack_device


def _on_host(name: str, array: Array) -> NDArray[Any]:
    device = _device(array)
    if device is not None and device[0] not in _HOST_TYPES:
        raise ArgumentError(
            f"{name} is on GPU {device[1]}, but must be on the host or on the context's device"
        )
    return np.asarray(array)


def reals(name: str, array: Array) -> NDArray[np.float64]:
    """A contiguous host array of doubles; the same one if it is that already."""
    host = _on_host(name, array)
    if host.dtype.kind == "c":
        raise ArgumentError(f"{name} is complex, but ceed takes only real numbers")
    if host.dtype.kind not in "biuf":
        raise ArgumentError(f"{name} must hold real numbers, not {host.dtype}")
    return np.require(host, np.float64, ["C", "A"])


def indices(name: str, array: Array) -> NDArray[np.int64]:
    """A contiguous host array of integers."""
    host = _on_host(name, array)
    if host.dtype.kind not in "iu" and host.size > 0:
        raise ArgumentError(f"{name} must hold integers, not {host.dtype}")
    return np.require(host, np.int64, ["C", "A"])


def check_shape(name: str, array: Array, length: int) -> None:
    """Refuses all but a vector or a column of this length."""
    shape = tuple(np.shape(array))
    if shape not in ((length,), (length, 1)):
        raise ArgumentError(f"{name} has shape {shape}, expected ({length},)")


def _empty_like(array: Array, length: int) -> Array:
    """DLPack cannot allocate, so this knows how PyTorch and CuPy do, and takes NumPy for the rest."""
    if hasattr(array, "new_empty"):
        return array.new_empty(length).double()
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        with array.device:
            return cupy.empty(length)
    return np.empty(length)


class Call:
    """The vectors that stand for arrays during one call, as a context manager.

    An array in backend memory is borrowed. Any other is staged in a vector, which `spare` keeps for the next call.
    """

    def __init__(self, context: Context, spare: dict[tuple[str, int], _native.Vector] | None = None) -> None:
        self._context = context
        self._spare = {} if spare is None else spare
        self._staged: dict[tuple[str, int], _native.Vector] = {}
        self._borrowed: list[_native.Vector] = []
        self._downloads: list[tuple[_native.Vector, NDArray[np.float64]]] = []

    def borrow(self, name: str, array: Array, writes: bool = False) -> _native.Vector:
        """The vector in an array of any shape that `passes_in_place`."""
        self._borrowed.append(self._context._native.borrow_dlpack(name, array, writes))
        return self._borrowed[-1]

    def input(self, name: str, array: Array, length: int) -> _native.Vector:
        """A vector with the entries of `array`."""
        if passes_in_place(self._context, array):
            check_shape(name, array, length)
            try:
                return self.borrow(name, array)
            except ArgumentError:
                if self._context._dlpack_device != _CPU:
                    raise
                array = np.from_dlpack(array)  # On the host, NumPy can convert it.
        host = reals(name, array)
        check_shape(name, host, length)
        if self._context._dlpack_device == _CPU:
            return self._context._native.borrow_host(host, False)
        vector = self._stage(name, length)
        vector.upload(host)
        return vector

    def inputs(self, name: str, arrays: Array, length: int) -> list[_native.Vector]:
        """A vector for each of a sequence of arrays, or for each row of one."""
        return [self.input(f"{name}[{k}]", array, length) for k, array in enumerate(arrays)]

    def output(self, out: Array | None, length: int, like: Array) -> tuple[Array, _native.Vector]:
        """`out`, or else a new array of the library of `like`, and the vector whose entries it will have."""
        if out is None:
            out = _empty_like(like, length) if passes_in_place(self._context, like) else np.empty(length)
        if passes_in_place(self._context, out):
            check_shape("out", out, length)
            return out, self.borrow("out", out, writes=True)
        if not (isinstance(out, np.ndarray) and out.dtype == np.float64 and out.flags.carray):
            raise ArgumentError(
                "out must be a writable, contiguous float64 array, NumPy's or on the context's device"
            )
        check_shape("out", out, length)
        if self._context._dlpack_device == _CPU:
            return out, self._context._native.borrow_host(out, True)
        self._downloads.append((self._stage("out", length), out))
        return out, self._downloads[-1][0]

    def _stage(self, name: str, length: int) -> _native.Vector:
        vector = self._spare.pop((name, length), None) or self._context._native.vector(length)
        self._staged[name, length] = vector
        return vector

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        # Another stream may read a borrowed array, or reuse its memory, as soon as this returns.
        if self._borrowed and self._context._waits:
            self._context.synchronize()
        if failure is None:
            for vector, array in self._downloads:
                vector.download(array)
        self._spare.update(self._staged)
