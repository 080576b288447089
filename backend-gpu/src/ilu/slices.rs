//! Packs one sweep's rows into the slices that `layout.cu` and `sweep.cu` describe.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use ceed_core::Result;
use ceed_core::backend::schedule::Schedule;
use ceed_core::backend::{Elimination, memory};

use crate::host::HostThreads;

const NONE: u32 = u32::MAX;
const FAR: u32 = 1 << 31;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Tile {
    first_slice: u32,
    end_slice: u32,
    steps: u32,
    unused: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Slice {
    first_slot: u32,
    step: u32,
    rounds: u32,
    lanes: u32,
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Side {
    first_slot: u32,
    slots: u16,
    own_slot: u16,
}

/// The sizes that the sweep kernel is compiled for.
#[derive(Clone, Copy)]
pub struct Shape {
    /// The rows of a block.
    pub size: usize,
    /// The blocks of a slot.
    pub depth: usize,
    /// The slots of a full slice.
    pub slots: usize,
    /// The warps of a thread block, and so the most slices of a step.
    pub warps: usize,
}

impl Shape {
    /// The entries of the ring: room for the results of two full steps.
    pub fn ring(self) -> usize {
        (2 * self.warps * self.slots * self.size).next_power_of_two()
    }

    /// The `sources` field with which the row at `turn` finds the result of the row at `source`.
    fn source(self, turn: usize, source: usize, first_of_tile: usize) -> u32 {
        // Any row of the step may be written while this one is read.
        let intact = (turn - source + self.warps * self.slots + 1) * self.size <= self.ring();
        let entry = source * self.size;
        if source >= first_of_tile && intact { (entry % self.ring()) as u32 } else { entry as u32 + FAR }
    }

    /// The slots of a row with this many blocks on one side.
    pub fn pieces(self, blocks: usize) -> usize {
        blocks.div_ceil(self.depth).max(1)
    }
}

#[derive(Default)]
pub struct Slices {
    pub tiles: Vec<Tile>,
    pub slices: Vec<Slice>,
    /// The fields of every `Slot`.
    pub slot_words: Vec<u32>,
    pub slot_count: usize,
    /// Whether any slice has several rounds.
    pub has_rounds: bool,
    /// The turn of the first row of the tile that is being packed.
    first_turn: usize,
    /// By turn.
    pub sides: Vec<Side>,
}

/// A sweep's view of the schedule.
struct Direction<'a> {
    elimination: &'a Elimination,
    positions: &'a [u32],
    forward: bool,
}

impl Direction<'_> {
    fn turn(&self, row: u32) -> usize {
        let position = self.positions[row as usize] as usize;
        if self.forward { position } else { self.positions.len() - 1 - position }
    }

    fn blocks(&self, row: u32) -> Range<usize> {
        if self.forward { self.elimination.lower(row as usize) } else { self.elimination.upper(row as usize) }
    }

    /// The items in the order in which this sweep meets them.
    fn ordered<I>(&self, mut items: impl DoubleEndedIterator<Item = I>) -> impl Iterator<Item = I> {
        let forward = self.forward;
        std::iter::from_fn(move || if forward { items.next() } else { items.next_back() })
    }
}

impl Slices {
    /// Packs a sweep, with a run of tiles for each thread. `positions` are the schedule's.
    pub fn new(
        elimination: &Elimination,
        (schedule, positions): (&Schedule, &[u32]),
        shape: Shape,
        forward: bool,
        host: &HostThreads,
    ) -> Result<Self> {
        let direction = Direction { elimination, positions, forward };
        let tiles = Vec::from_iter(direction.ordered(0..schedule.tile_count()));
        let runs = tiles.chunks(tiles.len().div_ceil(host.count()).max(1)).collect();
        let parts = host.map(runs, |tiles| Self::of_tiles(&direction, schedule, shape, tiles))?;

        let total = |len: fn(&Self) -> usize| parts.iter().map(len).sum();
        let mut all = Self {
            slot_count: memory::stored_index(
                "the number of slots of the factors",
                total(|part| part.slot_count),
            )? as usize,
            slot_words: memory::zeros(total(|part| part.slot_words.len()))?,
            sides: memory::zeros(positions.len())?,
            ..Self::default()
        };
        let (mut words, mut sides, mut slots, mut copies) =
            (&mut all.slot_words[..], &mut all.sides[..], 0, Vec::new());
        for part in parts {
            let before = all.slices.len() as u32;
            let moved = |&tile: &Tile| Tile {
                first_slice: before + tile.first_slice,
                end_slice: before + tile.end_slice,
                ..tile
            };
            all.tiles.extend(part.tiles.iter().map(moved));
            all.slices.extend(
                part.slices.iter().map(|&slice| Slice { first_slot: slots + slice.first_slot, ..slice }),
            );
            all.has_rounds |= part.has_rounds;
            let room =
                words.split_off_mut(..part.slot_words.len()).zip(sides.split_off_mut(..part.sides.len()));
            let first = slots;
            slots += part.slot_count as u32;
            copies.push((room.expect("they were counted"), first, part));
        }
        host.map(copies, |((words, sides), first, part)| {
            words.copy_from_slice(&part.slot_words);
            for (to, side) in sides.iter_mut().zip(part.sides) {
                *to = Side { first_slot: first + side.first_slot, ..side };
            }
            Ok(())
        })?;
        Ok(all)
    }

