//! Decides which thread takes which rows of a sweep.

use std::ops::Range;

use ceed_core::backend::Elimination;
use ceed_core::backend::schedule::Schedule;

use super::runs;
use crate::pool::share;

/// Rows for one worker. They need only each other, and pieces of a lower `level`.
#[derive(Clone)]
pub struct Piece {
    pub level: u32,
    pub worker: usize,
    pub positions: Range<usize>,
}

/// Who takes which rows. Every worker goes through its pieces level by level, so none can wait for
/// another in a circle.
pub struct Division {
    pub workers: usize,
    /// Sorted by level; empty for one worker, which follows the order.
    pub pieces: Vec<Piece>,
}

impl Division {
    /// The quickest division among up to `threads`. Waiting for another thread takes as long as
    /// `handover` rows do.
    pub fn new(
        elimination: &Elimination,
        schedule: Option<&Schedule>,
        threads: usize,
        handover: usize,
    ) -> Self {
        let rows = elimination.pattern().block_rows();
        let timed = (threads > 1 && elimination.level_count() * 4 <= rows).then(|| match schedule {
            Some(schedule) => Self::of_tiles(elimination, schedule, threads, handover),
            None => {
                let (time, pieces) = runs::deal(elimination, threads, handover);
                (
                    time,
                    Self { workers: pieces.iter().fold(1, |most, piece| most.max(piece.worker + 1)), pieces },
                )
            }
        });
        match timed {
            Some((time, division)) if time <= rows * 4 / 5 => division,
            _ => Self { workers: 1, pieces: Vec::new() },
        }
    }

    /// Deals out a schedule's tiles, or parts of its stages. It also returns the time, in rows.
    fn of_tiles(
        elimination: &Elimination,
        schedule: &Schedule,
        threads: usize,
        handover: usize,
    ) -> (usize, Self) {
        let (rows, tiles) = (schedule.order().len(), schedule.tile_count());
        let stages = (0..tiles).flat_map(|tile| schedule.stages(tile).map(move |stage| (tile, stage)));
        let level = |stage: &Range<usize>| elimination.levels()[schedule.order()[stage.start] as usize];

        // Whole tiles form a pipeline, in which a worker waits only until that is full. It fills sooner
        // if they are dealt out in turn than in runs, but then more results pass between the cores.
        let workers = threads.min(tiles);
        let deal = |worker: &dyn Fn(usize) -> usize| {
            Self::sorted(
                workers,
                stages.clone().map(|(tile, positions)| Piece {
                    level: level(&positions),
                    worker: worker(tile),
                    positions,
                }),
            )
        };
        let (in_runs, in_turn) = (deal(&|tile| tile * workers / tiles), deal(&|tile| tile % workers));
        let timed = [
            (in_runs.busiest_rows() + workers * handover, in_runs),
            (in_turn.busiest_rows() * 11 / 8 + tiles * handover, in_turn),
        ];
        let (tiles_time, by_tiles) = timed.into_iter().min_by_key(|&(time, _)| time).expect("there are two");

        // Where a tile has few levels, as after Cuthill–McKee, tiles cannot overlap; share each stage.
        let stages_time = rows / threads + stages.clone().count() * handover;

        if tiles_time <= stages_time {
            (tiles_time, by_tiles)
        } else {
            let parts = stages.flat_map(|(_, stage)| {
                (0..threads).map(move |worker| {
                    let part = share(stage.len(), threads, worker);
                    Piece {
                        level: level(&stage),
                        worker,
                        positions: stage.start + part.start..stage.start + part.end,
                    }
                })
            });
            (stages_time, Self::sorted(threads, parts.filter(|piece| !piece.positions.is_empty())))
        }
    }

    fn sorted(workers: usize, pieces: impl Iterator<Item = Piece>) -> Self {
        let mut pieces: Vec<_> = pieces.collect();
        pieces.sort_by_key(|piece| (piece.level, piece.worker));
        Self { workers, pieces }
    }

    /// The rows of each level's busiest worker, summed.
    fn busiest_rows(&self) -> usize {
        let rows = |pieces: &[Piece]| pieces.iter().map(|piece| piece.positions.len()).sum();
        let busiest =
            |level: &[Piece]| level.chunk_by(|a, b| a.worker == b.worker).map(rows).max().unwrap_or(0);
        self.pieces.chunk_by(|a, b| a.level == b.level).map(busiest).sum()
    }
}
