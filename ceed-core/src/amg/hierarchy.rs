//! Chooses the levels of a multigrid, on the host, and how a cycle goes through them.

use std::sync::Arc;

use super::graph::Graph;
use super::modes::Modes;
use super::pairing;
use super::{Aggregation, Tuning};
use crate::backend::memory;
use crate::ranks::Ranks;
use crate::{BlockPattern, Result, Scalar};

/// A level of at most this many rows is inverted, which a GPU can do in shared memory.
pub const DENSE_ROWS: usize = 45;
/// Ranks gather a level of at most this many rows, or of that many for each.
const GATHERED_ROWS: usize = 2000;
const ROWS_OF_A_RANK: usize = 32;
/// Coarsening ends where it keeps more of the nodes than this.
const STALLED: f64 = 0.8;
/// A level is visited twice as often as the one above if its work stays below this power of the finest's.
const DECAY: f64 = 0.7;
const MAX_VISITS: usize = 8;
/// A GPU spends longer on launching than on working for a level of fewer blocks.
const LAUNCH_BOUND: usize = 500_000;

/// The errors in a coarse row are within this many roundings of the finest diagonal, summed over its nodes.
const ROUNDINGS: f64 = 4.0;

/// One step down from a level.
pub struct Descent {
    pub aggregation: Arc<Aggregation>,
    /// How many cycles solve the coarse level's system: 1 or 2.
    pub cycles: usize,
    /// The factor on the coarse correction.
    pub boost: f64,
}

/// The levels of a multigrid.
pub struct Plan {
    /// From the finest level down.
    pub descents: Vec<Descent>,
    /// If the coarsest level is inverted: for each node, the share by which its diagonal is raised.
    pub shifts: Vec<f64>,
}

/// Chooses the levels for a matrix.
///
/// Constants on aggregates have too much energy, so their correction comes out too small, and
/// `boost` makes up for that. It is below 2, which keeps a second cycle convergent and so the
/// preconditioner definite. Where work is `launched`, only the first coarse level and those below
/// large ones get a second cycle.
///
/// Aggregates along lines are kept short, unless each further level costs launches or another smoother follows.
pub fn plan<T: Scalar>(
    pattern: &BlockPattern,
    values: &[T],
    mut modes: Option<Modes>,
    Tuning { boost, is_followed }: Tuning,
    launched: bool,
    ranks: Option<&dyn Ranks>,
) -> Result<Plan> {
    // Ranks decide by their totals, so that all take the same way through a cycle.
    let total = |own: usize| {
        let mut sum = [own as f64];
        ranks.map_or(Ok(()), |ranks| ranks.sum(&mut sum)).map(|()| sum[0] as usize)
    };
    let count = total(1)?;
    let last_rows = ranks.map_or(DENSE_ROWS, |_| GATHERED_ROWS.max(ROWS_OF_A_RANK * count));
    let (blocks, launched) = (total(pattern.block_count())?, total(launched.into())? > 0);
    let (mut descents, mut fine, mut visits) = (Vec::<Descent>::new(), pattern.clone(), 1);
    let mut graph = Graph::new(pattern, values, modes.as_ref().map(|modes| &modes.values[..]))?;
    let mut noise =
        memory::collect(graph.diagonal.iter().map(|d| ROUNDINGS * T::epsilon().widen() * d.abs()))?;
    while total(fine.shape().0)? > last_rows {
        let (partition, mut contracted) = pairing::aggregate(&graph, &mut noise, !launched && !is_followed)?;
        let aggregates = total(partition.count)?;
        if aggregates == 0 || aggregates as f64 > STALLED * total(graph.nodes())? as f64 {
            break;
        }
        let coarse = contracted.sort(modes.as_ref().map_or(fine.block_size(), |modes| modes.count))?;
        let basis;
        (basis, modes) = modes.map(|modes| modes.factor(fine.block_size(), &partition)).transpose()?.unzip();
        let aggregation = Arc::new(Aggregation::new(&fine, &coarse, partition.aggregates, basis)?);

        // Blocks are counted, since the first coarse level may have larger ones.
        let budget = blocks as f64 * DECAY.powi(descents.len() as i32 + 1);
        let affordable = visits < MAX_VISITS && (2 * visits * total(coarse.block_count())?) as f64 <= budget;
        let worthwhile =
            !launched || descents.is_empty() || total(fine.block_count())? >= LAUNCH_BOUND * count;
        let cycles = if affordable && worthwhile && total(coarse.shape().0)? > DENSE_ROWS { 2 } else { 1 };
        descents.push(Descent { aggregation, cycles, boost });
        (fine, graph, visits) = (coarse, contracted, visits * cycles);
    }
    // Factors multiply down to the next repeated cycle, so those levels share one.
    for run in descents.split_inclusive_mut(|descent| descent.cycles == 2) {
        let share = boost.powf(1.0 / run.len() as f64);
        run.iter_mut().for_each(|descent| descent.boost = share);
    }
    let shifts = if fine.shape().0 <= DENSE_ROWS { shifts(&graph, &noise) } else { Vec::new() };
    Ok(Plan { descents, shifts })
}

/// Lifts each diagonal above its `noise`, and ties down each part that floats at its stiffest node. That
/// changes no solution of a consistent system but for a rigid motion, which would otherwise be amplified.
fn shifts(graph: &Graph<'_>, noise: &[f64]) -> Vec<f64> {
    let share =
        |(noise, diagonal): (&f64, &f64)| if diagonal.is_normal() { noise / diagonal.abs() } else { 0.0 };
    let mut shifts: Vec<f64> = noise.iter().zip(&graph.diagonal).map(share).collect();
    let mut seen = vec![false; graph.nodes()];
    for root in 0..graph.nodes() {
        if std::mem::replace(&mut seen[root], true) {
            continue;
        }
        let (mut waiting, mut stiffest, mut energy, mut bound) = (vec![root], root, 0.0, 0.0);
        while let Some(i) = waiting.pop() {
            stiffest = if graph.diagonal[i] > graph.diagonal[stiffest] { i } else { stiffest };
            bound += noise[i];
            for (j, entry) in graph.row(i).filter(|&(_, entry)| entry != 0.0) {
                energy += entry;
                waiting.extend((!std::mem::replace(&mut seen[j], true)).then_some(j));
            }
        }
        shifts[stiffest] += f64::from(f64::abs(energy) < bound);
    }
    shifts
}
