//! The descriptions that the package hands over, read by attribute.

use ceed::{Perforations, Result, WellMatrix, WellPressure, WellSet};
use ceed_handles::Element;
use pyo3::prelude::*;

use crate::arrays::Host;

/// As `ceed.Basis`.
#[derive(FromPyObject)]
pub struct Basis {
    shape: String,
    degree: usize,
    points: Option<usize>,
    lobatto_points: bool,
    uniform_nodes: bool,
}

impl Basis {
    pub fn element(&self) -> Result<Element> {
        let &Self { degree, points, lobatto_points, uniform_nodes, .. } = self;
        Ok(Element { shape: self.shape.parse()?, degree, points, lobatto_points, uniform_nodes })
    }
}

/// Segment offsets, cells and blocks.
#[derive(FromPyObject)]
struct Blocks(Host<i64>, Host<i64>, Host);

/// As `ceed._wells.Packed`.
#[derive(FromPyObject)]
pub struct Well {
    dim: usize,
    b: Blocks,
    c: Blocks,
    d: Host,
    /// Row offsets and columns, unless D is dense.
    d_pattern: Option<(Host<i64>, Host<i64>)>,
    inverted: bool,
    pressure: Option<usize>,
    pressure_controlled: bool,
}

impl Well {
    pub fn add_to(&self, set: &mut WellSet) -> Result<Option<WellPressure>> {
        let [b, c] = [&self.b, &self.c].map(|given| Perforations::by_segment(&given.0, &given.1, &given.2));
        let d = match &self.d_pattern {
            Some((offsets, columns)) => WellMatrix::Csr { offsets, columns, values: &self.d },
            None if self.inverted => WellMatrix::Inverse(&self.d),
            None => WellMatrix::Dense(&self.d),
        };
        set.add(self.dim, b, c, d)?;
        Ok(self.pressure.map(|unknown| WellPressure { unknown, controlled: self.pressure_controlled }))
    }
}
