//! Small dense blocks: the one inversion, a plain product, and extraction from a matrix.
//!
//! Functions with a parameter `N` are compiled for that size, or for any size where it is 0.

use std::ops::Range;

use ceed_core::backend::count_below;
use ceed_core::{BlockPattern, Scalar};
use num_traits::Float;

use crate::lanes::{Lanes, One};

/// The size as a constant, where there is one.
#[inline(always)]
pub const fn size<const N: usize>(n: usize) -> usize {
    if N == 0 { n } else { N }
}

/// Room for inverting blocks up to some size.
pub struct Inverter<T> {
    other: Vec<T>,
    scratch: Vec<T>,
}

impl<T: Scalar> Inverter<T> {
    pub fn new(largest: usize) -> Self {
        Self {
            other: vec![T::zero(); largest * largest],
            scratch: vec![T::zero(); SCRATCH_PER_ROW * largest],
        }
    }

    /// Inverts the `n` × `n` row-major block `a`, and says whether it is regular.
    ///
    /// Rows and columns are first scaled by powers of two to a largest entry near 1, and the block is
    /// singular if its condition number is then near 1 / ε. The inverse of a singular block is left
    /// zero, and that of a block that is not finite is NaN.
    #[inline(always)]
    pub fn invert<const N: usize>(&mut self, n: usize, a: &[T], inverse: &mut [T]) -> bool {
        let n = size::<N>(n);
        let (a, inverse) = (&a[..n * n], &mut inverse[..n * n]);
        let regular = if n == 1 && a[0].is_normal() {
            inverse[0] = a[0].recip();
            true
        } else if N == 0 {
            invert::<_, N>(One::default(), n, a, inverse, &mut self.other, &mut self.scratch)
        } else {
            // Local arrays with constant indices stay in registers.
            let (mut work, mut other) = ([[T::zero(); N]; N], [[T::zero(); N]; N]);
            let mut scratch = [[T::zero(); N]; SCRATCH_PER_ROW];
            let regular = invert::<_, N>(
                One::default(),
                N,
                a,
                work.as_flattened_mut(),
                other.as_flattened_mut(),
                scratch.as_flattened_mut(),
            );
            inverse.copy_from_slice(work.as_flattened());
            regular
        };
        if regular {
            return true;
        }
        let finite = a.iter().all(|value| value.is_finite());
        inverse.fill(if finite { T::zero() } else { T::nan() });
        !finite
    }
}

/// The entries of scratch that [`invert`] needs for each row.
pub const SCRATCH_PER_ROW: usize = 4;

/// Inverts the block in each lane, and tells which were regular and finite. `other` is room for a block.
#[inline(always)]
pub fn invert<L: Lanes, const N: usize>(
    lanes: L,
    n: usize,
    a: &[L::Value],
    inverse: &mut [L::Value],
    other: &mut [L::Value],
    scratch: &mut [L::Value],
) -> L::Mask {
    let (a, inverse, other) = (&a[..n * n], &mut inverse[..n * n], &mut other[..n * n]);
    let singular = lanes.splat(0.25 / L::Scalar::epsilon().widen());
    inverse.copy_from_slice(a);
    let (mut condition, alike) = attempt::<L, N>(lanes, n, inverse, scratch, false);
    // Scaling the columns first can hide rows that differ in size. Then keep the better of both ways.
    condition = L::select(L::less(condition, singular), condition, singular);
    let doubted = L::less(L::select(alike, singular, lanes.splat(0.0)), condition + condition);
    if L::any(doubted) {
        other.copy_from_slice(a);
        let second = L::select(doubted, attempt::<L, N>(lanes, n, other, scratch, true).0, singular);
        let better = L::less(second, condition);
        for (entry, &other) in inverse.iter_mut().zip(other.iter()) {
            *entry = L::select(better, other, *entry);
        }
        condition = L::select(better, second, condition);
    }
    L::less(condition, singular)
}

