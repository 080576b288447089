//! The host side of `decoupling.cu`.

use std::sync::Arc;

use ceed_core::backend::{Buffer, Decoupling, Mode, Object, Operands};
use ceed_core::{Result, Scalar};

use crate::Gpu;
use crate::jit::{Program, Source};
use crate::memory::Array;

const THREADS: usize = 256;
/// About the blocks of a row.
const LANES: usize = 8;

pub struct Pressure<T> {
    /// By `STAGE`, each with the threads that it has work for.
    stages: Vec<(Program, usize)>,
    pressure: usize,
    row_offsets: Array<u32>,
    indices: Array<u32>,
    columns: Array<T>,
    gpu: Arc<Gpu>,
}

impl<T: Scalar> Pressure<T> {
    pub fn new(gpu: &Arc<Gpu>, decoupling: &Decoupling) -> Result<Self> {
        let pattern = decoupling.pattern();
        let (size, cells, kept) =
            (pattern.block_size(), pattern.block_rows(), pattern.block_count() * pattern.block_size());
        let stage = |(stage, threads)| {
            let source = Source::new::<T>("decouple", THREADS, &[include_str!("decoupling.cu")]);
            (source.define("B", size).define("LANES", LANES).define("STAGE", stage).request(gpu), threads)
        };
        let threads = [kept, cells, cells * LANES, cells, cells * size, cells];
        Ok(Self {
            stages: threads.into_iter().enumerate().map(stage).collect(),
            pressure: decoupling.pressure(),
            row_offsets: Array::copy_of(gpu, pattern.row_offsets())?,
            indices: Array::copy_of(gpu, pattern.columns())?,
            columns: Array::zeros(gpu, kept)?,
            gpu: gpu.clone(),
        })
    }

    /// # Safety
    /// The operands are those of the stage.
    unsafe fn run(&self, stage: usize, inputs: &[&dyn Buffer<T>], output: &Array<T>) -> Result<()> {
        let (kernel, threads) = self.stages[stage];
        let call = kernel.call(threads.div_ceil(THREADS)).count(threads).count(self.pressure);
        let call = call.array(&self.row_offsets).array(&self.indices).array(&self.columns);
        let call = (0..2).fold(call, |call, k| call.optional(inputs.get(k).map(|&input| Array::of(input))));
        // SAFETY: these are the fields of `Arguments`, and the caller vouches for the operands.
        unsafe { self.gpu.submit([call.array(output)]) }
    }
}

impl<T: Scalar> Object<T> for Pressure<T> {
    unsafe fn refresh(&mut self, values: &dyn Buffer<T>) -> Result<()> {
        // SAFETY: the caller vouches for the values, and the columns were made for them.
        unsafe { self.run(0, &[values], &self.columns) }
    }

    unsafe fn apply(&self, mode: Mode, operands: Operands<'_, '_, T>) -> Result<()> {
        let modes = [Mode::Scale, Mode::Blocks, Mode::Transposed, Mode::Residual];
        let stage = 1 + modes.into_iter().take_while(|&listed| listed != mode).count();
        // SAFETY: the caller's promise.
        unsafe { self.run(stage, operands.inputs, Array::of(operands.outputs[0])) }
    }
}
