//! The host side of `operator.cu`: one fused kernel for each plan, and one more if it stores its coefficients.

mod function;
mod pass;
mod points;
mod shares;
mod source;
mod tables;

use std::sync::Arc;

use ceed_core::backend::{Buffer, Field, Mode, Object, Operands, Plan, Switches, memory};
use ceed_core::{ElemMap, Result, Scalar};
use once_cell::sync::OnceCell;
use pass::{Pass, Role, Work};
use shares::{Shares, Writing};

use crate::jit::Program;
use crate::launch::Call;
use crate::memory::Array;
use crate::{Gpu, constraint};

/// The operations that take as long as reading a coefficient from memory.
const BALANCE: f64 = 40.0;
/// The points of a thread's line beyond which a curved cell is better stored. Only simplices have as many.
const LONG_LINE: usize = 32;

pub struct Operator<T> {
    plan: Arc<Plan>,
    store: Option<Kernel<T>>,
    apply: Kernel<T>,
    /// The distinct restrictions, with their offsets and orientations.
    maps: Vec<(ElemMap, Array<u32>, Array<i8>)>,
    /// For each output field.
    shares: Vec<Shares<T>>,
    /// For each output vector.
    writings: Vec<Writing>,
    /// Stands in for an active output that is added to, if pairs need it to start from zero.
    spare: OnceCell<Array<T>>,
    fixed: Array<u8>,
    stored: Array<T>,
    gpu: Arc<Gpu>,
}

struct Kernel<T> {
    program: Program,
    work: Work,
    /// The elements of a block, and the most blocks of a launch.
    elements: usize,
    blocks: usize,
    /// The place in `maps` of each port's restriction.
    maps: Vec<usize>,
    tables: Array<T>,
    rooms: Array<T>,
}

impl<T: Scalar> Kernel<T> {
    fn new(
        gpu: &Arc<Gpu>,
        plan: &Plan,
        (work, by_planes): (Work, bool),
        maps: &mut Vec<(ElemMap, Array<u32>, Array<i8>)>,
    ) -> Result<Self> {
        let device = gpu.properties();
        let mut pass = Pass::new(plan, work, by_planes, size_of::<T>(), device);
        memory::bounded("the number of fields of an operator", &[pass.ports.len()], 48)?;
        let (program, tables) = loop {
            let (source, tables) = source::write::<T>(&pass);
            let program = source.request(gpu);
            // SAFETY: it was just loaded.
            let spilled = unsafe { gpu.device.spilled(gpu.jit.kernel(program)?)? };
            // Up to a quarter of the registers' four bytes may spill.
            if spilled < pass.registers || !pass.relax() {
                break (program, tables);
            }
        };
        let is_shared = pass.is_shared();
        let most =
            if is_shared { device.max_blocks } else { device.max_blocks.min(2 * device.multiprocessors) };
        let blocks = plan.elements.div_ceil(pass.elements).clamp(1, most);
        let mut place = |map: &ElemMap| {
            if let Some(known) = maps.iter().position(|known| known.0.same_as(map)) {
                return Ok(known);
            }
            maps.push((
                map.clone(),
                Array::copy_of(gpu, map.offsets().unwrap_or_default())?,
                Array::copy_of(gpu, map.orientation())?,
            ));
            Ok(maps.len() - 1)
        };
        Ok(Self {
            program,
            work,
            elements: pass.elements,
            blocks,
            maps: pass.ports.iter().map(|port| place(&port.field.map)).collect::<Result<_>>()?,
            tables: Array::copy_of(gpu, &tables.into_iter().map(T::narrow).collect::<Vec<_>>())?,
            rooms: Array::zeros(gpu, if is_shared { 0 } else { blocks * pass.room() })?,
        })
    }
}

/// Whether to store the coefficients. A curved cell competes with each component for registers and room.
fn stores(plan: &Plan) -> bool {
    let is_straight = plan.setup.inputs.iter().all(pass::is_blended);
    let components = plan.apply.inputs.iter().map(Field::components).max().filter(|_| !is_straight);
    // Its gradient no longer fits them if it has as many nodes as points, or a long line.
    let is_bulky = |field: &Field| {
        let (nodes, has_gradient) = (field.map.shape().nodes, field.terms.len() > 1);
        has_gradient && nodes > 8 && (nodes >= plan.point_count() || plan.points()[0] > LONG_LINE)
    };
    if plan.setup.inputs.iter().any(is_bulky) {
        return plan.stores(0.0);
    }
    plan.stores(BALANCE / components.unwrap_or(1) as f64)
}

