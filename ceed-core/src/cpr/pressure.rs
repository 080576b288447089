//! The scalar pressure system of the cells and the wells, with its multigrid.

use std::sync::Arc;

use super::Outside;
use super::wells::WellRows;
use crate::amg::{Multigrid, Tuning};
use crate::backend::object::Routine;
use crate::backend::{Description, Mode, memory};
use crate::wells::PressureCoupling;
use crate::{BlockPattern, Ceed, Error, Result, Scalar, Stamp, Vector};

/// The system is not quite symmetric, which a larger boost would punish.
const TUNING: Tuning = Tuning { is_followed: true, boost: 1.4 };

pub struct PressureSystem<T: Scalar> {
    pattern: BlockPattern,
    values: Vector<T>,
    wells: Option<Extension<T>>,
    pub multigrid: Option<Multigrid<T>>,
    /// The wells' entries stay zero.
    pub rhs: Vector<T>,
    pub solution: Vector<T>,
}

struct Extension<T: Scalar> {
    rows: WellRows<T>,
    /// The cells' entries, then the wells'.
    given: Vector<T>,
    assembly: Routine<T>,
    /// Of each perforation: with every well at a rate, and under the actual controls.
    inflows: [Vec<T>; 2],
}

impl<T: Scalar> PressureSystem<T> {
    pub fn new(ceed: &Ceed, cells: &BlockPattern, coupling: Option<&PressureCoupling<T>>) -> Result<Self> {
        let Some(coupling) = coupling else {
            return Self::with_pattern(ceed, cells.scalar()?, None);
        };
        let (rows, count) = (WellRows::new(ceed, cells, coupling)?, cells.block_rows());
        let blocks = (0..count).flat_map(|i| cells.row(i).map(move |k| (i, cells.columns()[k] as usize)));
        let [i, j] = memory::unzip(blocks.chain(rows.places(count)).map(|(i, j)| [i as u32, j as u32]))?;
        let pattern = BlockPattern::from_triplets((count + rows.wells(), count + rows.wells()), 1, &i, &j)?;
        let assembly = pattern.assembly().map(Arc::clone).expect("triplets are assembled");
        let assembly = Routine::new(ceed, Description::Assembly(&assembly))?;
        let inflows = [memory::copy(&coupling.inflows[0])?, memory::copy(&coupling.inflows[1])?];
        let wells = Extension { rows, given: ceed.vector(i.len())?, assembly, inflows };
        Self::with_pattern(ceed, pattern, Some(wells))
    }

    fn with_pattern(ceed: &Ceed, pattern: BlockPattern, wells: Option<Extension<T>>) -> Result<Self> {
        let (values, rows) = (ceed.vector(pattern.stored_count())?, pattern.block_rows());
        Ok(Self {
            pattern,
            values,
            wells,
            multigrid: None,
            rhs: ceed.vector(rows)?,
            solution: ceed.vector(rows)?,
        })
    }

    /// Takes the wells' values for the next refresh. False if they need another system.
    pub fn take_wells(&mut self, coupling: Option<&PressureCoupling<T>>) -> bool {
        match (&mut self.wells, coupling) {
            (Some(wells), Some(coupling)) if wells.rows.fits(coupling) => {
                wells.inflows.clone_from(&coupling.inflows);
                true
            }
            (wells, coupling) => wells.is_none() && coupling.is_none(),
        }
    }

    /// Whether the multigrid's levels have yet to be chosen from telling values.
    pub fn needs_levels(&self) -> bool {
        !self.multigrid.as_ref().is_some_and(Multigrid::is_informed)
    }

    /// Computes the cells' entries, with which the result begins.
    ///
    /// # Safety
    /// `decoupling` is that of the cells and has been refreshed, and `weights` fit it.
    pub unsafe fn weigh(&mut self, decoupling: &Routine<T>, weights: &Vector<T>) -> Result<&Vector<T>> {
        let cells = self.wells.as_mut().map_or(&mut self.values, |wells| &mut wells.given);
        // SAFETY: the caller's promise, and either vector has room for the cells' entries.
        unsafe { decoupling.apply(Mode::Blocks, &[weights], &mut [cells])? };
        Ok(cells)
    }

    /// Chooses the levels too, if there is no multigrid.
    ///
    /// # Safety
    /// As for [`weigh`](Self::weigh).
    pub unsafe fn refresh(
        &mut self,
        decoupling: &Routine<T>,
        weights: &Vector<T>,
        outside: Option<&mut dyn Outside<T>>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.weigh(decoupling, weights)? };
        let Self { pattern, values, wells, multigrid, .. } = self;
        let multigrid = match multigrid {
            Some(multigrid) => {
                if let Some((border, outside)) = multigrid.border().zip(outside) {
                    border.refresh(outside.weigh(weights)?)?;
                }
                multigrid
            }
            none => {
                let border = outside.map(|outside| {
                    let mut border = outside.border(pattern.block_rows())?;
                    border.refresh(outside.weigh(weights)?).map(|()| border)
                });
                // The levels must serve a well under either control.
                wells.as_mut().map_or(Ok(()), |wells| wells.assemble(0, weights, values))?;
                none.insert(Multigrid::with_border(pattern, values, None, TUNING, border.transpose()?)?)
            }
        };
        wells.as_mut().map_or(Ok(()), |wells| wells.assemble(1, weights, values))?;
        // SAFETY: it was made for these values.
        unsafe { multigrid.refresh(values) }
    }

    /// One cycle from `rhs` to `solution`.
    pub fn solve(&mut self) -> Result<()> {
        let multigrid = self.multigrid.as_mut().ok_or(Error::NotRefreshed)?;
        // SAFETY: all three were made for its pattern.
        unsafe { multigrid.cycle(&self.values, &self.rhs, &mut self.solution) }
    }

    /// Takes what the wells' part of the solution does to the cells out of `residual`.
    pub fn subtract_wells(&mut self, residual: &mut Vector<T>) -> Result<()> {
        self.wells.as_mut().map_or(Ok(()), |wells| wells.rows.subtract(&self.solution, residual))
    }

    pub fn recordable(&self) -> Option<Stamp> {
        let native = self.wells.as_ref().is_none_or(|wells| wells.rows.is_native());
        self.multigrid.as_ref().filter(|_| native)?.recordable()
    }
}

impl<T: Scalar> Extension<T> {
    /// Completes the system's `values` with one of the `inflows`.
    fn assemble(&mut self, which: usize, weights: &Vector<T>, values: &mut Vector<T>) -> Result<()> {
        self.rows.set_values(&self.inflows[which])?;
        let first = self.given.len() - self.rows.places(0).count();
        // SAFETY: the part ends before `given` is used again, and the assembly was made for both vectors.
        unsafe {
            self.rows.entries(weights, &mut self.given.part(first..self.given.len())?)?;
            self.assembly.apply(Mode::Forward, &[&self.given], &mut [values])
        }
    }
}
