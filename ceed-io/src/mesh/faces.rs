//! Sets of faces, and how they are found among the cells.

use std::fmt;
use std::sync::Arc;

use super::entities::{self, Entities, Key};
use super::reference;
use super::topology::Topology;
use crate::error::invalid;
use crate::{Cause, Error, memory};

/// A face, as one of those of a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Side {
    pub(super) cell: u32,
    /// An index into [`reference::faces`].
    pub(super) face: u8,
}

/// Distinct faces of one mesh, in the order of their cells.
///
/// ```
/// use ceed_io::mesh::{Mesh, Shape};
///
/// let mesh = Mesh::unit_box(Shape::Hexahedron, &[4, 3, 2])?;
/// assert_eq!(mesh.part("left")?.union(&mesh.part("top")?)?.len(), 3 * 2 + 4 * 3);
/// # Ok::<(), ceed_io::Error>(())
/// ```
#[derive(Clone)]
pub struct Faces {
    topology: Arc<Topology>,
    sides: Vec<Side>,
}

impl Faces {
    pub(super) fn new(topology: &Arc<Topology>, sides: Vec<Side>) -> Self {
        Self { topology: Arc::clone(topology), sides }
    }

    /// The number of faces.
    pub fn len(&self) -> usize {
        self.sides.len()
    }

    /// Whether there is no face.
    pub fn is_empty(&self) -> bool {
        self.sides.is_empty()
    }

    /// The faces that are in either set, each once.
    ///
    /// # Errors
    ///
    /// [`Error::Mesh`] if the sets are of different meshes.
    pub fn union(&self, other: &Self) -> Result<Self, Error> {
        other.check_mesh(&self.topology)?;
        let mut sides = [&self.sides[..], &other.sides].concat();
        sides.sort();
        sides.dedup();
        Ok(Self::new(&self.topology, sides))
    }

    pub(super) fn check_mesh(&self, topology: &Arc<Topology>) -> Result<(), Error> {
        match Arc::ptr_eq(&self.topology, topology) {
            true => Ok(()),
            false => Err(invalid!("the faces belong to another mesh").in_mesh()),
        }
    }

    /// Each face, and whether its cell is negatively oriented.
    pub(super) fn each(&self) -> impl Iterator<Item = (Side, bool)> {
        self.sides.iter().map(|&side| (side, self.topology.inverted[side.cell as usize]))
    }
}

impl fmt::Debug for Faces {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Faces").field("sides", &self.sides).finish_non_exhaustive()
    }
}

/// Visits every face of every cell, in ascending order.
fn visit(topology: &Topology, mut visitor: impl FnMut(Side, Key)) {
    for (cell, vertices) in topology.each().enumerate() {
        for (face, corners) in (0..).zip(reference::faces(topology.shape)) {
            visitor(Side { cell: cell as u32, face }, entities::frame(corners, vertices).1);
        }
    }
}

/// The faces that only one cell has.
pub(super) fn boundary(topology: &Topology) -> Vec<Side> {
    let mut lone = Entities::new(&topology.valences);
    visit(topology, |side, key| {
        let first = lone.get_or_insert(key, || Some(side));
        first.take_if(|first| *first != side);
    });
    lone.into_values().flatten().collect()
}

/// For each key, the first cell that has such a face, if any does.
pub(super) fn locate(topology: &Topology, keys: &[Option<Key>]) -> Result<Vec<Option<Side>>, Cause> {
    let mut wanted = Entities::with_room(&topology.valences, keys.len())?;
    for &key in keys.iter().flatten() {
        wanted.get_or_insert(key, || None);
    }
    visit(topology, |side, key| {
        if let Some(first) = wanted.get_mut(key) {
            first.get_or_insert(side);
        }
    });
    memory::collect(keys.iter().map(|&key| *wanted.get_mut(key?)?))
}
