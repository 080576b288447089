//! Block-sparse solves and preconditioners on a CPU or GPU chosen by a resource string.
//!
//! ```
//! use ceed::{BlockPattern, Ceed, Ilu0, Preconditioner, Solver};
//!
//! let ceed = Ceed::new("auto")?; // or "/cpu/self", "/gpu/cuda:device_id=1"
//! let pattern = BlockPattern::new(1, &[0, 2, 4], &[0, 1, 0, 1])?;
//! let mut a = ceed.matrix(&pattern, &[4.0, 1.0, 2.0, 3.0])?;
//! let mut ilu = Ilu0::new(&a)?;
//! let mut solver = Solver::bicgstab().rtol(1e-10);
//! let b = ceed.vector_from(&[6.0, 8.0])?;
//! let mut x = ceed.vector(2)?;
//!
//! // Each Newton step: new values, the same pattern.
//! a.set_values(&[5.0, 1.0, 2.0, 6.0])?;
//! ilu.refresh(&a)?;
//! let report = solver.solve(&a, &ilu, &b, &mut x)?;
//! assert!(report.relative_residual <= 1e-10);
//! assert!(x.read()?.iter().all(|x: &f64| (x - 1.0).abs() < 1e-9));
//! # Ok::<(), ceed::Error>(())
//! ```

// Naming a backend's crate keeps it, and so its registration, in the linked program.
use ceed_backend_cpu as _;
#[cfg(feature = "cuda")]
use ceed_backend_cuda as _;
#[cfg(feature = "hip")]
use ceed_backend_hip as _;

pub use ceed_core::*;
#[doc(inline)]
pub use ceed_io as io;
#[cfg(feature = "mpi")]
#[doc(inline)]
pub use ceed_mpi as mpi;
#[doc(inline)]
pub use ceed_plugin as plugin;

#[cfg(doctest)]
#[doc = include_str!("../docs/operators.md")]
struct OperatorsPage;
