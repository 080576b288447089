//! Block ILU(0): the storage that `factor.cu` fills and the sweeps read.

mod slices;
mod sweep;
mod tiling;

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use ceed_core::backend::{Buffer, Elimination, Mode, Object, Operands, memory};
use ceed_core::{Result, Scalar};

use crate::Gpu;
use crate::host::HostThreads;
use crate::jit::{Program, Source};
use crate::launch::Call;
use crate::memory::{Array, Lowest};
use slices::Side;
use sweep::{Plan, Sweep};

const FACTOR_THREADS: usize = 128;
/// The values that a warp of the factorisation has in shared memory, for blocks of up to 3 rows.
const ROOM_VALUES: usize = 320;
/// A pattern with fewer blocks is analysed before other threads would have woken.
const SHARED_BLOCKS: usize = 30_000;
/// Every byte of a value that is `PENDING`.
const PENDING: u8 = u8::MAX;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Row {
    start: u32,
    diagonal: u32,
    end: u32,
    scratch: u32,
    sides: [Side; 2],
}

pub struct Ilu<T> {
    elimination: Arc<Elimination>,
    factor: Program,
    sweeps: [Sweep; 2],
    level_order: Array<u32>,
    rows: Array<Row>,
    columns: Array<u32>,
    /// The forward sweep's; `None` for wide blocks, which keep all factors together.
    lower: Option<Array<T>>,
    upper: Array<T>,
    /// Room for the rows that are too long for shared memory.
    scratch: Array<T>,
    /// Of each sweep.
    results: [Array<T>; 2],
    tickets: Array<u32>,
    singular: Lowest,
    gpu: Arc<Gpu>,
}

impl<T: Scalar> Ilu<T> {
    pub fn new(gpu: &Arc<Gpu>, elimination: &Arc<Elimination>) -> Result<Self> {
        let pattern = elimination.pattern();
        let (size, area) = (pattern.block_size(), pattern.block_size().pow(2));
        memory::stored_index("the number of blocks times the block size", pattern.block_count() * size)?;
        let alone = HostThreads::new(1);
        let host = if pattern.block_count() < SHARED_BLOCKS { &alone } else { &gpu.host };
        let plan = Plan::new::<T>(gpu, elimination, host)?;
        let room = if size <= 10 { (ROOM_VALUES / area).max(9) } else { 0 };
        let (rows, scratch_blocks) = rows(elimination, &plan, room, host)?;
        let parts = [include_str!("../dense.cu"), include_str!("layout.cu"), include_str!("factor.cu")];
        let source = Source::new::<T>("factor", FACTOR_THREADS, &parts)
            .define("RESIDENT", if size <= 3 { 8 } else { 4 });
        let [forward, backward] = plan.stored_blocks.map(|blocks| Array::zeros(gpu, blocks * area));
        let (lower, upper) = if plan.depth == 0 { (None, forward?) } else { (Some(forward?), backward?) };
        let results = || Array::filled(gpu, pattern.shape().0, PENDING);
        Ok(Self {
            elimination: elimination.clone(),
            factor: source.define("B", size).define("DEPTH", plan.depth).define("ROOM", room).request(gpu),
            sweeps: plan.sweeps,
            level_order: Array::copy_of(gpu, elimination.level_order())?,
            rows: Array::copy_of(gpu, &rows)?,
            columns: Array::copy_of(gpu, pattern.columns())?,
            lower,
            upper,
            scratch: Array::zeros(gpu, scratch_blocks * area)?,
            results: [results()?, results()?],
            tickets: Array::zeros(gpu, 1)?,
            singular: Lowest::new(gpu)?,
            gpu: gpu.clone(),
        })
    }

    fn lower(&self) -> &Array<T> {
        self.lower.as_ref().unwrap_or(&self.upper)
    }

    /// The call of the forward sweep (0) or the backward one (1), on the caller's r or z.
    fn sweep<'a>(&'a self, which: usize, caller: &'a dyn Buffer<T>) -> Call<'a> {
        let sweep = &self.sweeps[which];
        let call = sweep.kernel.call(sweep.blocks).count(self.rows.len()).buffer(caller);
        let call = call.array(&self.results[which]).array(&self.results[1 - which]).array(&self.tickets);
        let call = call.array([self.lower(), &self.upper][which]);
        match &sweep.sliced {
            Some(sliced) => {
                call.count(sliced.tiles.len()).array(&sliced.tiles).array(&sliced.slices).array(&sliced.slots)
            }
            None => call.array(&self.level_order).array(&self.rows).array(&self.columns),
        }
    }
}

/// Every row's `Row`, and the blocks of scratch for those that need more than `room`.
fn rows(
    elimination: &Elimination,
    plan: &Plan,
    room: usize,
    host: &HostThreads,
) -> Result<(Vec<Row>, usize)> {
    let mut rows: Vec<Row> = memory::zeros(elimination.diagonal().len())?;
    let (pattern, count) = (elimination.pattern(), rows.len());
    let share = count.div_ceil(host.count()).max(1);
    host.map((0..).step_by(share).zip(rows.chunks_mut(share)).collect(), |(first, rows)| {
        for (index, row) in (first..).zip(rows) {
            let (blocks, [forward, backward]) = (pattern.row(index), &plan.sides);
            let sides = |&turn: &u32| [forward[turn as usize], backward[count - 1 - turn as usize]];
            let (diagonal, sides) =
                (elimination.diagonal()[index], plan.turns.get(index).map(sides).unwrap_or_default());
            *row = Row {
                start: blocks.start as u32,
                diagonal,
                end: blocks.end as u32,
                scratch: u32::MAX,
                sides,
            };
        }
        Ok(())
    })?;
    let mut scratch_blocks = 0;
    for index in (0..count).filter(|&index| pattern.row(index).len() + 2 > room) {
        rows[index].scratch =
            memory::stored_index("the blocks of the factorisation's scratch", scratch_blocks)?;
        scratch_blocks += pattern.row(index).len() + 2;
    }
    Ok((rows, scratch_blocks))
}

impl<T: Scalar> Object<T> for Ilu<T> {
    unsafe fn refresh(&mut self, values: &dyn Buffer<T>) -> Result<()> {
        self.upper.fill(PENDING)?;
        let blocks = self.rows.len().div_ceil(FACTOR_THREADS / self.gpu.properties().warp);
        let call = self.factor.call(blocks).count(self.rows.len()).array(&self.level_order).array(&self.rows);
        let call = call
            .array(&self.columns)
            .buffer(values)
            .array(self.lower())
            .array(&self.upper)
            .array(&self.scratch);
        // SAFETY: these are the fields of `Arguments`, and the caller vouches for the values.
        unsafe { self.gpu.submit([call.array(&self.tickets).array(self.singular.array())])? };
        self.singular.take()?.map_or(Ok(()), |row| Err(self.elimination.singular(row)))
    }

    unsafe fn apply(&self, _: Mode, operands: Operands<'_, '_, T>) -> Result<()> {
        // SAFETY: these are the fields of each `Arguments`, and the caller vouches for the operands.
        unsafe { self.gpu.submit([self.sweep(0, operands.inputs[0]), self.sweep(1, operands.outputs[0])]) }
    }
}
