//! The host side of `sweep.cu` and `wide_sweep.cu`: fits the sweeps to a pattern and a device.

use std::sync::Arc;

use ceed_core::backend::{Elimination, sample_rows};
use ceed_core::{Result, Scalar};

use super::slices::{Shape, Side, Slice, Slices, Tile};
use super::tiling::Machine;
use crate::host::HostThreads;
use crate::jit::{Program, Source};
use crate::memory::Array;
use crate::{Gpu, Properties};

/// Larger blocks do not fit a lane's registers, and are wide enough to give a warp to each row.
const LARGEST_SLICED: usize = 8;
const WIDE_THREADS: usize = 256;

pub struct Sweep {
    pub kernel: Program,
    pub blocks: usize,
    /// `None` for wide blocks.
    pub sliced: Option<Sliced>,
}

pub struct Sliced {
    pub tiles: Array<Tile>,
    pub slices: Array<Slice>,
    pub slots: Array<u32>,
}

/// Both sweeps, and the storage that they imply. Each pair is forward, then backward.
pub struct Plan {
    /// `DEPTH` in `layout.cu`.
    pub depth: usize,
    pub sweeps: [Sweep; 2],
    /// Each row's turn in the forward sweep, and the sides by turn. They are empty for wide blocks.
    pub turns: Vec<u32>,
    pub sides: [Vec<Side>; 2],
    /// The blocks of storage. Wide blocks are all in the first.
    pub stored_blocks: [usize; 2],
}

impl Plan {
    pub fn new<T: Scalar>(gpu: &Arc<Gpu>, elimination: &Elimination, host: &HostThreads) -> Result<Self> {
        let pattern = elimination.pattern();
        // Sliced storage keeps a bit of each index for itself.
        if pattern.block_size() <= LARGEST_SLICED && i32::try_from(pattern.shape().0).is_ok() {
            Self::sliced::<T>(gpu, elimination, host)
        } else {
            Self::wide::<T>(gpu, elimination)
        }
    }

    fn wide<T: Scalar>(gpu: &Gpu, elimination: &Elimination) -> Result<Self> {
        let pattern = elimination.pattern();
        let sweep = |forward: u8| -> Result<_> {
            let source = Source::new::<T>(
                "wide_sweep",
                WIDE_THREADS,
                &[include_str!("layout.cu"), include_str!("wide_sweep.cu")],
            );
            let kernel = source
                .define("B", pattern.block_size())
                .define("DEPTH", 0)
                .define("FORWARD", forward)
                .request(gpu);
            Ok(Sweep {
                kernel,
                blocks: pattern.shape().0.div_ceil(WIDE_THREADS / gpu.properties().warp),
                sliced: None,
            })
        };
        Ok(Self {
            depth: 0,
            sweeps: [sweep(1)?, sweep(0)?],
            turns: Vec::new(),
            sides: Default::default(),
            stored_blocks: [pattern.block_count(), 0],
        })
    }

    fn sliced<T: Scalar>(gpu: &Arc<Gpu>, elimination: &Elimination, host: &HostThreads) -> Result<Self> {
        let size = elimination.pattern().block_size();
        let shape = shape(elimination, gpu.properties());
        let machine = machine::<T>(size, shape, gpu.properties());
        let schedule = machine.plan(elimination, host)?;
        let positions = schedule.positions();
        let sweep = |forward: bool| -> Result<_> {
            let packed = Slices::new(elimination, (&schedule, &positions), shape, forward, host)?;
            let threads = shape.warps * gpu.properties().warp;
            let kernel =
                Source::new::<T>("sweep", threads, &[include_str!("layout.cu"), include_str!("sweep.cu")])
                    .define("B", size)
                    .define("DEPTH", shape.depth)
                    .define("FORWARD", u8::from(forward))
                    .define("RING", shape.ring())
                    .define("ROUNDS", packed.has_rounds)
                    .request(gpu);
            let sliced = Sliced {
                tiles: Array::copy_of(gpu, &packed.tiles)?,
                slices: Array::copy_of(gpu, &packed.slices)?,
                slots: Array::copy_of(gpu, &packed.slot_words)?,
            };
            let stored_blocks = packed.slot_count * (shape.depth + usize::from(forward));
            Ok((
                Sweep { kernel, blocks: packed.tiles.len(), sliced: Some(sliced) },
                packed.sides,
                stored_blocks,
            ))
        };
        let (forward, backward) = (sweep(true)?, sweep(false)?);
        Ok(Self {
            depth: shape.depth,
            sweeps: [forward.0, backward.0],
            turns: positions,
            sides: [forward.1, backward.1],
            stored_blocks: [forward.2, backward.2],
        })
    }
}

/// The depth that wastes least, among those that a lane has registers for.
fn shape(elimination: &Elimination, device: &Properties) -> Shape {
    let size = elimination.pattern().block_size();
    let threads = device.max_threads.min(if size <= 3 { 1024 } else { 512 });
    let shape = |depth| Shape { size, depth, slots: device.warp / size, warps: threads / device.warp };
    let mut lengths: Vec<usize> = Vec::new();
    for row in sample_rows(elimination.pattern()) {
        for length in [elimination.lower(row).len(), elimination.upper(row).len()] {
            lengths.resize(lengths.len().max(length + 1), 0);
            lengths[length] += 1;
        }
    }
    let cost = |&depth: &usize| {
        let slots = lengths.iter().enumerate().map(|(length, count)| count * shape(depth).pieces(length));
        // A slot costs about two blocks besides its own.
        slots.sum::<usize>() * (depth + 2)
    };
    let deepest = [7, 4, 3].get(size - 1).copied().unwrap_or(3);
    shape((1..=deepest).min_by_key(cost).unwrap_or(1))
}

/// The costs of `sweep.cu` in microseconds, as measured on an H100.
fn machine<T>(size: usize, shape: Shape, device: &Properties) -> Machine {
    // A sweep reads half of a row's blocks.
    let bytes = (size * size * size_of::<T>() + 12) as f64 / 2.0;
    Machine {
        workers: device.multiprocessors,
        stage: 0.25,
        block: bytes / 45e3,
        handover: 0.7,
        level_tile_rows: shape.warps * shape.slots,
    }
}
