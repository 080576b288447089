//! A stage of a matrix-free operator: its fields and its function.

use std::ffi::c_void;
use std::sync::Arc;

use bytemuck::Zeroable;
use ceed_core::Result;
use ceed_core::backend::{Batch, Callback, Field, Graph, Stage, Table, Term};

use super::graph::{self, PointNode};
use crate::abi::kinds::{Keep, RestrictionDescription, decoded};
use crate::abi::{array, read, sized};

/// One number at each point for each component of a field: the Kronecker product of three matrices times the
/// element's nodes. Points and nodes are ordered with x fastest.
#[repr(C)]
pub struct BasisTerm {
    /// Along x, y and z, each as `[points][nodes]`.
    pub factors: [*const f64; 3],
    /// Component c is input, or result, `slot + c * step` of the stage.
    pub slot: usize,
    /// See above.
    pub step: usize,
}

/// What a stage takes from one vector, or adds to it with the transposes.
#[repr(C)]
pub struct OperatorField {
    /// With a `width` of 1.
    pub restriction: *const RestrictionDescription,
    /// The vector's place among the inputs, or among the outputs.
    pub vector: usize,
    /// Along x, y and z.
    pub nodes: [usize; 3],
    /// At least one.
    pub terms: *const BasisTerm,
    /// See above.
    pub term_count: usize,
}

/// Points of as many elements as a SIMD vector has lanes. Each number is such a vector, unless it is called a scalar.
#[repr(C)]
#[derive(Zeroable)]
pub struct PointBatch {
    /// The size of this struct.
    pub size: usize,
    /// The bytes of a vector: 16, or on x86-64 also 32 with AVX2 and 64 with Ice Lake's AVX-512.
    pub vector_bytes: usize,
    /// The number of points.
    pub points: usize,
    /// A scalar for each point.
    pub weights: *const c_void,
    /// The operator's parameters, as scalars.
    pub parameters: *const c_void,
    /// For each input of the stage, where its numbers for the points lie back to back.
    pub inputs: *const *const c_void,
    /// All that its fields give.
    pub input_count: usize,
    /// `[points][coefficients]`, which the setup stage writes and the other reads.
    pub coefficients: *mut c_void,
    /// The same for each result of the apply stage. They overlap nothing else, but may be the very inputs
    /// of a stage that reads first.
    pub results: *const *mut c_void,
    /// All of them.
    pub result_count: usize,
}

/// The inputs of a stage, and what it computes from them.
#[repr(C)]
#[derive(Zeroable)]
pub struct OperatorStage {
    /// The size of this struct.
    pub size: usize,
    /// Between them they give each input once.
    pub fields: *const OperatorField,
    /// See above.
    pub field_count: usize,
    /// The function as a graph.
    pub nodes: *const PointNode,
    /// See above.
    pub node_count: usize,
    /// The node of each result.
    pub results: *const u32,
    /// See above.
    pub result_count: usize,
    /// The same function for a CPU, or null; false if it failed. Any thread may call it while the object lives.
    pub run: Option<unsafe extern "C" fn(context: *const c_void, batch: *const PointBatch) -> bool>,
    /// What `run` is given.
    pub context: *const c_void,
    /// Whether `run` has read all inputs of a point when it writes a result.
    pub reads_first: bool,
}

pub(super) fn encode_fields(fields: &[Field], keep: &mut Keep) -> *const OperatorField {
    let term = |Term { factors, slot, step }: &Term| BasisTerm {
        factors: factors.each_ref().map(|table| table.values().as_ptr()),
        slot: *slot,
        step: *step,
    };
    let field = |field: &Field| OperatorField {
        restriction: keep.encoded(&field.map),
        vector: field.vector,
        nodes: field.nodes(),
        terms: keep.array(field.terms.iter().map(term).collect()),
        term_count: field.terms.len(),
    };
    let fields = fields.iter().map(field).collect();
    keep.array(fields)
}

/// # Safety
/// The pointers are as their comments say, for these `points`.
pub(super) unsafe fn decode_fields(
    fields: *const OperatorField,
    count: usize,
    points: [usize; 3],
) -> Result<Vec<Field>> {
    // SAFETY: the caller's promise.
    let decode = |field: &OperatorField| unsafe {
        let term = |&BasisTerm { factors, slot, step }: &BasisTerm| {
            let table = |axis: usize| {
                Table::new(
                    points[axis],
                    field.nodes[axis],
                    array(factors[axis], points[axis] * field.nodes[axis]),
                )
            };
            Ok(Term { factors: [table(0)?, table(1)?, table(2)?], slot, step })
        };
        let terms = array(field.terms, field.term_count).iter().map(term).collect::<Result<_>>()?;
        Ok(Field { map: decoded(field.restriction)?, vector: field.vector, terms })
    };
    // SAFETY: the caller's promise.
    unsafe { array(fields, count) }.iter().map(decode).collect()
}

/// Copies a batch between the form of the core and that of the ABI.
macro_rules! same_points {
    ($from:ident => $to:ident $(, size: $size:expr)?) => {
        $to {
            $(size: $size,)?
            vector_bytes: $from.vector_bytes,
            points: $from.points,
            weights: $from.weights,
            parameters: $from.parameters,
            inputs: $from.inputs,
            input_count: $from.input_count,
            coefficients: $from.coefficients,
            results: $from.results,
            result_count: $from.result_count,
        }
    };
}

unsafe extern "C" fn run(context: *const c_void, batch: *const PointBatch) -> bool {
    // SAFETY: the context is a callback of the plan that the host keeps, and the plugin made the batch.
    let (callback, plain) = unsafe { (&*context.cast::<Callback>(), read(batch)) };
    callback(&same_points!(plain => Batch))
}

impl OperatorStage {
    pub(super) fn encode(stage: &Stage, keep: &mut Keep) -> *const Self {
        let plain = sized!(OperatorStage {
            fields: encode_fields(&stage.inputs, keep),
            field_count: stage.inputs.len(),
            nodes: keep.array(stage.graph.nodes().iter().map(graph::encode).collect()),
            node_count: stage.graph.nodes().len(),
            results: stage.graph.results().as_ptr(),
            result_count: stage.graph.results().len(),
            reads_first: stage.reads_first,
            run: stage.callback.as_ref().map(|_| run as _),
            context: stage
                .callback
                .as_ref()
                .map_or(std::ptr::null(), |callback| std::ptr::from_ref(callback).cast()),
        });
        keep.array(vec![plain])
    }

    /// # Safety
    /// As for [`decode_fields`]; the result is dropped with the object.
    pub(super) unsafe fn decode(&self, points: [usize; 3]) -> Result<Stage> {
        let context = self.context.expose_provenance();
        let callback = self.run.map(|run| {
            Arc::new(move |batch: &Batch| {
                let plain = same_points!(batch => PointBatch, size: size_of::<PointBatch>());
                // SAFETY: the host keeps the context for as long as the object.
                unsafe { run(std::ptr::with_exposed_provenance(context), &plain) }
            }) as Callback
        });
        // SAFETY: the caller's promise.
        unsafe {
            let nodes =
                array(self.nodes, self.node_count).iter().map(graph::decode).collect::<Result<_>>()?;
            let graph = Graph::new(nodes, array(self.results, self.result_count).to_vec())?;
            Ok(Stage {
                inputs: decode_fields(self.fields, self.field_count, points)?,
                graph,
                callback,
                reads_first: self.reads_first,
            })
        }
    }
}
