//! The objects of `ceed` as other languages hold them, in `f64`.
//!
//! A handle shares its object, and an object keeps all that it uses alive. The borrow rules that Rust checks
//! when it compiles are checked here at each call, and breaking them is an error. There is one [`Operator`] and
//! one [`Preconditioner`] type; a new sort of either implements `Kind` or [`Approximation`].

mod context;
mod kinds;
mod operator;
mod preconditioner;
mod solver;
mod vector;

pub use context::{Context, Shared};
pub use kinds::{Element, Gallery};
use operator::{Kind, OperatorUser};
pub use operator::{Operator, Values};
pub use preconditioner::{Approximation, Levels, Preconditioner, PreconditionerUser};
pub use solver::{Solver, Watch};
pub use vector::Vector;

/// The error `invalid WHAT: CAUSE`.
pub fn invalid(what: &'static str, cause: impl Into<String>) -> ceed::Error {
    ceed::Error::Invalid { what, cause: cause.into() }
}
