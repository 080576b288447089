//! What an incomplete factorisation needs to know of a pattern.

use std::alloc::{Layout, handle_alloc_error};
use std::ops::Range;
use std::sync::OnceLock;

use crate::assembly::group;
use crate::backend::memory;
use crate::{BlockPattern, Error, Result};

/// A square pattern that has all its diagonal blocks, with the dependencies between its rows.
pub struct Elimination {
    pattern: BlockPattern,
    /// Found on first use, since a sweep on one thread may never need them.
    levels: OnceLock<Levels>,
}

struct Levels {
    of_rows: Vec<u32>,
    order: Vec<u32>,
}

impl Elimination {
    /// Checks and analyses `pattern`.
    pub fn new(pattern: &BlockPattern) -> Result<Self> {
        pattern.diagonal()?;
        Ok(Self { pattern: pattern.clone(), levels: OnceLock::new() })
    }

    fn find_levels(&self) -> Result<Levels> {
        let (triangles, mut levels) = (self.triangles(), memory::zeros::<u32>(self.pattern.block_rows())?);
        for row in 0..levels.len() {
            let level = triangles.columns[triangles.lower(row)]
                .iter()
                .fold(levels[row], |level, &k| level.max(levels[k as usize] + 1));
            levels[row] = level;
            for &k in &triangles.columns[triangles.upper(row)] {
                levels[k as usize] = levels[k as usize].max(level + 1);
            }
        }
        let count = levels.iter().max().map_or(0, |&last| last as usize + 1);
        Ok(Levels { order: group(levels.iter().copied(), count)?.1, of_rows: levels })
    }

    /// Like a schedule, they abort if memory runs out.
    fn all_levels(&self) -> &Levels {
        let abort = |_| handle_alloc_error(Layout::for_value(self.diagonal()));
        self.levels.get_or_init(|| self.find_levels().unwrap_or_else(abort))
    }

    /// The pattern.
    pub fn pattern(&self) -> &BlockPattern {
        &self.pattern
    }

    /// The stored block on the diagonal of each row.
    #[inline]
    pub fn diagonal(&self) -> &[u32] {
        self.pattern.checked_diagonal()
    }

    /// The rows as plain slices, which a loop that writes can keep in registers.
    #[inline(always)]
    pub fn triangles(&self) -> Triangles<'_> {
        Triangles {
            offsets: self.pattern.row_offsets(),
            diagonal: self.diagonal(),
            columns: self.pattern.columns(),
        }
    }

    /// The stored blocks left of a row's diagonal.
    #[inline]
    pub fn lower(&self, row: usize) -> Range<usize> {
        self.triangles().lower(row)
    }

    /// The stored blocks right of a row's diagonal.
    #[inline]
    pub fn upper(&self, row: usize) -> Range<usize> {
        self.triangles().upper(row)
    }

    /// What eliminating with the stored block `ik` of `row` changes: the stored blocks `(kj, ij)` for each
    /// column j that is right of the diagonal in row k, and that `row` has. It goes through the shorter
    /// of the two rows and searches the other.
    pub fn updates(&self, row: usize, ik: usize) -> impl Iterator<Item = (usize, usize)> {
        let columns = self.pattern.columns();
        let (pivot_row, own) = (self.upper(columns[ik] as usize), ik + 1..self.pattern.row(row).end);
        let swapped = own.len() < pivot_row.len();
        let (short, long) = if swapped { (own, pivot_row) } else { (pivot_row, own) };
        short.filter_map(move |a| {
            let b = long.start + columns[long.clone()].binary_search(&columns[a]).ok()?;
            Some(if swapped { (b, a) } else { (a, b) })
        })
    }

    /// The level of each row. Of two rows that a block couples in either direction, the later has
    /// the higher level.
    pub fn levels(&self) -> &[u32] {
        &self.all_levels().of_rows
    }

    /// The number of levels: the longest chain of dependent rows.
    pub fn level_count(&self) -> usize {
        self.level_order().last().map_or(0, |&row| self.levels()[row as usize] as usize + 1)
    }

    /// The rows, sorted by level and then by number.
    pub fn level_order(&self) -> &[u32] {
        &self.all_levels().order
    }

    /// The error for a singular pivot in `row`. Of several, backends report the lowest row.
    pub fn singular(&self, row: usize) -> Error {
        let size = self.pattern.block_size();
        Error::SingularBlock { block: row, rows: row * size..(row + 1) * size }
    }
}

/// A pattern's rows, split at the diagonal.
#[derive(Clone, Copy)]
pub struct Triangles<'a> {
    /// As [`BlockPattern::row_offsets`].
    pub offsets: &'a [u32],
    /// As [`BlockPattern::diagonal`].
    pub diagonal: &'a [u32],
    /// As [`BlockPattern::columns`].
    pub columns: &'a [u32],
}

impl Triangles<'_> {
    /// The stored blocks left of a row's diagonal.
    #[inline(always)]
    pub fn lower(self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.diagonal[row] as usize
    }

    /// The stored blocks right of a row's diagonal.
    #[inline(always)]
    pub fn upper(self, row: usize) -> Range<usize> {
        self.diagonal[row] as usize + 1..self.offsets[row + 1] as usize
    }
}
