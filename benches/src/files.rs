//! The benchmark of reading a Matrix Market file, and of sorting its entries into blocks.

use std::fmt::Debug;
use std::path::PathBuf;

use anyhow::Result;

use crate::machine::Machine;
use crate::peer::{self, Process};
use crate::system::{self, System};
use crate::table::{Table, Target, cell, duration, times};
use crate::timing::{interleaved, making};

/// The arguments of `ceed-bench files`.
#[derive(clap::Args)]
pub struct Options {
    /// A Matrix Market file, or a generated system, which is written as one
    system: String,
}

/// What is timed. The peer knows these names.
#[derive(Clone, Copy, Debug)]
enum Operation {
    Read,
    Assemble,
}

/// Prints the table. Both sides run on one thread.
pub fn run(machine: &Machine, options: &Options) -> Result<()> {
    let mut path = PathBuf::from(&options.system);
    if !path.is_file() {
        [path, _] = System::load(&options.system, None)?.write(machine.folder())?;
    }
    let file = ceed::io::read_matrix(&path)?;
    let mut peer = machine.peer(|| {
        let mut python = peer::python(include_str!("../peers/scipy_files.py"));
        let mut process = Process::start(python.arg(&path).arg(file.block_size.to_string()))?;
        Ok((process.ask(&[])?, process))
    });

    let mut table = Table::default();
    table.push(["", "ceed", "SciPy", "speed-up", "target"].map(String::from).into());
    for (label, operation) in [("reading", Operation::Read), ("sorting into blocks", Operation::Assemble)] {
        let ours = || match operation {
            Operation::Read => making(&machine.ceed, || ceed::io::read_matrix(&path)),
            Operation::Assemble => making(&machine.ceed, || system::assemble(&file, file.block_size)),
        };
        table.push(race(machine, label, ours, (&mut peer, operation))?.1);
    }
    print!("\n{}: {} entries\n{table}", options.system, file.values.len());
    Ok(())
}

/// Times `ours` in turn with any named `peer`'s `request`, and keeps the figure. Returns our seconds, and a
/// row of the label, both times, the speed-up and its verdict.
pub fn race(
    machine: &Machine,
    label: &str,
    ours: impl Fn() -> Result<f64>,
    (peer, request): (&mut Option<(String, Process)>, impl Debug),
) -> Result<(f64, Vec<String>)> {
    let medians = interleaved(1 + peer.iter().len(), machine.rounds(), false, |k, _| match peer {
        Some((_, process)) if k == 1 => process.time(&request, 1),
        _ => ours(),
    });
    let medians = medians.into_iter().collect::<Result<Vec<_>>>()?;
    let (seconds, theirs) = (medians[0], medians.get(1).copied());
    machine.note(label, seconds, peer.as_ref().map(|(name, _)| &**name).zip(theirs), None);
    let speedup = theirs.map(|theirs| theirs / seconds);
    let verdict = Target::Speedup(1.0).judge(speedup);
    Ok((
        seconds,
        vec![label.into(), duration(seconds), cell(theirs, duration), cell(speedup, times), verdict],
    ))
}
