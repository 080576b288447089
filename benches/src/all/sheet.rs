//! All figures of one backend, as tables with the worst first.

use std::fmt;

use super::plan::Size;
use crate::interfaces::RUST;
use crate::machine::Figure;
use crate::table::{Table, duration, percent, times};

/// What one case measured.
pub struct Run {
    /// Its place in the plan.
    pub case: usize,
    pub size: Size,
    pub f32: bool,
    pub line: String,
    /// The most memory that the benchmark held on the host, and on the backend.
    pub bytes: [usize; 2],
    pub figures: Vec<Figure>,
}

#[derive(Default)]
pub struct Sheet {
    pub runs: Vec<Run>,
}

/// A figure as a multiple of what it is held against, with its stage, time, yardstick and command line.
struct Row(f64, [String; 4]);

impl Run {
    fn seconds(&self, stage: &str) -> Option<f64> {
        self.figures.iter().find(|figure| figure.stage == stage).map(|figure| figure.seconds)
    }

    fn row(&self, figure: &Figure, ratio: f64, (name, seconds): (&str, f64)) -> Row {
        let against = format!("{name} {}", duration(seconds));
        Row(ratio, [figure.stage.clone(), duration(figure.seconds), against, self.line.clone()])
    }
}

impl Sheet {
    /// The same case in `f64` at `size`.
    fn double(&self, run: &Run, size: Size) -> Option<&Run> {
        self.runs.iter().find(|other| (other.case, other.size, other.f32) == (run.case, size, false))
    }

    /// The figures for which `against` has a name and a time, each as that time over its own, worst first.
    fn sorted<'a>(&'a self, against: impl Fn(&'a Run, &'a Figure) -> Option<(&'a str, f64)>) -> Vec<Row> {
        let figures = self.runs.iter().flat_map(|run| run.figures.iter().map(move |figure| (run, figure)));
        let row = |(run, figure)| {
            against(run, figure).map(|theirs| Run::row(run, figure, theirs.1 / figure.seconds, theirs))
        };
        let mut rows = Vec::from_iter(figures.filter_map(row));
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        rows
    }

    /// Times and memory at the tenfold size over those at the large one, worst first.
    fn growth(&self) -> Vec<Row> {
        let mut rows = Vec::new();
        for run in self.runs.iter().filter(|run| run.size == Size::Tenfold) {
            let Some(large) = self.double(run, Size::Large) else { continue };
            rows.extend(run.figures.iter().filter_map(|figure| {
                let before = large.seconds(&figure.stage)?;
                Some(run.row(figure, figure.seconds / before, ("from", before)))
            }));
            for ((name, now), before) in ["host", "backend"].into_iter().zip(run.bytes).zip(large.bytes) {
                let [to, from] = [now, before].map(|bytes| format!("{:.0} MB", bytes as f64 / 1e6));
                let cells = [format!("{name} memory"), to, format!("from {from}"), run.line.clone()];
                rows.extend((before > 0).then(|| Row(now as f64 / before as f64, cells)));
            }
        }
        rows.sort_by(|a, b| b.0.total_cmp(&a.0));
        rows
    }
}

impl fmt::Display for Sheet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [peers, interfaces] = [false, true].map(|is_ours| {
            self.sorted(|_, figure| {
                let (name, seconds) = figure.peer.as_ref()?;
                ((name == RUST) == is_ours).then_some((name, *seconds))
            })
        });
        let singles = self.sorted(|run, figure| {
            Some(("f64", self.double(run, run.size).filter(|_| run.f32)?.seconds(&figure.stage)?))
        });
        // A small input stays in a cache, so a large copy is no floor for it.
        let floors =
            self.sorted(|run, figure| Some(("copy", figure.floor.filter(|_| run.size != Size::Small)?)));
        let sections = [
            ("Speed-up over the peer", peers, times as fn(f64) -> String),
            ("Speed of the other interfaces over Rust's", interfaces, times),
            ("Speed-up of f32 over f64", singles, times),
            ("Of a copy's speed", floors, percent),
            ("Growth at ten times the size", self.growth(), times),
        ];
        for (title, rows, show) in sections.into_iter().filter(|(_, rows, _)| !rows.is_empty()) {
            let mean = (rows.iter().map(|row| row.0.ln()).sum::<f64>() / rows.len() as f64).exp();
            writeln!(f, "\n{title}: {} figures, geometric mean {}", rows.len(), show(mean))?;
            let mut table = Table::default();
            rows.into_iter()
                .for_each(|Row(ratio, cells)| table.push([show(ratio)].into_iter().chain(cells).collect()));
            write!(f, "{table}")?;
        }
        Ok(())
    }
}
