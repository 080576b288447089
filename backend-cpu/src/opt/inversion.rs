//! Inverts four blocks of one size at once, each in a SIMD lane.

use std::marker::PhantomData;

use fearless_simd::prelude::*;

use super::simd::{Four, Real, by_size, splat};
use crate::dense::{SCRATCH_PER_ROW, invert, size};

/// Larger blocks fill the SIMD lanes on their own, and four of them would not fit the cache.
pub const LARGEST_INTERLEAVED: usize = 32;

/// Room for four row-major blocks that are interleaved entry by entry, their inverses, and the work between.
pub struct Inversion<T>(Vec<[T; 4]>);

impl<T: Real> Inversion<T> {
    pub fn new(largest: usize) -> Self {
        let n = largest.min(LARGEST_INTERLEAVED);
        // The surplus leaves room to align it.
        Self(vec![[T::zero(); 4]; n * (3 * n + SCRATCH_PER_ROW) + 1])
    }

    /// Inverts the blocks whose entries `entry(i, j)` gives, and passes those of the inverses to `emit`, with
    /// what it returns: a bit for each block that is regular and finite. The others' inverses are meaningless.
    #[inline(always)]
    pub fn run<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        n: usize,
        entry: impl Fn(usize, usize) -> T::Quad<S>,
        mut emit: impl FnMut(usize, usize, T::Quad<S>, u64),
    ) -> u64 {
        let (n, zero) = (size::<N>(n), splat(simd, T::zero()));
        // Local arrays with constant indices stay in registers.
        let (mut blocks, mut scratch) = ([[[zero; N]; N]; 3], [[zero; N]; SCRATCH_PER_ROW]);
        let in_registers = (1..=4).contains(&N);
        let (blocks, scratch) = match in_registers {
            true => (blocks.as_flattened_mut().as_flattened_mut(), scratch.as_flattened_mut()),
            // SAFETY: a quad is four scalars, and the token proves that the processor has it.
            false => unsafe { self.0.as_flattened_mut().align_to_mut().1 }.split_at_mut(3 * n * n),
        };
        for i in 0..n {
            for j in 0..n {
                blocks[i * n + j] = entry(i, j);
            }
        }
        let regular = match in_registers {
            true => invert_four::<S, T, N>(simd, n, blocks, scratch),
            false => invert_apart::<S, T>(simd, n, blocks, scratch),
        };
        for i in 0..n {
            for j in 0..n {
                emit(i, j, blocks[(n + i) * n + j], regular);
            }
        }
        regular
    }
}

/// Inverts the first of three `blocks` into the second.
#[inline(always)]
fn invert_four<S: Simd, T: Real, const N: usize>(
    simd: S,
    n: usize,
    blocks: &mut [T::Quad<S>],
    scratch: &mut [T::Quad<S>],
) -> u64 {
    let n = size::<N>(n);
    let (a, rest) = blocks.split_at_mut(n * n);
    let (inverse, other) = rest.split_at_mut(n * n);
    if N == 1 {
        inverse[0] = splat(simd, T::one()) / a[0];
        return (a[0].abs().simd_ge(T::min_positive_value()) & a[0].abs().simd_le(T::max_value()))
            .to_bitmask();
    }
    invert::<_, N>(Four::<S, T>(simd, PhantomData), n, a, inverse, other, scratch).to_bitmask()
}

/// The same for blocks that do not fit the registers, compiled once for all callers.
#[inline(never)]
fn invert_apart<S: Simd, T: Real>(
    simd: S,
    n: usize,
    blocks: &mut [T::Quad<S>],
    scratch: &mut [T::Quad<S>],
) -> u64 {
    by_size!(n, [5 6 7 8], |N| simd.vectorize(
        #[inline(always)]
        || invert_four::<S, T, N>(simd, n, blocks, scratch)
    ))
}
