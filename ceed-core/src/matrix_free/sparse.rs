//! The sparse matrix of an operator.
//!
//! Column j of all element matrices is one application of a plan in which every element reads the same unit
//! vector and writes a place of its own. The values lie as `[integrals][columns][elements][rows]`, followed
//! by a 1 for each fixed entry.

use super::constraint::Constraint;
use super::member::Planned;
use super::{Coefficients, Field, Operator, Parts, Plan, Scatter, Switches};
use crate::backend::memory;
use crate::{BlockPattern, ElemMap, ElemShape, LinearOperator, Matrix, Result, Scalar, Vector};

pub(super) struct Probes<T: Scalar> {
    plans: Vec<Planned<T>>,
    zeros: Constraint<T>,
    ones: Constraint<T>,
}

impl<T: Scalar> Operator<T> {
    /// The rows and the columns of a linear operator's triplets. Those with the same place are to be summed.
    pub fn triplets(&self) -> Result<(Vec<u32>, Vec<u32>)> {
        self.check_linear()?;
        memory::stored_index("the size of the matrix", self.shape().0.max(self.shape().1))?;
        let plans = || self.members.iter().map(|member| &*member.planned.plan);
        let fixed = self.constraint.entries.indices();
        let of_plan = |plan: &Plan| {
            plan.elements
                .saturating_mul(width(plan.active_inputs()))
                .saturating_mul(width(plan.active_outputs()))
        };
        let count = plans().map(of_plan).fold(fixed.len(), usize::saturating_add);
        let count = memory::stored_index("the number of triplets", count)? as usize;
        let (mut rows, mut columns): (Vec<u32>, Vec<u32>) = (memory::zeros(count)?, memory::zeros(count)?);

        let mut places = rows.iter_mut().zip(&mut columns);
        for plan in plans() {
            let (tests, trials) =
                (entries(plan, || plan.active_outputs())?, entries(plan, || plan.active_inputs())?);
            let (height, breadth) = (width(plan.active_outputs()), width(plan.active_inputs()));
            for j in 0..breadth {
                for ((k, &test), (row, column)) in tests.iter().enumerate().zip(places.by_ref()) {
                    (*row, *column) = (test, trials[k / height * breadth + j]);
                }
            }
        }
        places.zip(fixed).for_each(|((row, column), &entry)| (*row, *column) = (entry, entry));
        Ok((rows, columns))
    }

    /// The current value of each of the [`triplets`](Self::triplets), computed on the backend.
    pub fn triplet_values(&self) -> Result<Vector<T>> {
        let probes = self.probes.get_or_try_init(|| Probes::new(self))?;
        let (mut values, mut done) = (self.ceed().vector(probes.zeros.entries.length())?, 0);
        for (planned, member) in probes.plans.iter().zip(&self.members) {
            let (breadth, length) =
                (planned.plan.input_lengths[planned.plan.active()], planned.plan.output_lengths[0]);
            // Each window of it is another unit vector.
            let units = self.ceed().vector_from(
                &(0..2 * breadth).map(|k| T::narrow((k == breadth).into())).collect::<Vec<_>>(),
            )?;
            planned.set_up(&member.given)?;
            for j in 0..breadth {
                // SAFETY: both parts are dropped at once, and they are of different vectors.
                let (unit, mut column) =
                    unsafe { (units.part(breadth - j..2 * breadth - j)?, values.part(done..done + length)?) };
                planned.run(&member.given, &unit, &mut column, Switches::default())?;
                done += length;
            }
        }
        probes.zeros.set(0.0, &mut values)?;
        probes.ones.set(1.0, &mut values).map(|()| values)
    }

    /// A linear operator as a matrix, with a block for each node if its components are neighbours. For new
    /// values, give the next [`triplet_values`](Self::triplet_values) to its `set_values_from`.
    pub fn matrix(&self) -> Result<Matrix<T>> {
        let (rows, columns) = self.triplets()?;
        let pattern =
            BlockPattern::from_triplets(self.shape(), self.point_block_size().unwrap_or(1), &rows, &columns)?;
        let mut matrix = self.ceed().zero_matrix(&pattern)?;
        matrix.set_values_from(&self.triplet_values()?).map(|()| matrix)
    }
}

impl<T: Scalar> Probes<T> {
    fn new(operator: &Operator<T>) -> Result<Self> {
        let (ceed, (rows, columns)) = (operator.ceed(), operator.triplets()?);
        let fixed = operator.constraint.entries.indices();
        let mut is_fixed: Vec<bool> = memory::zeros(operator.shape().0.max(operator.shape().1))?;
        fixed.iter().for_each(|&entry| is_fixed[entry as usize] = true);
        let (count, own) = (rows.len(), (rows.len() - fixed.len()) as u32);
        let is_dropped =
            |&k: &u32| is_fixed[rows[k as usize] as usize] || is_fixed[columns[k as usize] as usize];
        Ok(Self {
            plans: operator
                .members
                .iter()
                .map(|member| Planned::new(ceed, probe(&member.planned.plan)?))
                .collect::<Result<_>>()?,
            zeros: Constraint::new(ceed, count, memory::collect((0..own).filter(is_dropped))?)?,
            ones: Constraint::new(ceed, count, memory::collect(own..count as u32)?)?,
        })
    }
}

/// The entries that an element takes through these fields.
fn width<'a>(fields: impl Iterator<Item = &'a Field>) -> usize {
    fields.map(|field| field.map.layout().block_len()).sum()
}

/// Those entries, element by element.
fn entries<'a, I: Iterator<Item = &'a Field>>(plan: &Plan, fields: impl Fn() -> I) -> Result<Vec<u32>> {
    let of = |element| fields().flat_map(move |field| field.map.entries(element));
    memory::collect((0..plan.elements).flat_map(of).map(|entry| entry as u32))
}

fn probe(plan: &Plan) -> Result<Parts> {
    let (height, breadth) = (width(plan.active_outputs()), width(plan.active_inputs()));
    let mut parts = Parts {
        fixed: Vec::new(),
        coefficients: Coefficients::Recomputed,
        scatter: Scatter::Reproducible,
        ..Parts::clone(plan)
    };
    let (active, length) = (plan.active(), plan.elements * height);
    (parts.input_lengths[active], parts.output_lengths[0]) = (breadth, length);
    for (fields, vector, length, stride) in
        [(&mut parts.apply.inputs, active, breadth, 0), (&mut parts.outputs, 0, length, height)]
    {
        let mut first = 0;
        for Field { map, .. } in fields.iter_mut().filter(|field| field.vector == vector) {
            let shape @ ElemShape { elements, nodes, components } = map.shape();
            let offsets =
                memory::collect((0..elements * nodes).map(|k| k / nodes * stride + first + k % nodes))?;
            *map = ElemMap::with_offsets(shape, length, nodes, &offsets)?.oriented_like(map)?;
            first += nodes * components;
        }
    }
    Ok(parts)
}
