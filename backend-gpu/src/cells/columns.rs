//! Lists the cells of each column block for `columns.cu`, and calls it.

use std::sync::Arc;

use ceed_core::backend::{Buffer, Points, group, memory};
use ceed_core::{CellPattern, Result, Scalar};
use once_cell::sync::OnceCell;

use crate::Gpu;
use crate::jit::{Program, Source};
use crate::launch::Call;
use crate::memory::Array;

const THREADS: usize = 256;
/// A segment ends at the first chance after this many cells.
const SEGMENT: usize = 64;

/// The first four values of `TERM`.
#[derive(Clone, Copy, PartialEq)]
pub enum Term {
    Transposed,
    Squares,
    NormalBlock,
    SchurBlock,
}

pub struct Columns<T> {
    /// The first member and the columns of each segment, and the end of the last.
    segments: Vec<[u32; 2]>,
    /// The first segment of each column block, and the end of the last.
    block_segments: Vec<usize>,
    members: Array<[u32; 3]>,
    besides: Array<[u32; 3]>,
    /// For sums with an entry for each column, and for those with a square.
    plans: [OnceCell<Plan<T>>; 2],
    kernels: [OnceCell<Program>; 5],
    gpu: Arc<Gpu>,
}

struct Plan<T> {
    sums: Sums,
    /// Where a column block has several segments: their sums, and how to add those up.
    partials: Option<(Array<T>, Sums)>,
}

/// What one launch computes.
struct Sums {
    length: usize,
    uniform_length: usize,
    starts: Array<u32>,
    segments: Array<[u32; 2]>,
}

impl Sums {
    /// From the segments with their end, and the starts of their sums with their end.
    fn new(gpu: &Arc<Gpu>, segments: &[[u32; 2]], starts: &[u32]) -> Result<Self> {
        let (length, uniform_length) = (starts[starts.len() - 1] as usize, super::uniform_step(starts));
        Ok(Self {
            length,
            uniform_length,
            starts: Array::copy_of(gpu, starts)?,
            segments: Array::copy_of(gpu, segments)?,
        })
    }

    fn call(&self, kernel: Program) -> Call<'_> {
        let call =
            kernel.call(self.length.div_ceil(THREADS)).count(self.segments.len() - 1).count(self.length);
        call.count(self.uniform_length).array(&self.starts).array(&self.segments)
    }
}

impl<T: Scalar> Columns<T> {
    /// With `points`, whose F is `pattern`, it can also sum [`Term::SchurBlock`].
    pub fn new(gpu: &Arc<Gpu>, pattern: &CellPattern, points: Option<&Points>) -> Result<Self> {
        let row_blocks: Vec<u32> = match points {
            Some(points) => points.groups().flatten().copied().collect(),
            None => (0..pattern.row_blocks() as u32).collect(),
        };
        let cells: Vec<_> = row_blocks
            .iter()
            .flat_map(|&k| pattern.cells_of(k as usize).iter().map(move |&cell| (k, cell)))
            .collect();
        let (offsets, order) =
            group(cells.iter().map(|(_, cell)| cell.column_block), pattern.column_blocks())?;
        let listed = || order.iter().map(|&k| (cells[k as usize].0 as usize, cells[k as usize].1));
        let members: Vec<_> = listed()
            .map(|(k, cell)| [cell.position, pattern.rows(k).len() as u32, pattern.rows(k).start as u32])
            .collect();
        let mut besides = Vec::new();
        if let Some(e) = points.map(Points::e) {
            let squares = e.square_starts()?;
            let beside = |k| {
                e.cells_of(k).first().map(|cell| {
                    [cell.position, e.columns(cell).len() as u32, squares[cell.column_block as usize]]
                })
            };
            besides.extend(listed().map(|(k, _)| beside(k).unwrap_or([0, 0, u32::MAX])));
        }

        let same_point = |k: usize| {
            besides.get(k).is_some_and(|&[_, unknowns, inverse]| unknowns > 0 && inverse == besides[k - 1][2])
        };
        let (mut segments, mut block_segments) = (Vec::new(), Vec::new());
        for (bounds, n) in offsets.windows(2).zip(pattern.column_sizes()) {
            block_segments.push(segments.len());
            let mut next = Some(bounds[0] as usize);
            while let Some(first) = next {
                segments.push([first as u32, n as u32]);
                next = (first + SEGMENT..bounds[1] as usize).find(|&k| !same_point(k));
            }
        }
        block_segments.push(segments.len());
        segments.push([members.len() as u32, 0]);
        let (members, besides) = (Array::copy_of(gpu, &members)?, Array::copy_of(gpu, &besides)?);
        Ok(Self {
            segments,
            block_segments,
            members,
            besides,
            plans: Default::default(),
            kernels: Default::default(),
            gpu: gpu.clone(),
        })
    }

    fn plan(&self, square: bool) -> Result<Plan<T>> {
        let starts_of = |segments: &mut dyn Iterator<Item = usize>| {
            let ends = segments.scan(0, |end, k| {
                *end += (self.segments[k][1] as usize).pow(if square { 2 } else { 1 });
                Some(memory::stored_index("the number of partial sums", *end))
            });
            [Ok(0)].into_iter().chain(ends).collect::<Result<Vec<_>>>()
        };
        let starts = starts_of(&mut (0..self.segments.len() - 1))?;
        let sums = Sums::new(&self.gpu, &self.segments, &starts)?;
        if self.segments.len() == self.block_segments.len() {
            return Ok(Plan { sums, partials: None });
        }
        let blocks: Vec<_> = self.block_segments.iter().map(|&k| [starts[k], 0]).collect();
        let totals = Sums::new(
            &self.gpu,
            &blocks,
            &starts_of(&mut self.block_segments[..blocks.len() - 1].iter().copied())?,
        )?;
        Ok(Plan { partials: Some((Array::zeros(&self.gpu, sums.length)?, totals)), sums })
    }

    /// Adds the sums of `term` to `output`.
    ///
    /// # Safety
    /// The inputs are the values and what else the term reads, and all are as long as the pattern says.
    pub unsafe fn add(&self, term: Term, inputs: &[&dyn Buffer<T>], output: &dyn Buffer<T>) -> Result<()> {
        let kernel = |term: usize| {
            let compile = || {
                Source::new::<T>("cell_columns", THREADS, &[include_str!("columns.cu")])
                    .define("TERM", term)
                    .request(&self.gpu)
            };
            *self.kernels[term].get_or_init(compile)
        };
        let square = matches!(term, Term::NormalBlock | Term::SchurBlock);
        let plan = self.plans[usize::from(square)]
            .get_or_try_init(|| self.gpu.queue.unrecorded(|| self.plan(square)))?;
        let call = plan.sums.call(kernel(term as usize)).array(&self.members).array(&self.besides);
        let call = call.buffer(inputs[0]).optional(inputs.get(1).map(|&input| Array::of(input)));
        // SAFETY: these are the fields of `Arguments`, and the caller vouches for the operands.
        unsafe {
            let Some((partials, totals)) = &plan.partials else {
                return self.gpu.submit([call.count(1).buffer(output)]);
            };
            let total = totals.call(kernel(4)).count(0).count(0).array(partials).count(0);
            self.gpu.submit([call.count(0).array(partials), total.count(1).buffer(output)])
        }
    }
}