impl<T: Scalar> Operator<T> {
    pub fn new(gpu: &Arc<Gpu>, plan: &Arc<Plan>) -> Result<Self> {
        let (stores, mut maps) = (stores(plan), Vec::new());
        let [x, y, z] = plan.points();
        let mut fixed =
            memory::zeros(if plan.fixed.is_empty() { 0 } else { plan.input_lengths[plan.active()] })?;
        plan.fixed.iter().for_each(|&entry| fixed[entry as usize] = 1);
        let work = if stores { Work::Load } else { Work::Fused };
        let by_planes = pass::suits_planes(plan, work, size_of::<T>());
        let mut kernel = |work| Kernel::new(gpu, plan, (work, by_planes), &mut maps);
        // On a large mesh the analysis takes as long as the compiler.
        let (store, apply, analysis) = std::thread::scope(|scope| {
            let analysis = scope.spawn(|| shares::analyse(gpu, plan));
            (stores.then(|| kernel(Work::Store)), kernel(work), analysis.join())
        });
        let (shares, writings) = analysis.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok(Self {
            store: store.transpose()?,
            apply: apply?,
            spare: OnceCell::new(),
            stored: Array::zeros(
                gpu,
                usize::from(stores)
                    * (plan.elements * z).next_multiple_of(64)
                    * (x * y)
                    * plan.coefficient_count(),
            )?,
            fixed: Array::copy_of(gpu, &fixed)?,
            plan: plan.clone(),
            maps,
            shares,
            writings,
            gpu: gpu.clone(),
        })
    }

    /// The launch that begins with the element `first`.
    fn call<'a>(
        &'a self,
        kernel: &'a Kernel<T>,
        first: usize,
        operands: &'a Operands<'_, '_, T>,
        target: impl Fn(usize) -> (&'a dyn Buffer<T>, bool),
    ) -> Call<'a> {
        let (plan, masks) = (&self.plan, Switches::from(operands.arguments).masks);
        let blocks = (plan.elements - first).div_ceil(kernel.elements).min(kernel.blocks);
        let mut call = kernel.program.call(blocks).count(first).count(plan.elements);
        call = call.buffer(operands.inputs[0]).array(&kernel.tables);
        call = call.optional(masks.then_some(&self.fixed)).array(&self.stored).array(&kernel.rooms);
        let mut shares = self.shares.iter();
        for ((role, field), (map, offsets, orientation)) in
            pass::fields(plan, kernel.work).zip(kernel.maps.iter().map(|&k| &self.maps[k]))
        {
            let strides = map.strides();
            call = call.array(offsets).count(strides.node).count(strides.component).count(strides.element);
            call = match (role == Role::Output).then(|| shares.next()).flatten() {
                Some(own) => call
                    .buffer(target(field.vector).0)
                    .array(&own.places)
                    .array(&own.values)
                    .count(own.count)
                    .count(target(field.vector).1.into()),
                None => {
                    call.buffer(operands.inputs[field.vector]).array(orientation).count(0).count(0).count(0)
                }
            };
        }
        // C has no empty arrays, so a kernel without fields has one port that it never reads.
        (0..if kernel.maps.is_empty() { 9 } else { 0 }).fold(call, |call, _| call.count(0))
    }
}

impl<T: Scalar> Object<T> for Operator<T> {
    unsafe fn apply(&self, mode: Mode, operands: Operands<'_, '_, T>) -> Result<()> {
        let (Self { plan, gpu, .. }, switches) = (self, Switches::from(operands.arguments));
        let Some(kernel) = (if mode == Mode::Setup { self.store.as_ref() } else { Some(&self.apply) }) else {
            return Ok(());
        };
        let detours = switches.adds && self.writings[0] == Writing::AddsPairs;
        let allocate = || gpu.queue.unrecorded(|| Array::zeros(gpu, plan.output_lengths[0]));
        let spare = detours.then(|| self.spare.get_or_try_init(allocate)).transpose()?;
        let keeps = |vector: usize| vector == 0 && switches.adds && !detours;
        // Where each output goes, and whether it is added there.
        let target = |vector: usize| {
            let buffer: &dyn Buffer<T> = match spare {
                Some(spare) if vector == 0 => spare,
                _ => &*operands.outputs[vector],
            };
            (buffer, keeps(vector) || self.writings[vector] != Writing::Overwrites)
        };
        for vector in (0..operands.outputs.len()).filter(|&vector| target(vector).1 && !keeps(vector)) {
            constraint::clear(gpu, target(vector).0)?;
        }
        // SAFETY: a call has the fields of `Arguments`, and the caller vouches for the operands.
        unsafe {
            for first in (0..plan.elements).step_by(kernel.blocks * kernel.elements) {
                gpu.submit([self.call(kernel, first, &operands, target)])?;
            }
            for (field, shares) in plan.outputs.iter().zip(&self.shares).filter(|_| mode != Mode::Setup) {
                let (buffer, adds) = target(field.vector);
                shares.add_up(gpu, buffer, adds)?;
            }
            if detours {
                constraint::clear_or_add(gpu, spare, &*operands.outputs[0])?;
            }
        }
        Ok(())
    }
}
