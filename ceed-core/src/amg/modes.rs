//! Near-null spaces: the caller's, that of elasticity, and their orthonormal bases on aggregates.

use super::graph::Partition;
use crate::assembly::Assembly;
use crate::backend::memory;
use crate::{Ceed, Error, Result, Scalar, Vector};

/// What is left of a mode that depends on those before it, as a share of its norm.
const DEPENDENT: f64 = 1e-10;

/// The motions that cost an elastic body no energy, for [`Amg::with_near_null_space`](crate::Amg):
/// `dimension` translations, and then the rotations (one in 2D, three in 3D).
///
/// `coordinates` and each result have the shape `[nodes][dimension]`.
pub fn rigid_body_modes<T: Scalar>(
    ceed: &Ceed,
    dimension: usize,
    coordinates: &[T],
) -> Result<Vec<Vector<T>>> {
    if !(1..=3).contains(&dimension) || !coordinates.len().is_multiple_of(dimension) {
        let cause = format!("{} values are not points of dimension {dimension} (1 to 3)", coordinates.len());
        return Err(Error::invalid("coordinates", cause));
    }
    if let Some(k) = coordinates.iter().position(|x| !x.is_finite()) {
        return Err(Error::invalid("coordinates", format!("node {} has {}", k / dimension, coordinates[k])));
    }
    let nodes = coordinates.len() / dimension;
    // About a far origin, a rotation would be a translation but for rounding.
    let centre = |axis| coordinates.iter().skip(axis).step_by(dimension).map(|x| x.widen()).sum::<f64>();
    let centre: Vec<f64> = (0..dimension).map(|axis| centre(axis) / nodes as f64).collect();
    let mode = |motion: &dyn Fn(&[T], usize) -> f64| {
        let points = coordinates.chunks(dimension);
        let values = points.flat_map(|point| (0..dimension).map(move |c| T::narrow(motion(point, c))));
        ceed.vector_from(&memory::collect(values)?)
    };
    let translations = (0..dimension).map(|axis| mode(&|_, c| f64::from(c == axis)));
    let planes = (0..dimension).flat_map(|a| (0..a).map(move |b| (a, b)));
    let rotations = planes.map(|(a, b)| {
        let offset = |point: &[T], axis: usize| point[axis].widen() - centre[axis];
        mode(&|point, c| f64::from(c == a) * offset(point, b) - f64::from(c == b) * offset(point, a))
    });
    translations.chain(rotations).collect()
}

/// Vectors that a matrix nearly maps to zero.
pub struct Modes {
    pub count: usize,
    /// Shape `[rows][count]`.
    pub values: Vec<f64>,
}

impl Modes {
    /// The caller's vectors, each scaled to a largest entry of 1. `None` if there are none.
    pub fn new<T: Scalar>(ceed: &Ceed, rows: usize, vectors: &[Vector<T>]) -> Result<Option<Self>> {
        let count = vectors.len();
        let mut values = memory::zeros(memory::length("the near-null space's size", &[rows, count])?)?;
        for (k, vector) in vectors.iter().enumerate() {
            ceed.check("a vector of the near-null space", vector, rows)?;
            let largest = vector.norm_max()?.widen();
            if !largest.is_finite() {
                return Err(Error::invalid("near-null space", format!("vector {k} is not finite")));
            }
            for (row, entry) in values.chunks_mut(count).zip(vector.read()?.iter()) {
                row[k] = if largest > 0.0 { entry.widen() / largest } else { 0.0 };
            }
        }
        if count > 0 && rows > 0 && values.iter().all(|&value| value == 0.0) {
            return Err(Error::invalid("near-null space", "all its vectors are zero"));
        }
        Ok((count > 0).then_some(Self { count, values }))
    }

    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self { count: self.count, values: memory::copy(&self.values)? })
    }

    /// Factors the modes of each aggregate as Q R, by Gram–Schmidt. Returns the rows of each Q in the
    /// places of the modes, and the R's, which are the coarse level's modes. A column of Q that would
    /// depend on those before it is zero. A single mode is its own Q.
    pub fn factor(self, block_size: usize, partition: &Partition) -> Result<(Vec<f64>, Self)> {
        let Self { count, values: mut q } = self;
        if count == 1 {
            // Coarse levels then have constants as their mode, which a smoother's rounding keeps.
            return Ok((q, Self { count, values: memory::filled(1.0, partition.count)? }));
        }
        let members = Assembly::new(1, &partition.aggregates, partition.count)?;
        let mut coarse = memory::zeros(partition.count * count * count)?;
        let mut rows = Vec::new();
        for (aggregate, r) in coarse.chunks_mut(count * count).enumerate() {
            let nodes = members.sources_of(aggregate).iter().map(|&node| node as usize * block_size);
            rows.clear();
            memory::extend(
                &mut rows,
                nodes.flat_map(|first| first..first + block_size).map(|row| row * count),
            )?;
            let dot = |q: &[f64], a, b| rows.iter().map(|row| q[row + a] * q[row + b]).sum::<f64>();
            for k in 0..count {
                let before = dot(&q, k, k).sqrt();
                // Twice, since once loses the orthogonality where a mode nearly depends on others.
                for earlier in (0..k).chain(0..k) {
                    let overlap = dot(&q, earlier, k);
                    rows.iter().for_each(|row| q[row + k] -= overlap * q[row + earlier]);
                    r[earlier * count + k] += overlap;
                }
                let norm = dot(&q, k, k).sqrt();
                let (norm, scale) = if norm > DEPENDENT * before { (norm, norm.recip()) } else { (0.0, 0.0) };
                rows.iter().for_each(|row| q[row + k] *= scale);
                r[k * count + k] = norm;
            }
        }
        Ok((q, Self { count, values: coarse }))
    }
}
