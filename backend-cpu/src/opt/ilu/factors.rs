//! The storage of the factors, in the order in which the sweeps read them.

use std::ops::Range;

use ceed_core::Result;
use ceed_core::backend::Elimination;
use ceed_core::backend::memory::Meter;
use ceed_core::backend::schedule::Schedule;

use crate::array::Array;
use crate::opt::block_row::{BlockRow, PREDICTED_ROWS};
use crate::opt::simd::{Real, prefetch};

/// A pivot row with more blocks is searched, not gone through, by each row that it updates.
pub const LONG_ROW: usize = 256;

/// The largest blocks that are eliminated in registers where only the diagonal changes.
pub const LARGEST_PLAIN: usize = 4;

/// Rows with no more scalars, on average, gain nothing from being multiplied by eights.
const SHORT_ROW: usize = 4;

const NONE: u32 = u32::MAX;

/// Blocks are column-major. Rows and columns are numbered by their position in the schedule.
pub struct Factors<T> {
    pub block_size: usize,
    /// The matrix's row at each position.
    pub order: Array<u32>,
    /// L⁻.
    pub lower: Rows<T>,
    /// U⁺, from the last row.
    pub upper: Rows<T>,
    /// D⁻¹, from the last row.
    pub inverses: Array<T>,
    /// R, where that is smaller than what it saves.
    pub remainder: Option<Rows<T>>,
    /// For each block (i, k) of L⁻, where U⁺ has the block (k, i); [`NONE`] throughout a row in which more
    /// than the diagonal changes. It is empty without R, and for blocks over [`LARGEST_PLAIN`].
    mirrors: Array<u32>,
}

/// Block rows, each in the order of the matrix's own.
pub struct Rows<T> {
    offsets: Array<u32>,
    columns: Array<u32>,
    values: Array<T>,
}

/// [`Rows`] as plain pointers, which a loop that writes through others can keep in registers.
#[derive(Clone, Copy)]
pub struct View<'a, T> {
    offsets: &'a [u32],
    columns: &'a [u32],
    values: *const T,
}

impl<T: Real> Factors<T> {
    pub fn new(meter: &Meter, elimination: &Elimination, schedule: &Schedule) -> Result<Self> {
        let (order, positions, pattern) = (schedule.order(), schedule.positions(), elimination.pattern());
        let (n, all) = (pattern.block_size(), pattern.columns());
        let (count, changed) = (order.len(), remainder_pattern(elimination));
        let left = (0..count).map(|row| elimination.lower(row).len()).sum();
        let rows = |blocks| Rows::zeros(meter, n, count, blocks);
        let (mut lower, mut upper) = (rows(left)?, rows(all.len() - left - count)?);
        let mut remainder = changed.as_ref().map(|(_, columns)| rows(columns.len())).transpose()?;
        for (position, row) in order.iter().map(|&row| row as usize).enumerate() {
            if let Some(&ahead) = order.get(position + 8) {
                prefetch(all.as_ptr().wrapping_add(elimination.diagonal()[ahead as usize] as usize));
            }
            lower.set(position, lower.offsets[position], &all[elimination.lower(row)], &positions);
            let (right, turn) = (&all[elimination.upper(row)], count - 1 - position);
            upper.set(turn, upper.offsets[turn + 1] - right.len() as u32, right, &positions);
            if let Some((remainder, (offsets, columns))) = remainder.as_mut().zip(changed.as_ref()) {
                let columns = &columns[offsets[row] as usize..offsets[row + 1] as usize];
                remainder.set(position, remainder.offsets[position], columns, &positions);
            }
        }
        let mut factors = Self {
            block_size: n,
            order: Array::copy_of(meter, order)?,
            lower,
            upper,
            inverses: Array::zeros(meter, count * n * n)?,
            remainder,
            mirrors: Array::zeros(meter, 0)?,
        };
        factors.find_mirrors(meter).map(|()| factors)
    }

    fn find_mirrors(&mut self, meter: &Meter) -> Result<()> {
        let Self {
            block_size: ..=LARGEST_PLAIN,
            lower,
            upper,
            remainder: Some(remainder),
            mirrors,
            order,
            ..
        } = self
        else {
            return Ok(());
        };
        *mirrors = Array::zeros(meter, lower.columns.len())?;
        for row in 0..order.len() {
            let find = |k: u32| {
                let blocks = upper.blocks(order.len() - 1 - k as usize);
                let place =
                    upper.columns[blocks.clone()].iter().take(LONG_ROW).position(|&j| j as usize == row);
                place.map_or(NONE, |place| (blocks.start + place) as u32)
            };
            let own = &mut mirrors[lower.blocks(row)];
            own.iter_mut().zip(&lower.columns[lower.blocks(row)]).for_each(|(mirror, &k)| *mirror = find(k));
            if remainder.blocks(row).len() > 1 || own.contains(&NONE) {
                own.fill(NONE);
            }
        }
        Ok(())
    }

