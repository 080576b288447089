//! The checked structure of a matrix with blocks of varying size.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::backend::memory;
use crate::error::check_length;
use crate::indices::check_offsets;
use crate::{Error, Index, Result};

/// The arrays that describe a least-squares Jacobian: its rows and columns come in blocks, and a
/// *cell* is the dense, row-major part where a row block meets a column block.
#[derive(Clone, Copy, Debug)]
pub struct CellArrays<'a, I> {
    /// The rows of each row block; 0 is allowed.
    pub row_sizes: &'a [I],
    /// The columns of each column block; at least 1.
    pub column_sizes: &'a [I],
    /// Where each row block's cells start, and where the last one's end.
    pub cell_offsets: &'a [I],
    /// The column block of each cell, in any order within a row block.
    pub cell_columns: &'a [I],
    /// Where each cell's values start. They may come in any order, and with gaps.
    pub cell_positions: &'a [I],
    /// The length of the array of values.
    pub value_count: usize,
}

/// A column block, and the start of the values, of one cell.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Cell {
    pub column_block: u32,
    pub position: u32,
}

/// Checked [`CellArrays`], with each row block's cells sorted by column. Clones are cheap.
#[derive(Clone)]
pub struct CellPattern(Arc<Arrays>);

struct Arrays {
    row_starts: Arc<Vec<u32>>,
    column_starts: Vec<u32>,
    cell_offsets: Vec<u32>,
    cells: Vec<Cell>,
    value_count: usize,
    entry_count: usize,
}

/// Other libraries take CRS arrays as `int`.
const LIMIT: usize = i32::MAX as usize;

impl CellPattern {
    /// Checks the arrays: no row block has a column block twice, and no two cells share a value.
    pub fn new<I: Index>(arrays: CellArrays<'_, I>) -> Result<Self> {
        let CellArrays { value_count, .. } = arrays;
        let row_starts = starts("the number of rows", "row", arrays.row_sizes, 0)?;
        let column_starts = starts("the number of columns", "column", arrays.column_sizes, 1)?;
        check_length("the array of cell offsets", arrays.cell_offsets.len(), row_starts.len())?;
        check_length("the array of cell positions", arrays.cell_positions.len(), arrays.cell_columns.len())?;
        memory::bounded("the number of values", &[value_count], LIMIT)?;
        let cell_offsets = check_offsets("cells", arrays.cell_offsets, arrays.cell_columns.len())?;

        let mut cells: Vec<Cell> = memory::zeros(arrays.cell_columns.len())?;
        let (mut taken, mut entry_count) = (memory::zeros::<u64>(value_count / 64 + 1)?, 0);
        for (row_block, (bounds, rows)) in cell_offsets.windows(2).zip(row_starts.windows(2)).enumerate() {
            let invalid = |cause| Error::invalid("cells", format!("row block {row_block} {cause}"));
            let own = bounds[0] as usize..bounds[1] as usize;
            for k in own.clone() {
                let (column, position) = (arrays.cell_columns[k], arrays.cell_positions[k]);
                let blocks = column_starts.len() - 1;
                let Some(column_block) =
                    column.try_into().ok().filter(|&block: &u32| (block as usize) < blocks)
                else {
                    return Err(invalid(format!(
                        "has a cell in column block {column}, but there are {blocks}"
                    )));
                };
                let len = (rows[1] - rows[0]) as usize * span(&column_starts, column_block as usize).len();
                let Some(start) =
                    position.try_into().ok().filter(|&start: &u32| start as usize + len <= value_count)
                else {
                    return Err(invalid(format!(
                        "has a cell of {len} values at {position}, but there are {value_count} values"
                    )));
                };
                if !take(&mut taken, start as usize..start as usize + len) {
                    return Err(invalid(format!(
                        "has a cell at {position} that shares values with an earlier cell"
                    )));
                }
                cells[k] = Cell { column_block, position: start };
                entry_count += len;
            }
            let own = &mut cells[own];
            if !own.is_sorted_by(|a, b| a.column_block < b.column_block) {
                own.sort_unstable_by_key(|cell| cell.column_block);
                if let Some(pair) = own.windows(2).find(|pair| pair[0].column_block == pair[1].column_block) {
                    return Err(invalid(format!("has two cells in column block {}", pair[0].column_block)));
                }
            }
        }
        Ok(Self(Arc::new(Arrays {
            row_starts: Arc::new(row_starts),
            column_starts,
            cell_offsets,
            cells,
            value_count,
            entry_count,
        })))
    }

