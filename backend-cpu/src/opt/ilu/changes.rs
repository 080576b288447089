//! Finds the blocks that elimination changes.

use std::ops::Range;

use ceed_core::Result;
use ceed_core::backend::{Elimination, Triangles, memory};

use crate::opt::simd::prefetch;

/// A pivot row with more blocks is searched, not gone through, by each row that it updates.
pub const LONG_ROW: usize = 255;

/// In place of a mirror.
pub const NO_MIRROR: u8 = u8::MAX;

/// The pattern of R, by the matrix's rows and columns.
pub struct Changes {
    /// For each row, where its `columns` start and end. That is nowhere if only its diagonal changes.
    spans: Vec<[u32; 2]>,
    columns: Vec<u32>,
    /// For each stored block (i, k) left of a diagonal, the place of (k, i) among the blocks right of k's.
    /// A row's first is [`NO_MIRROR`] if any of its blocks lacks a mirror or has a long pivot row, or if more
    /// than its diagonal changes.
    pub mirrors: Vec<u8>,
}

impl Changes {
    /// `None` if over half of the blocks change. It gives up once that holds of the rows so far, by a margin
    /// that keeps the first few from deciding.
    pub fn new(elimination: &Elimination) -> Result<Option<Self>> {
        let (triangles, rows) = (elimination.triangles(), elimination.pattern().block_rows());
        let (all, blocks) = (triangles.columns, triangles.columns.len());
        let (mut spans, mut columns) = (memory::zeros::<[u32; 2]>(rows)?, Vec::new());
        let (mut mirrors, mut off_diagonal) = (memory::zeros::<u8>(blocks)?, 0);
        // For each column, one more than the last row that has it, until that block is found to change.
        let mut unchanged = memory::zeros::<u32>(rows)?;
        for (row, span) in spans.iter_mut().enumerate() {
            let (mark, lower) = (row as u32 + 1, triangles.lower(row));
            let own = lower.start..triangles.upper(row).end;
            prefetch_pivot_rows(triangles, row, own.clone());
            all[own.clone()].iter().for_each(|&j| unchanged[j as usize] = mark);
            let (mut changed, mut mirrored) = (false, true);
            for (ik, &k) in lower.clone().zip(&all[lower.clone()]) {
                let (pivot_row, mut mirror) = (triangles.upper(k as usize), NO_MIRROR);
                if pivot_row.len() > LONG_ROW {
                    for (_, ij) in elimination.updates(row, ik) {
                        (unchanged[all[ij] as usize], changed) = (0, changed || ij != lower.end);
                    }
                } else {
                    for (place, &j) in all[pivot_row].iter().enumerate() {
                        if j as usize == row {
                            mirror = place as u8;
                        } else if unchanged[j as usize] == mark {
                            (unchanged[j as usize], changed) = (0, true);
                        }
                    }
                }
                mirrors[ik] = mirror;
                mirrored &= mirror != NO_MIRROR;
            }
            if changed || !mirrored {
                mirrors[lower.start] = NO_MIRROR;
            }
            if changed {
                let (start, is_changed) =
                    (columns.len(), |&j: &u32| j as usize == row || unchanged[j as usize] == 0);
                memory::extend(&mut columns, all[own.clone()].iter().copied().filter(is_changed))?;
                *span = [start as u32, columns.len() as u32];
                off_diagonal += columns.len() - start - 1;
                if 2 * off_diagonal > (own.end - row + blocks / 64).min(blocks - rows) {
                    return Ok(None);
                }
            }
        }
        Ok(Some(Self { spans, columns, mirrors }))
    }

    /// The ascending columns of a row of R.
    pub fn columns(&self, row: usize) -> impl Iterator<Item = u32> {
        let [start, end] = self.spans[row];
        let listed = self.columns[start as usize..end as usize].iter().copied();
        listed.chain((start == end).then_some(row as u32))
    }
}

/// Asks for the columns of a row.
#[inline(always)]
pub fn prefetch_row(triangles: Triangles<'_>, row: usize) {
    prefetch(triangles.columns.as_ptr().wrapping_add(triangles.diagonal[row] as usize));
}

/// Asks for the pivot rows that are needed soon after a row's `blocks`, if that row reaches far back.
#[inline(always)]
fn prefetch_pivot_rows(triangles: Triangles<'_>, row: usize, blocks: Range<usize>) {
    const FAR: usize = 1 << 14;
    let Triangles { offsets, diagonal, columns } = triangles;
    if columns[blocks.start] as usize + FAR > row || blocks.end + 64 > columns.len() {
        return;
    }
    for block in blocks {
        let later = columns[block + 64] as usize;
        prefetch(diagonal.as_ptr().wrapping_add(later));
        prefetch(offsets.as_ptr().wrapping_add(later + 1));
        prefetch_row(triangles, columns[block + 32] as usize);
    }
}
