//! Finite-element meshes: where they come from, how their nodes are numbered, and files to view them.
//!
//! A [`Mesh`] has cells of one [`Shape`], straight or curved. The nodes of every element are in the
//! order of [`Shape::lattice`].
//!
//! ```
//! use ceed_io::mesh::{Mesh, Shape};
//!
//! let mesh = Mesh::unit_box(Shape::Hexahedron, &[4, 3, 2])?;
//! let quadratic = mesh.number(2)?;
//! assert_eq!(quadratic.count(), 9 * 7 * 5);
//! let clamped = quadratic.on(&mesh.part("left")?)?;
//! assert_eq!((clamped.shape(), clamped.nodes().len()), (Shape::Quadrilateral, 7 * 5));
//! # Ok::<(), ceed_io::Error>(())
//! ```

mod cut;
mod deform;
mod entities;
mod faces;
mod gmsh;
mod grid;
mod groups;
mod numbering;
mod reference;
mod space;
mod topology;
mod vtu;

use std::sync::Arc;

pub use ceed_core::Shape;
pub use faces::Faces;
pub use gmsh::read;
pub use numbering::Numbering;
pub use vtu::write_vtu;

use crate::error::invalid;
use crate::{Cause, Error};
use faces::Side;
use groups::Group;
use topology::Topology;

/// Conforming cells of one shape, their geometry, and named sets of their faces and of them.
///
/// ```
/// use ceed_io::mesh::{Mesh, Shape};
///
/// let square = vec![0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 1.0, 1.0];
/// let mesh = Mesh::new(Shape::Triangle, 1, 2, square, vec![0, 1, 2, 3, 2, 1])?;
/// assert_eq!((mesh.cells(), mesh.boundary().len()), (2, 4));
/// # Ok::<(), ceed_io::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Mesh {
    topology: Arc<Topology>,
    geometry: Numbering,
    dimension: usize,
    /// `[geometry nodes][dimension]`
    coordinates: Vec<f64>,
    parts: Arc<[Group<Side>]>,
    regions: Arc<[Group<u32>]>,
}

impl Mesh {
    /// A mesh without parts, from `coordinates` as `[nodes][dimension]` and `offsets` as
    /// `[cells][nodes of a cell]`, in lattice order at `degree`.
    ///
    /// Cells are neighbours where they share corner nodes. They may have either orientation. The nodes
    /// keep their numbers, even if some are not used.
    ///
    /// # Errors
    ///
    /// [`Error::Mesh`] if the sizes do not fit together, there is no cell, a coordinate is not finite,
    /// a node is out of range, or a cell has the same node at two corners.
    pub fn new(
        shape: Shape,
        degree: usize,
        dimension: usize,
        coordinates: impl Into<Vec<f64>>,
        offsets: impl Into<Vec<u32>>,
    ) -> Result<Self, Error> {
        Self::checked(shape, degree, dimension, coordinates.into(), offsets.into(), None)
            .map_err(Cause::in_mesh)
    }

    /// [`Self::new`], for cells that may be the boxes of a `grid`.
    fn checked(
        shape: Shape,
        degree: usize,
        dimension: usize,
        coordinates: Vec<f64>,
        offsets: Vec<u32>,
        grid: Option<grid::Grid>,
    ) -> Result<Self, Cause> {
        let (name, least) = (reference::plural(shape), shape.dimension());
        if !(least..=3).contains(&dimension) {
            return Err(invalid!("{name} need {least} to 3 coordinates for a node, not {dimension}"));
        }
        if !coordinates.len().is_multiple_of(dimension) {
            return Err(invalid!("{} coordinates are not a multiple of {dimension}", coordinates.len()));
        }
        check_finite(&coordinates, dimension)?;
        let (nodes, size) = (coordinates.len() / dimension, reference::node_count(shape, degree)?);
        if offsets.is_empty() || !offsets.len().is_multiple_of(size) {
            let found = offsets.len();
            return Err(invalid!("{found} offsets are not one or more {name} of {size} nodes each"));
        }
        numbering::check_count(nodes as u128, "nodes")?;
        numbering::check_count((offsets.len() / size) as u128, "cells")?;
        if let Some(at) = offsets.iter().position(|&node| node as usize >= nodes) {
            return Err(invalid!("cell {} has node {}, but there are {nodes} nodes", at / size, offsets[at]));
        }
        let geometry = Numbering::new(shape, degree, nodes, offsets);
        let inverted = cut::inverted(&geometry, &coordinates, dimension)?;
        let topology = Arc::new(Topology::new(&geometry, inverted, grid)?);
        let geometry = geometry.of(&topology);
        Ok(Self { topology, geometry, dimension, coordinates, parts: [].into(), regions: [].into() })
    }

