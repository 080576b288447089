"""Wells, against a dense solve of the whole system."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import linalg, sparse
from systems import assert_close, reservoir

import ceed

A = reservoir(4)


def wells():
    """A standard well with D, one with D⁻¹, and one of three segments; and their dense B, C and D."""
    random, made, dense = np.random.default_rng(0), [], []
    for cells, offsets in [([0, 5], [0, 2]), ([5], [0, 1]), ([3, 7, 11], [0, 1, 1, 3])]:
        segments = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        b, c = random.uniform(-0.3, 0, (2, len(cells), 2, 3))
        size = 2 * (len(offsets) - 1)
        d = 3 * np.eye(size) + np.eye(size, k=1) - 0.5 * np.eye(size, k=-2)
        rows = np.zeros((2, size // 2, 2, 16, 3))
        for k, (segment, cell) in enumerate(zip(segments, cells, strict=True)):
            rows[:, segment, :, cell] = b[k], c[k]
        dense.append((*rows.reshape(2, size, 48), d))
        made.append(ceed.Well(cells, b, c, d, pressure=1))
    made[1] = replace(made[1], d=np.linalg.inv(made[1].d), inverted=True)
    made[2] = replace(made[2], d=sparse.csc_array(made[2].d), segment_offsets=offsets)
    b, c, d = zip(*dense, strict=True)
    return made, np.vstack(b), np.vstack(c), linalg.block_diag(*d)


@pytest.mark.parametrize("pc", ["ilu0", "cpr"])
def test_eliminated_wells_give_the_whole_systems_solution(context, pc):
    given, b, c, d = wells()
    rhs = np.sin(np.arange(58))
    r, r_w = rhs[:48], rhs[48:]
    a = ceed.WithWells(ceed.Matrix(A, resource=context), given)
    x, _ = ceed.solve(a, a.reduce_rhs(r, r_w), pc=pc)
    assert_close([*x, *a.recover(x, r_w)], np.linalg.solve(np.block([[A.toarray(), c.T], [b, d]]), rhs))


def test_it_follows_new_values_and_new_wells(context):
    given, b, c, d = wells()
    matrix = ceed.Matrix(A, resource=context)
    a = ceed.WithWells(matrix, given)
    matrix.set_values(2 * A)
    a.set_wells(given[:1])
    assert_close(a @ np.eye(48), 2 * A.toarray() - c[:2].T @ np.linalg.solve(d[:2, :2], b[:2]))


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"cells": [0, 16]}, ceed.ArgumentError, "well 0: entry 1 has cell 16"),
        ({"b": np.zeros((2, 3, 2))}, ceed.ArgumentError, "b and c of well 0 have shapes"),
        ({"d": np.eye(3)}, ceed.ArgumentError, r"d of well 0 has shape \(3, 3\), expected \(2, 2\)"),
        ({"d": np.ones((2, 2))}, ceed.SingularError, "well 0 is singular"),
        ({"pressure": None}, ceed.ArgumentError, "which unknown of well 0 is its pressure"),
    ],
)
def test_a_bad_well_is_named(change, error, words):
    with pytest.raises(error, match=words):
        ceed.Preconditioner(ceed.WithWells(ceed.Matrix(A), [replace(wells()[0][0], **change)]), "cpr")
