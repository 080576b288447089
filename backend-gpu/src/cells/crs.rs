//! The host side of `crs.cu`.

use std::sync::Arc;

use ceed_core::backend::{Buffer, Mode, Object, Operands};
use ceed_core::{CellPattern, Result, Scalar};

use super::Pattern;
use crate::jit::{Program, Source};
use crate::launch::Call;
use crate::memory::Array;
use crate::{Address, Gpu};

const THREADS: usize = 256;
/// The most spans of a prefix sum.
const SPANS: usize = 1024;

fn stage<T: Scalar>(gpu: &Gpu, stage: &str) -> Program {
    Source::new::<T>("crs", THREADS, &[include_str!("pattern.cu"), include_str!("crs.cu")])
        .define("STAGE", stage)
        .request(gpu)
}

/// A pattern on the device, with its prefix sums.
pub struct Structure {
    pattern: Pattern,
    entry_count: usize,
    widths: Array<u32>,
    entries: Array<u32>,
    expand: Program,
    gpu: Arc<Gpu>,
}

impl Structure {
    pub fn new(gpu: &Arc<Gpu>, host: &CellPattern) -> Result<Self> {
        let (pattern, span_sums) = (Pattern::new(gpu, host)?, Array::<u32>::zeros(gpu, SPANS)?);
        let prefix_sums = |name, count: usize, widths: Option<&Array<u32>>| -> Result<_> {
            let (kernel, sums, span) = (
                stage::<f32>(gpu, name),
                Array::zeros(gpu, count + 1)?,
                count.div_ceil(SPANS).max(4 * THREADS),
            );
            let launch = |second| {
                let call =
                    pattern.add_to(kernel.call(count.div_ceil(span))).count(count).count(span).count(second);
                call.optional(widths).array(&span_sums).array(&sums)
            };
            // SAFETY: these are the fields of `Arguments`, made for this many items.
            unsafe { gpu.submit([launch(0), launch(1)])? };
            Ok(sums)
        };
        let widths = prefix_sums("WIDTHS", host.cells().len(), None)?;
        let entries = prefix_sums("ENTRIES", host.row_blocks(), Some(&widths))?;
        Ok(Self {
            pattern,
            entry_count: host.entry_count(),
            widths,
            entries,
            expand: stage::<f32>(gpu, "EXPAND"),
            gpu: gpu.clone(),
        })
    }

    /// A call that lacks only its outputs.
    fn expand(&self) -> Call<'_> {
        let call = self.expand.call(self.entry_count.max(self.pattern.rows + 1).div_ceil(THREADS));
        self.pattern.add_to(call).count(self.entry_count).array(&self.widths).array(&self.entries)
    }
}

impl<T: Scalar> Object<T> for Structure {
    unsafe fn apply(&self, _: Mode, operands: Operands<'_, '_, T>) -> Result<()> {
        // SAFETY: these are the fields of `Arguments`, and the caller vouches for the operands.
        unsafe {
            self.gpu.submit([self
                .expand()
                .buffer(operands.outputs[0])
                .buffer(operands.outputs[1])
                .count(0)
                .count(0)])
        }
    }
}

pub struct Placement {
    kernel: Program,
    /// Of each given value, counted through all parts.
    destinations: Array<u32>,
    gpu: Arc<Gpu>,
}

impl Placement {
    pub fn new<T: Scalar>(gpu: &Arc<Gpu>, patterns: &[CellPattern]) -> Result<Self> {
        let (destinations, mut first) = (Array::filled(gpu, patterns[0].value_count(), u8::MAX)?, 0);
        for pattern in patterns {
            let structure = Structure::new(gpu, pattern)?;
            // SAFETY: these are the fields of `Arguments`, and every value of the pattern has a destination.
            unsafe { gpu.submit([structure.expand().count(0).count(0).array(&destinations).count(first)])? };
            first += pattern.entry_count();
        }
        Ok(Self { kernel: stage::<T>(gpu, "PLACE"), destinations, gpu: gpu.clone() })
    }

    /// A call for `count` values from the `first` on. `given` adds where they are.
    fn place<'a, T: Scalar>(
        &'a self,
        first: usize,
        count: usize,
        given: impl FnOnce(Call<'a>) -> Call<'a>,
        parts: &'a [&mut dyn Buffer<T>],
    ) -> Call<'a> {
        let call = given(self.kernel.call(count.div_ceil(THREADS)).count(first).count(count))
            .array(&self.destinations);
        call.count(parts[0].length()).buffer(parts[0]).buffer(parts[parts.len() - 1])
    }
}

impl<T: Scalar> Object<T> for Placement {
    unsafe fn apply(&self, _: Mode, operands: Operands<'_, '_, T>) -> Result<()> {
        let given = operands.inputs[0];
        // SAFETY: these are the fields of `Arguments`, and the caller vouches for the operands.
        unsafe {
            self.gpu.submit([self.place(0, given.length(), |call| call.buffer(given), operands.outputs)])
        }
    }

    /// The kernel reads the host's memory itself, so transfer and placement are one.
    unsafe fn apply_to_host(&self, values: &[T], outputs: &mut [&mut dyn Buffer<T>]) -> Result<()> {
        self.gpu.queue.check_not_recording()?;
        let outputs = &*outputs;
        self.gpu.transfers.feed(bytemuck::cast_slice(values), |offset, piece: Address, bytes| {
            let call = self.place(
                offset / size_of::<T>(),
                bytes / size_of::<T>(),
                |call| call.count(piece as usize),
                outputs,
            );
            // SAFETY: these are the fields of `Arguments`, and the piece stays until the kernel has run.
            unsafe { self.gpu.submit([call]) }
        })
    }
}
