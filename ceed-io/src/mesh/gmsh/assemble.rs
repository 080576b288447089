//! Builds a mesh from the contents of a file.

use std::collections::{BTreeMap, HashMap};
use std::iter::repeat_n;

use super::contents::{Block, Contents};
use super::ordering;
use crate::error::invalid;
use crate::mesh::entities::{self, Key, NONE};
use crate::mesh::faces::{self, Side};
use crate::mesh::groups::Group;
use crate::mesh::numbering::check_count;
use crate::mesh::reference::Lattice;
use crate::mesh::{Mesh, Shape};
use crate::{Cause, memory};

/// A coordinate is constant if it varies by no more than this fraction of the mesh's extent.
const FLAT: f64 = 1e-12;

pub(super) fn mesh(contents: &Contents) -> Result<Mesh, Cause> {
    let (block, shape) = cell_block(contents)?;
    let (cells, cell_of_element) = distinct_cells(block)?;
    let mut places = ordering::places(shape, block.kind.order);
    let serendipity = block.kind.nodes < places.len();
    // Serendipity cells get their nodes from the topology of their corners.
    let order = if serendipity { 1 } else { block.kind.order };
    places.truncate(block.kind.nodes);

    let lattice = Lattice::new(shape, order);
    let mut listed: Vec<_> = ordering::places(shape, order).into_iter().enumerate().collect();
    listed.sort_by_key(|&(_, place)| lattice.node(place));
    let dimension = dimension(shape, &cells, &contents.positions);
    let mut renumbered = memory::collect(repeat_n(NONE, contents.positions.len()))?;
    let mut offsets = memory::with_capacity(cells.len() * listed.len())?;
    let mut coordinates = memory::with_capacity(renumbered.len().min(offsets.capacity()) * dimension)?;
    for node in cells.iter().flat_map(|cell| listed.iter().map(|&(k, _)| cell[k] as usize)) {
        if renumbered[node] == NONE {
            renumbered[node] = (coordinates.len() / dimension) as u32;
            coordinates.extend(&contents.positions[node][..dimension]);
        }
        offsets.push(renumbered[node]);
    }
    let mut mesh = Mesh::checked(shape, order, dimension, coordinates, offsets, None)?;
    if serendipity {
        mesh = completed(&mesh, &cells, &places, &contents.positions)?;
    }

    let mut regions = BTreeMap::new();
    collect(contents, block, |element| Some(cell_of_element[element]), &mut regions)?;
    let mut parts = BTreeMap::new();
    for block in contents.blocks.iter().filter(|block| block.kind.dimension() + 1 == shape.dimension()) {
        let sides = sides(&mesh, block, &renumbered)?;
        collect(contents, block, |element| sides[element], &mut parts)?;
    }
    Ok(Mesh { parts: parts.into_values().collect(), regions: regions.into_values().collect(), ..mesh })
}

/// The elements of the highest dimension, which must be of one kind.
fn cell_block(contents: &Contents) -> Result<(&Block, Shape), Cause> {
    let highest = contents.blocks.iter().max_by_key(|block| block.kind.dimension());
    let Some((block, shape)) = highest.and_then(|block| Some((block, block.kind.shape?))) else {
        return Err(invalid!("the file has no cells"));
    };
    let kinds = contents.blocks.iter().map(|block| block.kind);
    let kinds: Vec<_> =
        kinds.filter(|kind| kind.dimension() == shape.dimension()).map(|kind| kind.to_string()).collect();
    if kinds.len() > 1 {
        let kinds = kinds.join(" and ");
        return Err(Cause::Unsupported(format!("the mesh mixes {kinds}, but its cells must be of one kind")));
    }
    Ok((block, shape))
}

/// The cells, and the cell of each element. Version 2.2 repeats an element for each of its physical
/// groups, mirrored if the group reverses it.
fn distinct_cells(block: &Block) -> Result<(Vec<&[u32]>, Vec<u32>), Cause> {
    check_count(block.each().len() as u128, "elements")?;
    let corners = block.kind.corners();
    let (mut cells, mut known) = (memory::with_capacity(block.each().len())?, HashMap::new());
    memory::reserve(&mut known, block.each().len())?;
    let cell_of = |nodes| {
        let mut key = [NONE; 8];
        key[..corners].copy_from_slice(<[u32]>::split_at(nodes, corners).0);
        key.sort_unstable();
        *known.entry(key).or_insert_with(|| {
            cells.push(nodes);
            cells.len() as u32 - 1
        })
    };
    let cell_of_element = memory::collect(block.each().map(cell_of))?;
    Ok((cells, cell_of_element))
}

