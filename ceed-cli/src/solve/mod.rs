//! `ceed solve`: reads a system, solves it and times each stage.

mod out;
mod preconditioner;
#[cfg(feature = "mpi")]
mod ranks;
mod summary;
mod system;

use std::ops::ControlFlow;
use std::process::ExitCode;
use std::time::Instant;

use ceed::{Ceed, Error, Method, PreconditionerKind as Pc, Reason, Report, Solver, Vector};

use crate::arguments::Solve;
use crate::failure::Failure;
use crate::output::Output;
use crate::progress::Progress;
use crate::source::Source;
use preconditioner::{Prepared, Whole};
pub use summary::Summary;
use system::System;

/// A monitor makes a GPU wait at every iteration. With fewer values than this, that would show in
/// the time, and the solve is too short to need watching.
const MONITORED_GPU_VALUES: usize = 1 << 24;

/// Solves the system that `options` describes, and has `print` show the result.
pub fn run(options: &Solve, progress: Progress, print: impl FnOnce(Output) -> ExitCode) -> ExitCode {
    let (solver, pc) = (Some(options.solver.to_string()), Some(options.pc.to_string()));
    let job = Job { options, progress, summary: Summary { solver, pc, ranks: 1, ..Summary::default() } };
    #[cfg(feature = "mpi")]
    return ranks::run(job, print);
    #[cfg(not(feature = "mpi"))]
    print(job.run())
}

struct Job<'a> {
    options: &'a Solve,
    progress: Progress,
    summary: Summary,
}

impl Job<'_> {
    fn run(mut self) -> Output {
        let failure = self.solve().err();
        self.into_output(failure)
    }

    /// This also clears the line of progress.
    fn into_output(self, failure: Option<Failure>) -> Output {
        self.summary.into_output(failure)
    }

    fn solve(&mut self) -> Result<(), Failure> {
        let options = self.options;
        check(options)?;
        let loaded = crate::plugins::load(&options.plugins)?;
        let ceed = Ceed::new(&options.resource)?;
        if let Some(first) =
            loaded.first().filter(|_| options.resource == "auto" && !loaded.contains(&ceed.resource()))
        {
            eprintln!("hint: this runs on {}; for the plugin, give --resource {first}", ceed.resource());
        }
        self.describe(&ceed);
        let system = self.read()?;
        let b = ceed.vector_from(&system.rhs)?;
        let watches = ceed.resource().starts_with("/cpu") || system.values.len() >= MONITORED_GPU_VALUES;
        let whole = self.analyse(&ceed, Some(&system), || Whole::new(&ceed, &system, options));
        let x = whole.and_then(|mut whole| self.repeat(&mut whole, &b, watches));
        let x = x.map_err(|failure| self.explained(failure, &system))?;
        self.conclude(&ceed, &system, &x.read()?)
    }

    fn describe(&mut self, ceed: &Ceed) {
        (self.summary.resource, self.summary.device) = (Some(ceed.resource().into()), Some(ceed.device()));
    }

    fn explained(&self, failure: Failure, system: &System) -> Failure {
        match failure.is_singular() {
            true => {
                failure.hint(system.first_non_finite().unwrap_or_else(|| singular_hint(self.options).into()))
            }
            false => failure,
        }
    }

    /// Writes x, and makes a failure of a solve that has not converged.
    fn conclude(&mut self, ceed: &Ceed, system: &System, x: &[f64]) -> Result<(), Failure> {
        let options = self.options;
        self.summary.peak_bytes = Some(ceed.memory().peak_bytes);
        if let Some(path) = &options.out {
            // The line is cleared first, since `path` may be the terminal.
            self.progress = Progress::new(false);
            ceed::io::write_vector(path, x)?;
        }
        match &self.summary.report {
            Some(report) if !report.converged() => {
                let hint =
                    system.first_non_finite().or_else(|| convergence_hint(options, report).map(String::from));
                Err(Failure { hint, ..Failure::not_converged(report) })
            }
            _ => Ok(()),
        }
    }

    fn read(&mut self) -> Result<System, Failure> {
        let start = Instant::now();
        let source = Source::load(&self.options.input, &self.progress)?;
        (self.summary.rows, self.summary.block_size) = (Some(source.shape.0), Some(source.block_size));
        self.summary.rhs = Some(match (&self.options.rhs, &source.rhs) {
            (Some(path), _) => path.display().to_string(),
            (None, Some(_)) => "generated".into(),
            (None, None) => "A·1".into(),
        });
        let system = System::new(source, self.options)?;
        self.summary.block_size = Some(system.pattern.block_size());
        self.summary.read_seconds = Some(start.elapsed().as_secs_f64());
        Ok(system)
    }

    /// Times the work that is done once for a pattern. A multigrid chooses its levels from the values, so that
    /// includes a first set-up.
    fn analyse<P: Prepared>(
        &mut self,
        ceed: &Ceed,
        system: Option<&System>,
        make: impl FnOnce() -> Result<P, Error>,
    ) -> Result<P, Failure> {
        let Self { options, progress, summary } = self;
        progress.begin("analysing");
        summary.pressure = options.pressure_index.map(|index| (index, false));
        let (prepared, seconds) = timed(ceed, || {
            let mut prepared = make()?;
            if matches!(options.pc, Pc::Amg | Pc::Cpr) {
                let outcome = prepared.set_up();
                let (pressure, levels) = prepared.choices();
                summary.pressure = pressure.map(|index| (index, options.pressure_index.is_none()));
                outcome.map_err(|error| preconditioner::refusal(error, system))?;
                summary.levels = Some(levels);
            }
            Ok::<_, Failure>(prepared)
        })?;
        summary.analyse_seconds = Some(seconds);
        Ok(prepared)
    }

    /// Refreshes and solves as often as asked. Not converging is no error here.
    fn repeat(&mut self, prepared: &mut impl Prepared, b: &Vector, watches: bool) -> Result<Vector, Failure> {
        let Self { options, progress, summary } = self;
        let (ceed, mut x, mut solver) = (b.ceed(), b.zeros_like()?, solver(options));
        for repeat in 1..=options.repeat.get() {
            let first = repeat == 1;
            progress.begin(if first {
                "setting up".into()
            } else {
                format!("repeat {repeat} of {}", options.repeat)
            });
            let ((), seconds) = timed(ceed, || prepared.set_up())?;
            summary.setup_seconds.push(seconds);

            x.fill(0.0)?;
            if first {
                progress.begin("solving");
            }
            let (a, pc) = prepared.parts();
            let (report, seconds) = timed(ceed, || {
                let outcome = if first && watches && progress.is_shown() {
                    solver.solve_monitored(a, pc, b, &mut x, |state| {
                        progress.iteration(state);
                        ControlFlow::Continue(())
                    })
                } else {
                    solver.solve(a, pc, b, &mut x)
                };
                match outcome {
                    Err(Error::NotConverged(report)) => Ok(*report),
                    other => other,
                }
            })?;
            summary.solve_seconds.push(seconds);
            summary.report = Some(report);
        }
        Ok(x)
    }
}

