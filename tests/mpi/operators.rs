//! Matrix-free operators whose elements are spread.

use ceed::io::mesh::Mesh;
use ceed::mpi::{Partition, Team, split_elements};
use ceed::small::scale;
use ceed::{Ceed, Form, LinearOperator, Physics, Point, Quadrature, Real, Shape, Solver, Space, gallery};
use ceed_conformance::model::Random;

use crate::launch::{Outcome, assert_close, on_ranks};

/// ∫ u³ · v, component by component.
struct Cubic;

impl Physics for Cubic {
    type Coefficients<R: Real> = R;

    fn setup<R: Real>(&self, at: &mut impl Point<R>) -> R {
        gallery::Mass::<2>.setup(at)
    }

    fn apply<R: Real>(&self, volume: R, at: &mut impl Point<R>) {
        let u: [R; 2] = at.value("u");
        at.test_value("u", scale(volume, [u.map(|u| u * u * u)]));
    }
}

/// A physics on all cells and on this rank's, with the partition of the nodes. With four ranks, the last has no cells.
fn forms(team: &Team, ceed: &Ceed, physics: Form) -> Outcome<(Form, Form, Partition)> {
    let mesh = Mesh::unit_box(Shape::Quadrilateral, &[7, 6])?.perturbed(1, 0.2);
    let (nodes, rule) = (mesh.number(2)?, Quadrature::gauss(Shape::Quadrilateral, 3)?);
    let (u, x) = (nodes.space(2, &rule)?, mesh.space(&rule)?);
    let owners = split_elements(u.map(), team.size().min(3))?;
    let cells: Vec<_> = (0..mesh.cells()).filter(|&cell| owners[cell] as usize == team.rank()).collect();
    let of_cells = |space: &Space| Space::new(&space.map().of_elements(&cells)?, space.basis());

    // The local nodes run backwards.
    let entries: Vec<_> = of_cells(&u)?.entries().chunks(2).rev().flatten().copied().collect();
    let place = |entry: usize| entries.iter().position(|&own| own == entry);
    let ids: Vec<_> = entries.iter().step_by(2).map(|&entry| entry as u64 / 2).collect();
    let fixed: Vec<_> = nodes
        .nodes_on(&mesh.boundary())?
        .iter()
        .flat_map(|&node| [2 * node as usize, 2 * node as usize + 1])
        .collect();
    // Only the last rank that has a node knows that it is fixed, and it owns no shared one.
    let later = team.all_lists(&entries)?[team.rank() + 1..].concat();
    let known: Vec<_> =
        fixed.iter().filter(|entry| !later.contains(entry)).filter_map(|&entry| place(entry)).collect();

    let own = physics.clone().active("u", &of_cells(&u)?).passive("x", &of_cells(&x)?, mesh.coordinates());
    Ok((
        physics.active("u", &u).passive("x", &x, mesh.coordinates()).fix(&fixed),
        own.renumbered(entries.len(), |entry| place(entry).unwrap())?.fix(&known),
        Partition::of_nodes(team, ceed, 2, &ids)?,
    ))
}

/// Checks a spread vector against a whole one.
#[track_caller]
fn assert_same(partition: &Partition, spread: &ceed::Vector, whole: &ceed::Vector, tolerance: f64) {
    partition.gather(spread).unwrap().inspect(|found| assert_close(found, &whole.read().unwrap(), tolerance));
}

#[test]
fn elasticity_has_the_wholes_product_diagonal_and_solution() {
    on_ranks(&[1, 2, 4], |team, ceed| {
        let physics = Form::new(gallery::Elasticity::<2>).parameter("lambda", 2.0).parameter("mu", 1.0);
        let (whole, own, partition) = forms(team, ceed, physics)?;
        let (mut whole, mut a) = (ceed.operator(&whole)?, partition.operator(&own)?);
        whole.set_parameter("mu", 0.5)?;
        a.set_parameter("mu", 0.5)?;
        let values = Random::new(1).values(whole.shape().0);
        let (all, mut expected) = (ceed.vector_from(&values)?, ceed.vector(values.len())?);
        let (u, mut b) = (partition.scatter((team.rank() == 0).then_some(&values[..]))?, partition.vector()?);
        whole.apply(&all, &mut expected)?;
        a.apply(&u, &mut b)?;
        assert_same(&partition, &b, &expected, 1e-14);
        assert_same(&partition, &a.diagonal()?, &whole.diagonal()?, 1e-14);

        let mut x = partition.vector()?;
        Solver::cg().rtol(1e-12).solve(&a, &a.jacobi()?, &b, &mut x)?;
        assert_same(&partition, &x, &all, 1e-9);
        Ok(())
    });
}

#[test]
fn a_nonlinear_form_has_the_wholes_residual_and_jacobian() {
    on_ranks(&[4], |team, ceed| {
        let (whole, own, partition) = forms(team, ceed, Form::new(Cubic))?;
        let nonlinear = ceed.operator(&whole)?;
        let both = |seed| -> Outcome<_> {
            let values = Random::new(seed).values(nonlinear.shape().0);
            Ok((ceed.vector_from(&values)?, partition.scatter((team.rank() == 0).then_some(&values[..]))?))
        };
        let (state, step, (mut expected, mut found)) = (both(1)?, both(2)?, both(3)?);
        nonlinear.residual(&state.0, &mut expected)?;
        partition.operator(&own)?.residual(&state.1, &mut found)?;
        assert_same(&partition, &found, &expected, 1e-14);

        let mut jacobian = partition.jacobian(&own, &step.1)?;
        jacobian.linearise_at(&state.1)?;
        jacobian.apply(&step.1, &mut found)?;
        ceed.jacobian(&whole, &state.0)?.apply(&step.0, &mut expected)?;
        assert_same(&partition, &found, &expected, 1e-14);
        Ok(())
    });
}
