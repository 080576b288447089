//! Chooses the tiles of a sweep by simulating a few candidates.

use ceed_core::Result;
use ceed_core::backend::Elimination;
use ceed_core::backend::schedule::Schedule;

use crate::host::HostThreads;

/// So few levels, if each fills this many tiles, are shared out without a simulation.
const FEW_LEVELS: usize = 64;
const WIDE_LEVEL: usize = 16;

/// What a sweep costs on some hardware. Times are in any one unit.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// How many tiles run at once.
    pub workers: usize,
    /// The least time of a stage.
    pub stage: f64,
    /// A worker's time for each stored block of a row.
    pub block: f64,
    /// The time from a result in one tile to its use in another.
    pub handover: f64,
    /// The rows of a tile when each level is shared out among the workers.
    pub level_tile_rows: usize,
}

impl Machine {
    /// The schedule that it should finish soonest.
    ///
    /// On a grid numbered line by line, long runs of the natural order form a pipeline in which
    /// few dependencies cross tiles. Under an ordering such as Cuthill–McKee those runs would follow
    /// one another, and sharing out each level is better.
    pub fn plan(&self, elimination: &Elimination, host: &HostThreads) -> Result<Schedule> {
        let (rows, levels) = (elimination.levels().len(), elimination.level_count());
        let by_level = || Schedule::by_level(elimination, self.level_tile_rows);
        if levels <= FEW_LEVELS && rows >= levels * WIDE_LEVEL * self.level_tile_rows {
            return Ok(by_level());
        }
        // `None` shares out the levels. The others have ever fewer tiles, until that stops helping.
        let halves = std::iter::successors(Some(self.workers), |&tiles| (tiles > 1).then_some(tiles / 2));
        let candidates = [None].into_iter().chain(halves.map(Some));
        let simulate = |tiles: Option<usize>| {
            let schedule =
                tiles.map_or_else(by_level, |tiles| Schedule::natural(elimination, rows.div_ceil(tiles)));
            Ok((self.duration(elimination, &schedule), schedule))
        };
        let mut timed = host.map_lazily(candidates, simulate);
        let (mut best, mut previous) = (timed.next().expect("there are candidates")?, f64::INFINITY);
        for candidate in timed {
            let candidate = candidate?;
            if candidate.0 > std::mem::replace(&mut previous, candidate.0) {
                break;
            }
            best = if candidate.0 <= best.0 { candidate } else { best };
        }
        Ok(best.1)
    }

    /// The time of the forward sweep, by simulation.
    fn duration(&self, elimination: &Elimination, schedule: &Schedule) -> f64 {
        let pattern = elimination.pattern();
        let mut free_at = vec![0.0; self.workers];
        let mut finished = vec![(0_u32, 0.0_f32); schedule.order().len()];
        for tile in 0..schedule.tile_count() {
            let clock = &mut free_at[tile % self.workers];
            *clock += self.handover;
            for stage in schedule.stages(tile) {
                let rows = &schedule.order()[stage];
                let mut blocks = 0;
                for &row in rows {
                    blocks += pattern.row(row as usize).len();
                    for &column in &pattern.columns()[elimination.lower(row as usize)] {
                        let (owner, time) = finished[column as usize];
                        if owner != tile as u32 {
                            *clock = clock.max(f64::from(time) + self.handover);
                        }
                    }
                }
                *clock += self.stage.max(blocks as f64 * self.block);
                rows.iter().for_each(|&row| finished[row as usize] = (tile as u32, *clock as f32));
            }
        }
        free_at.into_iter().fold(0.0, f64::max)
    }
}
