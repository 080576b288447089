//! What `ceed solve` reports, however far it came.

use ceed::Report;
use serde_json::json;

use crate::duration::duration;
use crate::failure::Failure;
use crate::output::{Lines, Output};

/// The facts of a solve. Each is missing until its stage has been reached.
#[derive(Default)]
pub struct Summary {
    pub solver: Option<String>,
    pub pc: Option<String>,
    pub resource: Option<String>,
    pub device: Option<String>,
    pub ranks: usize,
    pub rows: Option<usize>,
    pub block_size: Option<usize>,
    /// Where b came from.
    pub rhs: Option<String>,
    /// The pressure unknown of CPR, and whether it was found from the values.
    pub pressure: Option<(usize, bool)>,
    /// The rows of each level of a multigrid.
    pub levels: Option<Vec<usize>>,
    pub read_seconds: Option<f64>,
    pub analyse_seconds: Option<f64>,
    /// One for each repeat.
    pub setup_seconds: Vec<f64>,
    /// One for each repeat.
    pub solve_seconds: Vec<f64>,
    /// That of the last repeat.
    pub report: Option<Report>,
    pub peak_bytes: Option<usize>,
}

impl Summary {
    /// Both forms. The JSON has every key, whatever the failure.
    pub fn into_output(self, failure: Option<Failure>) -> Output {
        let report = self.report.as_ref();
        let json = json!({
            "resource": self.resource,
            "device": self.device,
            "ranks": self.ranks.max(1),
            "solver": self.solver,
            "pc": self.pc,
            "rows": self.rows,
            "block_size": self.block_size,
            "rhs": self.rhs,
            "pressure_index": self.pressure.map(|(index, _)| index),
            "levels": self.levels,
            "converged": report.is_some_and(Report::converged),
            "reason": failure.as_ref().map_or("converged", |failure| failure.reason),
            "iterations": report.map_or(0.0, |report| report.iterations),
            "relative_residual": report.map(|report| report.relative_residual),
            "residual": report.map(|report| report.residual),
            "read_seconds": self.read_seconds,
            "analyse_seconds": self.analyse_seconds,
            "setup_seconds": median(&self.setup_seconds),
            "solve_seconds": median(&self.solve_seconds),
            "repeats": self.solve_seconds.len(),
            "first_setup_seconds": self.setup_seconds.first(),
            "first_solve_seconds": self.solve_seconds.first(),
            "peak_bytes": self.peak_bytes,
        });
        Output { json, text: self.text().unwrap_or_default(), failure }
    }

    /// `None` if no solve ran: the failure then says all there is.
    fn text(&self) -> Option<Lines> {
        let mut text = Lines::default();
        let (rows, size) = (self.rows?, self.block_size?);
        text.push("system", format!("{rows} rows, block size {size}, b = {}", self.rhs.as_ref()?));
        text.push("resource", format!("{} ({})", self.resource.as_ref()?, self.device.as_ref()?));
        if self.ranks > 1 {
            text.push("ranks", format!("{}; the resource and any levels are those of rank 0", self.ranks));
        }
        text.push("method", format!("{}, preconditioner {}", self.solver.as_ref()?, self.pc.as_ref()?));
        if let Some((index, found)) = self.pressure {
            let origin = if found { "found from the values" } else { "as given" };
            text.push("pressure", format!("unknown {index} of each block, counting from 0, {origin}"));
        }
        if let Some(levels) = &self.levels {
            let sizes: Vec<_> = levels.iter().map(usize::to_string).collect();
            text.push("levels", format!("{} rows", sizes.join(", ")));
        }
        text.push("result", self.report.as_ref()?);
        text.push("analyse", duration(self.analyse_seconds?));
        for (label, samples) in [("set-up", &self.setup_seconds), ("solve", &self.solve_seconds)] {
            let time = duration(median(samples)?);
            match samples.len() {
                1 => text.push(label, time),
                n => text
                    .push(label, format!("{time} (median of {n}; the first took {})", duration(samples[0]))),
            }
        }
        Some(text)
    }
}

fn median(samples: &[f64]) -> Option<f64> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    Some(sorted.get(sorted.len() / 2)?.midpoint(sorted[(sorted.len() - 1) / 2]))
}

#[cfg(test)]
mod tests {
    use super::median;

    #[test]
    fn the_median_is_the_middle_sample_or_the_mean_of_two() {
        assert_eq!(median(&[]), None);
        assert_eq!(median(&[90.0, 1.0, 2.0]), Some(2.0));
        assert_eq!(median(&[90.0, 4.0, 1.0, 2.0]), Some(3.0));
    }
}
