//! First set-up plus CG with AMG, beside hypre's BoomerAMG on one CPU thread.

use anyhow::{Context, Result};
use ceed::{Amg, BlockJacobi, Ilu0, Preconditioner, Scalar, Solver};

use super::{Problem, timed};
use crate::machine::Machine;
use crate::solve::{self, Contender, Operation, Peer};
use crate::system::{self, System};
use crate::table::{Table, Target, cell, duration, times};
use crate::timing::{alone, interleaved};

/// With its defaults, BoomerAMG is slower than Jacobi on these problems.
const BOOMER_AMG: &str = "-hypre -ksp_type cg -ksp_pc_side left -pc_type hypre -pc_hypre_boomeramg_coarsen_type HMIS \
    -pc_hypre_boomeramg_interp_type ext+i -pc_hypre_boomeramg_P_max 4 -pc_hypre_boomeramg_agg_nl 1 \
    -pc_hypre_boomeramg_strong_threshold 0.25 -pc_hypre_boomeramg_relax_type_down l1-Gauss-Seidel \
    -pc_hypre_boomeramg_relax_type_up backward-l1-Gauss-Seidel -pc_hypre_boomeramg_no_CF";

/// The arguments of `ceed-bench amg`.
#[derive(clap::Args)]
pub struct Options {
    #[arg(required = true, value_name = "SYSTEM", help = system::HELP)]
    systems: Vec<String>,
    /// Also time CG with Jacobi and with ILU(0)
    #[arg(long)]
    one_level: bool,
}

/// Prints one table for all systems.
pub fn run<T: Scalar>(machine: &Machine, options: &Options) -> Result<()> {
    let (ceed, rounds, rtol) = (&machine.ceed, machine.rounds(), T::DEFAULT_RTOL);
    let peer = |system: &System| {
        Peer::start(solve::peer_command(machine)?.args(BOOMER_AMG.split_whitespace()), system, rtol)
    };

    let mut table = Table::default();
    let heads =
        ["", "", "iterations", "first set-up", "refresh", "solve", "set-up and solve", "speed-up", ""];
    table.push(heads.map(String::from).into());
    for source in &options.systems {
        let system = System::load(source, None)?;
        let mut problem = Problem::<T>::new(ceed, &system, Solver::cg().rtol(rtol))?;
        let mut peer = machine.is_serial().then(|| machine.peer(|| peer(&system))).flatten();
        for name in ["AMG", "Jacobi", "ILU(0)"].into_iter().take(if options.one_level { 3 } else { 1 }) {
            let (mut made, mut peer) = (None::<Box<dyn Preconditioner<T>>>, peer.take());
            let seconds = interleaved(2 + 2 * peer.iter().len(), rounds, false, |k, _| match k {
                0 => {
                    made = None;
                    timed(ceed, || {
                        made = Some(match name {
                            "AMG" => Box::new(Amg::new(&problem.a)?),
                            "Jacobi" => Box::new(BlockJacobi::new(&problem.a)?),
                            _ => Box::new(Ilu0::new(&problem.a)?),
                        });
                        Ok(())
                    })
                }
                1 => problem.solve(made.as_deref().context("its set-up failed")?),
                _ => peer.as_mut().context("no peer")?.time([Operation::SetUp, Operation::Solve][k % 2], 1),
            });
            let seconds = seconds.into_iter().collect::<Result<Vec<_>>>()?;
            let mut made = made.context("it was set up")?;
            let refresh = alone(rounds, |_| timed(ceed, || made.refresh(&problem.a)))?;

            let speedup = peer.as_ref().map(|_| (seconds[2] + seconds[3]) / (seconds[0] + seconds[1]));
            let outcome =
                peer.as_ref().and_then(|peer| peer.outcome()).filter(|outcome| outcome.shortfall.is_none());
            let theirs = outcome.map(|_| ("BoomerAMG", seconds[2] + seconds[3]));
            if problem.has_converged() {
                machine.note(
                    &format!("{name} set-up + solve to {rtol:e}"),
                    seconds[0] + seconds[1],
                    theirs,
                    None,
                );
            }
            machine.note(&format!("{name} set-up"), seconds[0], None, None);
            machine.note(
                &format!("{name} refresh"),
                refresh,
                None,
                Some(size_of::<T>() * system.values.len()),
            );
            let judged = speedup
                .filter(|_| source.starts_with("poisson:"))
                .map(|_| Target::Speedup(2.0).judge(speedup));
            let mut row = vec![system.name.clone(), name.into(), problem.iterations()];
            row.extend([seconds[0], refresh, seconds[1], seconds[0] + seconds[1]].map(duration));
            row.extend([cell(speedup, times), judged.unwrap_or_default()]);
            table.push(row);
            if let Some(outcome) = peer.and_then(|peer| peer.outcome()) {
                let iterations = outcome.shortfall.unwrap_or(outcome.iterations.to_string());
                let times = [Some(seconds[2]), None, Some(seconds[3]), Some(seconds[2] + seconds[3])];
                let row = [String::new(), "BoomerAMG".into(), iterations].into_iter();
                table.push(row.chain(times.map(|seconds| cell(seconds, duration))).collect());
            }
        }
    }
    print!("\n{table}");
    Ok(())
}
