//! The traits, checked descriptions, registry and solvers of `ceed`.
//!
//! Programs depend on the `ceed` crate, which adds the backends. A backend depends on this one and
//! implements the traits in [`backend`].

mod amg;
mod assembly;
pub mod backend;
mod basis;
mod block_jacobi;
mod blocking;
mod cells;
mod chebyshev;
mod colouring;
mod context;
mod cpr;
mod elimination;
mod error;
pub mod gallery;
mod ilu;
mod indices;
mod matrix;
mod matrix_free;
mod names;
mod operator;
mod pattern;
mod pinned;
mod pointwise;
pub mod ranks;
mod recipe;
mod registry;
mod resource;
mod restriction;
mod scalar;
mod solver;
mod sorting;
mod vector;
mod wells;

pub use amg::{Amg, rigid_body_modes};
pub use backend::memory::MemoryUse;
pub use basis::{Basis, Eval, Lagrange, Quadrature, Shape, Spacing};
pub use block_jacobi::BlockJacobi;
pub use cells::{CellArrays, CellMatrix, CellPattern, Crs, CrsMatrix, Schur, SchurBlocks, SchurJacobi};
pub use chebyshev::{Chebyshev, ChebyshevOn};
pub use colouring::RowOrder;
pub use context::Ceed;
pub use cpr::{Cpr, WellPressure, find_pressure};
pub use error::{Error, ErrorKind, Result};
pub use ilu::Ilu0;
pub use indices::Index;
pub use matrix::Matrix;
pub use matrix_free::{Coefficients, Form, Operator, PMultigrid, PMultigridOn, Scatter, Space, Transfer};
pub use names::Named;
pub use operator::{FnOperator, Fused, Identity, Joint, LinearOperator, Preconditioner, Stamp};
pub use pattern::BlockPattern;
pub use pinned::{PinGuard, PinnedBuffer};
pub use pointwise::{Dual, Physics, Point, Real, Symmetric, Test, Values, small};
pub use recipe::{AnyPreconditioner, PreconditionerKind, Recipe, RecipeOption};
pub use registry::resources;
pub use restriction::{ELayout, ElemMap, ElemRestriction, ElemShape, Strides};
pub use scalar::Scalar;
pub use solver::{Method, Progress, Reason, Report, Solver};
pub use vector::{HostRead, HostWrite, Vector};
pub use wells::{Perforations, WellMatrix, WellSet, Wells, WithWells};
