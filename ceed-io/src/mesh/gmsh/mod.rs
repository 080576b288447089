//! Reads Gmsh's MSH files, versions 2.2 and 4.1.

mod assemble;
mod contents;
mod kind;
mod ordering;
mod source;
mod version2;
mod version4;

use std::path::Path;

use super::Mesh;
use crate::Error;
use crate::error::{Fault, invalid};
use crate::input::Input;
use contents::Contents;
use source::{Source, Version};

/// Reads a Gmsh file of version 2.2 or 4.1, text or binary, plain or gzipped.
///
/// The cells are the elements of the highest dimension, in the file's order. Nodes that they do not use
/// are dropped. Physical groups become [regions](Mesh::region) and [parts](Mesh::part). Periodic links
/// are not applied.
///
/// # Errors
///
/// [`Error::Read`] if the file is unreadable, broken or too large, holds prisms or pyramids, or has cells
/// of several shapes or orders.
pub fn read(path: impl AsRef<Path>) -> Result<Mesh, Error> {
    let path = path.as_ref();
    Input::open(path).and_then(parse).map_err(|fault| fault.in_file(path))
}

fn parse(input: Input) -> Result<Mesh, Fault> {
    let (mut source, version) = Source::open(input)?;
    let mut contents = Contents::default();
    while let Some(section) = source.begin_section()? {
        let (source, contents) = (&mut source, &mut contents);
        match (section.as_str(), version) {
            ("physicalnames", _) => names(source, contents)?,
            ("nodes", Version::Two) => version2::nodes(source, contents, false)?,
            ("parametricnodes", Version::Two) => version2::nodes(source, contents, true)?,
            ("elements", Version::Two) => version2::elements(source, contents)?,
            ("entities", Version::Four) => version4::entities(source, contents, false)?,
            ("partitionedentities", Version::Four) => version4::entities(source, contents, true)?,
            ("nodes", Version::Four) => version4::nodes(source, contents)?,
            ("elements", Version::Four) => version4::elements(source, contents)?,
            _ => {
                source.skip_section()?;
                continue;
            }
        }
        source.end_section()?;
    }
    Ok(assemble::mesh(&contents)?)
}

/// Reads the names of physical groups, which are text in a binary file too.
fn names(source: &mut Source, contents: &mut Contents) -> Result<(), Fault> {
    for _ in 0..source.text_size("number of names")? {
        let (dimension, tag) = (source.text_size("dimension")?, source.text_int("physical tag")?);
        let rest = String::from_utf8_lossy(source.rest_of_line()).into_owned();
        let name = match rest.strip_prefix('"').map(|name| name.rsplit_once('"')) {
            Some(Some((name, _))) => name,
            Some(None) => return Err(source.fault(invalid!("the name lacks its closing quote"))),
            None => &rest,
        };
        if !name.is_empty() {
            contents.names.insert((dimension as usize, tag.unsigned_abs()), name.to_owned());
        }
    }
    Ok(())
}
