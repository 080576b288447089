//! The host side of `constraint.cu`.

use std::sync::Arc;

use ceed_core::backend::{Buffer, Entries, Mode, Object, Operands};
use ceed_core::{Result, Scalar};

use crate::Gpu;
use crate::jit::{Program, Source};
use crate::memory::Array;

const THREADS: usize = 256;

pub struct Constraint {
    kernel: Program,
    entries: Array<u32>,
    gpu: Arc<Gpu>,
}

fn kernel<T: Scalar>(gpu: &Gpu) -> Program {
    Source::new::<T>("constrain", THREADS, &[include_str!("constraint.cu")]).request(gpu)
}

/// Sets a buffer to zero, in a way that can be recorded.
pub fn clear<T: Scalar>(gpu: &Gpu, y: &dyn Buffer<T>) -> Result<()> {
    // SAFETY: it reads nothing.
    unsafe { clear_or_add(gpu, None, y) }
}

/// y += x, or without an `x`, y = 0.
///
/// # Safety
/// They have the same length.
pub unsafe fn clear_or_add<T: Scalar>(gpu: &Gpu, x: Option<&Array<T>>, y: &dyn Buffer<T>) -> Result<()> {
    let call = kernel::<T>(gpu).call(y.length().div_ceil(4 * THREADS)).count(y.length());
    let call = call.optional::<u32>(None).optional(x).real(0.0).count(x.is_some().into());
    // SAFETY: these are the fields of `Arguments`.
    unsafe { gpu.submit([call.buffer(y)]) }
}

impl Constraint {
    pub fn new<T: Scalar>(gpu: &Arc<Gpu>, entries: &Entries) -> Result<Self> {
        Ok(Self {
            kernel: kernel::<T>(gpu),
            entries: Array::copy_of(gpu, entries.indices())?,
            gpu: gpu.clone(),
        })
    }
}

impl<T: Scalar> Object<T> for Constraint {
    unsafe fn apply(&self, _: Mode, operands: Operands<'_, '_, T>) -> Result<()> {
        let count = self.entries.len();
        let call = self.kernel.call(count.div_ceil(THREADS)).count(count).array(&self.entries);
        let call = call.optional(operands.inputs.first().map(|x| Array::of(*x))).real(operands.arguments[0]);
        // SAFETY: these are the fields of `Arguments`, and the caller vouches for the operands.
        unsafe { self.gpu.submit([call.count(0).buffer(&*operands.outputs[0])]) }
    }
}
