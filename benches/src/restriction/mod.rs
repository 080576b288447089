//! The benchmark of element restrictions.

mod libceed;
mod mesh;

use std::num::NonZeroU8;
use std::panic::resume_unwind;

use anyhow::{Result, ensure};
use ceed::{Ceed, ElemRestriction, LinearOperator, Scalar, Vector};

use crate::machine::Machine;
use crate::peer::Process;
use crate::table::{Table, Target, cell, duration, percent, times};
use crate::{probe, timing};
use mesh::{Cube, Order};

/// The arguments of `ceed-bench restriction`.
#[derive(clap::Args)]
pub struct Options {
    /// About this many nodes × components [default: 10000000 on a GPU, 2000000 on a CPU]
    #[arg(long, value_name = "N")]
    dofs: Option<usize>,
    /// The polynomial degrees
    #[arg(long, default_value = "1,2,3,4,5,6,7,8", value_delimiter = ',', value_name = "P,..")]
    degrees: Vec<NonZeroU8>,
    /// The numbers of components
    #[arg(long, default_value = "1,3", value_delimiter = ',', value_name = "C,..")]
    components: Vec<NonZeroU8>,
    /// The orders of the elements
    #[arg(long, default_value = "lexicographic,shuffled", value_delimiter = ',', value_name = "ORDER,..")]
    orders: Vec<Order>,
}

/// What is timed. The peer knows these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operation {
    Apply,
    Transposed,
}

/// Times every case and prints a table for each order and number of components. A case that fails
/// does not stop the others.
pub fn run<T: Scalar>(machine: &Machine, options: &Options) -> Result<()> {
    let mut peers = machine.peer(|| libceed::start(machine.device, machine.folder())).unwrap_or_default();
    let dofs = options.dofs.unwrap_or(if machine.device.is_some() { 10_000_000 } else { 2_000_000 });
    let mut failures = 0;
    for &order in &options.orders {
        for components in &options.components {
            println!("\n{order:?} elements, {components}-component field");
            let mut table = Table::default();
            let columns = |name| [name, "of copy", "libCEED", "speed-up"];
            let header = [&["p", "DoFs"][..], &columns("apply"), &columns("transposed"), &["targets"]];
            table.push(header.concat().into_iter().map(String::from).collect());
            for degree in &options.degrees {
                let cube = Cube::new(dofs, degree.get().into(), components.get().into(), order);
                match measure::<T>(machine, &mut peers, cube) {
                    Ok(row) => table.push(row),
                    Err(error) => {
                        eprintln!("p = {degree}: {error:#}");
                        failures += 1;
                    }
                }
            }
            print!("{table}");
        }
    }
    ensure!(failures == 0, "{failures} of the cases could not be timed");
    Ok(())
}

/// One case's row. The peer's time is that of its fastest backend.
fn measure<T: Scalar>(machine: &Machine, peers: &mut Vec<Process>, cube: Cube) -> Result<Vec<String>> {
    let mut ours = set_up::<T>(&machine.ceed, peers, cube)?;
    let mut row = vec![cube.degree.to_string(), format!("{:.2}M", cube.dofs() as f64 / 1e6)];
    let (mut slowest_of_copy, mut slowest_over_peer) = (f64::INFINITY, None::<f64>);
    for operation in [Operation::Apply, Operation::Transposed] {
        let medians =
            timing::interleaved(
                1 + peers.len(),
                machine.rounds(),
                true,
                |contender, calls| match contender {
                    0 => ours.time(operation, calls),
                    _ => peers[contender - 1].time(operation, calls),
                },
            );
        let medians = medians.into_iter().collect::<Result<Vec<_>>>()?;
        let (seconds, peer) = (medians[0], medians[1..].iter().copied().reduce(f64::min));
        let bytes = cube.bytes(operation == Operation::Transposed, size_of::<T>());
        machine.note(
            &format!("{operation:?}").to_lowercase(),
            seconds,
            Some("libCEED").zip(peer),
            Some(bytes),
        );
        let of_copy = machine.of_copy(bytes, seconds);
        let over_peer = peer.map(|peer| peer / seconds);
        row.extend([duration(seconds), percent(of_copy), cell(peer, duration), cell(over_peer, times)]);
        slowest_of_copy = slowest_of_copy.min(of_copy);
        slowest_over_peer = slowest_over_peer.into_iter().chain(over_peer).reduce(f64::min);
    }

    let (gpu, mut verdicts) = (machine.device.is_some(), Vec::new());
    if gpu && cube.order == Order::Lexicographic {
        verdicts.push(Target::Fraction(0.85).judge(Some(slowest_of_copy)));
    }
    if gpu || machine.is_serial() {
        verdicts.push(Target::Speedup(1.0).judge(slowest_over_peer));
    }
    row.push(verdicts.join(", "));
    Ok(row)
}

/// Sets all contenders up at once, and checks that their results are equal. Their entries are
/// integers, so rounding plays no part. A peer that fails is dropped, and the run goes on without it.
fn set_up<T: Scalar>(ceed: &Ceed, peers: &mut Vec<Process>, cube: Cube) -> Result<Ours<T>> {
    let offsets = &cube.offsets()?;
    let (ours, answers) = std::thread::scope(|scope| {
        let loads = peers.iter_mut().map(|peer| scope.spawn(move || libceed::load(peer, cube, offsets)));
        let loads: Vec<_> = loads.collect();
        let ours = Ours::new(ceed, cube, offsets).and_then(|ours| Ok((probe::checksum(&ours.v)?, ours)));
        let answers = loads.into_iter().map(|load| load.join().unwrap_or_else(|panic| resume_unwind(panic)));
        (ours, Vec::from_iter(answers))
    });
    answers.iter().filter_map(|answer| answer.as_ref().err()).for_each(|error| println!("{error:#}"));
    let mut alive = answers.iter().map(Result::is_ok);
    peers.retain(|_| alive.next() == Some(true));
    let (checksum, ours) = ours?;
    answers.into_iter().flatten().try_for_each(|theirs| probe::compare(checksum, theirs, 0.0))?;
    Ok(ours)
}

/// Our restriction and its vectors: e = E u and v += Eᵀ e.
struct Ours<T: Scalar> {
    restriction: ElemRestriction<T>,
    u: Vector<T>,
    e: Vector<T>,
    v: Vector<T>,
}

impl<T: Scalar> Ours<T> {
    /// Leaves EᵀE times the probe in `v`.
    fn new(ceed: &Ceed, cube: Cube, offsets: &[u32]) -> Result<Self> {
        let restriction = ceed.restriction(&cube.map(offsets)?)?;
        let (u, e, v) = (probe::vector(ceed, cube.dofs())?, restriction.e_vector()?, restriction.l_vector()?);
        let mut ours = Self { restriction, u, e, v };
        ours.time(Operation::Apply, 1)?;
        ours.time(Operation::Transposed, 1)?;
        Ok(ours)
    }

    fn time(&mut self, operation: Operation, calls: usize) -> Result<f64> {
        let Self { restriction, u, e, v } = self;
        let call = || match operation {
            Operation::Apply => restriction.apply(u, e),
            Operation::Transposed => restriction.add_transposed(e, v),
        };
        Ok(timing::per_call(calls, || u.ceed().synchronize(), call)?)
    }
}
