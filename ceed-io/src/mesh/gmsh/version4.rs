//! The sections of version 4.1, where nodes, elements and physical groups belong to entities.

use super::contents::Contents;
use super::kind::Kind;
use super::source::Source;
use crate::error::{Fault, invalid};
use crate::memory;

pub(super) fn entities(source: &mut Source, contents: &mut Contents, partitioned: bool) -> Result<(), Fault> {
    if partitioned {
        source.size("number of partitions")?;
        for _ in 0..source.size("number of ghost entities")? {
            source.int("entity tag")?;
            source.int("partition")?;
        }
    }
    let mut counts = [0; 4];
    for count in &mut counts {
        *count = source.size("number of entities")?;
    }
    for (dimension, count) in counts.into_iter().enumerate() {
        for _ in 0..count {
            let tag = source.int("entity tag")?;
            let mut parent_dimension = dimension;
            if partitioned {
                parent_dimension = source.dimension()?;
                source.int("parent's tag")?;
                list(source, "number of partitions", "partition")?;
            }
            source.skip_reals(if dimension == 0 { 3 } else { 6 }, "bounding box")?;
            let physical = list(source, "number of physical tags", "physical tag")?;
            if dimension > 0 {
                list(source, "number of bounding entities", "bounding entity")?;
            }
            // An interface between partitions carries the tags of the larger entity that it cuts.
            if parent_dimension == dimension {
                memory::reserve(&mut contents.groups, 1)?;
                contents.groups.insert((dimension, tag), physical);
            }
        }
    }
    Ok(())
}

/// Reads a count and that many tags, without the signs that give their orientation.
fn list(source: &mut Source, count: &str, item: &str) -> Result<Vec<u32>, Fault> {
    let (count, mut tags) = (source.size(count)?, Vec::new());
    for _ in 0..count {
        memory::push(&mut tags, source.int(item)?.unsigned_abs(), count)?;
    }
    Ok(tags)
}

pub(super) fn nodes(source: &mut Source, contents: &mut Contents) -> Result<(), Fault> {
    blocks(source, "nodes", |source| {
        let (dimension, _) = (source.dimension()?, source.int("entity tag")?);
        let parameters = if source.int("parametric flag")? == 0 { 0 } else { dimension };
        let (count, mut tags) = (source.size("number of nodes")?, Vec::new());
        for _ in 0..count {
            memory::push(&mut tags, source.size("node tag")?, count)?;
        }
        for tag in tags {
            source.record("node", |source| {
                contents.read_node(source, tag)?;
                source.skip_reals(parameters, "parameter")
            })?;
        }
        Ok(count)
    })?;
    Ok(contents.index_nodes()?)
}

pub(super) fn elements(source: &mut Source, contents: &mut Contents) -> Result<(), Fault> {
    blocks(source, "elements", |source| {
        let (_, entity) = (source.dimension()?, source.int("entity tag")?);
        let kind = Kind::new(source.int("element type")?).map_err(|cause| source.fault(cause))?;
        let count = source.size("number of elements")?;
        for _ in 0..count {
            source.record("element", |source| {
                let tag = source.size("element tag")?;
                contents.read_element(source, kind, tag, entity)
            })?;
        }
        Ok(count)
    })
}

/// Reads the header of a section and then each `block`, which returns the number of its items.
fn blocks(
    source: &mut Source,
    items: &str,
    mut block: impl FnMut(&mut Source) -> Result<u64, Fault>,
) -> Result<(), Fault> {
    let (blocks, promised) = (source.size("number of blocks")?, source.size(&format!("number of {items}"))?);
    source.size("lowest tag")?;
    source.size("highest tag")?;
    let found = (0..blocks).map(|_| block(source)).sum::<Result<u64, _>>()?;
    if found != promised {
        return Err(
            source.fault(invalid!("the section promises {promised} {items}, but its blocks hold {found}"))
        );
    }
    Ok(())
}
