//! A cube of hexahedra whose nodes are numbered lexicographically.

use anyhow::{Result, ensure};
use ceed::{ElemMap, ElemShape};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;

/// The order of the elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Order {
    Lexicographic,
    Shuffled,
}

/// One mesh and its field, whose components lie one after the other.
#[derive(Clone, Copy)]
pub struct Cube {
    pub degree: usize,
    pub components: usize,
    pub order: Order,
    /// The elements along an edge.
    edge: usize,
}

impl Cube {
    /// The cube that comes nearest to `dofs` nodes × components.
    pub fn new(dofs: usize, degree: usize, components: usize, order: Order) -> Self {
        let side = (dofs as f64 / components as f64).cbrt();
        Self { degree, components, order, edge: (((side - 1.0) / degree as f64).round() as usize).max(1) }
    }

    /// The nodes along an edge.
    fn side(self) -> usize {
        self.edge * self.degree + 1
    }

    pub fn shape(self) -> ElemShape {
        ElemShape { elements: self.edge.pow(3), nodes: (self.degree + 1).pow(3), components: self.components }
    }

    pub fn component_stride(self) -> usize {
        self.side().pow(3)
    }

    pub fn dofs(self) -> usize {
        self.component_stride() * self.components
    }

    pub fn offsets(self) -> Result<Vec<u32>> {
        let entries = ((self.edge * (self.degree + 1)) as f64).powi(3) * self.components as f64;
        ensure!(entries <= i32::MAX.into(), "the E-vector is too long for libCEED's 32-bit indices");
        let (side, shape) = (self.side(), self.shape());
        let lattice = |count: usize, step: usize| -> Vec<u32> {
            let point = |k: usize| k % count + side * (k / count % count + side * (k / count / count));
            (0..count.pow(3)).map(|k| (step * point(k)) as u32).collect()
        };
        let (mut corners, nodes) = (lattice(self.edge, self.degree), lattice(self.degree + 1, 1));
        if self.order == Order::Shuffled {
            corners.shuffle(&mut Pcg64Mcg::seed_from_u64(1));
        }
        let mut offsets = Vec::with_capacity(shape.elements * shape.nodes);
        corners.iter().for_each(|corner| offsets.extend(nodes.iter().map(|node| corner + node)));
        Ok(offsets)
    }

    /// The map with its [`offsets`](Self::offsets).
    pub fn map(self, offsets: &[u32]) -> Result<ElemMap> {
        Ok(ElemMap::with_offsets(self.shape(), self.dofs(), self.component_stride(), offsets)?)
    }

    /// The fewest bytes that apply moves. The transpose also reads the L-vector that it writes.
    pub fn bytes(self, transposed: bool, scalar_bytes: usize) -> usize {
        let offsets = self.shape().elements * self.shape().nodes;
        let values = offsets * self.components + self.dofs() * if transposed { 2 } else { 1 };
        offsets * size_of::<u32>() + values * scalar_bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn eight_trilinear_elements_meet_in_the_middle_of_27_nodes() -> Result<()> {
        let offsets = Cube::new(81, 1, 3, Order::Lexicographic).offsets()?;
        assert_eq!(offsets[..8], [0, 1, 3, 4, 9, 10, 12, 13]);
        assert_eq!(offsets[56..], [13, 14, 16, 17, 22, 23, 25, 26]);
        Ok(())
    }
}
