//! The host side of `assembly.cu` and `product.cu`.

use std::sync::Arc;

use ceed_core::backend::{Assembly, Mode, Object, Operands};
use ceed_core::{BlockPattern, Result, Scalar};

use crate::Gpu;
use crate::jit::{Program, Source};
use crate::memory::Array;

const THREADS: usize = 256;
const PRODUCT_THREADS: usize = 128;
/// The most values of a group of rows.
const CHUNK: usize = 8 * PRODUCT_THREADS;

pub struct Summation {
    kernel: Program,
    offsets: Array<u32>,
    sources: Array<u32>,
    gpu: Arc<Gpu>,
}

impl Summation {
    pub fn new<T: Scalar>(gpu: &Arc<Gpu>, assembly: &Assembly) -> Result<Self> {
        let source = Source::new::<T>("assemble", THREADS, &[include_str!("assembly.cu")]);
        Ok(Self {
            kernel: source.define("WIDTH", assembly.width()).request(gpu),
            offsets: Array::copy_of(gpu, assembly.offsets())?,
            sources: Array::copy_of(gpu, assembly.sources())?,
            gpu: gpu.clone(),
        })
    }
}

impl<T: Scalar> Object<T> for Summation {
    unsafe fn apply(&self, _: Mode, operands: Operands<'_, '_, T>) -> Result<()> {
        let length = operands.outputs[0].length();
        let call = self
            .kernel
            .call(length.div_ceil(THREADS))
            .count(length)
            .array(&self.offsets)
            .array(&self.sources);
        // SAFETY: these are the fields of `Arguments`, and the caller vouches for the operands.
        unsafe { self.gpu.submit([call.buffer(operands.inputs[0]).buffer(operands.outputs[0])]) }
    }
}

/// A pattern as `product.cu` reads it.
struct Rows {
    /// The first block row and the first block of each group, and the ends of the last.
    groups: Array<[u32; 2]>,
    row_offsets: Array<u32>,
    columns: Array<u32>,
    gpu: Arc<Gpu>,
}

impl Rows {
    fn new(gpu: &Arc<Gpu>, pattern: &BlockPattern) -> Result<Self> {
        Ok(Self {
            groups: Array::copy_of(gpu, &groups(pattern))?,
            row_offsets: Array::copy_of(gpu, pattern.row_offsets())?,
            columns: Array::copy_of(gpu, pattern.columns())?,
            gpu: gpu.clone(),
        })
    }

    /// # Safety
    /// The operands are those that the kernel's `RESULT` needs.
    unsafe fn run<T: Scalar>(&self, kernel: Program, operands: Operands<'_, '_, T>) -> Result<()> {
        let count = self.groups.len() - 1;
        let call =
            kernel.call(count).count(count).array(&self.groups).array(&self.row_offsets).array(&self.columns);
        let call =
            (0..4).fold(call, |call, k| call.optional(operands.inputs.get(k).map(|&input| Array::of(input))));
        // SAFETY: these are the fields of `Arguments`, and the caller vouches for the operands.
        unsafe { self.gpu.submit([call.real(operands.arguments[0]).buffer(operands.outputs[0])]) }
    }
}

fn request<T: Scalar>(gpu: &Gpu, pattern: &BlockPattern, result: &str) -> Program {
    let source = Source::new::<T>("product", PRODUCT_THREADS, &[include_str!("product.cu")]);
    source.define("B", pattern.block_size()).define("CHUNK", CHUNK).define("RESULT", result).request(gpu)
}

/// Cuts the block rows into groups of at most [`CHUNK`] values and rows, or of one block row.
fn groups(pattern: &BlockPattern) -> Vec<[u32; 2]> {
    let (offsets, size) = (pattern.row_offsets(), pattern.block_size());
    let (mut groups, mut row) = (vec![[0, 0]], 0);
    while row < pattern.block_rows() {
        let ends = offsets[row + 1..].iter().take(CHUNK / size);
        row += ends.take_while(|&&end| (end - offsets[row]) as usize * size * size <= CHUNK).count().max(1);
        groups.push([row as u32, offsets[row]]);
    }
    groups
}

pub struct Product {
    kernel: Program,
    rows: Rows,
}

impl Product {
    pub fn new<T: Scalar>(gpu: &Arc<Gpu>, pattern: &BlockPattern) -> Result<Self> {
        Ok(Self { kernel: request::<T>(gpu, pattern, "PRODUCT"), rows: Rows::new(gpu, pattern)? })
    }
}

impl<T: Scalar> Object<T> for Product {
    unsafe fn apply(&self, _: Mode, operands: Operands<'_, '_, T>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.rows.run(self.kernel, operands) }
    }
}

pub struct Relaxation {
    sweep: Program,
    residual: Program,
    scales: Program,
    rows: Rows,
}

impl Relaxation {
    pub fn new<T: Scalar>(gpu: &Arc<Gpu>, pattern: &BlockPattern) -> Result<Self> {
        let [sweep, residual, scales] =
            ["SWEEP", "RESIDUAL", "SCALES"].map(|result| request::<T>(gpu, pattern, result));
        Ok(Self { sweep, residual, scales, rows: Rows::new(gpu, pattern)? })
    }
}

impl<T: Scalar> Object<T> for Relaxation {
    unsafe fn apply(&self, mode: Mode, operands: Operands<'_, '_, T>) -> Result<()> {
        let kernel = match mode {
            Mode::Scale => self.scales,
            Mode::Residual => self.residual,
            _ => self.sweep,
        };
        // SAFETY: the caller's promise.
        unsafe { self.rows.run(kernel, operands) }
    }
}