/// The number of coordinates, less the last ones if they are constant and the shape does not need them.
fn dimension(shape: Shape, cells: &[&[u32]], positions: &[[f64; 3]]) -> usize {
    if shape.dimension() == 3 {
        return 3;
    }
    let extents = [0, 1, 2].map(|axis| {
        let values = cells.iter().copied().flatten().map(|&node| positions[node as usize][axis]);
        values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min)
    });
    let tolerance = FLAT * extents.into_iter().fold(0.0, f64::max);
    (shape.dimension()..3).rfind(|&axis| extents[axis] > tolerance).map_or(shape.dimension(), |axis| axis + 1)
}

/// The complete quadratic mesh with the geometry of serendipity `cells`, whose nodes lie at `places`.
///
/// At the centre of an edge, face or cell of m dimensions, its corners weigh (1 − m) / 2^m and the middles
/// of its edges 2 / 2^m.
fn completed(
    linear: &Mesh,
    cells: &[&[u32]],
    places: &[[usize; 3]],
    positions: &[[f64; 3]],
) -> Result<Mesh, Cause> {
    let middles = |place: [usize; 3]| place.iter().filter(|&&steps| steps == 1).count() as u32;
    let weights = |centre: [usize; 3]| -> Vec<(usize, f64)> {
        let m = middles(centre);
        let weight = |k: usize| if middles(places[k]) == 0 { 1.0 - f64::from(m) } else { 2.0 };
        (0..places.len())
            .filter(|&k| (0..3).all(|axis| centre[axis] == 1 || centre[axis] == places[k][axis]))
            .map(|k| (k, weight(k) / f64::from(1 << m)))
            .collect()
    };
    let (shape, dimension) = (linear.shape(), linear.dimension());
    let weights: Vec<_> = shape.lattice(2).into_iter().map(weights).collect();
    let geometry = linear.topology.number(2)?;
    let mut coordinates = memory::zeros(geometry.count() * dimension)?;
    for (cell, nodes) in cells.iter().zip(geometry.each()) {
        for (&node, weights) in nodes.iter().zip(&weights) {
            for (axis, x) in coordinates[node as usize * dimension..][..dimension].iter_mut().enumerate() {
                *x = weights.iter().map(|&(k, weight)| weight * positions[cell[k] as usize][axis]).sum();
            }
        }
    }
    linear.with_geometry(geometry, coordinates)
}

/// The face of a cell that each element is, if any.
fn sides(mesh: &Mesh, block: &Block, renumbered: &[u32]) -> Result<Vec<Option<Side>>, Cause> {
    let count = block.kind.corners();
    let corners: Vec<_> =
        (0..count).map(|k| block.kind.shape.map_or(k, |shape| ordering::corner(shape, k))).collect();
    let key = |nodes: &[u32]| -> Option<Key> {
        let vertices: Vec<_> = nodes[..count].iter().map(|&node| renumbered[node as usize]).collect();
        (!vertices.contains(&NONE)).then(|| entities::frame(&corners, &vertices).1)
    };
    faces::locate(&mesh.topology, &memory::collect(block.each().map(key))?)
}

/// Adds the `member` that each element of `block` is to the element's physical groups.
fn collect<T>(
    contents: &Contents,
    block: &Block,
    member: impl Fn(usize) -> Option<T>,
    groups: &mut BTreeMap<u32, Group<T>>,
) -> Result<(), Cause> {
    let dimension = block.kind.dimension();
    let runs = || {
        block.runs.iter().filter_map(|(entity, run)| Some((contents.groups.get(&(dimension, *entity))?, run)))
    };
    let members: u128 = runs().map(|(tags, run)| tags.len() as u128 * run.len() as u128).sum();
    memory::check_available(members * size_of::<T>() as u128)?;
    for (tags, run) in runs() {
        for &tag in tags {
            let group = groups.entry(tag).or_insert_with(|| {
                let name = contents.names.get(&(dimension, tag)).cloned().unwrap_or_else(|| tag.to_string());
                Group { name, tag: Some(tag), members: Vec::new(), strays: 0 }
            });
            for element in run.clone() {
                match member(element) {
                    Some(member) => memory::push(&mut group.members, member, u64::MAX)?,
                    None => group.strays += 1,
                }
            }
        }
    }
    Ok(())
}
