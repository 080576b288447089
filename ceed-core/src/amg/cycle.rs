//! A hierarchy on a backend: its refresh and its cycle.

use std::mem::swap;

use super::border::{Border, Bordered, Gathered};
use super::coarsest::Coarsest;
use super::hierarchy::{self, DENSE_ROWS, Descent, Plan};
use super::modes::Modes;
use super::smoother::Smoother;
use super::survey;
use crate::backend::object::Routine;
use crate::backend::{Description, Mode};
use crate::ranks;
use crate::{BlockPattern, Result, Scalar, Stamp, Vector};

/// The sweeps before a coarse correction, and after it.
const DEGREE: usize = 2;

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

/// What a level and those below it are made from.
#[derive(Clone, Copy)]
struct Recipe<'a> {
    descents: &'a [Descent],
    shifts: &'a [f64],
    symmetric: bool,
    tuning: Tuning,
}

struct Level<T: Scalar> {
    smoother: Smoother<T>,
    is_followed: bool,
    spare: Vector<T>,
    /// Where other ranks have further rows.
    bordered: Option<Bordered<T>>,
    below: Below<T>,
}

enum Below<T: Scalar> {
    Coarse(Box<Coarse<T>>),
    Direct(Box<Coarsest<T>>),
    Gathered(Box<Gathered<T>>),
    /// The level cannot be coarsened, and is only smoothed.
    Nothing,
}

