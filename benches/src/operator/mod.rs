//! The benchmark of matrix-free operators.

mod libceed;
mod problem;

use std::num::NonZeroU8;
use std::time::Instant;

use anyhow::Result;
use ceed::{Ceed, Coefficients, Form, LinearOperator, Operator, Scalar, Scatter, Vector};
use problem::{Cells, Problem};

use crate::machine::Machine;
use crate::peer::Process;
use crate::table::{Table, Target, cell, duration, times};
use crate::{probe, timing};

/// The arguments of `ceed-bench operator`.
#[derive(clap::Args)]
pub struct Options {
    /// About this many unknowns [default: 10000000 on a GPU, 1000000 on a CPU]
    #[arg(long, value_name = "N")]
    dofs: Option<usize>,
    /// The benchmark problems
    #[arg(long, default_value = "1,2,3,4,5,6", value_delimiter = ',', value_name = "BP,..")]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=6))]
    problems: Vec<u8>,
    /// The polynomial degrees
    #[arg(long, default_value = "1,2,3,4,5,6,7,8", value_delimiter = ',', value_name = "P,..")]
    degrees: Vec<NonZeroU8>,
    #[command(flatten)]
    cells: Cells,
    /// In problems 3 and 5, time a user's function with a helper that is not inlined
    #[arg(long)]
    own_physics: bool,
    /// Also time stored and recomputed coefficients
    #[arg(long)]
    both_ways: bool,
}

#[derive(Debug)]
struct Apply;

/// One of our ways to apply an operator.
struct Ours<T: Scalar> {
    operator: Operator<T>,
    u: Vector<T>,
    v: Vector<T>,
}

impl<T: Scalar> Ours<T> {
    fn new(ceed: &Ceed, form: &Form<T>, dofs: usize) -> Result<Self> {
        let mut ours =
            Self { operator: ceed.operator(form)?, u: probe::vector(ceed, dofs)?, v: ceed.vector(dofs)? };
        ours.time(1).map(|_| ours)
    }

    fn time(&mut self, calls: usize) -> Result<f64> {
        let Self { operator, u, v } = self;
        Ok(timing::per_call(calls, || u.ceed().synchronize(), || operator.apply(u, v))?)
    }
}

/// Prints a table of all cases, and judges their geometric means.
pub fn run<T: Scalar>(machine: &Machine, options: &Options) -> Result<()> {
    let mut peers = machine.peer(|| libceed::start(machine, options.cells)).unwrap_or_default();
    let is_gpu = machine.device.is_some();
    let other = if is_gpu { "atomic" } else { "all threads" };

    let (mut table, mut ratios) = (Table::default(), Vec::new());
    let header = [
        "BP",
        "p",
        "DoFs",
        "first result",
        "MDoF/s",
        other,
        "stored",
        "recomputed",
        "libCEED",
        "speed-up",
        other,
        "distance",
    ];
    table.push(header.map(String::from).to_vec());
    for (&number, degree) in
        options.problems.iter().flat_map(|number| options.degrees.iter().map(move |degree| (number, degree)))
    {
        let dofs = options.dofs.unwrap_or(if is_gpu { 10_000_000 } else { 1_000_000 });
        let problem = Problem::new(number, degree.get().into(), dofs, options.cells)?;
        let (row, speedups) = measure::<T>(machine, &mut peers, &problem, options)?;
        table.push(row);
        ratios.push(speedups.map(|ratio| {
            ratio.map(|ratio| if is_gpu { ratio / libceed::head_over_release(number) } else { ratio })
        }));
    }
    print!("\n{table}\n");

    let column = |k: usize| ratios.iter().map(|row| row[k]).collect::<Option<Vec<_>>>();
    let mean =
        |k| column(k).map(|all| (all.iter().map(|ratio| ratio.ln()).sum::<f64>() / all.len() as f64).exp());
    let least = |k| column(k).and_then(|all| all.into_iter().reduce(f64::min));
    let verdicts = match is_gpu {
        true => vec![
            ("mean over libCEED's head", mean(0), 1.3),
            ("the same with atomics", mean(1), 2.0),
            ("the least of those", least(1), 1.0),
        ],
        false => vec![
            ("mean over libCEED", mean(0), 2.0),
            ("the least of those", least(0), 1.0),
            ("mean of all threads over one", mean(1), 1.7),
        ],
    };
    for (name, figure, target) in verdicts {
        println!("  {name}: {}, {}", cell(figure, times), Target::Speedup(target).judge(figure));
    }
    Ok(())
}

/// One case's row; its speed-up; and that with atomics on a GPU, or that of all threads over one on a CPU.
fn measure<T: Scalar>(
    machine: &Machine,
    peers: &mut [Process],
    problem: &Problem,
    options: &Options,
) -> Result<(Vec<String>, [Option<f64>; 2])> {
    let (ceed, form, dofs) = (&machine.ceed, problem.form::<T>(options.own_physics)?, problem.dofs());
    let start = Instant::now();
    let default = Ours::new(ceed, &form, dofs)?;
    let first_result = start.elapsed().as_secs_f64();
    let distance = libceed::load(peers, problem, &default.u.read()?, &default.v.read()?)?;

    let fastest = form.clone().scatter(Scatter::Atomic);
    let forced = |way| {
        options.both_ways.then(|| Ours::new(ceed, &fastest.clone().coefficients(way), dofs)).transpose()
    };
    let other = machine
        .device
        .map(|_| ceed)
        .or(machine.threaded.as_ref())
        .map(|ceed| Ours::new(ceed, &fastest, dofs));
    let mut ours =
        [Some(default), other.transpose()?, forced(Coefficients::Stored)?, forced(Coefficients::Recomputed)?];
    let mut present: Vec<_> = ours.iter_mut().flatten().collect();
    let count = present.len();
    let medians = timing::interleaved(count + peers.len(), machine.rounds(), true, |k, calls| match present
        .get_mut(k)
    {
        Some(ours) => ours.time(calls),
        None => peers[k - count].time(Apply, calls),
    });
    let mut rates = medians
        .into_iter()
        .map(|seconds| Ok(dofs as f64 / seconds? / 1e6))
        .collect::<Result<Vec<_>>>()?
        .into_iter();
    let own = ours.map(|ours| ours.and_then(|_| rates.next()));
    let peer = rates.reduce(f64::max);

    let seconds = |rate: f64| dofs as f64 / rate / 1e6;
    if let Some(rate) = own[0] {
        machine.note("apply", seconds(rate), Some("libCEED").zip(peer.map(seconds)), None);
    }
    machine.note("first result", first_result, None, None);
    let over = |rate: Option<f64>, base: Option<f64>| Some(rate? / base?);
    let speedups = [over(own[0], peer), over(own[1], if machine.device.is_some() { peer } else { own[0] })];
    let mut row = vec![
        problem.number.to_string(),
        problem.nodes.degree().to_string(),
        format!("{:.2}M", dofs as f64 / 1e6),
        duration(first_result),
    ];
    row.extend(own.into_iter().chain([peer]).map(|rate| cell(rate, |rate| format!("{rate:.1}"))));
    row.extend(speedups.map(|ratio| cell(ratio, times)));
    row.push(cell(peer.map(|_| distance), |distance| format!("{distance:.0e}")));
    Ok((row, speedups))
}
