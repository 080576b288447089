//! Multigrid in the polynomial degree, with algebraic multigrid below degree 1.

use std::fmt;

use parking_lot::Mutex;

use super::coarsening::{Coarsening, active_spaces, coarsen};
use super::{Operator, Transfer};
use crate::backend::memory;
use crate::error::check_square;
use crate::{
    Amg, BlockJacobi, Chebyshev, Error, LinearOperator, Matrix, Preconditioner, Result, Scalar, Stamp, Vector,
};

/// The Chebyshev steps before, and after, each coarse correction.
const STEPS: usize = 3;

/// A V-cycle for a symmetric definite [`Operator`] on a continuous Lagrange space. It halves the degree from
/// level to level, smooths with Chebyshev steps on the diagonal, and gives the assembled matrix of degree 1 to
/// [`Amg`]. It is symmetric and definite, so it suits CG.
pub struct PMultigrid<T: Scalar = f64> {
    levels: Vec<Level<T>>,
    matrix: Matrix<T>,
    amg: Amg<T>,
    degrees: Vec<usize>,
    /// That of the operator that it was made from.
    source: Stamp,
    is_current: bool,
}

/// What lies between an operator and the next coarser one.
struct Level<T: Scalar> {
    jacobi: BlockJacobi<T>,
    chebyshev: Chebyshev<T>,
    prolongation: Transfer<T>,
    coarse: Operator<T>,
    /// The residual, and the coarse level's right-hand side and solution.
    work: Mutex<[Vector<T>; 3]>,
}

/// A [`PMultigrid`] with its finest operator: the preconditioner.
#[derive(Clone, Copy)]
pub struct PMultigridOn<'a, T: Scalar = f64> {
    multigrid: &'a PMultigrid<T>,
    a: &'a Operator<T>,
}

impl<T: Scalar> PMultigrid<T> {
    /// Builds the levels for an operator that nearly annihilates constants in each component.
    pub fn new(a: &Operator<T>) -> Result<Self> {
        Self::with_near_null_space(a, &[])
    }

    /// Builds levels that can represent the given vectors of the operator's space, such as the
    /// [`rigid_body_modes`](crate::rigid_body_modes).
    pub fn with_near_null_space(a: &Operator<T>, vectors: &[Vector<T>]) -> Result<Self> {
        let ceed = a.ceed();
        a.check_linear()?;
        check_square(a.shape().0, a.shape().1)?;
        vectors
            .iter()
            .try_for_each(|vector| ceed.check("a vector of the near-null space", vector, a.shape().0))?;
        let mut modes = vectors.iter().map(Vector::to_vec).collect::<Result<Vec<_>>>()?;
        let (mut levels, mut degrees) = (Vec::<Level<T>>::new(), Vec::new());
        let matrix = loop {
            let fine = levels.last().map_or(a, |level| &level.coarse);
            degrees.push(active_spaces(fine)?.1);
            let Some(Coarsening { form, pairs, twins }) = coarsen(fine)? else { break fine.matrix()? };
            let mut coarse = Operator::new(ceed, &form, fine.is_jacobian)?;
            coarse.follow(fine)?;
            for mode in &mut modes {
                *mode = memory::collect(twins.iter().map(|&twin| mode[twin]))?;
            }
            let jacobi = fine.jacobi()?;
            levels.push(Level {
                chebyshev: Chebyshev::estimate(ceed, fine, &jacobi, STEPS)?,
                jacobi,
                prolongation: Transfer::interpolation(ceed, &pairs)?,
                work: Mutex::new([
                    ceed.vector(fine.shape().0)?,
                    ceed.vector(twins.len())?,
                    ceed.vector(twins.len())?,
                ]),
                coarse,
            });
        };
        let modes = modes.iter().map(|mode| ceed.vector_from(mode)).collect::<Result<Vec<_>>>()?;
        let amg = Amg::with_near_null_space(&matrix, &modes)?;
        Ok(Self { levels, matrix, amg, degrees, source: a.identity, is_current: true })
    }

