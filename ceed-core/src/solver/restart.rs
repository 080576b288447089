//! The loop around every method: recompute the residual, judge it, run a cycle, correct x.
//!
//! A cycle sees the residual scaled by a power of two to a norm near 1, so its dot products neither
//! overflow nor underflow, and it never touches b or x, so a recording of it serves any of them.

use std::time::Duration;

use super::cycle::{End, Goal, History, Iteration, Monitor, Shortcut, System, ratio};
use super::{Criteria, Reason, Report};
use crate::scalar::inverse_power_of_two;
use crate::{LinearOperator, Result, Scalar, Vector};

/// How many cycles in a row may break down without reaching a new lowest residual.
const BREAKDOWNS: usize = 4;

/// `has_shortcut` tells whether the system has one, on any rank.
pub(super) fn solve<T: Scalar>(
    method: &mut dyn Iteration<T>,
    mut system: System<'_, T>,
    (criteria, mut has_shortcut): (Criteria, bool),
    b: &Vector<T>,
    x: &mut Vector<T>,
    monitor: Option<Monitor<'_>>,
) -> Result<Report> {
    let epsilon = T::epsilon().widen();
    let b_norm = b.wide_norm()?;
    let tolerance = (criteria.rtol * b_norm).max(criteria.atol);
    let passes_per_iteration = method.passes_per_iteration();
    let max_passes = criteria.max_iterations.saturating_mul(passes_per_iteration);

    let mut residual = initial_residual(system.a, b, b_norm, x, method.vectors()[0])?;
    let mut history = History {
        norms: Vec::new(),
        halved_at: 0,
        unit: 1.0,
        model_decrease: 0.0,
        b_norm,
        passes_per_iteration,
        monitor,
    };
    let mut failure = history.push(residual).is_break().then_some(Reason::Stopped);
    // An estimate below the rounding error of the first residual says nothing about the true one.
    let mut target = tolerance.max(epsilon * residual);

    let (mut lowest, mut breakdowns) = (residual, 0);

    let reason = loop {
        if !residual.is_finite() {
            break Reason::NotFinite;
        } else if residual <= tolerance {
            break Reason::Converged;
        } else if let Some(reason) = failure {
            break reason;
        } else if history.passes() >= max_passes {
            break Reason::IterationLimit;
        }

        let scale = inverse_power_of_two::<T>(residual);
        history.unit = scale.recip();
        let [r, _, spare] = method.vectors();
        r.scale(T::narrow(scale))?;
        if let Some(Shortcut::Fused(fused)) = system.shortcut {
            fused.enter(r, spare)?;
            r.copy_from(spare)?;
        }
        let goal = Goal { target: target * scale, passes: max_passes - history.passes() };
        let passes_before = history.passes();
        let end = method.cycle(system, goal, &mut history)?;

        let [r, d, candidate] = method.vectors();
        match system.shortcut {
            Some(Shortcut::Fused(fused)) => fused.leave(d, candidate)?,
            _ => candidate.copy_from(d)?,
        }
        candidate.axpby(T::one(), x, T::narrow(history.unit))?;
        if !candidate.norm_max()?.is_finite() {
            break Reason::NotFinite;
        }
        x.copy_from(candidate)?;
        let before = std::mem::replace(&mut residual, true_residual(system.a, b, x, r)?);

        (lowest, breakdowns) = if residual < lowest { (residual, 0) } else { (lowest, breakdowns + 1) };
        // A residual that has grown unnoticed comes from an x that is lost in a null space.
        let on_track = residual <= 2.0 * before.max(history.norms[history.passes()]);
        let may_restart = method.recovers_from_breakdown()
            && history.passes() > passes_before
            && breakdowns < BREAKDOWNS
            && on_track;
        let gained = residual < 0.5 * before;
        failure = match end {
            // A shortcut's product rounds differently, so only the plain one can show stagnation.
            End::Target => (!gained && !has_shortcut).then_some(Reason::Stagnation),
            End::Exhausted if history.passes() >= max_passes => None,
            End::Exhausted => (residual > (1.0 - epsilon.sqrt()) * before).then_some(Reason::Stagnation),
            End::Breakdown => (!may_restart).then_some(Reason::Breakdown),
            End::Stalled => Some(Reason::Stagnation),
            End::Divergence => Some(Reason::Divergence),
            End::NotFinite => Some(Reason::NotFinite),
            End::Stopped => Some(Reason::Stopped),
        };
        if end == End::Target {
            // The estimate has drifted from the truth. Refine in short cycles, each of which must
            // show a gain.
            target = (0.5 * tolerance).max(1e-4 * residual).min(0.25 * residual);
            (system.shortcut, has_shortcut) = (None, false);
        }
    };

    Ok(Report {
        reason,
        iterations: history.iterations(),
        residual,
        relative_residual: ratio(residual, b_norm),
        reduction: ratio(residual, history.norms[0]),
        history: history.norms,
        prepare_time: Duration::ZERO,
        solve_time: Duration::ZERO,
    })
}

fn initial_residual<T: Scalar>(
    a: &dyn LinearOperator<T>,
    b: &Vector<T>,
    b_norm: f64,
    x: &mut Vector<T>,
    r: &mut Vector<T>,
) -> Result<f64> {
    if b_norm == 0.0 {
        // No other x need meet a relative tolerance.
        x.fill(T::zero())?;
    } else if x.norm_max()?.is_zero() {
        r.copy_from(b)?;
        return Ok(b_norm);
    }
    true_residual(a, b, x, r)
}

/// r = b − A x, and its norm.
fn true_residual<T: Scalar>(
    a: &dyn LinearOperator<T>,
    b: &Vector<T>,
    x: &Vector<T>,
    r: &mut Vector<T>,
) -> Result<f64> {
    a.apply(x, r)?;
    r.axpby(T::one(), b, -T::one())?;
    r.wide_norm()
}
