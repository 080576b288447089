//! Four-lane arithmetic, and the two small block products that all kernels are made of.

use std::marker::PhantomData;

use ceed_core::Scalar;
use fearless_simd::prelude::*;
use fearless_simd::{SimdFloatElement, f32x4, f64x4};

use crate::dense::size;
use crate::lanes::Lanes;

/// A scalar with its SIMD type.
pub trait Real: Scalar + SimdFloatElement {
    type Quad<S: Simd>: SimdFloat<S, Element = Self, Array = [Self; 4]>;
    /// As wide as the registers.
    type Wide<S: Simd>: SimdFloat<S, Element = Self>;
}

impl Real for f64 {
    type Quad<S: Simd> = f64x4<S>;
    type Wide<S: Simd> = S::f64s;
}

impl Real for f32 {
    type Quad<S: Simd> = f32x4<S>;
    type Wide<S: Simd> = S::f32s;
}

/// Four independent problems, one in each lane.
#[derive(Clone, Copy)]
pub struct Four<S, T>(pub S, pub PhantomData<T>);

impl<S: Simd, T: Real> Lanes for Four<S, T> {
    type Scalar = T;
    type Value = T::Quad<S>;
    type Mask = <T::Quad<S> as SimdBase<S>>::Mask;

    #[inline(always)]
    fn splat(self, value: f64) -> Self::Value {
        splat(self.0, T::narrow(value))
    }

    #[inline(always)]
    fn unit_scale(self, magnitude: Self::Value) -> Self::Value {
        let (least, exponent) =
            (splat(self.0, T::min_positive_value()), splat(self.0, T::infinity()).to_bits());
        let clamped = magnitude.max(least).min(splat(self.0, T::min_positive_value().recip()));
        // Infinity has every exponent bit set, and the least normal number only the lowest.
        SimdFloat::from_bits(exponent - least.to_bits() - (clamped.to_bits() & exponent))
    }

    #[inline(always)]
    fn abs(a: Self::Value) -> Self::Value {
        a.abs()
    }

    #[inline(always)]
    fn larger(a: Self::Value, b: Self::Value) -> Self::Value {
        a.max(b)
    }

    #[inline(always)]
    fn mul_add(a: Self::Value, b: Self::Value, c: Self::Value) -> Self::Value {
        a.mul_add(b, c)
    }

    #[inline(always)]
    fn less(a: Self::Value, b: Self::Value) -> Self::Mask {
        a.simd_lt(b)
    }

    #[inline(always)]
    fn equal(a: Self::Value, b: Self::Value) -> Self::Mask {
        a.simd_eq(b)
    }

    #[inline(always)]
    fn select(mask: Self::Mask, yes: Self::Value, no: Self::Value) -> Self::Value {
        mask.select(yes, no)
    }

    #[inline(always)]
    fn any(mask: Self::Mask) -> bool {
        mask.any_true()
    }
}

/// Evaluates `$body` with the SIMD token `$simd`. What it calls must be `#[inline(always)]`.
///
/// Four lanes fill AVX2's registers, so on x86-64 further levels would only add to the build time.
#[cfg(target_arch = "x86_64")]
macro_rules! dispatch {
    ($level:expr, $simd:ident => $body:expr) => {
        match ($level.as_avx2(), $level.as_sse2().expect("every x86-64 has SSE2")) {
            (Some($simd), _) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $body,
            ),
            // In a frame of its own: unoptimised, the two together overflow a thread's stack.
            (None, $simd) => fearless_simd::Simd::vectorize($simd, || $body),
        }
    };
}

#[cfg(target_arch = "x86_64")]
pub(super) use dispatch;
#[cfg(not(target_arch = "x86_64"))]
pub(super) use fearless_simd::dispatch;

/// Like [`dispatch`], and with the constant `$N` equal to `$size` if
/// that is 1 to 4 and to 0 otherwise.
macro_rules! specialise {
    ($level:expr, $size:expr, |$simd:ident, $N:ident| $body:expr) => {
        $crate::opt::simd::dispatch!($level, $simd => $crate::opt::simd::by_size!($size, |$N| $body))
    };
}