    /// Takes the current parameters, passive fields and state of the operator that it was made from.
    pub fn refresh(&mut self, a: &Operator<T>) -> Result<()> {
        self.check_source(a)?;
        self.is_current = false;
        let mut fine = a;
        for level in &mut self.levels {
            level.jacobi.refresh_blocks(&fine.diagonal()?)?;
            level.chebyshev.estimate_again(fine, &level.jacobi)?;
            level.coarse.follow(fine)?;
            fine = &level.coarse;
        }
        self.matrix.set_values_from(&fine.triplet_values()?)?;
        self.amg.refresh(&self.matrix)?;
        self.is_current = true;
        Ok(())
    }

    /// The degree of each level, from the finest.
    pub fn degrees(&self) -> &[usize] {
        &self.degrees
    }

    /// The preconditioner, for the operator that it was made from.
    pub fn on<'a>(&'a self, a: &'a Operator<T>) -> PMultigridOn<'a, T> {
        PMultigridOn { multigrid: self, a }
    }

    fn check_source(&self, a: &Operator<T>) -> Result<()> {
        if a.identity == self.source {
            Ok(())
        } else {
            Err(Error::invalid("operator", "the p-multigrid was made from another"))
        }
    }

    fn cycle(&self, levels: &[Level<T>], a: &Operator<T>, b: &Vector<T>, x: &mut Vector<T>) -> Result<()> {
        let Some((level, coarser)) = levels.split_first() else { return self.amg.apply(b, x) };
        let (smoother, coarse) = (level.chebyshev.on(a, &level.jacobi), &level.coarse);
        let [r, coarse_b, coarse_x] = &mut *level.work.lock();
        smoother.apply(b, x)?;
        a.apply(x, r)?;
        r.axpby(T::one(), b, -T::one())?;

        // Fixed entries take no part in a correction.
        a.constraint.set(0.0, r)?;
        level.prolongation.apply_transposed(r, coarse_b)?;
        coarse.constraint.set(0.0, coarse_b)?;
        self.cycle(coarser, coarse, coarse_b, coarse_x)?;
        coarse.constraint.set(0.0, coarse_x)?;
        level.prolongation.apply(coarse_x, r)?;
        a.constraint.set(0.0, r)?;

        x.axpy(T::one(), r)?;
        smoother.smooth(b, x)
    }
}

impl<T: Scalar> Operator<T> {
    /// Takes all that is given to the operator that it is a coarsening of.
    fn follow(&mut self, fine: &Self) -> Result<()> {
        self.members.iter_mut().zip(&fine.members).try_for_each(|(own, fine)| {
            own.given.iter_mut().zip(&fine.given).try_for_each(|(own, fine)| own.copy_from(fine))?;
            own.planned.set_up(&own.given)
        })
    }
}

impl<T: Scalar> Preconditioner<T> for PMultigridOn<'_, T> {
    fn apply(&self, r: &Vector<T>, z: &mut Vector<T>) -> Result<()> {
        let Self { multigrid, a } = *self;
        multigrid.check_source(a)?;
        if multigrid.is_current {
            multigrid.cycle(&multigrid.levels, a, r, z)
        } else {
            Err(Error::NotRefreshed)
        }
    }

    fn recordable(&self) -> Option<Stamp> {
        let (mut stamp, mut fine) =
            (self.multigrid.amg.recordable().filter(|_| self.multigrid.is_current)?, self.a);
        for level in &self.multigrid.levels {
            stamp = stamp
                .and(level.chebyshev.on(fine, &level.jacobi).recordable()?)
                .and(level.prolongation.recordable()?);
            fine = &level.coarse;
        }
        Some(stamp.and(fine.recordable()?))
    }
}

impl<T: Scalar> fmt::Debug for PMultigrid<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PMultigrid")
            .field("degrees", &self.degrees)
            .field("amg", &self.amg)
            .finish_non_exhaustive()
    }
}
