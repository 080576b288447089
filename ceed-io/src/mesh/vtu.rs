//! Writes elements and fields as a VTK unstructured grid in XML.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use base64::engine::general_purpose::STANDARD;
use base64::write::EncoderWriter;
use quick_xml::Writer;

use super::{Numbering, Shape, cut, point, reference};
use crate::error::invalid;
use crate::{Cause, Error, output};

type Xml<'a> = Writer<&'a mut dyn Write>;

/// Writes a VTU file for ParaView, with each element cut into linear cells between its nodes.
///
/// `positions` is `[nodes][1 to 3]`, and each field is a name and `[nodes][components]`, for all
/// [`Numbering::count`] nodes. Only those that the elements use are written. The file is replaced as by
/// [`write_vector`](crate::write_vector).
///
/// ```
/// use ceed_io::mesh::{Mesh, Shape, write_vtu};
///
/// let mesh = Mesh::unit_box(Shape::Tetrahedron, &[2, 2, 2])?;
/// let height: Vec<f64> = mesh.coordinates().chunks(3).map(|x| x[2]).collect();
/// let folder = tempfile::tempdir()?;
/// write_vtu(folder.path().join("box.vtu"), mesh.geometry(), mesh.coordinates(), &[("height", &height)])?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// [`Error::Mesh`] if an array does not fit the nodes, or a name is empty, repeated or has a control
/// character. [`Error::Write`] with the operating system's reason.
pub fn write_vtu(
    path: impl AsRef<Path>,
    numbering: &Numbering,
    positions: &[f64],
    fields: &[(&str, &[f64])],
) -> Result<(), Error> {
    let path = path.as_ref();
    let piece = Piece::new(numbering, positions, fields).map_err(Cause::in_mesh)?;
    output::write(path, |out| piece.write_file(&mut Writer::new_with_indent(out, ' ', 1)))
        .map_err(|reason| Error::Write { path: path.to_owned(), reason })
}

/// Checked contents of a file.
struct Piece<'a> {
    numbering: &'a Numbering,
    positions: &'a [f64],
    dimension: usize,
    fields: &'a [(&'a str, &'a [f64])],
    /// The nodes that are written.
    nodes: Vec<u32>,
    /// The linear cells of one element, as `[cells][corners]`.
    cut: Vec<usize>,
}

impl<'a> Piece<'a> {
    fn new(
        numbering: &'a Numbering,
        positions: &'a [f64],
        fields: &'a [(&'a str, &'a [f64])],
    ) -> Result<Self, Cause> {
        let (count, found) = (numbering.count(), positions.len());
        if !found.is_multiple_of(count) || !(1..=3).contains(&(found / count)) {
            return Err(invalid!("the positions have {found} values, not 1 to 3 for each of {count} nodes"));
        }
        for (k, &(name, values)) in fields.iter().enumerate() {
            if name.is_empty() || name.contains(char::is_control) {
                return Err(invalid!("the field name {name:?} is empty or has a control character"));
            }
            if fields[..k].iter().any(|field| field.0 == name) {
                return Err(invalid!("two fields are named `{name}`"));
            }
            let found = values.len();
            if found == 0 || !found.is_multiple_of(count) {
                return Err(invalid!(
                    "the field `{name}` has {found} values, not a positive multiple of {count} nodes"
                ));
            }
        }
        let cut = cut::linear_cells(numbering.shape(), numbering.degree());
        Ok(Self { numbering, positions, dimension: found / count, fields, nodes: numbering.nodes(), cut })
    }

    fn cells(&self) -> usize {
        self.numbering.elements() * self.cut.len() / reference::corner_count(self.numbering.shape())
    }

    fn write_file(&self, xml: &mut Xml) -> io::Result<()> {
        let file = [
            ("type", "UnstructuredGrid"),
            ("version", "1.0"),
            ("byte_order", "LittleEndian"),
            ("header_type", "UInt64"),
        ];
        let (points, cells) = (self.nodes.len().to_string(), self.cells().to_string());
        element(xml, "VTKFile", &file, |xml| {
            element(xml, "UnstructuredGrid", &[], |xml| {
                element(xml, "Piece", &[("NumberOfPoints", &points), ("NumberOfCells", &cells)], |xml| {
                    element(xml, "Points", &[], |xml| self.write_points(xml))?;
                    element(xml, "Cells", &[], |xml| self.write_cells(xml))?;
                    element(xml, "PointData", &[], |xml| self.write_fields(xml))
                })
            })
        })?;
        writeln!(xml.get_mut())
    }

