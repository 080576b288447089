//! The host side of `assembly.cu` and `product.cu`.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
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

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Group {
    first_row: u32,
    rows: u32,
    first_block: u32,
    blocks: u32,
}

/// A pattern as `product.cu` reads it.
struct Rows<T> {
    groups: Array<Group>,
    partials: Array<T>,
    tickets: Array<u32>,
    row_offsets: Array<u32>,
    columns: Array<u32>,
    gpu: Arc<Gpu>,
}

impl<T: Scalar> Rows<T> {
    fn new(gpu: &Arc<Gpu>, pattern: &BlockPattern) -> Result<Self> {
        let [sharing, others] = groups(pattern);
        Ok(Self {
            partials: Array::zeros(gpu, sharing.len() * pattern.block_size())?,
            tickets: Array::zeros(gpu, sharing.len())?,
            groups: Array::copy_of(gpu, &[sharing, others].concat())?,
            row_offsets: Array::copy_of(gpu, pattern.row_offsets())?,
            columns: Array::copy_of(gpu, pattern.columns())?,
            gpu: gpu.clone(),
        })
    }

    /// # Safety
    /// The operands are those that the kernel's `RESULT` needs.
    unsafe fn run(&self, kernel: Program, operands: Operands<'_, '_, T>) -> Result<()> {
        let count = self.groups.len();
        let call =
            kernel.call(count).count(count).array(&self.groups).array(&self.partials).array(&self.tickets);
        let call = call.array(&self.row_offsets).array(&self.columns);
        let call =
            (0..4).fold(call, |call, k| call.optional(operands.inputs.get(k).map(|&input| Array::of(input))));
        // SAFETY: these are the fields of `Arguments`, and the caller vouches for the operands.
        unsafe { self.gpu.submit([call.real(operands.arguments[0]).buffer(operands.outputs[0])]) }
    }
}

fn request<T: Scalar>(gpu: &Gpu, pattern: &BlockPattern, result: &str) -> Program {
    let source = Source::new::<T>("product", PRODUCT_THREADS, &[include_str!("product.cu")]);
    source
        .define("B", pattern.block_size())
        .define("CHUNK", CHUNK)
        .define("SEGMENT", segment(pattern))
        .define("RESULT", result)
        .request(gpu)
}

/// The blocks of a long row that one thread block sums.
fn segment(pattern: &BlockPattern) -> usize {
    (2 * CHUNK / pattern.block_size().pow(2)).max(16)
}

/// The segments of the rows that have several. Then the other rows, in groups of at most [`CHUNK`] values and
/// rows, or as one segment.
fn groups(pattern: &BlockPattern) -> [Vec<Group>; 2] {
    let (offsets, size, segment) = (pattern.row_offsets(), pattern.block_size(), segment(pattern));
    // The rows of a group get equally many lanes, so one that is far longer than the rest stands alone.
    let usual = (4 * pattern.block_count() / pattern.block_rows().max(1)).max(64);
    let (mut groups, mut row) = ([Vec::new(), Vec::new()], 0);
    while row < pattern.block_rows() {
        let (own, first_row) = (pattern.row(row), row as u32);
        let fits = |&last: &usize| {
            (offsets[last + 1] as usize - own.start) * size * size <= CHUNK
                && (last == row || own.len().max(pattern.row(last).len()) <= usual)
        };
        let rows = (row..pattern.block_rows()).take((CHUNK / size).max(1)).take_while(fits).count();
        let group = |blocks: Range<usize>| Group {
            first_row,
            rows: rows as u32,
            first_block: blocks.start as u32,
            blocks: blocks.len() as u32,
        };
        match rows {
            0 => groups[usize::from(own.len() <= segment)]
                .extend(own.clone().step_by(segment).map(|first| group(first..own.end.min(first + segment)))),
            _ => groups[1].push(group(own.start..offsets[row + rows] as usize)),
        }
        row += rows.max(1);
    }
    groups
}

pub struct Product<T> {
    kernel: Program,
    rows: Rows<T>,
}

impl<T: Scalar> Product<T> {
    pub fn new(gpu: &Arc<Gpu>, pattern: &BlockPattern) -> Result<Self> {
        Ok(Self { kernel: request::<T>(gpu, pattern, "PRODUCT"), rows: Rows::new(gpu, pattern)? })
    }
}

impl<T: Scalar> Object<T> for Product<T> {
    unsafe fn apply(&self, _: Mode, operands: Operands<'_, '_, T>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.rows.run(self.kernel, operands) }
    }
}

pub struct Relaxation<T> {
    sweep: Program,
    residual: Program,
    scales: Program,
    rows: Rows<T>,
}

impl<T: Scalar> Relaxation<T> {
    pub fn new(gpu: &Arc<Gpu>, pattern: &BlockPattern) -> Result<Self> {
        let [sweep, residual, scales] =
            ["SWEEP", "RESIDUAL", "SCALES"].map(|result| request::<T>(gpu, pattern, result));
        Ok(Self { sweep, residual, scales, rows: Rows::new(gpu, pattern)? })
    }
}

impl<T: Scalar> Object<T> for Relaxation<T> {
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
