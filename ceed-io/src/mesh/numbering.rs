//! The nodes of each element, for the cells of a mesh or for some of their faces.

use std::sync::Arc;

use super::reference::{self, Lattice};
use super::topology::Topology;
use super::{Faces, Shape};
use crate::error::invalid;
use crate::{Cause, Error, memory};

/// Lagrange elements of one shape and degree, and the numbers of their nodes. Clones share the arrays.
///
/// ```
/// use ceed_io::mesh::{Mesh, Shape};
///
/// let numbering = Mesh::unit_box(Shape::Line, &[2])?.number(2)?;
/// assert_eq!((numbering.count(), numbering.offsets()), (5, &[0, 1, 2, 2, 3, 4][..]));
/// # Ok::<(), ceed_io::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Numbering {
    shape: Shape,
    degree: usize,
    count: usize,
    /// The nodes of one element.
    size: usize,
    offsets: Arc<Vec<u32>>,
    /// The topology whose cells the elements are, unless they are faces.
    topology: Option<Arc<Topology>>,
}

impl Numbering {
    pub(super) fn new(shape: Shape, degree: usize, count: usize, offsets: Vec<u32>) -> Self {
        let size = shape.lattice(degree).len();
        Self { shape, degree, count, size, offsets: Arc::new(offsets), topology: None }
    }

    /// Marks the elements as the cells of `topology`.
    pub(super) fn of(self, topology: &Arc<Topology>) -> Self {
        Self { topology: Some(Arc::clone(topology)), ..self }
    }

    /// The nodes of each element.
    pub(super) fn each(&self) -> impl ExactSizeIterator<Item = &[u32]> {
        self.offsets.chunks_exact(self.size)
    }

    pub(super) fn into_offsets(self) -> Vec<u32> {
        Arc::unwrap_or_clone(self.offsets)
    }

    /// The shape of the elements.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The polynomial degree of the elements.
    pub fn degree(&self) -> usize {
        self.degree
    }

    /// The number of distinct nodes in the whole mesh, even if the elements are faces.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The number of elements.
    pub fn elements(&self) -> usize {
        self.offsets.len() / self.size
    }

    /// The nodes as `[elements][nodes of an element]`, in the order of [`Shape::lattice`].
    pub fn offsets(&self) -> &[u32] {
        &self.offsets
    }

    /// The distinct nodes that the elements use, in ascending order.
    pub fn nodes(&self) -> Vec<u32> {
        distinct(&self.offsets, self.count)
    }

    /// The faces as elements of their own, with the same node numbers.
    ///
    /// A face has the same axes ξ and η at every degree, and ∂x/∂ξ × ∂x/∂η points out of its cell, whatever
    /// the cell's orientation. In the plane, the cell lies to the left of ∂x/∂ξ.
    ///
    /// # Errors
    ///
    /// [`Error::Mesh`] if the faces are those of another mesh, or these elements are faces themselves. Also
    /// for lines, since a point is no [`Shape`]: use [`Self::nodes_on`].
    pub fn on(&self, faces: &Faces) -> Result<Self, Error> {
        let offsets = self.offsets_on(faces)?;
        let shape = reference::face_shape(self.shape).ok_or_else(|| {
            Cause::Unsupported("the faces of lines are points, which have nodes but are not elements".into())
                .in_mesh()
        })?;
        Ok(Self::new(shape, self.degree, self.count, offsets))
    }

    /// The distinct nodes on the faces, in ascending order.
    ///
    /// # Errors
    ///
    /// [`Error::Mesh`] if the faces are those of another mesh, or these elements are faces themselves.
    pub fn nodes_on(&self, faces: &Faces) -> Result<Vec<u32>, Error> {
        Ok(distinct(&self.offsets_on(faces)?, self.count))
    }

    fn offsets_on(&self, faces: &Faces) -> Result<Vec<u32>, Error> {
        let topology = self.topology.as_ref();
        let topology =
            topology.ok_or_else(|| invalid!("the numbering is of faces, not of cells").in_mesh())?;
        faces.check_mesh(topology)?;
        Ok(self.gather(faces))
    }

    /// The nodes of each of the `faces`, which must be of these cells.
    pub(super) fn gather(&self, faces: &Faces) -> Vec<u32> {
        let lattice = Lattice::new(self.shape, self.degree);
        let local = [lattice.faces(false), lattice.faces(true)];
        let mut offsets = Vec::with_capacity(faces.len() * local[0][0].len());
        for (side, inverted) in faces.each() {
            let nodes = &self.offsets[side.cell as usize * self.size..][..self.size];
            offsets.extend(local[usize::from(inverted)][usize::from(side.face)].iter().map(|&k| nodes[k]));
        }
        offsets
    }
}

fn distinct(offsets: &[u32], count: usize) -> Vec<u32> {
    let mut used = vec![false; count];
    for &node in offsets {
        used[node as usize] = true;
    }
    (0..count as u32).filter(|&node| used[node as usize]).collect()
}

pub(super) fn check_count(count: u128, what: &str) -> Result<(), Cause> {
    match u32::try_from(count) {
        Ok(_) => Ok(()),
        Err(_) => Err(Cause::TooLarge(format!("{count} {what} do not fit 32-bit indices"))),
    }
}

/// Zeroed offsets for `cells`, if there is memory for them and for the tables of one cell.
pub(super) fn allocate(shape: Shape, degree: usize, cells: usize) -> Result<Vec<u32>, Cause> {
    const TABLE_BYTES_PER_NODE: u128 = 128;
    let size = reference::node_count(shape, degree)?;
    memory::check_available(size as u128 * (4 * cells as u128 + TABLE_BYTES_PER_NODE))?;
    memory::zeros(cells.saturating_mul(size))
}
