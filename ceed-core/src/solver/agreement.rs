//! What ranks must agree on, so that they all take the same way through a solve.

use std::ops::ControlFlow;

use super::cycle::Monitor;
use super::{Criteria, Method, Progress};
use crate::ranks::{Ranks, all_equal, any};
use crate::{Error, Result};

/// What holds for all ranks together, or for the one process.
pub(super) struct Agreement {
    pub rows: usize,
    pub has_monitor: bool,
    pub has_shortcut: bool,
}

impl Agreement {
    /// Joins this rank's facts with the others', and refuses settings that differ.
    pub fn across(
        self,
        ranks: &dyn Ranks,
        method: Method,
        criteria: Criteria,
        nullity: usize,
    ) -> Result<Self> {
        let [method, restart] = match method {
            Method::Bicgstab => [0, 0],
            Method::Cg => [1, 0],
            Method::Gmres { restart } => [2, restart as u64],
        };
        let Criteria { rtol, atol, max_iterations } = criteria;
        if !all_equal(
            ranks,
            &[method, restart, rtol.to_bits(), atol.to_bits(), max_iterations as u64, nullity as u64],
        )? {
            let cause =
                "the ranks differ in its method, its tolerances, its iteration limit or its null space";
            return Err(Error::invalid("solver", cause));
        }
        let mut sums = [self.rows as f64, self.has_monitor.into(), self.has_shortcut.into()];
        ranks.sum(&mut sums)?;
        Ok(Self { rows: sums[0] as usize, has_monitor: sums[1] > 0.0, has_shortcut: sums[2] > 0.0 })
    }
}

/// Calls this rank's monitor, if it has one, and stops if any rank's does.
pub(super) fn consult(
    ranks: &dyn Ranks,
    own: &mut Option<Monitor<'_>>,
    progress: Progress,
) -> ControlFlow<()> {
    let stops = own.as_mut().is_some_and(|monitor| (monitor.call)(progress).is_break());
    // After a failure the next sum fails too, and that one is reported.
    if any(ranks, stops).unwrap_or(true) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}
