//! Deals out runs of the natural order to threads.
//!
//! A banded matrix falls into *sheets*, such as the planes of a grid, each of which needs the one before.
//! The level of the rows drops where one starts.

use ceed_core::backend::{Elimination, sample_rows};

use super::division::Piece;
use crate::pool::share;

/// The blocks of a run, on average. Threads can wait for each other only between runs.
const RUN_BLOCKS: usize = 2048;
/// The start and the end of a run take as long as this many blocks do.
const OVERHEAD_BLOCKS: usize = 256;

/// The time, in rows, and the pieces for up to `threads`. Waiting for another takes as long as `handover` rows do.
pub fn deal(elimination: &Elimination, threads: usize, handover: usize) -> (usize, Vec<Piece>) {
    let (pattern, rows) = (elimination.pattern(), elimination.pattern().block_rows());
    let [run, overhead] =
        [RUN_BLOCKS, OVERHEAD_BLOCKS].map(|blocks| (blocks * rows).div_ceil(pattern.block_count()));
    let simulation = Simulation { elimination, threads, handover, overhead };

    // Each run goes to whoever can start it first. The workers then follow each other through neighbouring sheets.
    let following = simulation.run(cuts(elimination, run).windows(2).map(|run| (run[0], run[1], None)));
    if following.0 * threads < 2 * rows && following.0 * 3 < 2 * rows {
        return following;
    }

    // Small sheets leave no room for that. Then each worker takes the same strip of every one.
    let mut reaches = Vec::from_iter(
        sample_rows(pattern).map(|row| row - pattern.columns()[pattern.row(row).start] as usize),
    );
    reaches.sort_unstable();
    let sheet = reaches[reaches.len() / 2].max(run);
    let workers = threads.min(2 * sheet / run);
    let cuts = cuts(elimination, sheet);
    let strips = cuts.windows(2).flat_map(|sheet| {
        let (start, len) = (sheet[0], sheet[1] - sheet[0]);
        let each = (len / (workers * run)).max(1);
        (0..workers * each).map(move |k| {
            let own = share(len, workers * each, k);
            (start + own.start, start + own.end, Some(k / each))
        })
    });
    std::cmp::min_by_key(following, simulation.run(strips.filter(|run| run.0 < run.1)), |(time, _)| *time)
}

/// The ends of the rows, and in each `window` of them the one where the level drops most.
fn cuts(elimination: &Elimination, window: usize) -> Vec<usize> {
    let levels = elimination.levels();
    let rise = |&row: &usize| i64::from(levels[row]) - i64::from(levels[row - 1]);
    let steepest = |first: usize| (first..levels.len().min(first + window)).min_by_key(rise);
    let inner = (1..levels.len()).step_by(window).filter_map(steepest);
    [0].into_iter().chain(inner).chain([levels.len()]).collect()
}

struct Simulation<'a> {
    elimination: &'a Elimination,
    threads: usize,
    handover: usize,
    overhead: usize,
}

impl Simulation<'_> {
    /// Times a forward sweep over consecutive `runs`, each with its start, its end and any worker that must take it.
    fn run(&self, runs: impl Iterator<Item = (usize, usize, Option<usize>)>) -> (usize, Vec<Piece>) {
        let pattern = self.elimination.pattern();
        let (mut free_at, mut pieces, mut finish) = (vec![0; self.threads], Vec::<Piece>::new(), Vec::new());
        // For each row so far, its piece; and for each piece, the last that has needed it.
        let (mut piece_of, mut needed_by) = (Vec::<u32>::with_capacity(pattern.block_rows()), Vec::new());
        for (number, (first, end, fixed)) in (0..).zip(runs) {
            // When each worker has finished what this run needs, and another has seen that.
            let mut ready = vec![0; self.threads];
            let columns = &pattern.columns()[pattern.row(first).start..pattern.row(end - 1).end];
            for &piece in columns.iter().filter_map(|&column| piece_of.get(column as usize)) {
                if std::mem::replace(&mut needed_by[piece as usize], number) != number {
                    let ready = &mut ready[pieces[piece as usize].worker];
                    *ready = usize::max(*ready, finish[piece as usize] + self.handover);
                }
            }
            let start = |worker: usize| {
                let others = (0..self.threads).filter(|&other| other != worker);
                others.fold(free_at[worker], |start: usize, other| start.max(ready[other]))
            };
            // To change workers costs the processor its view of the streams.
            let previous = pieces.last().map_or(0, |piece| piece.worker);
            let cost = |&worker: &usize| start(worker) + if worker == previous { 0 } else { self.handover };
            let worker = fixed.or_else(|| (0..self.threads).min_by_key(cost)).unwrap_or(0);
            free_at[worker] = start(worker) + self.overhead + end - first;
            finish.push(free_at[worker]);
            needed_by.push(number);
            piece_of.resize(end, number);
            pieces.push(Piece { level: number, worker, positions: first..end });
        }
        (free_at.into_iter().max().unwrap_or(0), pieces)
    }
}

#[cfg(test)]
mod tests {
    use ceed_core::BlockPattern;

    use super::*;

    fn grid(sides: &[usize]) -> Elimination {
        let (rows, mut stride) = (sides.iter().product::<usize>(), 1);
        let (mut i, mut j) = (Vec::from_iter(0..rows), Vec::from_iter(0..rows));
        for side in sides {
            for row in (0..rows).filter(|row| row / stride % side > 0) {
                i.extend([row, row - stride]);
                j.extend([row - stride, row]);
            }
            stride *= side;
        }
        Elimination::new(&BlockPattern::from_triplets((rows, rows), 1, &i, &j).unwrap()).unwrap()
    }

    #[test]
    fn four_threads_share_a_cube_and_a_plane() {
        for elimination in [grid(&[50, 50, 40]), grid(&[1100, 90])] {
            let (rows, (time, pieces)) = (elimination.levels().len(), deal(&elimination, 4, 600));
            assert!(pieces.into_iter().flat_map(|piece| piece.positions).eq(0..rows));
            assert!(time < rows * 2 / 5, "{time} for {rows} rows");
        }
    }
}
