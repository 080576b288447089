//! The stages that every interface is timed on, through Rust.

use anyhow::Result;
use ceed::{
    AnyPreconditioner, BlockPattern, Ceed, LinearOperator, Matrix, Preconditioner, PreconditionerKind,
    Recipe, Solver, Vector,
};

use crate::solve::{Contender, Operation, Outcome};
use crate::system::System;
use crate::timing::{making, per_call};

pub struct Rust<'a> {
    system: &'a System,
    a: Matrix,
    pc: AnyPreconditioner,
    solver: Solver,
    vectors: [Vector; 2],
    solution: Vec<f64>,
    outcome: Option<Outcome>,
}

/// From the caller's arrays to a preconditioner that is ready.
fn set_up(
    ceed: &Ceed,
    system: &System,
    kind: PreconditionerKind,
) -> ceed::Result<(Matrix, AnyPreconditioner)> {
    let given = &system.pattern;
    let pattern = BlockPattern::new(given.block_size(), given.row_offsets(), given.columns())?;
    let a = ceed.matrix(&pattern, &system.values)?;
    Recipe { kind, ..Recipe::default() }.build(&a).map(|pc| (a, pc))
}

impl<'a> Rust<'a> {
    pub fn new(ceed: &Ceed, system: &'a System, kind: PreconditionerKind, rtol: f64) -> Result<Self> {
        let (a, pc) = set_up(ceed, system, kind)?;
        Ok(Self {
            system,
            a,
            pc,
            solver: Solver::bicgstab().rtol(rtol),
            vectors: [ceed.vector_from(&system.rhs)?, ceed.vector_from(&system.rhs)?],
            solution: system.rhs.clone(),
            outcome: None,
        })
    }
}

impl Contender for Rust<'_> {
    fn time(&mut self, operation: Operation, calls: usize) -> Result<f64> {
        let Self { system, a, pc, solver, vectors: [b, x], solution, outcome } = self;
        if operation == Operation::SetUp {
            return making(a.ceed(), || set_up(a.ceed(), system, pc.kind()));
        }
        let step = || {
            b.copy_from_slice(&system.rhs)?;
            if operation == Operation::Product {
                a.apply(b, x)?;
                return x.copy_to_slice(solution);
            }
            a.set_values(&system.values)?;
            pc.refresh(a)?;
            x.fill(0.0)?;
            let report = solver.solve(a, pc, b, x)?;
            *outcome = Some(Outcome {
                iterations: report.iterations,
                residual: report.relative_residual,
                shortfall: None,
            });
            x.copy_to_slice(solution)
        };
        // Fetching x waits for the backend.
        Ok(per_call(calls, || Ok(()), step)?)
    }

    fn outcome(&self) -> Option<Outcome> {
        self.outcome.clone()
    }
}