    /// The shape of every cell.
    pub fn shape(&self) -> Shape {
        self.topology.shape
    }

    /// The number of cells.
    pub fn cells(&self) -> usize {
        self.topology.cells()
    }

    /// The coordinates of a node: 3 for solids and curved surfaces, 2 for a flat two-dimensional mesh.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// The positions of the nodes of [`Self::geometry`], as `[nodes][dimension]`.
    pub fn coordinates(&self) -> &[f64] {
        &self.coordinates
    }

    /// The nodes that give the cells their form. They are uniformly spaced in the reference cell.
    pub fn geometry(&self) -> &Numbering {
        &self.geometry
    }

    /// Numbers the nodes of continuous Lagrange elements, for any symmetric spacing of the nodes.
    ///
    /// A [unit box](Self::unit_box) is numbered as one grid, with x fastest. In any other mesh a node is
    /// numbered by the first cell that has it, which need not agree with [`Self::geometry`].
    ///
    /// # Errors
    ///
    /// [`Error::Mesh`] if `degree` is 0, or the nodes do not fit 32-bit indices or the memory.
    pub fn number(&self, degree: usize) -> Result<Numbering, Error> {
        Ok(self.topology.number(degree).map_err(Cause::in_mesh)?.of(&self.topology))
    }

    /// The faces that belong to only one cell.
    pub fn boundary(&self) -> Faces {
        Faces::new(&self.topology, faces::boundary(&self.topology))
    }

    /// The faces of a physical group one dimension below the cells, by its name or else by its tag in
    /// decimal. A face between two cells is taken once, as a face of the earlier cell.
    ///
    /// # Errors
    ///
    /// [`Error::Mesh`] if there is no such part, or some of its elements are not faces of cells.
    pub fn part(&self, name: &str) -> Result<Faces, Error> {
        let sides = groups::find(&self.parts, "part", name).map_err(Cause::in_mesh)?;
        Ok(Faces::new(&self.topology, sides))
    }

    /// The names of the parts, in the order of their tags. The tag stands in for a missing name.
    pub fn part_names(&self) -> Vec<&str> {
        groups::names(&self.parts)
    }

    /// The cells of a physical group in ascending order, by its name or else by its tag in decimal.
    ///
    /// # Errors
    ///
    /// [`Error::Mesh`] if there is no such region.
    pub fn region(&self, name: &str) -> Result<Vec<u32>, Error> {
        groups::find(&self.regions, "region", name).map_err(Cause::in_mesh)
    }

    /// The names of the regions, in the order of their tags. The tag stands in for a missing name.
    pub fn region_names(&self) -> Vec<&str> {
        groups::names(&self.regions)
    }
}

fn check_finite(coordinates: &[f64], dimension: usize) -> Result<(), Cause> {
    match coordinates.iter().position(|x| !x.is_finite()) {
        Some(at) => Err(invalid!("node {} has the coordinate {}", at / dimension, coordinates[at])),
        None => Ok(()),
    }
}

/// A node of `[nodes][dimension]`, with zeros for the coordinates that it lacks.
fn point(coordinates: &[f64], dimension: usize, node: u32) -> [f64; 3] {
    let given = &coordinates[node as usize * dimension..][..dimension];
    std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(0.0))
}
