//! Cuts an element into linear cells between its nodes, and tells its orientation from them.

use super::reference::{self, Lattice};
use super::{Numbering, Shape, grid, point};
use crate::{Cause, memory};

/// The `degree`^dimension linear cells that fill an element and share its orientation, as
/// `[cells][corners]` of its nodes.
pub(super) fn linear_cells(shape: Shape, degree: usize) -> Vec<usize> {
    let lattice = Lattice::new(shape, degree);
    // In the coordinates (i + j + k, j + k, k) a simplex is a union of Kuhn's simplices of unit boxes.
    let node = |[a, b, c]: [usize; 3]| match shape.is_simplex() {
        true => Some(lattice.node([a.checked_sub(b)?, b.checked_sub(c)?, c])),
        false => Some(lattice.node([a, b, c])),
    };
    let mut cells = Vec::new();
    for origin in grid::places([0, 1, 2].map(|axis| if axis < shape.dimension() { degree } else { 1 })) {
        for corners in reference::cells_of_box(shape) {
            let steps = corners.iter().map(|&corner| reference::box_corner(corner));
            let nodes: Option<Vec<_>> =
                steps.map(|step| node([0, 1, 2].map(|k| origin[k] + step[k]))).collect();
            cells.extend(nodes.into_iter().flatten());
        }
    }
    cells
}

/// Whether each element has a negative volume. One in a space of more dimensions has no such sign.
///
/// All nodes count, since the corners alone misjudge a strongly curved element.
pub(super) fn inverted(
    numbering: &Numbering,
    positions: &[f64],
    dimension: usize,
) -> Result<Vec<bool>, Cause> {
    let shape = numbering.shape();
    if dimension != shape.dimension() {
        return memory::zeros(numbering.elements());
    }
    let cells = linear_cells(shape, numbering.degree());
    let volume = |nodes: &[u32]| -> f64 {
        let of =
            |cell: &[usize]| determinant(shape, |corner| point(positions, dimension, nodes[cell[corner]]));
        cells.chunks_exact(reference::corner_count(shape)).map(of).sum()
    };
    memory::collect(numbering.each().map(|nodes| volume(nodes) < 0.0))
}

/// A positive multiple of the Jacobian's determinant at the centre of a linear cell.
fn determinant(shape: Shape, corner: impl Fn(usize) -> [f64; 3]) -> f64 {
    let mut tangents = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    let starts = if shape.is_simplex() { 1 } else { reference::corner_count(shape) };
    for (tangent, &end) in tangents.iter_mut().zip(reference::axes(shape)) {
        *tangent = (0..starts).filter(|start| start & end == 0).fold([0.0; 3], |sum, start| {
            let (from, to) = (corner(start), corner(start + end));
            [0, 1, 2].map(|k| sum[k] + (to[k] - from[k]))
        });
    }
    let [a, b, c] = tangents;
    (0..3).map(|k| a[k] * (b[(k + 1) % 3] * c[(k + 2) % 3] - b[(k + 2) % 3] * c[(k + 1) % 3])).sum()
}
