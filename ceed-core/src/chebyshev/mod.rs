//! The Chebyshev iteration: a smoother and a polynomial preconditioner that needs no dot products.

mod lanczos;

use std::fmt;
use std::ops::RangeInclusive;

use lanczos::lanczos;
use parking_lot::Mutex;

use crate::error::check_square;
use crate::{Ceed, Error, LinearOperator, Preconditioner, Result, Scalar, Stamp, Vector};

/// The margin on an estimate, which is from below.
const MARGIN: f64 = 1.1;
/// The share of the largest eigenvalue from which a smoother damps.
const ROUGH: f64 = 0.1;

/// A fixed number of Chebyshev steps for A x = b, accelerating a preconditioner M such as Jacobi. They
/// damp the error along the eigenvalues of M⁻¹A that lie in an interval. A need not be a matrix.
///
/// ```
/// use ceed::{BlockJacobi, BlockPattern, Ceed, Chebyshev, Solver};
///
/// let ceed = Ceed::new("auto")?;
/// let a = ceed.matrix(&BlockPattern::new(1, &[0, 2, 4], &[0, 1, 0, 1])?, &[4.0, 1.0, 1.0, 3.0])?;
/// let jacobi = BlockJacobi::new(&a)?;
/// let chebyshev = Chebyshev::estimate(&ceed, &a, &jacobi, 3)?;
/// let (b, mut x) = (ceed.vector_from(&[1.0, 2.0])?, ceed.vector(2)?);
/// chebyshev.on(&a, &jacobi).smooth(&b, &mut x)?;
/// Solver::cg().solve(&a, &chebyshev.on(&a, &jacobi), &b, &mut x)?;
/// # Ok::<(), ceed::Error>(())
/// ```
pub struct Chebyshev<T: Scalar = f64> {
    degree: usize,
    interval: RangeInclusive<f64>,
    /// The residual, the preconditioned residual and the step.
    work: Mutex<[Vector<T>; 3]>,
    identity: Stamp,
}

/// A [`Chebyshev`] iteration with its operator and preconditioner. As a preconditioner itself, it
/// starts from x = 0, and is symmetric if those two are.
#[derive(Clone, Copy)]
pub struct ChebyshevOn<'a, T: Scalar = f64> {
    chebyshev: &'a Chebyshev<T>,
    a: &'a dyn LinearOperator<T>,
    m: &'a dyn Preconditioner<T>,
}

impl<T: Scalar> Chebyshev<T> {
    /// `degree` steps on vectors of `size`, for an `interval` whose end bounds the eigenvalues of M⁻¹A.
    pub fn new(ceed: &Ceed, size: usize, degree: usize, interval: RangeInclusive<f64>) -> Result<Self> {
        if degree == 0 {
            return Err(Error::invalid("degree", "it is 0, but must be at least 1"));
        }
        let work = Mutex::new([ceed.vector(size)?, ceed.vector(size)?, ceed.vector(size)?]);
        let mut chebyshev = Self { degree, interval: 0.0..=0.0, work, identity: Stamp::new() };
        chebyshev.set_interval(interval).map(|()| chebyshev)
    }

    /// A smoother for a symmetric definite A and M: it damps from a tenth of the largest eigenvalue up.
    pub fn estimate(
        ceed: &Ceed,
        a: &dyn LinearOperator<T>,
        m: &dyn Preconditioner<T>,
        degree: usize,
    ) -> Result<Self> {
        let mut chebyshev = Self::new(ceed, a.shape().0, degree, ROUGH..=1.0)?;
        chebyshev.estimate_again(a, m).map(|()| chebyshev)
    }

    /// Fits the interval to new values of A and M, as [`estimate`](Self::estimate) does.
    pub fn estimate_again(&mut self, a: &dyn LinearOperator<T>, m: &dyn Preconditioner<T>) -> Result<()> {
        check_square(a.shape().0, a.shape().1)?;
        let largest = lanczos(a, m, self.work.get_mut())?.largest_eigenvalue()?;
        self.set_interval(ROUGH * largest..=MARGIN * largest)
    }

    /// The eigenvalues that it damps.
    pub fn interval(&self) -> RangeInclusive<f64> {
        self.interval.clone()
    }

    fn set_interval(&mut self, interval: RangeInclusive<f64>) -> Result<()> {
        let (&low, &high) = (interval.start(), interval.end());
        if !(0.0 < low && low < high && high.is_finite()) {
            return Err(Error::invalid(
                "interval",
                format!("it is {interval:?}, but needs 0 < start < end < ∞"),
            ));
        }
        (self.interval, self.identity) = (interval, Stamp::new());
        Ok(())
    }

    /// The iteration for this operator and preconditioner.
    pub fn on<'a>(
        &'a self,
        a: &'a dyn LinearOperator<T>,
        m: &'a dyn Preconditioner<T>,
    ) -> ChebyshevOn<'a, T> {
        ChebyshevOn { chebyshev: self, a, m }
    }
}

impl<T: Scalar> ChebyshevOn<'_, T> {
    /// Improves `x`, with one product for each step.
    pub fn smooth(&self, b: &Vector<T>, x: &mut Vector<T>) -> Result<()> {
        self.run(b, x, false)
    }

    fn run(&self, b: &Vector<T>, x: &mut Vector<T>, from_zero: bool) -> Result<()> {
        let Chebyshev { degree, interval, work, .. } = self.chebyshev;
        let [r, z, step] = &mut *work.lock();
        step.ceed().check_pair(b, x, step.len())?;
        let (centre, radius) =
            (interval.start().midpoint(*interval.end()), 0.5 * (interval.end() - interval.start()));
        let mut rho = radius / centre;
        for k in 0..*degree {
            let starts = from_zero && k == 0;
            if !starts {
                self.a.apply(x, r)?;
                r.axpby(T::one(), b, -T::one())?;
            }
            self.m.apply(if starts { b } else { r }, z)?;
            let (mut gain, mut momentum) = (centre.recip(), 0.0);
            if k > 0 {
                let before = rho;
                rho = (2.0 * centre / radius - before).recip();
                (gain, momentum) = (2.0 * rho / radius, rho * before);
            }
            step.axpby(T::narrow(gain), z, T::narrow(momentum))?;
            x.axpby(T::one(), step, if starts { T::zero() } else { T::one() })?;
        }
        Ok(())
    }
}

impl<T: Scalar> Preconditioner<T> for ChebyshevOn<'_, T> {
    fn apply(&self, r: &Vector<T>, z: &mut Vector<T>) -> Result<()> {
        self.run(r, z, true)
    }

    fn recordable(&self) -> Option<Stamp> {
        Some(self.chebyshev.identity.and(self.a.recordable()?).and(self.m.recordable()?))
    }
}

impl<T: Scalar> fmt::Debug for Chebyshev<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Chebyshev")
            .field("degree", &self.degree)
            .field("interval", &self.interval)
            .finish_non_exhaustive()
    }
}
