//! Block ILU(0).

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::backend::inverse::Inverse;
use crate::backend::{Description, Elimination, Mode};
use crate::colouring::Reordering;
use crate::{
    BlockPattern, Ceed, Fused, Joint, LinearOperator, Matrix, Preconditioner, Result, RowOrder, Scalar,
    Stamp, Vector,
};

/// The incomplete LU factorisation that keeps a matrix's block pattern. Pivot blocks are inverted
/// with pivoting, so zeros on the scalar diagonal do no harm.
///
/// ```
/// use ceed::{BlockPattern, Ceed, Ilu0, Preconditioner};
///
/// let ceed = Ceed::new("auto")?;
/// let pattern = BlockPattern::new(2, &[0, 1], &[0])?;
/// let ilu = Ilu0::new(&ceed.matrix(&pattern, &[0.0, 2.0, 1.0, 0.0])?)?;
/// let mut z = ceed.vector(2)?;
/// ilu.apply(&ceed.vector_from(&[2.0, 3.0])?, &mut z)?;
/// assert_eq!(z.to_vec()?, [3.0, 1.0]);
/// # Ok::<(), ceed::Error>(())
/// ```
pub struct Ilu0<T: Scalar = f64> {
    inverse: Inverse<T>,
    /// `None` in the natural order.
    reordering: Option<Box<Mutex<Reordering<T>>>>,
    elimination: Arc<Elimination>,
    pattern: BlockPattern,
}

impl<T: Scalar> Ilu0<T> {
    /// Analyses the matrix's pattern and factors its values.
    pub fn new(matrix: &Matrix<T>) -> Result<Self> {
        let mut ilu = Self::analyse(matrix.ceed(), matrix.pattern())?;
        ilu.refresh(matrix)?;
        Ok(ilu)
    }

    /// Does the work that depends on the pattern alone. [`refresh`](Preconditioner::refresh) it
    /// before use.
    pub fn analyse(ceed: &Ceed, pattern: &BlockPattern) -> Result<Self> {
        Self::analyse_in_order(ceed, pattern, RowOrder::Natural)
    }

    /// Like [`analyse`](Self::analyse), for elimination in `order`. Vectors stay in the matrix's order.
    pub fn analyse_in_order(ceed: &Ceed, pattern: &BlockPattern, order: RowOrder) -> Result<Self> {
        let (reordering, eliminated) = match order {
            RowOrder::Natural => (None, pattern.clone()),
            RowOrder::Multicolour => {
                pattern.diagonal()?;
                let (reordering, reordered) = Reordering::new(ceed, pattern)?;
                (Some(Box::new(Mutex::new(reordering))), reordered)
            }
        };
        let elimination = Arc::new(Elimination::new(&eliminated)?);
        // SAFETY: the factorisation maps vectors of the pattern's size.
        let inverse = unsafe { Inverse::new(ceed, Description::Ilu0(&elimination), pattern.shape().0)? };
        Ok(Self { inverse, reordering, elimination, pattern: pattern.clone() })
    }

    /// The factors with the matrix of their last refresh, if the backend offers that.
    pub fn joint(&self) -> Option<&dyn Joint<T>> {
        self.inverse.joint().filter(|_| self.reordering.is_none())
    }

    /// The longest chain of rows that wait for each other in a sweep.
    pub fn stages(&self) -> usize {
        self.elimination.level_count()
    }
}

impl<T: Scalar> Preconditioner<T> for Ilu0<T> {
    fn apply(&self, r: &Vector<T>, z: &mut Vector<T>) -> Result<()> {
        // SAFETY: every backend offers this mode.
        let sweeps = |r: &_, z: &mut _| unsafe { self.inverse.apply(Mode::Forward, r, &mut [z]) };
        match &self.reordering {
            Some(reordering) => reordering.lock().around(r, z, sweeps),
            None => sweeps(r, z),
        }
    }

    fn refresh(&mut self, matrix: &Matrix<T>) -> Result<()> {
        let Some(reordering) = &mut self.reordering else {
            // SAFETY: this is the pattern that was analysed.
            return unsafe { self.inverse.refresh_from(&self.pattern, matrix) };
        };
        matrix.check_fits(self.inverse.ceed(), &self.pattern)?;
        // SAFETY: the matrix is checked, and its reordered pattern was analysed. The new stamp is that of
        // no matrix, so none is multiplied in the wrong order.
        unsafe {
            reordering.get_mut().refresh(matrix.values(), |values| self.inverse.refresh(values, Stamp::new()))
        }
    }

    fn recordable(&self) -> Option<Stamp> {
        let native = self.reordering.as_ref().is_none_or(|reordering| reordering.lock().is_native());
        self.inverse.recordable().filter(|_| native)
    }

    fn fused_with(&self, a: &dyn LinearOperator<T>) -> Option<Fused<'_, T>> {
        self.inverse.fused().filter(|_| a.as_matrix().is_some_and(|a| self.inverse.is_from(a)))
    }

    fn joint_with(&self, a: &Matrix<T>) -> Option<&dyn Joint<T>> {
        self.joint().filter(|_| self.inverse.is_from(a))
    }
}

impl<T: Scalar> fmt::Debug for Ilu0<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ilu0").field("pattern", &self.pattern).finish_non_exhaustive()
    }
}
