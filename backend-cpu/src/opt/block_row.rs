//! The products of a row of small blocks with a vector, which the sparse kernels are made of.

use fearless_simd::prelude::*;

use super::simd::{Eight, Real, load, prefetch_ahead, splat};
use crate::dense::size;

/// A processor learns where each of so many rows ends, when it goes through them again and again.
pub const PREDICTED_ROWS: usize = 16 << 10;

/// The start of a row or column of a block of size `N`, in the first lanes.
///
/// # Safety
/// As for [`load`].
#[inline(always)]
unsafe fn load_line<S: Simd, T: Real, const N: usize>(simd: S, top: usize, from: *const T) -> T::Quad<S> {
    // SAFETY: the caller's promise.
    unsafe { if N == top + 1 { splat(simd, *from.add(top)) } else { load(simd, from.add(top)) } }
}

/// Σₖ valuesₖ · entry(k) over `len` terms. It takes eight at a time and drops the surplus: most rows then
/// need the same number of rounds, which the processor can predict.
///
/// # Safety
/// Values and entries exist up to the next multiple of eight, and at least eight.
#[inline(always)]
pub unsafe fn sum_by_eights<S: Simd, T: Real>(
    simd: S,
    values: *const T,
    len: usize,
    entry: impl Fn(usize) -> T,
) -> T {
    static MASKS: [[u64; 8]; 2] = [[u64::MAX; 8], [0; 8]];
    let (mut sum, mut k) = (splat(simd, T::zero()), 0);
    loop {
        // SAFETY: the caller's promise, and eight scalars lie on either side of the masks' middle.
        unsafe {
            let masks = MASKS.as_ptr().add(1).cast::<T>().sub((len - k).min(8));
            prefetch_ahead(values.add(k), 8);
            let mut halves = [sum; 2];
            for (half, at) in halves.iter_mut().zip([k, k + 4]) {
                let entries =
                    T::Quad::<S>::load_array(simd, [entry(at), entry(at + 1), entry(at + 2), entry(at + 3)]);
                let products = load(simd, values.add(at)) * entries;
                *half = T::Quad::<S>::from_bits(products.to_bits() & load(simd, masks.add(at - k)).to_bits());
            }
            sum += halves[0] + halves[1];
        }
        k += 8;
        if k >= len {
            return sum.reduce_sum();
        }
    }
}

/// Square blocks of size `n` that lie back to back in a long stream, each with the index of the part
/// of a vector that it multiplies.
#[derive(Clone, Copy)]
pub struct BlockRow<'a, T> {
    pub n: usize,
    pub blocks: *const T,
    pub columns: &'a [u32],
    /// Whether blocks of one entry go through [`sum_by_eights`].
    pub by_eights: bool,
}

impl<T: Real> BlockRow<'_, T> {
    /// One block, which multiplies the start of the vector.
    #[inline(always)]
    pub fn single(n: usize, block: *const T) -> Self {
        Self { n, blocks: block, columns: &[0], by_eights: false }
    }

    /// The start of block `k`.
    #[inline(always)]
    pub fn block(self, k: usize) -> *const T {
        self.blocks.wrapping_add(k * self.n * self.n)
    }

    /// Σₖ Bₖ x[columnsₖ] for blocks of one entry, where the processor can predict the row's end.
    ///
    /// # Safety
    /// The blocks and the named entries of `x` can be read.
    #[inline(always)]
    pub unsafe fn sum_by_twos(self, x: *const T) -> T {
        // SAFETY: the caller's promise.
        let term =
            |k: usize| unsafe { *self.blocks.add(k) * *x.add(*self.columns.get_unchecked(k) as usize) };
        let mut k = self.columns.len() % 2;
        let mut sum = if k == 1 { term(0) } else { T::neg_zero() };
        while k < self.columns.len() {
            sum += term(k) + term(k + 1);
            k += 2;
        }
        sum
    }

    /// Adds entries `top..top + 8` of Σₖ Bₖ x[columnsₖ] to `sum`, where the blocks are column-major.
    ///
    /// # Safety
    /// The blocks, seven entries past them, and the named parts of `x` can be read.
    #[inline(always)]
    pub unsafe fn add_eight<S: Simd, const N: usize>(
        self,
        simd: S,
        x: *const T,
        top: usize,
        mut sum: Eight<S, T>,
    ) -> Eight<S, T> {
        let n = size::<N>(self.n);
        // SAFETY: the caller's promise.
        unsafe {
            if N == 1 {
                let total = sum[0][0];
                if self.by_eights
                    && let Some(last) = self.columns.len().checked_sub(1)
                {
                    // Another thread may be writing what the next rows read.
                    let entry = |k: usize| *x.add(*self.columns.get_unchecked(k.min(last)) as usize);
                    return [splat(simd, total + sum_by_eights(simd, self.blocks, last + 1, entry)); 2];
                }
                prefetch_ahead(self.blocks, 1);
                return [splat(simd, total + self.sum_by_twos(x)); 2];
            }
            for (k, &column) in self.columns.iter().enumerate() {
                let (block, x) = (self.blocks.add(k * n * n), x.add(column as usize * n));
                prefetch_ahead(block.add(top * n), 8.min(n - top) * n);
                for (half, top) in [top, top + 4].into_iter().enumerate() {
                    if top < n {
                        let mut term = load_line::<S, T, N>(simd, top, block) * *x;
                        for j in 1..n {
                            term = load_line::<S, T, N>(simd, top, block.add(j * n))
                                .mul_add(splat(simd, *x.add(j)), term);
                        }
                        sum[half] += term;
                    }
                }
            }
        }
        sum
    }

    /// Calls `emit(i, yᵢ)` for y = Σₖ Bₖ x[columnsₖ], where the blocks are row-major.
    ///
    /// # Safety
    /// The blocks and the named parts of `x` can be read, and so can three entries past each.
    #[inline(always)]
    pub unsafe fn multiply_by_rows<S: Simd, const N: usize>(
        self,
        simd: S,
        x: *const T,
        mut emit: impl FnMut(usize, T),
    ) {
        let (n, together) = (size::<N>(self.n), if N == 0 { 4 } else { N });
        let (whole, rest) = (n - n % 4, n % 4);
        let mut top = 0;
        while top < n {
            let (mut sums, mut tails) = ([splat(simd, T::zero()); 8], [splat(simd, T::zero()); 8]);
            for (k, &column) in self.columns.iter().enumerate() {
                // SAFETY: the caller's promise.
                unsafe {
                    let (block, x) = (self.blocks.add(k * n * n), x.add(column as usize * n));
                    // Past the last row, the last is computed again and dropped.
                    let line = |i: usize| block.add((top + i).min(n - 1) * n);
                    prefetch_ahead(line(0), together.min(n - top) * n);

                    for left in (0..whole).step_by(4) {
                        let x = load(simd, x.add(left));
                        for (i, sum) in sums[..together].iter_mut().enumerate() {
                            *sum = load(simd, line(i).add(left)).mul_add(x, *sum);
                        }
                    }
                    if rest > 0 {
                        let x = load_line::<S, T, N>(simd, whole, x);
                        for (i, tail) in tails[..together].iter_mut().enumerate() {
                            *tail = load_line::<S, T, N>(simd, whole, line(i)).mul_add(x, *tail);
                        }
                    }
                }
            }
            for i in 0..together.min(n - top) {
                let body = if whole > 0 { sums[i].reduce_sum() } else { T::neg_zero() };
                emit(top + i, (0..rest).fold(body, |sum, lane| sum + tails[i][lane]));
            }
            top += together;
        }
    }
}
