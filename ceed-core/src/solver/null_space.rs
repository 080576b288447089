//! Keeps a solve out of a singular operator's null space, by projecting what the preconditioner gives.

use parking_lot::Mutex;

use super::gram_schmidt::GramSchmidt;
use crate::ranks::together;
use crate::{Error, Preconditioner, Result, Scalar, Stamp, Vector};

pub(super) struct NullSpace<T: Scalar> {
    gram_schmidt: Mutex<GramSchmidt<T>>,
    /// Orthonormal, and not empty.
    basis: Vec<Vector<T>>,
}

impl<T: Scalar> NullSpace<T> {
    pub fn new(vectors: &[Vector<T>]) -> Result<Option<Self>> {
        let Some(first) = vectors.first() else { return Ok(None) };
        together(first.ranks().map(|ranks| &**ranks), || Self::orthonormalised(vectors).map(Some))
    }

    fn orthonormalised(vectors: &[Vector<T>]) -> Result<Self> {
        let first = &vectors[0];
        let mut gram_schmidt = GramSchmidt::new(first, vectors.len())?;
        let mut basis = Vec::new();
        for (k, vector) in vectors.iter().enumerate() {
            first.ceed().check("a vector of the null space", vector, first.len())?;
            let mut v = first.zeros_like()?;
            v.copy_from(vector)?;
            let given = v.wide_norm()?;
            for _ in 0..2 {
                gram_schmidt.orthogonalise(&basis, &mut v)?;
            }
            let norm = v.wide_norm()?;
            let independent = norm > 100.0 * T::epsilon().widen() * given;
            if !independent {
                let cause = format!("vector {k} is zero, not finite, or depends on those before it");
                return Err(Error::invalid("null space", cause));
            }
            v.scale(T::narrow(norm.recip()))?;
            basis.push(v);
        }
        Ok(Self { gram_schmidt: Mutex::new(gram_schmidt), basis })
    }

    pub fn basis(&self) -> &[Vector<T>] {
        &self.basis
    }

    pub fn after<'a>(&'a self, preconditioner: &'a dyn Preconditioner<T>) -> Projected<'a, T> {
        Projected { null_space: self, preconditioner }
    }
}

pub(super) struct Projected<'a, T: Scalar> {
    null_space: &'a NullSpace<T>,
    preconditioner: &'a dyn Preconditioner<T>,
}

impl<T: Scalar> Preconditioner<T> for Projected<'_, T> {
    fn apply(&self, r: &Vector<T>, z: &mut Vector<T>) -> Result<()> {
        let basis = &self.null_space.basis;
        r.ceed().check("a vector of the null space", &basis[0], r.len())?;
        self.preconditioner.apply(r, z)?;
        self.null_space.gram_schmidt.lock().orthogonalise(basis, z)
    }

    fn recordable(&self) -> Option<Stamp> {
        // A solver drops its recordings when it is given another null space.
        self.preconditioner.recordable()
    }
}
