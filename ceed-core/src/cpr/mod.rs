//! The constrained pressure residual preconditioner: multigrid on the pressure, then ILU(0) on all.

mod balance;
mod decoupling;
mod pressure;
mod stage;
mod wells;

use std::fmt;

pub use decoupling::{Decoupling, find_pressure, unclear_pressure};
use parking_lot::Mutex;
pub use stage::{Outside, PressureStage};
pub use wells::WellPressure;

use crate::{
    BlockPattern, Ceed, Error, Ilu0, Joint, Matrix, Preconditioner, Result, RowOrder, Scalar, Stamp, Vector,
    WellSet,
};

/// CPR, for the Jacobians of a reservoir simulator. With the weights W, which sum each cell's equations to
/// one for the pressure, and E, which picks the pressure out of a cell's unknowns:
///
/// ```text
/// p = AMG(Wᵀ A E)⁻¹ Wᵀ r,    z = E p + ILU(A)⁻¹ (r − A E p).
/// ```
///
/// The multigrid's levels are chosen at the first refresh, as [`Amg`](crate::Amg)'s are.
///
/// ```
/// use ceed::io::reservoir::Reservoir;
/// use ceed::{BlockPattern, Ceed, Cpr, Solver};
///
/// let (ceed, system) = (Ceed::new("auto")?, Reservoir::new([12, 12, 6]).generate()?);
/// let a = ceed.matrix(&BlockPattern::new(3, &system.row_offsets, &system.columns)?, &system.values)?;
/// let cpr = Cpr::new(&a, 1)?; // a cell's unknown 1 is its pressure
/// let (b, mut x) = (ceed.vector_from(&system.rhs)?, ceed.vector(system.rhs.len())?);
/// assert!(Solver::bicgstab().solve(&a, &cpr, &b, &mut x)?.iterations < 12.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Cpr<T: Scalar = f64> {
    stage: Mutex<PressureStage<T>>,
    smoother: Ilu0<T>,
}

impl<T: Scalar> Cpr<T> {
    /// Sets it up with quasi-IMPES weights. `pressure` is the place of that unknown in a block.
    pub fn new(matrix: &Matrix<T>, pressure: usize) -> Result<Self> {
        let mut cpr = Self::analyse(matrix.ceed(), matrix.pattern(), pressure)?;
        cpr.refresh(matrix)?;
        Ok(cpr)
    }

    /// Does the work that depends on the pattern alone. [`refresh`](Preconditioner::refresh) it
    /// before use.
    pub fn analyse(ceed: &Ceed, pattern: &BlockPattern, pressure: usize) -> Result<Self> {
        Self::analyse_in_order(ceed, pattern, pressure, RowOrder::Natural)
    }

    /// Like [`analyse`](Self::analyse), with the second stage eliminated in `order`.
    pub fn analyse_in_order(
        ceed: &Ceed,
        pattern: &BlockPattern,
        pressure: usize,
        order: RowOrder,
    ) -> Result<Self> {
        let stage = Mutex::new(PressureStage::analyse(ceed, pattern, pressure)?);
        Ok(Self { stage, smoother: Ilu0::analyse_in_order(ceed, pattern, order)? })
    }

    /// Uses these weights from now on, such as true-IMPES ones: one for each equation of each cell.
    /// Refresh it before use.
    pub fn set_weights(&mut self, weights: &Vector<T>) -> Result<()> {
        self.stage.get_mut().set_weights(weights)
    }

    /// Gives each well of `set` an unknown in the pressure system, for solves with those wells
    /// [eliminated](crate::Wells::eliminated_from). Refresh it before use.
    ///
    /// If the perforations have changed, that refresh chooses the levels anew; a change of values or
    /// of control keeps them.
    pub fn set_wells(&mut self, set: &WellSet<T>, pressures: &[WellPressure]) -> Result<()> {
        self.stage.get_mut().set_wells(set, pressures)
    }

    /// Like a refresh, but chooses the multigrid's levels anew, on the host.
    pub fn rebuild(&mut self, matrix: &Matrix<T>) -> Result<()> {
        self.stage.get_mut().expect(matrix)?;
        self.stage.get_mut().forget_levels();
        self.refresh(matrix)
    }

    /// The rows of each level of the pressure's multigrid; none before the first refresh.
    pub fn level_sizes(&self) -> Vec<usize> {
        self.stage.lock().level_sizes()
    }
}

impl<T: Scalar> Joint<T> for Cpr<T> {
    fn apply_jointly(&self, r: &Vector<T>, z: &mut Vector<T>, y: &mut Vector<T>) -> Result<()> {
        let mut stage = self.stage.lock();
        stage.run(r, z, |_, residual, z| {
            let smoother = self.smoother.joint().ok_or(Error::Unsupported { what: "a joint product" })?;
            smoother.apply_jointly(residual, z, y)
        })?;
        stage.add_product(r, y)
    }
}

impl<T: Scalar> Preconditioner<T> for Cpr<T> {
    fn apply(&self, r: &Vector<T>, z: &mut Vector<T>) -> Result<()> {
        self.stage.lock().run(r, z, |_, residual, z| self.smoother.apply(residual, z))
    }

    fn joint_with(&self, a: &Matrix<T>) -> Option<&dyn Joint<T>> {
        self.smoother.joint_with(a).map(|_| self as _)
    }

    fn refresh(&mut self, matrix: &Matrix<T>) -> Result<()> {
        let stage = self.stage.get_mut();
        stage.expect(matrix)?;
        self.smoother.refresh(matrix)?;
        stage.refresh(matrix, None)
    }

    fn recordable(&self) -> Option<Stamp> {
        Some(self.smoother.recordable()?.and(self.stage.lock().recordable()?))
    }
}

impl<T: Scalar> fmt::Debug for Cpr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stage = self.stage.lock();
        f.debug_struct("Cpr")
            .field("pressure", &stage.pressure())
            .field("level_sizes", &stage.level_sizes())
            .finish_non_exhaustive()
    }
}