/// Inverts in place. Returns the condition number after scaling, or NaN, and whether the rows were alike.
#[inline(always)]
fn attempt<L: Lanes, const N: usize>(
    lanes: L,
    n: usize,
    a: &mut [L::Value],
    scratch: &mut [L::Value],
    rows_first: bool,
) -> (L::Value, L::Mask) {
    let (scales, rest) = scratch[..SCRATCH_PER_ROW * n].split_at_mut(2 * n);
    let ((rows, columns), (pivots, pivot_row)) = (scales.split_at_mut(n), rest.split_at_mut(n));
    let alike = equilibrate(lanes, n, a, rows, columns, rows_first);
    let norm = row_sum_norm(lanes, n, a);
    gauss_jordan::<L, N>(lanes, n, a, pivots, pivot_row);
    let condition = norm * row_sum_norm(lanes, n, a);
    for i in 0..n {
        let row = &mut a[i * n..][..n];
        for j in 0..n {
            row[j] = row[j] * columns[i] * rows[j];
        }
    }
    (condition, alike)
}

/// a = diag(rows) · a · diag(columns). Tells whether the rows were alike in size before.
#[inline(always)]
fn equilibrate<L: Lanes>(
    lanes: L,
    n: usize,
    a: &mut [L::Value],
    rows: &mut [L::Value],
    columns: &mut [L::Value],
    rows_first: bool,
) -> L::Mask {
    let (mut most, mut least_negated) = (lanes.splat(0.0), lanes.splat(f64::NEG_INFINITY));
    rows.fill(lanes.splat(1.0));
    columns.fill(lanes.splat(0.0));
    for i in 0..n {
        let row = &mut a[i * n..][..n];
        let size = largest(lanes, row);
        (most, least_negated) = (L::larger(most, size), L::larger(least_negated, -size));
        if rows_first {
            rows[i] = scale_to_unit(lanes, row);
        }
        for j in 0..n {
            columns[j] = L::larger(columns[j], L::abs(row[j]));
        }
    }
    for scale in columns.iter_mut() {
        *scale = lanes.unit_scale(*scale);
    }
    for i in 0..n {
        let row = &mut a[i * n..][..n];
        for j in 0..n {
            row[j] = row[j] * columns[j];
        }
        rows[i] = rows[i] * scale_to_unit(lanes, row);
    }
    L::less(most, least_negated * lanes.splat(-64.0))
}

#[inline(always)]
fn largest<L: Lanes>(lanes: L, row: &[L::Value]) -> L::Value {
    let mut largest = lanes.splat(0.0);
    for &value in row {
        largest = L::larger(largest, L::abs(value));
    }
    largest
}

/// Scales a row to a largest entry near 1, and returns the factor.
#[inline(always)]
fn scale_to_unit<L: Lanes>(lanes: L, row: &mut [L::Value]) -> L::Value {
    let scale = lanes.unit_scale(largest(lanes, row));
    for value in row {
        *value = *value * scale;
    }
    scale
}

/// Inverts in place with partial pivoting. A zero pivot leaves infinities and NaNs.
#[inline(always)]
fn gauss_jordan<L: Lanes, const N: usize>(
    lanes: L,
    n: usize,
    a: &mut [L::Value],
    pivots: &mut [L::Value],
    pivot_row: &mut [L::Value],
) {
    unrolled::<N>(
        n,
        #[inline(always)]
        |k| {
            let (mut largest, mut index) = (L::abs(a[k * n + k]), lanes.splat(k as f64));
            pivots[k] = index;
            for i in k + 1..n {
                let size = L::abs(a[i * n + k]);
                index = index + lanes.splat(1.0);
                (pivots[k], largest) =
                    (L::select(L::less(largest, size), index, pivots[k]), L::larger(largest, size));
            }
            exchange(lanes, n, a, k, pivots[k], [n, 1]);

            // With a unit vector in its place, column k is updated like the others.
            let scale = lanes.splat(1.0) / std::mem::replace(&mut a[k * n + k], lanes.splat(1.0));
            for j in 0..n {
                pivot_row[j] = a[k * n..][..n][j] * scale;
            }
            for i in 0..n {
                let row = &mut a[i * n..][..n];
                let factor = -row[k];
                for j in 0..n {
                    row[j] = L::mul_add(factor, pivot_row[j], row[j]);
                }
                row[k] = factor * scale;
            }
            a[k * n..][..n].copy_from_slice(pivot_row);
        },
    );
    unrolled::<N>(
        n,
        #[inline(always)]
        |back| exchange(lanes, n, a, n - 1 - back, pivots[n - 1 - back], [1, n]),
    );
}

