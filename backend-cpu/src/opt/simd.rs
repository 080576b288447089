//! Four-lane arithmetic, its dispatch on the processor and the block size, and hints to the caches.

use std::marker::PhantomData;

use ceed_core::Scalar;
use fearless_simd::prelude::*;
use fearless_simd::{SimdFloatElement, f32x4, f64x4};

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

/// Like [`dispatch`], and with the constant `$N` equal to `$size` if that is 1 to 8, and to 0 otherwise.
///
/// The few x86-64 processors without AVX2 get only size 1, which halves the build time.
#[cfg(target_arch = "x86_64")]
macro_rules! specialise {
    ($level:expr, $size:expr, |$simd:ident, $N:ident| $body:expr) => {
        match ($level.as_avx2(), $level.as_sse2().expect("every x86-64 has SSE2")) {
            (Some($simd), _) => $crate::opt::simd::by_size!($size, small, |$N| {
                fearless_simd::Simd::vectorize(
                    $simd,
                    #[inline(always)]
                    || $body,
                )
            }),
            (None, $simd) => $crate::opt::simd::by_size!($size, [1], |$N| {
                fearless_simd::Simd::vectorize($simd, || $body)
            }),
        }
    };
}

#[cfg(not(target_arch = "x86_64"))]
macro_rules! specialise {
    ($level:expr, $size:expr, |$simd:ident, $N:ident| $body:expr) => {
        $crate::opt::simd::by_size!($size, small, |$N| $crate::opt::simd::dispatch!($level, $simd => $body))
    };
}

/// Evaluates `$body` with the constant `$N` equal to `$size` if that is in the list, and to 0 otherwise. The list
/// `small` is 1 to 8, and without one it is 1 to 4.
macro_rules! by_size {
    ($size:expr, small, |$N:ident| $body:expr) => {
        $crate::opt::simd::by_size!($size, [1 2 3 4 5 6 7 8], |$N| $body)
    };
    ($size:expr, |$N:ident| $body:expr) => {
        $crate::opt::simd::by_size!($size, [1 2 3 4], |$N| $body)
    };
    ($size:expr, [$($n:literal)*], |$N:ident| $body:expr) => {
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

/// a b + c, in one instruction if the processor has that.
#[inline(always)]
pub fn mul_add<S: Simd, T: Real>(simd: S, a: T, b: T, c: T) -> T {
    splat(simd, a).mul_add(splat(simd, b), splat(simd, c))[0]
}

/// # Safety
/// Four entries can be read at `from`.
#[inline(always)]
pub unsafe fn load<S: Simd, T: Real>(simd: S, from: *const T) -> T::Quad<S> {
    // SAFETY: the caller's promise.
    SimdBase::load_array(simd, unsafe { from.cast::<[T; 4]>().read() })
}

/// The four entries that are `offset` past each of `starts`.
///
/// # Safety
/// They can be read.
#[inline(always)]
pub unsafe fn gather<S: Simd, T: Real>(simd: S, starts: [*const T; 4], offset: usize) -> T::Quad<S> {
    // SAFETY: the caller's promise.
    SimdBase::load_array(simd, unsafe {
        [*starts[0].add(offset), *starts[1].add(offset), *starts[2].add(offset), *starts[3].add(offset)]
    })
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
    // With a filter, the loop is not always unrolled, and the quad then goes through memory.
    for i in 0..4 {
        if top + i < n {
            // SAFETY: the caller's promise.
            unsafe { *to.add(top + i) = quad[i] };
        }
    }
}

/// Eight consecutive entries of a block row's part of a vector, from some `top` on. Those past its size hold anything.
pub type Eight<S, T> = [<T as Real>::Quad<S>; 2];

/// # Safety
/// As for [`load_part`].
#[inline(always)]
pub unsafe fn load_eight<S: Simd, T: Real>(simd: S, n: usize, top: usize, from: *const T) -> Eight<S, T> {
    // SAFETY: the caller's promise.
    unsafe { [load_part(simd, n, top, from, 1), load_part(simd, n, top + 4, from, 1)] }
}

/// # Safety
/// As for [`store_part`].
#[inline(always)]
pub unsafe fn store_eight<S: Simd, T: Real>([low, high]: Eight<S, T>, n: usize, top: usize, to: *mut T) {
    // SAFETY: the caller's promise.
    unsafe {
        store_part::<S, T>(low, n, top, to);
        store_part::<S, T>(high, n, top + 4, to);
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
