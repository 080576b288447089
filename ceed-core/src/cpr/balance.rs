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
        (memory::filled(0.0, diagonal.len())?, memory::filled(0, diagonal.len())?);
    let mut frontier = BinaryHeap::new();
    for root in 0..diagonal.len() {
        frontier.push((0, root, 1.0_f64.to_bits()));
        while let Some((_, i, factor)) = frontier.pop() {
            if factors[i] != 0.0 {
                continue;
            }
            factors[i] = f64::from_bits(factor);
            for (&j, forth) in pattern.columns()[pattern.row(i)].iter().zip(&values[pattern.row(i)]) {
                let j = j as usize;
                if factors[j] != 0.0 {
                    continue;
                }
                let (forth, back) = (forth.widen(), entry(j, i));
                let (strength, factor) =
                    (forth / diagonal[i] * (back / diagonal[j]), factors[i] * (forth / back).abs());
                // Far from 1, a factor says that the coupling is no flux.
                if strength > 0.0 && strength.to_bits() > offered[j] && (1e-15..1e15).contains(&factor) {
                    offered[j] = strength.to_bits();
                    let offer = (offered[j], j, factor.to_bits());
                    if frontier.len() == frontier.capacity() {
                        let bytes = 2 * frontier.len() * size_of_val(&offer);
                        frontier.try_reserve(1).map_err(|_| Error::OutOfMemory { bytes })?;
                    }
                    frontier.push(offer);
                }
            }
        }
    }
    memory::collect(factors.into_iter().map(T::narrow)).map(Some)
}
