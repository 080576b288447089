//! Factors rows: each is eliminated in a padded copy, and then written to the sweeps' storage once.

use std::ops::Range;

use ceed_core::backend::Elimination;
use ceed_core::backend::memory::Meter;
use ceed_core::{BlockPattern, Result};
use fearless_simd::prelude::*;

use super::blocks::{Columns, Padded, each_entry, each_quad};
use super::changes::LONG_ROW;
use super::factors::{Factors, LARGEST_PLAIN};
use super::rows::Rows;
use crate::array::Array;
use crate::dense::{Inverter, size};
use crate::opt::inversion::{Inversion, LARGEST_INTERLEAVED};
use crate::opt::simd::{Real, gather, load, prefetch, prefetch_ahead, store_part};

/// Rows that are this many values of pivots ago have left the second-level cache, along with their other blocks.
const RECENT_VALUES: usize = 4 << 10;

/// A thread's room for one row, and the lowest singular row that it has met.
pub struct Workspace<T> {
    inverter: Inverter<T>,
    inversion: Inversion<T>,
    /// A spare block and then the row, as [`Padded`] blocks.
    padded: Array<T>,
    /// A pivot block and its inverse, row-major.
    pivot: Array<T>,
    /// For each column: one more than the position of the last row that had it, and its place there.
    places: Array<[u32; 2]>,
    /// The blocks of a pivot row that change this one, and their places here.
    updates: [[u32; 2]; LONG_ROW + 1],
    /// In place of those, for blocks of one entry: the row, spread over all columns.
    pub spread: Array<T>,
    pub singular: Option<usize>,
}

impl<T: Real> Workspace<T> {
    pub fn new(meter: &Meter, pattern: &BlockPattern) -> Result<Self> {
        let longest = (0..pattern.block_rows()).map(|row| pattern.row(row).len()).max().unwrap_or(0);
        let n = pattern.block_size().min(pattern.shape().0);
        let (rows, scalars) = (pattern.block_rows(), usize::from(n == 1));
        let (places, spread) =
            (Array::zeros(meter, (1 - scalars) * rows)?, Array::zeros(meter, scalars * rows)?);
        let padded = Array::zeros(meter, (longest + 1) * n * n.next_multiple_of(4))?;
        Ok(Self {
            inverter: Inverter::new(n),
            inversion: Inversion::new(n),
            spread,
            padded,
            pivot: Array::zeros(meter, 2 * n * n)?,
            places,
            updates: [[0; 2]; LONG_ROW + 1],
            singular: None,
        })
    }

    /// Inverts the column-major pivot of the matrix's `row` in place.
    #[inline(never)]
    pub fn invert(&mut self, n: usize, block: &mut [T], row: usize) {
        let (pivot, inverse) = self.pivot[..2 * n * n].split_at_mut(n * n);
        each_entry(n, |i, j| pivot[i * n + j] = block[j * n + i]);
        if !self.inverter.invert::<0>(n, pivot, inverse) {
            self.singular = Some(self.singular.map_or(row, |other| other.min(row)));
        }
        each_entry(n, |i, j| block[j * n + i] = inverse[i * n + j]);
    }
}

