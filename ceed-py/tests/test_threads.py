"""The GIL, Ctrl-C, callbacks and forks."""

import gc
import multiprocessing
import signal
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.sparse.linalg import LinearOperator
from systems import assert_close, known, laplacian, line

import ceed


def test_another_thread_runs_during_a_solve_and_its_ctrl_c_stops_it(context):
    # CG needs half a million iterations for this.
    n = 1_000_000
    solver = ceed.Solver(ceed.Matrix(line(n), resource=context), method="cg", max_iterations=n)
    b, handler = np.ones(n), signal.signal(signal.SIGINT, signal.default_int_handler)
    start = time.monotonic()
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        solver.solve(b)
    signal.signal(signal.SIGINT, handler)
    assert time.monotonic() - start < 5
    solver.rtol = 1
    assert solver.solve(b)[1].converged


def test_threads_share_a_solver_whose_preconditioner_is_python(context):
    a, (x, b) = ceed.Matrix(laplacian(6), resource=context), known(laplacian(6))
    ilu = ceed.Preconditioner(a)
    solver = ceed.Solver(a, LinearOperator(a.shape, lambda r: 2 * (ilu @ r) - ilu @ (a @ (ilu @ r))))
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda k: solver.solve(k * b)[0], range(16)))
    assert_close(found, np.outer(range(16), x))


def test_a_monitor_sees_each_iteration_and_can_stop(context):
    seen = []

    def monitor(iterations, residual):
        seen.append(residual)
        return iterations == 3

    with pytest.raises(ceed.NotConvergedError, match="stopped") as raised:
        ceed.solve(line(50), np.ones(50), pc=None, method="cg", monitor=monitor, resource=context)
    assert raised.value.report.history == seen
    assert len(seen) == 4


def test_an_exception_in_a_callback_comes_out_as_it_was():
    a = ceed.Matrix(line(3))
    with pytest.raises(ZeroDivisionError):
        ceed.solve(a, [1, 2, 3], pc=LinearOperator((3, 3), lambda _: 1 / 0, dtype=float))
    with pytest.raises(ZeroDivisionError):
        ceed.solve(a, [1, 2, 3], monitor=lambda *_: 1 / 0)
    with pytest.raises(ceed.ArgumentError, match="a running call uses it"):
        ceed.solve(a, [1, 2, 3], monitor=lambda *_: a.set_values(line(3)))


def solve_on_two_threads():
    x, b = known(laplacian(200))
    return np.allclose(
        ceed.solve(laplacian(200), b, pc="amg", resource="/cpu/self:threads=2")[0], x, atol=1e-3
    )


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_does_not_wait_for_its_parents_threads():
    assert solve_on_two_threads()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(solve_on_two_threads).get(timeout=30)


def test_a_forked_child_frees_its_parents_context_quietly():
    program = (
        "import ceed, os; context = ceed.Context('/cpu/self:threads=2'); os.fork() and os.wait(); del context"
    )
    ended = subprocess.run([sys.executable, "-W", "ignore", "-c", program], capture_output=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (0, b"")


def test_a_callback_that_knows_its_solver_is_collected():
    class Model:
        def __init__(self):
            inverse = LinearOperator((9, 9), matvec=self.invert, dtype=float)
            self.solver = ceed.Solver(ceed.Matrix(laplacian(3)), inverse)

        def invert(self, r):
            return r

    model = Model()
    gc.collect()
    assert model.solver.solve(np.ones(9))[1].converged
    watched = weakref.ref(model)
    del model
    gc.collect()
    assert watched() is None
