//! The benchmark of the implicit Schur complement.

use anyhow::{Context, Result};
use ceed::{Ceed, LinearOperator, Scalar, Schur, SchurBlocks, SchurJacobi, Solver, Vector};

use super::Jacobian;
use crate::machine::Machine;
use crate::probe;
use crate::system::narrowed;
use crate::table::{Table, Target, cell, duration, percent, times};
use crate::timing::{alone, forced_solve, further_iteration, per_call};
use Operation::{BackSubstitute, Damping, Product, Refresh, Rhs};

/// The iterations of the two solves whose difference is timed.
const ITERATIONS: [usize; 2] = [5, 45];
/// Those in single precision, which stagnates sooner.
const F32_ITERATIONS: [usize; 2] = [2, 12];
/// D² over diag(JᵀJ), as in Ceres' first step.
const DAMPING: f64 = 1e-4;

/// The arguments of `ceed-bench schur`.
#[derive(clap::Args)]
pub struct Options {
    /// A BAL file, or scene:CAMERASxOBSERVATIONS [default: scene:1000x5000000; on a CPU, scene:200x500000]
    problem: Option<String>,
}

/// What is timed beside the solves, with the Jacobian's values on the backend.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Product,
    /// The complement's refresh, after new values.
    Refresh,
    /// The same, after only a new damping.
    Damping,
    /// A preconditioner's refresh, after new values.
    Jacobi(SchurBlocks),
    Rhs,
    BackSubstitute,
}

/// Times the solve and its parts, and prints the table.
pub fn run<T: Scalar>(machine: &Machine, options: &Options) -> Result<()> {
    let rounds = machine.rounds();
    let default = if machine.device.is_some() { "scene:1000x5000000" } else { "scene:200x500000" };
    let jacobian = Jacobian::load(options.problem.as_deref().unwrap_or(default))?;
    let mut peer = machine.peer(|| jacobian.peer(machine.folder()));
    let (mut ours, mut solver) = (Ours::<T>::new(&machine.ceed, &jacobian)?, Solver::cg());

    let contenders = 1 + usize::from(peer.is_some());
    let counts = if machine.settings.f32 { F32_ITERATIONS } else { ITERATIONS };
    let iteration = further_iteration(contenders, rounds, counts, |k, iterations| match &mut peer {
        Some(peer) if k == 1 => peer.process.number(&[format!("Solve {iterations}\n").as_bytes()]),
        _ => forced_solve(&mut solver, iterations, (&ours.schur, &ours.normal), &ours.rhs, &mut ours.x_f),
    })?;
    if let Some(peer) = &mut peer {
        // Both sides ran the short solve last.
        ours.time(BackSubstitute, 1)?;
        let theirs = peer.process.number(&[b"Checksum 0\n"])?;
        probe::compare(probe::checksum(&ours.x)?, theirs, 1e-6).context("the step")?;
    }

    let (seconds, theirs) = (iteration[0], iteration.get(1).copied());
    let speedup = theirs.map(|theirs| theirs / seconds);
    let verdict = match (machine.device, jacobian.cameras, jacobian.observations()) {
        (Some(_), 1000, 5_000_000) => Target::Within(0.8e-3).judge(Some(seconds)),
        _ if machine.is_serial() => Target::Speedup(2.0).judge(speedup),
        _ => String::new(),
    };
    // The cells, each observation's camera, and each point's start and symmetric inverse.
    let bytes = size_of::<T>() * (jacobian.values.len() + 6 * jacobian.points)
        + 4 * (jacobian.observations() + jacobian.points);
    let row = |label: &str, seconds: f64, theirs: Option<f64>, product: bool| {
        machine.note(label, seconds, Some("Ceres").zip(theirs), product.then_some(bytes));
        let of_copy = product.then(|| machine.of_copy(bytes, seconds));
        let each = format!("{:.3}", 1e9 * seconds / jacobian.observations() as f64);
        vec![label.into(), duration(seconds), each, cell(of_copy, percent)]
    };

    let (mut table, name) = (Table::default(), peer.as_ref().map_or("Ceres", |peer| &peer.name));
    table.push(
        ["", "ceed", "ns an observation", "of copy", name, "speed-up", "target"].map(String::from).into(),
    );
    let compared = vec![cell(theirs, duration), cell(speedup, times), verdict];
    table.push([row("further CG iteration", seconds, theirs, true), compared].concat());
    for (label, operation) in [
        ("S x", Product),
        ("refresh", Refresh),
        ("refresh of the damping", Damping),
        ("block Jacobi of FᵀF", Operation::Jacobi(SchurBlocks::Normal)),
        ("block Jacobi of S", Operation::Jacobi(SchurBlocks::Complement)),
        ("right-hand side", Rhs),
        ("back-substitution", BackSubstitute),
    ] {
        let seconds = alone(rounds, |calls| ours.time(operation, calls)).context(label)?;
        table.push(row(label, seconds, None, operation == Product));
    }
    print!("{table}");
    Ok(())
}

