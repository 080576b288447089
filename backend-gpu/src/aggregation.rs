//! The host side of `aggregation.cu`.

use std::sync::Arc;

use ceed_core::backend::{Aggregation, Mode, Object, Operands};
use ceed_core::{Result, Scalar};

use crate::Gpu;
use crate::jit::{Program, Source};
use crate::memory::Array;

const THREADS: usize = 256;

pub struct Transfer<T> {
    /// By `STAGE`.
    stages: [Stage; 3],
    /// These three are empty without a basis.
    basis: Array<T>,
    rows: Array<u32>,
    columns: Array<u32>,
    gpu: Arc<Gpu>,
}

struct Stage {
    kernel: Program,
    offsets: Array<u32>,
    sources: Array<u32>,
}

impl<T: Scalar> Transfer<T> {
    pub fn new(gpu: &Arc<Gpu>, aggregation: &Aggregation) -> Result<Self> {
        let (fine, basis) = (aggregation.fine(), aggregation.basis());
        let stage = |name: &str, offsets: &[u32], sources: &[u32]| -> Result<_> {
            let kernel = Source::new::<T>("transfer", THREADS, &[include_str!("aggregation.cu")])
                .define("B", fine.block_size())
                .define("K", aggregation.coarse().block_size())
                .define("BASIS", basis.is_some())
                .define("STAGE", name)
                .request(gpu);
            Ok(Stage {
                kernel,
                offsets: Array::copy_of(gpu, offsets)?,
                sources: Array::copy_of(gpu, sources)?,
            })
        };
        let (members, blocks) = (aggregation.members(), aggregation.blocks());
        let narrowed: Vec<T> = basis.unwrap_or_default().iter().map(|&value| T::narrow(value)).collect();
        let rows = basis.map(|_| fine.block_rows_of_blocks()).transpose()?;
        Ok(Self {
            stages: [
                stage("PROLONG", &[], aggregation.aggregates())?,
                stage("RESTRICT", members.offsets(), members.sources())?,
                stage("COARSEN", blocks.offsets(), blocks.sources())?,
            ],
            basis: Array::copy_of(gpu, &narrowed)?,
            rows: Array::copy_of(gpu, &rows.unwrap_or_default())?,
            columns: Array::copy_of(gpu, basis.map_or(&[], |_| fine.columns()))?,
            gpu: gpu.clone(),
        })
    }
}

impl<T: Scalar> Object<T> for Transfer<T> {
    unsafe fn apply(&self, mode: Mode, operands: Operands<'_, '_, T>) -> Result<()> {
        let stage = match mode {
            Mode::Forward => &self.stages[0],
            Mode::Transposed => &self.stages[1],
            _ => &self.stages[2],
        };
        let length = operands.outputs[0].length();
        let call = stage.kernel.call(length.div_ceil(THREADS)).count(length).real(operands.arguments[0]);
        let call = call
            .array(&stage.offsets)
            .array(&stage.sources)
            .array(&self.basis)
            .array(&self.rows)
            .array(&self.columns);
        // SAFETY: these are the fields of `Arguments`, and the caller vouches for the operands.
        unsafe { self.gpu.submit([call.buffer(operands.inputs[0]).buffer(operands.outputs[0])]) }
    }
}
