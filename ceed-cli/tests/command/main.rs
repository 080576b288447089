//! Runs the `ceed` binary as a user would.

mod backends;
mod conformance;
#[path = "../../../tests/support/data.rs"]
mod data;
mod failures;
mod info;
// MPI itself needs more than these limits allow.
#[cfg(all(target_os = "linux", not(feature = "mpi")))]
mod limits;
#[path = "../../../ceed-io/tests/io/listed.rs"]
mod listed;
mod multigrid;
mod plugins;
#[cfg(feature = "mpi")]
mod ranks;
mod real_data;
mod solve;
mod support;
