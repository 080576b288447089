//! The checked structure of a block-sparse matrix.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::assembly::{Assembly, group};
use crate::backend::memory;
use crate::error::{check_length, check_square};
use crate::indices::{check_indices, check_offsets};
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
        let given = Sorted { block_size, block_columns, row_offsets, columns };
        if (0..block_rows).all(|row| given.columns[given.row(row)].is_sorted_by(|a, b| a < b)) {
            return Ok(Self { sorted: Arc::new(given), assembly: None });
        }
        let (sorted, targets) = given.merged()?;
        let assembly = Assembly::new(block_size * block_size, &targets, sorted.columns.len())?;
        Ok(Self { sorted: Arc::new(sorted), assembly: Some(Arc::new(assembly)) })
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
        let rows = check_indices("pattern", rows, height, |k, row| {
            format!("triplet {k} has row {row}, but there are {height} rows")
        })?;
        let columns = check_indices("pattern", columns, width, |k, column| {
            format!("triplet {k} has column {column}, but there are {width} columns")
        })?;

        let size = block_size as u32;
        let (row_offsets, by_row) = group(rows.iter().map(|row| row / size), height / block_size)?;
        let block_columns = memory::collect(by_row.iter().map(|&k| columns[k as usize] / size))?;
        let given =
            Sorted { block_size, block_columns: width / block_size, row_offsets, columns: block_columns };
        let (sorted, blocks) = given.merged()?;
        let stored = memory::length("the number of values", &[sorted.columns.len(), block_size, block_size])?;
        memory::stored_index("the number of values of a matrix from triplets", stored)?;
        let mut targets = memory::zeros(rows.len())?;
        for (k, block) in by_row.iter().map(|&k| k as usize).zip(blocks) {
            targets[k] = (block * size + rows[k] % size) * size + columns[k] % size;
        }
        let assembly = Assembly::new(1, &targets, stored)?;
        Ok(Self { sorted: Arc::new(sorted), assembly: Some(Arc::new(assembly)) })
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
    pub fn row_offsets(&self) -> &[u32] {
        &self.sorted.row_offsets
    }

    /// The block column of each stored block, ascending within a row.
    pub fn columns(&self) -> &[u32] {
        &self.sorted.columns
    }

    /// The stored blocks of a block row.
    ///
    /// # Panics
    /// If there is no such row.
    #[inline]
    pub fn row(&self, block_row: usize) -> Range<usize> {
        self.sorted.row(block_row)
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
    #[inline(always)]
    pub(crate) fn find(&self, row: usize, column: usize) -> Option<usize> {
        let (blocks, columns) = (self.row(row), self.columns());
        let k = blocks.start + count_below(&columns[blocks.clone()], column);
        (k < blocks.end && columns[k] as usize == column).then_some(k)
    }

    /// The stored block on the diagonal of each row. It is an error if the pattern is not square or lacks one.
    pub(crate) fn diagonal(&self) -> Result<Vec<u32>> {
        check_square(self.shape().0, self.shape().1)?;
        let size = self.block_size();
        let missing = |row: usize| Error::MissingDiagonal { block: row, rows: row * size..(row + 1) * size };
        let mut diagonal = memory::zeros(self.block_rows())?;
        for (row, block) in diagonal.iter_mut().enumerate() {
            *block = self.find(row, row).ok_or_else(|| missing(row))? as u32;
        }
        Ok(diagonal)
    }

    /// The same blocks, with one entry each.
    pub(crate) fn scalar(&self) -> Result<Self> {
        let (block_columns, row_offsets, columns) =
            (self.block_columns(), memory::copy(self.row_offsets())?, memory::copy(self.columns())?);
        Ok(Self {
            sorted: Arc::new(Sorted { block_size: 1, block_columns, row_offsets, columns }),
            assembly: None,
        })
    }

    pub(crate) fn assembly(&self) -> Option<&Arc<Assembly>> {
        self.assembly.as_ref()
    }

    /// Whether both store the same blocks.
    pub(crate) fn same_blocks(&self, other: &Self) -> bool {
        self.sorted == other.sorted
    }
}

impl Sorted {
    #[inline]
    fn row(&self, row: usize) -> Range<usize> {
        self.row_offsets[row] as usize..self.row_offsets[row + 1] as usize
    }

    /// Sorts rows that are not yet sorted and merges repeats. Also returns where each entry went.
    fn merged(mut self) -> Result<(Self, Vec<u32>)> {
        let mut targets = memory::zeros(self.columns.len())?;
        let (mut columns, mut distinct, mut start) = (Vec::new(), Vec::new(), 0);
        for end in &mut self.row_offsets[1..] {
            let row = start..*end as usize;
            let (given, targets) = (&self.columns[row.clone()], &mut targets[row.clone()]);
            if given.is_sorted() {
                let first = columns.len();
                for (&column, target) in given.iter().zip(targets) {
                    if columns[first..].last() != Some(&column) {
                        memory::push(&mut columns, column)?;
                    }
                    *target = columns.len() as u32 - 1;
                }
            } else {
                distinct.clear();
                memory::reserve(&mut distinct, given.len())?;
                distinct.extend(given.chunk_by(|a, b| a == b).map(|run| run[0]));
                distinct.sort_unstable();
                distinct.dedup();
                for (&column, target) in given.iter().zip(targets) {
                    *target = (columns.len() + count_below(&distinct, column as usize)) as u32;
                }
                memory::reserve(&mut columns, distinct.len())?;
                columns.extend_from_slice(&distinct);
            }
            (start, *end) = (row.end, columns.len() as u32);
        }
        columns.shrink_to_fit();
        Ok((Self { columns, ..self }, targets))
    }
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
