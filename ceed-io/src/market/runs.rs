//! The fast path for coordinate files: runs of faultless lines, each passed over once.

use super::header::Header;
use crate::error::Fault;
use crate::text::{Lines, Plain};
use crate::{Cause, Field};

/// Hands at most `most` entries to `each`, up to a line that needs a closer look. Returns their number.
pub(super) fn read(
    lines: &mut Lines,
    header: &Header,
    most: u64,
    each: &mut impl FnMut(u32, u32, f64) -> Result<(), Cause>,
) -> Result<u64, Fault> {
    match header.field {
        Field::Real => run(lines, header, most, real, each),
        Field::Integer => run(lines, header, most, integer, each),
        Field::Pattern => run(lines, header, most, |_| Some(1.0), each),
    }
}

/// Compiled for each field's `value`.
#[inline(never)]
fn run(
    lines: &mut Lines,
    &Header { rows, columns, .. }: &Header,
    most: u64,
    value: impl Fn(&mut Plain) -> Option<f64>,
    each: &mut impl FnMut(u32, u32, f64) -> Result<(), Cause>,
) -> Result<u64, Fault> {
    let (mut text, mut count) = (lines.unread(), 0);
    while count < most
        && let Some(mut line) = Plain::new(text)
        && let Some(row) = index(&mut line, rows)
        && let Some(()) = line.gap()
        && let Some(column) = index(&mut line, columns)
        && let Some(value) = value(&mut line)
        && let Some(length) = line.finish()
    {
        (text, count) = (&text[length..], count + 1);
        each(row, column, value).map_err(|cause| cause.at(lines.number() + count))?;
    }
    lines.skip(count, lines.unread().len() - text.len());
    Ok(count)
}

/// An index in `1..=size`, made zero-based.
#[inline(always)]
fn index(line: &mut Plain, size: u32) -> Option<u32> {
    let index = line.unsigned()?.wrapping_sub(1);
    (index < size.into()).then_some(index as u32)
}

#[inline(always)]
fn real(line: &mut Plain) -> Option<f64> {
    line.gap()?;
    line.real()
}

#[inline(always)]
fn integer(line: &mut Plain) -> Option<f64> {
    real(line).filter(|&value| value == value as i64 as f64)
}
