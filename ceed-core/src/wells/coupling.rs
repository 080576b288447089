//! What the wells' pressures do to the cells, for CPR.

use super::WellSet;
use crate::backend::memory;
use crate::error::check_length;
use crate::{BlockPattern, Error, Result, Scalar, WellPressure};

/// The columns of −Cᵀ that belong to the wells' pressures. All segments of a well move together.
pub(crate) struct PressureCoupling<T> {
    /// The wells that have a perforation.
    pub wells: usize,
    /// The well, among those, and the cell of each perforation.
    pub perforations: Vec<[usize; 2]>,
    /// Shape `[perforations][cell_dim]`: as it is, and with zeros for the pressure-controlled wells.
    pub inflows: [Vec<T>; 2],
}

impl<T: Scalar> WellSet<T> {
    pub(crate) fn pressure_coupling(
        &self,
        cells: &BlockPattern,
        pressures: &[WellPressure],
    ) -> Result<PressureCoupling<T>> {
        let cell_dim = self.structure.cell_dim;
        check_length("a cell of the wells", cell_dim, cells.block_size())?;
        check_length("the wells' list of cells", self.structure.cells, cells.block_rows())?;
        check_length("the list of well pressures", pressures.len(), self.len())?;
        let mut coupling =
            PressureCoupling { wells: 0, perforations: Vec::new(), inflows: Default::default() };
        let mut blocks = &self.minus_c[..];
        for (number, (well, pressure)) in self.structure.wells.iter().zip(pressures).enumerate() {
            if pressure.unknown >= well.dim {
                let cause = format!(
                    "well {number} has {} unknowns a segment, so none is {}",
                    well.dim, pressure.unknown
                );
                return Err(Error::invalid("well pressure", cause));
            }
            for &[_, cell] in &well.c {
                let inflow = &blocks[pressure.unknown * cell_dim..][..cell_dim];
                let actual = inflow.iter().map(|&c| if pressure.controlled { T::zero() } else { c });
                memory::push(&mut coupling.perforations, [coupling.wells, cell as usize])?;
                memory::extend(&mut coupling.inflows[0], inflow.iter().copied())?;
                memory::extend(&mut coupling.inflows[1], actual)?;
                blocks = &blocks[well.dim * cell_dim..];
            }
            coupling.wells += usize::from(!well.c.is_empty());
        }
        Ok(coupling)
    }
}
