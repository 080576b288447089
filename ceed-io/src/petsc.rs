//! Reads PETSc's binary format.
//!
//! A file is a sequence of big-endian objects, whose integers all have 4 or all have 8 bytes:
//!
//! ```text
//! sparse Mat  1211216 rows columns entries  row_lengths[rows] columns[entries] values[entries]
//! dense Mat   1211216 rows columns -1       values[rows][columns]
//! Vec         1211214 length                values[length]
//! IS          1211218 length                indices[length]
//! ```
//!
//! Nothing records the type of the values. They are read as doubles, and accepted only if the
//! next object, or the end of the file, comes where doubles would put it.

use std::io::Read;
use std::iter::repeat_n;
use std::ops::RangeInclusive;

use bytemuck::Zeroable;

use crate::error::{Fault, invalid};
use crate::input::Input;
use crate::matrix_file::dimension;
use crate::{Cause, Format, MatrixFile, memory};

const VEC: i64 = 1_211_214;
const MAT: i64 = 1_211_216;
const INDEX_SET: i64 = 1_211_218;
/// The class ids of these and of PETSc's other objects, such as bags and meshes.
const CLASS_IDS: RangeInclusive<i64> = 1_211_211..=1_211_230;
/// The entry count that marks a dense Mat.
const DENSE: i64 = -1;
/// The most bytes read at a time: a multiple of every item's width.
const CHUNK_BYTES: u64 = 1 << 16;

/// Reads the first Mat, and the first Vec after it.
pub(crate) fn read_matrix(input: Input, index_bytes: usize) -> Result<MatrixFile, Fault> {
    let mut reader = Reader::new(input, index_bytes)?;
    reader.require(MAT, "Mat")?;
    let mut matrix = reader.matrix()?;
    if reader.skip_to(VEC)? {
        matrix.rhs = Some(reader.vector()?);
    }
    reader.input.verify()?;
    Ok(matrix)
}

/// Reads the first Vec.
pub(crate) fn read_vector(input: Input, index_bytes: usize) -> Result<Vec<f64>, Fault> {
    let mut reader = Reader::new(input, index_bytes)?;
    reader.require(VEC, "Vec")?;
    let vector = reader.vector()?;
    reader.input.verify()?;
    Ok(vector)
}

/// Whether the first `width` bytes are the class id of a PETSc object.
pub(crate) fn starts_with_class_id(bytes: &[u8], width: usize) -> bool {
    bytes.get(..width).is_some_and(|id| CLASS_IDS.contains(&integer(id)))
}

/// Decodes a signed big-endian integer of 1 to 8 bytes.
fn integer(bytes: &[u8]) -> i64 {
    let unused = 64 - 8 * bytes.len();
    let bits = bytes.iter().fold(0, |bits, &b| bits << 8 | i64::from(b));
    bits << unused >> unused
}

/// A position in a file, just past the class id of an object.
struct Reader {
    input: Input,
    index_bytes: usize,
    /// The class id just read; `None` at the end of the file.
    class: Option<i64>,
    /// The bytes read so far.
    offset: u64,
    chunk: Vec<u8>,
}

impl Reader {
    fn new(input: Input, index_bytes: usize) -> Result<Self, Cause> {
        let mut reader = Self { input, index_bytes, class: None, offset: 0, chunk: Vec::new() };
        reader.next_object()?;
        Ok(reader)
    }

    /// Advances to the next object of a class that must be there.
    fn require(&mut self, class: i64, name: &str) -> Result<(), Cause> {
        if self.skip_to(class)? {
            return Ok(());
        }
        Err(Cause::Unsupported(match self.class {
            None => format!("the PETSc binary file holds no {name}"),
            Some(id) => format!("found a PETSc object of unknown class {id} before any {name}"),
        }))
    }

