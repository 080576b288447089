//! The diagonal and the point blocks of an operator.
//!
//! An element's entry (i, i) is Σ_q Σ_ab B_a(q, i) D_ab(q) B_b(q, i). The entrywise product of two Kronecker
//! products is one too, so that is a plan without an active input: its results are the entries of D, which the
//! graph gives for unit inputs, and its output has the products of the tables.

use std::collections::HashMap;

use super::constraint::Constraint;
use super::member::Planned;
use super::{Coefficients, Field, Operator, Parts, Plan, Scatter, Stage, Switches, Term};
use crate::backend::{Factors, Node, Op, memory};
use crate::error::check_square;
use crate::pointwise::Builder;
use crate::{BlockJacobi, ElemMap, ElemShape, Error, LinearOperator, Result, Scalar, Vector};

pub(super) struct Diagonal<T: Scalar> {
    /// One for each member; `None` where the formula does not hold, and the sparse matrix is used.
    plans: Option<Vec<Planned<T>>>,
    /// The entries of the fixed rows and columns, and those among them on the diagonal.
    zeros: Constraint<T>,
    ones: Constraint<T>,
}

impl<T: Scalar> Operator<T> {
    /// The diagonal of a linear operator.
    pub fn diagonal(&self) -> Result<Vector<T>> {
        self.blocks(1)
    }

    /// The blocks that couple the components of each node, as `[nodes][components][components]`. A node's
    /// components must be neighbours in the vector.
    pub fn point_blocks(&self) -> Result<Vector<T>> {
        self.blocks(self.point_block_size()?)
    }

    /// The inverse of the [`diagonal`](Self::diagonal). Give its `refresh_blocks` the next one.
    pub fn jacobi(&self) -> Result<BlockJacobi<T>> {
        BlockJacobi::from_blocks(&memory::filled(1, self.shape().0)?, &self.diagonal()?)
    }

    /// The inverses of the [`point_blocks`](Self::point_blocks). Give its `refresh_blocks` the next ones.
    pub fn block_jacobi(&self) -> Result<BlockJacobi<T>> {
        let size = self.point_block_size()?;
        BlockJacobi::from_blocks(&memory::filled(size, self.shape().0 / size)?, &self.blocks(size)?)
    }

    pub(super) fn point_block_size(&self) -> Result<usize> {
        let mut maps = self.members.iter().flat_map(|member| active_maps(&member.planned.plan)).peekable();
        let size = maps.peek().map_or(1, |map| map.shape().components);
        let is_interleaved = |map: &ElemMap| {
            let ElemShape { elements, nodes, components } = map.shape();
            let aligned =
                || (0..elements * nodes).all(|k| map.l_index(k / nodes, k % nodes, 0).is_multiple_of(size));
            components == size
                && (size == 1
                    || (map.strides().component == 1 && map.l_len().is_multiple_of(size) && aligned()))
        };
        if maps.all(is_interleaved) {
            return Ok(size);
        }
        Err(Error::invalid("operator", "point blocks need vectors that are ordered as [nodes][components]"))
    }

    fn blocks(&self, size: usize) -> Result<Vector<T>> {
        let diagonal = self.diagonals[usize::from(size > 1)].get_or_try_init(|| Diagonal::new(self, size))?;
        let Some(plans) = &diagonal.plans else { return self.blocks_from_triplets(size) };
        let (nothing, mut blocks) = (self.ceed().vector(0)?, self.ceed().vector(self.shape().0 * size)?);
        for (planned, member) in plans.iter().zip(&self.members) {
            planned.set_up(&member.given)?;
            planned.run(&member.given, &nothing, &mut blocks, Switches { adds: true, masks: false })?;
        }
        diagonal.zeros.set(0.0, &mut blocks)?;
        diagonal.ones.set(1.0, &mut blocks).map(|()| blocks)
    }

    fn blocks_from_triplets(&self, size: usize) -> Result<Vector<T>> {
        let ((rows, columns), values) = (self.triplets()?, self.triplet_values()?);
        let mut blocks: Vec<T> = memory::zeros(self.shape().0 * size)?;
        for ((row, column), &value) in rows.into_iter().zip(columns).zip(values.read()?.iter()) {
            let (row, column) = (row as usize, column as usize);
            if row / size == column / size {
                blocks[row * size + column % size] += value;
            }
        }
        self.ceed().vector_from(&blocks)
    }
}

impl<T: Scalar> Diagonal<T> {
    fn new(operator: &Operator<T>, size: usize) -> Result<Self> {
        let (ceed, (rows, columns)) = (operator.ceed(), operator.shape());
        operator.check_linear()?;
        check_square(rows, columns)?;
        let length =
            memory::stored_index("the number of values on the diagonal", rows.saturating_mul(size))? as usize;
        let plans = || operator.members.iter().map(|member| &*member.planned.plan);
        let derived = || plans().map(|plan| Planned::new(ceed, derive(plan, size)?)).collect();
        let has_formula =
            plans().try_fold(true, |all, plan| Ok::<_, Error>(all && takes_entries_once(plan)?))?;

        let (fixed, size32) = (operator.constraint.entries.indices(), size as u32);
        let at = |row: u32, column: u32| row * size32 + column % size32;
        let crossing = |&k: &u32| {
            (0..size32).map(move |c| k - k % size32 + c).flat_map(move |other| [at(k, other), at(other, k)])
        };
        Ok(Self {
            plans: has_formula.then(derived).transpose()?,
            zeros: Constraint::new(ceed, length, memory::collect(fixed.iter().flat_map(crossing))?)?,
            ones: Constraint::new(ceed, length, memory::collect(fixed.iter().map(|&k| at(k, k)))?)?,
        })
    }
}

