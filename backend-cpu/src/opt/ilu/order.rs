//! The order in which the rows of the factors are stored. It fixes the rounding of a fused solve's dot
//! products, so it must not depend on the threads.

use std::ops::Range;

use ceed_core::Result;
use ceed_core::backend::memory::Meter;
use ceed_core::backend::schedule::Schedule;
use ceed_core::backend::{Elimination, sample_rows};

use crate::array::Array;
use crate::opt::scalar_row::has_even_rows;

/// A tile has at least this many bytes of values, which keeps its levels wide.
const TILE_BYTES: usize = 2 << 20;
/// Or this many rows, whose indices and vectors then stay in the cache.
const TILE_ROWS: usize = 8 << 10;
const MAX_TILES: usize = 64;

/// The schedule for values of so many `bytes`: level by level within tiles, so that neighbours in time do not
/// wait for each other. Scalars have none unless they are scattered, since they wait for less time than it takes to
/// permute a vector.
pub fn schedule(elimination: &Elimination, bytes: usize) -> Option<Schedule> {
    let rows = elimination.pattern().block_rows();
    if elimination.pattern().block_size() == 1 && !is_scattered(elimination) {
        return None;
    }
    let tiles = 1 << (bytes / TILE_BYTES).max(rows / TILE_ROWS).clamp(1, MAX_TILES).ilog2();
    let mut schedule = Schedule::natural(elimination, rows.div_ceil(tiles));
    // Rows of one length in a run let the processor predict where each ends.
    let length = |blocks: Range<usize>| blocks.len().min(u16::MAX.into()) as u32;
    schedule.sort_stages_by_key(|row| length(elimination.lower(row)) << 16 | length(elimination.upper(row)));
    Some(schedule)
}

/// Whether the rows seem to be numbered at random: they are uneven, and most have no neighbour that is near.
fn is_scattered(elimination: &Elimination) -> bool {
    const NEAR: usize = 1024;
    let pattern = elimination.pattern();
    let is_alone = |&row: &usize| {
        let columns = &pattern.columns()[pattern.row(row)];
        columns.len() > 1 && columns.iter().all(|&column| !(1..NEAR).contains(&row.abs_diff(column as usize)))
    };
    2 * sample_rows(pattern).filter(is_alone).count() > sample_rows(pattern).len()
        && !has_even_rows(pattern, |row| elimination.lower(row).len())
}

/// A permutation.
pub struct Order {
    len: usize,
    /// Empty for the identity.
    items: Array<u32>,
}

impl Order {
    /// Of `len` items, which are in their natural order if `items` is `None`.
    pub fn new(meter: &Meter, len: usize, items: Option<&[u32]>) -> Result<Self> {
        Ok(Self { len, items: Array::copy_of(meter, items.unwrap_or_default())? })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_natural(&self) -> bool {
        self.items.is_empty()
    }

    #[inline(always)]
    pub fn at(&self, position: usize) -> usize {
        self.jump(position).unwrap_or(position)
    }

    /// The item at `position`, if there is one and a processor cannot see it coming.
    #[inline(always)]
    pub fn jump(&self, position: usize) -> Option<usize> {
        self.items.get(position).map(|&item| item as usize)
    }
}
