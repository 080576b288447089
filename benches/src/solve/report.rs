//! One system's figures, as a table.

use super::contender::Operation::{self, Analyse, Apply, Factorise, Product, SetUp, Solve};
use super::contender::Outcome;
use super::ours::Uploads;
use super::targets::Targets;
use crate::machine::Machine;
use crate::system::System;
use crate::table::{Table, Target, cell, duration, percent, rate, times};

/// One contender's figures.
#[derive(Default)]
pub struct Column {
    name: String,
    /// The median of each [`Operation`].
    pub seconds: [Option<f64>; Operation::ALL.len()],
    pub outcome: Option<Outcome>,
    /// Why figures are missing.
    pub failure: Option<String>,
}

impl Column {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    fn of(&self, operation: Operation) -> Option<f64> {
        self.seconds[operation as usize]
    }

    fn iteration(&self) -> Option<f64> {
        let iterations = self.outcome.as_ref()?.iterations;
        Some(self.of(Solve)? / iterations).filter(|_| iterations > 0.0)
    }

    /// `set_up` plus the solve, if that reached the tolerance.
    fn total(&self, set_up: Operation) -> Option<f64> {
        self.outcome.as_ref().filter(|outcome| outcome.shortfall.is_none())?;
        Some(self.of(set_up)? + self.of(Solve)?)
    }
}

/// All that was measured on one system.
pub struct Report<'a> {
    pub machine: &'a Machine,
    pub system: &'a System,
    pub scalar_bytes: usize,
    pub rtol: f64,
    pub ours: Column,
    pub peer: Option<Column>,
    pub threaded: Option<Column>,
    pub peak_bytes: usize,
    pub uploads: Option<Uploads>,
    pub targets: Targets,
}

/// What a row's times are held against.
#[derive(Default)]
struct Yardsticks {
    /// The fewest bytes that the operation must move.
    bytes: Option<usize>,
    of_copy: Option<Target>,
    over_peer: Option<Target>,
    over_one_thread: Option<Target>,
}

impl Report<'_> {
    fn value_bytes(&self) -> usize {
        self.system.pattern.stored_count() * self.scalar_bytes
    }

    fn row(&self, label: &str, figure: impl Fn(&Column) -> Option<f64>, against: Yardsticks) -> Vec<String> {
        let ratio = |a: Option<f64>, b: Option<f64>| Some(a? / b?);
        let ours = figure(&self.ours);
        let of_copy = ratio(against.bytes.map(|bytes| bytes as f64 / self.machine.copy_rate), ours);
        if let Some(seconds) = ours {
            let peer = self.peer.as_ref().and_then(|peer| Some((&*peer.name, figure(peer)?)));
            self.machine.note(label.trim_end_matches(" *"), seconds, peer, against.bytes);
        }
        let mut cells = vec![label.into(), cell(ours, duration), of_copy.map(percent).unwrap_or_default()];
        let mut verdicts = Vec::from_iter(against.of_copy.map(|target| target.judge(of_copy)));
        if let Some(peer) = self.peer.as_ref().map(&figure) {
            cells.extend([cell(peer, duration), cell(ratio(peer, ours), times)]);
            verdicts.extend(against.over_peer.map(|target| target.judge(ratio(peer, ours))));
        }
        if let Some(all) = self.threaded.as_ref().map(&figure) {
            cells.extend([cell(all, duration), cell(ratio(ours, all), times)]);
            let verdict = |target: Target| format!("threads {}", target.judge(ratio(ours, all)));
            verdicts.extend(against.over_one_thread.map(verdict));
        }
        cells.push(verdicts.join(", "));
        cells
    }

    fn times(&self) -> Table {
        let (pattern, targets) = (&self.system.pattern, &self.targets);
        let indices = size_of_val(pattern.row_offsets()) + size_of_val(pattern.columns());
        let pass = Some(self.value_bytes() + indices + 2 * pattern.shape().0 * self.scalar_bytes);
        let rewrite = Some(2 * self.value_bytes() + indices);
        let none = Yardsticks::default;
        let total = || Yardsticks { over_peer: targets.total, over_one_thread: targets.threads, ..none() };

        let mut header = vec!["", &self.ours.name, "of copy"];
        header.extend(self.peer.iter().flat_map(|peer| [&peer.name, "speed-up"]));
        header.extend(self.threaded.iter().flat_map(|all| [&all.name, "over one"]));
        header.push("target");
        let mut table = Table::default();
        table.push(header.into_iter().map(String::from).collect());
        for (label, operation, against) in [
            ("analysis", Analyse, none()),
            (
                "factorisation",
                Factorise,
                Yardsticks { bytes: rewrite, over_peer: targets.factorisation, ..none() },
            ),
            ("first set-up", SetUp, none()),
            ("ILU apply", Apply, Yardsticks { bytes: pass, ..none() }),
            ("SpMV", Product, Yardsticks { bytes: pass, of_copy: targets.product, ..none() }),
        ] {
            table.push(self.row(label, |column| column.of(operation), against));
        }
        let short =
            self.columns().filter_map(|column| column.outcome.as_ref()).any(|o| o.shortfall.is_some());
        let label = if short { "iteration *" } else { "iteration" };
        table.push(self.row(label, Column::iteration, Yardsticks { over_peer: targets.iteration, ..none() }));
        for (label, set_up) in [("first set-up", SetUp), ("factorisation", Factorise)] {
            let label = format!("{label} + solve to {:e}", self.rtol);
            table.push(self.row(&label, |column| column.total(set_up), total()));
        }
        table
    }

    fn resources(&self) -> Table {
        let verdict =
            |target: Option<Target>, figure| target.map(|t| t.judge(Some(figure))).unwrap_or_default();
        let multiple = self.peak_bytes as f64 / self.value_bytes() as f64;
        let mut table = Table::default();
        table.push(vec![
            "peak memory".into(),
            format!("{:.1} MB", self.peak_bytes as f64 / 1e6),
            format!("{} the values", times(multiple)),
            verdict(self.targets.memory, multiple),
        ]);
        if let Some(Uploads { pinned, plain, raw }) = self.uploads {
            for (label, ours, target) in [
                ("values from pinned", pinned, self.targets.pinned_upload),
                ("values from a slice", plain, self.targets.plain_upload),
            ] {
                let share = format!("{} of {} raw", percent(ours / raw), rate(raw));
                table.push(vec![label.into(), rate(ours), share, verdict(target, ours / raw)]);
            }
        }
        table
    }

    fn columns(&self) -> impl Iterator<Item = &Column> {
        [&self.ours].into_iter().chain(&self.peer).chain(&self.threaded)
    }

    /// Prints the tables, and keeps their figures for `all`.
    pub fn publish(&self) {
        let (size, bits) = (self.system.pattern.block_size(), 8 * self.scalar_bytes);
        let (rows, megabytes) = (self.system.pattern.block_rows(), self.value_bytes() as f64 / 1e6);
        print!("\n{}: {rows} block rows of {size}, ", self.system.name);
        println!("{megabytes:.1} MB of f{bits} values, rtol {:e}", self.rtol);
        print!("{}{}", self.times(), self.resources());
        for Column { name, outcome, failure, .. } in self.columns() {
            if let Some(Outcome { iterations, residual, shortfall }) = outcome {
                let note = shortfall.as_ref().map(|why| format!(" (* {why})")).unwrap_or_default();
                println!("  {name}: {iterations} iterations, true residual {residual:.2e}{note}");
            }
            if let Some(failure) = failure {
                println!("  {name}: {failure}");
            }
        }
    }
}
