//! Builds the transposed map that `transposed.cu` reads, and calls it.

use std::ops::Range;
use std::sync::Arc;

use ceed_core::backend::{Buffer, group, memory};
use ceed_core::{ElemMap, Result, Scalar};

use super::source;
use crate::Gpu;
use crate::jit::Program;
use crate::memory::Array;

const THREADS: usize = 512;

/// The map of the whole restriction, or those of all its blocks; each is a *part*.
pub struct Transposed {
    /// The one that overwrites, and the one that adds.
    kernels: [Program; 2],
    /// The components that a thread block takes together.
    batch: usize,
    /// Whether components share entries, so that they must take turns.
    overlapping: bool,
    /// The first group of each part, and the end of the last.
    parts: Vec<u32>,
    /// The first offset and the step between offsets, where the targets need no list.
    spacing: [u32; 2],
    offsets: Array<u32>,
    groups: Array<[u32; 2]>,
    ends: Array<u16>,
    positions: Array<u32>,
}

/// The same on the host, while it is put together.
#[derive(Default)]
struct Lists {
    parts: Vec<u32>,
    offsets: Vec<u32>,
    groups: Vec<[u32; 2]>,
    ends: Vec<u16>,
    /// How many positions the targets so far have.
    count: u32,
}

impl Lists {
    /// Adds a part from the offset and the number of positions of each of its targets, in groups
    /// of at most so many positions and targets.
    fn add_part(&mut self, targets: impl Iterator<Item = (u32, u32)>, [positions, most_targets]: [usize; 2]) {
        self.parts.push(self.groups.len() as u32);
        let mut used = None;
        for (offset, count) in targets {
            let has_room = self
                .groups
                .last()
                .is_some_and(|group| self.offsets.len() - (group[0] as usize) < most_targets);
            let end = used
                .map(|used: u32| used + count)
                .filter(|&end| has_room && end as usize <= positions)
                .unwrap_or_else(|| {
                    self.groups.push([self.offsets.len() as u32, self.count]);
                    count
                });
            self.offsets.push(offset);
            self.ends.push(end as u16);
            (used, self.count) = (Some(end), self.count + count);
        }
    }
}

impl Transposed {
    /// It is tuned for the sharing that is usual between elements of so many `nodes`.
    pub fn new<T: Scalar>(gpu: &Arc<Gpu>, map: &ElemMap, nodes: usize, by_block: bool) -> Result<Self> {
        let (layout, offsets) = (map.layout(), map.interleave(map.offsets().unwrap_or_default(), 1)?);
        let (width, span) = (layout.width(), layout.width() * map.shape().nodes);
        let overlapping = components_overlap(map)?;
        let batch =
            (1..=3).rfind(|&batch| map.shape().components.is_multiple_of(batch) && !overlapping).unwrap_or(1);
        let threads = THREADS.min(gpu.properties().max_threads);
        // Small elements share most of their nodes, so their groups hold many positions for few targets.
        let (unroll, targets) = match (nodes, batch) {
            (3..=8, 1) => (8, 2),
            (3..=8, _) => (3, 1),
            (9..=27, 1) => (8, 3),
            (9..=27, _) => (3, 1),
            (_, 1) => (4, 4),
            _ => (2, 2),
        };
        let room = [threads * unroll, threads * targets];

        // The copies that fill the last block up add nothing.
        let full = map.shape().elements / width * span;
        let is_real = |&position: &usize| position < full || position % width < map.shape().elements % width;
        let mut lists = Lists::default();
        let end = offsets.iter().max().map_or(0, |&last| last + 1);
        // Counting is quicker than comparing, unless few of the offsets up to the last occur.
        let positions = if by_block || 16 * offsets.len() < end as usize {
            let mut positions: Vec<u32> =
                (0..offsets.len()).filter(is_real).map(|position| position as u32).collect();
            for block in positions.chunks_mut(if by_block { span } else { usize::MAX }) {
                let offset = |position: &u32| offsets[*position as usize];
                block.sort_by_key(offset);
                let targets = block.chunk_by(|a, b| offset(a) == offset(b));
                lists.add_part(targets.map(|run| (offset(&run[0]), run.len() as u32)), room);
            }
            positions
        } else {
            let keys = offsets
                .iter()
                .enumerate()
                .map(|(position, &offset)| if is_real(&position) { offset } else { end });
            let (starts, mut positions) = group(keys, end as usize + 1)?;
            let targets = (0..end).zip(starts.windows(2)).map(|(offset, run)| (offset, run[1] - run[0]));
            lists.add_part(targets.filter(|&(_, count)| count > 0), room);
            positions.truncate(lists.count as usize);
            positions
        };
        lists.parts.push(lists.groups.len() as u32);
        lists.groups.push([lists.offsets.len() as u32, lists.count]);

        let spacing = spacing(&lists.offsets);
        let kernel = |adds: bool| {
            let source = source::<T>("add_transposed", threads, include_str!("transposed.cu"), map)
                .define("ADDS", adds);
            source.define("UNROLL", unroll).define("BATCH", batch).define("TARGETS", targets).request(gpu)
        };
        Ok(Self {
            kernels: [false, true].map(kernel),
            batch,
            overlapping,
            parts: lists.parts,
            spacing: spacing.unwrap_or_default(),
            offsets: Array::copy_of(gpu, if spacing.is_none() { &lists.offsets } else { &[] })?,
            groups: Array::copy_of(gpu, &lists.groups)?,
            ends: Array::copy_of(gpu, &lists.ends)?,
            positions: Array::copy_of(gpu, &positions)?,
        })
    }

