//! An operator with wells eliminated from it.

use crate::{LinearOperator, Matrix, Result, Scalar, Stamp, Vector};

/// Wells, on one process or across ranks, as an operator sees them.
pub trait Eliminated<T: Scalar> {
    /// y −= CᵀD⁻¹B x
    fn subtract(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()>;

    /// As [`LinearOperator::recordable`].
    fn recordable(&self) -> Option<Stamp> {
        None
    }
}

/// A − CᵀD⁻¹B, from [`Wells::eliminated_from`](crate::Wells::eliminated_from).
#[derive(Clone, Copy)]
pub struct WithWells<'a, T: Scalar = f64> {
    a: &'a dyn LinearOperator<T>,
    wells: &'a dyn Eliminated<T>,
}

impl<'a, T: Scalar> WithWells<'a, T> {
    /// Whether the two fit together shows when it is applied.
    pub fn new(a: &'a dyn LinearOperator<T>, wells: &'a dyn Eliminated<T>) -> Self {
        Self { a, wells }
    }
}

impl<T: Scalar> LinearOperator<T> for WithWells<'_, T> {
    fn shape(&self) -> (usize, usize) {
        self.a.shape()
    }

    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.a.apply(x, y)?;
        self.wells.subtract(x, y)
    }

    fn matrix_part(&self) -> Option<&Matrix<T>> {
        self.a.matrix_part()
    }

    fn add_rest(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.a.add_rest(x, y)?;
        self.wells.subtract(x, y)
    }

    fn recordable(&self) -> Option<Stamp> {
        Some(self.a.recordable()?.and(self.wells.recordable()?))
    }
}
