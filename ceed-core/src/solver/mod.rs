//! Krylov solvers: their settings, and the work that they keep between solves.
//!
//! [`restart`] drives any method in cycles and alone decides convergence. A method only finds a
//! correction: [`bicgstab`] and [`cg`] are [`listing`]s that a backend can replay, and [`gmres`] keeps
//! its small least-squares problem on the host.

mod agreement;
mod bicgstab;
mod cg;
mod cycle;
mod gmres;
mod gram_schmidt;
mod listing;
mod null_space;
mod report;
mod restart;
mod stepper;

use std::fmt;
use std::ops::ControlFlow;
use std::time::Instant;

use agreement::Agreement;
use cycle::{Iteration, Monitor, System};
use listing::Program;
use null_space::NullSpace;
pub use report::{Progress, Reason, Report};

use crate::error::check_square;
use crate::ranks::together;
use crate::{Error, LinearOperator, Preconditioner, Result, Scalar, Vector};

/// A Krylov method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// BiCGStab, right-preconditioned, for general systems.
    Bicgstab,
    /// Conjugate gradients, for a symmetric definite operator and preconditioner.
    Cg,
    /// Flexible GMRES, right-preconditioned; the preconditioner may vary between iterations.
    Gmres {
        /// The iterations between restarts. Each costs two work vectors.
        restart: usize,
    },
}

impl Method {
    pub(crate) const GMRES: Self = Self::Gmres { restart: 30 };
}

/// Solves A x = b. Keep it between solves: it reuses its work vectors and recordings.
///
/// A solve has converged when the recomputed residual has ‖b − Ax‖₂ ≤ max(rtol·‖b‖₂, atol).
///
/// ```
/// use ceed::{BlockPattern, Ceed, Error, Identity, Reason, Solver};
///
/// let ceed = Ceed::new("auto")?;
/// let pattern = BlockPattern::new(1, &[0, 2, 4], &[0, 1, 0, 1])?;
/// let a = ceed.matrix(&pattern, &[4.0, 1.0, 1.0, 3.0])?;
/// let (b, mut x) = (ceed.vector_from(&[1.0, 2.0])?, ceed.vector(2)?);
/// assert_eq!(Solver::cg().solve(&a, &Identity, &b, &mut x)?.iterations, 2.0);
///
/// // Not converging is an error that carries the report.
/// x.fill(0.0)?;
/// let outcome = Solver::cg().max_iterations(1).solve(&a, &Identity, &b, &mut x);
/// assert!(matches!(outcome, Err(Error::NotConverged(report)) if report.reason == Reason::IterationLimit));
/// # Ok::<(), ceed::Error>(())
/// ```
pub struct Solver<T: Scalar = f64> {
    method: Method,
    criteria: Criteria,
    null_space: Option<NullSpace<T>>,
    prepared: Option<Prepared<T>>,
}

#[derive(Clone, Copy, Debug)]
struct Criteria {
    rtol: f64,
    atol: f64,
    max_iterations: usize,
}

/// A method's work vectors and kernels for one kind of vector.
struct Prepared<T: Scalar> {
    iteration: Box<dyn Iteration<T>>,
    /// Those of all ranks.
    rows: usize,
}

impl<T: Scalar> Solver<T> {
    /// A solver with `rtol` 10⁻⁸ (10⁻³ in `f32`), `atol` 0 and at most 10,000 iterations.
    pub fn new(method: Method) -> Self {
        let criteria = Criteria { rtol: T::DEFAULT_RTOL, atol: 0.0, max_iterations: 10_000 };
        Self { method, criteria, null_space: None, prepared: None }
    }

    /// [`Method::Bicgstab`].
    pub fn bicgstab() -> Self {
        Self::new(Method::Bicgstab)
    }

    /// [`Method::Cg`].
    pub fn cg() -> Self {
        Self::new(Method::Cg)
    }

    /// [`Method::Gmres`], restarted every 30 iterations.
    pub fn gmres() -> Self {
        Self::new(Method::GMRES)
    }

    /// Sets the tolerance relative to ‖b‖₂.
    #[must_use]
    pub fn rtol(mut self, rtol: f64) -> Self {
        self.set_rtol(rtol);
        self
    }

    /// Changes the relative tolerance between solves, as an inexact Newton method does.
    pub fn set_rtol(&mut self, rtol: f64) {
        self.criteria.rtol = rtol;
    }

    /// Sets the absolute tolerance.
    #[must_use]
    pub fn atol(mut self, atol: f64) -> Self {
        self.set_atol(atol);
        self
    }

    /// Changes the absolute tolerance between solves.
    pub fn set_atol(&mut self, atol: f64) {
        self.criteria.atol = atol;
    }

    /// Sets the iteration limit.
    #[must_use]
    pub fn max_iterations(mut self, max_iterations: usize) -> Self {
        self.set_max_iterations(max_iterations);
        self
    }

    /// Changes the iteration limit between solves.
    pub fn set_max_iterations(&mut self, max_iterations: usize) {
        self.criteria.max_iterations = max_iterations;
    }

    /// Gives independent vectors that span the null space of a singular operator. The solve then
    /// adds nothing in their directions to `x`. The system must still be consistent.
    pub fn null_space(mut self, basis: &[Vector<T>]) -> Result<Self> {
        self.null_space = NullSpace::new(basis)?;
        self.prepared = None;
        Ok(self)
    }

    /// Improves the guess in `x` until it meets the tolerance.
    ///
    /// Ending short of it is [`Error::NotConverged`], which carries the report; `x` then holds the
    /// last finite iterate.
    pub fn solve(
        &mut self,
        a: &dyn LinearOperator<T>,
        preconditioner: &dyn Preconditioner<T>,
        b: &Vector<T>,
        x: &mut Vector<T>,
    ) -> Result<Report> {
        self.run(a, preconditioner, b, x, None)
    }

