//! Finds the factors that make the rows of a pressure system conserve again.
//!
//! A flux leaves one cell as it enters the next, so aᵢⱼ is near aⱼᵢ unless each cell's equations have been
//! scaled by a factor of their own. Aggregates add rows up, and need that undone.

use std::collections::BinaryHeap;

use crate::amg::asymmetry;
use crate::backend::memory;
use crate::{BlockPattern, Error, Result, Scalar};

/// Upwinding and the fluids' properties explain this much.
const NATURAL: f64 = 0.08;

/// λ with λᵢ aᵢⱼ = λⱼ aⱼᵢ along a spanning tree of the strongest couplings, or `None` if the scalar matrix
/// needs none.
pub fn row_factors<T: Scalar>(pattern: &BlockPattern, values: &[T]) -> Result<Option<Vec<T>>> {
    if asymmetry(pattern, values) < NATURAL {
        return Ok(None);
    }
    let entry = |i, j| pattern.find(i, j).map_or(0.0, |k| values[k].widen());
    let diagonal = memory::collect((0..pattern.block_rows()).map(|i| entry(i, i)))?;
    // Prim's algorithm. Positive numbers are ordered as their bits are.
    let (mut factors, mut offered) =
        (memory::zeros::<f64>(diagonal.len())?, memory::zeros::<u64>(diagonal.len())?);
    let mut frontier = BinaryHeap::new();
    for root in 0..diagonal.len() {
        frontier.push((0, root, 1.0_f64.to_bits()));
        while let Some((_, i, factor)) = frontier.pop() {
            if factors[i] != 0.0 {
                continue;
            }
            factors[i] = f64::from_bits(factor);
            let bytes = (frontier.len() + pattern.row(i).len()) * size_of::<(u64, usize, u64)>();
            frontier.try_reserve(pattern.row(i).len()).map_err(|_| Error::OutOfMemory { bytes })?;
            for (ij, j) in pattern
                .row(i)
                .map(|ij| (ij, pattern.columns()[ij] as usize))
                .filter(|&(_, j)| factors[j] == 0.0)
            {
                let (forth, back) = (values[ij].widen(), entry(j, i));
                let (strength, factor) =
                    (forth / diagonal[i] * (back / diagonal[j]), factors[i] * (forth / back).abs());
                // Far from 1, a factor says that the coupling is no flux.
                if strength > 0.0 && strength.to_bits() > offered[j] && (1e-15..1e15).contains(&factor) {
                    offered[j] = strength.to_bits();
                    frontier.push((offered[j], j, factor.to_bits()));
                }
            }
        }
    }
    memory::collect(factors.into_iter().map(T::narrow)).map(Some)
}
