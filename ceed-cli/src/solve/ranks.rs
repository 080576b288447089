//! `ceed solve` under `mpirun`: rank 0 reads, deals the rows out, and reports.

use std::process::ExitCode;

use ceed::mpi::{SpreadMatrix, SpreadPreconditioner, Team, rsmpi};
use ceed::{Error, LinearOperator, Preconditioner, Vector};

use super::preconditioner::{self, Prepared};
use super::system::System;
use super::{Job, check};
use crate::failure::Failure;
use crate::output::Output;

/// Prints before MPI ends, since `mpirun` kills all ranks once one has exited with an error.
pub fn run(mut job: Job<'_>, print: impl FnOnce(Output) -> ExitCode) -> ExitCode {
    let (universe, _) =
        rsmpi::initialize_with_threading(rsmpi::Threading::Funneled).expect("MPI is started once");
    let team = Team::new(&universe.world()).expect("MPI is running");
    job.summary.ranks = team.size();
    if team.size() == 1 {
        return print(job.run());
    }
    let outcome = job.run_on(&team);
    match together(&team, || outcome).err() {
        failure if team.rank() == 0 => print(job.into_output(failure)),
        failure => ExitCode::from(failure.map_or(0, |failure| failure.status)),
    }
}

/// Like [`Team::together`], and all ranks get the whole of the first failure.
fn together<R>(team: &Team, work: impl FnOnce() -> Result<R, Failure>) -> Result<R, Failure> {
    let mut failure = None;
    let outcome =
        team.together(|| work().map_err(|own| Error::Other(failure.insert(own).message.clone().into())));
    let outcome = outcome.map_err(|error| failure.unwrap_or_else(|| error.into()));
    let own = outcome.as_ref().err().filter(|failure| failure.reason != Failure::ON_RANK);
    let fields = own.map(|Failure { reason, status, message, hint }| (reason, status, message, hint));
    let bytes = serde_json::to_vec(&fields).expect("text and numbers make JSON");
    let parse = |bytes: &Vec<u8>| serde_json::from_slice::<Option<(String, _, _, _)>>(bytes).ok()?;
    match team.all_lists(&bytes)?.iter().find_map(parse) {
        Some((reason, status, message, hint)) => {
            Err(Failure { reason: reason.leak(), status, message, hint })
        }
        None => outcome,
    }
}

struct Spread {
    a: SpreadMatrix,
    values: Vec<f64>,
    pc: SpreadPreconditioner,
}

impl Prepared for Spread {
    fn set_up(&mut self) -> Result<(), Error> {
        self.a.set_values(&self.values)?;
        self.pc.refresh(&self.a)
    }

    fn parts(&self) -> (&dyn LinearOperator, &dyn Preconditioner) {
        (&self.a, &self.pc)
    }

    fn choices(&self) -> (Option<usize>, Vec<usize>) {
        (self.pc.pressure_index(), self.pc.level_sizes())
    }
}

impl Job<'_> {
    fn run_on(&mut self, team: &Team) -> Result<(), Failure> {
        let (options, is_root) = (self.options, team.rank() == 0);
        if options.block_sizes.is_some() {
            return Err(Failure::usage("--block-sizes needs all rows on one rank"));
        }
        together(team, || if is_root { check(options) } else { Ok(()) })?;
        together(team, || crate::plugins::load(&options.plugins))?;
        let ceed = together(team, || Ok(team.open(&options.resource)?))?;
        self.describe(&ceed);
        let system = together(team, || is_root.then(|| self.read()).transpose())?;
        let solved = together(team, || self.solve_on(team, &ceed, system.as_ref()));
        let Some(system) = &system else { return solved.map(drop) };
        let x = solved.map_err(|failure| self.explained(failure, system))?;
        self.conclude(&ceed, system, &x.unwrap_or_default())
    }

    /// Returns x on rank 0.
    fn solve_on(
        &mut self,
        team: &Team,
        ceed: &ceed::Ceed,
        system: Option<&System>,
    ) -> Result<Option<Vec<f64>>, Failure> {
        let options = self.options;
        let analyse = || {
            let (a, values) =
                team.scatter_matrix(ceed, system.map(|system| (&system.pattern, &system.values[..])))?;
            let whole =
                system.map(|system| preconditioner::modes(ceed, system)).transpose()?.unwrap_or_default();
            let scatter = |k: usize| -> Result<Vector, Error> {
                a.partition().scatter(whole.get(k).map(Vector::to_vec).transpose()?.as_deref())
            };
            let modes =
                (0..team.all_lists(&[whole.len()])?[0][0]).map(scatter).collect::<Result<Vec<_>, _>>()?;
            let pc = SpreadPreconditioner::analyse(
                &a,
                &preconditioner::recipe(options, None, &modes),
                options.overlap,
            )?;
            Ok(Spread { a, values, pc })
        };
        let mut spread = self.analyse(ceed, system, analyse)?;
        let partition = spread.a.partition().clone();
        let b = partition.scatter(system.map(|system| &system.rhs[..]))?;
        Ok(partition.gather(&self.repeat(&mut spread, &b, false)?)?)
    }
}
