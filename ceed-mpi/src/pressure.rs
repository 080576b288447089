//! CPR's pressure stage across the ranks.

use ceed_core::ranks::{Border, Outside, PressureStage, Ranks};
use ceed_core::{Result, Scalar, Vector};

use crate::border::Couplings;
use crate::halo::Selection;
use crate::route::Place;
use crate::{Partition, SpreadMatrix};

pub struct SpreadStage<T: Scalar> {
    pub stage: PressureStage<T>,
    columns: PressureColumns<T>,
    /// C E, for as many rows as the pressure system has; `None` until those are known.
    residual: Option<(usize, Couplings<T>)>,
}

/// The pressure's column in each of the blocks C that couple to ghosts.
struct PressureColumns<T: Scalar> {
    partition: Partition<T>,
    /// The equation and the ghost of each value.
    entries: Vec<(u32, Place)>,
    values: Selection<T>,
    weights: Selection<T>,
}

impl<T: Scalar> Outside<T> for PressureColumns<T> {
    fn ranks(&self) -> &dyn Ranks {
        &*self.partition.team().0
    }

    fn border(&self, rows: usize) -> Result<Box<dyn Border<T>>> {
        Ok(Box::new(self.couplings((rows, rows), self.partition.block_size())?))
    }

    fn weigh(&mut self, weights: &Vector<T>) -> Result<&Vector<T>> {
        let weighted = self.weights.pick(weights)?;
        weighted.pointwise_multiply(&self.values.picked).map(|()| &*weighted)
    }
}

impl<T: Scalar> PressureColumns<T> {
    /// With so many equations summed into each row.
    fn couplings(&self, shape: (usize, usize), equations: usize) -> Result<Couplings<T>> {
        let entries =
            self.entries.iter().map(|&(equation, ghost)| Some((equation / equations as u32, ghost)));
        Couplings::new(self.partition.team(), self.partition.ceed(), shape, &Vec::from_iter(entries))
    }
}

impl<T: Scalar> SpreadStage<T> {
    pub fn analyse(a: &SpreadMatrix<T>, pressure: usize) -> Result<Self> {
        let (partition, pattern) = (a.partition().clone(), a.coupling.matrix.pattern());
        let (ceed, size) = (partition.ceed(), partition.block_size() as u32);
        let stage = PressureStage::analyse(ceed, a.interior.matrix.pattern(), pressure)?;
        let mut entries = Vec::new();
        for (row, &cell) in a.border.iter().enumerate() {
            for &ghost in &pattern.columns()[pattern.row(row)] {
                entries.extend(
                    (cell * size..(cell + 1) * size)
                        .map(|equation| (equation, partition.0.ghosts[ghost as usize])),
                );
            }
        }
        let places: Vec<_> = (0..entries.len() as u32).map(|k| k * size + pressure as u32).collect();
        let columns = PressureColumns {
            values: Selection::new(ceed, pattern.stored_count(), 1, &places)?,
            weights: Selection::new(
                ceed,
                partition.owned_len(),
                1,
                &Vec::from_iter(entries.iter().map(|entry| entry.0)),
            )?,
            entries,
            partition,
        };
        Ok(Self { stage, columns, residual: None })
    }

    pub fn refresh(&mut self, a: &SpreadMatrix<T>) -> Result<()> {
        let Self { stage, columns, residual } = self;
        columns.values.pick(a.coupling.matrix.values())?;
        stage.refresh(&a.interior.matrix, Some(columns))?;
        let rows = stage.rows();
        if ceed_core::ranks::any(columns.ranks(), residual.as_ref().is_none_or(|known| known.0 != rows))? {
            *residual = None;
        }
        let (_, couplings) = match residual {
            Some(known) => known,
            none => none.insert((rows, columns.couplings((columns.partition.owned_len(), rows), 1)?)),
        };
        couplings.refresh(&columns.values.picked)
    }

    /// The stage, `second` on the residual that it leaves, and their sum in `z`.
    pub fn run(
        &mut self,
        r: &Vector<T>,
        z: &mut Vector<T>,
        second: impl FnOnce(&Vector<T>, &mut Vector<T>) -> Result<()>,
    ) -> Result<()> {
        let (_, couplings) = self.residual.as_mut().ok_or(ceed_core::Error::NotRefreshed)?;
        self.stage.run(r, z, |pressures, residual, z| {
            couplings.subtract(pressures, residual)?;
            second(residual, z)
        })
    }

    /// Adds the product of the last run's pressures with the owned columns to `y`.
    pub fn add_product(&mut self, r: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.stage.add_product(r, y)?;
        self.residual.iter().try_for_each(|(_, couplings)| couplings.subtract_again(y))
    }
}
