//! The host side of `restrict.cu`, and the choice between it and the transposed map.

mod transposed;

use std::sync::Arc;

use ceed_core::backend::{Mode, Object, Operands};
use ceed_core::{ElemMap, Result, Scalar};
use once_cell::sync::OnceCell;

use crate::Gpu;
use crate::jit::{Program, Source};
use crate::memory::Array;
pub use transposed::{Transposed, components_overlap};

const THREADS: usize = 256;
const UNROLL: usize = 8;

pub struct Restriction {
    map: ElemMap,
    /// `restrict.cu`: forward, then transposed.
    kernels: [OnceCell<Program>; 2],
    /// Of the whole map, then of its blocks.
    transposed: [OnceCell<Transposed>; 2],
    offsets: Array<u32>,
    orientation: Array<i8>,
    gpu: Arc<Gpu>,
}

fn source<T: Scalar>(name: &'static str, threads: usize, text: &'static str, map: &ElemMap) -> Source {
    Source::new::<T>(name, threads, &[include_str!("elements.cu"), text])
        .define("NODES", map.shape().nodes)
        .define("COMPONENTS", map.shape().components)
        .define("WIDTH", map.layout().width())
        .define("BANDS", map.bands())
}

impl Restriction {
    pub fn new(gpu: &Arc<Gpu>, map: &ElemMap) -> Result<Self> {
        Ok(Self {
            map: map.clone(),
            kernels: Default::default(),
            transposed: Default::default(),
            offsets: Array::copy_of(gpu, &map.interleave(map.offsets().unwrap_or_default(), 1)?)?,
            orientation: Array::copy_of(gpu, &map.interleave(map.orientation(), map.bands())?)?,
            gpu: gpu.clone(),
        })
    }
}

impl<T: Scalar> Object<T> for Restriction {
    unsafe fn apply(&self, mode: Mode, operands: Operands<'_, '_, T>) -> Result<()> {
        let Self { map, gpu, .. } = self;
        let (transposed, strided) = (mode.is_transposed(), map.offsets().is_none());
        let (input, output) = (operands.inputs[0], &*operands.outputs[0]);
        let (l, e) = if transposed { (output, input) } else { (input, output) };
        let first_block = mode.blocks(map.layout().blocks()).start;

        if transposed && !strided {
            let by_block = mode != Mode::Transposed;
            let build =
                || gpu.queue.unrecorded(|| Transposed::new::<T>(gpu, map, map.shape().nodes, by_block));
            let lists = self.transposed[usize::from(by_block)].get_or_try_init(build)?;
            // SAFETY: it was built for this map, and the caller vouches for the operands.
            return unsafe { lists.add(gpu, map, &self.orientation, first_block, true, [e, l]) };
        }

        let kernel = self.kernels[usize::from(transposed)].get_or_init(|| {
            let source = source::<T>("restrict_elements", THREADS, include_str!("restrict.cu"), map)
                .define("UNROLL", UNROLL);
            source.define("STRIDED", strided).define("TRANSPOSED", transposed).request(gpu)
        });
        let (strides, length) = (map.strides(), e.length());
        let call = kernel
            .call(length.div_ceil(THREADS * UNROLL))
            .count(first_block)
            .count(length)
            .count(map.shape().elements);
        let call = call.count(strides.node).count(strides.component).count(strides.element);
        // SAFETY: these are the fields of `Arguments`, and the caller vouches for the operands.
        unsafe { gpu.submit([call.array(&self.offsets).array(&self.orientation).buffer(l).buffer(e)]) }
    }
}
