//! Generates a ring of cameras that look at a cloud of points.

use std::f64::consts::TAU;
use std::fmt;
use std::str::FromStr;

use super::camera::Camera;
use super::{CAMERA_SIZE, Observation, POINT_SIZE, Problem, check_counts};
use crate::error::invalid;
use crate::random::Noise;
use crate::text::number;
use crate::{Cause, Error, memory};

/// The edge of the cube of points. Its corners stay well in front of every camera.
const CLOUD: f64 = 20.0;
/// The mean of a camera's unknowns, but for its place on the ring.
const CAMERA_MEAN: [f64; CAMERA_SIZE] = [0.0, 0.0, 0.0, 0.0, 0.0, -40.0, 1000.0, 0.0, 0.0];
/// Their standard deviations.
const CAMERA_SPREAD: [f64; CAMERA_SIZE] = [0.2, 0.05, 0.1, 2.0, 2.0, 3.0, 100.0, 0.03, 0.01];
/// The standard deviations of the first guess from the truth.
const CAMERA_ERROR: [f64; CAMERA_SIZE] = [2e-3, 2e-3, 2e-3, 0.05, 0.05, 0.05, 5.0, 5e-3, 2e-3];
const POINT_ERROR: f64 = 0.1;
/// The standard deviation of an observation, in pixels.
const PIXEL_NOISE: f64 = 0.5;
/// A point has more than `n` views with the probability `(1 + (n - 1) / TRACK_SCALE)⁻³`.
const TRACK_SCALE: f64 = 6.0;
const MOST_VIEWS: usize = 200;
/// The share of views from anywhere on the ring. The others are from an eighth of it.
const FAR_VIEWS: f64 = 0.05;

/// The description of a generated problem. The same description gives the same bits on every platform.
///
/// ```
/// use ceed_io::bal::Scene;
///
/// let problem = "10x300".parse::<Scene>()?.seed(7).generate()?;
/// assert_eq!((problem.cameras(), problem.observations().len()), (10, 300));
/// # Ok::<(), ceed_io::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scene {
    cameras: usize,
    observations: usize,
    seed: u64,
}

impl Scene {
    /// A scene with seed 0, and as many points as the observations need.
    pub fn new(cameras: usize, observations: usize) -> Self {
        Self { cameras, observations, seed: 0 }
    }

    /// Chooses other cameras, points and views.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Builds the problem, with the observations sorted by point and then by camera.
    ///
    /// # Errors
    ///
    /// [`Error::Scene`] with fewer than two cameras, or if it is too large for 32-bit indices or the memory.
    pub fn generate(&self) -> Result<Problem, Error> {
        self.build().map_err(|cause| Error::Scene { scene: self.to_string(), cause })
    }

    fn build(&self) -> Result<Problem, Cause> {
        let &Self { cameras, observations: count, seed } = self;
        if cameras < 2 {
            return Err(invalid!("needs at least two cameras"));
        }
        let most_points = count.div_ceil(2);
        check_counts(cameras as u64, most_points as u64, count as u64)?;
        let most_unknowns = POINT_SIZE * most_points + CAMERA_SIZE * cameras;
        let bytes = count * size_of::<Observation>() + cameras * size_of::<Camera>() + 8 * most_unknowns;
        memory::check_available(bytes as u128)?;
        let [position, error, blur] = ["points", "point errors", "pixels"].map(|name| Noise::new(seed, name));
        let mut truth = memory::with_capacity(cameras)?;
        truth.extend((0..cameras).map(|camera| Camera::new(&self.camera(camera))));

        let (mut observations, mut start) =
            (memory::with_capacity(count)?, memory::with_capacity(most_unknowns)?);
        let (tracks, mut views, mut points) = (Noise::new(seed, "tracks"), Vec::new(), 0);
        while observations.len() < count {
            let point = [0, 1, 2].map(|k| CLOUD * (position.uniform([points, k, 0]) - 0.5));
            start.extend([0, 1, 2].map(|k| point[k] + POINT_ERROR * error.at([points, k, 0])));
            self.choose_views(tracks, points, observations.len(), &mut views);
            observations.extend(views.iter().map(|&camera| {
                let exact = truth[camera].project(point).pixel;
                let pixel = [0, 1].map(|k| exact[k] + PIXEL_NOISE * blur.at([points, camera, k]));
                Observation { camera: camera as u32, point: points as u32, pixel }
            }));
            points += 1;
        }
        let error = Noise::new(seed, "camera errors");
        for camera in 0..cameras {
            let exact = self.camera(camera);
            start.extend((0..CAMERA_SIZE).map(|k| exact[k] + CAMERA_ERROR[k] * error.at([camera, k, 0])));
        }
        start.shrink_to_fit();
        Ok(Problem { points, observations, start })
    }

    /// The true unknowns of a camera.
    fn camera(&self, camera: usize) -> [f64; CAMERA_SIZE] {
        let noise = Noise::new(self.seed, "cameras");
        let mut unknowns =
            std::array::from_fn(|k| CAMERA_MEAN[k] + CAMERA_SPREAD[k] * noise.at([camera, k, 0]));
        unknowns[1] += TAU * ((camera as f64 + 0.5) / self.cameras as f64 - 0.5);
        unknowns
    }

    /// Overwrites `views` with the cameras that see `point`, after `done` observations of earlier points.
    /// The arc that most of them lie on moves once around the ring.
    fn choose_views(&self, noise: Noise, point: usize, done: usize, views: &mut Vec<usize>) {
        let (cameras, left) = (self.cameras, self.observations - done);
        let further = TRACK_SCALE * (1.0 / libm::cbrt(noise.uniform([point, 0, 0])) - 1.0);
        let mut count = (2 + further as usize).min(MOST_VIEWS).min(cameras).min(left);
        // The last point should not be left with one view.
        if left == count + 1 {
            count = if count < cameras { left } else { (count - 1).max(2) };
        }
        let first = (done as u64 * cameras as u64 / self.observations as u64) as usize;
        let arc = (cameras / 8).max(2 * count).max(8).min(cameras);
        views.clear();
        for draw in 1.. {
            let reach = if noise.uniform([point, draw, 0]) < FAR_VIEWS { cameras } else { arc };
            let camera = (first + noise.below(reach, [point, draw, 1])) % cameras;
            if !views.contains(&camera) {
                views.push(camera);
            }
            if views.len() == count {
                break;
            }
        }
        views.sort_unstable();
    }
}

/// Shows the cameras and the observations, as in `1000x5000000`.
impl fmt::Display for Scene {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}x{}", self.cameras, self.observations))
    }
}

/// Parses the cameras and the observations, as in `1000x5000000`.
impl FromStr for Scene {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let scene = number::sizes(text).map(|[cameras, observations]| Self::new(cameras, observations));
        scene.ok_or_else(|| Error::Scene {
            scene: text.to_owned(),
            cause: invalid!("expected the numbers of cameras and observations, as in 1000x5000000"),
        })
    }
}
