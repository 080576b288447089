//! The map from values in a caller's order, with duplicates, to a matrix's stored values.

use crate::backend::memory;
use crate::indices::{check_indices, check_offsets};
use crate::{Error, Result, Scalar};

/// Each stored item is the sum of some given items, in the order in which they were given. An item
/// is `width` consecutive values: one for triplets, a block for unsorted BSR.
#[derive(Debug)]
pub struct Assembly {
    width: usize,
    offsets: Vec<u32>,
    sources: Vec<u32>,
}

impl Assembly {
    /// Given item `k` goes to stored item `targets[k]`, or nowhere if there are only `stored`.
    pub(crate) fn new(width: usize, targets: &[u32], stored: usize) -> Result<Self> {
        let (mut offsets, mut sources) = group(targets.iter().map(|&k| k.min(stored as u32)), stored + 1)?;
        offsets.pop();
        sources.truncate(offsets[stored] as usize);
        Ok(Self { width, offsets, sources })
    }

    /// From arrays that are right already.
    pub(crate) fn from_parts(width: usize, offsets: Vec<u32>, sources: Vec<u32>) -> Self {
        Self { width, offsets, sources }
    }

    /// Checks and copies the arrays that [`offsets`](Self::offsets) describes.
    pub fn from_arrays(width: usize, offsets: &[u32], sources: &[u32]) -> Result<Self> {
        if width == 0 {
            return Err(Error::invalid("assembly", "its items hold no values"));
        }
        let offsets = check_offsets("assembly", offsets, sources.len())?;
        memory::length("the number of values", &[width, sources.len().max(offsets.len() - 1)])?;
        let sources = check_indices("assembly", sources, sources.len(), |k, source| {
            format!("source {k} is {source}, but {} items are given", sources.len())
        })?;
        Ok(Self { width, offsets, sources })
    }

    /// The values in an item.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Stored item `k` sums the given items `sources[offsets[k]..offsets[k + 1]]`.
    pub fn offsets(&self) -> &[u32] {
        &self.offsets
    }

    /// See [`offsets`](Self::offsets).
    pub fn sources(&self) -> &[u32] {
        &self.sources
    }

    /// The given items that a stored one sums.
    #[inline]
    pub fn sources_of(&self, item: usize) -> &[u32] {
        &self.sources[self.offsets[item] as usize..self.offsets[item + 1] as usize]
    }

    /// Sums `given` into `stored`, which holds whole items, from item `first` on.
    pub fn sum<T: Scalar>(&self, given: &[T], first: usize, stored: &mut [T]) {
        if self.width == 1 {
            for (value, item) in stored.iter_mut().zip(first..) {
                *value =
                    self.sources_of(item).iter().fold(T::zero(), |sum, &source| sum + given[source as usize]);
            }
            return;
        }
        for (item, range) in stored.chunks_exact_mut(self.width).zip(self.offsets[first..].windows(2)) {
            let sources = &self.sources[range[0] as usize..range[1] as usize];
            for (k, value) in item.iter_mut().enumerate() {
                *value = sources
                    .iter()
                    .fold(T::zero(), |sum, &source| sum + given[source as usize * self.width + k]);
            }
        }
    }
}

/// A stable counting sort of fewer than 2³² keys, each below `groups`. Returns where each group
/// starts, and the indices of its members.
///
/// # Panics
/// If a key is too large.
pub fn group(keys: impl Iterator<Item = u32> + Clone, groups: usize) -> Result<(Vec<u32>, Vec<u32>)> {
    // Shifted by two while counting, so that placing the members leaves the starts behind.
    let mut offsets: Vec<u32> = memory::zeros(groups + 2)?;
    keys.clone().for_each(|key| offsets[key as usize + 2] += 1);
    (2..offsets.len()).for_each(|k| offsets[k] += offsets[k - 1]);
    let mut members = memory::zeros(offsets[groups + 1] as usize)?;
    for (index, key) in (0..).zip(keys) {
        let next = &mut offsets[key as usize + 1];
        members[*next as usize] = index;
        *next += 1;
    }
    offsets.pop();
    Ok((offsets, members))
}
