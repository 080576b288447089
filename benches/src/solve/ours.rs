//! Our own solve, through the public interface.

use anyhow::Result;
use ceed::{Ceed, Error, Ilu0, LinearOperator, Matrix, Method, Preconditioner, Scalar, Solver, Vector};

use super::contender::{Contender, Operation, Outcome};
use crate::floor;
use crate::system::{System, narrowed};
use crate::timing::{alone, per_call};

/// A system on a backend, with its preconditioner and solver.
pub struct Ours<T: Scalar> {
    a: Matrix<T>,
    ilu: Ilu0<T>,
    solver: Solver<T>,
    b: Vector<T>,
    x: Vector<T>,
    outcome: Option<Outcome>,
}

/// The bytes per second at which new values reach a GPU.
pub struct Uploads {
    /// `set_values` from a pinned buffer.
    pub pinned: f64,
    /// `set_values` from a plain slice.
    pub plain: f64,
    /// The driver's copy from pinned memory.
    pub raw: f64,
}

impl<T: Scalar> Ours<T> {
    /// Puts `system` on the backend and factors it.
    pub fn new(ceed: &Ceed, system: &System, (method, rtol): (Method, f64)) -> Result<Self> {
        let a = ceed.matrix(&system.pattern, &narrowed(&system.values))?;
        let ilu = Ilu0::new(&a)?;
        let (b, x) = (ceed.vector_from(&narrowed(&system.rhs))?, ceed.vector(system.rhs.len())?);
        Ok(Self { a, ilu, solver: Solver::new(method).rtol(rtol), b, x, outcome: None })
    }

    /// The peak bytes of a fresh context that does one solve and nothing else.
    pub fn peak_bytes(resource: &str, system: &System, goal: (Method, f64)) -> Result<usize> {
        let ceed = Ceed::new(resource)?;
        Self::new(&ceed, system, goal)?.time(Operation::Solve, 1)?;
        Ok(ceed.memory().peak_bytes)
    }

    /// Times `set_values` on a CUDA `device`.
    pub fn uploads(ceed: &Ceed, device: usize, system: &System, rounds: usize) -> Result<Uploads> {
        let plain = narrowed::<T>(&system.values);
        let mut pinned = ceed.pinned_buffer(plain.len())?;
        pinned.copy_from_slice(&plain);
        let mut a = ceed.zero_matrix(&system.pattern)?;
        let mut rate = |values: &[T]| {
            let time = |calls| Ok(per_call(calls, || ceed.synchronize(), || a.set_values(values))?);
            alone(rounds, time).map(|seconds| size_of_val(values) as f64 / seconds)
        };
        let raw = floor::pinned_rate(device, bytemuck::cast_slice(&plain), rounds)?;
        Ok(Uploads { pinned: rate(&pinned)?, plain: rate(&plain)?, raw })
    }
}

impl<T: Scalar> Contender for Ours<T> {
    fn time(&mut self, operation: Operation, calls: usize) -> Result<f64> {
        let Self { a, ilu, solver, b, x, outcome } = self;
        let ceed = a.ceed();
        // What is made here is freed after the clock stops.
        let mut made = Vec::<Ilu0<T>>::new();
        x.fill(T::narrow(0.0))?;
        let call = || match operation {
            Operation::Analyse => Ilu0::analyse(ceed, a.pattern()).map(|ilu| made.push(ilu)),
            Operation::SetUp => Ilu0::new(a).map(|ilu| made.push(ilu)),
            Operation::Factorise => ilu.refresh(a),
            Operation::Apply => ilu.apply(b, x),
            Operation::Product => a.apply(b, x),
            Operation::Solve => {
                let report = match solver.solve(a, ilu, b, x) {
                    Err(Error::NotConverged(report)) => *report,
                    other => other?,
                };
                let (iterations, residual) = (report.iterations, report.relative_residual);
                let shortfall = (!report.converged()).then(|| report.reason.to_string());
                *outcome = Some(Outcome { iterations, residual, shortfall });
                Ok(())
            }
        };
        Ok(per_call(calls, || ceed.synchronize(), call)?)
    }

    fn outcome(&self) -> Option<Outcome> {
        self.outcome.clone()
    }
}
