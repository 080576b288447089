//! A x = b on the host, checked and in the form that a backend takes.

use std::collections::HashSet;
use std::path::PathBuf;

use ceed::{BlockPattern, Error, PreconditionerKind};

use crate::arguments::Solve;
use crate::failure::Failure;
use crate::source::{Positions, Source, scalar_positions};

/// Diagonal blocks are refused if they would take more values than this, and more than
/// [`MAX_PADDING`] for each entry.
const HARMLESS_VALUES: usize = 1 << 24;
const MAX_PADDING: usize = 100;

/// A square system in sorted BSR, so that the backend holds its values once.
pub struct System {
    pub pattern: BlockPattern,
    pub values: Vec<f64>,
    pub rhs: Vec<f64>,
    /// The sizes that `--block-sizes` gave.
    pub block_sizes: Option<Vec<usize>>,
    /// What `--coordinates` gave.
    pub coordinates: Option<Vec<f64>>,
}

impl System {
    /// Joins the matrix with the other inputs that `options` names.
    pub fn new(source: Source, options: &Solve) -> Result<Self, Failure> {
        let Source { shape: shape @ (size, width), block_size, .. } = source;
        if size != width {
            return Err(Error::NotSquare { rows: size, columns: width }.into());
        }
        let read = |what: &str, path: &PathBuf| match ceed::io::read_vector(path)? {
            values if values.len() == size => Ok(values),
            values => Err(Failure::input(format!(
                "{}: {what} has {} rows, but the matrix has {size}",
                path.display(),
                values.len()
            ))),
        };
        let rhs =
            options.rhs.as_ref().map(|path| read("the right-hand side", path)).transpose()?.or(source.rhs);
        let coordinates =
            options.coordinates.as_ref().map(|path| read("the list of coordinates", path)).transpose()?;
        if coordinates.is_some() && !(2..=3).contains(&block_size) {
            let message = format!(
                "coordinates need a block of 2 or 3 displacements for each node, not of {block_size}"
            );
            return Err(Failure::input(message).hint("give --block-size 2 or 3"));
        }
        let block_sizes =
            options.block_sizes.as_ref().map(|path| ceed::io::read_block_sizes(path, size)).transpose()?;

        let (pattern, values) = match source.positions {
            Positions::Blocks(pattern) => (pattern, source.values),
            Positions::Triplets { rows, columns } => {
                check_proportions(size, block_size, &rows)?;
                let in_blocks = |size| {
                    BlockPattern::from_triplets(shape, size, &rows, &columns)?.assemble(&source.values)
                };
                let (pattern, values) = in_blocks(block_size)?;
                let is_free = options.pc == PreconditionerKind::Ilu0 && options.input.block_size.is_none();
                match is_free.then(|| pattern.ilu_block_size(&values)).transpose()? {
                    Some(size) if size != block_size => in_blocks(size)?,
                    _ => (pattern, values),
                }
            }
        };
        let rhs = rhs.unwrap_or_else(|| {
            let mut sums = vec![0.0; size];
            scalar_positions(&pattern).zip(&values).for_each(|((row, _), a)| sums[row] += a);
            sums
        });
        Ok(Self { pattern, values, rhs, block_sizes, coordinates })
    }

    /// Where the first NaN or infinity is, in words.
    pub fn first_non_finite(&self) -> Option<String> {
        let mut entries = scalar_positions(&self.pattern).zip(&self.values);
        if let Some(((row, column), a)) = entries.find(|(_, a)| !a.is_finite()) {
            return Some(format!("the matrix has {a} in row {row}, column {column}, counting from 0"));
        }
        let (row, b) = self.rhs.iter().enumerate().find(|(_, b)| !b.is_finite())?;
        Some(format!("the right-hand side has {b} in row {row}, counting from 0"))
    }
}

/// Stops a few entries from claiming the memory of a huge shape or block size. `rows` has the row
/// of each entry.
fn check_proportions(size: usize, block_size: usize, rows: &[u32]) -> Result<(), Failure> {
    if size > rows.len() {
        let occupied: HashSet<u32> = rows.iter().copied().collect();
        let row = (0..).find(|row| !occupied.contains(row)).unwrap_or_default();
        let message = format!("the matrix is singular: row {row}, counting from 0, is empty");
        return Err(Failure::singular(message)
            .hint(format!("it has {size} rows, but its entries number {}", rows.len())));
    }
    if size.saturating_mul(block_size) > HARMLESS_VALUES.max(MAX_PADDING * rows.len()) {
        let message = format!("blocks of size {block_size} would be more than 99% zeros");
        return Err(Failure::input(message).hint("give a smaller --block-size"));
    }
    Ok(())
}
