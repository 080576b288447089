//! Least-squares Jacobians: matrices of cells, their conversion to CRS, and their Schur complement.

mod crs;
mod damped;
mod matrix;
mod pattern;
mod points;
mod schur;

pub use crs::{Crs, CrsMatrix};
pub use matrix::CellMatrix;
pub use pattern::{Cell, CellArrays, CellPattern};
pub use points::Points;
pub use schur::{Schur, SchurBlocks, SchurJacobi};
