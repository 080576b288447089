//! One part of the factors: block rows, stored in the order in which a sweep reads them.

use std::ops::Range;

use ceed_core::Result;
use ceed_core::backend::memory::{self, Meter};

use crate::array::Array;
use crate::opt::block_row::BlockRow;
use crate::opt::scalar_row::ScalarRow;
use crate::opt::simd::Real;

/// The blocks of each row are in the order of the matrix's own.
pub struct Rows<T> {
    offsets: Array<u32>,
    columns: Array<u32>,
    values: Array<T>,
}

/// [`Rows`] as plain pointers, which a loop that writes through others can keep in registers.
#[derive(Clone, Copy)]
pub struct View<'a, T> {
    offsets: &'a [u32],
    columns: &'a [u32],
    values: *const T,
}

impl<T: Real> Rows<T> {
    /// Rows of zero blocks of size `n`, with these `lengths`. `fill(row, columns)` sets the columns of each.
    pub fn new(
        meter: &Meter,
        n: usize,
        lengths: impl ExactSizeIterator<Item = usize>,
        mut fill: impl FnMut(usize, &mut [u32]),
    ) -> Result<Self> {
        let (mut offsets, mut blocks) = (Array::zeros(meter, lengths.len() + 1)?, 0);
        for (end, length) in offsets[1..].iter_mut().zip(lengths) {
            blocks += length;
            *end = blocks as u32;
        }
        memory::stored_index("the number of blocks of the factors", blocks)?;
        let mut columns = Array::zeros(meter, blocks)?;
        for (row, bounds) in offsets.windows(2).enumerate() {
            fill(row, &mut columns[bounds[0] as usize..bounds[1] as usize]);
        }
        Ok(Self { offsets, columns, values: Array::zeros(meter, blocks * n * n)? })
    }

    /// Where the blocks of some rows are among all.
    #[inline(always)]
    pub fn blocks(&self, rows: Range<usize>) -> Range<usize> {
        self.offsets[rows.start] as usize..self.offsets[rows.end] as usize
    }

    /// The blocks of some rows of size `n`, as if they were one row.
    #[inline(always)]
    pub fn run(&self, n: usize, rows: Range<usize>) -> BlockRow<'_, T> {
        let blocks = self.blocks(rows);
        BlockRow {
            n,
            blocks: self.values.start().wrapping_add(blocks.start * n * n),
            columns: &self.columns[blocks],
        }
    }

    #[inline(always)]
    pub fn view(&self) -> View<'_, T> {
        View { offsets: &self.offsets, columns: &self.columns, values: self.values.start() }
    }
}

impl<'a, T: Real> View<'a, T> {
    /// Row `k`, whose blocks have size `n`.
    ///
    /// # Safety
    /// There is such a row.
    #[inline(always)]
    pub unsafe fn row(self, n: usize, k: usize) -> BlockRow<'a, T> {
        // SAFETY: the caller's promise, and the offsets ascend to the number of blocks.
        unsafe {
            let (start, end) =
                (*self.offsets.get_unchecked(k) as usize, *self.offsets.get_unchecked(k + 1) as usize);
            BlockRow {
                n,
                blocks: self.values.add(start * n * n),
                columns: self.columns.get_unchecked(start..end),
            }
        }
    }

    /// Like [`row`](Self::row), for blocks of one entry.
    ///
    /// # Safety
    /// There is such a row.
    #[inline(always)]
    pub unsafe fn scalars(self, k: usize) -> ScalarRow<T> {
        // SAFETY: the caller's promise.
        let BlockRow { blocks, columns, .. } = unsafe { self.row(1, k) };
        ScalarRow { values: blocks, columns: columns.as_ptr(), len: columns.len() }
    }
}
