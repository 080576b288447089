//! The installed C package, as programs in C, C++ and Fortran use it.

#[cfg(feature = "mpi")]
#[path = "../../../../tests/mpi/mpirun.rs"]
mod mpirun;
mod package;
mod programs;
mod support;