/// The damped problem min ‖J x + r‖² + ‖D x‖² on a backend.
struct Ours<T: Scalar> {
    schur: Schur<T>,
    normal: SchurJacobi<T>,
    complement: SchurJacobi<T>,
    damping: Vector<T>,
    /// −r
    b: Vector<T>,
    rhs: Vector<T>,
    x_f: Vector<T>,
    x: Vector<T>,
}

impl<T: Scalar> Ours<T> {
    fn new(ceed: &Ceed, jacobian: &Jacobian) -> Result<Self> {
        let pattern = jacobian.pattern(&jacobian.cells.cell_positions)?;
        let mut schur = Schur::new(ceed.cell_matrix(&pattern, jacobian.points)?)?;
        schur.jacobian_mut().set_values(&narrowed(&jacobian.values))?;
        let (mut x, mut damping) = (ceed.vector(pattern.shape().1)?, ceed.vector(pattern.shape().1)?);
        schur.jacobian().column_norms(&mut x)?;
        // The tiny addend keeps a point or a camera that has no observations from being singular.
        damping.fill(T::narrow(1e-12))?;
        damping.axpy(T::narrow(DAMPING.sqrt()), &x)?;
        schur.refresh(&damping)?;
        let mut normal = schur.preconditioner(SchurBlocks::Normal)?;
        normal.refresh_from(&schur)?;
        let (mut b, mut rhs) =
            (ceed.vector_from(&narrowed(&jacobian.residuals))?, ceed.vector(schur.shape().0)?);
        b.scale(T::narrow(-1.0))?;
        schur.reduce_rhs(&b, &mut rhs)?;
        let (complement, x_f) = (schur.preconditioner(SchurBlocks::Complement)?, ceed.vector(rhs.len())?);
        Ok(Self { schur, normal, complement, damping, b, rhs, x_f, x })
    }

    fn time(&mut self, operation: Operation, mut calls: usize) -> Result<f64> {
        let Self { schur, normal, complement, damping, b, rhs, x_f, x } = self;
        if let Refresh | Operation::Jacobi(_) = operation {
            // Scaling by one counts as new values, and only the first call after it sees them.
            x.fill(T::narrow(1.0))?;
            schur.jacobian_mut().scale_columns(x)?;
            calls = 1;
        }
        if let Operation::Jacobi(_) = operation {
            schur.refresh(damping)?;
        }
        let call = || match operation {
            Product => schur.apply(rhs, x_f),
            Refresh | Damping => schur.refresh(damping),
            Operation::Jacobi(SchurBlocks::Normal) => normal.refresh_from(schur),
            Operation::Jacobi(SchurBlocks::Complement) => complement.refresh_from(schur),
            Rhs => schur.reduce_rhs(b, rhs),
            BackSubstitute => schur.back_substitute(b, x_f, x),
        };
        Ok(per_call(calls, || b.ceed().synchronize(), call)?)
    }
}
