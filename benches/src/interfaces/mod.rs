//! What the command, C and Python add to Rust's times, and how soon a new process has its first result.
//!
//! A product and a Newton step take their vectors from the host and return to it; the step also takes new values,
//! and refreshes. The C package is found by pkg-config, and `ceed` and `python3` on the path.

mod rust;

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use ceed::PreconditionerKind;

use crate::machine::Machine;
use crate::peer;
use crate::solve::{self, Contender, Operation, Peer};
use crate::system::{self, System};
use crate::table::{Table, Target, cell, duration};
use crate::timing::interleaved;
use rust::Rust;

/// What the other interfaces are held against, in place of a peer.
pub const RUST: &str = "Rust";

/// The arguments of `ceed-bench interfaces`.
#[derive(clap::Args)]
pub struct Options {
    #[arg(help = system::HELP)]
    system: String,
    /// The preconditioner
    #[arg(long, default_value = "cpr", value_name = "P")]
    pc: PreconditionerKind,
    /// The relative tolerance
    #[arg(long, default_value = "1e-2", value_name = "X")]
    rtol: f64,
}

/// Prints one table. An interface that is not installed is left out.
pub fn run(machine: &Machine, options: &Options) -> Result<()> {
    let (system, rtol) = (System::load(&options.system, None)?, options.rtol);
    let missing = |name, error: &anyhow::Error| println!("not through {name}: {error:#}");
    let python = Ok(peer::python(include_str!("../../peers/interface.py")));
    let mut rust = Rust::new(&machine.ceed, &system, options.pc, rtol)?;
    let mut others = Vec::new();
    for (name, command) in [("C", c_program(machine)), ("Python", python)] {
        let started = command.and_then(|mut command| {
            command.arg(&machine.resource).arg(options.pc.to_string());
            Ok((Peer::start(&mut command, &system, rtol)?, command))
        });
        others.extend(started.inspect_err(|error| missing(name, error)));
    }

    let mut table = Table::default();
    table.push(["", "time", "against", "ratio", "residual", "target"].map(String::from).into());
    let mut push = |label: String, seconds: f64, against: Option<(&str, f64)>, residual: Option<f64>| {
        machine.note(&label, seconds, against, None);
        let (name, ratio) = against.map(|(name, theirs)| (name, seconds / theirs)).unzip();
        let mut row = vec![label, duration(seconds), name.unwrap_or("-").into()];
        row.extend([
            cell(ratio, |ratio| format!("{ratio:.3}×")),
            cell(residual, |norm| format!("{norm:.6e}")),
        ]);
        row.extend(residual.and(ratio).map(|_| Target::Under(1.05).judge(ratio)));
        table.push(row);
    };
    let mut in_rust = 0.0;
    for (stage, operation) in
        [("set-up", Operation::SetUp), ("product", Operation::Product), ("Newton step", Operation::Solve)]
    {
        let mut field: Vec<(_, &mut dyn Contender)> = vec![(RUST.to_owned(), &mut rust)];
        field.extend(others.iter_mut().map(|(peer, _)| (peer.name.clone(), peer as _)));
        let medians =
            interleaved(field.len(), machine.rounds(), true, |k, calls| field[k].1.time(operation, calls));
        for (k, ((name, contender), seconds)) in field.iter().zip(medians).enumerate() {
            let seconds = seconds.context(name.clone())?;
            in_rust = if k == 0 { seconds } else { in_rust };
            let residual = contender.outcome().map(|outcome| outcome.residual);
            push(format!("{stage} through {name}"), seconds, (k > 0).then_some((RUST, in_rust)), residual);
        }
    }
    if let Ok([seconds, residual]) =
        through_the_command(machine, &system, options).inspect_err(|error| missing("the command", error))
    {
        push("Newton step through the command".into(), seconds, Some((RUST, in_rust)), Some(residual));
    }

    // Both sides set up and then refresh.
    let peer = (options.pc == PreconditionerKind::Ilu0).then(|| {
        machine.peer(|| {
            first_result(
                &mut solve::peer_command(machine)?,
                &system,
                rtol,
                &[Operation::Factorise, Operation::Solve],
            )
        })
    });
    let peer = peer.flatten();
    let against = peer.as_ref().map(|(name, seconds)| (&**name, *seconds));
    for (_, mut command) in others {
        for kernels in ["", ", with no kernel compiled"].into_iter().take(1 + machine.device.iter().len()) {
            let (name, seconds) =
                first_result(&mut command, &system, rtol, &[Operation::SetUp, Operation::Solve])?;
            push(format!("start to result through {name}{kernels}"), seconds, against, None);
            command.env("CEED_CACHE_DIR", "").env("CUDA_CACHE_DISABLE", "1");
        }
    }
    print!("\n{} with {} to {rtol:e}\n{table}", system.name, options.pc);
    Ok(())
}

fn c_program(machine: &Machine) -> Result<Command> {
    let flags = peer::output(Command::new("pkg-config").args(["--cflags", "--libs", "ceedrs"]))?;
    let (source, flags) = (include_str!("../../peers/interface.c"), Vec::from_iter(flags.split_whitespace()));
    Ok(Command::new(peer::compile("cc", source, &flags, machine.folder())?))
}

/// The seconds of a refresh and a solve as `ceed solve` reports them, and its residual.
fn through_the_command(machine: &Machine, system: &System, options: &Options) -> Result<[f64; 2]> {
    let [a, b] = system.write(machine.folder())?;
    let mut command = Command::new("ceed");
    command.arg("solve").arg(a).arg("--rhs").arg(b).args(["--json", "--resource", &machine.resource]);
    command.args([format!("--pc={}", options.pc), format!("--rtol={}", options.rtol)]);
    let report: serde_json::Value =
        serde_json::from_str(&peer::output(command.arg(format!("--repeat={}", 2 + machine.rounds())))?)?;
    let number = |key| report[key].as_f64().with_context(|| format!("its report lacks {key}"));
    Ok([number("setup_seconds")? + number("solve_seconds")?, number("relative_residual")?])
}

/// A program's name, and the seconds from its start to the end of `operations`.
fn first_result(
    command: &mut Command,
    system: &System,
    rtol: f64,
    operations: &[Operation],
) -> Result<(String, f64)> {
    let start = Instant::now();
    let mut peer = Peer::start(command, system, rtol)?;
    operations.iter().try_for_each(|&operation| peer.time(operation, 1).map(drop))?;
    Ok((peer.name.clone(), start.elapsed().as_secs_f64()))
}
