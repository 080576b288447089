//! What C and Python add to a Newton step: values and b in from the host, a refresh, a solve, and x out.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use ceed::{AnyPreconditioner, Ceed, Matrix, Preconditioner, PreconditionerKind, Recipe, Solver, Vector};

use crate::machine::Machine;
use crate::peer;
use crate::solve::{Contender, Operation, Outcome, Peer};
use crate::system::System;
use crate::table::{Table, Target, duration};
use crate::timing::{interleaved, per_call};

/// The arguments of `ceed-bench interfaces`.
#[derive(clap::Args)]
pub struct Options {
    /// A matrix file (b is the `_rhs` file beside it), or reservoir:60x220x85
    system: String,
    /// Where the C package is installed
    #[arg(long, value_name = "FOLDER")]
    prefix: PathBuf,
    /// A Python that can import ceed
    #[arg(long, default_value = "python3", value_name = "PROGRAM")]
    python: PathBuf,
    /// The backend. A CPU one without a `threads` option is timed on one thread
    #[arg(long, default_value = "auto", value_name = "R")]
    resource: String,
    /// The preconditioner
    #[arg(long, default_value = "cpr", value_name = "P")]
    pc: PreconditionerKind,
    /// The relative tolerances
    #[arg(long, default_value = "1e-2,1e-8", value_delimiter = ',', value_name = "X,..")]
    rtol: Vec<f64>,
    /// The timed rounds behind each median
    #[arg(long, default_value = "41", value_name = "N")]
    repeat: NonZeroUsize,
}

/// Prints a table for each tolerance.
pub fn run(options: &Options) -> Result<()> {
    let (folder, system) = (tempfile::tempdir()?, System::load(&options.system, None)?);
    let machine = Machine::open(&options.resource, 5)?;
    let prefix = std::path::absolute(&options.prefix)?;
    let flags = [format!("-I{}/include", prefix.display()), format!("-L{}/lib", prefix.display())];
    let source = include_str!("../peers/interface.c");
    let mut c =
        Command::new(peer::compile("cc", source, &[&flags[0], &flags[1], "-lceedrs"], folder.path())?);
    let mut python = Command::new(&options.python);
    python.args(["-c", include_str!("../peers/interface.py")]);
    for command in [&mut c, &mut python] {
        command.arg(&machine.resource).arg(options.pc.to_string());
    }

    for &rtol in &options.rtol {
        let mut contenders: [(_, &mut dyn Contender); 3] = [
            ("Rust", &mut Rust::new(&machine.ceed, &system, options.pc, rtol)?),
            ("C", &mut Peer::start(&mut c, &system, rtol).context("C")?),
            ("Python", &mut Peer::start(&mut python, &system, rtol).context("Python")?),
        ];
        let seconds =
            interleaved(3, options.repeat.get(), false, |k, _| contenders[k].1.time(Operation::Solve, 1));
        let seconds = seconds.into_iter().collect::<Result<Vec<_>>>()?;

        let mut table = Table::default();
        table.push(
            ["through", "time", "iterations", "residual", "over Rust", "target"].map(String::from).into(),
        );
        for (k, (name, contender)) in contenders.iter().enumerate() {
            let (outcome, ratio) = (contender.outcome().context("it has solved")?, seconds[k] / seconds[0]);
            table.push(vec![
                name.to_string(),
                duration(seconds[k]),
                outcome.iterations.to_string(),
                format!("{:.6e}", outcome.residual),
                format!("{ratio:.3}×"),
                if k == 0 { String::new() } else { Target::Under(1.05).judge(Some(ratio)) },
            ]);
        }
        print!("\n{} with {} to {rtol:e}\n{table}", system.name, options.pc);
    }
    Ok(())
}

struct Rust<'a> {
    system: &'a System,
    a: Matrix,
    pc: AnyPreconditioner,
    solver: Solver,
    vectors: [Vector; 2],
    solution: Vec<f64>,
    outcome: Option<Outcome>,
}

impl<'a> Rust<'a> {
    fn new(ceed: &Ceed, system: &'a System, kind: PreconditionerKind, rtol: f64) -> Result<Self> {
        Ok(Self {
            system,
            a: ceed.zero_matrix(&system.pattern)?,
            pc: Recipe { kind, ..Recipe::default() }.analyse(ceed, &system.pattern)?,
            solver: Solver::bicgstab().rtol(rtol),
            vectors: [ceed.vector_from(&system.rhs)?, ceed.vector_from(&system.rhs)?],
            solution: system.rhs.clone(),
            outcome: None,
        })
    }
}

impl Contender for Rust<'_> {
    fn time(&mut self, _: Operation, calls: usize) -> Result<f64> {
        let Self { system, a, pc, solver, vectors: [b, x], solution, outcome } = self;
        let step = || {
            a.set_values(&system.values)?;
            pc.refresh(a)?;
            b.copy_from_slice(&system.rhs)?;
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
