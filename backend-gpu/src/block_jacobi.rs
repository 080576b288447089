//! The host side of `block_jacobi.cu`.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use ceed_core::backend::{Buffer, DiagonalBlocks, Mode, Object, Operands};
use ceed_core::{Result, Scalar};

use crate::Gpu;
use crate::jit::{Program, Source};
use crate::launch::Call;
use crate::memory::{Array, Lowest};

const THREADS: usize = 256;
/// The most values of a group.
const CHUNK: usize = 2048;
/// The most rows of a group.
const ROWS: usize = 768;
/// `SCRATCH_PER_ROW` in `dense.cu`.
const SCRATCH_PER_ROW: usize = 4;

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Group {
    first_value: u64,
    first_block: u32,
    first_row: u32,
}

pub struct BlockJacobi<T> {
    blocks: Arc<DiagonalBlocks>,
    invert: Program,
    /// Forward, then transposed.
    multiply: [Program; 2],
    groups: Array<Group>,
    places: Array<u32>,
    inverses: Array<T>,
    /// The matrix's row offsets and columns.
    pattern: Option<[Array<u32>; 2]>,
    scratch: Array<T>,
    singular: Lowest,
    gpu: Arc<Gpu>,
}

impl<T: Scalar> BlockJacobi<T> {
    pub fn new(gpu: &Arc<Gpu>, blocks: &Arc<DiagonalBlocks>) -> Result<Self> {
        let largest = blocks.largest();
        // The kernels are compiled for the size of every block, or for 0 if they differ.
        let size = if largest <= 16 && largest * blocks.count() == blocks.row_count() { largest } else { 0 };
        let (small, large) =
            ((0..blocks.count()).any(|k| blocks.rows(k).len() <= 4), largest * largest > CHUNK);
        let inverses = Array::zeros(gpu, blocks.value_count())?;
        let (groups, places) = groups(blocks);
        let pattern = blocks.pattern().map(|pattern| -> Result<_> {
            Ok([Array::copy_of(gpu, pattern.row_offsets())?, Array::copy_of(gpu, pattern.columns())?])
        });
        Ok(Self {
            blocks: blocks.clone(),
            invert: source::<T>("invert_blocks", size)
                .define("INVERT", 1)
                .define("SMALL", small)
                .define("LARGE", large)
                .request(gpu),
            multiply: [false, true].map(|transposed| {
                source::<T>("multiply_blocks", size).define("TRANSPOSED", transposed).request(gpu)
            }),
            groups: Array::copy_of(gpu, &groups)?,
            places: Array::copy_of(gpu, if size == 0 { &places } else { &[] })?,
            inverses,
            pattern: pattern.transpose()?,
            scratch: Array::zeros(gpu, if large { SCRATCH_PER_ROW * blocks.row_count() } else { 0 })?,
            singular: Lowest::new(gpu)?,
            gpu: gpu.clone(),
        })
    }

    /// A call with the arguments that both kernels begin with.
    fn call(&self, kernel: Program) -> Call<'_> {
        let count = self.groups.len() - 1;
        kernel.call(count).count(count).array(&self.groups).array(&self.places).array(&self.inverses)
    }
}

fn source<T: Scalar>(name: &'static str, size: usize) -> Source {
    Source::new::<T>(name, THREADS, &[include_str!("dense.cu"), include_str!("block_jacobi.cu")])
        .define("CHUNK", CHUNK)
        .define("ROWS", ROWS)
        .define("LARGEST", CHUNK.isqrt())
        .define("SIZE", size)
}

/// Cuts the blocks into groups, and packs each block's place in its group.
fn groups(blocks: &DiagonalBlocks) -> (Vec<Group>, Vec<u32>) {
    let (mut groups, mut places) = (Vec::new(), Vec::with_capacity(blocks.count()));
    let (mut group, mut next) = (Group::default(), Group::default());
    for size in (0..blocks.count()).map(|k| blocks.rows(k).len()) {
        let used = |group: Group| {
            ((next.first_value - group.first_value) as usize, (next.first_row - group.first_row) as usize)
        };
        let (values, rows) = used(group);
        if groups.is_empty() || values + size * size > CHUNK || rows + size > ROWS {
            group = next;
            groups.push(group);
        }
        let (values, rows) = used(group);
        places.push((values | rows << 12 | size.min(0xff) << 24) as u32);
        next.first_value += (size * size) as u64;
        next.first_block += 1;
        next.first_row += size as u32;
    }
    groups.push(next);
    (groups, places)
}

impl<T: Scalar> Object<T> for BlockJacobi<T> {
    unsafe fn refresh(&mut self, values: &dyn Buffer<T>) -> Result<()> {
        let [row_offsets, columns] = [0, 1].map(|k| self.pattern.as_ref().map(|pattern| &pattern[k]));
        let matrix_block_size = self.blocks.pattern().map_or(0, |pattern| pattern.block_size());
        let call = self
            .call(self.invert)
            .buffer(values)
            .optional(row_offsets)
            .optional(columns)
            .count(matrix_block_size);
        // SAFETY: these are the fields of `Arguments`, and the caller vouches for the values.
        unsafe { self.gpu.submit([call.array(&self.scratch).array(self.singular.array())])? };
        self.singular.take()?.map_or(Ok(()), |block| Err(self.blocks.singular(block)))
    }

    unsafe fn apply(&self, mode: Mode, operands: Operands<'_, '_, T>) -> Result<()> {
        if mode == Mode::Blocks {
            return self.inverses.copy_to(Array::of(operands.outputs[0]));
        }
        let kernel = self.multiply[usize::from(mode == Mode::Transposed)];
        // SAFETY: these are the fields of `Arguments`, and the caller vouches for the operands.
        unsafe { self.gpu.submit([self.call(kernel).buffer(operands.inputs[0]).buffer(operands.outputs[0])]) }
    }
}