/// The distinct restrictions of a plan's active fields.
fn active_maps(plan: &Plan) -> Vec<&ElemMap> {
    let mut maps: Vec<&ElemMap> = Vec::new();
    for field in plan.active_inputs().chain(plan.active_outputs()) {
        if !maps.iter().any(|map| map.same_as(&field.map)) {
            maps.push(&field.map);
        }
    }
    maps
}

/// Whether each element takes an entry at one node at most, so that only its own diagonal adds to the whole one.
fn takes_entries_once(plan: &Plan) -> Result<bool> {
    let (maps, mut taker) = (active_maps(plan), memory::filled(u32::MAX, plan.output_lengths[0])?);
    let mut is_first =
        |entry: usize, element: usize| std::mem::replace(&mut taker[entry], element as u32) != element as u32;
    Ok(maps.iter().all(|map| map.bands() < 3)
        && (0..plan.elements)
            .all(|element| maps.iter().all(|map| map.entries(element).all(|entry| is_first(entry, element)))))
}

/// The plan that adds a plan's diagonal blocks of this size.
fn derive(plan: &Plan, size: usize) -> Result<Parts> {
    // The apply stage keeps only the state of a Jacobian as its inputs.
    let mut inputs: Vec<_> =
        plan.apply.inputs.iter().filter(|field| field.vector != plan.active()).cloned().collect();
    let before: Vec<_> = inputs.iter().flat_map(Field::slots).collect();
    inputs.iter_mut().fold(0, |first, field| field.pack(first));
    let kept: HashMap<_, _> = before.into_iter().zip(0..).collect();

    let (mut builder, mut outputs, mut results) = (Builder::dropping_zeros(), Vec::new(), Vec::new());
    let zero = builder.constant(0.0);
    for map in active_maps(plan) {
        let on_map = |field: &&Field| field.map.same_as(map);
        let components = map.shape().components;
        let mut sums: Vec<(Factors, Vec<u32>)> = Vec::new();
        for trial in plan.active_inputs().filter(on_map).flat_map(|field| &field.terms) {
            for column in 0..components {
                let unit = |k: u32| match kept.get(&(k as usize)) {
                    Some(&slot) => Node::Input(slot),
                    None => {
                        Node::Constant(f64::from(k as usize == trial.slot + column * trial.step).to_bits())
                    }
                };
                let image = builder.inline(&plan.apply.graph, unit);
                for test in plan.active_outputs().filter(on_map).flat_map(|field| &field.terms) {
                    let factors = [0, 1, 2].map(|axis| test.factors[axis].times(&trial.factors[axis]));
                    let place = sums.iter().position(|(known, _)| *known == factors).unwrap_or_else(|| {
                        sums.push((factors, vec![zero; components * size]));
                        sums.len() - 1
                    });
                    for row in (0..components).filter(|row| row / size == column / size) {
                        let sum = &mut sums[place].1[row * size + column % size];
                        *sum = builder.call(Op::Add, [*sum, image[test.slot + row * test.step], 0]);
                    }
                }
            }
        }
        sums.retain(|(_, nodes)| nodes.iter().any(|&node| node != zero));
        if !sums.is_empty() {
            let terms =
                sums.iter().map(|(factors, _)| Term { factors: factors.clone(), slot: 0, step: 0 }).collect();
            let mut field = Field { map: block_map(map, size)?, vector: 0, terms };
            field.pack(results.len());
            outputs.push(field);
            results.extend(sums.into_iter().flat_map(|(_, nodes)| nodes));
        }
    }
    Ok(Parts {
        input_lengths: [&plan.input_lengths[..plan.active()], &[0]].concat(),
        output_lengths: vec![plan.output_lengths[0] * size],
        apply: Stage { inputs, graph: builder.finish(results)?, callback: None, reads_first: true },
        outputs,
        fixed: Vec::new(),
        coefficients: Coefficients::Recomputed,
        scatter: Scatter::Reproducible,
        ..Parts::clone(plan)
    })
}

/// The restriction that has a row of a block where `map` has an entry. Signs cancel on the diagonal.
fn block_map(map: &ElemMap, size: usize) -> Result<ElemMap> {
    if size == 1 {
        return Ok(map.clone().unoriented());
    }
    let ElemShape { elements, nodes, .. } = map.shape();
    let offsets =
        memory::collect((0..elements * nodes).map(|k| size * map.l_index(k / nodes, k % nodes, 0)))?;
    ElemMap::with_offsets(
        ElemShape { elements, nodes, components: size * size },
        size * map.l_len(),
        1,
        &offsets,
    )
}
