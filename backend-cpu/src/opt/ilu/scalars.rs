//! Factors rows whose blocks are single entries.
//!
//! A row is spread over an array with a place for every column. Fill outside the pattern lands in places
//! that the row does not read, which is cheaper than asking for each product whether it is wanted.

use std::ops::Range;

use ceed_core::backend::{Elimination, Triangles};

use super::changes::LONG_ROW;
use super::factorise::Workspace;
use super::factors::Factors;
use super::order::Order;
use super::rows::View;
use crate::opt::simd::{Real, by_size};

/// What the rows are eliminated from and into.
#[derive(Clone, Copy)]
struct Scalars<'a, T> {
    elimination: &'a Elimination,
    triangles: Triangles<'a>,
    order: &'a Order,
    values: *const T,
    upper: View<'a, T>,
    remainder: Option<View<'a, T>>,
    last: usize,
    /// The inverse of the first pivot. The others lie before it.
    inverses: *mut T,
    spread: *mut T,
}

/// A row's stored entries on either side of its diagonal, and where their results go.
struct Row<T> {
    index: usize,
    position: usize,
    /// The positions of the rows that the left entries name.
    pivot_rows: *const u32,
    sides: [Range<usize>; 2],
    results: [*mut T; 2],
}

impl<T: Real> Factors<T> {
    /// # Safety
    /// As for [`eliminate`](Self::eliminate).
    #[inline(always)]
    pub unsafe fn eliminate_scalars(
        &self,
        elimination: &Elimination,
        values: &[T],
        positions: Range<usize>,
        work: &mut Workspace<T>,
    ) {
        let all = Scalars {
            elimination,
            triangles: elimination.triangles(),
            order: &self.order,
            values: values.as_ptr(),
            upper: self.upper.view(),
            remainder: self.remainder.as_ref().map(|rest| rest.view()),
            last: self.order.len() - 1,
            inverses: self.pivot(1, 0),
            spread: work.spread.start(),
        };
        for position in positions {
            let index = if self.order.is_natural() {
                position
            } else {
                self.start_row(1, elimination, values, position)
            };
            let sides = [all.triangles.lower(index), all.triangles.upper(index)];
            // SAFETY: the caller's promise.
            unsafe {
                let (lower, upper) =
                    (self.lower.view().row(1, position), all.upper.row(1, all.last - position));
                // A refresh with a NaN leaves that in the padding of U⁺, which is among the last three entries.
                // Any of those that are the row's own are written later.
                if self.is_padded && upper.columns.len() > 1 {
                    upper.block(upper.columns.len() - 3).cast::<[T; 3]>().cast_mut().write([T::zero(); 3]);
                }
                let (left, right) = (sides[0].end - sides[0].start, sides[1].end - sides[1].start);
                let results = [lower.block(lower.columns.len() - left).cast_mut(), upper.block(0).cast_mut()];
                let pivot_rows = lower.columns[lower.columns.len() - left..].as_ptr();
                let row = Row { index, position, pivot_rows, sides, results };
                let pivot = match self.mirrors(position, left) {
                    Some(mirrors) => {
                        by_size!(if left == right { left } else { 0 }, [2 3], |N| all.diagonal_only::<N>(row, mirrors))
                    }
                    None => all.any_row(row),
                };
                let inverse = all.inverses.sub(position);
                *inverse = pivot.recip();
                if !pivot.is_normal() {
                    *inverse = pivot;
                    work.invert(1, std::slice::from_raw_parts_mut(inverse, 1), index);
                }
            }
        }
    }
}

// Every method is safe to call as `eliminate_scalars` is.
#[allow(clippy::undocumented_unsafe_blocks, reason = "stated once, above")]
impl<T: Real> Scalars<'_, T> {
    #[inline(always)]
    unsafe fn column(self, entry: usize) -> usize {
        unsafe { *self.triangles.columns.get_unchecked(entry) as usize }
    }

    /// Returns the pivot of a row in which nothing else changes. It has `N` entries on each side, unless that is 0.
    #[inline(always)]
    unsafe fn diagonal_only<const N: usize>(
        self,
        Row { position, pivot_rows, sides: [lower, upper], results, .. }: Row<T>,
        mirrors: &[u8],
    ) -> T {
        let size = crate::dense::size::<N>;
        unsafe {
            let mut pivot = *self.values.add(lower.end);
            self.remainder.inspect(|rest| *rest.row(1, position).block(0).cast_mut() = pivot);
            for place in 0..size(lower.len()) {
                let k = *pivot_rows.add(place) as usize;
                let multiplier = *self.values.add(lower.start + place) * *self.inverses.sub(k);
                *results[0].add(place) = multiplier;
                pivot -= multiplier
                    * *self.upper.row(1, self.last - k).block((*mirrors.get_unchecked(place)).into());
            }
            // Volatile, since a call to copy so few would cost more.
            (0..size(upper.len())).for_each(|place| {
                results[1].add(place).write_volatile(*self.values.add(upper.start + place))
            });
            pivot
        }
    }

    /// Returns the pivot.
    #[inline(always)]
    unsafe fn any_row(
        self,
        Row { index, position, pivot_rows, sides: [lower, upper], results }: Row<T>,
    ) -> T {
        unsafe {
            let w = move |entry: usize| self.spread.add(self.column(entry));
            (lower.start..upper.end).for_each(|entry| *w(entry) = *self.values.add(entry));

            for ik in lower.clone() {
                let k = *pivot_rows.add(ik - lower.start) as usize;
                let multiplier = *w(ik) * *self.inverses.sub(k);
                *results[0].add(ik - lower.start) = multiplier;
                let pivot_row = self.triangles.upper(self.column(ik));
                let u = self.upper.row(1, self.last - k).block(0).wrapping_sub(pivot_row.start);
                let subtract = move |kj: usize| *w(kj) -= multiplier * *u.wrapping_add(kj);
                if pivot_row.len() > LONG_ROW {
                    self.elimination.updates(index, ik).for_each(move |(kj, _)| subtract(kj));
                } else {
                    pivot_row.for_each(subtract);
                }
            }

            upper.clone().for_each(|entry| *results[1].add(entry - upper.start) = *w(entry));
            if let Some(remainder) = self.remainder.map(|rest| rest.row(1, position)) {
                let mut given = lower.start..upper.end;
                for (k, &j) in remainder.columns.iter().enumerate() {
                    let entry = given
                        .find(|&entry| self.column(entry) == self.order.at(j as usize))
                        .expect("R's columns are the row's");
                    let a = *self.values.add(entry);
                    *remainder.block(k).cast_mut() = if entry == lower.end { a } else { a - *w(entry) };
                }
            }
            *w(lower.end)
        }
    }
}
