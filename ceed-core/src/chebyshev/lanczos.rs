//! Estimates the largest eigenvalue of a preconditioned symmetric operator, from below.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::backend::memory;
use crate::{Error, LinearOperator, Preconditioner, Result, Scalar, Vector};

const STEPS: usize = 15;

/// A symmetric tridiagonal matrix: each diagonal entry, with the square of the entry before it.
pub struct Tridiagonal(Vec<(f64, f64)>);

/// The Lanczos matrix of M⁻¹A, from the coefficients of CG on a right-hand side that has all frequencies.
pub fn lanczos<T: Scalar>(
    a: &dyn LinearOperator<T>,
    m: &dyn Preconditioner<T>,
    work: &mut [Vector<T>; 3],
) -> Result<Tridiagonal> {
    let [r, z, p] = work;
    let noise = |k| BuildHasherDefault::<DefaultHasher>::new().hash_one(k) as i64 as f64 / i64::MAX as f64;
    r.copy_from_slice(&memory::collect((1..r.len() as u64 + 1).map(|k| T::narrow(noise(k))))?)?;
    let (mut rows, mut rho, mut alpha) = (Vec::new(), f64::INFINITY, f64::INFINITY);
    while rows.len() < STEPS.min(r.len()) {
        m.apply(r, z)?;
        let before = std::mem::replace(&mut rho, r.dot(z)?.widen());
        let beta = rho / before;
        // The space so far is exhausted. What is left may be rounding, or rows of another scale, so start from it.
        if before.is_finite() && beta.abs() < T::epsilon().widen() {
            let largest = r.norm_max()?;
            if !largest.is_normal() {
                break;
            }
            r.scale(largest.recip())?;
            (rho, alpha) = (f64::INFINITY, f64::INFINITY);
            continue;
        }
        p.axpby(T::one(), z, T::narrow(beta))?;
        a.apply(p, z)?;
        let before = std::mem::replace(&mut alpha, rho / p.dot(z)?.widen());
        rows.push((alpha.recip() + beta / before, beta / (before * before)));
        r.axpy(T::narrow(-alpha), z)?;
    }
    Ok(Tridiagonal(rows))
}

impl Tridiagonal {
    /// By bisection on the signs of the pivots of the shifted matrix; 1 if it is empty.
    pub fn largest_eigenvalue(&self) -> Result<f64> {
        if !self
            .0
            .iter()
            .all(|&(diagonal, square)| diagonal > 0.0 && square >= 0.0 && (diagonal + square).is_finite())
        {
            let cause = "it or its preconditioner is not finite, symmetric and definite, so its spectrum cannot be estimated";
            return Err(Error::invalid("operator", cause));
        }
        let is_above = |shift: f64| {
            let next = |pivot: f64, &(diagonal, square): &(f64, f64)| {
                Some(diagonal - shift - square / pivot).filter(|&next| next < 0.0)
            };
            self.0.iter().try_fold(-1.0, next).is_some()
        };
        // It is definite, so its trace bounds every eigenvalue.
        let (mut low, mut high) = (0.0, self.0.iter().map(|row| row.0).reduce(|a, b| a + b).unwrap_or(1.0));
        for _ in 0..if self.0.is_empty() { 0 } else { 40 } {
            let middle = f64::midpoint(low, high);
            if is_above(middle) { high = middle } else { low = middle }
        }
        Ok(high)
    }
}