/// The checks that need no input, made before any long work.
fn check(options: &Solve) -> Result<(), Failure> {
    preconditioner::check(options)?;
    let files = [&options.rhs, &options.block_sizes, &options.coordinates];
    let inputs = [&options.input.matrix].into_iter().chain(files.into_iter().flatten());
    options.out.as_ref().map_or(Ok(()), |path| out::check(path, inputs.map(AsRef::as_ref)))
}

fn solver(options: &Solve) -> Solver {
    Solver::new(options.solver).rtol(options.rtol).atol(options.atol).max_iterations(options.max_iterations)
}

/// The result of `work` and its seconds, what it left queued on the backend included.
fn timed<R, E: From<Error>>(ceed: &Ceed, work: impl FnOnce() -> Result<R, E>) -> Result<(R, f64), E> {
    ceed.synchronize()?;
    let start = Instant::now();
    let result = work()?;
    ceed.synchronize()?;
    Ok((result, start.elapsed().as_secs_f64()))
}

fn singular_hint(options: &Solve) -> &'static str {
    match options.pc {
        Pc::Jacobi => {
            "point Jacobi divides by the diagonal; try --pc block-jacobi with a --block-size, or --pc none"
        }
        Pc::Amg => "multigrid needs every diagonal block; try a larger --block-size, or --pc none",
        _ if options.block_sizes.is_some() => {
            "pivoting stays inside a block; try larger --block-sizes, or --pc none"
        }
        _ => "pivoting stays inside a block; try a larger --block-size, or --pc none",
    }
}

fn convergence_hint(options: &Solve, report: &Report) -> Option<&'static str> {
    match (options.solver, report.reason) {
        (Method::Cg, _) if options.pc == Pc::Cpr => Some("CPR is not symmetric; try --solver bicgstab"),
        (_, Reason::IterationLimit | Reason::Divergence) if options.pc == Pc::Cpr => {
            Some("CPR needs the right --pressure-index, with the pressure in the same unit in every cell")
        }
        (Method::Cg, Reason::Breakdown | Reason::Divergence) => {
            Some("CG needs a symmetric definite matrix and preconditioner; try --solver bicgstab")
        }
        (Method::Bicgstab, Reason::Breakdown | Reason::Divergence) => Some("try --solver gmres"),
        (Method::Gmres { .. }, Reason::Stagnation) => {
            Some("try a larger --rtol, another --pc or --solver bicgstab")
        }
        (_, Reason::Stagnation) => Some("rounding allows no smaller residual; try a larger --rtol"),
        _ => None,
    }
}
