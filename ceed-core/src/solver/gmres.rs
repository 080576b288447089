//! Flexible GMRES: one cycle builds a basis of up to `restart` vectors.

use super::cycle::{End, Goal, History, Iteration, System};
use super::gram_schmidt::GramSchmidt;
use crate::{Error, Result, Scalar, Vector};

pub(super) struct Gmres<T: Scalar> {
    /// The orthonormal basis. The residual arrives in its first vector.
    v: Vec<Vector<T>>,
    /// The preconditioned basis.
    z: Vec<Vector<T>>,
    correction: Vector<T>,
    gram_schmidt: GramSchmidt<T>,
    least_squares: LeastSquares,
    /// The newest column of the Hessenberg matrix.
    h: Vec<f64>,
}

impl<T: Scalar> Gmres<T> {
    /// `size` counts the rows of all ranks.
    pub fn new(like: &Vector<T>, size: usize, restart: usize) -> Result<Self> {
        if restart == 0 {
            return Err(Error::invalid("restart length", "it is 0, but must be at least 1"));
        }
        let restart = restart.min(size.max(1));
        let vectors = |count| (0..count).map(|_| like.zeros_like()).collect::<Result<Vec<_>>>();
        Ok(Self {
            v: vectors(restart + 1)?,
            z: vectors(restart)?,
            correction: like.zeros_like()?,
            gram_schmidt: GramSchmidt::new(like, restart)?,
            least_squares: LeastSquares::default(),
            h: Vec::new(),
        })
    }

    /// Extends the basis until something ends the cycle.
    fn arnoldi(&mut self, system: System<'_, T>, goal: Goal, history: &mut History<'_>) -> Result<End> {
        let epsilon = T::epsilon().widen();
        let initial = self.v[0].wide_norm()?;
        self.least_squares.start(initial);
        let mut norm = initial;
        for j in 0..self.z.len().min(goal.passes) {
            let (basis, rest) = self.v.split_at_mut(j + 1);
            let w = &mut rest[0];
            basis[j].scale(T::narrow(norm.recip()))?;
            system.precondition_and_apply(&basis[j], &mut self.z[j], w)?;

            self.h.clear();
            self.h.resize(j + 1, 0.0);
            for _ in 0..2 {
                self.gram_schmidt.orthogonalise(basis, w)?;
                let (components, left) = self.gram_schmidt.outcome()?;
                self.h.iter_mut().zip(components).for_each(|(h, component)| *h += component);
                norm = left;
                // One pass loses orthogonality as the square of the reduction; then take another.
                let kept = norm / euclidean(&self.h).hypot(norm);
                if kept * self.least_squares.residual() / initial > epsilon.powf(0.25) {
                    break;
                }
            }

            if !euclidean(&self.h).hypot(norm).is_finite() {
                return Ok(End::NotFinite);
            }
            if !self.least_squares.append(&mut self.h, norm, epsilon) {
                return Ok(End::Breakdown);
            }
            if history.push(self.least_squares.residual()).is_break() {
                return Ok(End::Stopped);
            }
            if self.least_squares.residual() <= goal.target {
                return Ok(End::Target);
            }
        }
        Ok(End::Exhausted)
    }
}

impl<T: Scalar> Iteration<T> for Gmres<T> {
    fn passes_per_iteration(&self) -> usize {
        1
    }

    fn recovers_from_breakdown(&self) -> bool {
        true
    }

    fn vectors(&mut self) -> [&mut Vector<T>; 3] {
        [&mut self.v[0], &mut self.correction, &mut self.z[0]]
    }

    fn cycle(&mut self, system: System<'_, T>, goal: Goal, history: &mut History<'_>) -> Result<End> {
        let end = self.arnoldi(system, goal, history)?;
        let y = self.least_squares.solve();
        self.gram_schmidt.combine(y, &self.z[..y.len()], &mut self.correction)?;
        Ok(end)
    }
}

fn euclidean(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum::<f64>().sqrt()
}

/// min ‖β e₁ − H y‖ for a Hessenberg matrix that grows by columns, kept triangular by rotations.
#[derive(Default)]
struct LeastSquares {
    /// The triangle, column by column.
    triangle: Vec<f64>,
    /// The cosine and sine of each rotation.
    rotations: Vec<(f64, f64)>,
    /// The rotated right-hand side.
    g: Vec<f64>,
}

impl LeastSquares {
    fn start(&mut self, beta: f64) {
        self.triangle.clear();
        self.rotations.clear();
        self.g.clear();
        self.g.push(beta);
    }

    fn residual(&self) -> f64 {
        self.g[self.rotations.len()].abs()
    }

    /// Adds the column `h` with `below` under its diagonal, unless it depends on those before.
    fn append(&mut self, h: &mut [f64], below: f64, epsilon: f64) -> bool {
        let j = self.rotations.len();
        for (i, &(cos, sin)) in self.rotations.iter().enumerate() {
            (h[i], h[i + 1]) = (cos * h[i] + sin * h[i + 1], cos * h[i + 1] - sin * h[i]);
        }
        let diagonal = h[j].hypot(below);
        if diagonal <= epsilon * euclidean(h) {
            return false;
        }
        let (cos, sin) = (h[j] / diagonal, below / diagonal);
        h[j] = diagonal;
        self.triangle.extend_from_slice(h);
        self.rotations.push((cos, sin));
        self.g.push(-sin * self.g[j]);
        self.g[j] *= cos;
        true
    }

    /// Back-substitutes, which ends the cycle.
    fn solve(&mut self) -> &[f64] {
        let y = &mut self.g[..self.rotations.len()];
        for j in (0..y.len()).rev() {
            let column = &self.triangle[j * (j + 1) / 2..];
            y[j] /= column[j];
            (0..j).for_each(|i| y[i] -= column[i] * y[j]);
        }
        y
    }
}
