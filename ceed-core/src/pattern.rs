//! The checked structure of a block-sparse matrix.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::assembly::{Assembly, group};
use crate::backend::memory;
use crate::error::{check_length, check_square};
use crate::indices::{check_bounds, check_indices, check_offsets, stored};
use crate::sorting::{Grouped, divider};
use crate::{Error, Index, Result, Scalar};

/// Where a matrix's blocks are, and the order in which the caller gives their values. Clones are
/// cheap.
///
/// ```
/// use ceed::BlockPattern;
///
/// // Two block rows of 3 × 3 blocks: columns 0 and 1, then column 1.
/// let bsr = BlockPattern::new(3, &[0, 2, 3], &[0, 1, 1])?;
/// assert_eq!(bsr.value_count(), 27);
///
/// // Scalar triplets; the values of the two at (0, 0) will be summed.
/// let coo = BlockPattern::from_triplets((2, 2), 1, &[0, 1, 0], &[0, 1, 0])?;
/// assert_eq!((coo.value_count(), coo.block_count()), (3, 2));
/// # Ok::<(), ceed::Error>(())
/// ```
#[derive(Clone)]
pub struct BlockPattern {
    sorted: Arc<Sorted>,
    /// `None` if the caller's values are in stored order.
    assembly: Option<Arc<Assembly>>,
}

/// BSR structure in which each row's columns ascend strictly.
#[derive(PartialEq, Eq)]
struct Sorted {
    block_size: usize,
    block_columns: usize,
    row_offsets: Vec<u32>,
    columns: Vec<u32>,
    /// The stored block on the diagonal of each row, up to the first that lacks one.
    diagonal: Vec<u32>,
}

impl BlockPattern {
    /// A square pattern from zero-based BSR arrays (CSR for `block_size` 1). Values will come block
    /// by block in this order, each block row-major.
    ///
    /// Columns may come in any order, and repeated blocks are summed; that costs a second copy of
    /// the values on the backend, which sorted rows avoid.
    pub fn new(block_size: usize, row_offsets: &[impl Index], columns: &[impl Index]) -> Result<Self> {
        Self::rectangular(block_size, row_offsets.len().saturating_sub(1), row_offsets, columns)
    }

    /// Like [`new`](Self::new), with `block_columns` columns of blocks.
    pub fn rectangular(
        block_size: usize,
        block_columns: usize,
        row_offsets: &[impl Index],
        columns: &[impl Index],
    ) -> Result<Self> {
        let row_offsets = check_offsets("pattern", row_offsets, columns.len())?;
        let block_rows = row_offsets.len() - 1;
        check_shape(block_size, block_rows, block_columns)?;
        memory::length("the number of values", &[columns.len(), block_size, block_size])?;
        let columns = check_indices("pattern", columns, block_columns, |k, column| {
            let row = row_offsets.partition_point(|&offset| offset as usize <= k) - 1;
            format!("block row {row} has column {column}, but there are {block_columns} block columns")
        })?;
        let mut rows = row_offsets.windows(2).map(|row| &columns[row[0] as usize..row[1] as usize]);
        if rows.all(|row| row.is_sorted_by(|a, b| a < b)) {
            return Self::of(block_size, block_columns, [row_offsets, columns], None);
        }
        let given = Grouped { starts: row_offsets, items: memory::collect(0..columns.len() as u32)? };
        let blocks = given.blocks(|k| columns[k])?;
        let assembly =
            given.into_assembly([&blocks[0], &blocks[1]], [1, block_size.pow(2)], |k| [columns[k], 0])?;
        Self::of(block_size, block_columns, blocks, Some(assembly))
    }

