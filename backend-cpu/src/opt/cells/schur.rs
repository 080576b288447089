//! The Schur complement one point at a time, so that its cells are read from memory once.

use std::ops::Range;

use ceed_core::Result;
use ceed_core::backend::{Mode, Object, Operands, Points};
use fearless_simd::Simd;
use smallvec::{SmallVec, smallvec};

use super::dense::{add_crossed, add_rows, dot, part, part_mut};
use super::partial::Partials;
use crate::buffer::{entries, entries_mut};
use crate::dense::size;
use crate::opt::Cpu;
use crate::opt::simd::{Real, dispatch, prefetch_ahead};

/// A batch of points ends after this many rows, so that its cells stay in cache.
const BATCH_ROWS: usize = 1024;

/// A row block without a cell in E is a point of its own, with no unknowns.
#[derive(Clone, Copy)]
struct Point {
    first_row_block: u32,
    unknowns: u32,
    /// Where its inverse starts.
    inverse: u32,
}

#[derive(Clone, Copy, Default)]
struct RowBlock {
    first_cell: u32,
    rows: u32,
    e_position: u32,
    /// Those of its point, and where they start among its batch's.
    unknowns: u32,
    slot: u32,
}

/// A cell of F.
#[derive(Clone, Copy)]
struct Cell {
    position: u32,
    first_column: u32,
}

pub struct Schur<T> {
    cpu: Cpu,
    uniform: Option<[usize; 3]>,
    /// Like the row blocks, with one more that ends the last.
    points: Vec<Point>,
    row_blocks: Vec<RowBlock>,
    cells: Vec<Cell>,
    /// By first column: the size of a column block of F, and the start of its square.
    column_blocks: Vec<[u32; 2]>,
    /// The first point of each batch, and the end of the last.
    batches: Vec<usize>,
    /// The most rows, and the most unknowns of E, in a batch.
    largest_batch: [usize; 2],
    /// The most entries of EᵀF for one point and one column block.
    largest_coupling: usize,
    columns: Partials<T>,
    blocks: Partials<T>,
}

impl<T: Real> Schur<T> {
    pub fn new(cpu: Cpu, grouped: &Points) -> Result<Self> {
        let (e, f) = (grouped.e(), grouped.f());
        let (e_squares, f_squares) = (e.square_starts()?, f.square_starts()?);
        let mut column_blocks = vec![[0; 2]; f.shape().1];
        for ((&first, n), &square) in f.column_starts().iter().zip(f.column_sizes()).zip(&f_squares) {
            column_blocks[first as usize] = [n as u32, square];
        }
        let (mut points, mut row_blocks, mut cells) = (Vec::new(), Vec::new(), Vec::new());
        let (mut batches, mut batch, mut largest_batch) = (vec![0], [0, 0], [0, 0]);
        for ((group, unknowns), &inverse) in grouped.groups().zip(e.column_sizes().chain([0])).zip(&e_squares)
        {
            let unknowns = unknowns as u32;
            for members in group.chunks(if unknowns == 0 { 1 } else { usize::MAX }) {
                if batch[0] >= BATCH_ROWS {
                    batches.push(points.len());
                    batch = [0, 0];
                }
                points.push(Point { first_row_block: row_blocks.len() as u32, unknowns, inverse });
                for k in members.iter().map(|&k| k as usize) {
                    let (rows, e_position) =
                        (f.rows(k).len(), e.cells_of(k).first().map_or(0, |cell| cell.position));
                    row_blocks.push(RowBlock {
                        first_cell: cells.len() as u32,
                        rows: rows as u32,
                        e_position,
                        unknowns,
                        slot: batch[1] as u32,
                    });
                    cells.extend(f.cells_of(k).iter().map(|cell| Cell {
                        position: cell.position,
                        first_column: f.columns(cell).start as u32,
                    }));
                    batch[0] += rows;
                }
                batch[1] += unknowns as usize;
                largest_batch = [0, 1].map(|k| batch[k].max(largest_batch[k]));
            }
        }
        batches.push(points.len());
        points.push(Point { first_row_block: row_blocks.len() as u32, unknowns: 0, inverse: 0 });
        row_blocks.push(RowBlock { first_cell: cells.len() as u32, ..RowBlock::default() });
        Ok(Self {
            uniform: grouped.uniform_sizes(),
            points,
            row_blocks,
            cells,
            column_blocks,
            batches,
            largest_batch,
            largest_coupling: e.column_sizes().max().unwrap_or(0) * f.column_sizes().max().unwrap_or(0),
            columns: Partials::new(&cpu, f.entry_count(), f.shape().1)?,
            blocks: Partials::new(&cpu, f.entry_count(), f_squares[f.column_blocks()] as usize)?,
            cpu,
        })
    }

