//! Refresh plus solve with CPR and with ILU(0), in both orders, beside the peer's ILU(0).

use std::process::Command;

use anyhow::{Context, Result};
use ceed::{Ceed, Cpr, Ilu0, Preconditioner, RowOrder, Scalar, Solver};

use super::{Problem, timed};
use crate::machine::Machine;
use crate::solve::{self, Contender, Operation, Peer};
use crate::system::{System, narrowed};
use crate::table::{Table, Target, cell, duration, times};
use crate::timing::{alone, interleaved};

/// The arguments of `ceed-bench cpr`.
#[derive(clap::Args)]
pub struct Options {
    /// A reservoir matrix file (b is the `_rhs` file beside it), or reservoir:60x220x85
    #[arg(required = true, value_name = "SYSTEM")]
    systems: Vec<String>,
    /// The relative tolerances; --f32 leaves out those that it cannot reach
    #[arg(long, default_value = "1e-2,1e-8", value_delimiter = ',', value_name = "X,..")]
    rtol: Vec<f64>,
}

struct Entry<T: Scalar> {
    name: &'static str,
    problem: Problem<T>,
    preconditioner: Box<dyn Preconditioner<T>>,
    first_set_up: f64,
}

/// Prints a table for each system and tolerance.
pub fn run<T: Scalar>(machine: &Machine, options: &Options) -> Result<()> {
    let (mut peer, rounds) = (machine.peer(|| solve::peer_command(machine)), machine.rounds());
    for source in &options.systems {
        let system = System::load(source, None)?;
        let mut entries = entries::<T>(&machine.ceed, &system)?;
        machine.note("CPR set-up", entries[0].first_set_up, None, None);
        let mut values = machine.ceed.pinned_buffer(system.values.len())?;
        values.copy_from_slice(&narrowed(&system.values));
        let upload = alone(rounds, |_| timed(&machine.ceed, || entries[0].problem.a.set_values(&values)))?;
        for &rtol in options.rtol.iter().filter(|&&rtol| size_of::<T>() == 8 || rtol >= T::DEFAULT_RTOL) {
            println!("\n{} to {rtol:e}; new values from the host take {}", system.name, duration(upload));
            print!("{}", race(machine, &system, &mut entries, peer.as_mut(), [rtol, upload], rounds)?);
        }
    }
    Ok(())
}

/// CPR with its defaults comes first, and natural ILU(0) last.
fn entries<T: Scalar>(ceed: &Ceed, system: &System) -> Result<Vec<Entry<T>>> {
    let entry = |name, cpr: bool, order| -> Result<_> {
        let problem = Problem::new(ceed, system, Solver::bicgstab())?;
        let pressure = ceed::find_pressure(&problem.a)?.context("its pressure unknown is not plain")?;
        let mut made = None::<Box<dyn Preconditioner<T>>>;
        let mut set_up = || {
            made.insert(match cpr {
                true => Box::new(Cpr::analyse_in_order(ceed, &system.pattern, pressure, order)?),
                false => Box::new(Ilu0::analyse_in_order(ceed, &system.pattern, order)?),
            })
            .refresh(&problem.a)
        };
        // The first compiles the kernels.
        let first_set_up = timed(ceed, &mut set_up).and_then(|_| timed(ceed, set_up))?;
        Ok(Entry { name, problem, preconditioner: made.context("it was set up")?, first_set_up })
    };
    Ok(vec![
        entry("CPR", true, RowOrder::Natural)?,
        entry("CPR, multicolour", true, RowOrder::Multicolour)?,
        entry("ILU(0), multicolour", false, RowOrder::Multicolour)?,
        entry("ILU(0)", false, RowOrder::Natural)?,
    ])
}

fn race<T: Scalar>(
    machine: &Machine,
    system: &System,
    entries: &mut [Entry<T>],
    peer: Option<&mut Command>,
    [rtol, upload]: [f64; 2],
    rounds: usize,
) -> Result<Table> {
    let mut peer = peer.map(|command| Peer::start(command, system, rtol)).transpose()?;
    entries.iter_mut().for_each(|entry| entry.problem.solver.set_rtol(rtol));
    // Each contender refreshes, and then solves.
    let seconds = interleaved(2 * (entries.len() + peer.iter().len()), rounds, false, |k, _| {
        match (entries.get_mut(k / 2), k % 2) {
            (Some(Entry { problem, preconditioner, .. }), 0) => {
                timed(&machine.ceed, || preconditioner.refresh(&problem.a))
            }
            (Some(entry), _) => entry.problem.solve(&*entry.preconditioner),
            (None, stage) => {
                peer.as_mut().context("no peer")?.time([Operation::Factorise, Operation::Solve][stage], 1)
            }
        }
    });
    let seconds = seconds.into_iter().collect::<Result<Vec<_>>>()?;

    let mut rows: Vec<_> =
        entries.iter().map(|e| (e.name, e.problem.iterations(), Some(e.first_set_up))).collect();
    let mut stages: Vec<[f64; 2]> = seconds.as_chunks().0.to_vec();
    if let Some((peer, outcome)) = peer.as_ref().and_then(|peer| Some((peer, peer.outcome()?))) {
        // cuSPARSE fails or is cut short, so it is given its time for an iteration and ILU(0)'s count.
        let ilu =
            entries.last().and_then(|ilu| ilu.problem.report.as_ref()).filter(|_| machine.device.is_some());
        let iterations = ilu.map_or(outcome.iterations, |report| report.iterations);
        stages[entries.len()][1] *= iterations / outcome.iterations;
        rows.push((&peer.name, iterations.to_string(), None));
    }
    let theirs = stages.get(entries.len()).map(|[refresh, solve]| refresh + solve);
    if [&entries[0], &entries[entries.len() - 1]].iter().all(|entry| entry.problem.has_converged()) {
        let name = peer.as_ref().map(|peer| format!("{}'s ILU(0)", peer.name));
        let [refresh, solve] = stages[0];
        machine.note(
            &format!("CPR refresh + solve to {rtol:e}"),
            refresh + solve,
            name.as_deref().zip(theirs),
            None,
        );
    }

    let mut table = Table::default();
    let heads =
        ["", "iterations", "first set-up", "refresh", "solve", "both", "speed-up", "with the values", ""];
    table.push(heads.map(String::from).into());
    for (k, ((name, iterations, first), [refresh, solve])) in rows.into_iter().zip(stages).enumerate() {
        let over = |extra: f64| theirs.map(|theirs| (theirs + extra) / (refresh + solve + extra));
        let verdict = target(machine, system, rtol).filter(|_| k == 0).map(|target| target.judge(over(0.0)));
        let mut row = vec![name.into(), iterations, cell(first, duration)];
        row.extend([refresh, solve, refresh + solve].map(duration));
        row.extend([cell(over(0.0), times), cell(over(upload), times), verdict.unwrap_or_default()]);
        table.push(row);
    }
    Ok(table)
}

fn target(machine: &Machine, system: &System, rtol: f64) -> Option<Target> {
    let (norne, large) = (system.name.starts_with("norne"), system.pattern.block_rows() >= 1_000_000);
    match machine.device {
        Some(_) => (norne || large).then_some(Target::Speedup(10.0)),
        None => {
            (norne && machine.is_serial()).then_some(Target::Speedup(if rtol < 1e-4 { 8.0 } else { 5.0 }))
        }
    }
}
