//! One level of a multigrid with those below it: its refresh and its cycle.

use std::mem::swap;

use super::border::{Border, Bordered, Gathered};
use super::coarsest::Coarsest;
use super::hierarchy::{DENSE_ROWS, Descent};
use super::smoother::Smoother;
use super::{Tuning, survey};
use crate::backend::object::Routine;
use crate::backend::{Description, Mode};
use crate::{BlockPattern, Result, Scalar, Vector};

/// The sweeps before a coarse correction, and after it.
const DEGREE: usize = 2;

/// What a level and those below it are made from.
#[derive(Clone, Copy)]
pub struct Recipe<'a> {
    pub descents: &'a [Descent],
    pub shifts: &'a [f64],
    pub symmetric: bool,
    pub tuning: Tuning,
}

pub struct Level<T: Scalar> {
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

// SAFETY: each level's routines and vectors were made for its pattern, and those of the finest that
// come from outside are the promise made to `Multigrid`.
#[allow(clippy::undocumented_unsafe_blocks, reason = "stated once, above")]
impl<T: Scalar> Level<T> {
    pub fn new(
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

    pub unsafe fn refresh(&mut self, values: &Vector<T>) -> Result<()> {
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
    pub unsafe fn cycle(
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

    /// The rows of the levels from here down that every rank has whole.
    pub fn gathered_sizes(&self) -> &[usize] {
        match &self.below {
            Below::Coarse(coarse) => coarse.level.gathered_sizes(),
            Below::Gathered(gathered) => gathered.sizes(),
            Below::Direct(_) | Below::Nothing => &[],
        }
    }

    pub fn border(&mut self) -> Option<&mut Box<dyn Border<T>>> {
        self.bordered.as_mut().map(|bordered| &mut bordered.border)
    }

    pub fn is_native(&self) -> bool {
        let below = match &self.below {
            Below::Coarse(coarse) => coarse.transfer.is_native() && coarse.level.is_native(),
            Below::Direct(coarsest) => coarsest.is_native(),
            Below::Gathered(_) => false,
            Below::Nothing => true,
        };
        below && self.smoother.is_native()
    }
}
