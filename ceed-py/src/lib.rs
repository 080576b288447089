//! `ceed._native`: the handles of `ceed_handles` as Python classes, which `python/ceed` makes pleasant to use.
//!
//! Every call on a handle goes through [`errors::detached`]. So no thread waits for a context's turn while it holds
//! the GIL, which a callback on that context may need.

mod arrays;
mod context;
mod descriptions;
mod dlpack;
mod errors;
mod operator;
mod solver;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::context::{Context, Vector};
    #[pymodule_export]
    use crate::operator::Operator;
    #[pymodule_export]
    use crate::solver::{Preconditioner, Solver};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
