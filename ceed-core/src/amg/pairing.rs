//! Finds aggregates by pairing nodes, then pairs, then pairs of pairs.
//!
//! The *quality* of two parts is their coupling times (1 / m₁ + 1 / m₂), where m is the sum of the
//! diagonal over a part's nodes. It is high where the smoother removes the difference between them,
//! so that one coarse unknown can stand for both.

use super::graph::{Graph, NONE, Partition};
use crate::Result;
use crate::backend::memory;

const PASSES: usize = 3;
/// The least quality of a pair in each round, as a share of the best that either part could have had.
/// Good pairs go first, so that a poor one does not take their partners.
const ROUNDS: [f64; 3] = [0.8, 0.5, 0.25];
/// The last pass has a quarter of the first one's quality along lines, half of it in planes, and all of it in boxes.
/// A constant on a line of eight stands for it poorly, and so does one across lines that a pass has used up.
const LINE: f64 = 0.3;
/// A graph this small gains less from short lines than a further level costs.
const FEW_NODES: usize = 500;
/// A later neighbour must be this much better, so that rounding does not break up a regular grid.
const TIE: f64 = 1.05;
/// A part without a partner joins a pair that has this share of its diagonal.
const JOIN: f64 = 1.0 / 3.0;
/// A node whose couplings are a smaller share of its diagonal needs only the smoother.
const DOMINANT: f64 = 0.2;

/// Aggregates of about eight nodes, and the graph between them. `noise` is the rounding error in the diagonal
/// of each node, and becomes that of each aggregate.
/// With `short_lines`, they have fewer nodes where the strong couplings form lines.
pub fn aggregate(
    graph: &Graph<'_>,
    noise: &mut Vec<f64>,
    short_lines: bool,
) -> Result<(Partition, Graph<'static>)> {
    let mut mass = memory::copy(&graph.diagonal)?;
    let (mut whole, first_quality) = pair(graph, &mass, true)?;
    let mut coarse = graph.contract(&whole)?;
    mass = sum_by(&whole, &mass)?;
    for _ in 1..PASSES {
        let (pairs, quality) = pair(&coarse, &mass, false)?;
        if short_lines && graph.nodes() > FEW_NODES && quality < LINE * first_quality {
            break;
        }
        (coarse, mass) = (coarse.contract(&pairs)?, sum_by(&pairs, &mass)?);
        whole.merge(&pairs);
    }
    // An aggregate that is a whole floating part has nothing but noise on its diagonal.
    let sums = sum_by(&whole, noise)?;
    let leaders = (0..whole.count).map(|k| if coarse.diagonal[k] > sums[k] { k as u32 } else { NONE });
    let solid = numbered(memory::collect(leaders)?)?;
    if solid.count < whole.count {
        coarse = coarse.contract(&solid)?;
        whole.merge(&solid);
    }
    *noise = sum_by(&solid, &sums)?;
    Ok((whole, coarse))
}

impl Partition {
    /// Puts its aggregates together as `further` says.
    fn merge(&mut self, further: &Self) {
        for aggregate in &mut self.aggregates {
            *aggregate = further.aggregates.get(*aggregate as usize).copied().unwrap_or(NONE);
        }
        self.count = further.count;
    }
}

fn sum_by(partition: &Partition, values: &[f64]) -> Result<Vec<f64>> {
    let mut sums = memory::zeros(partition.count)?;
    for (&aggregate, value) in partition.aggregates.iter().zip(values) {
        if let Some(sum) = sums.get_mut(aggregate as usize) {
            *sum += value;
        }
    }
    Ok(sums)
}

/// What is known of a part while it looks for a partner.
#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Part {
    inverse_mass: f64,
    /// The quality of its best pair; infinite once it is taken, so that no pair is good enough.
    best: f64,
}

/// One pass. With `screen`, nodes that no aggregate would help are left out. It also returns the
/// quality of a node's best pair, on average.
fn pair(graph: &Graph<'_>, mass: &[f64], screen: bool) -> Result<(Partition, f64)> {
    let mut parts: Vec<Part> = memory::zeros(mass.len())?;
    parts.iter_mut().zip(mass).for_each(|(part, mass)| part.inverse_mass = mass.recip());
    let mut single = memory::with_capacity(mass.len())?;
    for (i, &own) in mass.iter().enumerate() {
        let (mut best, mut total, inverse_mass) = (0.0, 0.0, parts[i].inverse_mass);
        for (j, entry) in graph.row(i) {
            let quality = if j == i { 0.0 } else { -entry * (inverse_mass + parts[j].inverse_mass) };
            (best, total) = (if quality > best { quality } else { best }, total + entry.abs());
        }
        let wanted = !screen || (best > 0.0 && own > 0.0 && total > (1.0 + DOMINANT) * own);
        parts[i].best = if wanted { best } else { f64::INFINITY };
        single.extend(wanted.then_some(i as u32));
    }

    let quality = single.iter().map(|&i| parts[i as usize].best).sum::<f64>() / single.len() as f64;

    // The node that names each node's aggregate.
    let mut leaders = memory::filled(NONE, mass.len())?;
    for share in ROUNDS {
        single.retain(|&i| {
            let own = parts[i as usize];
            if own.best == f64::INFINITY {
                return false;
            }
            let (mut partner, mut to_beat) = (None, 0.0);
            for (j, entry) in graph.row(i as usize) {
                let quality = -entry * (own.inverse_mass + parts[j].inverse_mass);
                if quality > to_beat && quality >= share * own.best.max(parts[j].best) && j != i as usize {
                    (partner, to_beat) = (Some(j), TIE * quality);
                }
            }
            for node in partner.into_iter().flat_map(|j| [i as usize, j]) {
                (leaders[node], parts[node].best) = (i, f64::INFINITY);
            }
            partner.is_none()
        });
    }
    for i in single.into_iter().map(|i| i as usize).filter(|&i| parts[i].best < f64::INFINITY) {
        let strongest = graph.row(i).filter(|&(j, _)| j != i).min_by(|a, b| a.1.total_cmp(&b.1));
        let paired = |j: usize| leaders[j] != NONE && parts[j].best == f64::INFINITY;
        let host = strongest.filter(|&(j, entry)| paired(j) && -entry > JOIN * mass[i]);
        leaders[i] = host.map_or(i as u32, |(j, _)| leaders[j]);
    }
    Ok((numbered(leaders)?, quality))
}

/// Numbers the aggregates in the order of their first nodes.
fn numbered(mut leaders: Vec<u32>) -> Result<Partition> {
    let (mut numbers, mut count) = (memory::filled(NONE, leaders.len())?, 0);
    for leader in &mut leaders {
        if let Some(number) = numbers.get_mut(*leader as usize) {
            if *number == NONE {
                (*number, count) = (count, count + 1);
            }
            *leader = *number;
        }
    }
    Ok(Partition { aggregates: leaders, count: count as usize })
}