    /// Those of the row at `position`, if only its diagonal changes.
    #[inline(always)]
    pub fn mirrors(&self, position: usize) -> Option<&[u32]> {
        self.mirrors.get(self.lower.blocks(position)).filter(|mirrors| mirrors.first() != Some(&NONE))
    }
}

/// The diagonal and the blocks that elimination changes, or `None` if those are too many.
fn remainder_pattern(elimination: &Elimination) -> Option<(Vec<u32>, Vec<u32>)> {
    let (pattern, all) = (elimination.pattern(), elimination.pattern().columns());
    let limit = pattern.block_rows() + (pattern.block_count() - pattern.block_rows()) / 2;
    let (mut offsets, mut columns, mut changed) = (vec![0], Vec::new(), vec![u32::MAX; pattern.block_rows()]);
    for row in 0..pattern.block_rows() {
        changed[row] = row as u32;
        for ik in elimination.lower(row) {
            let pivot_row = &all[elimination.upper(all[ik] as usize)];
            if pivot_row.len() <= LONG_ROW {
                pivot_row.iter().for_each(|&j| changed[j as usize] = row as u32);
            } else {
                elimination.updates(row, ik).for_each(|(_, ij)| changed[all[ij] as usize] = row as u32);
            }
        }
        columns.extend(all[pattern.row(row)].iter().filter(|&&j| changed[j as usize] == row as u32));
        offsets.push(columns.len() as u32);
        if columns.len() > limit {
            return None;
        }
    }
    Some((offsets, columns))
}

impl<T: Real> Rows<T> {
    /// Room for `rows` that have these `blocks` of size `n` in all. They are to be set from either end.
    fn zeros(meter: &Meter, n: usize, rows: usize, blocks: usize) -> Result<Self> {
        let mut offsets = Array::zeros(meter, rows + 1)?;
        offsets[rows] = blocks as u32;
        Ok(Self {
            offsets,
            columns: Array::zeros(meter, blocks)?,
            values: Array::zeros(meter, blocks * n * n)?,
        })
    }

    /// Places a row at block `start`, with the `positions` of the matrix's `columns`.
    #[inline(always)]
    fn set(&mut self, row: usize, start: u32, columns: &[u32], positions: &[u32]) {
        (self.offsets[row], self.offsets[row + 1]) = (start, start + columns.len() as u32);
        for (position, &column) in self.columns[start as usize..].iter_mut().zip(columns) {
            *position = positions[column as usize];
        }
    }

    #[inline(always)]
    fn blocks(&self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    /// The blocks of some rows of size `n`, as if they were one row.
    #[inline(always)]
    pub fn run(&self, n: usize, rows: Range<usize>) -> BlockRow<'_, T> {
        let blocks = self.offsets[rows.start] as usize..self.offsets[rows.end] as usize;
        BlockRow {
            n,
            blocks: self.view().block(n, blocks.start),
            columns: &self.columns[blocks],
            by_eights: false,
        }
    }

    #[inline(always)]
    pub fn view(&self) -> View<'_, T> {
        View { offsets: &self.offsets, columns: &self.columns, values: self.values.start() }
    }
}

impl<'a, T: Real> View<'a, T> {
    /// Block `k` of all the rows, whose blocks have size `n`.
    #[inline(always)]
    pub fn block(self, n: usize, k: usize) -> *const T {
        self.values.wrapping_add(k * n * n)
    }

    /// Row `k`, whose blocks have size `n`.
    ///
    /// # Safety
    /// There is such a row.
    #[inline(always)]
    pub unsafe fn row(self, n: usize, k: usize) -> BlockRow<'a, T> {
        // SAFETY: the caller's promise, and the offsets ascend to the number of blocks.
        unsafe {
            let (start, end) =
                (*self.offsets.get_unchecked(k) as usize, *self.offsets.get_unchecked(k + 1) as usize);
            BlockRow {
                n,
                blocks: self.values.add(start * n * n),
                columns: self.columns.get_unchecked(start..end),
                by_eights: self.offsets.len() > PREDICTED_ROWS
                    && self.columns.len() > SHORT_ROW * self.offsets.len(),
            }
        }
    }
}