    fn write_points(&self, xml: &mut Xml) -> io::Result<()> {
        let values = self.nodes.iter().flat_map(|&node| point(self.positions, self.dimension, node));
        array(xml, "Points", "Float64", [self.nodes.len(), 3], values.map(f64::to_le_bytes))
    }

    fn write_cells(&self, xml: &mut Xml) -> io::Result<()> {
        let (cell_type, orders) = vtk_cell(self.numbering.shape());
        let (cells, corners) = (self.cells(), orders[0].len());
        let mut renumbered = vec![0; self.numbering.count()];
        for (new, &node) in self.nodes.iter().enumerate() {
            renumbered[node as usize] = new as u32;
        }
        let cuts = orders.map(|order| -> Vec<usize> {
            self.cut.chunks_exact(corners).flat_map(|cell| order.iter().map(|&k| cell[k])).collect()
        });
        let inverted =
            cut::inverted(self.numbering, self.positions, self.dimension).map_err(io::Error::other)?;
        let connectivity = (self.numbering.each().zip(inverted))
            .flat_map(|(nodes, inverted)| cuts[usize::from(inverted)].iter().map(|&k| nodes[k]))
            .map(|node| i64::from(renumbered[node as usize]).to_le_bytes());
        array(xml, "connectivity", "Int64", [cells * corners, 1], connectivity)?;
        let ends = (1..=cells).map(|cell| ((cell * corners) as i64).to_le_bytes());
        array(xml, "offsets", "Int64", [cells, 1], ends)?;
        array(xml, "types", "UInt8", [cells, 1], std::iter::repeat_n([cell_type], cells))
    }

    fn write_fields(&self, xml: &mut Xml) -> io::Result<()> {
        self.fields.iter().try_for_each(|&(name, values)| {
            let width = values.len() / self.numbering.count();
            let used = self.nodes.iter().flat_map(|&node| &values[node as usize * width..][..width]);
            array(xml, name, "Float64", [self.nodes.len(), width], used.map(|value| value.to_le_bytes()))
        })
    }
}

/// VTK's number for a linear cell, and our corners in its order: as they are, and mirrored.
fn vtk_cell(shape: Shape) -> (u8, [&'static [usize]; 2]) {
    match shape {
        Shape::Line => (3, [&[0, 1], &[1, 0]]),
        Shape::Triangle => (5, [&[0, 1, 2], &[0, 2, 1]]),
        Shape::Quadrilateral => (9, [&[0, 1, 3, 2], &[0, 2, 3, 1]]),
        Shape::Tetrahedron => (10, [&[0, 1, 2, 3], &[0, 2, 1, 3]]),
        Shape::Hexahedron => (12, [&[0, 1, 3, 2, 4, 5, 7, 6], &[0, 2, 3, 1, 4, 6, 7, 5]]),
    }
}

fn element<'a>(
    xml: &mut Xml<'a>,
    name: &str,
    attributes: &[(&str, &str)],
    contents: impl FnOnce(&mut Xml<'a>) -> io::Result<()>,
) -> io::Result<()> {
    xml.create_element(name).with_attributes(attributes.iter().copied()).write_inner_content(contents)?;
    Ok(())
}

/// Writes `[rows][components]` values in base 64, after their length in bytes.
fn array<const BYTES: usize>(
    xml: &mut Xml,
    name: &str,
    value_type: &str,
    [rows, components]: [usize; 2],
    mut values: impl Iterator<Item = [u8; BYTES]>,
) -> io::Result<()> {
    let width = components.to_string();
    let mut attributes = vec![("Name", name), ("type", value_type), ("format", "binary")];
    attributes.extend((components > 1).then_some(("NumberOfComponents", width.as_str())));
    element(xml, "DataArray", &attributes, |xml| {
        let mut out = BufWriter::new(EncoderWriter::new(xml.get_mut(), &STANDARD));
        out.write_all(&((rows * components * BYTES) as u64).to_le_bytes())?;
        values.try_for_each(|value| out.write_all(&value))?;
        out.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?;
        Ok(())
    })
}