    /// Splits the columns into E, the first `e_blocks` column blocks, and F, whose columns then count
    /// from zero. Both keep the whole array of values. A row block may have one cell in E at most.
    pub fn partition(&self, e_blocks: usize) -> Result<[Self; 2]> {
        let blocks = self.column_blocks();
        if e_blocks > blocks {
            return Err(Error::invalid(
                "partition",
                format!("E has {e_blocks} column blocks, but there are {blocks}"),
            ));
        }
        let e_cells = self.cells().iter().filter(|cell| (cell.column_block as usize) < e_blocks).count();
        let (mut e, mut f) = (
            self.blank_part(0..e_blocks, e_cells)?,
            self.blank_part(e_blocks..blocks, self.cells().len() - e_cells)?,
        );
        let mut taken = 0;
        for row_block in 0..self.row_blocks() {
            let (first, mut cells) =
                (self.cell_offsets()[row_block] as usize - taken, self.cells_of(row_block));
            if let Some((cell, rest)) =
                cells.split_first().filter(|(cell, _)| (cell.column_block as usize) < e_blocks)
            {
                e.cells[taken] = *cell;
                e.entry_count += self.rows(row_block).len() * self.columns(cell).len();
                (taken, cells) = (taken + 1, rest);
            }
            for (k, cell) in (first..).zip(cells) {
                let Some(column_block) = cell.column_block.checked_sub(e_blocks as u32) else {
                    let cause = format!(
                        "row block {row_block} has several cells in the first {e_blocks} column blocks"
                    );
                    return Err(Error::invalid("partition", cause));
                };
                f.cells[k] = Cell { column_block, ..*cell };
            }
            (e.cell_offsets[row_block + 1], f.cell_offsets[row_block + 1]) =
                (taken as u32, (first + cells.len()) as u32);
        }
        f.entry_count = self.entry_count() - e.entry_count;
        Ok([e, f].map(|arrays| Self(Arc::new(arrays))))
    }

    /// The same rows and some of the column blocks, with room for their cells.
    fn blank_part(&self, blocks: Range<usize>, cells: usize) -> Result<Arrays> {
        let starts = &self.column_starts()[blocks.start..=blocks.end];
        Ok(Arrays {
            row_starts: self.0.row_starts.clone(),
            column_starts: memory::collect(starts.iter().map(|start| start - starts[0]))?,
            cell_offsets: memory::zeros(self.row_blocks() + 1)?,
            cells: memory::zeros(cells)?,
            value_count: self.value_count(),
            entry_count: 0,
        })
    }

