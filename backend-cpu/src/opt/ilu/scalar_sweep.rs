//! The passes of [`sweep`](super::sweep) for blocks of one entry.
//!
//! In the natural order, a row mostly needs the result of the one just before it. So the entry next to the diagonal comes last, and
//! only its product waits. Where rows are even, that result even stays in a register.

use std::ops::Range;

use fearless_simd::Simd;

use super::factors::Factors;
use super::rows::Rows;
use crate::opt::scalar_row::{ScalarRow, each_row};
use crate::opt::simd::Real;

/// The row that was finished last, and its result.
type Last<T> = (usize, T);

/// The sum over all but the nearest of a row's entries, which is its first or its last, and that one's term.
///
/// # Safety
/// The named entries of `q` can be read.
#[inline(always)]
unsafe fn terms<S: Simd, T: Real, const PADDED: bool, const UPPER: bool>(
    simd: S,
    row: ScalarRow<T>,
    q: *const T,
    (last_row, last): Last<T>,
) -> [T; 2] {
    let Some(len) = row.len.checked_sub(1) else { return [T::zero(); 2] };
    let (nearest, first) = if UPPER { (0, 1) } else { (len, 0) };
    // SAFETY: the caller's promise.
    unsafe {
        let rest = ScalarRow { values: row.values.add(first), columns: row.columns.add(first), len };
        let rest = if PADDED { rest.sum_by_fours(simd, q) } else { rest.sum_exactly(simd, q) };
        let column = *row.columns.add(nearest) as usize;
        // A volatile read keeps the branch, and with it the result out of memory.
        let entry = if !PADDED && column == last_row { last } else { q.add(column).read_volatile() };
        [rest, *row.values.add(nearest) * entry]
    }
}

/// Evaluates `$body` for the rows `$turns` of a `$part` of the factors, each as its `$turn` and its `$entries`.
macro_rules! each_turn {
    ($factors:expr, $part:expr, $turns:expr, |$PADDED:ident, $turn:ident, $entries:ident| $body:expr) => {{
        let (part, turns): (_, Range<usize>) = ($part.view(), $turns);
        if $factors.is_padded {
            const $PADDED: bool = true;
            for $turn in turns {
                let $entries = part.scalars($turn);
                $body
            }
        } else {
            const $PADDED: bool = false;
            each_row!(turns.len(), |k| part.scalars(turns.start + k).len, [2 3], |k, len| {
                let ($turn, $entries) = (turns.start + k, ScalarRow { len, ..part.scalars(turns.start + k) });
                $body
            })
        }
    }};
}

#[allow(
    clippy::undocumented_unsafe_blocks,
    clippy::missing_safety_doc,
    reason = "as for the passes of blocks"
)]
impl<T: Real> Factors<T> {
    /// In the natural order only.
    #[inline(always)]
    pub unsafe fn leave_scalars(&self, q: *const T, z: *mut T, rows: Range<usize>) {
        let first = self.pivot(1, 0);
        rows.for_each(|row| unsafe { *z.add(row) = *first.sub(row) * *q.add(row) });
    }

    #[inline(always)]
    pub unsafe fn forward_scalars<S: Simd>(&self, simd: S, r: *const T, q: *mut T, rows: Range<usize>) {
        let mut last = (usize::MAX, T::zero());
        unsafe {
            each_turn!(self, self.lower, rows, |PADDED, row, entries| {
                let [rest, nearest] = terms::<S, T, PADDED, false>(simd, entries, q, last);
                last = (row, *r.add(row) - rest - nearest);
                *q.add(row) = last.1;
            })
        }
    }

    #[inline(always)]
    pub unsafe fn backward_scalars<S: Simd>(&self, simd: S, q: *mut T, y: *mut T, rows: Range<usize>) {
        let (count, mut last) = (self.order.len(), (usize::MAX, T::zero()));
        unsafe {
            each_turn!(self, self.upper, count - rows.end..count - rows.start, |PADDED, turn, entries| {
                let (row, [rest, nearest]) =
                    (count - 1 - turn, terms::<S, T, PADDED, true>(simd, entries, q, last));
                last = (row, *q.add(row) - rest - nearest);
                *y.add(row) = rest + nearest;
                *q.add(row) = last.1;
            })
        }
    }

    #[inline(always)]
    pub unsafe fn complete_scalars<S: Simd>(
        &self,
        simd: S,
        remainder: &Rows<T>,
        q: *const T,
        y: *mut T,
        rows: Range<usize>,
    ) {
        let remainder = remainder.view();
        unsafe {
            each_turn!(self, self.lower, rows, |PADDED, row, entries| {
                let [rest, nearest] = terms::<S, T, PADDED, false>(simd, entries, q, (usize::MAX, T::zero()));
                let changed = match remainder.scalars(row) {
                    ScalarRow { values, len: 1, .. } => *values * *q.add(row),
                    several => several.sum_exactly(simd, q),
                };
                *y.add(row) += rest + nearest + changed;
            })
        }
    }
}
