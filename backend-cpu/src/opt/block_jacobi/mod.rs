//! Block Jacobi, with four blocks of one size at a time in the SIMD lanes.

mod batches;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use batches::{Batch, SCATTERED};
use ceed_core::Result;
use ceed_core::backend::{Buffer, DiagonalBlocks, Mode, Object, Operands};
use fearless_simd::prelude::*;

use super::Cpu;
use super::cells::{add_rows, dot};
use super::inversion::{Inversion, LARGEST_INTERLEAVED};
use super::simd::{Real, by_size, dispatch, gather, load, prefetch, prefetch_ahead, splat};
use crate::array::Array;
use crate::buffer::{entries, entries_mut};
use crate::dense::{Inverter, extract, size};
use crate::pool::Shared;

pub struct BlockJacobi<T> {
    cpu: Cpu,
    blocks: Arc<DiagonalBlocks>,
    batches: Vec<Batch>,
    line_starts: Array<usize>,
    /// Row-major, by batch.
    inverses: Array<T>,
}

impl<T: Real> BlockJacobi<T> {
    pub fn new(cpu: Cpu, blocks: &Arc<DiagonalBlocks>) -> Result<Self> {
        let (batches, len) = batches::batches(blocks);
        let (inverses, line_starts) =
            (Array::zeros(&cpu.meter, len)?, batches::line_starts(&cpu.meter, blocks)?);
        Ok(Self { cpu, blocks: blocks.clone(), batches, line_starts, inverses })
    }

    /// Gives each thread batches with about as many values.
    fn share_out(&self, job: impl Fn(&[Batch]) + Sync) {
        let first = |value| self.batches.partition_point(|batch| batch.start < value);
        self.cpu.pool.for_ranges(self.inverses.len(), size_of_val(&*self.inverses), |own| {
            job(&self.batches[first(own.start)..first(own.end)])
        });
    }

    fn block_at(&self, first_row: usize) -> usize {
        self.blocks.row_starts().partition_point(|&start| (start as usize) < first_row)
    }

    /// Copies the block of these rows out of the values, row-major.
    fn read_block(&self, values: &[T], rows: Range<usize>, block: &mut [T]) {
        let (n, start) = (rows.len(), self.line_starts[rows.start]);
        match self.blocks.pattern() {
            Some(pattern) => extract(pattern, values, rows, block),
            None => block[..n * n].copy_from_slice(&values[start..][..n * n]),
        }
    }

    /// Inverts a batch, and tells which of its blocks are singular or not finite.
    #[inline(always)]
    fn invert_four<S: Simd, const N: usize>(
        &self,
        simd: S,
        batch: &Batch,
        values: &[T],
        work: &mut Inversion<T>,
        spare: &mut [T],
        inverses: &mut [T],
    ) -> u64 {
        let n = size::<N>(batch.size as usize);
        let starts = |lane: usize| &self.line_starts[batch.first_rows[lane] as usize..][..n];
        let lines = [starts(0), starts(1), starts(2), starts(3)];
        let scattered = lines
            .iter()
            .fold(false, |any, line| line.iter().fold(any, |any, &start| any | (start == SCATTERED)));
        if scattered {
            for (first, block) in
                batch.first_rows.into_iter().map(|first| first as usize).zip(spare.chunks_mut(n * n))
            {
                self.read_block(values, first..first + n, block);
            }
        }
        let line = |lane: usize, i: usize| match scattered {
            true => spare.as_ptr().wrapping_add((lane * n + i) * n),
            false => values.as_ptr().wrapping_add(lines[lane][i]),
        };
        let inverses = &mut inverses.as_chunks_mut().0[..n * n];
        !work.run::<S, N>(
            simd,
            n,
            #[inline(always)]
            // SAFETY: each line has `n` values.
            |i, j| unsafe { gather(simd, [line(0, i), line(1, i), line(2, i), line(3, i)], j) },
            #[inline(always)]
            |i, j, entry, _| inverses[i * n + j] = entry.to_array(),
        ) & 0b1111
    }

    /// Returns the first row of the first singular block.
    ///
    /// # Safety
    /// No other thread touches the inverses of these batches.
    #[inline(always)]
    unsafe fn invert<S: Simd>(&self, simd: S, batches: &[Batch], values: &[T]) -> Option<usize> {
        let largest = batches.iter().map(|batch| batch.size as usize).max()?;
        let small = largest.min(LARGEST_INTERLEAVED);
        let mut work = Inversion::new(largest);
        let (mut inverter, mut spare) =
            (Inverter::new(largest), vec![T::zero(); (4 * small * small).max(2 * largest * largest)]);
        let mut singular = None;
        for (k, batch) in batches.iter().enumerate() {
            let (n, lanes) = (batch.size as usize, batch.lanes());
            // The blocks of a matrix are too far apart for the processor to see where the next one is.
            if let Some(ahead) = batches.get(k + (16 >> n.ilog2()).max(1)).filter(|ahead| ahead.lanes() == 4)
            {
                let size = ahead.size as usize;
                for first in ahead.first_rows {
                    for &line in &self.line_starts[first as usize..][..size] {
                        prefetch(values.as_ptr().wrapping_add(line));
                        prefetch(values.as_ptr().wrapping_add(line).wrapping_add(size - 1));
                    }
                }
            }
            // SAFETY: the caller's promise.
            let inverses =
                unsafe { Shared::new(self.inverses.start()).slice(batch.start..batch.start + lanes * n * n) };
            let failed = if lanes == 1 {
                1
            } else {
                by_size!(n, |N| self
                    .invert_four::<S, N>(simd, batch, values, &mut work, &mut spare, inverses))
            };
            if failed == 0 {
                continue;
            }
            for lane in (0..lanes).filter(|lane| failed >> lane & 1 == 1) {
                let (first, (block, inverse)) = (batch.first_rows[lane] as usize, spare.split_at_mut(n * n));
                self.read_block(values, first..first + n, block);
                if !inverter.invert::<0>(n, block, inverse) {
                    singular = Some(singular.map_or(first, |other: usize| other.min(first)));
                }
                inverses[lane..].iter_mut().step_by(lanes).zip(inverse).for_each(|(to, from)| *to = *from);
            }
        }
        singular
    }

