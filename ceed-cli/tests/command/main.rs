//! Runs the `ceed` binary as a user would.

mod backends;
mod conformance;
mod failures;
mod info;
#[cfg(target_os = "linux")]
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
