//! Wall-clock timing: warm-up, batches, interleaved rounds and medians.

use std::time::Instant;

use anyhow::{Result, bail};
use ceed::{Ceed, Error, LinearOperator, Preconditioner, Scalar, Solver, Vector};

/// A batch of short calls lasts about this long, so that the wait at its end does not count.
const BATCH_SECONDS: f64 = 0.02;
const MAX_BATCH: usize = 1000;

/// The seconds that each of `calls` back-to-back calls takes. `wait` drains the device's queue.
pub fn per_call<E>(
    calls: usize,
    wait: impl Fn() -> Result<(), E>,
    mut call: impl FnMut() -> Result<(), E>,
) -> Result<f64, E> {
    wait()?;
    let start = Instant::now();
    for _ in 0..calls {
        call()?;
    }
    wait()?;
    Ok(start.elapsed().as_secs_f64() / calls as f64)
}

/// The seconds of one call, without freeing what it makes.
pub fn making<T, E: Into<anyhow::Error>>(ceed: &Ceed, make: impl Fn() -> Result<T, E>) -> Result<f64> {
    let mut made = Vec::new();
    per_call(1, || Ok(ceed.synchronize()?), || make().map(|object| made.push(object)).map_err(Into::into))
}

/// The median seconds per call of each of `contenders`, which take turns so that noise hits all
/// alike. `time(contender, calls)` runs one batch and gives its seconds per call; without `batched`,
/// a batch is one call. A contender that fails sits out the remaining rounds.
pub fn interleaved(
    contenders: usize,
    rounds: usize,
    batched: bool,
    mut time: impl FnMut(usize, usize) -> Result<f64>,
) -> Vec<Result<f64>> {
    let mut warm_up = |contender| {
        time(contender, 1)?;
        let calls = if batched { (BATCH_SECONDS / time(contender, 1)?) as usize } else { 1 };
        Ok((calls.clamp(1, MAX_BATCH), Vec::new()))
    };
    let mut series: Vec<Result<(usize, Vec<f64>)>> = (0..contenders).map(&mut warm_up).collect();
    for _ in 0..rounds {
        for (contender, state) in series.iter_mut().enumerate() {
            if let Ok((calls, samples)) = state {
                match time(contender, *calls) {
                    Ok(seconds) => samples.push(seconds),
                    Err(error) => *state = Err(error),
                }
            }
        }
    }
    series.into_iter().map(|state| state.map(|(_, samples)| median(samples))).collect()
}

/// The median seconds per call of one contender; `time(calls)` runs a batch.
pub fn alone(rounds: usize, mut time: impl FnMut(usize) -> Result<f64>) -> Result<f64> {
    interleaved(1, rounds, true, |_, calls| time(calls)).remove(0)
}

/// The seconds of a solve from x = 0 that runs for exactly `iterations`.
pub fn forced_solve<T: Scalar>(
    solver: &mut Solver<T>,
    iterations: usize,
    (a, preconditioner): (&dyn LinearOperator<T>, &dyn Preconditioner<T>),
    b: &Vector<T>,
    x: &mut Vector<T>,
) -> Result<f64> {
    solver.set_rtol(0.0);
    solver.set_max_iterations(iterations);
    x.fill(T::narrow(0.0))?;
    let solve = || match solver.solve(a, preconditioner, b, x) {
        Err(Error::NotConverged(report)) if report.iterations == iterations as f64 => Ok(()),
        Ok(report) => bail!("the solve needs fewer than {iterations} iterations: {report}"),
        Err(error) => bail!("a solve of {iterations} iterations ended early: {error}"),
    };
    per_call(1, || Ok(b.ceed().synchronize()?), solve)
}

/// The seconds of each further iteration, for each of `contenders`: the difference between its median
/// solves of `few` and of `many` iterations. `solve(contender, iterations)` gives the seconds of one.
pub fn further_iteration(
    contenders: usize,
    rounds: usize,
    [few, many]: [usize; 2],
    mut solve: impl FnMut(usize, usize) -> Result<f64>,
) -> Result<Vec<f64>> {
    let medians = interleaved(2 * contenders, rounds, false, |k, _| solve(k / 2, [many, few][k % 2]));
    let medians = medians.into_iter().collect::<Result<Vec<_>>>()?;
    Ok(medians.chunks(2).map(|pair| (pair[0] - pair[1]) / (many - few) as f64).collect())
}

/// The middle sample, or the mean of the two.
pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() - 1) / 2].midpoint(samples[samples.len() / 2])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_warm_up_is_left_out_and_a_failure_costs_only_its_own_figure() {
        let mut samples = [100.0, 3.0, 1.0, 2.0].into_iter();
        let medians = interleaved(2, 3, false, |contender, _| match contender {
            0 => Ok(samples.next().unwrap()),
            _ => anyhow::bail!("broken"),
        });
        assert!(matches!(medians[..], [Ok(2.0), Err(_)]));
    }
}