    /// A row block and its cells in F. With constant sizes it has one cell.
    #[inline(always)]
    fn row_block<const R: usize, const E: usize>(&self, k: usize) -> (RowBlock, &[Cell]) {
        let own = self.row_blocks[k];
        if R == 0 {
            return (own, &self.cells[own.first_cell as usize..self.row_blocks[k + 1].first_cell as usize]);
        }
        (RowBlock { rows: R as u32, unknowns: E as u32, ..own }, std::slice::from_ref(&self.cells[k]))
    }

    /// Visits some row blocks, each with its cells and its part of `rows`.
    #[inline(always)]
    fn each_row_block<const R: usize, const E: usize>(
        &self,
        range: Range<usize>,
        rows: &mut [T],
        mut visit: impl FnMut(RowBlock, &[Cell], &mut [T]),
    ) {
        if R == 0 {
            let mut row = 0;
            for (block, cells) in range.map(|k| self.row_block::<R, E>(k)) {
                visit(block, cells, &mut rows[row..][..block.rows as usize]);
                row += block.rows as usize;
            }
            return;
        }
        let blocks = self.row_blocks[range.clone()].iter().zip(&self.cells[range]);
        for ((&block, cell), rows) in blocks.zip(rows.chunks_exact_mut(R)) {
            // A local copy stays in registers.
            let mut local: [T; R] = std::array::from_fn(|i| rows[i]);
            visit(RowBlock { unknowns: E as u32, ..block }, std::slice::from_ref(cell), &mut local);
            rows.copy_from_slice(&local);
        }
    }

    #[inline(always)]
    fn columns<const F: usize>(&self, cell: &Cell) -> usize {
        if F == 0 { self.column_blocks[cell.first_column as usize][0] as usize } else { F }
    }

    /// y += Fᵀ(Fx − E P EᵀFx), over some batches. Within one, each pass is a flat loop, since a loop over
    /// a point's few row blocks would end where the processor cannot foresee.
    #[inline(always)]
    fn multiply<S: Simd, const R: usize, const E: usize, const F: usize>(
        &self,
        simd: S,
        batches: Range<usize>,
        [values, inverses, x]: [&[T]; 3],
        y: &mut [T],
    ) {
        let mut scratch: SmallVec<[T; 4096]> =
            smallvec![T::zero(); self.largest_batch[0] + 2 * self.largest_batch[1]];
        let (products, scratch) = scratch.split_at_mut(self.largest_batch[0]);
        let (rhs, x_e) = scratch.split_at_mut(self.largest_batch[1]);
        // SAFETY: `new` took every range from the checked patterns, which the operands fit, and made the
        // scratch as large as the largest batch.
        unsafe {
            for bounds in self.batches[batches.start..=batches.end].windows(2) {
                let own = self.points[bounds[0]].first_row_block as usize
                    ..self.points[bounds[1]].first_row_block as usize;
                rhs.fill(T::zero());

                self.each_row_block::<R, E>(
                    own.clone(),
                    products,
                    #[inline(always)]
                    |block, cells, sums| {
                        sums.fill(T::neg_zero());
                        for cell in cells {
                            let n = self.columns::<F>(cell);
                            let (f, x) = (
                                part(values, cell.position as usize, sums.len() * n),
                                part(x, cell.first_column as usize, n),
                            );
                            prefetch_ahead(f.as_ptr(), f.len());
                            for (i, sum) in sums.iter_mut().enumerate() {
                                *sum += dot(simd, &f[i * n..][..n], x);
                            }
                        }
                        let (rows, m) = (sums.len(), block.unknowns as usize);
                        let e = part(values, block.e_position as usize, rows * m);
                        prefetch_ahead(e.as_ptr(), e.len());
                        add_rows(simd, e, rows, |i| sums[i], part_mut(rhs, block.slot as usize, m));
                    },
                );

                let mut slot = 0;
                for point in &self.points[bounds[0]..bounds[1]] {
                    let m = size::<E>(point.unknowns as usize);
                    let (inverse, rhs) = (part(inverses, point.inverse as usize, m * m), part(rhs, slot, m));
                    for (a, x) in part_mut(x_e, slot, m).iter_mut().enumerate() {
                        *x = dot(simd, &inverse[a * m..][..m], rhs);
                    }
                    slot += m;
                }

                self.each_row_block::<R, E>(
                    own,
                    products,
                    #[inline(always)]
                    |block, cells, rest| {
                        let m = block.unknowns as usize;
                        let (e, x_e) = (
                            part(values, block.e_position as usize, rest.len() * m),
                            part(x_e, block.slot as usize, m),
                        );
                        for (i, rest) in rest.iter_mut().enumerate() {
                            *rest -= dot(simd, &e[i * m..][..m], x_e);
                        }
                        for cell in cells {
                            let (rows, n) = (rest.len(), self.columns::<F>(cell));
                            add_rows(
                                simd,
                                part(values, cell.position as usize, rows * n),
                                rows,
                                |i| rest[i],
                                part_mut(y, cell.first_column as usize, n),
                            );
                        }
                    },
                );
            }
        }
    }

