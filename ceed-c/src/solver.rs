//! Krylov solvers.

use std::ffi::{c_char, c_void};
use std::ops::ControlFlow;

use ceed::{Error, Progress};
use ceed_handles::{Context, Operator, Preconditioner, Solver, Vector, Watch};

use crate::arguments::{copies, destroy};
use crate::status::{Status, guard};

/// Why a solve ended: one of the `REASON_` numbers.
pub type Reason = i32;

/// The recomputed residual meets the tolerance.
pub const REASON_CONVERGED: Reason = 0;
/// The iteration limit came first.
pub const REASON_ITERATION_LIMIT: Reason = 1;
/// The residual stopped falling.
pub const REASON_STAGNATION: Reason = 2;
/// The method would divide by zero, or CG met something indefinite.
pub const REASON_BREAKDOWN: Reason = 3;
/// The residual grew by many orders.
pub const REASON_DIVERGENCE: Reason = 4;
/// A NaN or an infinity appeared.
pub const REASON_NOT_FINITE: Reason = 5;
/// The monitor asked to stop.
pub const REASON_STOPPED: Reason = 6;

/// The outcome of a solve.
#[repr(C)]
pub struct Report {
    /// Why it ended.
    pub reason: Reason,
    /// BiCGStab counts halves.
    pub iterations: f64,
    /// ‖b − Ax‖₂, recomputed.
    pub residual: f64,
    /// That over ‖b‖₂.
    pub relative_residual: f64,
    /// That over the residual of the initial guess.
    pub reduction: f64,
    /// The wall-clock time.
    pub seconds: f64,
}

impl From<&ceed::Report> for Report {
    fn from(report: &ceed::Report) -> Self {
        let &ceed::Report { iterations, residual, relative_residual, reduction, .. } = report;
        let reason = match report.reason {
            ceed::Reason::Converged => REASON_CONVERGED,
            ceed::Reason::IterationLimit => REASON_ITERATION_LIMIT,
            ceed::Reason::Stagnation => REASON_STAGNATION,
            ceed::Reason::Breakdown => REASON_BREAKDOWN,
            ceed::Reason::Divergence => REASON_DIVERGENCE,
            ceed::Reason::NotFinite => REASON_NOT_FINITE,
            _ => REASON_STOPPED,
        };
        let seconds = (report.prepare_time + report.solve_time).as_secs_f64();
        Self { reason, iterations, residual, relative_residual, reduction, seconds }
    }
}

/// Sees the method's estimate of ‖b − Ax‖₂ at the start and after each iteration or half. It returns 0, or
/// another number to stop the solve. A GPU waits for each call.
pub type Monitor = Option<unsafe extern "C" fn(user: *mut c_void, iterations: f64, residual: f64) -> i32>;

/// Makes a solver: "bicgstab", "cg", "gmres", which restarts after 30 iterations, or "gmres(N)". It starts
/// with `rtol` 1e-8, `atol` 0 and at most 10,000 iterations. Keep it between solves.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_solver_create(
    context: *const Context,
    method: *const c_char,
    solver: *mut *mut Solver,
) -> Status {
    unsafe { ceedrs_solver_create_singular(context, method, std::ptr::null(), 0, solver) }
}

/// Like `solver_create`, for consistent systems whose operator has this null space.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_solver_create_singular(
    context: *const Context,
    method: *const c_char,
    null_space: *const *const Vector,
    count: usize,
    solver: *mut *mut Solver,
) -> Status {
    guard(|| unsafe {
        create!(solver, given!(context).solver(choice!(method), &copies(array!(null_space, count))?)?)
    })
}

/// A solve has converged when ‖b − Ax‖₂ ≤ max(rtol ‖b‖₂, atol), and gives up after `max_iterations`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_solver_set_criteria(
    solver: *mut Solver,
    rtol: f64,
    atol: f64,
    max_iterations: usize,
) -> Status {
    guard(|| unsafe { given!(solver).set_criteria(rtol, atol, max_iterations) })
}

/// Improves the guess in x until it meets the criteria. `preconditioner` and `report` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_solver_solve(
    solver: *mut Solver,
    a: *const Operator,
    preconditioner: *const Preconditioner,
    b: *const Vector,
    x: *mut Vector,
    report: *mut Report,
) -> Status {
    unsafe {
        ceedrs_solver_solve_monitored(solver, a, preconditioner, b, x, report, None, std::ptr::null_mut())
    }
}

/// Like `solver_solve`, and calls `monitor` with `user`, unless it is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_solver_solve_monitored(
    solver: *mut Solver,
    a: *const Operator,
    preconditioner: *const Preconditioner,
    b: *const Vector,
    x: *mut Vector,
    report: *mut Report,
    monitor: Monitor,
    user: *mut c_void,
) -> Status {
    guard(|| unsafe {
        let mut monitor = monitor.map(|monitor| {
            move |state: Progress| match monitor(user, state.iterations, state.residual) {
                0 => ControlFlow::Continue(()),
                _ => ControlFlow::Break(()),
            }
        });
        let watch = monitor.as_mut().map_or(Watch::Nobody, |monitor| Watch::Monitor(monitor));
        let outcome = given!(solver).solve(given!(a), preconditioner.as_ref(), given!(b), given!(x), watch);
        match &outcome {
            Ok(ended) if !report.is_null() => put!(report, ended.into()),
            Err(Error::NotConverged(ended)) if !report.is_null() => put!(report, (&**ended).into()),
            _ => (),
        }
        outcome.map(drop)
    })
}

/// Frees it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_solver_destroy(solver: *mut Solver) -> Status {
    unsafe { destroy(solver) }
}
