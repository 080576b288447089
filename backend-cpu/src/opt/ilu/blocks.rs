//! The small blocks that a factorisation computes with, in a thread's workspace or in registers.

use fearless_simd::prelude::*;

use crate::opt::simd::{Real, load, load_part, splat, store_part};

/// A column-major block whose columns are whole quads, so that every load meets one earlier store.
#[derive(Clone, Copy)]
pub struct Padded<T> {
    pub n: usize,
    pub start: *mut T,
}

/// Runs `$body` for the column `$j` and first row `$top` of each quad of a block of size `$n`.
macro_rules! each_quad {
    ($n:expr, |$j:ident, $top:ident| $body:expr) => {
        for $j in 0..$n {
            for $top in 0..$n.div_ceil(4) {
                let $top = 4 * $top;
                $body;
            }
        }
    };
}

pub(super) use each_quad;

#[inline(always)]
pub fn each_entry(n: usize, mut visit: impl FnMut(usize, usize)) {
    for i in 0..n {
        for j in 0..n {
            visit(i, j);
        }
    }
}

/// The quad from `top` on in column `j` of a block. It stays inside, since another thread may be writing the next.
///
/// # Safety
/// The block can be read.
#[inline(always)]
unsafe fn load_column<S: Simd, T: Real>(
    simd: S,
    n: usize,
    j: usize,
    top: usize,
    block: *const T,
) -> T::Quad<S> {
    // SAFETY: the caller's promise.
    unsafe {
        let column = block.add(j * n);
        if j * n + top + 4 <= n * n {
            load(simd, column.add(top))
        } else {
            load_part(simd, n, top, column, 1)
        }
    }
}

// Every method is safe to call on a block of the thread's own workspace, and with other pointers to
// whole blocks that it may read, or write, as the method does.
#[allow(clippy::undocumented_unsafe_blocks, reason = "stated once, above")]
impl<T: Real> Padded<T> {
    #[inline(always)]
    pub fn quad(self, j: usize, top: usize) -> *mut T {
        self.start.wrapping_add(j * self.n.next_multiple_of(4) + top)
    }

    /// The block `k` places further on.
    #[inline(always)]
    pub fn offset(self, k: usize) -> Self {
        Self { start: self.quad(k * self.n, 0), ..self }
    }

    #[inline(always)]
    pub unsafe fn set<S: Simd>(self, j: usize, top: usize, value: T::Quad<S>) {
        unsafe { self.quad(j, top).cast::<[T; 4]>().write(value.to_array()) };
    }

    #[inline(always)]
    pub unsafe fn read_row_major<S: Simd>(self, simd: S, from: *const T) {
        each_quad!(self.n, |j, top| unsafe {
            // The sum keeps this one store, which a later load can take its value from at once.
            self.set::<S>(j, top, load_part(simd, self.n, top, from.add(j), self.n) + T::zero())
        });
    }

    #[inline(always)]
    pub unsafe fn read<S: Simd>(self, simd: S, from: *const T) {
        // The sum is there for the same reason.
        each_quad!(self.n, |j, top| unsafe {
            self.set::<S>(j, top, load_column(simd, self.n, j, top, from) + T::zero())
        });
    }

    #[inline(always)]
    pub unsafe fn write<S: Simd>(self, simd: S, to: *const T) {
        each_quad!(self.n, |j, top| unsafe {
            store_part::<S, T>(load(simd, self.quad(j, top)), self.n, top, to.add(j * self.n).cast_mut())
        });
    }

    /// self −= a · b
    #[inline(always)]
    pub unsafe fn subtract<S: Simd>(self, simd: S, a: Self, b: *const T) {
        each_quad!(self.n, |j, top| unsafe {
            self.set::<S>(j, top, load(simd, self.quad(j, top)) - a.times(simd, b, j, top))
        });
    }

    /// One quad of self · b.
    #[inline(always)]
    pub unsafe fn times<S: Simd>(self, simd: S, b: *const T, j: usize, top: usize) -> T::Quad<S> {
        unsafe {
            let mut sum = load(simd, self.quad(0, top)) * *b.add(j * self.n);
            for m in 1..self.n {
                sum = load(simd, self.quad(m, top)).mul_add(splat(simd, *b.add(j * self.n + m)), sum);
            }
            sum
        }
    }
}

/// The columns of a block of size `N`, which is at most 4.
pub struct Columns<S: Simd, T: Real, const N: usize>(pub [T::Quad<S>; N]);

// Every method is safe to call with pointers to whole blocks that it may read, or write, as it does.
#[allow(clippy::undocumented_unsafe_blocks, reason = "stated once, above")]
impl<S: Simd, T: Real, const N: usize> Columns<S, T, N> {
    #[inline(always)]
    pub unsafe fn from_row_major(simd: S, from: *const T) -> Self {
        let mut columns = [splat(simd, T::zero()); N];
        for (j, column) in columns.iter_mut().enumerate() {
            *column = unsafe { load_part(simd, N, 0, from.add(j), N) };
        }
        Self(columns)
    }

    #[inline(always)]
    pub unsafe fn read(simd: S, from: *const T) -> Self {
        let mut columns = [splat(simd, T::zero()); N];
        for (j, column) in columns.iter_mut().enumerate() {
            *column = unsafe { load_column(simd, N, j, 0, from) };
        }
        Self(columns)
    }

    /// self · b, for a column-major b.
    #[inline(always)]
    pub unsafe fn times(&self, simd: S, b: *const T) -> Self {
        let mut product = self.0;
        for (j, sum) in product.iter_mut().enumerate() {
            *sum = self.0[0] * unsafe { *b.add(j * N) };
            for m in 1..N {
                *sum = self.0[m].mul_add(splat(simd, unsafe { *b.add(j * N + m) }), *sum);
            }
        }
        Self(product)
    }

    #[inline(always)]
    pub unsafe fn write(&self, to: *const T) {
        for (j, &column) in self.0.iter().enumerate() {
            unsafe { store_part::<S, T>(column, N, 0, to.add(j * N).cast_mut()) };
        }
    }
}