/// `body(0)` to `body(n - 1)`. For a size up to 4 it is written out, so that the block stays in registers.
#[inline(always)]
fn unrolled<const N: usize>(n: usize, mut body: impl FnMut(usize)) {
    if N == 0 || N > 4 {
        for k in 0..n {
            body(k);
        }
        return;
    }
    body(0);
    if N > 1 {
        body(1);
    }
    if N > 2 {
        body(2);
    }
    if N > 3 {
        body(3);
    }
}

/// Swaps line `k` with line `other`, which is no earlier. The strides are those between and within lines.
#[inline(always)]
fn exchange<L: Lanes>(
    lanes: L,
    n: usize,
    a: &mut [L::Value],
    k: usize,
    other: L::Value,
    [between, within]: [usize; 2],
) {
    if !L::any(L::less(lanes.splat(k as f64), other)) {
        return;
    }
    for i in k + 1..n {
        let chosen = L::equal(lanes.splat(i as f64), other);
        if L::any(chosen) {
            for j in 0..n {
                let (p, q) = (k * between + j * within, i * between + j * within);
                (a[p], a[q]) = (L::select(chosen, a[q], a[p]), L::select(chosen, a[p], a[q]));
            }
        }
    }
}

/// NaN if any entry is not finite.
#[inline(always)]
fn row_sum_norm<L: Lanes>(lanes: L, n: usize, a: &[L::Value]) -> L::Value {
    let zero = lanes.splat(0.0);
    let (mut most, mut total) = (zero, zero);
    for i in 0..n {
        let mut sum = zero;
        for &value in &a[i * n..][..n] {
            sum = sum + L::abs(value);
        }
        (most, total) = (L::larger(most, sum), total + sum);
    }
    most + total * zero
}

/// y += sign · A x for a row-major square block.
pub fn add_product<T: Scalar>(sign: T, a: &[T], x: &[T], y: &mut [T]) {
    for (y, row) in y.iter_mut().zip(a.chunks(x.len())) {
        *y += sign * row.iter().zip(x).map(|(&a, &x)| a * x).sum();
    }
}

/// Copies the diagonal block of the scalar `rows` out of a matrix's stored values, row-major.
#[inline(always)]
pub fn extract<T: Scalar>(pattern: &BlockPattern, values: &[T], rows: Range<usize>, block: &mut [T]) {
    let (n, b) = (rows.len(), pattern.block_size());
    let blocks = if b == 1 { rows.clone() } else { rows.start / b..rows.end.div_ceil(b) };
    let overlap = |block: usize| rows.start.max(block * b)..rows.end.min((block + 1) * b);
    block[..n * n].fill(T::zero());
    for block_row in blocks.clone() {
        let stored = pattern.row(block_row);
        let columns = &pattern.columns()[stored.clone()];
        let skipped = count_below(columns, blocks.start);
        for (k, &column) in
            stored.zip(columns).skip(skipped).take_while(|&(_, &column)| (column as usize) < blocks.end)
        {
            let column = column as usize;
            if b == 1 {
                block[(block_row - rows.start) * n + column - rows.start] = values[k];
                continue;
            }
            for i in overlap(block_row) {
                for j in overlap(column) {
                    block[(i - rows.start) * n + j - rows.start] =
                        values[(k * b + i - block_row * b) * b + j - column * b];
                }
            }
        }
    }
}