    /// Advances to the next object of a class; false if the end or an unknown object comes first.
    fn skip_to(&mut self, class: i64) -> Result<bool, Cause> {
        loop {
            match self.class {
                Some(found) if found == class => return Ok(true),
                Some(MAT) => drop(self.matrix()?),
                Some(VEC) => drop(self.vector()?),
                Some(INDEX_SET) => {
                    let length = self.size("indices")?;
                    self.items(length.into(), self.index_bytes, "indices", |_| Ok(()))?;
                    if !self.next_object()? {
                        return Err(invalid!("no PETSc object follows an index set"));
                    }
                }
                _ => return Ok(false),
            }
        }
    }

    fn vector(&mut self) -> Result<Vec<f64>, Cause> {
        let length = self.size("vector entries")?;
        self.values(length.into())
    }

    fn matrix(&mut self) -> Result<MatrixFile, Cause> {
        let rows = self.size("rows")?;
        let columns = self.size("columns")?;
        let entries = self.header_integer()?;
        let (mut row_indices, mut column_indices, values);
        if entries == DENSE {
            values = self.values(u64::from(rows) * u64::from(columns))?;
            row_indices = memory::with_capacity(values.len())?;
            column_indices = memory::with_capacity(values.len())?;
            row_indices.extend((0..values.len()).map(|k| (k / columns as usize) as u32));
            column_indices.extend((0..columns).cycle().take(values.len()));
        } else {
            let lengths = self.indices(rows.into(), u32::MAX, "row lengths")?;
            let total: u64 = lengths.iter().copied().map(u64::from).sum();
            if u64::try_from(entries) != Ok(total) {
                return Err(invalid!(
                    "the header gives {entries} entries, but the row lengths add up to {total}"
                ));
            }
            column_indices = self.indices(total, columns, "column indices")?;
            values = self.values(total)?;
            row_indices = memory::expecting(total);
            for (row, length) in (0..rows).zip(lengths) {
                memory::extend(&mut row_indices, repeat_n(row, length as usize), total)?;
            }
        }
        Ok(MatrixFile {
            rows: rows as usize,
            columns: columns as usize,
            block_size: 1,
            row_indices,
            column_indices,
            values,
            rhs: None,
            format: Format::Petsc { index_bits: 8 * self.index_bytes as u32 },
        })
    }

    /// Reads `count` integers in `0..end`.
    fn indices(&mut self, count: u64, end: u32, what: &str) -> Result<Vec<u32>, Cause> {
        let (start, width, mut indices) =
            (self.offset, self.index_bytes, self.expecting(count, self.index_bytes));
        let is_valid = |index: i64| (0..i64::from(end)).contains(&index);
        self.items(count, width, what, |bytes| {
            let (before, mut all_valid) = (indices.len(), true);
            let mut checked = |index: i64| {
                all_valid &= is_valid(index);
                index as u32
            };
            if width == 4 {
                let narrow =
                    bytes.as_chunks().0.iter().map(|&index| checked(i32::from_be_bytes(index).into()));
                memory::extend(&mut indices, narrow, count)?;
            } else {
                let wide = bytes.as_chunks().0.iter().map(|&index| checked(i64::from_be_bytes(index)));
                memory::extend(&mut indices, wide, count)?;
            }
            if all_valid {
                return Ok(());
            }
            let valid = bytes.chunks(width).take_while(|index| is_valid(integer(index))).count();
            let (index, offset) =
                (integer(&bytes[valid * width..][..width]), start + ((before + valid) * width) as u64);
            Err(invalid!("found {index} at byte {offset}, but {what} must be at least 0 and below {end}"))
        })?;
        Ok(indices)
    }

    /// An empty array with room for `count` items of `width` bytes, if the file is known to be that long.
    fn expecting<T: Zeroable>(&self, count: u64, width: usize) -> Vec<T> {
        memory::expecting(count.min(self.input.known_bytes / width as u64))
    }

