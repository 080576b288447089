//! Reads and writes Matrix Market text.

mod entries;
mod header;
mod runs;

use std::io::{self, Write};

use crate::error::{Fault, invalid};
use crate::input::Input;
use crate::text::{Lines, number};
use crate::{Cause, Format, Layout, MatrixFile, Symmetry, memory};
use header::Header;

pub(crate) fn read_matrix(input: Input) -> Result<MatrixFile, Fault> {
    let (known_bytes, mut lines) = (input.known_bytes, Lines::new(input));
    let header = Header::read(&mut lines)?;
    read_triplets(&mut lines, &header, known_bytes)
}

pub(crate) fn read_vector(input: Input) -> Result<Vec<f64>, Fault> {
    let mut lines = Lines::new(input);
    let header = Header::read(&mut lines)?;
    let length = match (header.rows, header.columns) {
        (length, 1) | (1, length) => length as usize,
        (rows, columns) => {
            let found = format!("expected one column or one row, found a {rows} x {columns} matrix");
            return Err(Cause::Unsupported(found).at(header.size_line));
        }
    };
    if header.layout == Layout::Array && header.symmetry == Symmetry::General {
        let mut vector = Vec::new();
        entries::read(&mut lines, &header, |_, _, value| memory::push(&mut vector, value, header.entries))?;
        return Ok(vector);
    }
    // The length is believed only once the whole file has been found sound.
    let sparse = read_triplets(&mut lines, &header, 0)?;
    let mut vector: Vec<f64> = memory::zeros(length).map_err(|cause| cause.at(header.size_line))?;
    let indices = if header.columns == 1 { sparse.row_indices } else { sparse.column_indices };
    for (index, value) in indices.into_iter().zip(sparse.values) {
        let sum = &mut vector[index as usize];
        // Adding to the initial zero would lose the sign of -0.
        *sum = if *sum == 0.0 { value } else { *sum + value };
    }
    Ok(vector)
}

pub(crate) fn write_vector(out: &mut dyn Write, values: &[f64]) -> io::Result<()> {
    writeln!(out, "%%MatrixMarket matrix array real general")?;
    writeln!(out, "{} 1", values.len())?;
    values.iter().try_for_each(|&value| number::write_line(out, value))
}

/// Reads the entries and expands their symmetry. The file is known to have `known_bytes`.
fn read_triplets(lines: &mut Lines, header: &Header, known_bytes: u64) -> Result<MatrixFile, Fault> {
    let &Header { layout, field, symmetry, .. } = header;
    let mirrored = symmetry != Symmetry::General;
    let skew = symmetry == Symmetry::SkewSymmetric;
    let promised = header.entries.saturating_mul(if mirrored { 2 } else { 1 });
    // A line takes at least two bytes.
    let expected = if header.entries <= known_bytes / 2 { promised } else { 0 };
    let mut matrix = MatrixFile {
        rows: header.rows as usize,
        columns: header.columns as usize,
        block_size: header.block_size,
        row_indices: memory::expecting(expected),
        column_indices: memory::expecting(expected),
        values: memory::expecting(expected),
        rhs: None,
        format: Format::MatrixMarket { layout, field, symmetry },
    };
    let (mut lower, mut upper) = (false, false);
    entries::read(
        lines,
        header,
        #[inline(always)]
        |row, column, value| {
            push(&mut matrix, row, column, value, promised)?;
            if mirrored && row != column {
                lower |= row > column;
                upper |= row < column;
                push(&mut matrix, column, row, if skew { -value } else { value }, promised)?;
            } else if skew && value != 0.0 {
                let i = row + 1;
                return Err(invalid!(
                    "a skew-symmetric matrix has a zero diagonal, but entry ({i}, {i}) is {value:?}"
                ));
            }
            Ok(())
        },
    )?;
    if lower
        && upper
        && let Some((i, j)) = stored_with_its_mirror(&matrix)?
    {
        let (i, j) = (i + 1, j + 1);
        return Err(invalid!(
            "a {symmetry} file stores one triangle, but this one has both ({i}, {j}) and \
             ({j}, {i}); if it lists the whole matrix, write `general` in the banner"
        )
        .at(header.banner_line));
    }
    matrix.row_indices.shrink_to_fit();
    matrix.column_indices.shrink_to_fit();
    matrix.values.shrink_to_fit();
    Ok(matrix)
}

#[inline(always)]
fn push(matrix: &mut MatrixFile, row: u32, column: u32, value: f64, promised: u64) -> Result<(), Cause> {
    memory::push(&mut matrix.row_indices, row, promised)?;
    memory::push(&mut matrix.column_indices, column, promised)?;
    memory::push(&mut matrix.values, value, promised)
}

/// Finds an entry that a symmetric file stores in both triangles, which expansion would double.
fn stored_with_its_mirror(expanded: &MatrixFile) -> Result<Option<(u32, u32)>, Cause> {
    let positions = expanded.row_indices.iter().zip(&expanded.column_indices);
    let mut stored = memory::with_capacity(expanded.values.len() / 2)?;
    // Off the diagonal, stored and mirrored entries alternate.
    stored.extend(positions.map(|(&i, &j)| (i, j)).filter(|(i, j)| i != j).step_by(2));
    stored.sort_unstable();
    let has_mirror = |&(i, j): &(u32, u32)| stored.binary_search(&(j, i)).is_ok();
    Ok(stored.iter().copied().find(has_mirror))
}
