//! The products of a row of small blocks with a vector, which the sparse kernels are made of.

use fearless_simd::prelude::*;

use super::simd::{Eight, Real, load, prefetch_ahead, splat};
use crate::dense::size;

/// The start of a row or column of a block of size `N`, in the first lanes.
///
/// # Safety
/// As for [`load`].
#[inline(always)]
unsafe fn load_line<S: Simd, T: Real, const N: usize>(simd: S, top: usize, from: *const T) -> T::Quad<S> {
    // SAFETY: the caller's promise.
    unsafe { if N == top + 1 { splat(simd, *from.add(top)) } else { load(simd, from.add(top)) } }
}

/// Square blocks of size `n` that lie back to back in a long stream, each with the index of the part
/// of a vector that it multiplies.
#[derive(Clone, Copy)]
pub struct BlockRow<'a, T> {
    pub n: usize,
    pub blocks: *const T,
    pub columns: &'a [u32],
}

impl<T: Real> BlockRow<'_, T> {
    /// One block, which multiplies the start of the vector.
    #[inline(always)]
    pub fn single(n: usize, block: *const T) -> Self {
        Self { n, blocks: block, columns: &[0] }
    }

    /// The start of block `k`.
    #[inline(always)]
    pub fn block(self, k: usize) -> *const T {
        self.blocks.wrapping_add(k * self.n * self.n)
    }

    /// For blocks of size 2, each as one quad: the sum of their products with these entries of the parts of `x`.
    ///
    /// # Safety
    /// The blocks and the named parts of `x` can be read.
    #[inline(always)]
    unsafe fn sum_whole<S: Simd>(self, simd: S, x: *const T, entries: [usize; 4]) -> T::Quad<S> {
        let mut sum = splat(simd, T::neg_zero());
        for (k, &column) in self.columns.iter().enumerate() {
            prefetch_ahead(self.block(k), 1);
            // SAFETY: the caller's promise.
            unsafe {
                let x = x.add(2 * column as usize).cast::<[T; 2]>().read();
                let x = [x[entries[0]], x[entries[1]], x[entries[2]], x[entries[3]]];
                sum += load(simd, self.blocks.add(4 * k)) * T::Quad::<S>::load_array(simd, x);
            }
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
            if N == 2 {
                let both = self.sum_whole(simd, x, [0, 0, 1, 1]);
                sum[0] += both + T::Quad::<S>::load_array(simd, [both[2], both[3], both[2], both[3]]);
                return sum;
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
        if N == 2 {
            // SAFETY: the caller's promise.
            let sums = unsafe { self.sum_whole(simd, x, [0, 1, 0, 1]) };
            return (0..2).for_each(|i| emit(i, sums[2 * i] + sums[2 * i + 1]));
        }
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
