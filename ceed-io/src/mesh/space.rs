//! A mesh's numberings as the spaces that operators take.

use ceed_core::backend::memory;
use ceed_core::{Basis, ElemMap, ElemShape, Eval, Lagrange, Quadrature, Space, Spacing};

use super::{Faces, Mesh, Numbering};
use crate::Error;

fn refusal(error: ceed_core::Error) -> Error {
    Error::Mesh { cause: crate::error::invalid!("{error}") }
}

impl Numbering {
    /// The Lagrange space on these elements, whose vectors are `[nodes][components]`.
    ///
    /// # Errors
    ///
    /// [`Error::Mesh`] if the quadrature is for another shape, or the space is too large.
    pub fn space(&self, components: usize, quadrature: &Quadrature) -> Result<Space, Error> {
        Lagrange::new(self.shape(), self.degree())
            .and_then(|element| self.space_of(element, components, quadrature))
            .map_err(refusal)
    }

    fn space_of(
        &self,
        element: Lagrange,
        components: usize,
        quadrature: &Quadrature,
    ) -> ceed_core::Result<Space> {
        let basis = Basis::of(element, quadrature)?;
        let shape = ElemShape { elements: self.elements(), nodes: basis.nodes(), components };
        let size = memory::stored_index("the size of the space", self.count().saturating_mul(components))?;
        let offsets = memory::collect(self.offsets().iter().map(|&node| node * components as u32))?;
        Space::new(&ElemMap::with_offsets(shape, size as usize, 1, &offsets)?, &basis)
    }
}

impl Mesh {
    /// The space of the [`coordinates`](Self::coordinates).
    ///
    /// # Errors
    ///
    /// As [`Numbering::space`].
    pub fn space(&self, quadrature: &Quadrature) -> Result<Space, Error> {
        self.geometry_space(self.geometry(), quadrature)
    }

    /// The space of the [`coordinates`](Self::coordinates) on some faces.
    ///
    /// # Errors
    ///
    /// As [`Numbering::on`] and [`Numbering::space`].
    pub fn space_on(&self, faces: &Faces, quadrature: &Quadrature) -> Result<Space, Error> {
        self.geometry_space(&self.geometry().on(faces)?, quadrature)
    }

    fn geometry_space(&self, nodes: &Numbering, quadrature: &Quadrature) -> Result<Space, Error> {
        let element = Lagrange::with_spacing(nodes.shape(), nodes.degree(), Spacing::Uniform);
        element.and_then(|element| nodes.space_of(element, self.dimension(), quadrature)).map_err(refusal)
    }

    /// Where the nodes of a numbering's [`space`](Numbering::space) are, as `[nodes][dimension]`.
    ///
    /// # Errors
    ///
    /// [`Error::Mesh`] if it does not number this mesh's cells.
    pub fn positions(&self, nodes: &Numbering) -> Result<Vec<f64>, Error> {
        if (nodes.shape(), nodes.elements()) != (self.shape(), self.cells()) {
            return Err(Error::Mesh {
                cause: crate::error::invalid!("the numbering is not one of this mesh's cells"),
            });
        }
        let at_nodes = || {
            Basis::of(
                Lagrange::with_spacing(self.shape(), self.geometry().degree(), Spacing::Uniform)?,
                &Lagrange::new(self.shape(), nodes.degree())?.nodes()?,
            )
        };
        let (count, weights) =
            at_nodes().and_then(|basis| Ok((basis.nodes(), basis.matrix(Eval::Value)?))).map_err(refusal)?;
        let dimension = self.dimension();
        let mut positions = memory::zeros(nodes.count() * dimension).map_err(refusal)?;
        for (own, cell) in
            nodes.offsets().chunks(weights.len() / count).zip(self.geometry().offsets().chunks(count))
        {
            for (&node, weights) in own.iter().zip(weights.chunks(count)) {
                for axis in 0..dimension {
                    let terms = weights
                        .iter()
                        .zip(cell)
                        .map(|(weight, &k)| weight * self.coordinates[k as usize * dimension + axis]);
                    positions[node as usize * dimension + axis] = terms.sum();
                }
            }
        }
        Ok(positions)
    }
}