    /// The scalar rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.row_starts()[self.row_blocks()] as usize, self.column_starts()[self.column_blocks()] as usize)
    }

    /// The number of row blocks.
    pub fn row_blocks(&self) -> usize {
        self.row_starts().len() - 1
    }

    /// The number of column blocks.
    pub fn column_blocks(&self) -> usize {
        self.column_starts().len() - 1
    }

    /// The length of the array of values.
    pub fn value_count(&self) -> usize {
        self.0.value_count
    }

    /// The values that belong to a cell.
    pub fn entry_count(&self) -> usize {
        self.0.entry_count
    }

    /// The first row of each row block, and the end of the last.
    #[inline]
    pub fn row_starts(&self) -> &[u32] {
        &self.0.row_starts
    }

    /// The first column of each column block, and the end of the last.
    #[inline]
    pub fn column_starts(&self) -> &[u32] {
        &self.0.column_starts
    }

    /// The columns of each column block.
    pub fn column_sizes(&self) -> impl Iterator<Item = usize> + Clone {
        self.column_starts().windows(2).map(|bounds| (bounds[1] - bounds[0]) as usize)
    }

    /// Where each row block's cells start, and where the last one's end.
    pub fn cell_offsets(&self) -> &[u32] {
        &self.0.cell_offsets
    }

    /// All cells.
    pub fn cells(&self) -> &[Cell] {
        &self.0.cells
    }

    /// The cells of a row block. Like the next two, it panics if there is no such block.
    #[inline]
    pub fn cells_of(&self, row_block: usize) -> &[Cell] {
        &self.0.cells[span(&self.0.cell_offsets, row_block)]
    }

    /// The rows of a row block.
    #[inline]
    pub fn rows(&self, row_block: usize) -> Range<usize> {
        span(self.row_starts(), row_block)
    }

    /// The columns of a cell.
    #[inline]
    pub fn columns(&self, cell: &Cell) -> Range<usize> {
        span(self.column_starts(), cell.column_block as usize)
    }

    /// For backends: where each column block's square starts when those lie back to back, as in the
    /// block diagonal of JᵀJ, and where the last ends.
    pub fn square_starts(&self) -> Result<Vec<u32>> {
        let (mut starts, mut end) = (memory::zeros(self.column_blocks() + 1)?, 0_usize);
        for (next, n) in starts[1..].iter_mut().zip(self.column_sizes()) {
            end = end.saturating_add(n * n);
            *next = memory::stored_index("the number of values of the diagonal blocks", end)?;
        }
        Ok(starts)
    }

    /// Whether one is a clone of the other.
    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Where the values start, if they are already one run in CRS order.
    pub(super) fn crs_run(&self) -> Option<usize> {
        let mut run: Option<Range<usize>> = None;
        for row_block in 0..self.row_blocks() {
            let (rows, cells) = (self.rows(row_block).len(), self.cells_of(row_block));
            for cell in cells.iter().filter(|_| rows > 0) {
                let run = run.get_or_insert(cell.position as usize..cell.position as usize);
                if run.end != cell.position as usize || (rows > 1 && cells.len() > 1) {
                    return None;
                }
                run.end += rows * self.columns(cell).len();
            }
        }
        Some(run.map_or(0, |run| run.start))
    }
}

#[inline]
fn span(starts: &[u32], k: usize) -> Range<usize> {
    starts[k] as usize..starts[k + 1] as usize
}

/// The prefix sums of block sizes that are each at least `least`.
fn starts(total: &'static str, noun: &str, sizes: &[impl Index], least: u32) -> Result<Vec<u32>> {
    let (mut starts, mut end) = (memory::zeros(sizes.len() + 1)?, 0);
    for (k, (next, &size)) in starts[1..].iter_mut().zip(sizes).enumerate() {
        let valid = size.try_into().ok().filter(|&size: &u32| size >= least);
        end += valid.ok_or_else(|| Error::invalid("cells", format!("{noun} block {k} has size {size}")))?
            as usize;
        *next = end as u32;
    }
    memory::bounded(total, &[end], LIMIT)?;
    Ok(starts)
}

/// Sets a range of bits; false if one was set already.
#[inline]
fn take(bits: &mut [u64], range: Range<usize>) -> bool {
    let (mut next, mut clash) = (range.start, 0);
    while next < range.end {
        let count = (64 - next % 64).min(range.end - next);
        let mask = u64::MAX >> (64 - count) << (next % 64);
        clash |= bits[next / 64] & mask;
        bits[next / 64] |= mask;
        next += count;
    }
    clash == 0
}

impl fmt::Debug for CellPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CellPattern")
            .field("shape", &self.shape())
            .field("cells", &self.cells().len())
            .finish_non_exhaustive()
    }
}
