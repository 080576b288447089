//! The wells of one Newton step, checked and collected on the host.

use std::ops::Range;

use crate::backend::memory;
use crate::indices::{check_indices, check_offsets};
use crate::{Error, Index, Result, Scalar};

/// A well's B or C: one row-major `well_dim × cell_dim` block for each perforation.
#[derive(Clone, Copy, Debug)]
pub struct Perforations<'a, T, I> {
    segment_offsets: Option<&'a [I]>,
    cells: &'a [I],
    values: &'a [T],
}

impl<'a, T, I> Perforations<'a, T, I> {
    /// Those of a well with one block row. Cells may repeat.
    pub fn new(cells: &'a [I], values: &'a [T]) -> Self {
        Self { segment_offsets: None, cells, values }
    }

    /// Those of a multisegment well, as BSR: segment `s` has the perforations from
    /// `segment_offsets[s]` up to `segment_offsets[s + 1]`.
    pub fn by_segment(segment_offsets: &'a [I], cells: &'a [I], values: &'a [T]) -> Self {
        Self { segment_offsets: Some(segment_offsets), cells, values }
    }
}

/// A well's D, with `well_dim` rows for each segment.
#[derive(Clone, Copy, Debug)]
pub enum WellMatrix<'a, T, I = u32> {
    /// Dense and row-major.
    Dense(&'a [T]),
    /// D⁻¹, dense and row-major.
    Inverse(&'a [T]),
    /// Scalar compressed columns. Indices may be unsorted, and repeats are summed.
    Csc {
        /// Where each column starts, and where the last ends.
        offsets: &'a [I],
        /// The row of each value.
        rows: &'a [I],
        /// The values.
        values: &'a [T],
    },
    /// Scalar compressed rows, likewise.
    Csr {
        /// Where each row starts, and where the last ends.
        offsets: &'a [I],
        /// The column of each value.
        columns: &'a [I],
        /// The values.
        values: &'a [T],
    },
}

/// Wells for [`Ceed::wells`](crate::Ceed::wells) and [`Wells::replace`](super::Wells::replace).
#[derive(Clone, Debug)]
pub struct WellSet<T: Scalar = f64> {
    pub(super) structure: Structure,
    pub(super) b: Vec<T>,
    /// Negated, since the operator subtracts.
    pub(super) minus_c: Vec<T>,
    pub(super) d: Vec<T>,
}

/// All but the values.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Structure {
    pub cells: usize,
    pub cell_dim: usize,
    pub wells: Vec<Well>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Well {
    pub dim: usize,
    /// Its place among all well unknowns.
    pub unknowns: Range<usize>,
    /// The segment and the cell of each block of B.
    pub b: Vec<[u32; 2]>,
    /// The same for C.
    pub c: Vec<[u32; 2]>,
    pub form: Form,
    /// Its place among the set's values of D.
    pub d: Range<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Form {
    Dense,
    Inverse,
    /// The row and the column of each value.
    Sparse(Vec<[u32; 2]>),
}

impl Structure {
    pub fn unknowns(&self) -> usize {
        self.wells.last().map_or(0, |well| well.unknowns.end)
    }
}

impl Well {
    /// The row and the column, within the well, of each value of D.
    pub fn entries(&self) -> impl Iterator<Item = [usize; 2]> {
        (0..self.d.len()).map(|k| match &self.form {
            Form::Sparse(entries) => entries[k].map(|index| index as usize),
            Form::Dense | Form::Inverse => [k / self.unknowns.len(), k % self.unknowns.len()],
        })
    }
}

impl<T: Scalar> WellSet<T> {
    /// No wells yet, for a reservoir of `cells` cells with `cell_dim` unknowns each.
    pub fn new(cells: usize, cell_dim: usize) -> Result<Self> {
        if cell_dim == 0 {
            return Err(Error::invalid("cell dimension", "it is 0, but must be at least 1"));
        }
        memory::stored_index("the number of cell unknowns", cells.saturating_mul(cell_dim))?;
        let structure = Structure { cells, cell_dim, wells: Vec::new() };
        Ok(Self { structure, b: Vec::new(), minus_c: Vec::new(), d: Vec::new() })
    }

    /// Removes all wells.
    pub fn clear(&mut self) {
        self.structure.wells.clear();
        [&mut self.b, &mut self.minus_c, &mut self.d].into_iter().for_each(Vec::clear);
    }

    /// The number of wells.
    pub fn len(&self) -> usize {
        self.structure.wells.len()
    }

    /// Whether there are no wells.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of well unknowns.
    pub fn unknowns(&self) -> usize {
        self.structure.unknowns()
    }

    /// The reservoir's cells, and the unknowns of each.
    pub fn cells(&self) -> (usize, usize) {
        (self.structure.cells, self.structure.cell_dim)
    }

    /// Where each well is in a vector of all well unknowns.
    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.structure.wells.iter().map(|well| well.unknowns.clone())
    }

    /// The values of each well's D, as they were given.
    pub fn d_values(&self) -> impl Iterator<Item = &[T]> {
        self.structure.wells.iter().map(|well| &self.d[well.d.clone()])
    }

    /// The same wells in a reservoir of `cells` cells, among which `place(well, cell)` finds each perforated one.
    pub fn renumbered(&self, cells: usize, place: impl Fn(usize, usize) -> Result<usize>) -> Result<Self> {
        let mut set = self.clone();
        set.structure.cells = Self::new(cells, self.structure.cell_dim)?.structure.cells;
        for (number, well) in set.structure.wells.iter_mut().enumerate() {
            for [_, cell] in well.b.iter_mut().chain(&mut well.c) {
                *cell = match place(number, *cell as usize)? {
                    new if new < cells => new as u32,
                    new => return Err(Error::invalid("well", format!("cell {new} is not in 0..{cells}"))),
                };
            }
        }
        Ok(set)
    }

    /// Adds a well with `well_dim` unknowns in each of the segments that `b` has, and returns where
    /// they are in a vector of all well unknowns. After an error the set is unchanged.
    pub fn add<I: Index>(
        &mut self,
        well_dim: usize,
        b: Perforations<'_, T, I>,
        c: Perforations<'_, T, I>,
        d: WellMatrix<'_, T, I>,
    ) -> Result<Range<usize>> {
        let name = |error| match error {
            Error::Invalid { what, cause } => {
                Error::invalid("well", format!("{what} of well {}: {cause}", self.len()))
            }
            other => other,
        };
        let (well, d) = self.check(well_dim, b, c, d).map_err(name)?;
        let unknowns = well.unknowns.clone();
        memory::reserve(&mut self.b, b.values.len())?;
        memory::reserve(&mut self.minus_c, c.values.len())?;
        memory::reserve(&mut self.d, d.len())?;
        memory::push(&mut self.structure.wells, well)?;
        self.b.extend_from_slice(b.values);
        self.minus_c.extend(c.values.iter().map(|&value| -value));
        self.d.extend_from_slice(d);
        Ok(unknowns)
    }

    fn check<'a, I: Index>(
        &self,
        dim: usize,
        b: Perforations<'_, T, I>,
        c: Perforations<'_, T, I>,
        d: WellMatrix<'a, T, I>,
    ) -> Result<(Well, &'a [T])> {
        let segments = b.segment_offsets.map_or(1, |offsets| offsets.len().saturating_sub(1));
        let size = dim.saturating_mul(segments);
        if size == 0 {
            return Err(Error::invalid("the size", format!("it has {segments} segments of {dim} unknowns")));
        }
        let end = memory::stored_index("the number of well unknowns", self.unknowns().saturating_add(size))?;
        let (b, c) = (
            self.check_perforations("B", dim, segments, b)?,
            self.check_perforations("C", dim, segments, c)?,
        );
        let sparse = |offsets, indices| compressed("D", offsets, size, indices, size, "index");
        let (form, values) = match d {
            WellMatrix::Dense(values) => (Form::Dense, values),
            WellMatrix::Inverse(values) => (Form::Inverse, values),
            WellMatrix::Csr { offsets, columns, values } => (Form::Sparse(sparse(offsets, columns)?), values),
            WellMatrix::Csc { offsets, rows, values } => (
                Form::Sparse(sparse(offsets, rows)?.into_iter().map(|[column, row]| [row, column]).collect()),
                values,
            ),
        };
        check_values(
            "D",
            values.len(),
            if let Form::Sparse(entries) = &form { entries.len() } else { size * size },
        )?;
        let (unknowns, d) = (self.unknowns()..end as usize, self.d.len()..self.d.len() + values.len());
        Ok((Well { dim, unknowns, b, c, form, d }, values))
    }

    fn check_perforations<I: Index>(
        &self,
        what: &'static str,
        dim: usize,
        segments: usize,
        given: Perforations<'_, T, I>,
    ) -> Result<Vec<[u32; 2]>> {
        let Structure { cells, cell_dim, .. } = self.structure;
        check_values(
            what,
            given.values.len(),
            given.cells.len().saturating_mul(dim).saturating_mul(cell_dim),
        )?;
        match given.segment_offsets {
            Some(offsets) => compressed(what, offsets, segments, given.cells, cells, "cell"),
            None => compressed(what, &[0, given.cells.len()], segments, given.cells, cells, "cell"),
        }
    }
}

fn check_values(what: &'static str, found: usize, expected: usize) -> Result<()> {
    if found == expected {
        Ok(())
    } else {
        Err(Error::invalid(what, format!("it has {found} values, expected {expected}")))
    }
}

/// The line and the index of each entry of a compressed structure with `lines` lines and indices
/// below `end`.
fn compressed(
    what: &'static str,
    offsets: &[impl Index],
    lines: usize,
    indices: &[impl Index],
    end: usize,
    noun: &str,
) -> Result<Vec<[u32; 2]>> {
    if offsets.len() != lines + 1 {
        return Err(Error::invalid(
            what,
            format!("it has {} offsets, expected {}", offsets.len(), lines + 1),
        ));
    }
    let offsets = check_offsets(what, offsets, indices.len())?;
    let indices = check_indices(what, indices, end, |k, index| {
        format!("entry {k} has {noun} {index}, which is not in 0..{end}")
    })?;
    let line = |(line, run): (u32, &[u32])| (run[0]..run[1]).map(move |k| (line, k));
    memory::collect((0..).zip(offsets.windows(2)).flat_map(line).map(|(line, k)| [line, indices[k as usize]]))
}
