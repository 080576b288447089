//! An operator over many calls.

use ceed_core::gallery::Mass;
use ceed_core::{Ceed, Coefficients, LinearOperator, Quadrature, Scalar, Shape};

use super::{MASS, Problem, ROUNDINGS, applied, check_apply};
use crate::Outcome;
use crate::check::{close, concurrently, equal, leaks_nothing, same_bits};
use crate::fixture::borrowed_image;
use crate::model::{Grid, Random, narrow, widen};

pub fn two_operators_and_two_calls_give_the_same_bits<T: Scalar>(ceed: &Ceed) -> Outcome {
    let problem = Problem::<T>::poisson(&[9, 8, 7])?;
    let (a, x) = (ceed.operator(&problem.form)?, Random::new(1).values(problem.u.size()));
    let first = applied(&a, &x)?;
    same_bits("the second call", &applied(&a, &x)?, &first)?;
    same_bits("another operator", &applied(&ceed.operator(&problem.form)?, &x)?, &first)
}

pub fn cells_of_a_high_degree_add_up_to_the_same_bits<T: Scalar>(ceed: &Ceed) -> Outcome {
    let grid = Grid::new(&Quadrature::gauss(Shape::Hexahedron, 5)?, &[4, 4, 3]);
    let problem = Problem::<T>::new(Mass::<3, 3>, MASS, grid.warped(1, 3)?, grid.field(4, 3)?)?;
    let (a, x) = (ceed.operator(&problem.form)?, Random::new(1).values(problem.u.size()));
    check_apply(&a, |u| problem.product(u))?;
    same_bits("the second call", &applied(&a, &x)?, &applied(&a, &x)?)?;
    let sum = || -> Outcome<Vec<T>> {
        let mut y = ceed.vector_from(&Random::new(2).values(x.len()))?;
        a.apply_add(&ceed.vector_from(&x)?, &mut y)?;
        Ok(y.to_vec()?)
    };
    same_bits("the second sum", &sum()?, &sum()?)
}

pub fn a_new_passive_field_replaces_the_coefficients_and_allocates_nothing<T: Scalar>(
    ceed: &Ceed,
) -> Outcome {
    let mut problem = Problem::<T>::poisson(&[3, 3, 3])?;
    let mut a = ceed.operator(&problem.form.clone().coefficients(Coefficients::Stored))?;
    problem.geometry.coordinates.iter_mut().step_by(3).for_each(|x| *x *= 2.0);
    let moved = ceed.vector_from(&narrow(&problem.geometry.coordinates))?;
    let (x, mut y) = (ceed.vector(problem.u.size())?, ceed.vector(problem.u.size())?);
    // The context allocates for its first copy.
    y.copy_from(&x)?;
    let before = ceed.memory().allocations;
    a.set_passive("x", &moved)?;
    a.apply(&x, &mut y)?;
    equal("the number of allocations", ceed.memory().allocations, before)?;
    check_apply(&a, |u| problem.product(u))
}

pub fn vectors_may_be_borrowed_and_nothing_leaks<T: Scalar>(ceed: &Ceed) -> Outcome {
    let problem = Problem::<T>::poisson(&[3, 1, 1])?;
    let x: Vec<T> = Random::new(1).values(problem.u.size());
    leaks_nothing(ceed, || {
        let a = ceed.operator(&problem.form)?;
        let found = borrowed_image(ceed, &x, x.len(), |x, y| a.apply(x, y))?;
        close("A x", &found, &problem.product(&widen(&x)), ROUNDINGS)
    })
}

pub fn threads_apply_one_operator_at_once<T: Scalar>(ceed: &Ceed) -> Outcome {
    let problem = Problem::<T>::poisson(&[3, 3, 3])?;
    let a = ceed.operator(&problem.form)?;
    concurrently(|thread| {
        let x: Vec<T> = Random::new(thread).values(problem.u.size());
        let expected = problem.product(&widen(&x));
        (0..10).try_for_each(|_| close("A x", &applied(&a, &x)?, &expected, ROUNDINGS))
    })
}

pub fn a_nan_comes_out_and_spoils_nothing<T: Scalar>(ceed: &Ceed) -> Outcome {
    let problem = Problem::<T>::poisson(&[3, 1, 1])?;
    let (a, mut x) = (ceed.operator(&problem.form)?, vec![T::one(); problem.u.size()]);
    // Only the last cell has this node.
    x[6] = T::nan();
    let spoilt: Vec<_> = applied(&a, &x)?.iter().map(|y| y.is_nan()).collect();
    equal("the NaNs", spoilt, (0..x.len()).map(|k| k % 7 >= 4).collect())?;
    check_apply(&a, |u| problem.product(u))
}
