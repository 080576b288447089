//! Jacobi sweeps: on [`Slices`] for a scalar matrix, and on the matrix's own values for blocks.

use std::sync::atomic::{AtomicBool, Ordering};

use ceed_core::backend::{Buffer, Mode, Object, Operands};
use ceed_core::{BlockPattern, Result};

use super::Cpu;
use super::matrix::{PIECE, Product, multiply_at_edge};
use super::simd::{Real, by_size, dispatch};
use super::slices::{LANES, Slices};
use crate::buffer::{entries, entries_mut};
use crate::relaxation::{Finish, scales};

pub struct Relaxation {
    product: Product,
    slices: Option<Slices>,
    /// Whether the current values lose too much in the slices.
    exact: AtomicBool,
}

impl Relaxation {
    pub fn new(cpu: Cpu, pattern: &BlockPattern) -> Result<Self> {
        let slices = if pattern.block_size() == 1 { Slices::new(&cpu.meter, pattern)? } else { None };
        Ok(Self { product: Product::new(cpu, pattern), slices, exact: false.into() })
    }
}

impl<T: Real> Object<T> for Relaxation {
    unsafe fn refresh(&mut self, values: &dyn Buffer<T>) -> Result<()> {
        let (Product { cpu, pattern, .. }, values) = (&self.product, entries(values));
        *self.exact.get_mut() = false;
        if let Some(slices) = &self.slices {
            cpu.pool.for_ranges(slices.len(), size_of_val(values), |own| {
                // SAFETY: the ranges are disjoint.
                self.exact.fetch_or(!unsafe { slices.refresh(pattern, values, own) }, Ordering::Relaxed);
            });
        }
        Ok(())
    }

    unsafe fn apply(&self, mode: Mode, operands: Operands<'_, '_, T>) -> Result<()> {
        let (Product { cpu, pattern, .. }, values) = (&self.product, entries(operands.inputs[0]));
        if mode == Mode::Scale {
            let weights = operands.inputs.get(1).map(|&weights| entries(weights));
            let job = |first, output: &mut [T]| {
                by_size!(pattern.block_size(), |N| scales::<T, N>(pattern, values, weights, first, output))
            };
            cpu.pool.for_chunks(
                entries_mut(operands.outputs[0]),
                pattern.block_size(),
                size_of_val(values),
                job,
            );
            return Ok(());
        }
        let finish = Finish::new(mode, &operands);
        let Some(slices) = self.slices.as_ref().filter(|_| !self.exact.load(Ordering::Relaxed)) else {
            // SAFETY: the caller's promise.
            unsafe { self.product.run(operands, Some(finish)) };
            return Ok(());
        };
        let x = entries(operands.inputs[1]);
        let (sliced, rest) = entries_mut(operands.outputs[0]).split_at_mut(slices.len() * LANES);
        cpu.pool.for_chunks(sliced, LANES, size_of_val(values), |first, y| {
            dispatch!(cpu.level, simd => for (row, y) in (first * LANES..).step_by(PIECE).zip(y.chunks_mut(PIECE)) {
                // SAFETY: the caller's promise.
                unsafe { slices.multiply(simd, row / LANES, x, y.as_chunks_mut().0) };
                finish.apply(row, y);
            })
        });
        for (row, y) in (sliced.len()..).zip(rest.chunks_mut(1)) {
            multiply_at_edge(&values[pattern.row(row)], &pattern.columns()[pattern.row(row)], x, y);
            finish.apply(row, y);
        }
        Ok(())
    }
}
