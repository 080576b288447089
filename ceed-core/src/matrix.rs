//! Block-sparse matrices in backend memory.

use std::fmt;

use crate::backend::object::Routine;
use crate::backend::{Description, Mode};
use crate::error::check_length;
use crate::{BlockPattern, Ceed, ElemRestriction, Error, LinearOperator, Result, Scalar, Stamp, Vector};

/// A block-sparse matrix with a fixed pattern and replaceable values.
///
/// ```
/// use ceed::{BlockPattern, Ceed, LinearOperator};
///
/// let ceed = Ceed::new("auto")?;
/// let pattern = BlockPattern::new(2, &[0, 1], &[0])?;
/// let a = ceed.matrix(&pattern, &[1.0, 2.0, 3.0, 4.0])?;
/// let mut y = ceed.vector(2)?;
/// a.apply(&ceed.vector_from(&[1.0, 1.0])?, &mut y)?;
/// assert_eq!(y.to_vec()?, [3.0, 7.0]);
/// # Ok::<(), ceed::Error>(())
/// ```
pub struct Matrix<T: Scalar = f64> {
    product: Routine<T>,
    /// The routine that sums given values into place, and their landing place on the backend.
    assembly: Option<(Routine<T>, Vector<T>)>,
    values: Vector<T>,
    pattern: BlockPattern,
    identity: Stamp,
    /// Changes with the values.
    version: Stamp,
}

impl Ceed {
    /// A matrix with `values` in the order that `pattern` was described in.
    pub fn matrix<T: Scalar>(&self, pattern: &BlockPattern, values: &[T]) -> Result<Matrix<T>> {
        check_length("the array of values", values.len(), pattern.value_count())?;
        let mut matrix = self.zero_matrix(pattern)?;
        matrix.set_values(values)?;
        Ok(matrix)
    }

    /// A matrix whose values are all zero until they are set.
    pub fn zero_matrix<T: Scalar>(&self, pattern: &BlockPattern) -> Result<Matrix<T>> {
        let values = self.vector(pattern.stored_count())?;
        let assembly = match pattern.assembly() {
            Some(map) => {
                Some((Routine::new(self, Description::Assembly(map))?, self.vector(pattern.value_count())?))
            }
            None => None,
        };
        let product = Routine::new(self, Description::Product(pattern))?;
        let (identity, version) = (Stamp::new(), Stamp::new());
        let mut matrix = Matrix { product, assembly, values, pattern: pattern.clone(), identity, version };
        matrix.refresh_product()?;
        Ok(matrix)
    }
}

impl<T: Scalar> Matrix<T> {
    /// The context that made it.
    pub fn ceed(&self) -> &Ceed {
        self.values.ceed()
    }

    /// Its pattern.
    pub fn pattern(&self) -> &BlockPattern {
        &self.pattern
    }

    /// The stored values, in the sorted BSR order of [`BlockPattern::columns`].
    pub fn values(&self) -> &Vector<T> {
        &self.values
    }

    /// Replaces the values from the host, in the order that the pattern was described in.
    pub fn set_values(&mut self, values: &[T]) -> Result<()> {
        check_length("the array of values", values.len(), self.pattern.value_count())?;
        self.version = Stamp::new();
        match &mut self.assembly {
            Some((assembly, given)) => {
                given.copy_from_slice(values)?;
                // SAFETY: both vectors were made for this routine.
                unsafe { assembly.apply(Mode::Forward, &[given], &mut [&mut self.values])? }
            }
            None => self.values.copy_from_slice(values)?,
        }
        self.refresh_product()
    }

    /// Like [`set_values`](Self::set_values), from values that are already on the backend.
    pub fn set_values_from(&mut self, values: &Vector<T>) -> Result<()> {
        self.ceed().check("the vector of values", values, self.pattern.value_count())?;
        self.version = Stamp::new();
        match &self.assembly {
            // SAFETY: `values` is checked, and the stored values were made for this routine.
            Some((assembly, _)) => unsafe {
                assembly.apply(Mode::Forward, &[values], &mut [&mut self.values])?
            },
            None => self.values.copy_from(values)?,
        }
        self.refresh_product()
    }

    /// Replaces the stored [`values`](Self::values) by those that `selection` picks from `source`.
    pub fn gather_values(&mut self, selection: &ElemRestriction<T>, source: &Vector<T>) -> Result<()> {
        self.version = Stamp::new();
        selection.apply(source, &mut self.values)?;
        self.refresh_product()
    }

    fn refresh_product(&mut self) -> Result<()> {
        // SAFETY: the stored values were made for this routine's pattern.
        unsafe { self.product.refresh(&self.values) }
    }

    /// Checks that it can refresh a preconditioner of this context and pattern.
    pub(crate) fn check_fits(&self, ceed: &Ceed, pattern: &BlockPattern) -> Result<()> {
        if self.ceed() != ceed {
            return Err(Error::ForeignContext { what: "the matrix" });
        }
        if pattern.same_blocks(&self.pattern) { Ok(()) } else { Err(Error::PatternMismatch) }
    }

    pub(crate) fn version(&self) -> Stamp {
        self.version
    }
}

impl<T: Scalar> LinearOperator<T> for Matrix<T> {
    fn shape(&self) -> (usize, usize) {
        self.pattern.shape()
    }

    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        let (rows, columns) = self.shape();
        self.ceed().check("the input vector", x, columns)?;
        self.ceed().check("the output vector", y, rows)?;
        // SAFETY: the vectors are checked.
        unsafe { self.product.apply(Mode::Forward, &[&self.values, x], &mut [y]) }
    }

    fn recordable(&self) -> Option<Stamp> {
        self.product.is_native().then_some(self.identity)
    }

    fn as_matrix(&self) -> Option<&Matrix<T>> {
        Some(self)
    }
}

impl<T: Scalar> fmt::Debug for Matrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Matrix").field("pattern", &self.pattern).field("ceed", self.ceed()).finish()
    }
}