    /// Adds FᵀF − Wᵀ P W to each column block's square, where W = Σ EᵀF over a point's row blocks.
    #[inline(always)]
    fn add_blocks<S: Simd, const R: usize, const E: usize, const F: usize>(
        &self,
        simd: S,
        points: Range<usize>,
        [values, inverses]: [&[T]; 2],
        blocks: &mut [T],
    ) {
        let mut scratch: SmallVec<[T; 128]> = smallvec![T::zero(); 2 * self.largest_coupling];
        let mut by_column: SmallVec<[(Cell, usize); 64]> = SmallVec::new();
        for bounds in self.points[points.start..=points.end].windows(2) {
            let (m, inverse) =
                (size::<E>(bounds[0].unknowns as usize), &inverses[bounds[0].inverse as usize..]);
            by_column.clear();
            for k in bounds[0].first_row_block as usize..bounds[1].first_row_block as usize {
                self.row_block::<R, E>(k).1.iter().for_each(|&cell| by_column.push((cell, k)));
            }
            by_column.sort_by_key(|(cell, _)| cell.first_column);
            for run in by_column.chunk_by(|a, b| a.0.first_column == b.0.first_column) {
                let (n, block) = (
                    self.columns::<F>(&run[0].0),
                    &mut blocks[self.column_blocks[run[0].0.first_column as usize][1] as usize..],
                );
                scratch[..2 * m * n].fill(T::zero());
                let (w, solved) = scratch.split_at_mut(m * n);
                for (cell, k) in run {
                    let (own, f) = (self.row_block::<R, E>(*k).0, &values[cell.position as usize..]);
                    let (rows, e_position) = (own.rows as usize, own.e_position as usize);
                    add_crossed(simd, T::one(), [f, f], [rows, n, n], block);
                    add_crossed(simd, T::one(), [&values[e_position..], f], [rows, m, n], w);
                }
                // P is symmetric.
                add_crossed(simd, T::one(), [inverse, w], [m, m, n], solved);
                add_crossed(simd, -T::one(), [w, solved], [m, n, n], block);
            }
        }
    }
}

/// Calls a method with the constant sizes that fit.
macro_rules! with_sizes {
    ($self:ident.$method:ident($($argument:expr),*)) => {
        dispatch!($self.cpu.level, simd => match $self.uniform {
            Some([2, 3, 9]) => $self.$method::<_, 2, 3, 9>(simd, $($argument),*),
            Some([2, 3, 6]) => $self.$method::<_, 2, 3, 6>(simd, $($argument),*),
            _ => $self.$method::<_, 0, 0, 0>(simd, $($argument),*),
        })
    };
}

impl<T: Real> Object<T> for Schur<T> {
    fn offers(&self, _: Mode) -> bool {
        true
    }

    unsafe fn apply(&self, mode: Mode, operands: Operands<'_, '_, T>) -> Result<()> {
        let (values, inverses) = (entries(operands.inputs[0]), entries(operands.inputs[1]));
        let output = entries_mut(operands.outputs[0]);
        if mode == Mode::Blocks {
            self.blocks.add(&self.cpu, self.points.len() - 1, output, |own, blocks| {
                with_sizes!(self.add_blocks(own, [values, inverses], blocks))
            });
        } else {
            let x = entries(operands.inputs[2]);
            self.columns.add(&self.cpu, self.batches.len() - 1, output, |own, y| {
                with_sizes!(self.multiply(own, [values, inverses, x], y))
            });
        }
        Ok(())
    }
}
