//! Factors rows whose blocks are single entries.
//!
//! A row is spread over an array with a place for every column. Fill outside the pattern lands in places
//! that the row does not read, which is cheaper than asking for each product whether it is wanted.

use std::ops::Range;

use ceed_core::backend::Elimination;
use fearless_simd::Simd;

use super::factorise::Workspace;
use super::factors::{Factors, LONG_ROW};
use crate::opt::simd::Real;

impl<T: Real> Factors<T> {
    /// # Safety
    /// As for [`eliminate`](Self::eliminate).
    #[inline(always)]
    pub unsafe fn eliminate_scalars<S: Simd>(
        &self,
        simd: S,
        elimination: &Elimination,
        values: &[T],
        positions: Range<usize>,
        work: &mut Workspace<T>,
    ) {
        for position in positions {
            let row = self.start_row(1, elimination, values, position);
            // SAFETY: the caller's promise.
            unsafe {
                let a = values.as_ptr().add(elimination.pattern().row(row).start);
                match self.mirrors(position) {
                    Some(mirrors) => self.eliminate_plain::<S, 1>(simd, a, position, mirrors),
                    None => self.eliminate_spread(elimination, a, position, work.spread.start()),
                }
                match &mut *self.pivot(1, position) {
                    pivot if pivot.is_normal() => *pivot = pivot.recip(),
                    pivot => work.invert(1, std::slice::from_mut(pivot), row),
                }
            }
        }
    }

    /// The row whose entries are at `a`.
    ///
    /// # Safety
    /// As for [`eliminate`](Self::eliminate), and `spread` has a place for every column.
    #[inline(always)]
    unsafe fn eliminate_spread(
        &self,
        elimination: &Elimination,
        a: *const T,
        position: usize,
        spread: *mut T,
    ) {
        let (all_upper, last, own) = (self.upper.view(), self.order.len() - 1, position as u32);
        // SAFETY: the caller's promise.
        unsafe {
            let w = |column: u32| spread.add(column as usize);
            let (lower, upper) = (self.lower.view().row(1, position), all_upper.row(1, last - position));
            let left = lower.columns.len();
            for (first, columns) in [(0, lower.columns), (left, &[own]), (left + 1, upper.columns)] {
                columns.iter().enumerate().for_each(|(k, &j)| *w(j) = *a.add(first + k));
            }

            for (place, &k) in lower.columns.iter().enumerate() {
                let (multiplier, row_k) =
                    (*w(k) * *self.pivot(1, k as usize), all_upper.row(1, last - k as usize));
                *lower.block(place).cast_mut() = multiplier;
                let subtract =
                    |kj: usize| *w(*row_k.columns.get_unchecked(kj)) -= multiplier * *row_k.block(kj);
                if row_k.columns.len() > LONG_ROW {
                    let (row, start) = (
                        self.order[position] as usize,
                        elimination.upper(self.order[k as usize] as usize).start,
                    );
                    let updates = elimination.updates(row, elimination.lower(row).start + place);
                    updates.for_each(|(kj, _)| subtract(kj - start));
                } else {
                    (0..row_k.columns.len()).for_each(subtract);
                }
            }

            *self.pivot(1, position) = *w(own);
            upper.columns.iter().enumerate().for_each(|(k, &j)| *upper.block(k).cast_mut() = *w(j));
            if let Some(remainder) = self.remainder.as_ref().map(|rest| rest.view().row(1, position)) {
                let mut given = lower.columns.iter().chain([&own]).chain(upper.columns).enumerate();
                for (k, &j) in remainder.columns.iter().enumerate() {
                    let (place, _) =
                        given.find(|&(_, &column)| column == j).expect("R's columns are the row's");
                    *remainder.block(k).cast_mut() =
                        if j == own { *a.add(place) } else { *a.add(place) - *w(j) };
                }
            }
        }
    }
}
