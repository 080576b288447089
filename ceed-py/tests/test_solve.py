"""`ceed.solve` on whatever SciPy and NumPy can hold."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import io, sparse
from scipy.sparse.linalg import aslinearoperator
from systems import assert_close, known, laplacian, line, reservoir

import ceed

A = sparse.csr_array(laplacian(4) + sparse.eye_array(16, k=2))
X, B = known(A)


@pytest.mark.parametrize("flavour", ["array", "matrix"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia", "lil", "dok"])
def test_every_format_solves(context, layout, flavour):
    x, report = ceed.solve(getattr(sparse, f"{layout}_{flavour}")(A), B, resource=context)
    assert_close(x, X)
    assert report.residual == pytest.approx(np.linalg.norm(B - A @ x), abs=1e-12)


@pytest.mark.parametrize("blocks", [(2, 2), (2, 4), (1, 2)])
@pytest.mark.parametrize("block_size", [None, 1, 2, 4])
def test_any_blocks_can_be_stored_as_any_others(context, blocks, block_size):
    assert_close(ceed.solve(A.tobsr(blocks), B, block_size=block_size, resource=context)[0], X)


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.float32, np.longdouble])
@pytest.mark.parametrize("index", [np.int32, np.int64])
def test_any_real_type_and_index_type_solves(dtype, index):
    a = A.astype(dtype)
    a.indices, a.indptr = a.indices.astype(index), a.indptr.astype(index)
    x, _ = ceed.solve(a, B.astype(dtype))
    assert x.dtype == np.float64
    assert_close(x, X)


def test_duplicates_are_summed_and_unsorted_rows_are_left_as_they_are(context):
    arrays = (np.array([1.0, 3, 1, 3, 2]), np.array([1, 0, 0, 1, 0]), np.array([0, 3, 5]))
    for array in arrays:
        array.flags.writeable = False
    a = sparse.csr_array(arrays)
    for given in (a, a.tocoo()):
        assert_close(ceed.solve(given, [6, 8], resource=context)[0], [1, 2])
    assert a.indices.tolist() == [1, 0, 0, 1, 0]


def test_b_may_be_a_list_a_column_strided_swapped_or_read_only():
    frozen = np.frombuffer(B.tobytes())
    misaligned = np.frombuffer(b"-" + B.tobytes(), offset=1)
    for b in (B.tolist(), B[:, None], np.repeat(B, 2)[::2], B.astype(">f8"), frozen, misaligned):
        assert_close(ceed.solve(A.toarray(), b)[0], X)


@pytest.mark.parametrize("method", ["bicgstab", "cg", "gmres", "gmres(5)"])
@pytest.mark.parametrize("pc", [None, "none", "jacobi", "block-jacobi", "ilu0", "amg", "chebyshev"])
def test_every_method_and_preconditioner_solves(context, method, pc):
    x, b = known(laplacian(8))
    assert_close(ceed.solve(laplacian(8), b, pc=pc, method=method, resource=context)[0], x)


def test_cpr_takes_or_finds_the_block_size(context):
    a = reservoir(20)
    x, b = known(a)
    ilu = ceed.solve(a, b, resource=context)[1]
    for given, size in [(a, None), (a.tocsr(), None), (a.tocoo(), 3)]:
        found, report = ceed.solve(given, b, pc="cpr", block_size=size, resource=context)
        assert_close(found, x)
        assert report.iterations < ilu.iterations


@pytest.mark.parametrize(("corner", "size"), [(3, 2), (0.2500001, 1)])
def test_ilu_takes_whole_blocks_that_are_well_conditioned(context, corner, size):
    a = sparse.kron(line(20), [[4, 1], [1, corner]], "csr")
    b = a @ np.ones(40)
    found, given = (ceed.solve(a, b, block_size=asked, resource=context)[0] for asked in (None, size))
    assert np.array_equal(found, given)
    assert not np.array_equal(found, ceed.solve(a, b, block_size=3 - size, resource=context)[0])


def test_not_converging_raises_with_the_report_and_the_last_iterate(context):
    with pytest.raises(ceed.NotConvergedError, match="iteration limit") as raised:
        ceed.solve(A, B, pc=None, max_iterations=2, resource=context)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.report.converged, error.report.iterations, len(error.report.history)) == (False, 2, 5)
    assert error.report.residual == pytest.approx(np.linalg.norm(B - A @ error.x))
    assert error.report.reduction < 1


def test_an_exact_guess_and_an_empty_system_take_no_iteration(context):
    guess = X.copy()
    x, report = ceed.solve(A, B, x0=guess, resource=context)
    assert report.iterations == 0
    assert not np.shares_memory(x, guess)
    assert ceed.solve(sparse.csr_array((0, 0)), [], pc="cpr", resource=context)[0].shape == (0,)


def test_a_null_space_is_left_alone(context):
    a = line(5) - sparse.diags_array([1.0, 0, 0, 0, 1])
    x, b = known(a)
    found, _ = ceed.solve(a, b, pc="jacobi", method="cg", null_space=[np.ones(5)], resource=context)
    assert_close(found, x - x.mean())


def test_scipys_operators_serve_as_a_and_as_the_preconditioner(context):
    x, report = ceed.solve(aslinearoperator(A), B, pc=np.linalg.inv(A.toarray()), resource=context)
    assert_close(x, X)
    assert report.iterations == 0.5


@pytest.mark.parametrize(
    ("a", "b", "options", "error", "words"),
    [
        (A * 1j, B, {}, ceed.ArgumentError, "the matrix is complex"),
        (A, B + 0j, {}, ceed.ArgumentError, "b is complex"),
        (A, ["1"] * 16, {}, ceed.ArgumentError, "b must hold real numbers"),
        (A, B[1:], {}, ceed.ArgumentError, r"b has shape \(15,\), expected \(16,\)"),
        (A, B.reshape(8, 2), {}, ceed.ArgumentError, r"b has shape \(8, 2\)"),
        (B, B, {}, ceed.ArgumentError, "two dimensions"),
        (A[:4], B[:4], {}, ceed.ArgumentError, "must be square"),
        (A, B, {"pc": "ilu"}, ceed.ArgumentError, "none of none, jacobi"),
        (A, B, {"pc": "cpr"}, ceed.ArgumentError, "CPR needs block_size="),
        (A, B, {"pc": "cpr", "block_size": 2}, ceed.ArgumentError, "give it, from 0 to 1"),
        (A, B, {"pressure_index": 0}, ceed.ArgumentError, "only for cpr"),
        (A, B, {"pc": None, "ordering": "natural"}, ceed.ArgumentError, "given by name"),
        (A, B, {"block_size": 3}, ceed.ArgumentError, "3 does not divide"),
        (A, B, {"block_size": 0}, ceed.ArgumentError, "0 does not divide"),
        (A, B, {"max_iterations": -1}, ceed.ArgumentError, "max_iterations is -1"),
        (A, B, {"rtol": -1}, ceed.ArgumentError, "rtol"),
        (A, B, {"out": np.zeros(16, np.float32)}, ceed.ArgumentError, "out must be"),
        (A, B, {"tol": 1e-3}, TypeError, "'tol'"),
        (A, B, {"resource": "/cpu/slef"}, ceed.ResourceError, "nearest is /cpu/self"),
        (A, B * np.nan, {}, ceed.NotConvergedError, "not finite"),
        (A * 0, B, {}, ceed.SingularError, "block 0"),
        (aslinearoperator(A), B, {}, ceed.ArgumentError, "cannot be preconditioned by name"),
    ],
)
def test_bad_input_names_its_cause(a, b, options, error, words):
    with pytest.raises(error, match=words):
        ceed.solve(a, b, **options)


def test_an_output_that_overlaps_b_is_refused_before_b_is_lost():
    b = B.copy()
    with pytest.raises(ValueError, match="overlaps"):
        ceed.solve(A, b, out=b, resource="/cpu/self")
    assert np.array_equal(b, B)


def test_real_data_norne_solves_from_its_file_with_cpr(context):
    folder = Path(os.environ.get("CEED_TEST_DATA", "")) / "reservoir"
    if not folder.is_dir():
        pytest.skip("needs the systems in CEED_TEST_DATA")
    a, b = (io.mmread(folder / f"norne_step50_newton0_{part}.mm.gz") for part in ("matrix", "rhs"))
    x, report = ceed.solve(a, b, resource=context, pc="cpr", rtol=1e-8)
    assert np.linalg.norm(b.ravel() - a @ x) < 1.01e-8 * np.linalg.norm(b)
    assert report.iterations < 25
