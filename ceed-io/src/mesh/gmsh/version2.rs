//! The sections of version 2.2, where each element names its own physical group.

use super::contents::Contents;
use super::kind::Kind;
use super::source::Source;
use crate::error::{Fault, invalid};
use crate::memory;

pub(super) fn nodes(source: &mut Source, contents: &mut Contents, parametric: bool) -> Result<(), Fault> {
    for _ in 0..source.text_size("number of nodes")? {
        source.record("node", |source| {
            let tag = source.size("node tag")?;
            contents.read_node(source, tag)?;
            if parametric {
                let dimension = source.dimension()?;
                source.int("entity tag")?;
                // Only nodes of curves and surfaces have parameters.
                source.skip_reals(if dimension < 3 { dimension } else { 0 }, "parameter")?;
            }
            Ok(())
        })?;
    }
    Ok(contents.index_nodes()?)
}

pub(super) fn elements(source: &mut Source, contents: &mut Contents) -> Result<(), Fault> {
    let mut left = source.text_size("number of elements")?;
    while left > 0 {
        left -= match source.is_binary() {
            true => binary_block(source, contents, left)?,
            false => source.record("element", |source| {
                let (tag, kind) = (source.size("element tag")?, kind(source)?);
                let labels = source.size("number of tags")?;
                element(source, contents, kind, tag, labels).map(|()| 1)
            })?,
        };
    }
    Ok(())
}

/// Reads elements that share a header, and returns their number.
fn binary_block(source: &mut Source, contents: &mut Contents, left: u64) -> Result<u64, Fault> {
    let (kind, count) = (kind(source)?, source.size("number of elements")?);
    let labels = source.size("number of tags")?;
    if count > left {
        return Err(invalid!("a block has {count} elements, but $Elements has only {left} left").into());
    }
    for _ in 0..count {
        let tag = source.size("element tag")?;
        element(source, contents, kind, tag, labels)?;
    }
    Ok(count)
}

fn kind(source: &mut Source) -> Result<Kind, Fault> {
    Kind::new(source.int("element type")?).map_err(|cause| source.fault(cause))
}

/// Reads the physical tag, the entity's and the partitions' if there are that many `labels`, and the nodes.
fn element(
    source: &mut Source,
    contents: &mut Contents,
    kind: Kind,
    tag: u64,
    labels: u64,
) -> Result<(), Fault> {
    let physical = if labels > 0 { source.int("physical tag")? } else { 0 };
    for _ in 1..labels {
        source.int("tag")?;
    }
    // The group stands in for the entity. Zero means none.
    if physical != 0 {
        memory::reserve(&mut contents.groups, 1)?;
        contents.groups.entry((kind.dimension(), physical)).or_insert_with(|| vec![physical.unsigned_abs()]);
    }
    contents.read_element(source, kind, tag, physical)
}
