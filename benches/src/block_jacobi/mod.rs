//! The benchmark of variable block Jacobi.

mod petsc;
mod system;

use std::num::NonZeroUsize;

use anyhow::{Context, Result};
use ceed::{BlockJacobi, Ceed, Matrix, Preconditioner, Scalar, Vector};

use crate::machine::Machine;
use crate::system::narrowed;
use crate::table::{Table, Target, cell, duration, percent, times};
use crate::{probe, timing};
use Operation::{Analyse, Apply, Refresh, SetUp, Transposed};
use petsc::Peer;
use system::{Sizes, System};

/// The arguments of `ceed-bench block-jacobi`.
#[derive(clap::Args)]
pub struct Options {
    /// The sizes of the blocks, for each matrix one size or a range
    #[arg(long, default_value = "3,1-8,8-32", value_delimiter = ',', value_name = "SIZES,..")]
    blocks: Vec<Sizes>,
    /// The rows [default: 10000000, or 4000000 with blocks over 8; a tenth of that on a CPU]
    #[arg(long, value_name = "N")]
    rows: Option<NonZeroUsize>,
}

/// What is timed, with the matrix's values on the backend. The peer knows these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operation {
    /// The work that depends on the pattern and the sizes alone.
    Analyse,
    /// A new preconditioner, analysed and inverted.
    SetUp,
    /// Takes the blocks from the matrix and inverts them.
    Refresh,
    Apply,
    Transposed,
}

impl Operation {
    /// The fewest bytes that it must move.
    fn bytes<T>(self, system: &System) -> Option<usize> {
        match self {
            Analyse | SetUp => None,
            Refresh => Some(2 * system.block_values() * size_of::<T>()),
            Apply | Transposed => Some((system.block_values() + 2 * system.rows()) * size_of::<T>()),
        }
    }

    /// The target, and whether these figures meet it. Those of a GPU are set for an H100.
    fn verdict(self, machine: &Machine, of_copy: Option<f64>, over_peer: Option<f64>) -> String {
        let (gpu, serial) = (machine.device.is_some(), machine.is_serial());
        match self {
            Refresh if gpu => Target::Speedup(20.0).judge(over_peer),
            Apply | Transposed if gpu => Target::Fraction(0.85).judge(of_copy),
            SetUp | Refresh if serial => Target::Speedup(2.0).judge(over_peer),
            Apply | Transposed if serial => Target::Speedup(1.0).judge(over_peer),
            _ => String::new(),
        }
    }
}

/// Times every mix of sizes and prints its table.
pub fn run<T: Scalar>(machine: &Machine, options: &Options) -> Result<()> {
    for &sizes @ Sizes(smallest, largest) in &options.blocks {
        let on_gpu = if largest > 8 { 4_000_000 } else { 10_000_000 };
        let default = if machine.device.is_some() { on_gpu } else { on_gpu / 10 };
        let system = System::new(sizes, options.rows.map_or(default, NonZeroUsize::get))?;
        let range = if smallest == largest { largest.to_string() } else { format!("{smallest}–{largest}") };
        let megabytes = (system.block_values() * size_of::<T>()) as f64 / 1e6;
        println!("\nblocks of {range}: {} rows, {megabytes:.1} MB of inverses", system.rows());
        let peer = machine.peer(|| Peer::start(&mut petsc::command(machine.folder())?, &system));
        print!("{}", measure::<T>(machine, &system, peer)?);
    }
    Ok(())
}

fn measure<T: Scalar>(machine: &Machine, system: &System, mut peer: Option<Peer>) -> Result<Table> {
    let (mut ours, mut table) = (Ours::<T>::new(&machine.ceed, system)?, Table::default());
    let name = peer.as_ref().map_or("PETSc", |peer| &peer.name);
    let header = ["", "ceed", "ns a row", "of copy", name, "ns a row", "speed-up", "target"];
    table.push(header.map(String::from).into());
    for (label, operation) in [
        ("analysis", Analyse),
        ("first set-up", SetUp),
        ("refresh", Refresh),
        ("apply", Apply),
        ("transposed", Transposed),
    ] {
        let mut peer = peer.as_mut().filter(|peer| peer.offers(operation));
        let (contenders, batched) = (1 + usize::from(peer.is_some()), !matches!(operation, Analyse | SetUp));
        let medians =
            timing::interleaved(contenders, machine.rounds(), batched, |contender, calls| match &mut peer {
                Some(peer) if contender == 1 => peer.process.time(operation, calls),
                _ => ours.time(operation, calls),
            });
        let medians = medians.into_iter().collect::<Result<Vec<_>>>().context(label)?;
        if let (Some(peer), Apply | Transposed) = (peer, operation) {
            probe::compare(probe::checksum(&ours.y)?, peer.checksum()?, 1e-11).context(label)?;
        }

        let (seconds, theirs) = (medians[0], medians.get(1).copied());
        machine.note(label, seconds, Some("PETSc").zip(theirs), operation.bytes::<T>(system));
        let of_copy = operation.bytes::<T>(system).map(|bytes| machine.of_copy(bytes, seconds));
        let over_peer = theirs.map(|theirs| theirs / seconds);
        let per_row = |seconds: f64| format!("{:.3}", 1e9 * seconds / system.rows() as f64);
        table.push(vec![
            label.into(),
            duration(seconds),
            per_row(seconds),
            cell(of_copy, percent),
            cell(theirs, duration),
            theirs.map_or("-".into(), per_row),
            cell(over_peer, times),
            operation.verdict(machine, of_copy, over_peer),
        ]);
    }
    Ok(table)
}

/// Our preconditioner, and the vectors of y = M⁻¹x.
struct Ours<'a, T: Scalar> {
    sizes: &'a [usize],
    a: Matrix<T>,
    jacobi: BlockJacobi<T>,
    x: Vector<T>,
    y: Vector<T>,
}

impl<'a, T: Scalar> Ours<'a, T> {
    fn new(ceed: &Ceed, system: &'a System) -> Result<Self> {
        let a = ceed.matrix(&system.pattern, &narrowed(&system.values))?;
        let jacobi = BlockJacobi::with_block_sizes(&a, &system.sizes)?;
        let (x, y) = (probe::vector(ceed, system.rows())?, ceed.vector(system.rows())?);
        Ok(Self { sizes: &system.sizes, a, jacobi, x, y })
    }

    fn time(&mut self, operation: Operation, calls: usize) -> Result<f64> {
        let Self { sizes, a, jacobi, x, y } = self;
        // What is made here is freed after the clock stops.
        let mut made = Vec::<BlockJacobi<T>>::new();
        let call = || match operation {
            Analyse => BlockJacobi::analyse(a.ceed(), a.pattern(), sizes).map(|jacobi| made.push(jacobi)),
            SetUp => BlockJacobi::with_block_sizes(a, sizes).map(|jacobi| made.push(jacobi)),
            Refresh => jacobi.refresh(a),
            Apply => jacobi.apply(x, y),
            Transposed => jacobi.apply_transposed(x, y),
        };
        Ok(timing::per_call(calls, || a.ceed().synchronize(), call)?)
    }
}