    /// The pattern of the blocks that zero-based scalar triplets touch, in a matrix of `shape`
    /// scalar rows and columns. Values will come one for each triplet, and duplicates are summed.
    pub fn from_triplets(
        shape: (usize, usize),
        block_size: usize,
        rows: &[impl Index],
        columns: &[impl Index],
    ) -> Result<Self> {
        check_length("the array of column indices", columns.len(), rows.len())?;
        memory::stored_index("the number of triplets", rows.len())?;
        let (height, width) = shape;
        if block_size == 0 || height % block_size != 0 || width % block_size != 0 {
            let cause = format!("{block_size} does not divide the {height} x {width} matrix");
            return Err(Error::invalid("block size", cause));
        }
        check_shape(block_size, height / block_size, width / block_size)?;
        check_bounds("pattern", rows, height, |k, row| {
            format!("triplet {k} has row {row}, but there are {height} rows")
        })?;
        check_bounds("pattern", columns, width, |k, column| {
            format!("triplet {k} has column {column}, but there are {width} columns")
        })?;

        let (size, area) = (block_size as u32, block_size * block_size);
        let block_of = divider(size);
        let (starts, items) = group(rows.iter().map(|&row| block_of(stored(row))), height / block_size)?;
        let given = Grouped { starts, items };
        let blocks = given.blocks(|k| block_of(stored(columns[k])))?;
        let values = memory::length("the number of values", &[blocks[1].len(), area])?;
        memory::stored_index("the number of values of a matrix from triplets", values)?;
        let assembly = given.into_assembly([&blocks[0], &blocks[1]], [area, 1], move |k| {
            let (row, column) = (stored(rows[k]), stored(columns[k]));
            [block_of(column), (row - block_of(row) * size) * size + (column - block_of(column) * size)]
        })?;
        Self::of(block_size, width / block_size, blocks, Some(assembly))
    }

    /// From row offsets and columns that are checked and sorted.
    fn of(
        block_size: usize,
        block_columns: usize,
        [row_offsets, columns]: [Vec<u32>; 2],
        assembly: Option<Assembly>,
    ) -> Result<Self> {
        let sorted = Sorted { block_size, block_columns, row_offsets, columns, diagonal: Vec::new() };
        let mut pattern = Self { sorted: Arc::new(sorted), assembly: assembly.map(Arc::new) };
        let found = (0..pattern.block_rows()).map_while(|row| pattern.find(row, row));
        let mut diagonal = memory::with_capacity(pattern.block_rows().min(pattern.block_count()))?;
        diagonal.extend(found.map(|block| block as u32));
        diagonal.shrink_to_fit();
        Arc::get_mut(&mut pattern.sorted).expect("it is not shared yet").diagonal = diagonal;
        Ok(pattern)
    }

    /// The rows, and columns, of a block.
    pub fn block_size(&self) -> usize {
        self.sorted.block_size
    }

    /// The number of block rows.
    pub fn block_rows(&self) -> usize {
        self.sorted.row_offsets.len() - 1
    }

    /// The number of block columns.
    pub fn block_columns(&self) -> usize {
        self.sorted.block_columns
    }

