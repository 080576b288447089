//! Gives each well an unknown in the pressure system.
//!
//! Raising a well's pressure changes the weighted balance of a perforated cell by c = wᵀ Cᵀ e, which
//! is negative. A well that keeps its rate has the equation Σ c (p_cell − p_well) = 0. A well that
//! keeps its pressure has only zeros, so the pattern is the same under either control.

use std::iter::repeat_n;

use crate::backend::memory;
use crate::wells::PressureCoupling;
use crate::{BlockPattern, Ceed, ElemRestriction, LinearOperator, Matrix, Result, Scalar, Vector};

/// What the pressure stage needs to know of a well.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WellPressure {
    /// Which of the well's unknowns, in each of its segments, is the pressure.
    pub unknown: usize,
    /// Whether the well is held at a bottom-hole pressure, and not at a rate.
    pub controlled: bool,
}

/// The wells' part of the pressure system, for one list of perforations.
pub struct WellRows<T: Scalar> {
    /// The well and the cell of each perforation.
    perforations: Vec<[usize; 2]>,
    wells: usize,
    /// From the weights to the entries: (cell, well), (well, cell) and (well, well) of each perforation.
    entries: Matrix<T>,
    /// From the pressures to −Cᵀ e p_well, a block for each perforation.
    inflow: Matrix<T>,
    perforated: ElemRestriction<T>,
    flows: Vector<T>,
}

impl<T: Scalar> WellRows<T> {
    pub fn new(ceed: &Ceed, pattern: &BlockPattern, coupling: &PressureCoupling<T>) -> Result<Self> {
        let (size, cells, count) = (pattern.block_size(), pattern.block_rows(), coupling.perforations.len());
        let unknowns = |&[_, cell]: &[usize; 2]| cell * size..(cell + 1) * size;
        let perforated = memory::collect(coupling.perforations.iter().flat_map(unknowns))?;
        let matrix = |columns: usize, width: usize, indices: &[usize]| {
            let offsets = memory::collect((0..=indices.len()).step_by(width))?;
            ceed.zero_matrix(&BlockPattern::rectangular(1, columns, &offsets, indices)?)
        };
        let wells = coupling.perforations.iter().flat_map(|&[well, _]| repeat_n(cells + well, size));
        Ok(Self {
            perforations: memory::copy(&coupling.perforations)?,
            wells: coupling.wells,
            entries: matrix(cells * size, size, &memory::concat(&[&perforated[..]; 3])?)?,
            inflow: matrix(cells + coupling.wells, 1, &memory::collect(wells)?)?,
            perforated: ceed.selection(cells * size, &perforated)?,
            flows: ceed.vector(count * size)?,
        })
    }

    pub fn fits(&self, coupling: &PressureCoupling<T>) -> bool {
        self.wells == coupling.wells && self.perforations == coupling.perforations
    }

    pub fn wells(&self) -> usize {
        self.wells
    }

    /// The row and the column of each of [`entries`](Self::entries), where the wells follow `cells` cells.
    pub fn places(&self, cells: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
        let pairs = self.perforations.iter().map(move |&[well, cell]| (cell, cells + well));
        let rows = pairs.clone().map(|(cell, well)| (well, cell));
        pairs.clone().chain(rows).chain(pairs.map(|(_, well)| (well, well)))
    }

    /// Takes −Cᵀ e, a block for each perforation.
    pub fn set_values(&mut self, inflows: &[T]) -> Result<()> {
        let outflows = memory::collect(inflows.iter().map(|&inflow| -inflow))?;
        self.entries.set_values(&memory::concat(&[&outflows, &outflows, inflows])?)?;
        self.inflow.set_values(inflows)
    }

    pub fn entries(&self, weights: &Vector<T>, entries: &mut Vector<T>) -> Result<()> {
        self.entries.apply(weights, entries)
    }

    /// Takes what the wells' pressures do to the cells out of `residual`.
    pub fn subtract(&mut self, pressures: &Vector<T>, residual: &mut Vector<T>) -> Result<()> {
        self.inflow.apply(pressures, &mut self.flows)?;
        self.perforated.add_transposed(&self.flows, residual)
    }

    pub fn is_native(&self) -> bool {
        self.inflow.recordable().and(self.perforated.recordable()).is_some()
    }
}
