//! Bundle-adjustment problems in the form of "Bundle Adjustment in the Large": read, generated, linearised.
//!
//! The unknowns are the points (3 each) and then the cameras (9 each), so that the Jacobian is J = [E F]
//! with the points in E. Each observation is a row block of 2 rows, with one cell in each part.
//!
//! ```
//! use ceed_io::bal::Scene;
//!
//! let problem = Scene::new(8, 500).generate()?;
//! let cells = problem.cells();
//! let (mut residuals, mut values) = (vec![0.0; problem.rows()], vec![0.0; cells.value_count]);
//! let cost = problem.linearise(problem.start(), &mut residuals, &mut values)?;
//! assert_eq!(cost, problem.cost(problem.start())?);
//! # Ok::<(), ceed_io::Error>(())
//! ```

mod camera;
mod file;
mod scene;

use std::path::Path;

use camera::Camera;
use ceed_core::CellArrays;
pub use scene::Scene;

use crate::input::Input;
use crate::{Cause, Error};

/// The unknowns of a point: its position.
const POINT_SIZE: usize = 3;
/// The unknowns of a camera: a rotation vector, a translation, the focal length, and two radial distortions.
const CAMERA_SIZE: usize = 9;
/// The values of an observation's cell in E, and of that in F.
const CELL_VALUES: [usize; 2] = [2 * POINT_SIZE, 2 * CAMERA_SIZE];

/// Where a camera saw a point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observation {
    /// Counted from 0.
    pub camera: u32,
    /// Counted from 0.
    pub point: u32,
    /// From the centre of the image.
    pub pixel: [f64; 2],
}

/// Observations, and a first guess of the points and cameras.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    points: usize,
    observations: Vec<Observation>,
    start: Vec<f64>,
}

/// The structure of a problem's Jacobian, which owns its [`arrays`](Self::arrays).
#[derive(Clone, Debug, PartialEq)]
pub struct Cells {
    /// 2 for each observation.
    pub row_sizes: Vec<u32>,
    /// 3 for each point, then 9 for each camera.
    pub column_sizes: Vec<u32>,
    /// Where each observation's two cells start, and where the last one's end.
    pub cell_offsets: Vec<u32>,
    /// The column block of each cell.
    pub cell_columns: Vec<u32>,
    /// Where each cell's row-major values start. All those of E come before all those of F.
    pub cell_positions: Vec<u32>,
    /// 24 for each observation.
    pub value_count: usize,
}

impl Cells {
    /// What a [`CellPattern`](ceed_core::CellPattern) is made from.
    pub fn arrays(&self) -> CellArrays<'_, u32> {
        CellArrays {
            row_sizes: &self.row_sizes,
            column_sizes: &self.column_sizes,
            cell_offsets: &self.cell_offsets,
            cell_columns: &self.cell_columns,
            cell_positions: &self.cell_positions,
            value_count: self.value_count,
        }
    }
}

/// Reads a BAL file, plain or gzipped.
///
/// # Errors
///
/// [`Error::Read`] if the file is unreadable, broken or too large.
pub fn read(path: impl AsRef<Path>) -> Result<Problem, Error> {
    let path = path.as_ref();
    Input::open(path).and_then(file::read).map_err(|fault| fault.in_file(path))
}

/// Generates `scene:CAMERASxOBSERVATIONS` with seed 0, and takes anything else for a file to [`read`].
pub fn load(source: &str) -> Result<Problem, Error> {
    match source.strip_prefix("scene:") {
        Some(scene) => scene.parse::<Scene>()?.generate(),
        None => read(source),
    }
}

impl Problem {
    /// The number of points, and so of column blocks in E.
    pub fn points(&self) -> usize {
        self.points
    }

    /// The number of cameras.
    pub fn cameras(&self) -> usize {
        (self.start.len() - POINT_SIZE * self.points) / CAMERA_SIZE
    }

    /// The observations, in the order of the row blocks and of the file.
    pub fn observations(&self) -> &[Observation] {
        &self.observations
    }

    /// The number of residuals.
    pub fn rows(&self) -> usize {
        2 * self.observations.len()
    }

    /// The first guess: the points, then the cameras.
    pub fn start(&self) -> &[f64] {
        &self.start
    }

