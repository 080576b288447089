//! Recognises an edge or a face that several cells share, by its vertices.

use std::iter::repeat_n;

use crate::{Cause, memory};

/// The vertices of a point, edge or face as every cell sees them, padded with [`NONE`].
pub(super) type Key = [u32; 4];

/// No vertex, node or cell has this number.
pub(super) const NONE: u32 = u32::MAX;

/// Orders the `corners` of an entity, given in its lattice order, by their `vertices` alone: the lowest,
/// its neighbours in ascending order, and for a quadrilateral the opposite one.
///
/// Returns the corners and their vertices. The first corners span axes that all cells agree on.
#[inline]
pub(super) fn frame(corners: &[usize], vertices: &[u32]) -> ([usize; 4], Key) {
    let ascending = |a: usize, b: usize| if vertices[a] < vertices[b] { (a, b) } else { (b, a) };
    let frame = match *corners {
        [a, b] => {
            let (a, b) = ascending(a, b);
            [a, b, 0, 0]
        }
        [a, b, c] => {
            let (a, b) = ascending(a, b);
            let (a, c) = ascending(a, c);
            let (b, c) = ascending(b, c);
            [a, b, c, 0]
        }
        [_, _, _, _] => {
            let first = (0..4).min_by_key(|&k| vertices[corners[k]]).unwrap_or(0);
            let (a, b) = ascending(corners[first ^ 1], corners[first ^ 2]);
            [corners[first], a, b, corners[first ^ 3]]
        }
        _ => [corners[0], 0, 0, 0],
    };
    (frame, std::array::from_fn(|k| if k < corners.len() { vertices[frame[k]] } else { NONE }))
}

/// A value for each entity.
///
/// An entity hangs in a list at the one of its vertices that has the fewest cells. So the lists are short
/// even around a pole, and cells that are near in the mesh search memory that is near.
pub(super) struct Entities<'a, T> {
    valences: &'a [u8],
    /// The latest entry of each vertex.
    latest: Vec<usize>,
    entries: Vec<Entry<T>>,
}

struct Entry<T> {
    key: Key,
    /// The entry before it in its list, or one that does not exist.
    earlier: usize,
    value: T,
}

impl<'a, T> Entities<'a, T> {
    /// An empty table, for vertices with these numbers of cells.
    pub(super) fn new(valences: &'a [u8]) -> Self {
        Self { valences, latest: vec![usize::MAX; valences.len()], entries: Vec::new() }
    }

    /// Likewise, with room for `count` entities.
    pub(super) fn with_room(valences: &'a [u8], count: usize) -> Result<Self, Cause> {
        let latest = memory::collect(repeat_n(usize::MAX, valences.len()))?;
        Ok(Self { valences, latest, entries: memory::with_capacity(count)? })
    }

    /// Makes room for `more` entities.
    #[inline]
    pub(super) fn reserve(&mut self, more: usize) -> Result<(), Cause> {
        memory::make_room(&mut self.entries, more)
    }

    #[inline]
    pub(super) fn get_mut(&mut self, key: Key) -> Option<&mut T> {
        let at = self.search(self.list(key), key)?;
        Some(&mut self.entries[at].value)
    }

    #[inline]
    pub(super) fn get_or_insert(&mut self, key: Key, new: impl FnOnce() -> T) -> &mut T {
        let list = self.list(key);
        let at = self.search(list, key).unwrap_or_else(|| {
            let earlier = std::mem::replace(&mut self.latest[list], self.entries.len());
            self.entries.push(Entry { key, earlier, value: new() });
            self.latest[list]
        });
        &mut self.entries[at].value
    }

    /// The values in the order of their insertion.
    pub(super) fn into_values(self) -> impl Iterator<Item = T> {
        self.entries.into_iter().map(|entry| entry.value)
    }

    #[inline]
    fn list(&self, key: Key) -> usize {
        let vertices = key.into_iter().take_while(|&vertex| vertex != NONE);
        vertices.min_by_key(|&vertex| self.valences[vertex as usize]).unwrap_or(0) as usize
    }

    #[inline]
    fn search(&self, list: usize, key: Key) -> Option<usize> {
        let mut at = self.latest[list];
        loop {
            let entry = self.entries.get(at)?;
            if entry.key == key {
                return Some(at);
            }
            at = entry.earlier;
        }
    }
}
