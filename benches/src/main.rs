//! Times `ceed` beside its peers, in one run, and judges the figures against their targets.

mod all;
mod block_jacobi;
mod cuda;
mod files;
mod floor;
mod formats;
mod interfaces;
mod least_squares;
mod machine;
mod multigrid;
mod operator;
mod peer;
mod probe;
#[cfg(feature = "mpi")]
mod ranks;
mod restriction;
mod solve;
mod system;
mod table;
mod timing;
mod wells;

use std::process::ExitCode;

use anyhow::{Result, bail};
use ceed::Scalar;
use clap::Parser;

use machine::{Machine, Settings};

/// Times ceed beside its peers. Build it with --release.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    task: Task,
    #[command(flatten)]
    settings: Settings,
}

#[derive(clap::Subcommand)]
enum Task {
    /// Every benchmark on generated inputs of three sizes, sorted by the gap to the peer or the floor
    All(all::Options),
    #[command(flatten)]
    One(Benchmark),
    /// BiCGStab with ILU(0) on each MPI rank's rows, beside PETSc on as many ranks
    #[cfg(feature = "mpi")]
    Ranks(ranks::Options),
    /// The process that `solve` starts as its GPU peer
    #[command(hide = true)]
    CusparsePeer { device: usize },
}

#[derive(Parser)]
enum Benchmark {
    /// BiCGStab with block ILU(0), beside cuSPARSE + cuBLAS on a GPU and PETSc on a CPU
    Solve(solve::Options),
    /// Refresh plus solve with CPR, beside the same peers' ILU(0)
    Cpr(multigrid::cpr::Options),
    /// First set-up plus CG with AMG, beside hypre's BoomerAMG on a CPU
    Amg(multigrid::amg::Options),
    /// Element restrictions on a cube of hexahedra, beside the libCEED that is built in $LIBCEED_DIR
    Restriction(restriction::Options),
    /// The matrix-free operators of CEED's benchmark problems, beside the same libCEED
    Operator(operator::Options),
    /// Variable block Jacobi, beside PETSc's vpbjacobi
    BlockJacobi(block_jacobi::Options),
    /// What eliminated wells add to an iteration of BiCGStab with block ILU(0)
    Wells(wells::Options),
    /// The conversion of a Jacobian of cells to CRS, beside Ceres on the host
    Crs(least_squares::crs::Options),
    /// CG on the Schur complement of a bundle adjustment, beside Ceres' ITERATIVE_SCHUR
    Schur(least_squares::schur::Options),
    /// Reading a Matrix Market file and sorting it into blocks, beside SciPy
    Files(files::Options),
    /// Reading PETSc, BAL and Gmsh files, beside NumPy
    Formats(formats::Options),
    /// A start, a set-up, a product and a Newton step through Rust, the command, C and Python
    Interfaces(interfaces::Options),
}

impl Benchmark {
    fn run(&self, machine: &Machine) -> Result<()> {
        match self {
            Self::Wells(_) | Self::Crs(_) | Self::Files(_) | Self::Formats(_) | Self::Interfaces(_)
                if machine.settings.f32 =>
            {
                bail!("this benchmark runs in f64 only")
            }
            _ if machine.settings.f32 => self.run_in::<f32>(machine),
            _ => self.run_in::<f64>(machine),
        }
    }

    fn run_in<T: Scalar>(&self, machine: &Machine) -> Result<()> {
        match self {
            Self::Solve(options) => solve::run::<T>(machine, options),
            Self::Cpr(options) => multigrid::cpr::run::<T>(machine, options),
            Self::Amg(options) => multigrid::amg::run::<T>(machine, options),
            Self::Restriction(options) => restriction::run::<T>(machine, options),
            Self::Operator(options) => operator::run::<T>(machine, options),
            Self::BlockJacobi(options) => block_jacobi::run::<T>(machine, options),
            Self::Wells(options) => wells::run(machine, options),
            Self::Crs(options) => least_squares::crs::run(machine, options),
            Self::Schur(options) => least_squares::schur::run::<T>(machine, options),
            Self::Files(options) => files::run(machine, options),
            Self::Formats(options) => formats::run(machine, options),
            Self::Interfaces(options) => interfaces::run(machine, options),
        }
    }
}

fn main() -> ExitCode {
    let Arguments { task, settings } = Arguments::parse();
    let result = match task {
        Task::All(options) => all::run(&settings, &options),
        Task::One(benchmark) => Machine::open(&settings).and_then(|machine| benchmark.run(&machine)),
        #[cfg(feature = "mpi")]
        Task::Ranks(options) => ranks::run(&settings, &options),
        Task::CusparsePeer { device } => solve::cusparse::serve(device),
    };
    result
        .inspect_err(|error| eprintln!("error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
