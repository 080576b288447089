//! Systems that are spread over MPI ranks, against the same systems whole. Each test starts itself under
//! `mpirun`, on the resource `auto`.

#[path = "../support/data.rs"]
mod data;
mod failures;
mod launch;
mod matrices;
mod operators;
mod real_data;
mod simulator;
mod wells;

use ceed_backend_emulator as _;