    /// Like [`solve`](Self::solve), and calls `monitor` at the start and after each iteration (each
    /// half, for BiCGStab). On a GPU each call waits for the device.
    pub fn solve_monitored(
        &mut self,
        a: &dyn LinearOperator<T>,
        preconditioner: &dyn Preconditioner<T>,
        b: &Vector<T>,
        x: &mut Vector<T>,
        mut monitor: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Report> {
        self.run(a, preconditioner, b, x, Some(Monitor { call: &mut monitor, is_prompt: true }))
    }

    /// Like [`solve`](Self::solve), and ends with [`Reason::Stopped`] soon after `interrupt` returns `Break`.
    /// That is asked only when the host looks at the solve anyway, so a GPU never waits for it, and may
    /// have done a few iterations more than the report counts.
    pub fn solve_interruptible(
        &mut self,
        a: &dyn LinearOperator<T>,
        preconditioner: &dyn Preconditioner<T>,
        b: &Vector<T>,
        x: &mut Vector<T>,
        mut interrupt: impl FnMut() -> ControlFlow<()>,
    ) -> Result<Report> {
        self.run(a, preconditioner, b, x, Some(Monitor { call: &mut |_| interrupt(), is_prompt: false }))
    }

    fn run(
        &mut self,
        a: &dyn LinearOperator<T>,
        preconditioner: &dyn Preconditioner<T>,
        b: &Vector<T>,
        x: &mut Vector<T>,
        monitor: Option<Monitor<'_>>,
    ) -> Result<Report> {
        let ranks = b.ranks().or(x.ranks()).cloned();
        let report = together(ranks.as_deref(), || self.attempt(a, preconditioner, b, x, monitor))?;
        tracing::debug!(method = ?self.method, "{report}");
        if report.converged() { Ok(report) } else { Err(Error::NotConverged(Box::new(report))) }
    }

    /// Not converging is no error here, since all ranks see it.
    fn attempt(
        &mut self,
        a: &dyn LinearOperator<T>,
        preconditioner: &dyn Preconditioner<T>,
        b: &Vector<T>,
        x: &mut Vector<T>,
        mut monitor: Option<Monitor<'_>>,
    ) -> Result<Report> {
        let start = Instant::now();
        let (size, columns) = a.shape();
        check_square(size, columns)?;
        let ceed = a.as_matrix().map_or(b.ceed(), |matrix| matrix.ceed());
        ceed.check("b", b, size)?;
        ceed.check("x", x, size)?;
        for (what, tolerance) in [("rtol", self.criteria.rtol), ("atol", self.criteria.atol)] {
            if !(0.0..f64::INFINITY).contains(&tolerance) {
                return Err(Error::invalid(
                    what,
                    format!("it is {tolerance}, but must be finite and not negative"),
                ));
            }
        }

        let null_space = self.null_space.as_ref().map_or(&[][..], NullSpace::basis);
        if !null_space.iter().chain([&*x]).all(|other| other.is_spread_like(b)) {
            return Err(Error::invalid(
                "vector",
                "b, x and any null space must be spread over the same ranks",
            ));
        }

        let projected = self.null_space.as_ref().map(|null_space| null_space.after(preconditioner));
        let preconditioner = projected.as_ref().map_or(preconditioner, |projected| projected);
        let system = System::new(a, preconditioner, self.method != Method::Cg);
        let mut agreed =
            Agreement { rows: size, has_monitor: monitor.is_some(), has_shortcut: system.shortcut.is_some() };
        let mut consult;
        let monitor = match b.ranks() {
            None => monitor.as_mut().map(|own| Monitor { call: own.call, is_prompt: own.is_prompt }),
            Some(ranks) => {
                agreed = agreed.across(&**ranks, self.method, self.criteria, null_space.len())?;
                consult = |progress| agreement::consult(&**ranks, &mut monitor, progress);
                agreed.has_monitor.then_some(Monitor { call: &mut consult, is_prompt: true })
            }
        };

        self.prepared.take_if(|own| own.rows != agreed.rows || !own.iteration.vectors()[0].is_like(b));
        let prepared = match &mut self.prepared {
            Some(prepared) => prepared,
            empty => empty.insert(Prepared::new(self.method, b, agreed.rows)?),
        };
        let prepare_time = start.elapsed();

        let criteria = (self.criteria, agreed.has_shortcut);
        let outcome = restart::solve(&mut *prepared.iteration, system, criteria, b, x, monitor);
        // A failed operator may have left anything in the place of a work vector.
        let mut report = outcome.inspect_err(|_| self.prepared = None)?;
        (report.prepare_time, report.solve_time) = (prepare_time, start.elapsed() - prepare_time);
        Ok(report)
    }
}

impl<T: Scalar> Prepared<T> {
    fn new(method: Method, like: &Vector<T>, rows: usize) -> Result<Self> {
        let iteration: Box<dyn Iteration<T>> = match method {
            Method::Bicgstab => Box::new(Program::new(like, rows, bicgstab::listing())?),
            Method::Cg => Box::new(Program::new(like, rows, cg::listing())?),
            Method::Gmres { restart } => Box::new(gmres::Gmres::new(like, rows, restart)?),
        };
        Ok(Self { iteration, rows })
    }
}

impl<T: Scalar> fmt::Debug for Solver<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Solver")
            .field("method", &self.method)
            .field("criteria", &self.criteria)
            .finish_non_exhaustive()
    }
}
