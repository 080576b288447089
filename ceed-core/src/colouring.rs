//! A matrix with its rows and columns sorted by colour, so that elimination has few stages.

use std::sync::Arc;

use crate::assembly::{Assembly, group};
use crate::backend::object::Routine;
use crate::backend::{Description, Mode, memory};
use crate::{BlockPattern, Ceed, Error, Result, Scalar, Vector};

/// The order in which ILU(0) eliminates the rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RowOrder {
    /// That of the matrix.
    #[default]
    Natural,
    /// Colour by colour, where no block couples two rows of one colour. It has far fewer stages that
    /// wait for each other, and gives a weaker preconditioner.
    Multicolour,
}

/// Moves values and vectors to the order of the colours.
pub(crate) struct Reordering<T: Scalar> {
    /// The caller's row at each place.
    order: Vec<u32>,
    /// Of the stored values, of a vector, and of a vector back.
    moves: [Routine<T>; 3],
    values: Vector<T>,
    vectors: [Vector<T>; 2],
}

/// Gives each row, in turn, the lowest colour that no row coupled to it in either direction has.
fn colours(pattern: &BlockPattern) -> Result<Vec<u32>> {
    let (rows, columns) = (pattern.block_rows(), pattern.columns());
    let (starts, blocks) = group(columns.iter().copied(), rows)?;
    let owners = pattern.block_rows_of_blocks()?;
    let (mut colours, mut taken_by) = (memory::zeros::<u32>(rows)?, memory::filled(usize::MAX, rows + 1)?);
    for row in 0..rows {
        let readers =
            blocks[starts[row] as usize..starts[row + 1] as usize].iter().map(|&k| &owners[k as usize]);
        for &other in columns[pattern.row(row)].iter().chain(readers).filter(|&&other| (other as usize) < row)
        {
            taken_by[colours[other as usize] as usize] = row;
        }
        colours[row] = taken_by.iter().take_while(|&&taker| taker == row).count() as u32;
    }
    Ok(colours)
}

impl<T: Scalar> Reordering<T> {
    /// Also returns the reordered pattern. `pattern` is square.
    pub fn new(ceed: &Ceed, pattern: &BlockPattern) -> Result<(Self, BlockPattern)> {
        let (rows, size) = (pattern.block_rows(), pattern.block_size());
        let (_, order) = group(colours(pattern)?.iter().copied(), rows)?;
        let (_, places) = group(order.iter().copied(), rows)?;
        let (mut offsets, mut columns) =
            (memory::zeros(rows + 1)?, memory::with_capacity(pattern.block_count())?);
        let (mut targets, mut row) = (memory::zeros(pattern.block_count())?, Vec::new());
        for (&own, end) in order.iter().zip(&mut offsets[1..]) {
            let blocks = pattern.row(own as usize);
            memory::extend(&mut row, blocks.map(|k| (places[pattern.columns()[k] as usize], k)))?;
            row.sort_unstable();
            for (column, k) in row.drain(..) {
                targets[k] = columns.len() as u32;
                columns.push(column);
            }
            *end = columns.len();
        }
        let permutation = |width, targets: &[u32]| {
            Routine::new(
                ceed,
                Description::Assembly(&Arc::new(Assembly::new(width, targets, targets.len())?)),
            )
        };
        let reordering = Self {
            moves: [
                permutation(size * size, &targets)?,
                permutation(size, &places)?,
                permutation(size, &order)?,
            ],
            values: ceed.vector(pattern.stored_count())?,
            vectors: [ceed.vector(rows * size)?, ceed.vector(rows * size)?],
            order,
        };
        Ok((reordering, BlockPattern::new(size, &offsets, &columns)?))
    }

    /// Calls `refresh` with the reordered values. A singular block is named by the caller's numbers.
    ///
    /// # Safety
    /// `values` are the stored values of the pattern, on its context.
    pub unsafe fn refresh(
        &mut self,
        values: &Vector<T>,
        refresh: impl FnOnce(&Vector<T>) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.moves[0].apply(Mode::Forward, &[values], &mut [&mut self.values])? };
        refresh(&self.values).map_err(|error| match error {
            Error::SingularBlock { block, rows } => {
                let block = self.order[block] as usize;
                Error::SingularBlock { block, rows: block * rows.len()..(block + 1) * rows.len() }
            }
            other => other,
        })
    }

    /// Applies an operator on reordered vectors to the caller's.
    pub fn around(
        &mut self,
        r: &Vector<T>,
        z: &mut Vector<T>,
        apply: impl FnOnce(&Vector<T>, &mut Vector<T>) -> Result<()>,
    ) -> Result<()> {
        let [input, output] = &mut self.vectors;
        input.ceed().check_pair(r, z, input.len())?;
        // SAFETY: the caller's vectors are checked, and the others were made for the moves.
        unsafe {
            self.moves[1].apply(Mode::Forward, &[r], &mut [input])?;
            apply(input, output)?;
            self.moves[2].apply(Mode::Forward, &[output], &mut [z])
        }
    }

    pub fn is_native(&self) -> bool {
        self.moves[0].is_native()
    }
}
