//! Algebraic multigrid by aggregation.
//!
//! [`hierarchy`] chooses the levels on the host, from the [`graph`] of the matrix by [`pairing`].
//! All that depends on later values is in each [`level`], and runs on the backend.

mod aggregation;
mod border;
mod coarsest;
mod graph;
mod hierarchy;
mod level;
mod modes;
mod multigrid;
mod pairing;
mod smoother;
mod survey;

use std::fmt;

pub use aggregation::Aggregation;
pub use border::Border;
use modes::Modes;
pub use modes::rigid_body_modes;
pub(crate) use multigrid::{Multigrid, Tuning};
use parking_lot::Mutex;
pub(crate) use survey::asymmetry;

use crate::{BlockPattern, Ceed, Error, Matrix, Preconditioner, Result, Scalar, Stamp, Vector};

const TUNING: Tuning = Tuning { is_followed: false, boost: 1.7 };

/// One cycle of algebraic multigrid, for diffusion, elasticity and the like. It is symmetric and definite
/// if the matrix is, so it suits CG.
///
/// The levels are chosen from the first values that it sees. A [`refresh`](Preconditioner::refresh)
/// keeps them and recomputes their values on the backend; [`rebuild`](Self::rebuild) chooses them anew.
///
/// ```
/// use ceed::{Amg, BlockPattern, Ceed, Solver};
///
/// // -u'' = 1 on 1,000 points.
/// let (ceed, n) = (Ceed::new("auto")?, 1000_usize);
/// let (rows, columns): (Vec<_>, Vec<_>) =
///     (0..n).flat_map(|i| (i.saturating_sub(1)..n.min(i + 2)).map(move |j| (i, j))).unzip();
/// let values: Vec<_> = rows.iter().zip(&columns).map(|(i, j)| if i == j { 2.0 } else { -1.0 }).collect();
/// let a = ceed.matrix(&BlockPattern::from_triplets((n, n), 1, &rows, &columns)?, &values)?;
///
/// let (b, mut x) = (ceed.vector_from(&vec![1.0; n])?, ceed.vector(n)?);
/// let report = Solver::cg().solve(&a, &Amg::new(&a)?, &b, &mut x)?;
/// assert!(report.iterations < 60.0);
/// # Ok::<(), ceed::Error>(())
/// ```
pub struct Amg<T: Scalar = f64> {
    multigrid: Option<Mutex<Multigrid<T>>>,
    refreshed: bool,
    /// A copy of the matrix's.
    values: Vector<T>,
    modes: Option<Modes>,
    pattern: BlockPattern,
}

impl<T: Scalar> Amg<T> {
    /// Builds the levels for a matrix that nearly annihilates constants in each unknown of its blocks.
    pub fn new(matrix: &Matrix<T>) -> Result<Self> {
        Self::with_near_null_space(matrix, &[])
    }

    /// Builds levels that can represent the given vectors, such as the [`rigid_body_modes`].
    pub fn with_near_null_space(matrix: &Matrix<T>, vectors: &[Vector<T>]) -> Result<Self> {
        let mut amg = Self::analyse(matrix.ceed(), matrix.pattern(), vectors)?;
        amg.refresh(matrix)?;
        Ok(amg)
    }

    /// Checks the pattern and the near-null space, which may be empty. The first
    /// [`refresh`](Preconditioner::refresh) builds the levels.
    pub fn analyse(ceed: &Ceed, pattern: &BlockPattern, near_null_space: &[Vector<T>]) -> Result<Self> {
        pattern.diagonal()?;
        Ok(Self {
            multigrid: None,
            refreshed: false,
            modes: Modes::new(ceed, pattern.shape().0, near_null_space)?,
            values: ceed.vector(pattern.stored_count())?,
            pattern: pattern.clone(),
        })
    }

    /// Like a refresh, but chooses the levels anew, on the host. That pays when the strong couplings
    /// have moved, and iteration counts have grown.
    pub fn rebuild(&mut self, matrix: &Matrix<T>) -> Result<()> {
        matrix.check_fits(self.values.ceed(), &self.pattern)?;
        self.multigrid = None;
        self.refresh(matrix)
    }

    /// The rows of each level, from the finest; none before the first refresh.
    pub fn level_sizes(&self) -> Vec<usize> {
        self.multigrid.as_ref().map_or(Vec::new(), |multigrid| multigrid.lock().sizes().to_vec())
    }

    fn ready(&self) -> Result<&Mutex<Multigrid<T>>> {
        self.multigrid.as_ref().filter(|_| self.refreshed).ok_or(Error::NotRefreshed)
    }
}

impl<T: Scalar> Preconditioner<T> for Amg<T> {
    fn apply(&self, r: &Vector<T>, z: &mut Vector<T>) -> Result<()> {
        let multigrid = self.ready()?;
        self.values.ceed().check_pair(r, z, self.pattern.shape().0)?;
        // SAFETY: these are the values of the last refresh, and the vectors are checked.
        unsafe { multigrid.lock().cycle(&self.values, r, z) }
    }

    fn refresh(&mut self, matrix: &Matrix<T>) -> Result<()> {
        matrix.check_fits(self.values.ceed(), &self.pattern)?;
        self.refreshed = false;
        self.values.copy_from(matrix.values())?;
        self.multigrid.take_if(|multigrid| !multigrid.get_mut().is_informed());
        let multigrid = match &mut self.multigrid {
            Some(multigrid) => multigrid,
            none => {
                let modes = self.modes.as_ref().map(Modes::try_clone).transpose()?;
                none.insert(Multigrid::new(&self.pattern, &self.values, modes, TUNING)?.into())
            }
        };
        // SAFETY: it was made for these values.
        unsafe { multigrid.get_mut().refresh(&self.values)? };
        self.refreshed = true;
        Ok(())
    }

    fn recordable(&self) -> Option<Stamp> {
        self.ready().ok()?.lock().recordable()
    }
}

impl<T: Scalar> fmt::Debug for Amg<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Amg").field("level_sizes", &self.level_sizes()).finish_non_exhaustive()
    }
}
