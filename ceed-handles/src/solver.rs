//! A solve on handles.

use std::ops::ControlFlow;

use ceed::{Error, Identity, Method, Progress, Report, Result};

use crate::{Context, Operator, Preconditioner, Shared, Vector};

/// A shared solver.
pub type Solver = Shared<ceed::Solver>;

/// Who watches a solve.
pub enum Watch<'a> {
    /// Nobody.
    Nobody,
    /// As for [`ceed::Solver::solve_monitored`].
    Monitor(&'a mut dyn FnMut(Progress) -> ControlFlow<()>),
    /// As for [`ceed::Solver::solve_interruptible`].
    Interrupt(&'a mut dyn FnMut() -> ControlFlow<()>),
}

impl Context {
    /// A solver with the default criteria, for an operator with this null space.
    pub fn solver(&self, method: Method, null_space: &[ceed::Vector]) -> Result<Solver> {
        Ok(self.share("solver", ceed::Solver::new(method).null_space(null_space)?))
    }
}

impl Solver {
    /// Sets the tolerances and the iteration limit.
    pub fn set_criteria(&self, rtol: f64, atol: f64, max_iterations: usize) -> Result<()> {
        self.write(|solver| {
            solver.set_rtol(rtol);
            solver.set_atol(atol);
            solver.set_max_iterations(max_iterations);
            Ok(())
        })
    }

    /// Improves the guess in `x`. Not converging is an error that carries the report.
    pub fn solve(
        &self,
        a: &Operator,
        preconditioner: Option<&Preconditioner>,
        b: &Vector,
        x: &Vector,
        watch: Watch<'_>,
    ) -> Result<Report> {
        let others = [("the operator", a.context()), ("b", b.context()), ("x", x.context())];
        let mut others =
            others.into_iter().chain(preconditioner.map(|m| ("the preconditioner", m.context())));
        if let Some((what, _)) = others.find(|(_, other)| other.ceed() != self.context().ceed()) {
            return Err(Error::ForeignContext { what });
        }
        let mut report = None;
        let solve = |m: &dyn ceed::Preconditioner| {
            a.lend(|a| {
                x.write_from(b, |b, x| {
                    report = Some(self.write(|solver| match watch {
                        Watch::Nobody => solver.solve(a, m, b, x),
                        Watch::Monitor(monitor) => solver.solve_monitored(a, m, b, x, monitor),
                        Watch::Interrupt(interrupt) => solver.solve_interruptible(a, m, b, x, interrupt),
                    })?);
                    Ok(())
                })
            })
        };
        match preconditioner {
            Some(preconditioner) => preconditioner.lend(solve)?,
            None => solve(&Identity)?,
        }
        Ok(report.expect("a successful loan has called its user"))
    }
}
