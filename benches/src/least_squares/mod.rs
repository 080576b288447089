//! The benchmarks on the Jacobian of a bundle adjustment, and what they share.
//!
//! Their peer is a C++ program on Ceres, compiled at run time. It first reads, in native byte order, the
//! numbers of points, cameras and observations and the cells' column blocks as `u32`, then the residuals
//! and the cells' values as `f64`. It answers with its name. `peers/ceres.cc` lists its requests.

pub mod crs;
pub mod schur;

use std::path::Path;

use anyhow::{Result, ensure};
use bytemuck::{bytes_of, cast_slice};
use ceed::io::bal::{self, Cells};
use ceed::{CellArrays, CellPattern};

use crate::peer::{self, Process};

/// A problem's residuals and Jacobian at its first guess, on the host.
struct Jacobian {
    points: usize,
    cameras: usize,
    cells: Cells,
    residuals: Vec<f64>,
    values: Vec<f64>,
}

/// The peer, holding one Jacobian.
struct Ceres {
    /// What it calls itself.
    name: String,
    process: Process,
}

impl Jacobian {
    /// Reads a BAL file or generates `scene:CAMERASxOBSERVATIONS`, and prints its sizes.
    fn load(source: &str) -> Result<Self> {
        let problem = bal::load(source)?;
        let (points, cameras, cells) = (problem.points(), problem.cameras(), problem.cells());
        ensure!(problem.rows() > 0, "{source} has no observations");
        let (mut residuals, mut values) = (vec![0.0; problem.rows()], vec![0.0; cells.value_count]);
        problem.linearise(problem.start(), &mut residuals, &mut values)?;
        println!(
            "\n{}: {cameras} cameras, {points} points, {} observations, {:.1} MB of values",
            source.rsplit('/').next().unwrap_or(source),
            problem.observations().len(),
            size_of_val(&values[..]) as f64 / 1e6
        );
        Ok(Self { points, cameras, cells, residuals, values })
    }

    fn observations(&self) -> usize {
        self.cells.row_sizes.len()
    }

    /// Checks its structure, with the cells' values at `cell_positions`.
    fn pattern(&self, cell_positions: &[u32]) -> ceed::Result<CellPattern> {
        CellPattern::new(CellArrays { cell_positions, ..self.cells.arrays() })
    }

    /// Starts the peer and hands it the Jacobian.
    fn peer(&self, folder: &Path) -> Result<Ceres> {
        let mut process = Process::start(&mut peer::ceres(include_str!("../../peers/ceres.cc"), folder)?)?;
        let counts = [self.points, self.cameras, self.observations()].map(|count| count as u32);
        let name = process.ask(&[
            bytes_of(&counts),
            cast_slice(&self.cells.cell_columns),
            cast_slice(&self.residuals),
            cast_slice(&self.values),
        ])?;
        Ok(Ceres { name, process })
    }
}