    /// The scalar rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.block_rows() * self.block_size(), self.block_columns() * self.block_size())
    }

    /// The number of stored blocks.
    pub fn block_count(&self) -> usize {
        self.sorted.columns.len()
    }

    /// How many values the caller gives.
    pub fn value_count(&self) -> usize {
        self.assembly.as_ref().map_or(self.stored_count(), |map| map.sources().len() * map.width())
    }

    /// How many values are stored: those of every block, in sorted BSR order.
    pub fn stored_count(&self) -> usize {
        self.block_count() * self.block_size() * self.block_size()
    }

    /// Where each block row starts among the stored blocks, and where the last one ends.
    #[inline]
    pub fn row_offsets(&self) -> &[u32] {
        &self.sorted.row_offsets
    }

    /// The block column of each stored block, ascending within a row.
    #[inline]
    pub fn columns(&self) -> &[u32] {
        &self.sorted.columns
    }

    /// The stored blocks of a block row.
    ///
    /// # Panics
    /// If there is no such row.
    #[inline]
    pub fn row(&self, block_row: usize) -> Range<usize> {
        self.row_offsets()[block_row] as usize..self.row_offsets()[block_row + 1] as usize
    }

    /// Converts to sorted BSR on the host: the pattern that takes values in stored order, and
    /// `values` summed into that order.
    pub fn assemble<T: Scalar>(&self, values: &[T]) -> Result<(Self, Vec<T>)> {
        check_length("the array of values", values.len(), self.value_count())?;
        let mut stored = memory::zeros(self.stored_count())?;
        match &self.assembly {
            Some(assembly) => assembly.sum(values, 0, &mut stored),
            None => stored.copy_from_slice(values),
        }
        Ok((self.in_stored_order(), stored))
    }

    /// The same blocks, taking values in stored order.
    pub(crate) fn in_stored_order(&self) -> Self {
        Self { sorted: self.sorted.clone(), assembly: None }
    }

    /// The block row of each stored block.
    pub fn block_rows_of_blocks(&self) -> Result<Vec<u32>> {
        let mut rows = memory::zeros(self.block_count())?;
        (0..self.block_rows()).for_each(|row| rows[self.row(row)].fill(row as u32));
        Ok(rows)
    }

    /// The stored block in this block row and column, if there is one.
    ///
    /// # Panics
    /// If there is no such row.
    #[inline(always)]
    pub fn find(&self, row: usize, column: usize) -> Option<usize> {
        let (blocks, columns) = (self.row(row), self.columns());
        let k = blocks.start + count_below(&columns[blocks.clone()], column);
        (k < blocks.end && columns[k] as usize == column).then_some(k)
    }

    /// The stored block on the diagonal of each row. It is an error if the pattern is not square or lacks one.
    pub fn diagonal(&self) -> Result<&[u32]> {
        check_square(self.shape().0, self.shape().1)?;
        match (self.sorted.diagonal.len(), self.block_size()) {
            (found, _) if found == self.block_rows() => Ok(&self.sorted.diagonal),
            (block, size) => Err(Error::MissingDiagonal { block, rows: block * size..(block + 1) * size }),
        }
    }

    /// [`diagonal`](Self::diagonal), where that has succeeded.
    #[inline]
    pub(crate) fn checked_diagonal(&self) -> &[u32] {
        &self.sorted.diagonal
    }

    /// The same blocks, with one entry each.
    pub(crate) fn scalar(&self) -> Result<Self> {
        Self::of(
            1,
            self.block_columns(),
            [memory::copy(self.row_offsets())?, memory::copy(self.columns())?],
            None,
        )
    }

    pub(crate) fn assembly(&self) -> Option<&Arc<Assembly>> {
        self.assembly.as_ref()
    }

    /// Whether both store the same blocks.
    pub(crate) fn same_blocks(&self, other: &Self) -> bool {
        self.sorted == other.sorted
    }
}

/// A few thousand block rows at most, evenly spread and without the first, by which to judge the rest.
pub fn sample_rows(pattern: &BlockPattern) -> impl ExactSizeIterator<Item = usize> {
    // An odd step does not fall in with the lines of a grid as often.
    (1..pattern.block_rows()).step_by((pattern.block_rows() / 1024) | 1)
}

/// How many of a row's ascending `columns` are less than `column`.
#[inline]
pub fn count_below(columns: &[u32], column: usize) -> usize {
    // In a short row, the steps of a bisection would only wait for each other.
    match columns.len() {
        ..=32 => columns.iter().filter(|&&other| (other as usize) < column).count(),
        _ => columns.partition_point(|&other| (other as usize) < column),
    }
}

fn check_shape(block_size: usize, block_rows: usize, block_columns: usize) -> Result<()> {
    if block_size == 0 {
        return Err(Error::invalid("block size", "it is 0, but must be at least 1"));
    }
    memory::stored_index("the number of values in a block", block_size.saturating_mul(block_size))?;
    memory::stored_index("the number of rows", block_rows.saturating_mul(block_size))?;
    memory::stored_index("the number of columns", block_columns.saturating_mul(block_size))?;
    Ok(())
}

impl fmt::Debug for BlockPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BlockPattern")
            .field("shape", &self.shape())
            .field("block_size", &self.block_size())
            .field("block_count", &self.block_count())
            .finish()
    }
}
