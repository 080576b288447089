"""Contexts, and the one that stands behind each resource string."""

import os

from . import _native


class Context:
    """An open backend, such as "auto", "/cpu/self:threads=4" or "/gpu/cuda:device_id=1".

    `stream` is the address of a CUDA or HIP stream that outlives the context and all that is made on it. Calls
    then leave their work queued there, so it must be the current stream of the arrays that they are given.
    """

    def __init__(self, resource: str = "auto", *, stream: int | None = None) -> None:
        self._native = _native.Context(resource, stream)
        self._dlpack_device = self._native.dlpack_device
        self._waits = stream is None

    @property
    def resource(self) -> str:
        """The full path of the backend that was chosen."""
        return self._native.resource

    @property
    def device(self) -> str:
        """The hardware, in words."""
        return self._native.device

    @property
    def stream(self) -> int | None:
        """The address of the stream that it works on; None on a CPU."""
        return self._native.stream

    @property
    def allocations(self) -> int:
        """How often it has allocated backend memory."""
        return self._native.allocations

    def synchronize(self) -> None:
        """Waits until all its work has finished."""
        self._native.synchronize()

    def __repr__(self) -> str:
        return f"<ceed.Context {self.resource}: {self.device}>"


# A forked child has none of the threads of its parent's contexts, so the process is part of the key.
_shared: dict[tuple[int, str, str | None], Context] = {}


def context_of(resource: str | Context) -> Context:
    """The context that all users of a resource string share. It stays open."""
    if isinstance(resource, Context):
        return resource
    key = (os.getpid(), resource, os.environ.get("CEED_RESOURCE"))
    return _shared.get(key) or _shared.setdefault(key, Context(resource))
