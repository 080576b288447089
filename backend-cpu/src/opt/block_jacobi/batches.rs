//! Sorts diagonal blocks into batches of one size, and finds their values in a matrix.

use ceed_core::Result;
use ceed_core::backend::DiagonalBlocks;
use ceed_core::backend::memory::Meter;

use crate::array::Array;
use crate::opt::inversion::LARGEST_INTERLEAVED;

/// In [`line_starts`]: the line's values are not side by side.
pub const SCATTERED: usize = usize::MAX;

/// Four blocks of one size, whose inverses are interleaved entry by entry; or one large block. A batch
/// that is not full repeats its last.
#[derive(Clone, Copy)]
pub struct Batch {
    /// Where the inverses start.
    pub start: usize,
    pub size: u32,
    pub first_rows: [u32; 4],
}

impl Batch {
    /// The distance between a block's entries.
    pub fn lanes(&self) -> usize {
        if self.size as usize <= LARGEST_INTERLEAVED { 4 } else { 1 }
    }
}

/// The batches, each as soon as it is full so that vectors are still walked almost in order, and the
/// length of their inverses.
pub fn batches(blocks: &DiagonalBlocks) -> (Vec<Batch>, usize) {
    let (mut batches, mut len) = (Vec::with_capacity(blocks.count() / 4 + LARGEST_INTERLEAVED), 0);
    let mut push = |size: usize, first_rows| {
        let batch = Batch { start: len, size: size as u32, first_rows };
        len += batch.lanes() * size * size;
        batches.push(batch);
    };
    let mut waiting = [([0; 4], 0); LARGEST_INTERLEAVED + 1];
    for rows in (0..blocks.count()).map(|k| blocks.rows(k)) {
        let Some((first_rows, count)) = waiting.get_mut(rows.len()) else {
            push(rows.len(), [rows.start as u32; 4]);
            continue;
        };
        first_rows[*count] = rows.start as u32;
        *count = (*count + 1) % 4;
        if *count == 0 {
            push(rows.len(), *first_rows);
        }
    }
    for (size, (first_rows, count)) in waiting.into_iter().enumerate().filter(|(_, (_, count))| *count > 0) {
        push(size, [0, 1, 2, 3].map(|lane: usize| first_rows[lane.min(count - 1)]));
    }
    (batches, len)
}

/// For each row, where its part of its block starts among the values that a refresh passes.
pub fn line_starts(meter: &Meter, blocks: &DiagonalBlocks) -> Result<Array<usize>> {
    let mut starts = Array::zeros(meter, blocks.row_count())?;
    let all_rows = (0..blocks.count()).map(|k| blocks.rows(k));
    let Some(pattern) = blocks.pattern() else {
        let lines = all_rows.flat_map(|rows| std::iter::repeat_n(rows.len(), rows.len()));
        starts.iter_mut().zip(lines).fold(0, |packed, (start, line)| {
            *start = packed;
            packed + line
        });
        return Ok(starts);
    };
    let (known, b, columns) = (pattern.diagonal().ok(), pattern.block_size(), pattern.columns());
    let diagonal =
        |row: usize| known.map_or_else(|| pattern.find(row, row), |known| Some(known[row] as usize));
    for rows in all_rows {
        let (left, n) = (rows.start, rows.len());
        for (row, start) in rows.clone().zip(&mut starts[rows]) {
            let place = if b == 1 {
                let column = |k: usize| pattern.row(row).contains(&k).then(|| columns[k] as usize);
                let is_whole = |&first: &usize| {
                    [column(first), column(first + n - 1)] == [Some(left), Some(left + n - 1)]
                };
                diagonal(row)
                    .and_then(|k| k.checked_sub(row - left))
                    .filter(|first| n == 1 || is_whole(first))
            } else {
                diagonal(row / b).filter(|_| left % b + n <= b).map(|k| (k * b + row % b) * b + left % b)
            };
            *start = place.unwrap_or(SCATTERED);
        }
    }
    Ok(starts)
}
