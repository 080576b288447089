//! Block Jacobi with blocks of any mix of sizes. Point Jacobi and fixed blocks are special cases.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::backend::inverse::Inverse;
use crate::backend::{Description, Mode, memory};
use crate::error::{check_length, check_square};
use crate::{BlockPattern, Ceed, Error, Matrix, Preconditioner, Result, Scalar, Stamp, Vector};

/// Multiplies by the inverses of diagonal blocks, which are inverted on the backend with pivoting.
///
/// ```
/// use ceed::{BlockJacobi, BlockPattern, Ceed, Preconditioner};
///
/// let ceed = Ceed::new("auto")?;
/// let pattern = BlockPattern::new(2, &[0, 1], &[0])?;
/// let a = ceed.matrix(&pattern, &[2.0, 1.0, 0.0, 4.0])?;
/// let (r, mut z) = (ceed.vector_from(&[4.0, 8.0])?, ceed.vector(2)?);
/// BlockJacobi::new(&a)?.apply(&r, &mut z)?;
/// assert_eq!(z.to_vec()?, [1.0, 2.0]);
/// BlockJacobi::point(&a)?.apply(&r, &mut z)?;
/// assert_eq!(z.to_vec()?, [2.0, 2.0]);
/// # Ok::<(), ceed::Error>(())
/// ```
pub struct BlockJacobi<T: Scalar = f64> {
    inverse: Inverse<T>,
    blocks: Arc<DiagonalBlocks>,
}

impl<T: Scalar> BlockJacobi<T> {
    /// Inverts the matrix's own diagonal blocks.
    pub fn new(matrix: &Matrix<T>) -> Result<Self> {
        Self::with_block_size(matrix, matrix.pattern().block_size())
    }

    /// Point Jacobi: inverts the scalar diagonal.
    pub fn point(matrix: &Matrix<T>) -> Result<Self> {
        Self::with_block_size(matrix, 1)
    }

    /// Inverts diagonal blocks of `size` rows, which need not be the matrix's block size.
    pub fn with_block_size(matrix: &Matrix<T>, size: usize) -> Result<Self> {
        let rows = matrix.pattern().shape().0;
        if size == 0 || !rows.is_multiple_of(size) {
            return Err(Error::invalid("block size", format!("{size} does not divide the {rows} rows")));
        }
        Self::with_block_sizes(matrix, &memory::filled(size, rows / size)?)
    }

    /// Inverts consecutive diagonal blocks of the given sizes, which add up to the matrix's rows.
    pub fn with_block_sizes(matrix: &Matrix<T>, sizes: &[usize]) -> Result<Self> {
        let mut jacobi = Self::analyse(matrix.ceed(), matrix.pattern(), sizes)?;
        jacobi.refresh(matrix)?;
        Ok(jacobi)
    }

    /// Does the work that depends on the pattern and the sizes alone.
    /// [`refresh`](Preconditioner::refresh) it before use.
    pub fn analyse(ceed: &Ceed, pattern: &BlockPattern, sizes: &[usize]) -> Result<Self> {
        Self::describe(ceed, DiagonalBlocks::new(sizes, Some(pattern))?)
    }

    /// Like [`analyse`](Self::analyse), for blocks of one `size`, which divides the rows.
    pub(crate) fn analyse_uniform(ceed: &Ceed, pattern: &BlockPattern, size: usize) -> Result<Self> {
        Self::analyse(ceed, pattern, &memory::filled(size, pattern.shape().0 / size)?)
    }

    /// Inverts blocks that are given directly: row-major, back to back.
    pub fn from_blocks(sizes: &[usize], values: &Vector<T>) -> Result<Self> {
        let blocks = DiagonalBlocks::new(sizes, None)?;
        check_length("the vector of blocks", values.len(), blocks.value_count())?;
        let mut jacobi = Self::describe(values.ceed(), blocks)?;
        jacobi.refresh_blocks(values)?;
        Ok(jacobi)
    }

    /// Prepares for blocks that will be given directly.
    /// [`refresh_blocks`](Self::refresh_blocks) before use.
    pub fn for_blocks(ceed: &Ceed, sizes: &[usize]) -> Result<Self> {
        Self::describe(ceed, DiagonalBlocks::new(sizes, None)?)
    }

    fn describe(ceed: &Ceed, blocks: DiagonalBlocks) -> Result<Self> {
        let blocks = Arc::new(blocks);
        // SAFETY: the blocks map vectors with as many entries as they have rows.
        let inverse = unsafe { Inverse::new(ceed, Description::BlockJacobi(&blocks), blocks.row_count())? };
        Ok(Self { inverse, blocks })
    }

    /// Changes the blocks' sizes. It holds no values afterwards, so refresh it before use. After an
    /// error it is unchanged.
    pub fn set_block_sizes(&mut self, sizes: &[usize]) -> Result<()> {
        *self = Self::describe(self.inverse.ceed(), DiagonalBlocks::new(sizes, self.blocks.pattern())?)?;
        Ok(())
    }

    /// Takes new values for blocks that were given directly.
    pub fn refresh_blocks(&mut self, values: &Vector<T>) -> Result<()> {
        if self.blocks.pattern.is_some() {
            return Err(Error::invalid(
                "refresh",
                "these blocks come from a matrix, so refresh them from one",
            ));
        }
        self.inverse.ceed().check("the vector of blocks", values, self.blocks.value_count())?;
        // SAFETY: the vector is checked.
        unsafe { self.inverse.refresh(values, Stamp::new()) }
    }