    /// The structure of the Jacobian.
    pub fn cells(&self) -> Cells {
        let (count, points) = (self.observations.len() as u32, self.points as u32);
        let [e, f] = CELL_VALUES.map(|values| values as u32);
        let columns = self.observations.iter().map(|seen| [seen.point, points + seen.camera]);
        let mut column_sizes = vec![POINT_SIZE as u32; self.points];
        column_sizes.resize(self.points + self.cameras(), CAMERA_SIZE as u32);
        Cells {
            row_sizes: vec![2; count as usize],
            column_sizes,
            cell_offsets: (0..count + 1).map(|k| 2 * k).collect(),
            cell_columns: Vec::from_iter(columns).into_flattened(),
            cell_positions: Vec::from_iter((0..count).map(|k| [e * k, e * count + f * k])).into_flattened(),
            value_count: ((e + f) * count) as usize,
        }
    }

    /// ½‖r‖² at the unknowns `x`, where r is the predicted less the observed pixels.
    ///
    /// # Errors
    ///
    /// [`Error::Length`] unless `x` is as long as [`start`](Self::start).
    pub fn cost(&self, x: &[f64]) -> Result<f64, Error> {
        let (points, cameras) = self.split(x)?;
        let cost = |seen: &Observation| {
            let predicted = cameras[seen.camera as usize].project(points[seen.point as usize]).pixel;
            half_square(seen.residual(predicted))
        };
        Ok(self.observations.iter().map(cost).fold(0.0, |sum, cost| sum + cost))
    }

    /// Overwrites `residuals` with r and `values` with the Jacobian's [`cells`](Self::cells) at `x`, and
    /// returns the cost.
    ///
    /// # Errors
    ///
    /// [`Error::Length`] if an array has the wrong length.
    pub fn linearise(&self, x: &[f64], residuals: &mut [f64], values: &mut [f64]) -> Result<f64, Error> {
        let ((points, cameras), count) = (self.split(x)?, self.observations.len());
        check_length("residuals", residuals.len(), self.rows())?;
        check_length("values", values.len(), count * (CELL_VALUES[0] + CELL_VALUES[1]))?;
        let (e, f) = values.split_at_mut(count * CELL_VALUES[0]);
        let cells = bytemuck::cast_slice_mut(e).iter_mut().zip(bytemuck::cast_slice_mut(f));
        let mut cost = 0.0;
        for ((seen, residual), (e, f)) in self.observations.iter().zip(residuals.as_chunks_mut().0).zip(cells)
        {
            let camera = &cameras[seen.camera as usize];
            let projection = camera.project(points[seen.point as usize]);
            (*e, *f) = camera.derivatives(&projection);
            *residual = seen.residual(projection.pixel);
            cost += half_square(*residual);
        }
        Ok(cost)
    }

    fn split<'a>(&self, x: &'a [f64]) -> Result<(&'a [[f64; POINT_SIZE]], Vec<Camera>), Error> {
        check_length("unknowns", x.len(), self.start.len())?;
        let (points, cameras) = x.split_at(POINT_SIZE * self.points);
        Ok((points.as_chunks().0, cameras.as_chunks().0.iter().map(Camera::new).collect()))
    }
}

impl Observation {
    fn residual(&self, predicted: [f64; 2]) -> [f64; 2] {
        [predicted[0] - self.pixel[0], predicted[1] - self.pixel[1]]
    }
}

fn half_square([x, y]: [f64; 2]) -> f64 {
    0.5 * (x * x + y * y)
}

fn check_length(what: &'static str, found: usize, expected: usize) -> Result<(), Error> {
    if found == expected { Ok(()) } else { Err(Error::Length { what, found, expected }) }
}

/// Refuses counts with which the Jacobian's columns or values would not fit 32-bit indices.
fn check_counts(cameras: u64, points: u64, observations: u64) -> Result<(), Cause> {
    let times = |count: u64, size: usize| u128::from(count) * size as u128;
    let unknowns = times(cameras, CAMERA_SIZE) + times(points, POINT_SIZE);
    let values = times(observations, CELL_VALUES[0] + CELL_VALUES[1]);
    for (count, what) in [(unknowns, "columns"), (values, "values")] {
        if count > u32::MAX.into() {
            return Err(Cause::TooLarge(format!("the Jacobian's {count} {what} do not fit 32-bit indices")));
        }
    }
    Ok(())
}
