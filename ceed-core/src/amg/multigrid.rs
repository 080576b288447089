//! A hierarchy on a backend, as its owner sees it.

use super::border::{Border, Bordered};
use super::hierarchy::{self, Plan};
use super::level::{Level, Recipe};
use super::modes::Modes;
use super::survey;
use crate::ranks;
use crate::{BlockPattern, Result, Scalar, Stamp, Vector};

/// Above this [`survey::asymmetry`], eigenvalues lie too far from the real axis for Chebyshev's dampings or a boost.
const UNSYMMETRIC: f64 = 0.3;

/// What differs between the uses of a multigrid.
#[derive(Clone, Copy)]
pub struct Tuning {
    /// Whether another smoother follows the cycle, so that the finest level needs only one sweep before its
    /// correction and none after. The cycle is then not symmetric.
    pub is_followed: bool,
    /// As for [`hierarchy::plan`].
    pub boost: f64,
}

/// The finest level's values stay with the owner, who passes the same to each call.
pub struct Multigrid<T: Scalar> {
    finest: Level<T>,
    sizes: Vec<usize>,
    /// Whether the values that the hierarchy was chosen from say anything about later ones.
    informed: bool,
    identity: Stamp,
}

impl<T: Scalar> Multigrid<T> {
    /// Chooses the hierarchy for a square pattern and its stored `values`. Refresh it before use.
    pub fn new(
        pattern: &BlockPattern,
        values: &Vector<T>,
        modes: Option<Modes>,
        tuning: Tuning,
    ) -> Result<Self> {
        Self::with_border(pattern, values, modes, tuning, None)
    }

    /// Like [`new`](Self::new). All ranks of a `border`, which has its values, then make each call together.
    pub fn with_border(
        pattern: &BlockPattern,
        values: &Vector<T>,
        modes: Option<Modes>,
        tuning: Tuning,
        border: Option<Box<dyn Border<T>>>,
    ) -> Result<Self> {
        let (launched, largest, host) =
            (values.ceed().stream().is_some(), values.norm_max()?, values.read()?);
        let ranks = border.as_ref().map(|border| border.ranks());
        let anywhere = |own: bool| ranks.as_deref().map_or(Ok(own), |ranks| ranks::any(ranks, own));
        let symmetric = !anywhere(survey::asymmetry(pattern, &host) >= UNSYMMETRIC)?;
        let mut bordered =
            border.map(|border| Bordered::new(values.ceed(), pattern.shape().0, border)).transpose()?;
        let lumped = bordered.as_mut().map(|bordered| bordered.lumped(pattern, &host)).transpose()?;
        let guide = lumped.as_deref().unwrap_or(&host);
        let boost = if symmetric { tuning.boost } else { 1.0 };
        let Plan { descents, shifts } =
            hierarchy::plan(pattern, guide, modes, Tuning { boost, ..tuning }, launched, ranks.as_deref())?;
        let coarse = descents.iter().map(|descent| descent.aggregation.coarse());
        let sizes: Vec<_> = [pattern].into_iter().chain(coarse).map(|pattern| pattern.shape().0).collect();
        tracing::debug!(?sizes, symmetric, "built a multigrid");
        let recipe = Recipe { descents: &descents, shifts: &shifts, symmetric, tuning };
        let finest =
            Level::new(pattern, values, survey::smoother_weights(pattern, &host)?, bordered, recipe)?;
        let informed = values.is_empty() || (largest.is_finite() && largest > T::zero());
        Ok(Self { finest, sizes, informed, identity: Stamp::new() })
    }

    /// The rows of the levels that every rank has whole, if it has a border.
    pub fn gathered_sizes(&self) -> &[usize] {
        self.finest.gathered_sizes()
    }

    /// Its border, to be refreshed before it is.
    pub fn border(&mut self) -> Option<&mut Box<dyn Border<T>>> {
        self.finest.border()
    }

    /// The rows of each level, from the finest.
    pub fn sizes(&self) -> &[usize] {
        &self.sizes
    }

    /// False if it was built from zeros or NaNs, and should be built again.
    pub fn is_informed(&self) -> bool {
        self.informed
    }

    /// # Safety
    /// `values` is the context's, and as long as when the multigrid was made.
    pub unsafe fn refresh(&mut self, values: &Vector<T>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.finest.refresh(values) }
    }

    /// One cycle for A x = b, from x = 0.
    ///
    /// # Safety
    /// `values` are those of the last refresh, and the vectors are the context's and of the matrix's size.
    pub unsafe fn cycle(&mut self, values: &Vector<T>, b: &Vector<T>, x: &mut Vector<T>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.improve(values, b, x, true) }
    }

    /// Like [`cycle`](Self::cycle), and goes on from `x` unless it starts `from_zero`.
    ///
    /// # Safety
    /// The same. A cycle that is followed starts from zero.
    pub unsafe fn improve(
        &mut self,
        values: &Vector<T>,
        b: &Vector<T>,
        x: &mut Vector<T>,
        from_zero: bool,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.finest.cycle(values, b, x, from_zero) }
    }

    pub fn recordable(&self) -> Option<Stamp> {
        self.finest.is_native().then_some(self.identity)
    }
}