impl<T: Real> Factors<T> {
    /// Factors the rows at `positions`, from the matrix's stored `values`. It leaves U⁺ and R to be
    /// [`scale`](Self::scale)d, which needs the pivots of later rows.
    ///
    /// # Safety
    /// The rows that these depend on are done, and no other thread touches these.
    #[inline(always)]
    pub unsafe fn eliminate<S: Simd, const N: usize>(
        &self,
        simd: S,
        elimination: &Elimination,
        values: &[T],
        positions: Range<usize>,
        work: &mut Workspace<T>,
    ) {
        let n = size::<N>(self.block_size);
        let (pattern, area, last) = (elimination.pattern(), n * n, self.order.len() - 1);
        let (all_lower, all_upper) = (self.lower.view(), self.upper.view());
        let spare = Padded { n, start: work.padded.start() };
        let w = |place: usize| spare.offset(1 + place);
        // The rows from here on have pivots that are not yet inverted.
        let mut waiting = positions.start;
        for position in positions.clone() {
            let i = self.start_row(area, elimination, values, position);
            let (own, first) = (position as u32, pattern.row(i).start);
            let a = |place: usize| values.as_ptr().wrapping_add((first + place) * area);
            // SAFETY: the rows exist, and the workspace holds the longest. This thread alone writes
            // row i, and reads only finished rows besides.
            unsafe {
                let (lower, upper) = (all_lower.row(n, position), all_upper.row(n, last - position));
                self.prefetch_pivot_rows(n, position);
                // There are more streams than the processor follows by itself.
                prefetch(lower.columns.as_ptr().wrapping_add(64));
                prefetch(upper.columns.as_ptr().wrapping_sub(64));
                if position - waiting == 4 || lower.columns.iter().any(|&k| k as usize >= waiting) {
                    self.invert_pivots::<S, N>(simd, waiting..position, work);
                    waiting = position;
                }
                if let Some(mirrors) =
                    self.mirrors(position, lower.columns.len()).filter(|_| (1..=LARGEST_PLAIN).contains(&N))
                {
                    self.eliminate_plain::<S, N>(simd, a(0), position, mirrors);
                    continue;
                }
                let (left, places, updates) = (lower.columns.len(), &mut work.places[..], &mut work.updates);
                (0..).zip(lower.columns).for_each(|(place, &k)| places[k as usize] = [own + 1, place]);
                places[position] = [own + 1, left as u32];
                (left as u32 + 1..)
                    .zip(upper.columns)
                    .for_each(|(place, &j)| places[j as usize] = [own + 1, place]);
                for place in 0..left + 1 + upper.columns.len() {
                    w(place).read_row_major(simd, a(place));
                }

                for (place, &k) in lower.columns.iter().enumerate() {
                    each_quad!(n, |j, top| spare.set::<S>(
                        j,
                        top,
                        w(place).times(simd, self.pivot(n, k as usize), j, top)
                    ));
                    spare.write(simd, lower.block(place));
                    let row_k = all_upper.row(n, last - k as usize);
                    if row_k.columns.len() > LONG_ROW {
                        let start = elimination.upper(self.order.at(k as usize)).start;
                        for (kj, ij) in elimination.updates(i, first + place) {
                            w(ij - first).subtract(simd, spare, row_k.block(kj - start));
                        }
                        continue;
                    }
                    // Fill outside the pattern is dropped. Listing the rest first takes no branches.
                    let mut count = 0;
                    for (kj, &column) in (0..).zip(row_k.columns) {
                        let [row, target] = places[column as usize];
                        updates[count % (LONG_ROW + 1)] = [kj, target];
                        count += usize::from(row == own + 1);
                    }
                    for &[kj, target] in &updates[..count] {
                        w(target as usize).subtract(simd, spare, row_k.block(kj as usize));
                    }
                }

                for k in 0..upper.columns.len() {
                    w(left + 1 + k).write(simd, upper.block(k));
                }

                if let Some(remainder) = &self.remainder {
                    let remainder = remainder.view().row(n, position);
                    prefetch(remainder.columns.as_ptr().wrapping_add(64));
                    for (k, &column) in remainder.columns.iter().enumerate() {
                        let place = places[column as usize][1] as usize;
                        spare.read_row_major(simd, a(place));
                        if place != left {
                            each_quad!(n, |j, top| spare.set::<S>(
                                j,
                                top,
                                load(simd, spare.quad(j, top)) - load(simd, w(place).quad(j, top))
                            ));
                        }
                        spare.write(simd, remainder.block(k));
                    }
                }

                w(left).write(simd, self.pivot(n, position));
            }
        }
        // SAFETY: the caller's promise.
        unsafe { self.invert_pivots::<S, N>(simd, waiting..positions.end, work) };
    }

    /// The matrix's row at `position`. It asks for later ones, since the schedule jumps about in the matrix.
    #[inline(always)]
    pub fn start_row(&self, area: usize, elimination: &Elimination, values: &[T], position: usize) -> usize {
        let (pattern, distance) = (elimination.pattern(), (32 / area).clamp(2, 16));
        let row = |ahead: usize| self.order.at((position + ahead).min(self.order.len() - 1));
        prefetch(&raw const pattern.row_offsets()[row(2 * distance + 4)]);
        let ahead = pattern.row(row(distance + 1));
        for k in (ahead.start * area..ahead.end * area + 64 / size_of::<T>() - 1).step_by(64 / size_of::<T>())
        {
            prefetch(values.as_ptr().wrapping_add(k));
        }
        row(0)
    }

    /// Asks for what a row soon after `position` needs of the rows that are far before it, as in the last tile.
    #[inline(always)]
    fn prefetch_pivot_rows(&self, n: usize, position: usize) {
        let (last, soon) = (self.order.len() - 1, (position + 3).min(self.order.len() - 1));
        for &k in self
            .lower
            .run(n, soon..soon + 1)
            .columns
            .iter()
            .filter(|&&k| (position - (k as usize).min(position)) * n * n > RECENT_VALUES)
        {
            let row_k = self.upper.run(n, last - k as usize..last - k as usize + 1);
            prefetch(row_k.columns.as_ptr());
            (0..2).for_each(|line| prefetch(self.pivot(n, k as usize).wrapping_byte_add(64 * line)));
            (0..4).for_each(|line| prefetch(row_k.blocks.wrapping_byte_add(64 * line)));
        }
    }

