//! Matrices of cells: the host side of `pattern.cu` and `rows.cu`, and the choice of kernel for a mode.

mod columns;
mod crs;
mod schur;

use std::sync::Arc;

use ceed_core::backend::{Cell, Mode, Object, Operands};
use ceed_core::{CellPattern, Result, Scalar};
use columns::{Columns, Term};
pub use crs::{Placement, Structure};
use once_cell::sync::OnceCell;
pub use schur::Schur;

use crate::Gpu;
use crate::jit::{Program, Source};
use crate::launch::Call;
use crate::memory::Array;

const THREADS: usize = 256;

/// `Pattern` in `pattern.cu`.
struct Pattern {
    rows: usize,
    uniform_rows: usize,
    row_starts: Array<u32>,
    column_starts: Array<u32>,
    cell_offsets: Array<u32>,
    cells: Array<Cell>,
}

impl Pattern {
    fn new(gpu: &Arc<Gpu>, pattern: &CellPattern) -> Result<Self> {
        Ok(Self {
            rows: pattern.shape().0,
            uniform_rows: uniform_step(pattern.row_starts()),
            row_starts: Array::copy_of(gpu, pattern.row_starts())?,
            column_starts: Array::copy_of(gpu, pattern.column_starts())?,
            cell_offsets: Array::copy_of(gpu, pattern.cell_offsets())?,
            cells: Array::copy_of(gpu, pattern.cells())?,
        })
    }

    fn add_to<'a>(&'a self, call: Call<'a>) -> Call<'a> {
        let call = call.count(self.row_starts.len() - 1).count(self.rows).count(self.uniform_rows);
        call.array(&self.row_starts).array(&self.column_starts).array(&self.cell_offsets).array(&self.cells)
    }
}

/// The distance between all neighbours of a list that starts at 0, or 0 if it varies.
fn uniform_step(starts: &[u32]) -> usize {
    let step = starts.get(1).copied().unwrap_or(0);
    if starts.windows(2).all(|pair| pair[1] - pair[0] == step) { step as usize } else { 0 }
}

pub struct Cells<T> {
    host: CellPattern,
    pattern: Pattern,
    /// To multiply, then to scale.
    rows: [OnceCell<Program>; 2],
    columns: OnceCell<Columns<T>>,
    gpu: Arc<Gpu>,
}

impl<T: Scalar> Cells<T> {
    pub fn new(gpu: &Arc<Gpu>, host: &CellPattern) -> Result<Self> {
        Ok(Self {
            host: host.clone(),
            pattern: Pattern::new(gpu, host)?,
            rows: Default::default(),
            columns: OnceCell::new(),
            gpu: gpu.clone(),
        })
    }
}

impl<T: Scalar> Object<T> for Cells<T> {
    unsafe fn apply(&self, mode: Mode, operands: Operands<'_, '_, T>) -> Result<()> {
        let (gpu, inputs, output) = (&self.gpu, operands.inputs, &*operands.outputs[0]);
        let term = match mode {
            Mode::Transposed => Some(Term::Transposed),
            Mode::Squares => Some(Term::Squares),
            Mode::Blocks => Some(Term::NormalBlock),
            _ => None,
        };
        if let Some(term) = term {
            let columns = self
                .columns
                .get_or_try_init(|| gpu.queue.unrecorded(|| Columns::new(gpu, &self.host, None)))?;
            // SAFETY: the caller's promise.
            return unsafe { columns.add(term, inputs, output) };
        }
        let scale = mode == Mode::Scale;
        let source = || {
            Source::new::<T>("cell_rows", THREADS, &[include_str!("pattern.cu"), include_str!("rows.cu")])
                .define("SCALE", scale)
        };
        let kernel = self.rows[usize::from(scale)].get_or_init(|| source().request(gpu));
        let call =
            self.pattern.add_to(kernel.call(self.pattern.rows.div_ceil(THREADS))).real(operands.arguments[0]);
        let call = if scale {
            call.buffer(output).buffer(inputs[0]).count(0)
        } else {
            call.buffer(inputs[0]).buffer(inputs[1]).buffer(output)
        };
        // SAFETY: these are the fields of `Arguments`, and the caller vouches for the operands.
        unsafe { gpu.submit([call]) }
    }
}
