//! The passes over the factors, on vectors in the order of the factors.
//!
//! Each is safe to call when the rows that its own depend on are done, no other thread has the same
//! rows, and the vectors have the matrix's size.

use std::ops::Range;

use fearless_simd::Simd;

use super::factors::Factors;
use super::rows::Rows;
use crate::dense::size;
use crate::opt::block_row::BlockRow;
use crate::opt::simd::{Real, load_eight, prefetch, splat, store_eight};

/// How many rows ahead the caller's vector is asked for, since the order jumps about in it.
const AHEAD: usize = 24;

#[allow(clippy::undocumented_unsafe_blocks, clippy::missing_safety_doc, reason = "stated once, above")]
impl<T: Real> Factors<T> {
    /// Where the row at `position` is in the caller's `vector`. It asks for the row at `ahead`.
    #[inline(always)]
    fn in_callers(&self, n: usize, vector: *const T, position: usize, ahead: usize) -> *const T {
        if let Some(ahead) = self.order.jump(ahead) {
            prefetch(vector.wrapping_add(ahead * n + n / 2));
        }
        vector.wrapping_add(self.order.at(position) * n)
    }

    /// Copies the caller's `r` into the order of the factors.
    #[inline(always)]
    pub unsafe fn enter<const N: usize>(&self, r: *const T, entered: *mut T, positions: Range<usize>) {
        let n = size::<N>(self.block_size);
        for position in positions {
            unsafe {
                entered
                    .add(position * n)
                    .copy_from_nonoverlapping(self.in_callers(n, r, position, position + AHEAD), n)
            };
        }
    }

    /// The inverse of [`enter`](Self::enter).
    #[inline(always)]
    pub unsafe fn exit<const N: usize>(&self, entered: *const T, y: *mut T, positions: Range<usize>) {
        let n = size::<N>(self.block_size);
        for position in positions {
            let row = self.in_callers(n, y, position, position + AHEAD).cast_mut();
            unsafe { row.copy_from_nonoverlapping(entered.add(position * n), n) };
        }
    }

    /// z = D⁻¹ q, in the caller's order.
    #[inline(always)]
    pub unsafe fn leave<S: Simd, const N: usize>(
        &self,
        simd: S,
        q: *const T,
        z: *mut T,
        positions: Range<usize>,
    ) {
        if N == 1 && self.order.is_natural() {
            return unsafe { self.leave_scalars(q, z, positions) };
        }
        let (n, inverses, zero) =
            (size::<N>(self.block_size), self.inverses.start(), [splat(simd, T::neg_zero()); 2]);
        for position in positions.rev() {
            let (inverse, z) = (
                BlockRow::single(n, inverses.wrapping_add((self.order.len() - 1 - position) * n * n)),
                self.in_callers(n, z, position, position.wrapping_sub(AHEAD)).cast_mut(),
            );
            for top in (0..n).step_by(8) {
                unsafe {
                    store_eight::<S, T>(
                        inverse.add_eight::<S, N>(simd, q.add(position * n), top, zero),
                        n,
                        top,
                        z,
                    )
                };
            }
        }
    }

    /// qᵢ = rᵢ − Σₖ L⁻ᵢₖ qₖ, where r may be q.
    #[inline(always)]
    pub unsafe fn forward<S: Simd, const N: usize>(
        &self,
        simd: S,
        r: *const T,
        q: *mut T,
        positions: Range<usize>,
    ) {
        if N == 1 {
            return unsafe { self.forward_scalars(simd, r, q, positions) };
        }
        let (n, lower, zero) =
            (size::<N>(self.block_size), self.lower.view(), [splat(simd, T::neg_zero()); 2]);
        for position in positions {
            for top in (0..n).step_by(8) {
                unsafe {
                    let sum = lower.row(n, position).add_eight::<S, N>(simd, q, top, zero);
                    let given = load_eight(simd, n, top, r.add(position * n));
                    store_eight::<S, T>([given[0] - sum[0], given[1] - sum[1]], n, top, q.add(position * n));
                }
            }
        }
    }

    /// yᵢ = Σⱼ U⁺ᵢⱼ qⱼ and qᵢ −= yᵢ, where y may be q if it is not wanted.
    #[inline(always)]
    pub unsafe fn backward<S: Simd, const N: usize>(
        &self,
        simd: S,
        q: *mut T,
        y: *mut T,
        positions: Range<usize>,
    ) {
        if N == 1 {
            return unsafe { self.backward_scalars(simd, q, y, positions) };
        }
        let (n, upper, zero) =
            (size::<N>(self.block_size), self.upper.view(), [splat(simd, T::neg_zero()); 2]);
        let rows = self.order.len();
        for position in positions.rev() {
            let (turn, at) = (rows - 1 - position, position * n);
            for top in (0..n).step_by(8) {
                unsafe {
                    let sum = upper.row(n, turn).add_eight::<S, N>(simd, q, top, zero);
                    let given = load_eight(simd, n, top, q.add(at));
                    store_eight::<S, T>(sum, n, top, y.add(at));
                    store_eight::<S, T>([given[0] - sum[0], given[1] - sum[1]], n, top, q.add(at));
                }
            }
        }
    }

    /// yᵢ += Σₖ L⁻ᵢₖ qₖ + Σⱼ Rᵢⱼ qⱼ, once the whole backward pass is done.
    #[inline(always)]
    pub unsafe fn complete_product<S: Simd, const N: usize>(
        &self,
        simd: S,
        remainder: &Rows<T>,
        q: *const T,
        y: *mut T,
        positions: Range<usize>,
    ) {
        if N == 1 {
            return unsafe { self.complete_scalars(simd, remainder, q, y, positions) };
        }
        let (n, lower, remainder) = (size::<N>(self.block_size), self.lower.view(), remainder.view());
        for position in positions {
            for top in (0..n).step_by(8) {
                unsafe {
                    let y = y.add(position * n);
                    let sum =
                        lower.row(n, position).add_eight::<S, N>(simd, q, top, load_eight(simd, n, top, y));
                    store_eight::<S, T>(
                        remainder.row(n, position).add_eight::<S, N>(simd, q, top, sum),
                        n,
                        top,
                        y,
                    );
                }
            }
        }
    }
}
