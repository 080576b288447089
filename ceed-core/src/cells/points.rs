//! The checked description of a Schur complement.

use super::CellPattern;
use crate::assembly::group;
use crate::{Error, Result};

/// The row blocks of a partitioned Jacobian, grouped by their cell in E: by *point*, in bundle adjustment.
pub struct Points {
    e: CellPattern,
    f: CellPattern,
    offsets: Vec<u32>,
    row_blocks: Vec<u32>,
}

impl Points {
    /// Groups the row blocks of the two parts of a [partition](CellPattern::partition).
    pub fn new(e: CellPattern, f: CellPattern) -> Result<Self> {
        if e.row_starts() != f.row_starts() || e.value_count() != f.value_count() {
            return Err(Error::invalid("partition", "E and F differ in their rows or their values"));
        }
        if let Some(k) = (0..e.row_blocks()).find(|&k| e.cells_of(k).len() > 1) {
            return Err(Error::invalid("partition", format!("row block {k} has several cells in E")));
        }
        let point = |k| e.cells_of(k).first().map_or(e.column_blocks() as u32, |cell| cell.column_block);
        let (offsets, row_blocks) = group((0..e.row_blocks()).map(point), e.column_blocks() + 1)?;
        Ok(Self { e, f, offsets, row_blocks })
    }

    /// The [`groups`](Self::groups) as arrays: where each starts and the last ends, and their row blocks.
    pub fn group_arrays(&self) -> (&[u32], &[u32]) {
        (&self.offsets, &self.row_blocks)
    }

    /// The eliminated columns. A row block has at most one cell here.
    pub fn e(&self) -> &CellPattern {
        &self.e
    }

    /// The other columns.
    pub fn f(&self) -> &CellPattern {
        &self.f
    }

    /// The row blocks of each column block of E, and last those that have no cell in E.
    pub fn groups(&self) -> impl ExactSizeIterator<Item = &[u32]> + Clone {
        self.offsets.windows(2).map(|run| &self.row_blocks[run[0] as usize..run[1] as usize])
    }

    /// The rows of every row block and the columns of every cell in E and in F, if each row block has
    /// one cell in each and all are alike.
    pub fn uniform_sizes(&self) -> Option<[usize; 3]> {
        let mut sizes = (0..self.e.row_blocks()).map(|k| match (self.e.cells_of(k), self.f.cells_of(k)) {
            ([e], [f]) => Some([self.e.rows(k).len(), self.e.columns(e).len(), self.f.columns(f).len()]),
            _ => None,
        });
        let first = sizes.next()??;
        (first[0] > 0 && sizes.all(|other| other == Some(first))).then_some(first)
    }
}
