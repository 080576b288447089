//! Chebyshev steps that own their matrix, and so keep the values of the last refresh.

use crate::{
    BlockJacobi, BlockPattern, Ceed, Chebyshev, Error, Matrix, Preconditioner, Recipe, Result, Scalar, Stamp,
    Vector,
};

pub struct Polynomial<T: Scalar> {
    matrix: Matrix<T>,
    jacobi: BlockJacobi<T>,
    chebyshev: Chebyshev<T>,
    refreshed: bool,
}

impl<T: Scalar> Polynomial<T> {
    pub fn analyse(ceed: &Ceed, pattern: &BlockPattern) -> Result<Self> {
        Ok(Self {
            jacobi: BlockJacobi::analyse_uniform(ceed, pattern, pattern.block_size())?,
            matrix: ceed.zero_matrix(&pattern.in_stored_order())?,
            chebyshev: Chebyshev::new(ceed, pattern.shape().0, Recipe::<T>::CHEBYSHEV_STEPS, 1.0..=2.0)?,
            refreshed: false,
        })
    }
}

impl<T: Scalar> Preconditioner<T> for Polynomial<T> {
    fn apply(&self, r: &Vector<T>, z: &mut Vector<T>) -> Result<()> {
        self.refreshed.then_some(()).ok_or(Error::NotRefreshed)?;
        self.chebyshev.on(&self.matrix, &self.jacobi).apply(r, z)
    }

    fn refresh(&mut self, matrix: &Matrix<T>) -> Result<()> {
        matrix.check_fits(self.matrix.ceed(), self.matrix.pattern())?;
        self.refreshed = false;
        self.jacobi.refresh(matrix)?;
        self.matrix.set_values_from(matrix.values())?;
        self.chebyshev.estimate_again(&self.matrix, &self.jacobi)?;
        self.refreshed = true;
        Ok(())
    }

    fn recordable(&self) -> Option<Stamp> {
        self.chebyshev.on(&self.matrix, &self.jacobi).recordable().filter(|_| self.refreshed)
    }
}
