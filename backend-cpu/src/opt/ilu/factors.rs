//! The storage of the factors.

use ceed_core::Result;
use ceed_core::backend::Elimination;
use ceed_core::backend::memory::Meter;

use super::changes::{Changes, NO_MIRROR, prefetch_row};
use super::order::Order;
use super::rows::Rows;
use crate::array::Array;
use crate::opt::scalar_row::has_even_rows;
use crate::opt::simd::Real;

/// The largest blocks that are eliminated in registers where only the diagonal changes.
pub const LARGEST_PLAIN: usize = 4;

/// Blocks are column-major. Rows and columns are numbered by their position in the order.
pub struct Factors<T> {
    pub block_size: usize,
    pub order: Order,
    /// Whether rows of scalars are filled up with zeros, at the end that is far from the diagonal, to one more
    /// than a multiple of four. Those repeat a column of the row.
    pub is_padded: bool,
    /// L⁻.
    pub lower: Rows<T>,
    /// U⁺, from the last row.
    pub upper: Rows<T>,
    /// D⁻¹, from the last row.
    pub inverses: Array<T>,
    /// R, where that is smaller than what it saves.
    pub remainder: Option<Rows<T>>,
    /// Those of [`Changes`], for each block of L⁻. It is empty without R, and for blocks over [`LARGEST_PLAIN`].
    mirrors: Array<u8>,
}

impl<T: Real> Factors<T> {
    /// `positions` is the inverse of `order`.
    pub fn new(meter: &Meter, elimination: &Elimination, order: Order, positions: &Order) -> Result<Self> {
        let pattern = elimination.pattern();
        let (n, count, triangles) = (pattern.block_size(), order.len(), elimination.triangles());
        let is_padded =
            n == 1 && order.is_natural() && !has_even_rows(pattern, |row| triangles.lower(row).len());
        let padded = |len: usize| if is_padded && len > 0 { (len - 1).next_multiple_of(4) + 1 } else { len };
        let rows = &order;
        let place = move |&column: &u32| positions.at(column as usize) as u32;
        let row_before = move |position: usize, ahead: usize| {
            rows.jump(ahead).inspect(|&ahead| prefetch_row(triangles, ahead));
            rows.at(position)
        };

        let lengths = (0..count).map(|position| padded(triangles.lower(rows.at(position)).len()));
        let lower = Rows::new(meter, n, lengths, move |position, columns| {
            let given = &triangles.columns[triangles.lower(row_before(position, position + 8))];
            let padding = columns.len() - given.len();
            (0_usize..)
                .zip(columns)
                .for_each(|(k, column)| *column = place(&given[k.saturating_sub(padding)]));
        })?;
        let lengths = (0..count).rev().map(|position| padded(triangles.upper(rows.at(position)).len()));
        let upper = Rows::new(meter, n, lengths, move |turn, columns| {
            let position = count - 1 - turn;
            let given = &triangles.columns[triangles.upper(row_before(position, position.wrapping_sub(8)))];
            (0_usize..).zip(columns).for_each(|(k, column)| *column = place(&given[k.min(given.len() - 1)]));
        })?;

        let (mut remainder, mut mirrors) = (None, Array::zeros(meter, 0)?);
        if let Some(changes) = Changes::new(elimination)? {
            let lengths = (0..count).map(|position| changes.columns(order.at(position)).count());
            remainder = Some(Rows::new(meter, n, lengths, |position, columns| {
                changes
                    .columns(order.at(position))
                    .zip(columns)
                    .for_each(|(given, column)| *column = place(&given));
            })?);
            if n <= LARGEST_PLAIN {
                mirrors = Array::zeros(meter, lower.blocks(0..count).end)?;
                for position in 0..count {
                    let given = &changes.mirrors[triangles.lower(order.at(position))];
                    let own = mirrors[lower.blocks(position..position + 1)].iter_mut().rev();
                    own.zip(given.iter().rev()).for_each(|(mirror, &given)| *mirror = given);
                }
            }
        }
        let inverses = Array::zeros(meter, count * n * n)?;
        Ok(Self { block_size: n, order, is_padded, lower, upper, inverses, remainder, mirrors })
    }

    /// Those of the row at `position`, which has `left` blocks in L⁻, if only its diagonal changes.
    #[inline(always)]
    pub fn mirrors(&self, position: usize, left: usize) -> Option<&[u8]> {
        let end = self.lower.blocks(0..position + 1).end;
        self.mirrors
            .get(end - left..end)
            .filter(|mirrors| mirrors.first() != Some(&NO_MIRROR) && self.remainder.is_some())
    }

    /// Where the pivot block of a row is, and then its inverse.
    #[inline(always)]
    pub fn pivot(&self, n: usize, position: usize) -> *mut T {
        self.inverses.start().wrapping_add((self.order.len() - 1 - position) * n * n)
    }
}
