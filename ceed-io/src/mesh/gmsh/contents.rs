//! What the sections of a file hold, in one form for both versions.

use std::collections::HashMap;
use std::ops::Range;

use super::kind::Kind;
use super::source::Source;
use crate::error::{Fault, invalid};
use crate::mesh::numbering::check_count;
use crate::{Cause, memory};

#[derive(Default)]
pub(super) struct Contents {
    pub(super) positions: Vec<[f64; 3]>,
    /// The tag of each node and its index in `positions`. Sorted at the end of a section.
    tags: Vec<(u64, u32)>,
    pub(super) blocks: Vec<Block>,
    /// The physical tags of each entity, by its dimension and tag.
    pub(super) groups: HashMap<(usize, i32), Vec<u32>>,
    /// The name of each physical group, by its dimension and tag.
    pub(super) names: HashMap<(usize, u32), String>,
}

/// All elements of one kind.
pub(super) struct Block {
    pub(super) kind: Kind,
    /// `[elements][nodes]`, as indices of positions and in Gmsh's order.
    nodes: Vec<u32>,
    /// Consecutive elements, and the tag of their entity.
    pub(super) runs: Vec<(i32, Range<usize>)>,
}

impl Block {
    pub(super) fn each(&self) -> impl ExactSizeIterator<Item = &[u32]> {
        self.nodes.chunks_exact(self.kind.nodes)
    }
}

impl Contents {
    /// Reads the coordinates of a node.
    pub(super) fn read_node(&mut self, source: &mut Source, tag: u64) -> Result<(), Fault> {
        let position = [source.real("coordinate")?, source.real("coordinate")?, source.real("coordinate")?];
        self.add_node(tag, position).map_err(|cause| source.fault(cause))
    }

    fn add_node(&mut self, tag: u64, position: [f64; 3]) -> Result<(), Cause> {
        if let Some(x) = position.iter().find(|x| !x.is_finite()) {
            return Err(invalid!("node {tag} has the coordinate {x}"));
        }
        check_count(self.positions.len() as u128 + 1, "nodes")?;
        memory::push(&mut self.tags, (tag, self.positions.len() as u32), u64::MAX)?;
        memory::push(&mut self.positions, position, u64::MAX)
    }

    /// Lets elements find the nodes that were read. A node may be repeated in the same place.
    pub(super) fn index_nodes(&mut self) -> Result<(), Cause> {
        self.tags.sort_unstable();
        for pair in self.tags.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            if self.positions[pair[0].1 as usize] != self.positions[pair[1].1 as usize] {
                return Err(invalid!("node {} is defined twice, in different places", pair[0].0));
            }
        }
        self.tags.dedup_by_key(|node| node.0);
        Ok(())
    }

    /// Reads the nodes of an element.
    pub(super) fn read_element(
        &mut self,
        source: &mut Source,
        kind: Kind,
        tag: u64,
        entity: i32,
    ) -> Result<(), Fault> {
        let at = self.blocks.iter().position(|block| block.kind == kind).unwrap_or_else(|| {
            self.blocks.push(Block { kind, nodes: Vec::new(), runs: Vec::new() });
            self.blocks.len() - 1
        });
        let Block { nodes, runs, .. } = &mut self.blocks[at];
        let start = nodes.len();
        for k in 0..kind.nodes {
            let node = source.size("node tag")?;
            let index = find(&self.tags, node).ok_or_else(|| {
                source.fault(invalid!("element {tag} has node {node}, which no $Nodes before it defines"))
            })?;
            // A collapsed face just fits no cell. The mesh checks cells of fewer dimensions.
            if kind.dimension() == 3 && k < kind.corners() && nodes[start..].contains(&index) {
                return Err(source.fault(invalid!("element {tag} has node {node} at two of its corners")));
            }
            memory::push(nodes, index, u64::MAX)?;
        }
        let element = start / kind.nodes;
        match runs.last_mut() {
            Some((last, run)) if *last == entity => run.end += 1,
            _ => memory::push(runs, (entity, element..element + 1), u64::MAX)?,
        }
        Ok(())
    }
}

/// The index of a node, without a search if the tags before it have no gaps.
fn find(tags: &[(u64, u32)], tag: u64) -> Option<u32> {
    let guess = usize::try_from(tag.checked_sub(tags.first()?.0)?).ok();
    match guess.and_then(|at| tags.get(at)) {
        Some(&(found, index)) if found == tag => Some(index),
        _ => tags.binary_search_by_key(&tag, |node| node.0).ok().map(|at| tags[at].1),
    }
}
