//! What a solve tells its caller, while it runs and when it ends.

use std::fmt;
use std::time::Duration;

/// Why a solve ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// The recomputed residual meets the tolerance.
    Converged,
    /// The iteration limit was reached first.
    IterationLimit,
    /// The recomputed residual has stopped falling: the tolerance is below what the precision
    /// allows, or BiCGStab or restarted GMRES makes no progress.
    Stagnation,
    /// The method would divide by zero, or CG found its operator or preconditioner indefinite.
    Breakdown,
    /// The residual grew by a factor of 10⁸ beyond any spike in the first steps, or by 10¹⁴ in all.
    Divergence,
    /// A NaN or an infinity appeared.
    NotFinite,
    /// The monitor asked to stop.
    Stopped,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Converged => "converged",
            Self::IterationLimit => "iteration limit",
            Self::Stagnation => "stagnation",
            Self::Breakdown => "breakdown",
            Self::Divergence => "divergence",
            Self::NotFinite => "not finite",
            Self::Stopped => "stopped by the monitor",
        })
    }
}

/// The state of a running solve, as its monitor sees it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The iterations so far. BiCGStab counts halves.
    pub iterations: f64,
    /// The method's own estimate of ‖b − Ax‖₂.
    pub residual: f64,
    /// That estimate over ‖b‖₂.
    pub relative_residual: f64,
    /// For CG: how far ½ xᵀAx − bᵀx has fallen since the initial guess. A truncated Newton method stops
    /// when an iteration adds little to it. 0 for other methods.
    pub model_decrease: f64,
}

/// The outcome of a solve.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// Why it ended.
    pub reason: Reason,
    /// The iterations taken. BiCGStab counts halves.
    pub iterations: f64,
    /// ‖b − Ax‖₂, recomputed for the `x` that was returned.
    pub residual: f64,
    /// `residual` over ‖b‖₂; 0 if `residual` is.
    pub relative_residual: f64,
    /// `residual` over that of the initial guess; 0 if `residual` is.
    pub reduction: f64,
    /// The initial residual norm, then the method's estimate after each iteration or half.
    pub history: Vec<f64>,
    /// The time spent making work vectors and kernels, which later solves reuse.
    pub prepare_time: Duration,
    /// The rest of the time.
    pub solve_time: Duration,
}

impl Report {
    /// Whether the tolerance was met.
    pub fn converged(&self) -> bool {
        self.reason == Reason::Converged
    }

    /// The mean factor by which an iteration reduced the residual; `None` without iterations.
    pub fn rate(&self) -> Option<f64> {
        (self.iterations > 0.0).then(|| self.reduction.powf(self.iterations.recip()))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.reason {
            Reason::Converged => write!(f, "converged")?,
            reason => write!(f, "not converged ({reason})")?,
        }
        write!(
            f,
            " after {} iterations, with relative residual {:.2e}",
            self.iterations, self.relative_residual
        )
    }
}