    /// Reads the `count` doubles that end an object, and the next class id.
    fn values(&mut self, count: u64) -> Result<Vec<f64>, Cause> {
        let start = self.offset;
        let mut values = self.expecting(count, 8);
        let outcome = self.items(count, 8, "values", |bytes| {
            memory::extend(
                &mut values,
                bytes.as_chunks().0.iter().map(|&value| f64::from_be_bytes(value)),
                count,
            )
        });
        // Single-precision values end halfway, at another object or at the end of the file.
        let halfway = count.saturating_mul(4);
        let from_halfway: Vec<u8> = values
            .iter()
            .skip((halfway / 8) as usize)
            .flat_map(|value| value.to_be_bytes())
            .skip((halfway % 8) as usize)
            .take(self.index_bytes)
            .collect();
        if starts_with_class_id(&from_halfway, self.index_bytes)
            || matches!(outcome, Err(Cause::Invalid(_))) && self.offset - start == halfway
        {
            return Err(Cause::Unsupported(format!(
                "the {count} values at byte {start} take 4 bytes each, as in single precision; \
                 only real double precision is supported"
            )));
        }
        outcome?;
        let end = self.offset;
        if !self.next_object()? {
            return Err(self.explain_excess(start, end));
        }
        Ok(values)
    }

    /// Says why no object follows the doubles in `start..end`.
    fn explain_excess(&mut self, start: u64, end: u64) -> Cause {
        // Values of 16 bytes would end as far again.
        let rest = (2 * end - start).checked_sub(self.offset);
        let wide = rest.is_some_and(|rest| self.items(rest, 1, "bytes", |_| Ok(())).is_ok())
            && matches!(self.next_object(), Ok(true));
        if wide {
            Cause::Unsupported(format!(
                "the values at byte {start} take 16 bytes each, so they are complex (or in \
                 quadruple precision); only real double precision is supported"
            ))
        } else {
            invalid!(
                "expected a PETSc object or the end of the file at byte {end}; the file is \
                 damaged, or its values are not in real double precision"
            )
        }
    }

    /// Reads a class id; false if there are other bytes in its place.
    fn next_object(&mut self) -> Result<bool, Cause> {
        self.fill(self.index_bytes as u64)?;
        self.class = starts_with_class_id(&self.chunk, self.index_bytes).then(|| integer(&self.chunk));
        Ok(self.class.is_some() || self.chunk.is_empty())
    }

    /// Reads a header's number of `what`.
    fn size(&mut self, what: &str) -> Result<u32, Cause> {
        let size = self.header_integer()?;
        let size = u64::try_from(size).map_err(|_| invalid!("the header gives {size} {what}"))?;
        dimension(size, what)
    }

    fn header_integer(&mut self) -> Result<i64, Cause> {
        self.fill(self.index_bytes as u64)?;
        if self.chunk.len() < self.index_bytes {
            return Err(invalid!("the file ends at byte {}, inside a header", self.offset));
        }
        Ok(integer(&self.chunk))
    }

    /// Hands `count` items of `width` bytes to `each`, many at a time.
    fn items(
        &mut self,
        count: u64,
        width: usize,
        what: &str,
        mut each: impl FnMut(&[u8]) -> Result<(), Cause>,
    ) -> Result<(), Cause> {
        let mut done = 0;
        while done < count {
            let wanted = (count - done).saturating_mul(width as u64).min(CHUNK_BYTES);
            self.fill(wanted)?;
            each(&self.chunk[..self.chunk.len() / width * width])?;
            done += (self.chunk.len() / width) as u64;
            if (self.chunk.len() as u64) < wanted {
                return Err(invalid!(
                    "the file ends at byte {}, after {done} of {count} {what}",
                    self.offset
                ));
            }
        }
        Ok(())
    }

    /// Replaces the chunk with the next `bytes` bytes, or as many as are left.
    fn fill(&mut self, bytes: u64) -> Result<(), Cause> {
        self.chunk.clear();
        let mut next = self.input.by_ref().take(bytes);
        self.offset += next.read_to_end(&mut self.chunk).map_err(Cause::Io)? as u64;
        Ok(())
    }
}
