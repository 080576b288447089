//! The host side of `schur.cu`, and the Schur complement's diagonal blocks.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use ceed_core::backend::{Mode, Object, Operands, Points};
use ceed_core::{Result, Scalar};
use once_cell::sync::OnceCell;

use super::columns::{Columns, Term};
use crate::Gpu;
use crate::jit::{Program, Source};
use crate::memory::Array;

const THREADS: usize = 256;
/// The shared memory that a chunk may fill.
const CHUNK_BYTES: usize = 40 << 10;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Observation {
    e_position: u32,
    f_position: u32,
    first_column: u32,
    inverse: u32,
    point: u8,
    point_count: u8,
    next: u8,
    leads: u8,
}

#[derive(Clone, Copy, PartialEq)]
enum Pass {
    Whole,
    StartSum,
    ContinueSum,
    Finish,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Chunk {
    first: u32,
    count: u16,
    pass: u16,
}

pub struct Schur<T> {
    points: Arc<Points>,
    /// `None` where the cells differ or are large, or F has too many columns to copy.
    fused: Option<Fused<T>>,
    columns: OnceCell<Columns<T>>,
    gpu: Arc<Gpu>,
}

struct Fused<T> {
    multiply: Program,
    total: Program,
    run_starts: Array<u32>,
    chunks: Array<Chunk>,
    observations: Array<Observation>,
    copies: Array<T>,
}

impl<T: Scalar> Schur<T> {
    pub fn new(gpu: &Arc<Gpu>, points: &Arc<Points>) -> Result<Self> {
        let sizes = points.uniform_sizes().filter(|&[rows, e, f]| rows <= 8 && e <= 4 && f <= 16);
        let fused = sizes.map(|sizes| Fused::new(gpu, points, sizes)).transpose()?.flatten();
        Ok(Self { points: points.clone(), fused, columns: OnceCell::new(), gpu: gpu.clone() })
    }
}

impl<T: Scalar> Fused<T> {
    fn new(
        gpu: &Arc<Gpu>,
        points: &Points,
        [rows, e_columns, f_columns]: [usize; 3],
    ) -> Result<Option<Self>> {
        let bytes =
            (rows * (e_columns + f_columns + 1) + e_columns) * size_of::<T>() + size_of::<Observation>();
        let capacity = (THREADS / rows).min(CHUNK_BYTES / bytes).min(u8::MAX.into());
        let (observations, chunks) = cut(points, capacity)?;

        // More runs would push their copies of y out of the cache.
        let resident = 3;
        let (length, wanted) = (points.f().shape().1, resident * gpu.properties().multiprocessors);
        let runs = wanted.min(chunks.len()).min(points.f().entry_count() / length / 2);
        if runs < wanted.min(chunks.len()).div_ceil(3) {
            return Ok(None);
        }
        let opens = |k: &usize| chunks.get(*k).is_none_or(|chunk| chunk.pass <= Pass::StartSum as u16);
        let mut run_starts: Vec<_> = (0..=runs)
            .filter_map(|run| (chunks.len() * run / runs..).find(opens))
            .map(|k| k as u32)
            .collect();
        run_starts.dedup();

        let source = |name| Source::new::<T>(name, THREADS, &[include_str!("schur.cu")]);
        let multiply = source("schur")
            .define("ROWS", rows)
            .define("E_COLUMNS", e_columns)
            .define("F_COLUMNS", f_columns);
        Ok(Some(Self {
            multiply: multiply.define("CHUNK", capacity).define("RESIDENT", resident).request(gpu),
            total: source("schur_total").define("TOTAL", 1).request(gpu),
            copies: Array::zeros(gpu, (run_starts.len() - 1) * length)?,
            run_starts: Array::copy_of(gpu, &run_starts)?,
            chunks: Array::copy_of(gpu, &chunks)?,
            observations: Array::copy_of(gpu, &observations)?,
        }))
    }
}

/// The observations by point, and their chunks of at most `capacity`.
fn cut(points: &Points, capacity: usize) -> Result<(Vec<Observation>, Vec<Chunk>)> {
    let (e, f) = (points.e(), points.f());
    let (mut observations, mut chunks) = (Vec::with_capacity(e.row_blocks()), Vec::<Chunk>::new());
    // By column block: the last observation that had it, counting from 1.
    let mut latest = vec![0; f.column_blocks()];
    for (group, inverse) in points.groups().zip(e.square_starts()?) {
        let opened = chunks.len();
        for (k, piece) in group.chunks(capacity).enumerate() {
            let pass = if group.len() <= capacity {
                Pass::Whole
            } else if k == 0 {
                Pass::StartSum
            } else {
                Pass::ContinueSum
            };
            let has_room = |chunk: &Chunk| {
                chunk.pass == Pass::Whole as u16 && chunk.count as usize + group.len() <= capacity
            };
            if !chunks.last().is_some_and(has_room) {
                chunks.push(Chunk { first: observations.len() as u32, count: 0, pass: pass as u16 });
            }
            let chunk = chunks.last_mut().expect("there is one with room");
            let point = chunk.count as u8;
            for (place, row_block) in (point..=u8::MAX).zip(piece.iter().map(|&k| k as usize)) {
                let cell = &f.cells_of(row_block)[0];
                let before =
                    std::mem::replace(&mut latest[cell.column_block as usize], observations.len() + 1);
                let leads = before <= chunk.first as usize;
                observations.push(Observation {
                    e_position: e.cells_of(row_block)[0].position,
                    f_position: cell.position,
                    first_column: f.columns(cell).start as u32,
                    inverse,
                    point,
                    point_count: if place == point { piece.len() as u8 } else { 0 },
                    next: 0,
                    leads: leads.into(),
                });
                if !leads {
                    observations[before - 1].next = place;
                }
            }
            chunk.count += piece.len() as u16;
        }
        if group.len() > capacity {
            let summed = chunks.len();
            chunks.extend_from_within(opened..);
            chunks[summed..].iter_mut().for_each(|chunk| chunk.pass = Pass::Finish as u16);
        }
    }
    Ok((observations, chunks))
}

impl<T: Scalar> Object<T> for Schur<T> {
    fn offers(&self, _: Mode) -> bool {
        self.fused.is_some()
    }

    unsafe fn apply(&self, mode: Mode, operands: Operands<'_, '_, T>) -> Result<()> {
        let (inputs, output) = (operands.inputs, &*operands.outputs[0]);
        let (Mode::Forward, Some(fused)) = (mode, &self.fused) else {
            let columns = self
                .columns
                .get_or_try_init(|| Columns::new(&self.gpu, self.points.f(), Some(&self.points)))?;
            // SAFETY: the caller's promise.
            return unsafe { columns.add(Term::SchurBlock, inputs, output) };
        };
        let (runs, length) = (fused.run_starts.len() - 1, output.length());
        let multiply =
            fused.multiply.call(runs).count(runs).count(length).array(&fused.run_starts).array(&fused.chunks);
        let multiply = multiply
            .array(&fused.observations)
            .buffer(inputs[0])
            .buffer(inputs[1])
            .buffer(inputs[2])
            .array(&fused.copies);
        let total = fused.total.call(length.div_ceil(self.gpu.properties().warp)).count(runs).count(length);
        // SAFETY: these are the fields of each `Arguments`, and the caller vouches for the operands.
        unsafe { self.gpu.submit([multiply, total.array(&fused.copies).buffer(output)]) }
    }
}
