//! The hooks through which vectors, solvers, CPR and wells reach the other processes that hold parts of a system.

use crate::Result;
pub use crate::amg::Border;
pub use crate::cpr::{Outside, PressureStage, unclear_pressure};
pub use crate::wells::Eliminated;

/// Processes that each hold a part of the same vectors. All of them make the same calls in the same order, and get
/// the same bits back. `ceed::mpi` has this for MPI.
pub trait Ranks: Send + Sync {
    /// This process's rank, and the number of ranks.
    fn place(&self) -> (usize, usize);

    /// Replaces each of up to [`MAX_SUMS`] values by its sum over all ranks.
    fn sum(&self, values: &mut [f64]) -> Result<()>;

    /// Replaces each value by its maximum over all ranks.
    fn max(&self, values: &mut [u64]) -> Result<()>;

    /// Puts all ranks' `own` bytes one after the other, where each has as many as `counts` says.
    fn all_gather(&self, own: &[u8], counts: &[usize], all: &mut [u8]) -> Result<()>;

    /// Runs `work`, which may call the other methods and this one. If it fails on one rank, then the outermost
    /// such call fails on all, even if the error is caught on the way.
    fn together(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()>;
}

/// The most values that [`Ranks::sum`] is given.
pub const MAX_SUMS: usize = crate::backend::Step::MAX_REDUCTIONS;

/// [`Ranks::together`] with a result, or just `work` where there are no ranks.
pub fn together<R>(ranks: Option<&dyn Ranks>, work: impl FnOnce() -> Result<R>) -> Result<R> {
    let Some(ranks) = ranks else { return work() };
    let (mut work, mut result) = (Some(work), None);
    ranks.together(&mut || work.take().map_or(Ok(()), |work| work().map(|value| result = Some(value))))?;
    Ok(result.expect("`together` runs its work"))
}

/// Whether all ranks have the same `values`.
pub fn all_equal(ranks: &dyn Ranks, values: &[u64]) -> Result<bool> {
    let mut extremes: Vec<_> = values.iter().flat_map(|&value| [value, !value]).collect();
    ranks.max(&mut extremes)?;
    Ok(extremes.chunks(2).all(|pair| pair[0] == !pair[1]))
}

/// Whether any rank has `flag` set.
pub fn any(ranks: &dyn Ranks, flag: bool) -> Result<bool> {
    let mut count = [f64::from(flag)];
    ranks.sum(&mut count).map(|()| count[0] > 0.0)
}
