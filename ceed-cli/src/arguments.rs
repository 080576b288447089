//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use ceed::{Method, Named, PreconditionerKind, RowOrder};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{ArgAction, Args, Parser, Subcommand};

/// Solves block-sparse linear systems on a CPU or a GPU.
#[derive(Parser)]
#[command(name = "ceed", version, after_help = AFTER_HELP)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Print one JSON value, also on failure
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
    /// Log the library's events to standard error; twice for more
    #[arg(short, long, global = true, action = ArgAction::Count, display_order = 101)]
    pub verbose: u8,
}

const AFTER_HELP: &str = "\
Try: ceed solve reservoir:60x220x85 --rtol 1e-2

Exit status: 0 success; 1 not converged, a singular block or a failed case; 2 bad input, usage, resource or plugin.";

/// What to do.
#[derive(Subcommand)]
pub enum Command {
    /// List each resource, with its device or why it is unavailable
    Backends(Plugins),
    /// Run the cases that every backend must pass
    Conformance(Conformance),
    /// Describe a matrix
    Info(Input),
    /// Solve A x = b, starting from x = 0
    #[command(after_help = AFTER_HELP, allow_negative_numbers = true)]
    Solve(Solve),
}

/// The plugins to load, besides those of `CEED_PLUGIN_PATH`.
#[derive(Args)]
pub struct Plugins {
    /// Load the backends in this shared library; may be repeated
    #[arg(long = "plugin", value_name = "FILE")]
    pub files: Vec<PathBuf>,
}

/// The arguments of `ceed conformance`.
#[derive(Args)]
pub struct Conformance {
    /// The backend [default: those of the --plugin files, else every available one]
    #[arg(long, value_name = "R")]
    pub resource: Option<String>,
    #[command(flatten)]
    pub plugins: Plugins,
    /// Run only the cases whose GROUP::CASE contains this
    #[arg(long, value_name = "TEXT")]
    pub filter: Option<String>,
}

/// Where a matrix comes from.
#[derive(Args)]
pub struct Input {
    /// A Matrix Market or PETSc binary file, plain or gzipped; or reservoir:NXxNYxNZ to generate one
    pub matrix: PathBuf,
    /// The rows and columns of a block [default: the matrix's own]
    #[arg(long, value_name = "N", value_parser = positive)]
    pub block_size: Option<NonZeroUsize>,
    /// The seed of a generated system [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

/// The arguments of `ceed solve`.
#[derive(Args)]
pub struct Solve {
    /// The right-hand side [default: A·1, or a generated system's own]
    #[arg(long, value_name = "FILE")]
    pub rhs: Option<PathBuf>,
    /// The backend, such as /gpu/cuda or /cpu/self:threads=2; see `ceed backends`
    #[arg(long, value_name = "R", default_value = "auto")]
    pub resource: String,
    #[command(flatten)]
    pub plugins: Plugins,
    /// The Krylov method
    #[arg(long, value_parser = named::<Method>(&[]), default_value_t = Method::Bicgstab)]
    pub solver: Method,
    /// The preconditioner
    #[arg(long, value_parser = named::<PreconditionerKind>(&[]), default_value_t)]
    pub pc: PreconditionerKind,
    #[command(flatten)]
    pub input: Input,
    /// The size of each diagonal block for --pc block-jacobi, separated by white space
    #[arg(long, value_name = "FILE")]
    pub block_sizes: Option<PathBuf>,
    /// Which unknown of a block is the pressure for --pc cpr, from 0 [default: found from the values]
    #[arg(long, value_name = "N")]
    pub pressure_index: Option<usize>,
    /// The nodes' coordinates, one for each row, from which --pc amg takes the rigid-body modes
    #[arg(long, value_name = "FILE")]
    pub coordinates: Option<PathBuf>,
    /// The order of ILU(0)'s elimination, also within --pc cpr [default: natural]
    #[arg(long, value_parser = named::<RowOrder>(&["multicolor"]))]
    pub ordering: Option<RowOrder>,
    /// Under mpirun, the layers of its neighbours' rows that each rank's --pc ilu0, amg or cpr takes in
    #[cfg(feature = "mpi")]
    #[arg(long, value_name = "N", default_value = "0")]
    pub overlap: usize,
    /// Stop once ‖b − Ax‖ ≤ X·‖b‖
    #[arg(long, value_name = "X", default_value = "1e-8", value_parser = tolerance, allow_hyphen_values = true)]
    pub rtol: f64,
    /// Stop once ‖b − Ax‖ ≤ X
    #[arg(long, value_name = "X", default_value = "0", value_parser = tolerance, allow_hyphen_values = true)]
    pub atol: f64,
    /// Give up after N iterations
    #[arg(long, value_name = "N", default_value = "10000")]
    pub max_iterations: usize,
    /// Refresh and solve N times, and report the median times
    #[arg(long, value_name = "N", default_value = "1", value_parser = repeats)]
    pub repeat: NonZeroUsize,
    /// Write x as a Matrix Market array, converged or not
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
}

/// Takes the library's names for a choice, and lists them in the help.
fn named<N: Named + Send + Sync>(aliases: &'static [&'static str]) -> impl TypedValueParser<Value = N> {
    let names = N::NAMES.iter().map(|&(name, _)| PossibleValue::new(name));
    let aliases = aliases.iter().map(|&alias| PossibleValue::new(alias).hide(true));
    PossibleValuesParser::new(names.chain(aliases)).try_map(|name| name.parse::<N>())
}

fn positive(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "expected a whole number, at least 1")
}

/// The times of every repeat are kept.
fn repeats(text: &str) -> Result<NonZeroUsize, &'static str> {
    let count = positive(text).ok().filter(|count| count.get() <= 1_000_000);
    count.ok_or("expected a whole number, at least 1 and at most 1000000")
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number| (0.0..f64::INFINITY).contains(number));
    number.ok_or("expected a finite number, at least 0, such as 1e-6")
}
