//! Decides which of an output's nodes a kernel can write itself, and adds up the others afterwards.

use std::sync::Arc;

use ceed_core::backend::{Buffer, Field, Plan, memory};
use ceed_core::{ElemMap, ElemShape, Result, Scalar};

use super::pass::is_atomic;
use crate::Gpu;
use crate::memory::Array;
use crate::restriction::{Transposed, components_overlap};

/// How the kernel writes the nodes of an output vector that are not among its [`Shares`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writing {
    /// Each has one element, and together with the shares they are the whole vector.
    Overwrites,
    /// It adds them, so the vector is cleared first.
    Adds,
    /// The same, where two elements may add to a node. Either order gives the same bits, but only from zero.
    AddsPairs,
}

/// The nodes of an output field that wait for a second kernel, since several elements or fields add to them.
pub struct Shares<T> {
    /// Of each node of an element among the shared ones; `u32::MAX` for the others.
    pub places: Array<u32>,
    pub count: usize,
    /// `[elements][shared nodes][components]`; with an orientation, `[elements][components][nodes]`.
    pub values: Array<T>,
    sum: Option<(ElemMap, Array<i8>, Transposed)>,
}

/// The shares of each output field, and the way of writing each output vector.
pub fn analyse<T: Scalar>(gpu: &Arc<Gpu>, plan: &Plan) -> Result<(Vec<Shares<T>>, Vec<Writing>)> {
    let (mut shared, mut writings) = (vec![Vec::new(); plan.outputs.len()], Vec::new());
    let device = gpu.properties();
    for (vector, &length) in plan.output_lengths.iter().enumerate() {
        let own: Vec<_> =
            plan.outputs.iter().enumerate().filter(|(_, field)| field.vector == vector).collect();
        let ordered: Vec<_> = own.iter().filter(|(_, field)| !is_atomic(plan, field)).collect();
        let mut takers = memory::zeros::<u8>(length)?;
        for (_, Field { map, .. }) in &ordered {
            each_entry(map, |_, entry| takers[entry] = takers[entry].saturating_add(1));
        }
        let covers = own.len() == 1 && !takers.contains(&0) && !components_overlap(&own[0].1.map)?;
        let mut writing = if covers { Writing::Overwrites } else { Writing::Adds };
        for &(k, Field { map, .. }) in ordered {
            // The most takers that each node has in any element.
            let mut most = vec![if map.bands() > 0 { u8::MAX } else { 0 }; map.shape().nodes];
            each_entry(map, |node, entry| most[node] = most[node].max(takers[entry]));
            let count = |least: u8| most.iter().filter(|&&takers| takers >= least).count();
            // Clearing the vector pays if it halves the shares, unless a launch takes longer than those.
            if covers
                && length >= 2048 * device.multiprocessors.min(device.max_blocks)
                && count(2) > 2 * count(3)
            {
                writing = Writing::AddsPairs;
            }
            let direct = if writing == Writing::AddsPairs { 2 } else { 1 };
            shared[k] = (0..most.len()).filter(|&node| most[node] > direct).collect();
        }
        writings.push(writing);
    }
    let shares = plan.outputs.iter().zip(&shared).map(|(field, shared)| Shares::new(gpu, &field.map, shared));
    Ok((shares.collect::<Result<_>>()?, writings))
}

/// Visits each node of each element, with each of its entries of the L-vector.
fn each_entry(map: &ElemMap, mut visit: impl FnMut(usize, usize)) {
    let ElemShape { elements, nodes, components } = map.shape();
    let stride = map.strides().component;
    for element in 0..elements {
        for node in 0..nodes {
            let offset = map.l_index(element, node, 0);
            (0..components).for_each(|component| visit(node, offset + component * stride));
        }
    }
}

impl<T: Scalar> Shares<T> {
    fn new(gpu: &Arc<Gpu>, map: &ElemMap, shared: &[usize]) -> Result<Self> {
        let shape = map.shape();
        let places: Vec<_> =
            (0..shape.nodes).map(|node| shared.binary_search(&node).map_or(u32::MAX, |k| k as u32)).collect();
        let sum = || -> Result<_> {
            let mut offsets = memory::zeros::<u32>(shape.elements * shared.len())?;
            for (element, offsets) in offsets.chunks_mut(shared.len()).enumerate() {
                for (offset, &node) in offsets.iter_mut().zip(shared) {
                    *offset = memory::stored_index("an offset", map.l_index(element, node, 0))?;
                }
            }
            // As elements of one node each, the shares have their components side by side.
            let own = if map.bands() > 0 {
                shape
            } else {
                ElemShape { elements: offsets.len(), nodes: 1, ..shape }
            };
            let skin = ElemMap::with_offsets(own, map.l_len(), map.strides().component, &offsets)?;
            let skin = skin.oriented_like(map)?;
            let transposed = Transposed::new::<T>(gpu, &skin, shared.len(), false)?;
            Ok((skin, Array::copy_of(gpu, map.orientation())?, transposed))
        };
        Ok(Self {
            places: Array::copy_of(gpu, &places)?,
            count: shared.len(),
            values: Array::zeros(gpu, shape.elements * shape.components * shared.len())?,
            sum: (!shared.is_empty() && shape.elements > 0).then(sum).transpose()?,
        })
    }

    /// # Safety
    /// `vector` is the field's.
    pub unsafe fn add_up(&self, gpu: &Gpu, vector: &dyn Buffer<T>, adds: bool) -> Result<()> {
        let Some((map, orientation, transposed)) = &self.sum else { return Ok(()) };
        // SAFETY: the caller's promise, and the rest was made for this map.
        unsafe { transposed.add(gpu, map, orientation, 0, adds, [&self.values, vector]) }
    }
}
