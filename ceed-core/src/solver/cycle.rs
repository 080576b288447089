//! The contract between the restart loop and a method: one cycle finds a correction d with A d ≈ r.

use std::ops::ControlFlow;

use super::Progress;
use crate::{Fused, Joint, LinearOperator, Preconditioner, Result, Scalar, Vector};

pub(super) struct Monitor<'a> {
    pub call: &'a mut dyn FnMut(Progress) -> ControlFlow<()>,
    /// Whether each pass waits for it.
    pub is_prompt: bool,
}

/// A method with its work vectors. A *pass* is its unit of work between two residual estimates.
pub(super) trait Iteration<T: Scalar>: Send + Sync {
    fn passes_per_iteration(&self) -> usize;

    /// Whether starting afresh from the new residual can get past a breakdown.
    fn recovers_from_breakdown(&self) -> bool;

    /// The residual r, the correction d, and a vector that is free between cycles.
    fn vectors(&mut self) -> [&mut Vector<T>; 3];

    /// Overwrites d, starting from r, whose norm is near 1. It may destroy r.
    fn cycle(&mut self, system: System<'_, T>, goal: Goal, history: &mut History<'_>) -> Result<End>;
}

#[derive(Clone, Copy)]
pub(super) struct System<'a, T: Scalar> {
    pub a: &'a dyn LinearOperator<T>,
    pub preconditioner: &'a dyn Preconditioner<T>,
    pub shortcut: Option<Shortcut<'a, T>>,
}

/// A quicker way to A M⁻¹, which rounds differently.
#[derive(Clone, Copy)]
pub(super) enum Shortcut<'a, T: Scalar> {
    /// A cycle's vectors are then in its working form.
    Fused(Fused<'a, T>),
    Joint(&'a dyn Joint<T>),
}

impl<'a, T: Scalar> System<'a, T> {
    /// With the best shortcut that there is, if the method is `right_preconditioned`.
    pub fn new(
        a: &'a dyn LinearOperator<T>,
        preconditioner: &'a dyn Preconditioner<T>,
        right_preconditioned: bool,
    ) -> Self {
        let joint = || preconditioner.joint_with(a.matrix_part()?).map(Shortcut::Joint);
        let shortcut = preconditioner.fused_with(a).map(Shortcut::Fused).or_else(joint);
        Self { a, preconditioner, shortcut: shortcut.filter(|_| right_preconditioned) }
    }

    /// z = M⁻¹ r, then y = A z.
    pub fn precondition_and_apply(&self, r: &Vector<T>, z: &mut Vector<T>, y: &mut Vector<T>) -> Result<()> {
        match self.shortcut {
            Some(Shortcut::Fused(fused)) => fused.apply(r, z, y),
            Some(Shortcut::Joint(joint)) => joint.apply_jointly(r, z, y).and_then(|()| self.a.add_rest(z, y)),
            None => self.preconditioner.apply(r, z).and_then(|()| self.a.apply(z, y)),
        }
    }
}

/// When a cycle ends. The norms are in the units of its scaled residual.
#[derive(Clone, Copy)]
pub(super) struct Goal {
    pub target: f64,
    /// At least 1.
    pub passes: usize,
}

/// Why a cycle ended. The numbers are the codes in the stop register.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum End {
    /// The estimate met the target, or has drifted from the true residual by more than its size.
    Target = 1,
    /// The passes, or the room for a basis, ran out.
    Exhausted,
    Breakdown,
    Divergence,
    NotFinite,
    Stopped,
    /// The estimate has not halved in far more passes than exact arithmetic would need to finish.
    Stalled,
}

impl End {
    pub fn from_register(stop: f64) -> Option<Self> {
        let all = [Self::Target, Self::Exhausted, Self::Breakdown, Self::Divergence, Self::NotFinite];
        all.into_iter().find(|&end| f64::from(end as u32) == stop)
    }
}

impl From<End> for u32 {
    fn from(end: End) -> Self {
        end as Self
    }
}

/// Collects the residual estimates of a solve and shows them to its monitor.
pub(super) struct History<'a> {
    pub norms: Vec<f64>,
    /// The last pass that brought the estimate to half of what it was at the one before.
    pub halved_at: usize,
    /// Turns a cycle's norms into the caller's units.
    pub unit: f64,
    pub b_norm: f64,
    /// Kept up to date only for a monitor.
    pub model_decrease: f64,
    pub passes_per_iteration: usize,
    pub monitor: Option<Monitor<'a>>,
}

impl History<'_> {
    pub fn passes(&self) -> usize {
        self.norms.len() - 1
    }

    pub fn iterations(&self) -> f64 {
        self.passes() as f64 / self.passes_per_iteration as f64
    }

    pub fn push(&mut self, norm: f64) -> ControlFlow<()> {
        let residual = norm * self.unit;
        self.norms.push(residual);
        if residual <= 0.5 * self.norms[self.halved_at] {
            self.halved_at = self.passes();
        }
        let progress = Progress {
            iterations: self.iterations(),
            residual,
            relative_residual: ratio(residual, self.b_norm),
            model_decrease: self.model_decrease,
        };
        self.monitor.as_mut().map_or(ControlFlow::Continue(()), |monitor| (monitor.call)(progress))
    }
}

/// `residual / reference`, with 0 / 0 = 0.
pub(super) fn ratio(residual: f64, reference: f64) -> f64 {
    if residual == 0.0 { 0.0 } else { residual / reference }
}