    /// Overwrites `inverses` with those of the blocks: row-major, back to back.
    pub fn inverses(&self, inverses: &mut Vector<T>) -> Result<()> {
        self.inverse.ceed().check("the vector of inverses", inverses, self.blocks.value_count())?;
        // SAFETY: the vector is checked.
        unsafe { self.inverse.write_blocks(inverses) }
    }

    /// Overwrites `z` with M⁻ᵀ r.
    pub fn apply_transposed(&self, r: &Vector<T>, z: &mut Vector<T>) -> Result<()> {
        // SAFETY: every backend offers this mode.
        unsafe { self.inverse.apply(Mode::Transposed, r, &mut [z]) }
    }
}

impl<T: Scalar> Preconditioner<T> for BlockJacobi<T> {
    fn apply(&self, r: &Vector<T>, z: &mut Vector<T>) -> Result<()> {
        // SAFETY: every backend offers this mode.
        unsafe { self.inverse.apply(Mode::Forward, r, &mut [z]) }
    }

    fn refresh(&mut self, matrix: &Matrix<T>) -> Result<()> {
        let direct = || Error::invalid("refresh", "these blocks were given directly, so use refresh_blocks");
        let pattern = self.blocks.pattern.as_ref().ok_or_else(direct)?;
        // SAFETY: this is the pattern that the blocks are taken from.
        unsafe { self.inverse.refresh_from(pattern, matrix) }
    }

    fn recordable(&self) -> Option<Stamp> {
        self.inverse.recordable()
    }
}

impl<T: Scalar> fmt::Debug for BlockJacobi<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BlockJacobi").field("blocks", &self.blocks.count()).finish_non_exhaustive()
    }
}

/// Consecutive square blocks on a diagonal, and where their values come from.
pub struct DiagonalBlocks {
    row_starts: Vec<u32>,
    value_count: usize,
    largest: usize,
    pattern: Option<BlockPattern>,
}

impl DiagonalBlocks {
    /// Checks the sizes, and that `pattern`, if the values come from one, stores part of each block.
    pub fn new(sizes: &[usize], pattern: Option<&BlockPattern>) -> Result<Self> {
        let (mut row_starts, mut rows, mut largest, mut value_count) =
            (memory::zeros(sizes.len() + 1)?, 0_usize, 0, 0_usize);
        for (block, (&size, end)) in sizes.iter().zip(&mut row_starts[1..]).enumerate() {
            if size == 0 {
                return Err(Error::invalid("block sizes", format!("block {block} has size 0")));
            }
            // They can wrap only past the limits that are checked below.
            (rows, largest) = (rows.saturating_add(size), largest.max(size));
            (*end, value_count) = (rows as u32, value_count.wrapping_add(size.wrapping_mul(size)));
        }
        if let Some((height, width)) = pattern.map(BlockPattern::shape) {
            check_square(height, width)?;
            if rows != height {
                return Err(Error::invalid(
                    "block sizes",
                    format!("they add up to {rows}, but the matrix has {height} rows"),
                ));
            }
        }
        memory::stored_index("the number of rows", rows)?;
        memory::stored_index("the number of values in a block", largest * largest)?;
        let blocks = Self { row_starts, value_count, largest, pattern: pattern.cloned() };
        let gappy = pattern.filter(|pattern| pattern.diagonal().is_err());
        match gappy.and_then(|pattern| (0..sizes.len()).find(|&k| !touches(pattern, blocks.rows(k)))) {
            Some(block) => Err(Error::MissingDiagonal { block, rows: blocks.rows(block) }),
            None => Ok(blocks),
        }
    }

    /// The number of blocks.
    pub fn count(&self) -> usize {
        self.row_starts.len() - 1
    }

    /// The first row of each block, and the end of the last.
    pub fn row_starts(&self) -> &[u32] {
        &self.row_starts
    }

    /// The rows of a block.
    #[inline]
    pub fn rows(&self, block: usize) -> Range<usize> {
        self.row_starts[block] as usize..self.row_starts[block + 1] as usize
    }

    /// The rows of all blocks.
    pub fn row_count(&self) -> usize {
        self.row_starts[self.count()] as usize
    }

    /// The values of all blocks.
    pub fn value_count(&self) -> usize {
        self.value_count
    }

    /// The size of the largest block.
    pub fn largest(&self) -> usize {
        self.largest
    }

    /// The pattern whose stored values a refresh passes; without one, it passes the blocks
    /// themselves, row-major and back to back.
    pub fn pattern(&self) -> Option<&BlockPattern> {
        self.pattern.as_ref()
    }

    /// The error for a singular block. Of several, backends report the first.
    pub fn singular(&self, block: usize) -> Error {
        Error::SingularBlock { block, rows: self.rows(block) }
    }
}

/// Whether the pattern stores anything in the diagonal block of these scalar rows.
fn touches(pattern: &BlockPattern, rows: Range<usize>) -> bool {
    let size = pattern.block_size();
    let blocks = if size == 1 { rows } else { rows.start / size..rows.end.div_ceil(size) };
    blocks.clone().any(|row| {
        let columns = &pattern.columns()[pattern.row(row)];
        let first = crate::pattern::count_below(columns, blocks.start);
        columns.get(first).is_some_and(|&column| (column as usize) < blocks.end)
    })
}
