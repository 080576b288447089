//! Sorts a matrix's entries into rows of blocks, and keeps the map with which later values follow them.

use crate::Result;
use crate::assembly::Assembly;
use crate::backend::memory;
use crate::pattern::count_below;

/// The items that the caller gives, by block row. Those of a row are in the order in which they were given.
pub(crate) struct Grouped {
    pub starts: Vec<u32>,
    pub items: Vec<u32>,
}

impl Grouped {
    fn rows(&self) -> impl Iterator<Item = &[u32]> {
        self.starts.windows(2).map(|row| &self.items[row[0] as usize..row[1] as usize])
    }

    /// The row offsets and the ascending columns of the blocks that the items are in.
    pub fn blocks(&self, block_column: impl Fn(usize) -> u32) -> Result<[Vec<u32>; 2]> {
        let (mut offsets, mut columns, mut distinct) =
            (memory::zeros(self.starts.len())?, Vec::new(), Vec::new());
        for (end, items) in offsets[1..].iter_mut().zip(self.rows()) {
            distinct.clear();
            memory::extend(&mut distinct, items.iter().map(|&item| block_column(item as usize)))?;
            distinct.dedup();
            if !distinct.is_sorted() {
                distinct.sort_unstable();
                distinct.dedup();
            }
            memory::extend(&mut columns, distinct.iter().copied())?;
            *end = columns.len() as u32;
        }
        columns.shrink_to_fit();
        Ok([offsets, columns])
    }

    /// The map into those `blocks`, which each hold `area` items of `width` values. `locate` gives an item's
    /// block column, and its place in the block.
    pub fn into_assembly(
        mut self,
        [offsets, columns]: [&[u32]; 2],
        [area, width]: [usize; 2],
        locate: impl Fn(usize) -> [u32; 2],
    ) -> Result<Assembly> {
        let (mut ends, mut targets) = (memory::zeros::<u32>(columns.len() * area + 1)?, Vec::new());
        for (given, stored) in self.starts.windows(2).zip(offsets.windows(2)) {
            let (first, end) = (stored[0] as usize, stored[1] as usize);
            let (columns, ends) = (&columns[first..end], &mut ends[first * area + 1..end * area + 1]);
            let (items, mut block) = (&self.items[given[0] as usize..given[1] as usize], 0);
            targets.clear();
            memory::extend(&mut targets, items.iter().map(|&item| [0, item]))?;
            for [target, item] in &mut targets {
                let [column, place] = locate(*item as usize);
                // Most items are in the block of the one before, or in the next.
                block += usize::from(columns[block] < column);
                if columns[block] != column {
                    block = count_below(columns, column as usize);
                }
                *target = (block * area) as u32 + place;
                ends[*target as usize] += 1;
            }
            // A counting sort within the row: each end begins at its start, and moves on with each item.
            ends.iter_mut().fold(given[0], |start, end| start + std::mem::replace(end, start));
            for &[target, item] in &targets {
                self.items[ends[target as usize] as usize] = item;
                ends[target as usize] += 1;
            }
        }
        Ok(Assembly::from_parts(width, ends, self.items))
    }
}

/// Division by `divisor`, as a multiplication. It is exact, since the error is below 2⁻³².
pub(crate) fn divider(divisor: u32) -> impl Fn(u32) -> u32 + Copy {
    let reciprocal = u128::from(u64::MAX / u64::from(divisor));
    move |dividend| (((u128::from(dividend) + 1) * reciprocal) >> 64) as u32
}

#[cfg(test)]
mod tests {
    #[test]
    fn division_is_exact_around_each_kind_of_multiple() {
        for divisor in (1..70).chain([65_535, 65_536, u32::MAX - 1, u32::MAX]) {
            for multiple in [0, divisor, u32::MAX / 2 / divisor * divisor, u32::MAX / divisor * divisor] {
                for dividend in [multiple.wrapping_sub(1), multiple, multiple.wrapping_add(1)] {
                    assert_eq!(
                        super::divider(divisor)(dividend),
                        dividend / divisor,
                        "{dividend} / {divisor}"
                    );
                }
            }
        }
    }
}
