//! Aligned text tables, and the way that figures and targets show in them.

#[path = "../../ceed-cli/src/duration.rs"]
mod duration;

use std::fmt;

pub use duration::duration;

/// Rows of cells. The first and last columns are aligned left, the others right.
#[derive(Default)]
pub struct Table(Vec<Vec<String>>);

impl Table {
    /// Adds a row.
    pub fn push(&mut self, row: Vec<String>) {
        self.0.push(row);
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = self.0.iter().map(Vec::len).max().unwrap_or(0);
        let cells = |column: usize| self.0.iter().filter_map(move |row| row.get(column));
        let width = |column| cells(column).map(|cell| cell.chars().count()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..columns).map(width).collect();
        for row in &self.0 {
            let mut line = String::new();
            for (column, (cell, &width)) in row.iter().zip(&widths).enumerate() {
                let left = column == 0 || column + 1 == columns;
                line += &if left { format!("  {cell:<width$}") } else { format!("  {cell:>width$}") };
            }
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

/// A figure as `show` writes it, or a dash.
pub fn cell(figure: Option<f64>, show: fn(f64) -> String) -> String {
    figure.map_or("-".into(), show)
}

/// Bytes per second, in GB/s.
pub fn rate(bytes_per_second: f64) -> String {
    format!("{:.1} GB/s", bytes_per_second / 1e9)
}

/// A ratio, as in `4.20×`.
pub fn times(ratio: f64) -> String {
    format!("{ratio:.2}×")
}

/// A fraction, as in `85%`.
pub fn percent(fraction: f64) -> String {
    format!("{:.0}%", 100.0 * fraction)
}

/// What a figure should reach.
#[derive(Clone, Copy)]
pub enum Target {
    /// At least this ratio.
    Speedup(f64),
    /// At least this fraction of a floor.
    Fraction(f64),
    /// Less than this multiple.
    Under(f64),
    /// At most this many seconds.
    Within(f64),
}

impl Target {
    /// The target and whether `figure` meets it.
    pub fn judge(self, figure: Option<f64>) -> String {
        let (goal, met) = match self {
            Self::Speedup(least) => (format!("≥{least}×"), figure.map(|x| x >= least)),
            Self::Fraction(least) => (format!("≥{}", percent(least)), figure.map(|x| x >= least)),
            Self::Under(limit) => (format!("<{limit}×"), figure.map(|x| x < limit)),
            Self::Within(limit) => (format!("≤{}", duration(limit)), figure.map(|x| x <= limit)),
        };
        format!("{goal} {}", met.map_or("not measured", |met| if met { "met" } else { "MISSED" }))
    }
}
