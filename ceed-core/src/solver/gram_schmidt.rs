//! Classical Gram–Schmidt against many vectors at once, with the coefficients kept on the backend.

use smallvec::SmallVec;

use super::stepper::Stepper;
use crate::backend::{Register, Slot, Step};
use crate::{Result, Scalar, Vector};

/// The basis vectors that one step takes.
const GROUP: usize = Step::MAX_REDUCTIONS;
const SQUARES: Register = Register::free(0);

const fn coefficient(k: usize) -> Register {
    Register::free(1 + k)
}

pub(super) struct GramSchmidt<T: Scalar> {
    /// Entry `k` takes the dot products with the basis vectors from the start of k's group up to k.
    project: Vec<Stepper<T>>,
    /// Entry `k` subtracts the multiples of the same vectors.
    subtract: Vec<Stepper<T>>,
    scalars: Vector<f64>,
    host: Vec<f64>,
}

impl<T: Scalar> GramSchmidt<T> {
    /// For bases of up to `capacity` vectors.
    pub fn new(like: &Vector<T>, capacity: usize) -> Result<Self> {
        let w = Slot::Output(0);
        let (mut project, mut subtract) = (Vec::new(), Vec::new());
        for last in 0..capacity {
            let members = (last - last % GROUP..=last).map(|k| (coefficient(k), Slot::Input(k % GROUP)));
            let dots = members.clone().fold(Step::new(), |step, (h, v)| step.dot(h, v, w));
            let rest = members.fold(w * 1.0, |sum, (h, v)| sum - v * h);
            project.push(Stepper::new(like, &dots)?);
            subtract.push(Stepper::new(like, &Step::new().update(w, rest).dot(SQUARES, w, w))?);
        }
        let registers = coefficient(capacity).0;
        Ok(Self { project, subtract, scalars: like.ceed().vector(registers)?, host: vec![0.0; registers] })
    }

    /// Removes from `w` its components along an orthonormal `basis`. Nothing waits for the backend.
    pub fn orthogonalise(&mut self, basis: &[Vector<T>], w: &mut Vector<T>) -> Result<()> {
        run(&self.project, basis, w, &mut self.scalars)?;
        run(&self.subtract, basis, w, &mut self.scalars)
    }

    /// The components that the last [`orthogonalise`](Self::orthogonalise) removed, and the norm
    /// that it left.
    pub fn outcome(&mut self) -> Result<(&[f64], f64)> {
        self.scalars.copy_to_slice(&mut self.host)?;
        Ok((&self.host[coefficient(0).0..], self.host[SQUARES.0].sqrt()))
    }

    /// w = Σ weightsₖ · vectorsₖ
    pub fn combine(&mut self, weights: &[f64], vectors: &[Vector<T>], w: &mut Vector<T>) -> Result<()> {
        self.host[coefficient(0).0..].iter_mut().zip(weights).for_each(|(h, weight)| *h = -weight);
        self.scalars.copy_from_slice(&self.host)?;
        w.fill(T::zero())?;
        run(&self.subtract, vectors, w, &mut self.scalars)
    }
}

fn run<T: Scalar>(
    steps: &[Stepper<T>],
    basis: &[Vector<T>],
    w: &mut Vector<T>,
    scalars: &mut Vector<f64>,
) -> Result<()> {
    for (group, members) in basis.chunks(GROUP).enumerate() {
        let members: SmallVec<[_; GROUP]> = members.iter().collect();
        for member in &members {
            scalars.ceed().check("a vector of the basis", member, member.len())?;
            scalars.ceed().check("the vector to orthogonalise", w, member.len())?;
        }
        let step = &steps[group * GROUP + members.len() - 1];
        // SAFETY: the vectors are checked, this step takes that many, and the scalars hold a
        // coefficient for every step.
        unsafe { step.run(&members, &mut [w], scalars)? };
    }
    Ok(())
}
