"""Matrices, preconditioners and solvers that are kept."""

import gc
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import linalg
from systems import assert_close, known, laplacian, line, reservoir

import ceed


@pytest.mark.parametrize("layout", ["bsr", "csr", "csc", "coo"])
def test_new_values_come_as_a_matrix_or_as_its_data(context, layout):
    given = reservoir(3).asformat(layout)
    a = ceed.Matrix(given, block_size=3, resource=context)
    a.set_values(given * 2)
    assert_close(a.to_scipy().toarray(), 2 * given.toarray())
    a.set_values(given.data * 3)
    assert_close(a @ np.eye(27), 3 * given.toarray())


def test_values_of_another_pattern_are_refused():
    a = ceed.Matrix(sparse.csr_array([[1.0, 2], [0, 3]]))
    with pytest.raises(ceed.ArgumentError, match="another pattern"):
        a.set_values(sparse.csr_array([[1.0, 0], [2, 3]]))
    with pytest.raises(ceed.ArgumentError, match="length 2, expected 3"):
        a.set_values([1, 2])
    assert_close(a @ [1, 1], [3, 3])


def test_a_preconditioner_lags_until_it_is_refreshed(context):
    x, b = known(line(9))
    a = ceed.Matrix(line(9), resource=context)
    ilu = ceed.Preconditioner(a)
    a.set_values(2 * line(9))
    assert_close(ilu @ b, x)
    ilu.refresh()
    assert_close(ilu @ b, x / 2)
    ilu.refresh(ceed.Matrix(4 * line(9), resource=context))
    assert_close(ilu @ b, x / 4)


def test_options_reach_the_preconditioner(context):
    a, (x, b) = ceed.Matrix(line(9), resource=context), known(line(9))
    assert_close(ceed.Preconditioner(a, "block-jacobi", block_sizes=[9]) @ b, x)
    assert not np.allclose(ceed.Preconditioner(a, "ilu0", ordering="multicolour") @ b, x)
    cells = ceed.Matrix(reservoir(6), resource=context)
    assert ceed.Preconditioner(cells, "cpr").pressure_index == 1
    assert ceed.Preconditioner(cells, "cpr", pressure_index=2).pressure_index == 2


def test_scipys_solvers_take_them_as_linear_operators(context):
    a, (x, b) = ceed.Matrix(laplacian(30), resource=context), known(laplacian(30))
    found, status = linalg.cg(a, b, M=ceed.Preconditioner(a, "amg"), rtol=1e-10, maxiter=30)
    assert status == 0
    assert_close(found, x)


def test_a_solver_keeps_what_it_uses_and_takes_new_criteria(context):
    a, (x, b) = ceed.Matrix(laplacian(9), resource=context), known(laplacian(9))
    solver = ceed.Solver(a, ceed.Preconditioner(a, "chebyshev"), rtol=1e-2)
    del a
    gc.collect()
    rough, report = solver.solve(b)
    assert 1e-8 < report.relative_residual <= 1e-2
    solver.rtol = 1e-10
    found, again = solver.solve(b, x0=rough, out=rough)
    assert found is rough
    assert again.history[0] == pytest.approx(report.residual)
    assert_close(found, x)


def test_a_refresh_and_a_solve_copy_no_array_on_the_host(context):
    given = reservoir(40)
    a, (_, b) = ceed.Matrix(given, resource=context), known(given)
    pc, x = ceed.Preconditioner(a, "cpr"), np.empty_like(b)
    solver = ceed.Solver(a, pc)
    tracemalloc.start()
    a.set_values(given.data)
    pc.refresh()
    solver.solve(b, out=x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < b.nbytes / 2


def test_host_arrays_are_staged_in_vectors_that_are_kept(remote):
    a, (x, b) = ceed.Matrix(line(9), resource=remote), known(line(9))
    solver = ceed.Solver(a, ceed.Preconditioner(a, "jacobi"))
    assert_close(a @ solver.solve(b, x0=-x)[0], b)
    allocations = remote.allocations
    assert_close(a @ solver.solve(2 * b, x0=x)[0], 2 * b)
    assert_close(solver.solve(3 * b)[0], 3 * x)
    assert remote.allocations == allocations


def test_objects_of_two_contexts_do_not_mix():
    a, other = (ceed.Matrix(line(3), resource=ceed.Context("/cpu/self/ref")) for _ in range(2))
    with pytest.raises(ceed.ArgumentError, match="preconditioner belongs to another context"):
        ceed.Solver(a, ceed.Preconditioner(other)).solve([1, 1, 1])
    with pytest.raises(ceed.ArgumentError, match="another context than '/cpu/self'"):
        ceed.solve(a, [1, 1, 1], resource="/cpu/self")
