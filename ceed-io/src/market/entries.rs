//! Reads the entries that follow the header.

use super::header::Header;
use super::runs;
use crate::error::{Fault, invalid, quoted};
use crate::text::{Lines, Tokens};
use crate::{Cause, Field, Layout, Symmetry};

/// Hands each stored entry to `each` as zero-based row, column and value, and checks their number.
pub(super) fn read(
    lines: &mut Lines,
    header: &Header,
    mut each: impl FnMut(u32, u32, f64) -> Result<(), Cause>,
) -> Result<(), Fault> {
    let &Header { entries, size_line, .. } = header;
    let mut found = 0;
    let mut array_position = (first_row(header, 0), 0);
    loop {
        if header.layout == Layout::Coordinate && !header.one_index {
            found += runs::read(lines, header, entries - found, &mut each)?;
        }
        let Some((line, number)) = lines.next()? else { break };
        if line.starts_with(b"%") {
            continue;
        }
        if found == entries {
            let line = quoted(line);
            return Err(invalid!(
                "more entries than the {entries} that line {size_line} promises: found {line}"
            )
            .at(number));
        }
        entry(Tokens(line), header, &mut array_position)
            .and_then(|(row, column, value)| each(row, column, value))
            .map_err(|cause| cause.at(number))?;
        found += 1;
    }
    if found < entries {
        return Err(invalid!(
            "the file ends after {found} of the {entries} entries that line {size_line} promises"
        )
        .at(lines.number()));
    }
    Ok(())
}

/// Reads an entry in any form, or says what is wrong with it.
#[inline]
fn entry(
    mut tokens: Tokens,
    header: &Header,
    array_position: &mut (u32, u32),
) -> Result<(u32, u32, f64), Cause> {
    let (row, column) = match header.layout {
        Layout::Array => advance(array_position, header),
        Layout::Coordinate if header.one_index => (index(&mut tokens, "index", header.rows)?, 0),
        Layout::Coordinate => (
            index(&mut tokens, "row index", header.rows)?,
            index(&mut tokens, "column index", header.columns)?,
        ),
    };
    if header.field == Field::Pattern {
        tokens.finish("indices of a pattern entry")?;
        return Ok((row, column, 1.0));
    }
    let value = tokens.real()?;
    if header.field == Field::Integer && value.fract() != 0.0 {
        return Err(invalid!("the banner says `integer`, but the value is {value:?}"));
    }
    tokens.finish("value")?;
    Ok((row, column, value))
}

/// Takes an index in `1..=size` and makes it zero-based.
#[inline]
fn index(tokens: &mut Tokens, what: &str, size: u32) -> Result<u32, Cause> {
    match tokens.unsigned(what)? {
        0 => Err(invalid!("the {what} is 0, but Matrix Market counts from 1")),
        index if index > size.into() => Err(invalid!("the {what} {index} is outside 1 to {size}")),
        index => Ok(index as u32 - 1),
    }
}

/// Returns the position of an array's next value, and moves it down the column or to the next.
fn advance(position: &mut (u32, u32), header: &Header) -> (u32, u32) {
    let (row, column) = *position;
    *position =
        if row + 1 < header.rows { (row + 1, column) } else { (first_row(header, column + 1), column + 1) };
    (row, column)
}

/// The first row that an array stores of a column.
fn first_row(header: &Header, column: u32) -> u32 {
    match header.symmetry {
        Symmetry::General => 0,
        Symmetry::Symmetric => column,
        Symmetry::SkewSymmetric => column + 1,
    }
}
