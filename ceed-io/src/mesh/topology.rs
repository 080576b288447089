//! How cells join at their corners, and the continuous numberings that follow from it.

use super::Shape;
use super::entities::{self, Entities, NONE};
use super::grid::Grid;
use super::numbering::{self, Numbering};
use super::reference::{self, Lattice};
use crate::error::invalid;
use crate::{Cause, memory};

/// What numberings and faces depend on. They fit together if they point to the same one.
#[derive(Clone, Debug)]
pub(super) struct Topology {
    pub(super) shape: Shape,
    /// `[cells][corners]`
    vertices: Vec<u32>,
    /// The number of cells at each vertex, up to 255.
    pub(super) valences: Vec<u8>,
    /// Whether each cell is negatively oriented.
    pub(super) inverted: Vec<bool>,
    grid: Option<Grid>,
}

impl Topology {
    /// Takes the corner nodes of `geometry` as the vertices.
    pub(super) fn new(geometry: &Numbering, inverted: Vec<bool>, grid: Option<Grid>) -> Result<Self, Cause> {
        let shape = geometry.shape();
        let corners = Lattice::new(shape, geometry.degree()).corners();
        let mut vertices = memory::with_capacity(inverted.len() * corners.len())?;
        let mut valences = memory::zeros::<u8>(geometry.count())?;
        for (cell, nodes) in geometry.each().enumerate() {
            for vertex in corners.iter().map(|&corner| nodes[corner]) {
                if vertices[cell * corners.len()..].contains(&vertex) {
                    return Err(invalid!("cell {cell} has node {vertex} at two of its corners"));
                }
                vertices.push(vertex);
                valences[vertex as usize] = valences[vertex as usize].saturating_add(1);
            }
        }
        Ok(Self { shape, vertices, valences, inverted, grid })
    }

    pub(super) fn cells(&self) -> usize {
        self.inverted.len()
    }

    /// The vertices of each cell.
    pub(super) fn each(&self) -> impl Iterator<Item = &[u32]> {
        self.vertices.chunks_exact(reference::corner_count(self.shape))
    }

    pub(super) fn number(&self, degree: usize) -> Result<Numbering, Cause> {
        match self.grid {
            Some(grid) => grid.number(degree),
            None => self.number_by_first_cell(degree),
        }
    }

    /// The first cell to meet a vertex, an edge or a face gives its inner nodes consecutive numbers. They
    /// run along axes that the vertices decide, so each later cell finds them from the first number.
    fn number_by_first_cell(&self, degree: usize) -> Result<Numbering, Cause> {
        let shape = self.shape;
        let mut offsets = numbering::allocate(shape, degree, self.cells())?;
        let lattice = Lattice::new(shape, degree);
        let (corners, shared) = (lattice.corners(), Shared::all(shape, degree));
        let own: Vec<_> = reference::interior(shape, degree).into_iter().map(|at| lattice.node(at)).collect();

        let mut at_vertex = memory::collect(std::iter::repeat_n(NONE, self.valences.len()))?;
        let mut tables =
            shared.iter().map(|_| Entities::with_room(&self.valences, 0)).collect::<Result<Vec<_>, _>>()?;
        // Numbers may wrap within a cell. The count does not, and is checked after it.
        let mut count = 0_u64;
        let size = offsets.len() / self.cells();
        for (vertices, nodes) in self.each().zip(offsets.chunks_exact_mut(size)) {
            let mut take = |nodes: usize| {
                count += nodes as u64;
                (count - nodes as u64) as u32
            };
            for (&vertex, &node) in vertices.iter().zip(&corners) {
                if at_vertex[vertex as usize] == NONE {
                    at_vertex[vertex as usize] = take(1);
                }
                nodes[node] = at_vertex[vertex as usize];
            }
            for (kind, table) in shared.iter().zip(&mut tables) {
                table.reserve(kind.corners.len())?;
                for entity in &kind.corners {
                    let (frame, key) = entities::frame(entity, vertices);
                    let first = *table.get_or_insert(key, || take(kind.inner.len()));
                    for (k, &steps) in kind.inner.iter().enumerate() {
                        nodes[lattice.along(&frame[..=kind.dimension], steps)] = first.wrapping_add(k as u32);
                    }
                }
            }
            for &node in &own {
                nodes[node] = take(1);
            }
            if count > u64::from(NONE) {
                return Err(Cause::TooLarge(format!(
                    "the nodes of degree {degree} do not fit 32-bit indices"
                )));
            }
        }
        Ok(Numbering::new(shape, degree, count as usize, offsets))
    }
}

/// The edges of a cell, or its faces.
struct Shared {
    dimension: usize,
    corners: Vec<Vec<usize>>,
    /// The places of the nodes inside one of them.
    inner: Vec<[usize; 3]>,
}

impl Shared {
    /// The kinds that lie between cells and have nodes inside.
    fn all(cell: Shape, degree: usize) -> Vec<Self> {
        let kind = |shape: Shape, corners| Self {
            dimension: shape.dimension(),
            corners,
            inner: reference::interior(shape, degree),
        };
        let mut kinds = Vec::new();
        if cell.dimension() == 3 {
            kinds.push(kind(Shape::Line, reference::edges(cell).into_iter().map(Vec::from).collect()));
        }
        if let Some(face) = reference::face_shape(cell) {
            kinds.push(kind(face, reference::faces(cell).iter().map(|face| face.to_vec()).collect()));
        }
        kinds.retain(|kind| !kind.inner.is_empty());
        kinds
    }
}