    /// # Safety
    /// `r` and `z` have the batch's rows, and no other thread touches those of `z`.
    #[inline(always)]
    unsafe fn multiply_four<S: Simd, const N: usize>(
        &self,
        simd: S,
        batch: &Batch,
        transposed: bool,
        r: *const T,
        z: *mut T,
        x: &mut [T::Quad<S>],
    ) {
        let (n, inverses) = (size::<N>(batch.size as usize), self.inverses.start().wrapping_add(batch.start));
        let (rows, (down, across)) =
            (batch.first_rows.map(|first| first as usize), if transposed { (4, 4 * n) } else { (4 * n, 4) });
        let mut local = [splat(simd, T::zero()); N];
        let x = if N == 0 { &mut x[..n] } else { &mut local[..] };
        // SAFETY: the caller's promise.
        unsafe {
            for (j, entry) in x.iter_mut().enumerate() {
                *entry = gather(simd, rows.map(|first| r.add(first)), j);
            }
            // Two rows at a time, so that neither sum waits for itself.
            for i in (0..n).step_by(2) {
                let pair = [i, (i + 1).min(n - 1)];
                let mut sums = [splat(simd, T::neg_zero()); 2];
                for (j, &x) in x.iter().enumerate() {
                    prefetch_ahead(inverses.add(4 * (i * n + 2 * j)), 1);
                    for k in 0..2 {
                        sums[k] = load(simd, inverses.add(pair[k] * down + j * across)).mul_add(x, sums[k]);
                    }
                }
                for (k, sum) in sums.iter().enumerate().take(n - i) {
                    (0..4).for_each(|lane| *z.add(rows[lane] + i + k) = sum[lane]);
                }
            }
        }
    }

    /// Writes the inverses row-major and back to back.
    fn export(&self, blocks: &mut [T]) {
        let mut starts = vec![0; self.blocks.row_count()];
        (0..self.blocks.count()).map(|k| self.blocks.rows(k)).fold(0, |start, rows| {
            starts[rows.start] = start;
            start + rows.len().pow(2)
        });
        for batch in &self.batches {
            for (lane, &first) in batch.first_rows[..batch.lanes()].iter().enumerate() {
                let block = &mut blocks[starts[first as usize]..][..(batch.size as usize).pow(2)];
                block
                    .iter_mut()
                    .zip(self.inverses[batch.start + lane..].iter().step_by(batch.lanes()))
                    .for_each(|(to, from)| *to = *from);
            }
        }
    }
}

impl<T: Real> Object<T> for BlockJacobi<T> {
    unsafe fn refresh(&mut self, values: &dyn Buffer<T>) -> Result<()> {
        let (values, singular) = (entries(values), AtomicUsize::new(usize::MAX));
        self.share_out(|batches| {
            // SAFETY: the threads' batches are disjoint, and `self` is borrowed exclusively.
            let first = dispatch!(self.cpu.level, simd => unsafe { self.invert(simd, batches, values) });
            singular.fetch_min(first.unwrap_or(usize::MAX), Ordering::Relaxed);
        });
        match singular.into_inner() {
            usize::MAX => Ok(()),
            first_row => Err(self.blocks.singular(self.block_at(first_row))),
        }
    }

    unsafe fn apply(&self, mode: Mode, operands: Operands<'_, '_, T>) -> Result<()> {
        let z = entries_mut(operands.outputs[0]);
        if mode == Mode::Blocks {
            self.export(z);
            return Ok(());
        }
        let (r, z, transposed) =
            (entries(operands.inputs[0]), Shared::new(z.as_mut_ptr()), mode.is_transposed());
        self.share_out(|batches| {
            dispatch!(self.cpu.level, simd => {
                let mut x = [splat(simd, T::zero()); LARGEST_INTERLEAVED];
                for batch in batches {
                    let (n, first) = (batch.size as usize, batch.first_rows[0] as usize);
                    if batch.lanes() == 4 {
                        // SAFETY: the vectors have all rows, and the threads' batches are disjoint.
                        by_size!(n, small, |N| unsafe { self.multiply_four::<_, N>(simd, batch, transposed, r.as_ptr(), z.get(), &mut x) });
                        continue;
                    }
                    // SAFETY: as above.
                    let (inverse, r, z) = (&self.inverses[batch.start..], &r[first..][..n], unsafe { z.slice(first..first + n) });
                    z.fill(T::zero());
                    for (i, row) in inverse.chunks(n).take(n).enumerate() {
                        if transposed { add_rows(simd, row, 1, |_| r[i], z) } else { z[i] = dot(simd, row, r) }
                    }
                }
            });
        });
        Ok(())
    }
}
