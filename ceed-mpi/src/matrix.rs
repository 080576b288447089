//! A matrix whose rows are spread over the ranks.

use std::fmt;
use std::ops::Range;

use ceed_core::{BlockPattern, ElemRestriction, Error, LinearOperator, Matrix, Result, Scalar, Vector};
use parking_lot::Mutex;

use crate::halo::{Halo, Selection, picking};
use crate::{Partition, check_length, invalid};

/// A square matrix on spread vectors. The product within a rank runs while the ghosts' values travel.
pub struct SpreadMatrix<T: Scalar = f64> {
    /// As the caller describes it.
    pub(crate) local: Matrix<T>,
    /// The owned rows and columns.
    pub(crate) interior: Part<T>,
    /// The `border` rows, and the ghosts' columns.
    pub(crate) coupling: Part<T>,
    /// The owned rows that have a ghost's column.
    pub(crate) border: Vec<u32>,
    work: Mutex<Work<T>>,
    /// False after new values have failed, which some ranks may have taken.
    is_whole: bool,
    partition: Partition<T>,
}

/// Some of the local matrix's blocks.
pub(crate) struct Part<T: Scalar> {
    pub matrix: Matrix<T>,
    selection: ElemRestriction<T>,
}

struct Work<T: Scalar> {
    halo: Halo<T>,
    ghosts: Vector<T>,
    border: Selection<T>,
}

impl<T: Scalar> Partition<T> {
    /// A matrix of zeros with a pattern in the local numbering. What it has in the ghosts' rows is not used, and
    /// it may end after the last owned row.
    pub fn zero_matrix(&self, pattern: &BlockPattern) -> Result<SpreadMatrix<T>> {
        self.team().together(|| {
            let (ceed, size, owned) = (self.ceed(), self.block_size(), self.owned().len() as u32);
            if pattern.block_size() != size {
                return Err(invalid(
                    "block size",
                    format!("the pattern's is {}, and the partition's {size}", pattern.block_size()),
                ));
            }
            check_length("a row of the pattern, in blocks,", pattern.block_columns(), self.ids().len())?;
            let needed = self.owned().last().map_or(0, |&last| last as usize + 1);
            check_length(
                "a column of the pattern, in blocks,",
                pattern.block_rows(),
                pattern.block_rows().clamp(needed, self.ids().len()),
            )?;

            let reaches_out = |&row: &u32| self.blocks(pattern, row).any(|(position, _)| position >= owned);
            let border: Vec<_> = (0..owned).filter(reaches_out).collect();
            let work = Work {
                halo: Halo::new(ceed, self.0.route.clone(), owned as usize, size)?,
                ghosts: ceed.vector(self.0.ghosts.len() * size)?,
                border: Selection::new(ceed, owned as usize, size, &border)?,
            };
            Ok(SpreadMatrix {
                local: ceed.zero_matrix(pattern)?,
                interior: Part::new(self, pattern, 0..owned, 0..owned)?,
                coupling: Part::new(self, pattern, border.iter().copied(), owned..self.ids().len() as u32)?,
                border,
                work: Mutex::new(work),
                is_whole: true,
                partition: self.clone(),
            })
        })
    }

    /// Like [`zero_matrix`](Self::zero_matrix), with `values` in the order that `pattern` was described in.
    pub fn matrix(&self, pattern: &BlockPattern, values: &[T]) -> Result<SpreadMatrix<T>> {
        let mut matrix = self.zero_matrix(pattern)?;
        matrix.set_values(values).map(|()| matrix)
    }

    /// The column's position, and the stored block, of each entry in the owned row at a position.
    pub(crate) fn blocks<'a>(
        &'a self,
        pattern: &'a BlockPattern,
        row: u32,
    ) -> impl Iterator<Item = (u32, u32)> + 'a {
        let stored = pattern.row(self.owned()[row as usize] as usize);
        stored.map(|k| (self.0.positions[pattern.columns()[k] as usize], k as u32))
    }
}

impl<T: Scalar> Part<T> {
    fn new(
        partition: &Partition<T>,
        pattern: &BlockPattern,
        rows: impl Iterator<Item = u32>,
        columns: Range<u32>,
    ) -> Result<Self> {
        let (mut offsets, mut blocks) = (vec![0], Vec::new());
        for row in rows {
            let start = blocks.len();
            blocks.extend(partition.blocks(pattern, row).filter(|(position, _)| columns.contains(position)));
            blocks[start..].sort_unstable();
            offsets.push(blocks.len());
        }
        let (own, stored): (Vec<_>, Vec<_>) =
            blocks.into_iter().map(|(position, k)| (position - columns.start, k)).unzip();
        let (ceed, size) = (partition.ceed(), pattern.block_size());
        Ok(Self {
            matrix: ceed.zero_matrix(&BlockPattern::rectangular(size, columns.len(), &offsets, &own)?)?,
            selection: picking(ceed, pattern.block_count(), size * size, &stored)?,
        })
    }
}

impl<T: Scalar> SpreadMatrix<T> {
    /// Its rows.
    pub fn partition(&self) -> &Partition<T> {
        &self.partition
    }

    /// Replaces the values from the host, in the order that the pattern was described in. After an error the
    /// matrix refuses to work until new values succeed.
    pub fn set_values(&mut self, values: &[T]) -> Result<()> {
        self.refresh(|local| local.set_values(values))
    }

    /// Like [`set_values`](Self::set_values), from values that are already on the backend.
    pub fn set_values_from(&mut self, values: &Vector<T>) -> Result<()> {
        self.refresh(|local| local.set_values_from(values))
    }

    fn refresh(&mut self, set: impl FnOnce(&mut Matrix<T>) -> Result<()>) -> Result<()> {
        let Self { local, interior, coupling, partition, is_whole, .. } = self;
        *is_whole = false;
        partition.team().together(|| {
            set(local)?;
            [interior, coupling]
                .into_iter()
                .try_for_each(|part| part.matrix.gather_values(&part.selection, local.values()))
        })?;
        *is_whole = true;
        Ok(())
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.is_whole.then_some(()).ok_or(Error::NotRefreshed)
    }

    /// Adds the ghosts' share to what `inside` leaves in `y`.
    fn couple(
        &self,
        x: &Vector<T>,
        y: &mut Vector<T>,
        inside: impl FnOnce(&mut Vector<T>) -> Result<()>,
    ) -> Result<()> {
        self.partition.map(x, y, |y| {
            self.check()?;
            let Work { halo, ghosts, border } = &mut *self.work.lock();
            halo.fetch(x, ghosts, || inside(y))?;
            self.coupling.matrix.apply(ghosts, &mut border.picked)?;
            border.add_to(y)
        })
    }
}

impl<T: Scalar> LinearOperator<T> for SpreadMatrix<T> {
    fn shape(&self) -> (usize, usize) {
        self.interior.matrix.shape()
    }

    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.couple(x, y, |y| self.interior.matrix.apply(x, y))
    }

    fn matrix_part(&self) -> Option<&Matrix<T>> {
        Some(&self.interior.matrix)
    }

    fn add_rest(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.couple(x, y, |_| Ok(()))
    }
}

impl<T: Scalar> fmt::Debug for SpreadMatrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SpreadMatrix")
            .field("partition", &self.partition)
            .field("pattern", self.local.pattern())
            .finish()
    }
}
