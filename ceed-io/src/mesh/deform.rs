//! Moves the nodes of a mesh: at random, or through a map.

use std::sync::Arc;

use super::topology::Topology;
use super::{Mesh, Numbering, Shape, check_finite, cut, point, reference};
use crate::random::Noise;
use crate::{Cause, Error, memory};

impl Mesh {
    /// Moves each geometry node off the boundary at random, by at most `amount` times the distance to its
    /// nearest neighbour. Large amounts tangle the cells, and curved ones sooner than straight ones.
    ///
    /// The faces and numberings of this mesh fit the new one.
    ///
    /// # Panics
    ///
    /// If `amount` is not finite.
    #[must_use]
    pub fn perturbed(&self, seed: u64, amount: f64) -> Self {
        assert!(amount.is_finite(), "the amount of a perturbation must be finite, not {amount}");
        let mut spacing = self.spacing();
        for node in self.geometry.gather(&self.boundary()) {
            spacing[node as usize] = 0.0;
        }
        let (noise, reach) = (Noise::new(seed, "mesh"), amount / (self.dimension as f64).sqrt());
        let mut moved = self.clone();
        for (node, position) in moved.coordinates.chunks_exact_mut(self.dimension).enumerate() {
            // A node that no cell uses has no neighbour.
            if spacing[node].is_finite() {
                for (axis, x) in position.iter_mut().enumerate() {
                    *x += reach * spacing[node] * (2.0 * noise.uniform([node, axis, 0]) - 1.0);
                }
            }
        }
        moved
    }

    /// The distance from each geometry node to the nearest one beside it in a lattice.
    fn spacing(&self) -> Vec<f64> {
        let shape = self.shape();
        let (cells, edges) = (cut::linear_cells(shape, self.geometry.degree()), reference::edges(shape));
        let mut pairs: Vec<_> = cells
            .chunks_exact(reference::corner_count(shape))
            .flat_map(|cell| edges.iter().map(|&[a, b]| [cell[a].min(cell[b]), cell[a].max(cell[b])]))
            .collect();
        pairs.sort_unstable();
        pairs.dedup();
        let mut spacing = vec![f64::INFINITY; self.geometry.count()];
        for nodes in self.geometry.each() {
            for ends in pairs.iter().map(|pair| pair.map(|k| nodes[k])) {
                let [a, b] = ends.map(|node| point(&self.coordinates, self.dimension, node));
                let length = (0..3).map(|k| (a[k] - b[k]) * (a[k] - b[k])).sum::<f64>().sqrt();
                for node in ends {
                    spacing[node as usize] = spacing[node as usize].min(length);
                }
            }
        }
        spacing
    }

    /// The mesh whose geometry has the nodes of [`number(degree)`](Self::number), uniformly spaced in each
    /// reference cell and then passed through `map`. It keeps the parts and regions.
    ///
    /// It keeps the dimension too: `map` gets zeros for further coordinates, and those it returns are
    /// dropped. The faces and numberings of this mesh fit the new one, unless `map` mirrors a cell.
    ///
    /// # Errors
    ///
    /// [`Error::Mesh`] as for [`Self::number`], or if `map` returns a value that is not finite.
    pub fn mapped(&self, degree: usize, map: impl FnMut([f64; 3]) -> [f64; 3]) -> Result<Self, Error> {
        self.remapped(degree, map).map_err(Cause::in_mesh)
    }

    fn remapped(&self, degree: usize, mut map: impl FnMut([f64; 3]) -> [f64; 3]) -> Result<Self, Cause> {
        let (shape, dimension, old_degree) = (self.shape(), self.dimension, self.geometry.degree());
        let geometry = self.topology.number(degree)?;
        let (old_places, new_places) = (shape.lattice(old_degree), shape.lattice(degree));
        let values = geometry.count() * dimension;
        memory::check_available(8 * (values as u128 + old_places.len() as u128 * new_places.len() as u128))?;
        // `[new nodes of a cell][old nodes of a cell]`
        let weights: Vec<_> = new_places
            .iter()
            .flat_map(|&at| old_places.iter().map(move |&node| lagrange(shape, old_degree, node, degree, at)))
            .collect();

        let mut coordinates = memory::zeros(values)?;
        let mut placed = memory::zeros::<bool>(geometry.count())?;
        for (old, new) in self.geometry.each().zip(geometry.each()) {
            for (&node, weights) in new.iter().zip(weights.chunks_exact(old.len())) {
                if std::mem::replace(&mut placed[node as usize], true) {
                    continue;
                }
                let position = old.iter().zip(weights).fold([0.0; 3], |sum, (&node, weight)| {
                    let x = point(&self.coordinates, dimension, node);
                    [0, 1, 2].map(|k| sum[k] + weight * x[k])
                });
                coordinates[node as usize * dimension..][..dimension]
                    .copy_from_slice(&map(position)[..dimension]);
            }
        }
        self.with_geometry(geometry, coordinates)
    }

    /// The same cells, parts and regions in another form.
    pub(super) fn with_geometry(&self, geometry: Numbering, coordinates: Vec<f64>) -> Result<Self, Cause> {
        let dimension = self.dimension;
        check_finite(&coordinates, dimension)?;
        let inverted = cut::inverted(&geometry, &coordinates, dimension)?;
        let mut topology = Arc::clone(&self.topology);
        if inverted != topology.inverted {
            let mut mirrored = Topology::clone(&topology);
            mirrored.inverted = inverted;
            topology = Arc::new(mirrored);
        }
        let (parts, regions) = (Arc::clone(&self.parts), Arc::clone(&self.regions));
        Ok(Self { geometry: geometry.of(&topology), topology, dimension, coordinates, parts, regions })
    }
}

/// The Lagrange polynomial of `node` among uniform nodes of `degree`, at the point `at` of the lattice of
/// degree `fine`.
///
/// It is a product over the faces of the cell: a node that lies n steps from a face vanishes on the n
/// layers of nodes that are nearer to it.
fn lagrange(shape: Shape, degree: usize, node: [usize; 3], fine: usize, at: [usize; 3]) -> f64 {
    let factor = |steps: usize, at: usize| -> f64 {
        let distance = (at * degree) as f64 / fine as f64;
        (0..steps).map(|layer| (distance - layer as f64) / (steps - layer) as f64).product()
    };
    let axes = 0..shape.dimension();
    let near: f64 = axes.clone().map(|k| factor(node[k], at[k])).product();
    near * match shape.is_simplex() {
        true => factor(degree - node.iter().sum::<usize>(), fine - at.iter().sum::<usize>()),
        false => axes.map(|k| factor(degree - node[k], fine - at[k])).product(),
    }
}