struct Coarse<T: Scalar> {
    transfer: Routine<T>,
    cycles: usize,
    boost: f64,
    values: Vector<T>,
    b: Vector<T>,
    x: Vector<T>,
    level: Level<T>,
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
            hierarchy::plan(pattern, guide, modes, boost, launched, ranks.as_deref())?;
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
        let mut level = &self.finest;
        while let Below::Coarse(coarse) = &level.below {
            level = &coarse.level;
        }
        if let Below::Gathered(gathered) = &level.below { gathered.sizes() } else { &[] }
    }

    /// Its border, to be refreshed before it is.
    pub fn border(&mut self) -> Option<&mut Box<dyn Border<T>>> {
        self.finest.bordered.as_mut().map(|bordered| &mut bordered.border)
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

// SAFETY: each level's routines and vectors were made for its pattern, and those of the finest that
// come from outside are the promise made to `Multigrid`.
#[allow(clippy::undocumented_unsafe_blocks, reason = "stated once, above")]
impl<T: Scalar> Level<T> {
    fn new(
        pattern: &BlockPattern,
        values: &Vector<T>,
        weights: Option<Vec<T>>,
        bordered: Option<Bordered<T>>,
        recipe: Recipe<'_>,
    ) -> Result<Self> {
        let (ceed, Recipe { descents, shifts, symmetric, tuning }) = (values.ceed(), recipe);
        let is_followed = tuning.is_followed;
        let below = match (descents, &bordered) {
            ([Descent { aggregation, cycles, boost }, further @ ..], _) => {
                let (transfer, coarse) =
                    (Routine::new(ceed, Description::Aggregation(aggregation))?, aggregation.coarse());
                let (mut coarse_values, mut coarse_weights) = (ceed.vector(coarse.stored_count())?, None);
                // Plain sums of rows that are alike stay alike.
                if weights.is_some() || aggregation.basis().is_some() {
                    unsafe { transfer.apply(Mode::Blocks, &[values], &mut [&mut coarse_values])? };
                    coarse_weights = survey::smoother_weights(coarse, &coarse_values.read()?)?;
                }
                let recipe =
                    Recipe { descents: further, tuning: Tuning { is_followed: false, ..tuning }, ..recipe };
                let (aggregates, rows) = (aggregation.aggregates(), coarse.shape().0);
                let coarsen =
                    |fine: &Bordered<T>| Bordered::new(ceed, rows, fine.border.coarsen(aggregates, rows)?);
                let coarse_border = bordered.as_ref().map(coarsen).transpose()?;
                Below::Coarse(Box::new(Coarse {
                    level: Self::new(coarse, &coarse_values, coarse_weights, coarse_border, recipe)?,
                    transfer,
                    cycles: *cycles,
                    boost: *boost,
                    values: coarse_values,
                    b: ceed.vector(coarse.shape().0)?,
                    x: ceed.vector(coarse.shape().0)?,
                }))
            }
            ([], Some(bordered)) => {
                Below::Gathered(Box::new(Gathered::new(pattern, &*bordered.border, tuning)?))
            }
            ([], None) if pattern.shape().0 <= DENSE_ROWS => {
                Below::Direct(Box::new(Coarsest::new(ceed, pattern, shifts)?))
            }
            ([], None) => Below::Nothing,
        };
        let smoother =
            Smoother::new(ceed, pattern, weights, if is_followed { 1 } else { DEGREE }, symmetric)?;
        Ok(Self { smoother, is_followed, spare: ceed.vector(pattern.shape().0)?, bordered, below })
    }

    unsafe fn refresh(&mut self, values: &Vector<T>) -> Result<()> {
        unsafe {
            self.smoother.refresh(values)?;
            if let Some(bordered) = &mut self.bordered {
                bordered.lower_scales(&mut self.smoother.scales, &mut self.spare)?;
            }
            let border = self.bordered.as_ref().map(|bordered| &*bordered.border);
            match &mut self.below {
                Below::Coarse(coarse) => {
                    coarse.transfer.apply(Mode::Blocks, &[values], &mut [&mut coarse.values])?;
                    if let Some((fine, coarse)) = border.zip(coarse.level.bordered.as_mut()) {
                        coarse.border.refresh(fine.values())?;
                    }
                    coarse.level.refresh(&coarse.values)
                }
                Below::Direct(coarsest) => coarsest.refresh(values, &mut self.smoother.scales),
                Below::Gathered(gathered) => border.map_or(Ok(()), |border| gathered.refresh(values, border)),
                Below::Nothing => Ok(()),
            }
        }
    }

    /// Improves `solution`, or overwrites it if that starts `from_zero`.
    unsafe fn cycle(
        &mut self,
        a: &Vector<T>,
        b: &Vector<T>,
        solution: &mut Vector<T>,
        from_zero: bool,
    ) -> Result<()> {
        let Self { smoother, is_followed, spare, bordered, below } = self;
        match below {
            Below::Direct(coarsest) => return coarsest.solve(b, solution),
            Below::Gathered(gathered) => return gathered.cycle(b, solution, from_zero),
            Below::Coarse(_) | Below::Nothing => {}
        }
        let sweep = |bordered: &mut Option<Bordered<T>>, damping, x: &Vector<T>, next: &mut Vector<T>| {
            let b = bordered.as_mut().map_or(Ok(b), |bordered| bordered.rhs(x, b))?;
            unsafe { smoother.sweep(damping, [a, x, b], next) }
        };
        // Each sweep goes from one vector to the other, and the last ends in `solution`.
        let (mut x, mut other) =
            if from_zero && !*is_followed { (spare, solution) } else { (solution, spare) };
        unsafe {
            for (k, &damping) in smoother.dampings.iter().enumerate() {
                if from_zero && k == 0 {
                    smoother.start(damping, b, x)?;
                } else {
                    sweep(bordered, damping, x, other)?;
                    swap(&mut x, &mut other);
                }
            }
            if let Below::Coarse(coarse) = below {
                smoother.residual([a, x, b], other)?;
                bordered.as_mut().map_or(Ok(()), |bordered| bordered.border.subtract(x, other))?;
                coarse.transfer.apply(Mode::Transposed, &[other], &mut [&mut coarse.b])?;
                for k in 0..coarse.cycles {
                    coarse.level.cycle(&coarse.values, &coarse.b, &mut coarse.x, k == 0)?;
                }
                coarse.transfer.call(Mode::Forward, &[&coarse.x], &mut [x], None, [coarse.boost, 0.0])?;
            }
            for &damping in smoother.dampings.iter().filter(|_| !*is_followed) {
                sweep(bordered, damping, x, other)?;
                swap(&mut x, &mut other);
            }
        }
        Ok(())
    }

    fn is_native(&self) -> bool {
        let below = match &self.below {
            Below::Coarse(coarse) => coarse.transfer.is_native() && coarse.level.is_native(),
            Below::Direct(coarsest) => coarsest.is_native(),
            Below::Gathered(_) => false,
            Below::Nothing => true,
        };
        below && self.smoother.is_native()
    }
}
