//! The benchmark of BiCGStab with block ILU(0).

mod contender;
pub mod cusparse;
mod ours;
mod protocol;
mod report;
mod targets;

use std::num::NonZeroUsize;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use ceed::Scalar;

use crate::machine::Machine;
use crate::system::System;
use crate::{peer, timing};
pub use contender::{Contender, Operation, Outcome};
use ours::Ours;
pub use protocol::Peer;
use report::{Column, Report};
use targets::Targets;

/// The arguments of `ceed-bench solve`.
#[derive(clap::Args)]
pub struct Options {
    /// A matrix file (b is the `_rhs` file beside a `_matrix` file, else A·1), or reservoir:60x220x85
    #[arg(required = true, value_name = "SYSTEM")]
    systems: Vec<String>,
    /// The backend. A CPU one without a `threads` option is timed on one thread and on all
    #[arg(long, default_value = "auto", value_name = "R")]
    resource: String,
    /// The relative tolerance [default: 1e-8, or 1e-3 with --f32]
    #[arg(long, value_name = "X")]
    rtol: Option<f64>,
    /// The timed rounds behind each median
    #[arg(long, default_value = "5", value_name = "N")]
    repeat: NonZeroUsize,
    /// Time only ceed
    #[arg(long)]
    no_peer: bool,
    /// Run ceed in single precision. The peer stays in double, and no target is judged
    #[arg(long)]
    f32: bool,
    /// The block size of files [default: their own]
    #[arg(long, value_name = "N")]
    block_size: Option<usize>,
}

/// Times every system and prints its table. One that fails does not stop the others.
pub fn run(options: &Options) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut bench = Bench::open(options)?;
    if !options.no_peer {
        bench.peer = peer_command(&bench.machine, folder.path());
    }
    let mut failures = 0;
    for source in &options.systems {
        let report = System::load(source, options.block_size).and_then(|system| {
            if options.f32 { bench.measure::<f32>(&system) } else { bench.measure::<f64>(&system) }
        });
        match report {
            Ok(report) => print!("\n{report}"),
            Err(error) => {
                eprintln!("\n{source}: {error:#}");
                failures += 1;
            }
        }
    }
    ensure!(failures == 0, "{failures} of {} systems could not be timed", options.systems.len());
    Ok(())
}

/// What starts cuSPARSE on a GPU or PETSc on a CPU, built in `folder`. It says so if there is none.
pub fn peer_command(machine: &Machine, folder: &Path) -> Option<Command> {
    let petsc = || peer::petsc(include_str!("../../peers/petsc_solve.c"), folder);
    machine
        .device
        .map_or_else(petsc, cusparse::command)
        .inspect_err(|error| println!("no peer: {error:#}"))
        .ok()
}

/// What all systems are timed on.
struct Bench<'a> {
    options: &'a Options,
    machine: Machine,
    peer: Option<Command>,
}

impl<'a> Bench<'a> {
    fn open(options: &'a Options) -> Result<Self> {
        let machine = Machine::open(&options.resource, options.repeat.get())?;
        if let Some(all) = &machine.threaded {
            println!("all threads: {}", all.device());
        }
        Ok(Self { options, machine, peer: None })
    }

    fn measure<T: Scalar>(&mut self, system: &System) -> Result<Report> {
        let machine = &self.machine;
        let (rtol, rounds) = (self.options.rtol.unwrap_or(T::DEFAULT_RTOL), self.options.repeat.get());
        let peak_bytes = Ours::<T>::peak_bytes(&machine.resource, system, rtol)?;
        let uploads = machine.device.map(|device| Ours::<T>::uploads(&machine.ceed, device, system, rounds));
        let uploads = uploads.transpose()?;

        let mut ours = Ours::<T>::new(&machine.ceed, system, rtol)?;
        let mut threaded =
            machine.threaded.as_ref().map(|all| Ours::<T>::new(all, system, rtol)).transpose()?;
        let peer = self.peer.as_mut().map(|command| Peer::start(command, system, rtol));
        let mut peer = peer.and_then(|peer| peer.inspect_err(|error| println!("\nno peer: {error:#}")).ok());
        let mut columns = (
            Column::new("ceed"),
            peer.as_ref().map(|peer| Column::new(&peer.name)),
            threaded.as_ref().map(|_| Column::new("all threads")),
        );
        let mut field: Vec<(&mut dyn Contender, _)> = vec![(&mut ours, &mut columns.0)];
        field.extend(peer.as_mut().zip(columns.1.as_mut()).map(|(peer, column)| (peer as _, column)));
        field.extend(threaded.as_mut().zip(columns.2.as_mut()).map(|(all, column)| (all as _, column)));
        race(field, rounds);

        let mut targets = Targets::new(system, machine.device.is_some());
        if self.options.f32 {
            targets = Targets::default();
        } else if !machine.is_serial() {
            targets.total = None;
        }
        let (ours, peer, threaded) = columns;
        Ok(Report {
            name: system.name.clone(),
            pattern: system.pattern.clone(),
            scalar_bytes: size_of::<T>(),
            rtol,
            copy_rate: machine.copy_rate,
            ours,
            peer,
            threaded,
            peak_bytes,
            uploads,
            targets,
        })
    }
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
