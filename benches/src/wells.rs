//! The benchmark of wells: what eliminating them adds to a solve on the same matrix.

use anyhow::Result;
use ceed::io::reservoir::{BlockSystem, Reservoir};
use ceed::{BlockPattern, Ilu0, LinearOperator, Solver, WellSet};

use crate::machine::Machine;
use crate::table::{Table, Target, duration};
use crate::timing::{alone, forced_solve, further_iteration, per_call};

/// The iterations of the two solves whose difference is timed.
const ITERATIONS: [usize; 2] = [2, 22];
const PERFORATIONS: usize = 50;
const SEGMENTS: usize = 100;

/// The arguments of `ceed-bench wells`.
#[derive(clap::Args)]
pub struct Options {
    /// The cells of the generated reservoir
    #[arg(long, default_value = "60x220x85", value_name = "NXxNYxNZ")]
    grid: Reservoir,
    /// The standard wells, of 50 perforations each
    #[arg(long, default_value = "200", value_name = "N")]
    standard: usize,
    /// The multisegment wells, of 100 segments each
    #[arg(long, default_value = "50", value_name = "N")]
    multisegment: usize,
}

/// Times the solve with and without the wells' operator, then the wells alone, and prints the table.
pub fn run(machine: &Machine, options: &Options) -> Result<()> {
    let (&Options { grid, standard, multisegment }, rounds) = (options, machine.rounds());
    let system =
        grid.standard_wells(standard, PERFORATIONS).multisegment_wells(multisegment, SEGMENTS).generate()?;
    let (ceed, pattern) = (&machine.ceed, BlockPattern::new(3, &system.row_offsets, &system.columns)?);
    println!(
        "\nreservoir:{grid}: {} cells, {standard} standard wells of {PERFORATIONS} perforations, \
         {multisegment} multisegment wells of {SEGMENTS} segments",
        pattern.block_rows()
    );
    let a = ceed.matrix(&pattern, &system.values)?;
    let (ilu, b, mut x) = (Ilu0::new(&a)?, ceed.vector_from(&system.rhs)?, ceed.vector(system.rhs.len())?);
    let sets = [collect(&system, 0)?, collect(&system, 1)?];
    let mut wells = ceed.wells(&sets[0])?;

    let with_wells = wells.eliminated_from(&a)?;
    let operators: [&dyn LinearOperator; 2] = [&a, &with_wells];
    let mut solvers = [Solver::bicgstab(), Solver::bicgstab()];
    let iteration = further_iteration(2, rounds, ITERATIONS, |k, iterations| {
        forced_solve(&mut solvers[k], iterations, (operators[k], &ilu), &b, &mut x)
    })?;
    let replayed = with_wells.recordable().is_some();

    let time = |call: &mut dyn FnMut() -> ceed::Result<()>| {
        alone(rounds, |calls| Ok(per_call(calls, || ceed.synchronize(), &mut *call)?))
    };
    let apply = time(&mut || wells.subtract(&b, &mut x))?;
    let collecting = alone(rounds, |calls| per_call(calls, || Ok(()), || collect(&system, 0).map(drop)))?;
    let new_values = time(&mut || wells.replace(&sets[0]))?;
    let mut shut = false;
    let new_structure = time(&mut || {
        shut = !shut;
        wells.replace(&sets[usize::from(shut)])
    })?;

    let judged = machine.device.is_some() && pattern.block_rows() >= 1_000_000;
    let verdict = judged.then(|| Target::Under(1.05).judge(Some(iteration[1] / iteration[0])));
    let mut table = Table::default();
    table.push(["", "time", "iterations on A", "target"].map(String::from).into());
    for (label, seconds, verdict) in [
        ("iteration on A", iteration[0], None),
        ("iteration with the wells", iteration[1], verdict),
        ("wells' apply (two an iteration)", apply, None),
        ("collecting the set on the host", collecting, None),
        ("replace, new values", new_values, None),
        ("replace, a well shut or opened", new_structure, None),
    ] {
        machine.note(label, seconds, None, None);
        let ratio = format!("{:.3}", seconds / iteration[0]);
        table.push(vec![label.into(), duration(seconds), ratio, verdict.unwrap_or_default()]);
    }
    print!("{table}");
    if machine.device.is_some() {
        let answer = if replayed { "yes, so no vector crosses to the host" } else { "NO" };
        println!("  the operator with the wells can be replayed on the device: {answer}");
    }
    Ok(())
}

/// All wells but the first `shut` ones.
fn collect(system: &BlockSystem, shut: usize) -> Result<WellSet> {
    let mut set = WellSet::new(system.row_offsets.len() - 1, system.block_size)?;
    for well in system.wells.iter().skip(shut) {
        well.add_to(&mut set)?;
    }
    Ok(set)
}
