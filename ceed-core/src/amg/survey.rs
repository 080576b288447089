//! What a sample of its rows tells about a matrix.

use crate::backend::memory;
use crate::{BlockPattern, Result, Scalar};

const SAMPLE: usize = 2000;
/// Weights must lower the rows' absolute sums by this factor, on average, to be worth their memory.
const WORTHWHILE: f64 = 1.1;

/// The mean of the finite `measure`s of some block rows, or 0.
fn mean(pattern: &BlockPattern, measure: impl Fn(usize) -> f64) -> f64 {
    let rows = pattern.block_rows();
    // An odd stride is unlikely to follow a line of a grid.
    let measures = (0..rows).step_by((rows / SAMPLE) | 1).map(measure).filter(|measure| measure.is_finite());
    let (sum, count) = measures.fold((0.0, 0.0), |(sum, count), measure| (sum + measure, count + 1.0));
    if count > 0.0 { sum / count } else { 0.0 }
}

/// Σ |aᵢⱼ − aⱼᵢ| / Σ (|aᵢⱼ| + |aⱼᵢ|) over the other blocks of a typical row: from 0 to 1.
pub fn asymmetry<T: Scalar>(pattern: &BlockPattern, values: &[T]) -> f64 {
    let n = pattern.block_size();
    mean(pattern, |i| {
        let (mut difference, mut size) = (0.0, 0.0);
        for (ij, j) in pattern.row(i).map(|ij| (ij, pattern.columns()[ij] as usize)).filter(|&(_, j)| j != i)
        {
            let mirror = pattern.find(j, i);
            for (r, c) in (0..n * n).map(|k| (k / n, k % n)) {
                let own = values[(ij * n + r) * n + c].widen();
                let other = mirror.map_or(0.0, |ji| values[(ji * n + c) * n + r].widen());
                (difference, size) = (difference + (own - other).abs(), size + own.abs() + other.abs());
            }
        }
        difference / size
    })
}

/// The weights 1 / √|aᵢᵢ| for a smoother's absolute sums, if the unknowns differ so much in their units that
/// plain sums would be far above the diagonal.
pub fn smoother_weights<T: Scalar>(pattern: &BlockPattern, values: &[T]) -> Result<Option<Vec<T>>> {
    let n = pattern.block_size();
    let weight = |block: usize, r: usize| {
        let diagonal = values[(block * n + r) * n + r].abs();
        if diagonal.is_normal() { diagonal.sqrt().recip() } else { T::one() }
    };
    let of = |node: usize, r| pattern.find(node, node).map_or(1.0, |block| weight(block, r).widen());
    let gain = |i: usize, r: usize| {
        let entries = pattern.row(i).flat_map(|ij| (0..n).map(move |c| (ij, c)));
        let (plain, weighted) = entries.fold((0.0, 0.0), |(plain, weighted), (ij, c)| {
            let a = values[(ij * n + r) * n + c].widen().abs();
            (plain + a, weighted + a * of(pattern.columns()[ij] as usize, c))
        });
        if plain > 0.0 { f64::ln(plain * of(i, r) / weighted) } else { 0.0 }
    };
    if mean(pattern, |i| (0..n).map(|r| gain(i, r)).sum::<f64>() / n as f64) < WORTHWHILE.ln() {
        return Ok(None);
    }
    let diagonal = pattern.diagonal()?.iter().copied();
    memory::collect(diagonal.flat_map(|block| (0..n).map(move |r| weight(block as usize, r)))).map(Some)
}
