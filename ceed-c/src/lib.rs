//! `libceedrs`, the C interface of `ceed`. cbindgen makes `include/ceedrs.h` from these modules, comments included.
//!
//! Each function is a [`guard`](status::guard) around the checks in [`arguments`] and one call to `ceed_handles`.
//!
//! # Safety
//! All functions share one contract. A pointer is null, or valid for its type and count throughout the call. A
//! string ends in a zero, and a handle comes from this library and has not been destroyed.
#![allow(clippy::missing_safety_doc, clippy::undocumented_unsafe_blocks, reason = "stated once, above")]

#[macro_use]
mod arguments;
mod basis;
mod callback;
mod context;
mod crs;
mod gallery;
mod matrix;
#[cfg(feature = "mpi")]
mod mpi;
mod operator;
mod preconditioner;
mod restriction;
mod solver;
mod status;
mod vector;
mod wells;
