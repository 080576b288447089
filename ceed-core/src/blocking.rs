//! Finds the blocks in a matrix that was given as scalars.

use crate::error::check_length;
use crate::{BlockPattern, Result, Scalar};

const LARGEST: usize = 8;
/// A diagonal block is safe to invert if eliminating it leaves each diagonal entry this share of itself.
const KEPT: f64 = 1e-4;

impl BlockPattern {
    /// For a scalar pattern, the largest block size up to 8 at which every block is stored in full; else its own.
    ///
    /// ```
    /// # use ceed::BlockPattern;
    /// let pairs = BlockPattern::new(1, &[0, 2, 4, 8, 12], &[0, 1, 0, 1, 0, 1, 2, 3, 0, 1, 2, 3])?;
    /// let one_missing = BlockPattern::new(1, &[0, 2, 4, 8, 11], &[0, 1, 0, 1, 0, 1, 2, 3, 1, 2, 3])?;
    /// assert_eq!([pairs.whole_block_size(), one_missing.whole_block_size()], [2, 1]);
    /// # Ok::<(), ceed::Error>(())
    /// ```
    pub fn whole_block_size(&self) -> usize {
        let ((height, width), columns) = (self.shape(), |row| &self.columns()[self.row(row)]);
        let is_whole = |&size: &usize| {
            // Columns ascend strictly, so the ends of a run tell what is between them.
            let is_block = |run: &[u32]| {
                (run[0] as usize).is_multiple_of(size)
                    && run.get(size - 1) == Some(&run[0].wrapping_add(size as u32 - 1))
            };
            height.is_multiple_of(size)
                && width.is_multiple_of(size)
                && (0..height).step_by(size).all(|first| {
                    columns(first).chunks(size).all(is_block)
                        && (1..size).all(|k| columns(first + k) == columns(first))
                })
        };
        let is_scalar = self.block_size() == 1 && self.block_count() > 0;
        (2..=LARGEST).rev().filter(|_| is_scalar).find(is_whole).unwrap_or(self.block_size())
    }

    /// The block size to give ILU(0), for these `stored` values: the [whole one](Self::whole_block_size), unless a
    /// diagonal block is then badly conditioned. The factors differ only by rounding, and blocks are faster.
    pub fn ilu_block_size<T: Scalar>(&self, stored: &[T]) -> Result<usize> {
        check_length("the array of values", stored.len(), self.stored_count())?;
        let size = self.whole_block_size();
        let is_safe = |first: usize| {
            let mut a = [[0.0; LARGEST]; LARGEST];
            for (row, line) in (first..first + size).zip(&mut a) {
                let Some(start) = self.find(row, first) else { return false };
                line.iter_mut().zip(&stored[start..start + size]).for_each(|(to, from)| *to = from.widen());
            }
            let given = a;
            (0..size).all(|k| {
                let pivot_row = a[k];
                for line in &mut a[k + 1..size] {
                    let factor = line[k] / pivot_row[k];
                    (k..size).for_each(|j| line[j] -= factor * pivot_row[j]);
                }
                pivot_row[k].abs() > KEPT * given[k][k].abs()
            })
        };
        let keeps = size == self.block_size() || !(0..self.block_rows()).step_by(size).all(is_safe);
        Ok(if keeps { self.block_size() } else { size })
    }
}
