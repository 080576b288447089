"""Restrictions, bases and gallery operators, against formulas."""

import numpy as np
import pytest
from systems import assert_close

import ceed

EDGES = [[0, 1], [1, 2]]


def cube(context, dimension, cells, degree, components=1):
    """The restriction of a unit box with evenly spaced nodes, and their coordinates."""
    side = cells * degree + 1
    numbers = np.arange(side**dimension).reshape((side,) * dimension)
    windows = np.lib.stride_tricks.sliding_window_view(numbers, (degree + 1,) * dimension)
    offsets = windows[(slice(None, None, degree),) * dimension].reshape(cells**dimension, -1)
    places = np.indices(numbers.shape)[::-1].reshape(dimension, -1).T / (side - 1)
    return ceed.Restriction(
        offsets * components, numbers.size * components, components=components, resource=context
    ), places


def gallery(context, name, dimension, components, **options):
    basis = ceed.Basis(["line", "quadrilateral", "hexahedron"][dimension - 1], 2)
    restriction, places = cube(context, dimension, 3, 2, components)
    return ceed.GalleryOperator(
        name, restriction, basis, *cube(context, dimension, 3, 1, dimension), **options
    ), places


def test_a_restriction_gathers_and_its_transpose_sums(context):
    e = ceed.Restriction(EDGES, 6, components=2, component_stride=3, resource=context)
    assert_close(e @ np.arange(6), [0, 1, 3, 4, 1, 2, 4, 5])
    assert_close(e.T @ np.ones(8), [1, 2, 1] * 2)
    assert_close(
        ceed.Restriction(EDGES, 3, flips=[[0, 0], [1, 0]], resource=context) @ [1, 2, 3], [1, 2, -2, 3]
    )
    curl = [[[0, 1, 1], [0, 1, 0]], [[0, 1, 0], [-1, 1, 0]]]
    assert_close(
        ceed.Restriction(EDGES, 3, curl_orientation=curl, resource=context) @ [1, 2, 3], [3, 2, 2, 1]
    )


def test_a_basis_gives_values_and_gradients_at_its_points(context):
    e, basis = (
        ceed.Restriction(EDGES, 3, resource=context),
        ceed.Basis("line", 1, points=3, lobatto_points=True),
    )
    assert_close(ceed.Evaluation(e, basis) @ [0, 2, 8], [0, 1, 2, 2, 5, 8])
    assert_close(ceed.Evaluation(e, basis, "gradient") @ [0, 2, 8], [1, 1, 1, 3, 3, 3])


@pytest.mark.parametrize(("dimension", "components"), [(1, 1), (2, 1), (2, 2), (3, 1), (3, 3)])
@pytest.mark.parametrize(("name", "integral"), [("mass", 1 / 5), ("poisson", 4 / 3)])
def test_mass_and_poisson_integrate_a_square(context, name, integral, dimension, components):
    a, places = gallery(context, name, dimension, components)
    u = np.repeat(places[:, -1] ** 2, components)
    assert u @ (a @ u) == pytest.approx(components * integral)


@pytest.mark.parametrize("dimension", [2, 3])
def test_elasticity_takes_its_parameters(context, dimension):
    a, places = gallery(context, "elasticity", dimension, dimension, parameters={"lambda": 3, "mu": 1})
    stretch = (places * np.eye(dimension)[0]).ravel()
    a.set_parameter("mu", 5)
    assert stretch @ (a @ stretch) == pytest.approx(3 + 2 * 5)
    assert_close(a.diagonal(), a.assemble().to_scipy().diagonal())


@pytest.mark.parametrize("pc", ["jacobi", "block-jacobi", "chebyshev", "amg"])
def test_boundary_values_give_the_harmonic_function(context, pc):
    x, y = cube(context, 2, 3, 2)[1].T
    exact, boundary = x**2 - y**2, (x * y * (1 - x) * (1 - y)) == 0
    a, _ = gallery(context, "poisson", 2, 1, fixed=np.flatnonzero(boundary))
    u, _ = ceed.solve(a, a.lift(exact * boundary, np.zeros(49)), pc=pc, method="cg")
    assert_close(a.impose(exact * boundary, u), exact)


def test_multigrid_follows_a_parameter_when_it_is_refreshed(context):
    places = cube(context, 2, 3, 2)[1]
    fixed = np.flatnonzero(np.repeat(places[:, 0] == 0, 2))
    a, _ = gallery(context, "elasticity", 2, 2, fixed=fixed, parameters={"lambda": 0, "mu": 1})
    modes = [np.tile([1, 0], 49), np.tile([0, 1], 49), (places[:, ::-1] * [-1, 1]).ravel()]
    pc, r = ceed.Preconditioner(a, "amg", near_null_space=modes), a.lift(np.zeros(98), np.ones(98))
    before = pc @ r
    a.set_parameter("mu", 4)
    pc.refresh()
    np.testing.assert_allclose(4 * (pc @ r), before, atol=0.02 * abs(before).max())


def test_bad_descriptions_name_their_cause():
    with pytest.raises(ceed.ArgumentError, match="element 1 has offset 2"):
        ceed.Restriction(EDGES, 2)
    with pytest.raises(ceed.ArgumentError, match="offsets must hold integers"):
        ceed.Restriction([[0.5, 1]], 2)
    with pytest.raises(ceed.ArgumentError, match="none of mass, poisson, elasticity"):
        gallery("auto", "stokes", 2, 1)
    with pytest.raises(ceed.ArgumentError, match="not 3 with 2"):
        gallery("auto", "mass", 3, 2)
    with pytest.raises(ceed.ArgumentError, match="lambda"):
        gallery("auto", "elasticity", 2, 2, parameters={"mu": 1})
    with pytest.raises(ceed.ArgumentError, match='mass has no "mu"'):
        gallery("auto", "mass", 1, 1, parameters={"mu": 1})
    with pytest.raises(ceed.ArgumentError, match="ilu0 needs a matrix"):
        ceed.Preconditioner(gallery("auto", "mass", 1, 1)[0])
