//! The installed C package, as programs in C, C++ and Fortran use it.

mod package;
mod programs;
mod support;