    /// A row of small blocks in which only the diagonal changes, from its blocks at `a`, in registers.
    ///
    /// # Safety
    /// As for [`eliminate`](Self::eliminate).
    #[inline(always)]
    unsafe fn eliminate_plain<S: Simd, const N: usize>(
        &self,
        simd: S,
        a: *const T,
        position: usize,
        mirrors: &[u8],
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            let block = |place: usize| a.add(place * N * N);
            let transpose = |place, to: *const T| {
                each_entry(N, |i, j| *to.add(j * N + i).cast_mut() = *block(place).add(i * N + j))
            };

            let (lower, all_upper) = (self.lower.view().row(N, position), self.upper.view());
            let mut pivot = Columns::<S, T, N>::from_row_major(simd, block(mirrors.len()));
            for (place, (&k, &mirror)) in lower.columns.iter().zip(mirrors).enumerate() {
                let multiplier = Columns::<S, T, N>::from_row_major(simd, block(place))
                    .times(simd, self.pivot(N, k as usize));
                multiplier.write(lower.block(place));
                let row_k = all_upper.row(N, self.order.len() - 1 - k as usize);
                let update = multiplier.times(simd, row_k.block(mirror.into()));
                for j in 0..N {
                    pivot.0[j] -= update.0[j];
                }
            }
            pivot.write(self.pivot(N, position));
            let upper = all_upper.row(N, self.order.len() - 1 - position);
            (0..upper.columns.len()).for_each(|k| transpose(mirrors.len() + 1 + k, upper.block(k)));
            self.remainder
                .iter()
                .for_each(|rest| transpose(mirrors.len(), rest.view().row(N, position).block(0)));
        }
    }

    /// Inverts up to four pivots in place: small ones together, each in a SIMD lane.
    ///
    /// # Safety
    /// No other thread touches these rows.
    #[inline(always)]
    unsafe fn invert_pivots<S: Simd, const N: usize>(
        &self,
        simd: S,
        positions: Range<usize>,
        work: &mut Workspace<T>,
    ) {
        let n = size::<N>(self.block_size);
        if positions.is_empty() {
            return;
        }
        let pivot = |lane: usize| self.pivot(n, (positions.start + lane).min(positions.end - 1));
        let pivots = [pivot(0), pivot(1), pivot(2), pivot(3)];
        let mut regular = 0;
        if n <= LARGEST_INTERLEAVED {
            // SAFETY: the caller's promise.
            regular = work.inversion.run::<S, N>(
                simd,
                n,
                #[inline(always)]
                |i, j| unsafe { gather(simd, pivots.map(<*mut T>::cast_const), j * n + i) },
                #[inline(always)]
                |i, j, inverse, regular| {
                    for lane in 0..4 {
                        if regular >> lane & 1 == 1 {
                            // SAFETY: as above.
                            unsafe { *pivots[lane].add(j * n + i) = inverse[lane] };
                        }
                    }
                },
            );
        }
        for (lane, position) in positions.enumerate().filter(|(lane, _)| regular >> lane & 1 == 0) {
            // SAFETY: the caller's promise.
            work.invert(
                n,
                unsafe { std::slice::from_raw_parts_mut(pivots[lane], n * n) },
                self.order.at(position),
            );
        }
    }

    /// Multiplies each block of some `rows` by the inverse pivot of its column.
    ///
    /// # Safety
    /// All rows are eliminated, and no other thread touches these.
    #[inline(always)]
    pub unsafe fn scale<S: Simd, const N: usize>(
        &self,
        simd: S,
        rows: &Rows<T>,
        range: Range<usize>,
        work: &mut Workspace<T>,
    ) {
        let n = size::<N>(self.block_size);
        let (blocks, copy) = (rows.run(n, range), Padded { n, start: work.padded.start() });
        for (k, &column) in blocks.columns.iter().enumerate() {
            let (block, inverse) = (blocks.block(k).cast_mut(), self.pivot(n, column as usize));
            // SAFETY: the caller's promise.
            unsafe {
                if N == 1 {
                    *block *= *inverse;
                    continue;
                }
                prefetch_ahead(block, n * n);
                if (1..=LARGEST_PLAIN).contains(&N) {
                    Columns::<S, T, N>::read(simd, block).times(simd, inverse).write(block);
                    continue;
                }
                copy.read(simd, block);
                each_quad!(n, |j, top| store_part::<S, T>(
                    copy.times(simd, inverse, j, top),
                    n,
                    top,
                    block.add(j * n)
                ));
            }
        }
    }
}
