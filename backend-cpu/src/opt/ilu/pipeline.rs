//! Runs a sweep on several threads, each waiting only for the rows that it needs.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use ceed_core::backend::Elimination;
use crossbeam_utils::CachePadded;

use super::division::Division;
use super::order::Order;
use crate::pool::{Pool, wait_until};

/// One sweep, in one direction.
pub struct Pipeline {
    workers: Vec<Worker>,
}

#[derive(Default)]
struct Worker {
    batches: Vec<Batch>,
    /// Another worker, and the progress that it must have made.
    needs: Vec<(u32, u32)>,
    /// The positions of the other workers' rows that it reads, as it first does. In the natural order
    /// there are none, since the processor sees those coming.
    imports: Vec<u32>,
    /// How many levels it has finished.
    progress: CachePadded<AtomicU32>,
}

struct Batch {
    positions: Range<u32>,
    /// How many of the worker's next `needs` come before it.
    needs: u32,
    /// How many of its next `imports` it reads.
    imports: u32,
    /// Whether it ends the worker's part of a level.
    ends_level: bool,
}

impl Pipeline {
    /// `positions` is the inverse of `order`.
    pub fn new(
        elimination: &Elimination,
        [order, positions]: [&Order; 2],
        division: &Division,
        forward: bool,
    ) -> Self {
        let mut workers: Vec<_> = (0..division.workers).map(|_| Worker::default()).collect();
        if let [only] = &mut workers[..] {
            let all = Batch { positions: 0..order.len() as u32, needs: 0, imports: 0, ends_level: false };
            only.batches.extend((order.len() > 0).then_some(all));
            return Self { workers };
        }
        let mut shares: Vec<_> =
            division.pieces.chunk_by(|a, b| (a.level, a.worker) == (b.level, b.worker)).collect();
        if !forward {
            shares.reverse();
        }
        // The worker of each row that has been seen, and its progress once that row is done.
        let mut done_at = vec![(0, 0); order.len()];
        let mut awaited = vec![vec![0; workers.len()]; workers.len()];
        let mut wanted = Vec::new();
        let mut imported_by = vec![u32::MAX; order.len()];
        for pieces in shares {
            let own = pieces[0].worker;
            let (worker, awaited) = (&mut workers[own], &mut awaited[own]);
            awaited[own] += 1;
            for (k, piece) in pieces.iter().enumerate() {
                let imported = worker.imports.len();
                for row in piece.positions.clone().map(|position| order.at(position)) {
                    done_at[row] = (own as u32, awaited[own]);
                    let blocks = if forward { elimination.lower(row) } else { elimination.upper(row) };
                    for &column in &elimination.pattern().columns()[blocks] {
                        let (other, progress) = done_at[column as usize];
                        if other as usize != own
                            && !order.is_natural()
                            && std::mem::replace(&mut imported_by[column as usize], own as u32) != own as u32
                        {
                            worker.imports.push(positions.at(column as usize) as u32);
                        }
                        if progress > awaited[other as usize] {
                            awaited[other as usize] = progress;
                            wanted.push(other);
                        }
                    }
                }
                wanted.sort_unstable();
                wanted.dedup();
                let positions = piece.positions.start as u32..piece.positions.end as u32;
                worker.batches.push(Batch {
                    positions,
                    needs: wanted.len() as u32,
                    imports: (worker.imports.len() - imported) as u32,
                    ends_level: k + 1 == pieces.len(),
                });
                worker.needs.extend(wanted.drain(..).map(|other| (other, awaited[other as usize])));
            }
        }
        Self { workers }
    }

    /// The positions of the other workers' rows that a worker reads.
    pub fn imports(&self, worker: usize) -> impl Iterator<Item = usize> {
        self.workers
            .get(worker)
            .into_iter()
            .flat_map(|worker| &worker.imports)
            .map(|&position| position as usize)
    }

    /// Calls `job(worker, positions)` for every batch, once the rows that it depends on are done. Before
    /// that it calls `fetch` for each of those that is another worker's, so that their transfers overlap.
    pub fn run(
        &mut self,
        pool: &Pool,
        fetch: impl Fn(usize) + Sync,
        job: impl Fn(usize, Range<usize>) + Sync,
    ) {
        self.workers.iter_mut().for_each(|worker| *worker.progress.get_mut() = 0);
        pool.run(self.workers.len(), &|own| {
            let worker = &self.workers[own];
            let (mut needs, mut imports, mut levels) = (worker.needs.iter(), worker.imports.iter(), 0);
            // The progress last seen, since a look at another core's counter is slow.
            let mut seen = (own as u32, 0);
            for batch in &worker.batches {
                for &(other, progress) in needs.by_ref().take(batch.needs as usize) {
                    wait_until(|| {
                        if seen.0 != other || seen.1 < progress {
                            seen = (other, self.workers[other as usize].progress.load(Ordering::Acquire));
                        }
                        seen.1 >= progress
                    });
                }
                imports.by_ref().take(batch.imports as usize).for_each(|&position| fetch(position as usize));
                job(own, batch.positions.start as usize..batch.positions.end as usize);
                if batch.ends_level {
                    levels += 1;
                    worker.progress.store(levels, Ordering::Release);
                }
            }
        });
    }
}
