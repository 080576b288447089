//! The unit interval, square and cube, as a grid of equal boxes.

use super::faces::Side;
use super::groups::Group;
use super::numbering::{self, Numbering};
use super::{Mesh, Shape, reference};
use crate::error::invalid;
use crate::{Cause, Error, memory};

/// The parts at the low and the high end of each axis.
const PARTS: [[&str; 2]; 3] = [["left", "right"], ["front", "back"], ["bottom", "top"]];

impl Mesh {
    /// [0, 1] in each direction, with `cells[d]` boxes along axis `d` and x fastest.
    ///
    /// For simplices each box is cut into 2 triangles or 6 tetrahedra, all positively oriented. The parts
    /// are `left` and `right` (x = 0 and 1), `front` and `back` (y), and `bottom` and `top` (z).
    ///
    /// # Errors
    ///
    /// [`Error::Mesh`] unless there is one positive count for each axis of the shape, or if the mesh does
    /// not fit 32-bit indices or the memory.
    pub fn unit_box(shape: Shape, cells: &[usize]) -> Result<Self, Error> {
        Grid::new(shape, cells).and_then(Grid::mesh).map_err(Cause::in_mesh)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Grid {
    shape: Shape,
    /// 1 along an axis that the shape lacks.
    boxes: [usize; 3],
    cells: usize,
}

impl Grid {
    fn new(shape: Shape, counts: &[usize]) -> Result<Self, Cause> {
        if counts.len() != shape.dimension() || counts.contains(&0) {
            let (name, axes) = (reference::plural(shape), shape.dimension());
            return Err(invalid!(
                "a box of {name} needs a positive count for each of {axes} axes, not {counts:?}"
            ));
        }
        let in_box = reference::cells_of_box(shape).len();
        let cells = counts.iter().try_fold(in_box, |cells, &count| cells.checked_mul(count));
        let cells = cells.filter(|&cells| u32::try_from(cells).is_ok()).ok_or_else(|| {
            Cause::TooLarge(format!("the cells of a box of {counts:?} do not fit 32-bit indices"))
        })?;
        Ok(Self { shape, boxes: std::array::from_fn(|axis| counts.get(axis).copied().unwrap_or(1)), cells })
    }

    fn mesh(self) -> Result<Mesh, Cause> {
        let dimension = self.shape.dimension();
        let (points, corners) = (self.points(1)?, reference::corner_count(self.shape));
        let values = points.iter().product::<usize>() * dimension;
        memory::check_available(8 * (values as u128 + self.cells as u128 * corners as u128))?;
        let mut coordinates = memory::with_capacity(values)?;
        for place in places(points) {
            coordinates.extend((0..dimension).map(|axis| place[axis] as f64 / self.boxes[axis] as f64));
        }
        let offsets = self.number(1)?.into_offsets();
        let mesh = Mesh::checked(self.shape, 1, dimension, coordinates, offsets, Some(self))?;
        let parts = (0..dimension).flat_map(|axis| [self.part(axis, 0), self.part(axis, 1)]).collect();
        Ok(Mesh { parts, ..mesh })
    }

    /// The nodes along each axis.
    fn points(self, degree: usize) -> Result<[usize; 3], Cause> {
        let along = |axis: usize| match axis < self.shape.dimension() {
            true => self.boxes[axis] as u128 * degree as u128 + 1,
            false => 1,
        };
        numbering::check_count((0..3).map(along).fold(1, u128::saturating_mul), "nodes")?;
        Ok([0, 1, 2].map(|axis| along(axis) as usize))
    }

    /// Numbers the nodes as one grid, which those of simplices fill too.
    pub(super) fn number(self, degree: usize) -> Result<Numbering, Cause> {
        let shape = self.shape;
        reference::node_count(shape, degree)?;
        let [nx, ny, nz] = self.points(degree)?;
        let mut offsets = numbering::allocate(shape, degree, self.cells)?;
        let index = |[i, j, k]: [usize; 3]| ((k * ny + j) * nx + i) as u32;
        let mut first_box = Vec::new();
        for corners in reference::cells_of_box(shape) {
            let corner = |k: &usize| reference::box_corner(corners[*k]);
            let place =
                |steps| reference::walk(degree, corner(&0), reference::axes(shape).iter().map(corner), steps);
            first_box.extend(shape.lattice(degree).into_iter().map(place).map(index));
        }
        for (place, nodes) in places(self.boxes).zip(offsets.chunks_exact_mut(first_box.len())) {
            let origin = index(place.map(|steps| steps * degree));
            for (node, shift) in nodes.iter_mut().zip(&first_box) {
                *node = origin + shift;
            }
        }
        Ok(Numbering::new(shape, degree, nx * ny * nz, offsets))
    }

    /// The faces where the coordinate along `axis` is `end`.
    fn part(self, axis: usize, end: usize) -> Group<Side> {
        let cells = reference::cells_of_box(self.shape);
        let mut in_box = Vec::new();
        for (cell, corners) in cells.iter().enumerate() {
            for (face, of_face) in (0..).zip(reference::faces(self.shape)) {
                if of_face.iter().all(|&k| reference::box_corner(corners[k])[axis] == end) {
                    in_box.push((cell, face));
                }
            }
        }
        let (mut layer, [nx, ny, _]) = (self.boxes, self.boxes);
        layer[axis] = 1;
        let mut members = Vec::new();
        for mut place in places(layer) {
            place[axis] = end * (self.boxes[axis] - 1);
            let first = ((place[2] * ny + place[1]) * nx + place[0]) * cells.len();
            members.extend(in_box.iter().map(|&(cell, face)| Side { cell: (first + cell) as u32, face }));
        }
        Group { name: PARTS[axis][end].into(), tag: None, members, strays: 0 }
    }
}

/// The indices below `ends`, with x fastest.
pub(super) fn places(ends: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..ends[2]).flat_map(move |k| (0..ends[1]).flat_map(move |j| (0..ends[0]).map(move |i| [i, j, k])))
}