/// The part of [`specialise`] that picks the size.
macro_rules! by_size {
    ($size:expr, |$N:ident| $body:expr) => {
        $crate::opt::simd::by_size!(@ $size, $N, $body, 1 2 3 4)
    };
    (@ $size:expr, $N:ident, $body:expr, $($n:literal)*) => {
        match $size {
            $($n => {
                const $N: usize = $n;
                $body
            })*
            _ => {
                const $N: usize = 0;
                $body
            }
        }
    };
}

pub(super) use {by_size, specialise};

#[inline(always)]
pub fn splat<S: Simd, T: Real>(simd: S, value: T) -> T::Quad<S> {
    SimdBase::splat(simd, value)
}

/// # Safety
/// Four entries can be read at `from`.
#[inline(always)]
pub unsafe fn load<S: Simd, T: Real>(simd: S, from: *const T) -> T::Quad<S> {
    // SAFETY: the caller's promise.
    SimdBase::load_array(simd, unsafe { from.cast::<[T; 4]>().read() })
}

/// The start of a row or column of a block of size `N`, in the first lanes.
///
/// # Safety
/// As for [`load`].
#[inline(always)]
unsafe fn load_line<S: Simd, T: Real, const N: usize>(simd: S, from: *const T) -> T::Quad<S> {
    // SAFETY: the caller's promise.
    unsafe { if N == 1 { splat(simd, *from) } else { load(simd, from) } }
}

/// Entries `top..top + 4` of the `n` that are `stride` apart at `from`, and zeros past those.
///
/// # Safety
/// The `n` entries can be read.
#[inline(always)]
pub unsafe fn load_part<S: Simd, T: Real>(
    simd: S,
    n: usize,
    top: usize,
    from: *const T,
    stride: usize,
) -> T::Quad<S> {
    // SAFETY: the caller's promise.
    let lane = |i: usize| if top + i < n { unsafe { *from.add((top + i) * stride) } } else { T::zero() };
    SimdBase::load_array(simd, [lane(0), lane(1), lane(2), lane(3)])
}

/// The inverse of [`load_part`], for consecutive entries.
///
/// # Safety
/// The `n` entries can be written.
#[inline(always)]
pub unsafe fn store_part<S: Simd, T: Real>(quad: T::Quad<S>, n: usize, top: usize, to: *mut T) {
    for i in (0..4).filter(|i| top + i < n) {
        // SAFETY: the caller's promise.
        unsafe { *to.add(top + i) = quad[i] };
    }
}

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    prefetch_into::<1>(address.cast());
}

/// Like [`prefetch`], for a line that is not needed while the first cache could hold it.
///
/// It goes to the second cache. On Zen 4, asking the first for such lines is no faster than not asking.
#[inline(always)]
pub fn prefetch_early(address: usize) {
    prefetch_into::<2>(std::ptr::without_provenance(address));
}

