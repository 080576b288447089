//! Orders the rows of a triangular sweep for workers that talk slowly to each other.
//!
//! The rows are cut into *tiles*, and each tile into *stages* of rows that
//! do not depend on each other. A tile depends only on earlier tiles, so workers that take tiles in
//! order cannot deadlock. Read from the end, the same schedule serves the backward sweep. The
//! elimination order, and so the result, is the natural one under any schedule.

use std::ops::Range;

use super::Elimination;

/// Tiles of stages of block rows.
pub struct Schedule {
    order: Vec<u32>,
    stage_starts: Vec<u32>,
    tile_starts: Vec<u32>,
}

impl Schedule {
    /// Tiles that are runs of the natural order.
    pub fn natural(elimination: &Elimination, tile_rows: usize) -> Self {
        let tile_rows = tile_rows.max(1);
        let by_level = elimination.level_order();
        let mut next: Vec<usize> = (0..by_level.len()).step_by(tile_rows).collect();
        let (mut order, divisor) = (vec![0; by_level.len()], tile_rows.min(u32::MAX as usize) as u32);
        for &row in by_level {
            let position = &mut next[(row / divisor) as usize];
            order[*position] = row;
            *position += 1;
        }
        Self::cut(elimination, order, tile_rows)
    }

    /// Tiles that are runs of the level order.
    pub fn by_level(elimination: &Elimination, tile_rows: usize) -> Self {
        Self::cut(elimination, elimination.level_order().to_vec(), tile_rows.max(1))
    }

    fn cut(elimination: &Elimination, order: Vec<u32>, tile_rows: usize) -> Self {
        let level = |row: &u32| elimination.levels()[*row as usize];
        let (mut stage_starts, mut tile_starts, mut position) = (vec![0], vec![0], 0);
        for tile in order.chunks(tile_rows) {
            for stage in tile.chunk_by(|a, b| level(a) == level(b)) {
                position += stage.len() as u32;
                stage_starts.push(position);
            }
            tile_starts.push(stage_starts.len() as u32 - 1);
        }
        Self { order, stage_starts, tile_starts }
    }

    /// Sorts the rows within each stage, which keeps the schedule valid.
    pub fn sort_stages_by_key(&mut self, key: impl Fn(usize) -> u32) {
        let mut keyed = Vec::new();
        for stage in self.stage_starts.windows(2) {
            let rows = &mut self.order[stage[0] as usize..stage[1] as usize];
            keyed.clear();
            keyed.extend(rows.iter().map(|&row| u64::from(key(row as usize)) << 32 | u64::from(row)));
            keyed.sort_by_key(|keyed| keyed >> 32);
            rows.iter_mut().zip(&keyed).for_each(|(row, &keyed)| *row = keyed as u32);
        }
    }

    /// The row at each position.
    pub fn order(&self) -> &[u32] {
        &self.order
    }

    /// The position of each row.
    pub fn positions(&self) -> Vec<u32> {
        let mut positions = vec![0; self.order.len()];
        (0..).zip(&self.order).for_each(|(position, &row)| positions[row as usize] = position);
        positions
    }

    /// The number of tiles.
    pub fn tile_count(&self) -> usize {
        self.tile_starts.len() - 1
    }

    /// The positions of a tile.
    pub fn tile(&self, tile: usize) -> Range<usize> {
        let start = |tile: usize| self.stage_starts[self.tile_starts[tile] as usize] as usize;
        start(tile)..start(tile + 1)
    }

    /// The positions of each stage of a tile.
    pub fn stages(&self, tile: usize) -> impl DoubleEndedIterator<Item = Range<usize>> + Clone {
        let stages = self.tile_starts[tile] as usize..=self.tile_starts[tile + 1] as usize;
        self.stage_starts[stages].windows(2).map(|stage| stage[0] as usize..stage[1] as usize)
    }
}
