//! Matrices, wells and matrix-free operators that are spread over the ranks of an MPI communicator, for the
//! usual [`Solver`](ceed_core::Solver).
//!
//! A [`Team`] is the ranks, and a [`Partition`] says which of a rank's rows it owns. Every call here is
//! *collective* unless it only returns a field: all ranks make it, in the same order. If it fails on one, it
//! fails on all.
#![cfg(feature = "mpi")]

mod border;
mod directory;
mod extension;
mod halo;
mod link;
mod matrix;
mod operator;
mod overlap;
mod partition;
mod preconditioner;
mod pressure;
mod route;
mod scatter;
mod split;
mod team;
mod wells;

use ceed_core::{Error, Result};
pub use matrix::SpreadMatrix;
/// The bindings that a [`Team`] takes its communicator from.
pub use mpi as rsmpi;
pub use operator::SpreadOperator;
pub use partition::Partition;
pub use preconditioner::SpreadPreconditioner;
pub use split::{split_elements, split_rows};
pub use team::Team;
pub use wells::SpreadWells;

fn invalid(what: &'static str, cause: impl Into<String>) -> Error {
    Error::Invalid { what, cause: cause.into() }
}

fn check_length(what: &'static str, found: usize, expected: usize) -> Result<()> {
    if found == expected { Ok(()) } else { Err(Error::Length { what, expected, found }) }
}
