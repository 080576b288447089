//! A refresh and a solve with ILU(0) on each MPI rank's rows, beside PETSc on the same partition.
//!
//! Idle ranks spin, so each round starts each side anew under `mpirun`.

use std::num::NonZeroUsize;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use bytemuck::{bytes_of, cast_slice};
use ceed::mpi::{SpreadPreconditioner, Team, rsmpi, split_rows};
use ceed::{Recipe, Solver};

use crate::machine::Settings;
use crate::system::System;
use crate::table::{Table, Target, duration, times};
use crate::{peer, timing};

/// Of each start. The first warms up.
const SOLVES: usize = 4;

/// The arguments of `ceed-bench ranks`.
#[derive(clap::Args)]
pub struct Options {
    /// A matrix file, or reservoir:NXxNYxNZ
    #[arg(value_name = "SYSTEM")]
    system: String,
    /// The number of ranks
    #[arg(long, default_value = "2", value_name = "N")]
    ranks: NonZeroUsize,
    /// The relative tolerance
    #[arg(long, default_value = "1e-8", value_name = "X")]
    rtol: f64,
    /// Be one of our ranks
    #[arg(long, hide = true)]
    as_rank: bool,
}

/// Prints a row for each side.
pub fn run(settings: &Settings, options: &Options) -> Result<()> {
    if options.as_rank {
        return be_a_rank(settings, options);
    }
    let folder = tempfile::tempdir()?;
    write_parts(&System::load(&options.system, None)?, options, folder.path())?;
    let petsc = peer::petsc(include_str!("../peers/petsc_ranks.c"), folder.path())?;
    let mut sides = [(); 2].map(|()| Command::new("mpirun"));
    sides.iter_mut().for_each(|side| _ = side.args(["-n", &options.ranks.to_string()]));
    sides[0].arg(std::env::current_exe()?).args(std::env::args_os().skip(1)).arg("--as-rank");
    sides[1].arg(petsc.get_program()).arg(folder.path()).arg(SOLVES.to_string());
    sides[1].env("OMP_NUM_THREADS", "1").env("OPENBLAS_NUM_THREADS", "1");

    let mut outcomes = [[0.0; 2]; 2];
    let medians = timing::interleaved(2, settings.repeat.get(), false, |side, _| {
        let numbers = peer::output(&mut sides[side])?
            .split_whitespace()
            .map(str::parse)
            .collect::<Result<Vec<f64>, _>>()?;
        let solves = numbers.as_chunks::<3>().0.get(1..SOLVES).context("it reported too few solves")?;
        outcomes[side] = [solves[0][1], solves[0][2]];
        Ok(timing::median(solves.iter().map(|solve| solve[0]).collect()))
    });
    let medians = medians.into_iter().collect::<Result<Vec<_>>>()?;

    let mut table = Table::default();
    table.push(["", "refresh and solve", "iterations", "an iteration", "residual"].map(String::from).into());
    for ((name, seconds), [iterations, residual]) in ["ceed", "PETSc"].into_iter().zip(&medians).zip(outcomes)
    {
        let each = duration(seconds / iterations);
        table.push(vec![
            name.into(),
            duration(*seconds),
            iterations.to_string(),
            each,
            format!("{residual:.1e}"),
        ]);
    }
    let speedup = medians[1] / medians[0];
    println!(
        "{table}\n  {} ranks: {}, {}",
        options.ranks,
        times(speedup),
        Target::Speedup(1.5).judge(Some(speedup))
    );
    Ok(())
}

/// Writes the files that the peer's source describes. It numbers the rows rank by rank.
fn write_parts(system: &System, options: &Options, folder: &Path) -> Result<()> {
    let (System { pattern, values, rhs, .. }, size) = (system, system.pattern.block_size());
    let owners = split_rows(pattern, values, options.ranks.get())?;
    let mut order = Vec::from_iter(0..owners.len());
    order.sort_by_key(|&row| owners[row]);
    let mut numbers = vec![0; order.len()];
    order.iter().zip(0_u32..).for_each(|(&row, number)| numbers[row] = number);
    for rank in 0..options.ranks.get() {
        let (mut offsets, mut columns, mut blocks, mut b) =
            (vec![0], Vec::new(), Vec::<f64>::new(), Vec::<f64>::new());
        for &row in order.iter().filter(|&&row| owners[row] as usize == rank) {
            columns
                .extend(pattern.columns()[pattern.row(row)].iter().map(|&column| numbers[column as usize]));
            blocks.extend(pattern.row(row).flat_map(|k| &values[k * size * size..][..size * size]));
            b.extend(&rhs[row * size..][..size]);
            offsets.push(columns.len() as u32);
        }
        let sizes = [size, offsets.len() - 1, columns.len()].map(|count| count as u32);
        let parts = [
            bytes_of(&sizes),
            bytes_of(&options.rtol),
            cast_slice(&offsets),
            cast_slice(&columns),
            cast_slice(&blocks),
            cast_slice(&b),
        ];
        std::fs::write(folder.join(rank.to_string()), parts.concat())?;
    }
    Ok(())
}

/// Prints what the peer does.
fn be_a_rank(settings: &Settings, options: &Options) -> Result<()> {
    let universe = rsmpi::initialize().context("MPI has been started already")?;
    let team = Team::new(&universe.world())?;
    let ceed = team.open(&settings.resource)?;
    let load = || System::load(&options.system, None).map_err(|error| ceed::Error::Other(error.into()));
    let system = team.together(|| (team.rank() == 0).then(load).transpose())?;
    let (a, _) =
        team.scatter_matrix(&ceed, system.as_ref().map(|system| (&system.pattern, &system.values[..])))?;
    let b = a.partition().scatter(system.as_ref().map(|system| &system.rhs[..]))?;
    let mut ilu = SpreadPreconditioner::analyse(&a, &Recipe::default(), 0)?;
    let mut solver = Solver::bicgstab().rtol(options.rtol);
    for _ in 0..SOLVES {
        // Making x is collective, so the ranks start together.
        let (mut x, start) = (a.partition().vector()?, Instant::now());
        ilu.refresh(&a)?;
        let report = solver.solve(&a, &ilu, &b, &mut x)?;
        if team.rank() == 0 {
            println!(
                "{:e} {} {:e}",
                start.elapsed().as_secs_f64(),
                report.iterations,
                report.relative_residual
            );
        }
    }
    Ok(())
}