#[inline(always)]
fn prefetch_into<const CACHE: u8>(address: *const i8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 has the instruction.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        match CACHE {
            1 => _mm_prefetch::<_MM_HINT_T0>(address),
            _ => _mm_prefetch::<_MM_HINT_T1>(address),
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Writes an entry without first reading its cache line, where the processor can.
///
/// # Safety
/// Nothing touches the entry until this thread has called [`finish_streaming`].
#[inline(always)]
pub unsafe fn stream<T: Real>(entry: &mut T, value: T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the caller's promise, and the integer has the entry's size.
    unsafe {
        use std::arch::x86_64::{_mm_stream_si32, _mm_stream_si64};
        match size_of::<T>() {
            8 => _mm_stream_si64((&raw mut *entry).cast(), bytemuck::cast(value)),
            _ => _mm_stream_si32((&raw mut *entry).cast(), bytemuck::cast(value)),
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    (*entry = value);
}

pub fn finish_streaming() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}

/// Asks for the part of a stream that comes well after the `count` entries at `current`.
#[inline(always)]
pub fn prefetch_ahead<T>(current: *const T, count: usize) {
    const DISTANCE: usize = 4096;
    for line in 0..(count * size_of::<T>()).div_ceil(64) {
        prefetch(current.wrapping_byte_add(DISTANCE + 64 * line));
    }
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

    /// Adds entries `top..top + 4` of Σₖ Bₖ x[columnsₖ] to `sum`, where the blocks are column-major.
    /// Lanes past the blocks' size hold anything.
    ///
    /// # Safety
    /// The blocks, three entries past them, and the named parts of `x` can be read.
    #[inline(always)]
    pub unsafe fn add_quad<S: Simd, const N: usize>(
        self,
        simd: S,
        x: *const T,
        top: usize,
        mut sum: T::Quad<S>,
    ) -> T::Quad<S> {
        let n = size::<N>(self.n);
        for (k, &column) in self.columns.iter().enumerate() {
            // SAFETY: the caller's promise.
            unsafe {
                let (block, x) = (self.blocks.add(k * n * n), x.add(column as usize * n));
                prefetch_ahead(block.add(top * n), 4.min(n - top) * n);
                let mut term = load_line::<S, T, N>(simd, block.add(top)) * *x;
                for j in 1..n {
                    term = load(simd, block.add(j * n + top)).mul_add(splat(simd, *x.add(j)), term);
                }
                sum += term;
            }
        }
        sum
    }

    /// Calls `emit(i, yᵢ)` for y = Σₖ Bₖ x[columnsₖ], where the blocks are column-major.
    ///
    /// # Safety
    /// As for [`add_quad`](Self::add_quad).
    #[inline(always)]
    pub unsafe fn multiply_by_columns<S: Simd, const N: usize>(
        self,
        simd: S,
        x: *const T,
        mut emit: impl FnMut(usize, T),
    ) {
        let n = size::<N>(self.n);
        for top in (0..n).step_by(4) {
            // SAFETY: the caller's promise.
            let sum = unsafe { self.add_quad::<S, N>(simd, x, top, splat(simd, T::neg_zero())) };
            for lane in 0..4.min(n - top) {
                emit(top + lane, sum[lane]);
            }
        }
    }

    /// Like [`multiply_by_columns`](Self::multiply_by_columns), for row-major blocks.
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
        let n = size::<N>(self.n);
        let (whole, rest) = (n - n % 4, n % 4);
        for top in (0..n).step_by(4) {
            // Past the last row, the last is computed again and dropped.
            let offsets = [0, 1, 2, 3].map(|i| (top + i).min(n - 1) * n);
            let (mut sums, mut tails) = ([splat(simd, T::zero()); 4], [splat(simd, T::zero()); 4]);
            for (k, &column) in self.columns.iter().enumerate() {
                // SAFETY: the caller's promise.
                unsafe {
                    let (block, x) = (self.blocks.add(k * n * n), x.add(column as usize * n));
                    prefetch_ahead(block.add(top * n), 4.min(n - top) * n);

                    for left in (0..whole).step_by(4) {
                        let x = load(simd, x.add(left));
                        for i in 0..4 {
                            sums[i] = load(simd, block.add(offsets[i] + left)).mul_add(x, sums[i]);
                        }
                    }
                    if rest > 0 {
                        let x = load_line::<S, T, N>(simd, x.add(whole));
                        for i in 0..4 {
                            tails[i] = load_line::<S, T, N>(simd, block.add(offsets[i] + whole))
                                .mul_add(x, tails[i]);
                        }
                    }
                }
            }
            for i in 0..4.min(n - top) {
                let body = if whole > 0 { sums[i].reduce_sum() } else { T::neg_zero() };
                emit(top + i, (0..rest).fold(body, |sum, lane| sum + tails[i][lane]));
            }
        }
    }
}
