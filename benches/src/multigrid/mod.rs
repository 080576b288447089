//! The benchmarks of time to the answer: CPR on reservoirs, and AMG on definite systems.

pub mod amg;
pub mod cpr;

use anyhow::Result;
use ceed::{Ceed, Error, Matrix, Preconditioner, Report, Scalar, Solver, Vector};

use crate::system::{System, narrowed};
use crate::timing::per_call;

/// A system on a backend, with a solver.
struct Problem<T: Scalar> {
    a: Matrix<T>,
    b: Vector<T>,
    x: Vector<T>,
    solver: Solver<T>,
    report: Option<Report>,
}

impl<T: Scalar> Problem<T> {
    fn new(ceed: &Ceed, system: &System, solver: Solver<T>) -> Result<Self> {
        let (b, x) = (ceed.vector_from(&narrowed(&system.rhs))?, ceed.vector(system.rhs.len())?);
        Ok(Self { a: ceed.matrix(&system.pattern, &narrowed(&system.values))?, b, x, solver, report: None })
    }

    /// The seconds of a solve from x = 0, converged or not.
    fn solve(&mut self, preconditioner: &dyn Preconditioner<T>) -> Result<f64> {
        let Self { a, b, x, solver, report } = self;
        x.fill(T::narrow(0.0))?;
        timed(a.ceed(), || {
            *report = Some(match solver.solve(a, preconditioner, b, x) {
                Err(Error::NotConverged(report)) => *report,
                other => other?,
            });
            Ok(())
        })
    }

    fn has_converged(&self) -> bool {
        self.report.as_ref().is_some_and(Report::converged)
    }

    /// The iterations of the last solve, or why it failed.
    fn iterations(&self) -> String {
        let show = |report: &Report| match report.converged() {
            true => report.iterations.to_string(),
            false => report.reason.to_string(),
        };
        self.report.as_ref().map_or("-".into(), show)
    }
}

fn timed(ceed: &Ceed, call: impl FnMut() -> ceed::Result<()>) -> Result<f64> {
    Ok(per_call(1, || ceed.synchronize(), call)?)
}