    /// Adds one part: the only one, or a block. Unless it `adds`, it overwrites the entries that the part takes,
    /// which is right only if components do not overlap.
    ///
    /// # Safety
    /// This is the map, with its orientation, that it was built for, and `e` holds that part.
    pub unsafe fn add<T: Scalar>(
        &self,
        gpu: &Gpu,
        map: &ElemMap,
        orientation: &Array<i8>,
        part: usize,
        adds: bool,
        [e, l]: [&dyn Buffer<T>; 2],
    ) -> Result<()> {
        let Range { start, end } = self.parts[part] as usize..self.parts[part + 1] as usize;
        let together = if self.overlapping { 1 } else { map.shape().components };
        (0..map.shape().components).step_by(together).try_for_each(|first| {
            let batches = together / self.batch;
            let call =
                self.kernels[usize::from(adds)].call((end - start) * batches).count(start).count(end - start);
            let call = call
                .count(first)
                .count(batches)
                .count(map.strides().component)
                .count(part * map.layout().block_len());
            let call =
                call.count(self.spacing[0] as usize).count(self.spacing[1] as usize).array(&self.offsets);
            let call = call.array(&self.groups).array(&self.ends).array(&self.positions).array(orientation);
            // SAFETY: these are the fields of `Arguments`, and the caller vouches for the vectors.
            unsafe { gpu.submit([call.buffer(e).buffer(l)]) }
        })
    }
}

/// The first of the offsets and their step, if they are evenly spaced.
fn spacing(offsets: &[u32]) -> Option<[u32; 2]> {
    let step = offsets.get(..2).map_or(0, |pair| pair[1].wrapping_sub(pair[0]));
    offsets
        .windows(2)
        .all(|pair| pair[1].wrapping_sub(pair[0]) == step)
        .then(|| [offsets.first().copied().unwrap_or(0), step])
}

/// Whether two components take the same entry of the L-vector.
pub fn components_overlap(map: &ElemMap) -> Result<bool> {
    let (offsets, stride) = (map.offsets().unwrap_or_default(), map.strides().component);
    let end = offsets.iter().max().map_or(0, |&last| last as usize + 1);
    if map.shape().components == 1 || stride >= end {
        return Ok(false);
    }
    let mut taken: Vec<bool> = memory::zeros(end)?;
    offsets.iter().for_each(|&offset| taken[offset as usize] = true);
    let meet = |distance: usize| taken.iter().zip(taken.iter().skip(distance)).any(|(&a, &b)| a && b);
    Ok((1..map.shape().components).any(|component| meet(component * stride)))
}
