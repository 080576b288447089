//! The benchmark of a Krylov method with block ILU(0).

mod contender;
pub mod cusparse;
mod ours;
mod protocol;
mod report;
mod targets;

use std::process::Command;

use anyhow::{Result, ensure};
use ceed::{Method, Scalar};

use crate::machine::Machine;
use crate::system::{self, System};
use crate::{peer, timing};
pub use contender::{Contender, Operation, Outcome};
use ours::Ours;
pub use protocol::Peer;
use report::{Column, Report};
use targets::Targets;

/// The arguments of `ceed-bench solve`.
#[derive(clap::Args)]
pub struct Options {
    #[arg(required = true, value_name = "SYSTEM", help = system::HELP)]
    systems: Vec<String>,
    /// The relative tolerance [default: 1e-8, or 1e-3 with --f32]
    #[arg(long, value_name = "X")]
    rtol: Option<f64>,
    /// The Krylov method. A GPU has a peer only for BiCGStab
    #[arg(long, default_value = "bicgstab", value_name = "M")]
    method: Method,
    /// The block size of files [default: their own]
    #[arg(long, value_name = "N")]
    block_size: Option<usize>,
}

/// Times every system and prints its table. One that fails does not stop the others.
pub fn run<T: Scalar>(machine: &Machine, options: &Options) -> Result<()> {
    let (rtol, mut failures) = (options.rtol.unwrap_or(T::DEFAULT_RTOL), 0);
    for source in &options.systems {
        let print =
            |system| measure::<T>(machine, &system, (options.method, rtol)).map(|report| report.publish());
        if let Err(error) = System::load(source, options.block_size).and_then(print) {
            eprintln!("\n{source}: {error:#}");
            failures += 1;
        }
    }
    ensure!(failures == 0, "{failures} of {} systems could not be timed", options.systems.len());
    Ok(())
}

/// What starts cuSPARSE on a GPU or PETSc on a CPU.
pub fn peer_command(machine: &Machine) -> Result<Command> {
    let petsc = || peer::petsc(include_str!("../../peers/petsc_solve.c"), machine.folder());
    machine.device.map_or_else(petsc, cusparse::command)
}

fn measure<'a, T: Scalar>(
    machine: &'a Machine,
    system: &'a System,
    goal: (Method, f64),
) -> Result<Report<'a>> {
    let peak_bytes = Ours::<T>::peak_bytes(&machine.resource, system, goal)?;
    let uploads =
        machine.device.map(|device| Ours::<T>::uploads(&machine.ceed, device, system, machine.rounds()));
    let uploads = uploads.transpose()?;

    let mut ours = Ours::<T>::new(&machine.ceed, system, goal)?;
    let mut threaded = machine.threaded.as_ref().map(|all| Ours::<T>::new(all, system, goal)).transpose()?;
    let (method, rtol) = goal;
    let mut peer = machine.peer(|| {
        let options = match method {
            Method::Cg => "-ksp_type cg -ksp_pc_side left".into(),
            Method::Gmres { restart } => format!("-ksp_type gmres -ksp_gmres_restart {restart}"),
            _ => String::new(),
        };
        ensure!(options.is_empty() || machine.device.is_none(), "it has only BiCGStab");
        Peer::start(peer_command(machine)?.args(options.split_whitespace()), system, rtol)
    });
    let mut columns = (
        Column::new("ceed"),
        peer.as_ref().map(|peer| Column::new(&peer.name)),
        threaded.as_ref().map(|_| Column::new("all threads")),
    );
    let mut field: Vec<(&mut dyn Contender, _)> = vec![(&mut ours, &mut columns.0)];
    field.extend(peer.as_mut().zip(columns.1.as_mut()).map(|(peer, column)| (peer as _, column)));
    field.extend(threaded.as_mut().zip(columns.2.as_mut()).map(|(all, column)| (all as _, column)));
    race(field, machine.rounds());

    let mut targets = Targets::new(system, machine.device.is_some());
    if machine.settings.f32 {
        targets = Targets::default();
    } else if !machine.is_serial() {
        targets.total = None;
    }
    let ((ours, peer, threaded), scalar_bytes) = (columns, size_of::<T>());
    Ok(Report { machine, system, scalar_bytes, rtol, ours, peer, threaded, peak_bytes, uploads, targets })
}

/// Fills each contender's column. One that fails keeps the figures that it has.
fn race(mut field: Vec<(&mut dyn Contender, &mut Column)>, rounds: usize) {
    for operation in Operation::ALL {
        let count = field.len();
        let time = |k: usize, calls| field[k].0.time(operation, calls);
        let medians = timing::interleaved(count, rounds, operation.is_batched(), time);
        for ((contender, column), median) in field.iter_mut().zip(medians) {
            match median {
                Ok(seconds) => column.seconds[operation as usize] = Some(seconds),
                Err(error) => column.failure = Some(format!("{operation:?} failed: {error:#}")),
            }
            column.outcome = contender.outcome();
        }
        field.retain(|(_, column)| column.failure.is_none());
    }
}
