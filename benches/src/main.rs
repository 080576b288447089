//! Times `ceed` beside its peers, in one run, and judges the figures against their targets.

mod block_jacobi;
mod cuda;
mod floor;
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

use clap::Parser;

/// Times ceed beside its peers. Build it with --release.
#[derive(Parser)]
#[command(version)]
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
    /// A refresh and a solve through Rust, the installed C package and Python
    Interfaces(interfaces::Options),
    /// BiCGStab with ILU(0) on each MPI rank's rows, beside PETSc on as many ranks
    #[cfg(feature = "mpi")]
    Ranks(ranks::Options),
    /// The process that `solve` starts as its GPU peer
    #[command(hide = true)]
    CusparsePeer { device: usize },
}

fn main() -> ExitCode {
    let result = match Benchmark::parse() {
        Benchmark::Solve(options) => solve::run(&options),
        Benchmark::Cpr(options) => multigrid::cpr::run(&options),
        Benchmark::Amg(options) => multigrid::amg::run(&options),
        Benchmark::Restriction(options) => restriction::run(&options),
        Benchmark::Operator(options) => operator::run(&options),
        Benchmark::BlockJacobi(options) => block_jacobi::run(&options),
        Benchmark::Wells(options) => wells::run(&options),
        Benchmark::Crs(options) => least_squares::crs::run(&options),
        Benchmark::Schur(options) => least_squares::schur::run(&options),
        Benchmark::Interfaces(options) => interfaces::run(&options),
        #[cfg(feature = "mpi")]
        Benchmark::Ranks(options) => ranks::run(&options),
        Benchmark::CusparsePeer { device } => solve::cusparse::serve(device),
    };
    result
        .inspect_err(|error| eprintln!("error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
