//! The scalar stand-in for a matrix that aggregation works on, and its contraction.

use std::borrow::Cow;
use std::iter::repeat_n;
use std::ops::Range;

use crate::assembly::group;
use crate::backend::memory;
use crate::{BlockPattern, Result, Scalar};

/// The aggregate of a node that is left to the smoother.
pub const NONE: u32 = u32::MAX;

/// A matrix with one number for each block: its energy in the near-null space. The sign is such that
/// the diagonal is positive, and the entries between nodes that move together are negative.
pub struct Graph<'a> {
    pub offsets: Cow<'a, [u32]>,
    pub columns: Cow<'a, [u32]>,
    pub entries: Cow<'a, [f64]>,
    pub diagonal: Vec<f64>,
}

/// The aggregate of each node, or [`NONE`].
pub struct Partition {
    pub aggregates: Vec<u32>,
    pub count: usize,
}

/// Σ uᵢᵀ Aᵢⱼ uⱼ over the modes u, for each block.
fn energies<T: Scalar>(pattern: &BlockPattern, values: &[T], modes: Option<&[f64]>) -> Result<Vec<f64>> {
    let (size, mut energies) = (pattern.block_size(), memory::zeros(pattern.block_count())?);
    let k = modes.map_or(0, |modes| modes.len() / pattern.shape().0.max(1));
    for (i, ij) in (0..pattern.block_rows()).flat_map(|i| pattern.row(i).map(move |ij| (i, ij))) {
        let (j, block) = (pattern.columns()[ij] as usize, &values[ij * size * size..][..size * size]);
        energies[ij] = match modes {
            None => block.iter().step_by(size + 1).map(|a| a.widen()).sum(),
            Some(modes) => {
                let at = |node: usize, unknown: usize| &modes[(node * size + unknown) * k..][..k];
                let weight = |m| at(i, m / size).iter().zip(at(j, m % size)).map(|(u, v)| u * v);
                block.iter().enumerate().map(|(m, a)| a.widen() * weight(m).sum::<f64>()).sum()
            }
        };
    }
    Ok(energies)
}

impl<'a> Graph<'a> {
    /// `modes` has the shape `[rows][k]`. Without it, each unknown of a node is a mode.
    pub fn new<T: Scalar>(pattern: &'a BlockPattern, values: &'a [T], modes: Option<&[f64]>) -> Result<Self> {
        let is_own_graph = size_of::<T>() == size_of::<f64>() && pattern.block_size() == 1 && modes.is_none();
        let mut entries: Cow<'a, [f64]> = match is_own_graph {
            true => bytemuck::cast_slice(values).into(),
            false => energies(pattern, values, modes)?.into(),
        };
        let mut diagonal = memory::collect(pattern.diagonal()?.iter().map(|&k| entries[k as usize]))?;
        if 2 * diagonal.iter().filter(|&&d| d < 0.0).count() > diagonal.len() {
            if let Cow::Borrowed(given) = entries {
                entries = memory::copy(given)?.into();
            }
            entries.to_mut().iter_mut().chain(&mut diagonal).for_each(|entry| *entry = -*entry);
        }
        Ok(Self {
            offsets: pattern.row_offsets().into(),
            columns: pattern.columns().into(),
            entries,
            diagonal,
        })
    }

    pub fn nodes(&self) -> usize {
        self.diagonal.len()
    }

    #[inline]
    fn range(&self, node: usize) -> Range<usize> {
        self.offsets[node] as usize..self.offsets[node + 1] as usize
    }

    /// Each column of a node's row with its entry, the diagonal included.
    #[inline(always)]
    pub fn row(&self, node: usize) -> impl Iterator<Item = (usize, f64)> {
        let range = self.range(node);
        self.columns[range.clone()].iter().zip(&self.entries[range]).map(|(&j, &entry)| (j as usize, entry))
    }

    /// Sums the rows and the columns of each aggregate. The result's columns are in no order.
    pub fn contract(&self, partition: &Partition) -> Result<Graph<'static>> {
        let Partition { ref aggregates, count } = *partition;
        let (starts, members) = group(aggregates.iter().map(|&a| a.min(count as u32)), count + 1)?;
        let mut offsets: Vec<u32> = memory::zeros(count + 1)?;
        let mut diagonal: Vec<f64> = memory::zeros(count)?;
        // Place 0 stays empty, and means "not yet put".
        let room = (self.offsets[self.nodes()] as f64 * 1.3 * count as f64 / self.nodes() as f64) as usize;
        let (mut columns, mut entries) = (memory::zeros::<u32>(room + 1)?, memory::zeros::<f64>(room + 1)?);
        // Where each column was last put. It is in the current row if that is not before the row's start.
        let mut places: Vec<u32> = memory::zeros(count)?;
        let (mut end, mut gathered) = (1, Vec::new());
        for (aggregate, own) in starts.windows(2).take(count).enumerate() {
            // Gathering first lets the loads overlap, which the stores below would hold up.
            gathered.clear();
            for &node in &members[own[0] as usize..own[1] as usize] {
                memory::extend(
                    &mut gathered,
                    self.row(node as usize).map(|(j, entry)| (aggregates[j], entry)),
                )?;
            }
            let (start, needed) = (end, end as usize + gathered.len());
            if needed > columns.len() {
                let more = needed + needed / 4 - columns.len();
                memory::extend(&mut columns, repeat_n(0, more))?;
                memory::extend(&mut entries, repeat_n(0.0, more))?;
            }
            let mut inside = 0.0;
            for &(column, entry) in &gathered {
                let Some(place) = places.get_mut(column as usize) else { continue };
                if column as usize == aggregate {
                    inside += entry;
                } else if *place < start {
                    (*place, columns[end as usize], entries[end as usize]) = (end, column, entry);
                    end += 1;
                } else {
                    entries[*place as usize] += entry;
                }
            }
            (columns[end as usize], entries[end as usize]) = (aggregate as u32, inside);
            end += 1;
            diagonal[aggregate] = inside;
            offsets[aggregate] = start;
        }
        offsets[count] = end;
        Ok(Graph { offsets: offsets.into(), columns: columns.into(), entries: entries.into(), diagonal })
    }

    /// Sorts each row, and returns the pattern that has blocks of `block_size` in those places.
    pub fn sort(&mut self, block_size: usize) -> Result<BlockPattern> {
        let mut row = Vec::new();
        for node in 0..self.nodes() {
            row.clear();
            memory::extend(&mut row, self.row(node))?;
            row.sort_unstable_by_key(|&(column, _)| column);
            for (k, &(column, entry)) in self.range(node).zip(&row) {
                (self.columns.to_mut()[k], self.entries.to_mut()[k]) = (column as u32, entry);
            }
        }
        let (first, end) = (self.offsets[0], self.offsets[self.nodes()]);
        let offsets = memory::collect(self.offsets.iter().map(|offset| offset - first))?;
        BlockPattern::new(block_size, &offsets, &self.columns[first as usize..end as usize])
    }
}
