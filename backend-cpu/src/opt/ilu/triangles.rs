//! A pattern's rows, split at the diagonal.

use std::ops::Range;

use ceed_core::backend::Elimination;

use crate::opt::simd::prefetch;

/// What [`Elimination`] tells of the rows, as plain slices, which a loop that writes can keep in registers.
#[derive(Clone, Copy)]
pub struct Triangles<'a> {
    offsets: &'a [u32],
    diagonal: &'a [u32],
    pub columns: &'a [u32],
}

impl<'a> Triangles<'a> {
    #[inline(always)]
    pub fn new(elimination: &'a Elimination) -> Self {
        let (pattern, diagonal) = (elimination.pattern(), elimination.diagonal());
        Self { offsets: &pattern.row_offsets()[..=diagonal.len()], diagonal, columns: pattern.columns() }
    }

    /// The stored blocks left of a row's diagonal.
    #[inline(always)]
    pub fn lower(self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.diagonal[row] as usize
    }

    /// The stored blocks right of a row's diagonal.
    #[inline(always)]
    pub fn upper(self, row: usize) -> Range<usize> {
        self.diagonal[row] as usize + 1..self.offsets[row + 1] as usize
    }

    /// Asks for the columns of a row.
    #[inline(always)]
    pub fn prefetch_row(self, row: usize) {
        prefetch(self.columns.as_ptr().wrapping_add(self.diagonal[row] as usize));
    }

    /// Asks for the pivot rows that a pass needs soon after a row's `blocks`, if that row reaches far back.
    #[inline(always)]
    pub fn prefetch_pivot_rows(self, row: usize, blocks: Range<usize>) {
        const FAR: usize = 1 << 14;
        if self.columns[blocks.start] as usize + FAR > row || blocks.end + 64 > self.columns.len() {
            return;
        }
        for block in blocks {
            let later = self.columns[block + 64] as usize;
            prefetch(self.diagonal.as_ptr().wrapping_add(later));
            prefetch(self.offsets.as_ptr().wrapping_add(later + 1));
            self.prefetch_row(self.columns[block + 32] as usize);
        }
    }
}
