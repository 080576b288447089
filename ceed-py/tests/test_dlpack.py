"""Arrays of other libraries, in place and in stream order."""

from contextlib import contextmanager

import numpy as np
import pytest
from systems import assert_close, known, laplacian

import ceed

A = laplacian(12)
X, B = known(A)


class Foreign:
    """A host array that only DLPack can reach."""

    def __init__(self, array, device=(1, 0)):
        self._array, self.shape, self.dtype = array, array.shape, array.dtype
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, lambda: device


def test_a_cpu_works_in_any_dlpack_array():
    a, x = ceed.Matrix(A, resource="/cpu/self"), np.zeros_like(B)
    a.set_values(Foreign(2 * A.data))
    ceed.solve(a, Foreign(B), out=Foreign(x))
    assert_close(x, X / 2)
    assert_close(a @ Foreign(x), B)


def test_a_column_passes_in_place_and_other_host_inputs_are_converted():
    a, row = ceed.Matrix(A, resource="/cpu/self"), np.zeros((1, len(B)))
    a.apply(Foreign(np.repeat(X, 2)[::2]), out=Foreign(row.T))
    assert_close(row[0], B)
    assert_close(a @ Foreign(np.ones(len(B), np.float32)), A @ np.ones(len(B)))


def test_a_library_from_before_dlpack_1_is_asked_without_a_version():
    old = Foreign(X)
    old.__dlpack__ = lambda stream: X.__dlpack__(stream=stream)
    assert_close(ceed.Matrix(A, resource="/cpu/self") @ old, B)


@pytest.mark.parametrize(
    ("b", "out", "words"),
    [
        (B, Foreign(B.astype(np.float32)), "out holds float32"),
        (B, Foreign(np.repeat(B, 2)[::2]), "out must be contiguous"),
        (Foreign(B[1:]), None, r"b has shape \(143,\)"),
        (Foreign(B, (2, 1)), None, "b is on GPU 1"),
        (B, Foreign(np.frombuffer(B.tobytes())), "out is read-only"),
    ],
)
def test_what_cannot_pass_in_place_is_refused(b, out, words):
    with pytest.raises(ceed.ArgumentError, match=words):
        ceed.solve(A, b, out=out, resource="/cpu/self")


class CuPy:
    def __init__(self):
        self.library = pytest.importorskip("cupy")
        spin = 'extern "C" __global__ void spin() { for (long long t = clock64(); clock64() - t < 500000000;) {} }'
        self._spin = self.library.RawKernel(spin, "spin")
        self.to_device, self.to_host = self.library.asarray, self.library.asnumpy

    @contextmanager
    def side_stream(self):
        with self.library.cuda.Stream(non_blocking=True) as stream:
            yield stream.ptr, stream.synchronize

    def delay(self):
        self._spin((1,), (1,), ())


class Torch:
    def __init__(self):
        self.library = pytest.importorskip("torch")

    def to_device(self, array):
        return self.library.as_tensor(array, device="cuda")

    def to_host(self, array):
        return array.cpu().numpy()

    @contextmanager
    def side_stream(self):
        stream = self.library.cuda.Stream()
        with self.library.cuda.stream(stream):
            yield stream.cuda_stream, stream.synchronize

    def delay(self):
        self.library.cuda._sleep(500_000_000)


@pytest.fixture(params=[CuPy, Torch])
def gpu(request, cuda):
    return request.param()


def test_device_arrays_pass_without_a_copy_and_results_are_their_like(cuda, gpu):
    a, b = ceed.Matrix(A, resource=cuda), gpu.to_device(B)
    solver = ceed.Solver(a, ceed.Preconditioner(a))
    x, _ = solver.solve(b)
    assert type(x) is type(b)
    assert_close(gpu.to_host(x), X)

    # A first product with host arrays would allocate vectors to stage them in.
    allocations = cuda.allocations
    a.set_values(gpu.to_device(2 * A.data))
    assert_close(gpu.to_host(a @ x), 2 * B)
    assert solver.solve(b, out=x)[0] is x
    assert cuda.allocations == allocations
    assert_close(gpu.to_host(x), X / 2)


@pytest.mark.parametrize("shares_stream", [False, True])
def test_work_is_ordered_with_a_stream_that_is_still_busy(cuda, gpu, shares_stream):
    with gpu.side_stream() as (stream, wait):
        context = ceed.Context("/gpu/cuda", stream=stream) if shares_stream else cuda
        assert (context.stream == stream) == shares_stream
        a, x, values = ceed.Matrix(A, resource=context), gpu.to_device(X), gpu.to_device(A.data)
        # Compiling kernels would hide a race, so the later rounds are those that tell.
        for k in (1, 2, 3):
            gpu.delay()
            values *= 2
            a.set_values(values)
            gpu.delay()
            x *= 3
            y = (a @ x) + 1
            assert_close(gpu.to_host(y), 6**k * B + 1)
        wait()
        del a, context


def test_the_default_stream_can_be_the_contexts(cuda, gpu):
    context = ceed.Context("/gpu/cuda", stream=0)
    assert_close(gpu.to_host(ceed.solve(A, gpu.to_device(B), resource=context)[0]), X)


def test_a_device_array_that_needs_a_copy_is_refused(cuda, gpu):
    with pytest.raises(ceed.ArgumentError, match=r"b holds .*float32"):
        ceed.solve(A, gpu.to_device(B.astype(np.float32)), resource=cuda)
    with pytest.raises(ceed.ArgumentError, match="b must be contiguous"):
        ceed.solve(A, gpu.to_device(np.repeat(B, 2))[::2], resource=cuda)
    with pytest.raises(ceed.ArgumentError, match="b is on GPU 0"):
        ceed.solve(A, gpu.to_device(B), resource="/cpu/self")


def test_a_host_tensor_is_used_in_place_on_a_cpu_and_staged_on_a_gpu(context):
    torch = pytest.importorskip("torch")
    x, _ = ceed.solve(A, torch.as_tensor(B), resource=context)
    assert isinstance(x, torch.Tensor) == context.resource.startswith("/cpu")
    assert_close(np.asarray(x), X)