    /// Packs consecutive tiles, counting slices and slots from zero.
    fn of_tiles(
        direction: &Direction<'_>,
        schedule: &Schedule,
        shape: Shape,
        tiles: &[usize],
    ) -> Result<Self> {
        let (mut packed, mut rows) = (Self::default(), Vec::new());
        let count: usize = tiles.iter().map(|&tile| schedule.tile(tile).len()).sum();
        packed.sides.reserve(count);
        packed.slot_words.reserve(count * (shape.depth + 2));
        for &tile in tiles {
            let positions = schedule.tile(tile);
            packed.first_turn =
                if direction.forward { positions.start } else { schedule.order().len() - positions.end };
            let (first_slice, mut step) = (packed.slices.len() as u32, 0);
            for stage in direction.ordered(schedule.stages(tile)) {
                rows.clear();
                rows.extend(direction.ordered(schedule.order()[stage].iter().copied()));
                let (mut rest, mut count) = (&rows[..], 0);
                while !rest.is_empty() {
                    let taken =
                        packed.add_slice(direction, shape, rest, step + (count / shape.warps) as u32)?;
                    (rest, count) = (&rest[taken..], count + 1);
                }
                step += count.div_ceil(shape.warps) as u32;
            }
            packed.tiles.push(Tile {
                first_slice,
                end_slice: packed.slices.len() as u32,
                steps: step,
                unused: 0,
            });
        }
        Ok(packed)
    }

    /// Adds a slice with as many of the first `rows` as fit, and at least one. Returns how many.
    fn add_slice(
        &mut self,
        direction: &Direction<'_>,
        shape: Shape,
        rows: &[u32],
        step: u32,
    ) -> Result<usize> {
        let pieces = |row: u32| shape.pieces(direction.blocks(row).len());
        let (mut taken, mut used) = (1, pieces(rows[0]));
        while taken < rows.len() && used + pieces(rows[taken]) <= shape.slots {
            used += pieces(rows[taken]);
            taken += 1;
        }
        let (rounds, slots) = (used.div_ceil(shape.slots), used.min(shape.slots));
        let first_slot = self.slot_count as u32;
        let (mut own_slot, mut most_pieces) = (0, 0);
        for &row in &rows[..taken] {
            let pieces = if rounds > 1 { rounds * slots } else { pieces(row) };
            let (turn, first_turn) = (direction.turn(row), self.first_turn);
            let columns = &direction.elimination.pattern().columns()[direction.blocks(row)];
            let mut sources = columns.iter().map(|&k| shape.source(turn, direction.turn(k), first_turn));
            for piece in 0..pieces {
                self.slot_words.extend([
                    (turn * shape.size) as u32,
                    if piece == 0 { row * shape.size as u32 } else { NONE },
                ]);
                self.slot_words.extend(
                    (0..shape.depth).map(|_| sources.next().unwrap_or((shape.ring() + shape.size) as u32)),
                );
            }
            self.sides.push(Side { first_slot, slots: slots as u16, own_slot: own_slot as u16 });
            own_slot += pieces;
            most_pieces = most_pieces.max(pieces.min(slots));
        }
        self.slot_count += own_slot;
        memory::stored_index("the number of slots of the factors", self.slot_count)?;
        self.has_rounds |= rounds > 1;
        let lanes = ((slots | most_pieces << 16) * shape.size) as u32;
        self.slices.push(Slice { first_slot, step, rounds: rounds as u32, lanes });
        Ok(taken)
    }
}
