//! Assembly, and the block-sparse product on the matrix's own BSR values.

use std::sync::Arc;

use ceed_core::backend::{Assembly, Mode, Object, Operands};
use ceed_core::{BlockPattern, Result};
use fearless_simd::prelude::*;

use super::Cpu;
use super::block_row::BlockRow;
use super::scalar_row::{ScalarRow, each_row, has_even_rows};
use super::simd::{Real, specialise};
use crate::buffer::{entries, entries_mut};
use crate::dense::size;
use crate::pool::{Shared, share};
use crate::relaxation::Finish;

/// The block rows that are finished together, while they are in the first-level cache.
pub const PIECE: usize = 256;

/// A processor learns where each of so many rows ends, when it goes through them again and again.
const PREDICTED_ROWS: usize = 16 << 10;

pub struct Summation {
    pub cpu: Cpu,
    pub assembly: Arc<Assembly>,
}

impl<T: Real> Object<T> for Summation {
    unsafe fn apply(&self, _: Mode, operands: Operands<'_, '_, T>) -> Result<()> {
        let (given, stored) = (entries(operands.inputs[0]), entries_mut(operands.outputs[0]));
        let sum = |first, stored: &mut [T]| self.assembly.sum(given, first, stored);
        self.cpu.pool.for_chunks(stored, self.assembly.width(), 2 * size_of_val(given), sum);
        Ok(())
    }
}

pub struct Product {
    pub cpu: Cpu,
    pub pattern: BlockPattern,
    /// Whether the processor can predict where the rows end.
    is_predictable: bool,
}

impl Product {
    pub fn new(cpu: Cpu, pattern: &BlockPattern) -> Self {
        let is_predictable =
            pattern.block_rows() <= PREDICTED_ROWS || has_even_rows(pattern, |row| pattern.row(row).len());
        Self { cpu, pattern: pattern.clone(), is_predictable }
    }

    /// y = A x, with `finish` applied to it.
    ///
    /// # Safety
    /// The operands begin with the values and x, and all are as long as the pattern says.
    pub unsafe fn run<T: Real>(&self, operands: Operands<'_, '_, T>, finish: Option<Finish<'_, T>>) {
        let (pattern, n) = (&self.pattern, self.pattern.block_size());
        let (values, x) = (entries(operands.inputs[0]), entries(operands.inputs[1]));
        let y = Shared::new(entries_mut(operands.outputs[0]).as_mut_ptr());
        let parts = self.cpu.pool.parts(size_of_val(values));
        // Each part gets about as many blocks; the last also takes any empty rows at the end.
        let first_row = |part| match part == parts {
            true => pattern.block_rows(),
            false => pattern
                .row_offsets()
                .partition_point(|&k| (k as usize) < share(pattern.block_count(), parts, part).start),
        };
        self.cpu.pool.run(parts, &|part| {
            let (first, end) = (first_row(part), first_row(part + 1));
            // SAFETY: the parts' rows are disjoint, and `y` has them all.
            let y = unsafe { y.slice(first * n..end * n) };
            for (first, y) in (first..).step_by(PIECE).zip(y.chunks_mut(PIECE * n)) {
                specialise!(self.cpu.level, n, |simd, N| {
                    // SAFETY: the caller's promise.
                    unsafe {
                        match N {
                            1 => multiply_scalars(simd, self, first, values, x, y),
                            _ => multiply::<_, T, N>(simd, pattern, first, values, x, y),
                        }
                    }
                    if let Some(finish) = &finish {
                        finish.apply(first * n, y);
                    }
                });
            }
        });
    }
}

impl<T: Real> Object<T> for Product {
    unsafe fn apply(&self, _: Mode, operands: Operands<'_, '_, T>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.run(operands, None) };
        Ok(())
    }
}

/// Computes the rows from `first` on that `y` has room for.
///
/// # Safety
/// `values` and `x` are as long as the pattern says.
#[inline(always)]
unsafe fn multiply<S: Simd, T: Real, const N: usize>(
    simd: S,
    pattern: &BlockPattern,
    first: usize,
    values: &[T],
    x: &[T],
    y: &mut [T],
) {
    let n = size::<N>(pattern.block_size());
    let all_columns = pattern.columns();
    let loads_overshoot = N != 2 && !n.is_multiple_of(4);
    for (y, bounds) in y.chunks_exact_mut(n).zip(pattern.row_offsets()[first..].windows(2)) {
        let (start, end) = (bounds[0] as usize, bounds[1] as usize);
        // SAFETY: the offsets ascend to the number of blocks.
        let columns = unsafe { all_columns.get_unchecked(start..end) };
        let at_edge = end == all_columns.len()
            || columns.last().is_some_and(|&last| (last as usize + 1) * n == x.len());
        if loads_overshoot && at_edge {
            multiply_at_edge(&values[start * n * n..], columns, x, y);
        } else {
            let row = BlockRow { n, blocks: values.as_ptr().wrapping_add(start * n * n), columns };
            // SAFETY: a load overshoots by less than a block's size, and another block, and another
            // part of `x`, follow each that this row reads.
            unsafe { row.multiply_by_rows::<S, N>(simd, x.as_ptr(), |i, sum| y[i] = sum) };
        }
    }
}

/// Like [`multiply`], for blocks of one entry.
///
/// # Safety
/// As for [`multiply`].
#[inline(always)]
unsafe fn multiply_scalars<S: Simd, T: Real>(
    simd: S,
    Product { pattern, is_predictable, .. }: &Product,
    first: usize,
    values: &[T],
    x: &[T],
    y: &mut [T],
) {
    let (offsets, columns) = (&pattern.row_offsets()[first..][..=y.len()], pattern.columns());
    // SAFETY: the caller's promise, and the offsets ascend to the number of entries.
    unsafe {
        let start = |k: usize| *offsets.get_unchecked(k) as usize;
        let length = |k: usize| start(k + 1) - start(k);
        let row = |k, len| ScalarRow {
            values: values.as_ptr().add(start(k)),
            columns: columns.as_ptr().add(start(k)),
            len,
        };
        if *is_predictable {
            return each_row!(y.len(), length, [3 5 7], |k, len| {
                *y.get_unchecked_mut(k) = row(k, len).sum_exactly(simd, x.as_ptr()) + T::zero()
            });
        }
        for (k, y) in y.iter_mut().enumerate() {
            *y = match start(k + 1) + 8 <= columns.len() {
                true => row(k, length(k)).sum_by_eights(simd, x.as_ptr()),
                false => row(k, length(k)).sum_exactly(simd, x.as_ptr()) + T::zero(),
            };
        }
    }
}

/// A row whose SIMD loads would pass the end of an array, which may be the caller's.
#[cold]
pub fn multiply_at_edge<T: Real>(blocks: &[T], columns: &[u32], x: &[T], y: &mut [T]) {
    let n = y.len();
    y.fill(T::zero());
    for (block, &column) in blocks.chunks(n * n).zip(columns) {
        crate::dense::add_product(T::one(), block, &x[column as usize * n..][..n], y);
    }
}
