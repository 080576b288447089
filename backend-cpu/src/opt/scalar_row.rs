//! The product of a row of single entries with a vector. Its cost is mostly that of finding where it ends.

use ceed_core::BlockPattern;
use ceed_core::backend::sample_rows;
use fearless_simd::prelude::*;

use super::simd::{Real, load, mul_add, prefetch_ahead, splat};

/// Whether most rows are as long as the one before. A processor then predicts where each ends.
pub fn has_even_rows(pattern: &BlockPattern, length: impl Fn(usize) -> usize) -> bool {
    4 * sample_rows(pattern).filter(|&row| length(row) != length(row - 1)).count()
        <= sample_rows(pattern).len()
}

/// Evaluates `$body` for each `$k` below `$count`. A run of those whose `$length` is the same and in the list has
/// code of its own, in which `$len` is a constant.
macro_rules! each_row {
    ($count:expr, $length:expr, $list:tt, |$k:ident, $len:ident| $body:expr) => {{
        let (count, length, mut $k) = ($count, $length, 0);
        while $k < count {
            $crate::opt::simd::by_size!(length($k), $list, |LENGTH| loop {
                let $len = $crate::dense::size::<LENGTH>(length($k));
                $body;
                $k += 1;
                if LENGTH == 0 || $k == count || length($k) != LENGTH {
                    break;
                }
            })
        }
    }};
}

pub(super) use each_row;

/// Entries that lie in a long stream, each with the index of the entry of a vector that it multiplies.
#[derive(Clone, Copy)]
pub struct ScalarRow<T> {
    pub values: *const T,
    pub columns: *const u32,
    pub len: usize,
}

// Every sum is safe to call if the entries that it takes, and those that they name in `x`, can be read.
#[allow(clippy::undocumented_unsafe_blocks, reason = "stated once, above")]
impl<T: Real> ScalarRow<T> {
    /// For a row whose end the processor can predict.
    #[inline(always)]
    pub unsafe fn sum_exactly<S: Simd>(self, simd: S, x: *const T) -> T {
        let (a, x_of) = (
            |k: usize| unsafe { *self.values.add(k) },
            |k: usize| unsafe { *x.add(*self.columns.add(k) as usize) },
        );
        prefetch_ahead(self.values, 1);
        let (mut k, mut sum) = match self.len {
            8.. => (self.len & !3, unsafe { Self { len: self.len & !3, ..self }.sum_by_fours(simd, x) }),
            _ => (0, T::neg_zero()),
        };
        if self.len % 2 == 1 {
            (sum, k) = (sum + a(k) * x_of(k), k + 1);
        }
        while k < self.len {
            (sum, k) = (sum + mul_add(simd, a(k), x_of(k), a(k + 1) * x_of(k + 1)), k + 2);
        }
        sum
    }

    /// For a row whose length is a multiple of four.
    #[inline(always)]
    pub unsafe fn sum_by_fours<S: Simd>(self, simd: S, x: *const T) -> T {
        let (mut sum, mut k) = (splat(simd, T::neg_zero()), 0);
        while k < self.len {
            prefetch_ahead(self.values.wrapping_add(k), 1);
            sum = unsafe { self.entries(simd, x, k).mul_add(load(simd, self.values.add(k)), sum) };
            k += 4;
        }
        sum.reduce_sum()
    }

    /// Takes eight entries at a time, and at least eight, and drops the surplus. Most rows then need the same
    /// number of rounds.
    #[inline(always)]
    pub unsafe fn sum_by_eights<S: Simd>(self, simd: S, x: *const T) -> T {
        static MASKS: [[u64; 8]; 2] = [[u64::MAX; 8], [0; 8]];
        let (mut sum, mut k) = (splat(simd, T::zero()), 0);
        loop {
            prefetch_ahead(self.values.wrapping_add(k), 8);
            let mut halves = [sum; 2];
            for (half, at) in halves.iter_mut().zip([0, 4]) {
                unsafe {
                    // Eight scalars lie on either side of the masks' middle.
                    let masks = MASKS.as_ptr().add(1).cast::<T>().sub((self.len - k).min(8));
                    let products = self.entries(simd, x, k + at) * load(simd, self.values.add(k + at));
                    let bits = products.to_bits() & load(simd, masks.add(at)).to_bits();
                    *half = T::Quad::<S>::from_bits(bits);
                }
            }
            sum += halves[0] + halves[1];
            k += 8;
            if k >= self.len {
                return sum.reduce_sum();
            }
        }
    }

    /// The entries of `x` for four terms from `k` on.
    #[inline(always)]
    unsafe fn entries<S: Simd>(self, simd: S, x: *const T, k: usize) -> T::Quad<S> {
        let entry = |lane: usize| unsafe { *x.add(*self.columns.add(k + lane) as usize) };
        T::Quad::<S>::load_array(simd, [entry(0), entry(1), entry(2), entry(3)])
    }
}
