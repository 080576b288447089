//! Judges a factorisation by solving for a known solution.

use crate::backend::memory;
use crate::{Result, Scalar};

/// A row, a column and a value.
pub(super) type Entry = (usize, usize, f64);

/// For each of `size` rows: whether its backward error is at most ε^0.7, and the forward error of its
/// unknown at most ε^¼. A small pivot shows in the first, and one that is only rounding noise in the second.
/// Sound wells reach 10⁴ ε in their pressure equations, since pivot blocks are applied as inverses.
pub(super) fn run<T: Scalar>(
    entries: &[Entry],
    size: usize,
    rows_first: bool,
    mut solve: impl FnMut(&[T]) -> Result<Vec<T>>,
) -> Result<Vec<bool>> {
    let epsilon = T::epsilon().widen();
    let mut known = solution(entries, size, rows_first)?;
    let (backward, mut forward) = errors(entries, &known, &mut solve)?;
    if !forward.iter().all(|&error| error <= epsilon.powf(0.25)) {
        // An unknown is also lost if it was chosen at the wrong scale, which its error tells.
        // It must stay irregular, or it would become the null vector of a singular matrix.
        known
            .iter_mut()
            .zip(&forward)
            .enumerate()
            .for_each(|(j, (x, error))| *x *= (error / epsilon).max(1.0) * irregular(3 * j));
        let (_, again) = errors(entries, &known, &mut solve)?;
        forward.iter_mut().zip(again).for_each(|(error, again)| *error = error.min(again));
    }
    let passes = |(backward, forward)| backward <= epsilon.powf(0.7) && forward <= epsilon.powf(0.25);
    memory::collect(backward.into_iter().zip(forward).map(passes))
}

/// Numbers between 1 and 2 without a pattern.
fn irregular(j: usize) -> f64 {
    1.0 + (j as f64 * std::f64::consts::SQRT_2).fract()
}

/// An irregular vector, scaled so that every column of the matrix matters.
fn solution(entries: &[Entry], size: usize, rows_first: bool) -> Result<Vec<f64>> {
    let (mut row_max, mut column_max) =
        (memory::filled(if rows_first { 0.0_f64 } else { 1.0 }, size)?, memory::zeros::<f64>(size)?);
    if rows_first {
        entries.iter().for_each(|&(i, _, value)| row_max[i] = row_max[i].max(value.abs()));
    }
    entries.iter().for_each(|&(i, j, value)| column_max[j] = column_max[j].max(value.abs() / row_max[i]));
    memory::collect((0..size).map(|j| irregular(j) / column_max[j]))
}

/// The relative errors of each equation, and of each unknown.
fn errors<T: Scalar>(
    entries: &[Entry],
    known: &[f64],
    solve: &mut impl FnMut(&[T]) -> Result<Vec<T>>,
) -> Result<(Vec<f64>, Vec<f64>)> {
    let (mut residual, mut bound) = (memory::zeros::<f64>(known.len())?, memory::zeros::<f64>(known.len())?);
    // A right-hand side in the range of a singular matrix may give the known solution by luck, so it is
    // moved off by several roundings. Only an ill-conditioned matrix notices.
    let nudges =
        memory::collect((0..known.len()).map(|i| 32.0 * T::epsilon().widen() * (irregular(7 * i) - 1.25)))?;
    entries.iter().for_each(|&(i, j, value)| residual[i] += (value + nudges[i] * value.abs()) * known[j]);
    let found = solve(&memory::collect(residual.iter().map(|&value| T::narrow(value)))?)?;
    for &(i, j, value) in entries {
        residual[i] -= value * found[j].widen();
        bound[i] += value.abs() * known[j].max(found[j].widen().abs());
    }
    let backward = residual.iter().zip(bound).map(|(residual, bound)| residual.abs() / bound);
    let forward = found.iter().zip(known).map(|(found, known)| (found.widen() / known - 1.0).abs());
    Ok((memory::collect(backward)?, memory::collect(forward)?))
}
