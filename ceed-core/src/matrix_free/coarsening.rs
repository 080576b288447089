//! The same form at a lower degree, found without the mesh.
//!
//! Each coarse node has a *twin* among the fine nodes of its element, chosen so that the choice looks the same
//! from every corner. Elements that share a vertex, an edge or a face then pick the same twins there, so the
//! twins number the coarse space, and tell which of its entries are fixed.

use super::form::{Binding, Integral, Role};
use super::{Form, Operator, Space};
use crate::backend::memory;
use crate::{
    Basis, ElemMap, ElemShape, Error, Lagrange, LinearOperator, Quadrature, Result, Scalar, Spacing,
};

pub(super) struct Coarsening<T: Scalar> {
    pub form: Form<T>,
    /// The coarse and the fine space of each integral.
    pub pairs: Vec<(Space, Space)>,
    /// For each coarse entry.
    pub twins: Vec<usize>,
}

/// The one active space of each integral, and their common degree.
pub(super) fn active_spaces<T: Scalar>(operator: &Operator<T>) -> Result<(Vec<&Space>, usize)> {
    let refusal = |cause: &str| Error::invalid("operator for p-multigrid", cause);
    let mut spaces = Vec::new();
    for member in &operator.members {
        let mut active = member.integral.fields.iter().filter(|field| matches!(field.role, Role::Active(_)));
        let space = &active.next().ok_or_else(|| refusal("an integral has no active field"))?.space;
        if !active.all(|other| {
            other.space.map().same_as(space.map()) && other.space.basis().element() == space.basis().element()
        }) {
            return Err(refusal("an integral has active fields in different spaces"));
        }
        spaces.push(space);
    }
    let kind = |space: &Space| {
        let element = space
            .basis()
            .element()
            .filter(|element| element.spacing() != Spacing::Gauss && element.degree() > 0)?;
        (space.map().bands() == 0)
            .then(|| (element.degree(), space.map().shape().components, space.map().strides().component))
    };
    match kind(spaces[0]) {
        Some(first) if spaces.iter().all(|space| kind(space) == Some(first)) => Ok((spaces, first.0)),
        _ => Err(refusal("its active spaces must be continuous Lagrange spaces of one degree and layout")),
    }
}

/// About half the degree, among those whose nodes have twins.
fn lower(degree: usize, has_simplices: bool) -> usize {
    match degree % 2 {
        _ if has_simplices => (1..degree).rfind(|&lower| degree.is_multiple_of(lower)).unwrap_or(1),
        0 => degree / 2,
        _ => (degree / 2) | 1,
    }
}

/// For each node of the coarse element, its twin's place in the fine one.
fn local_twins(fine: Lagrange, coarse: usize) -> Vec<usize> {
    let (degree, lattice) = (fine.degree(), fine.shape().lattice(fine.degree()));
    let from_start = |step: usize| (step * degree + coarse / 2) / coarse;
    let twin =
        |step: usize| if 2 * step <= coarse { from_start(step) } else { degree - from_start(coarse - step) };
    let place = |steps: &[usize; 3]| lattice.iter().position(|node| *node == steps.map(twin));
    fine.shape().lattice(coarse).iter().filter_map(place).collect()
}

/// `None` at degree 1.
pub(super) fn coarsen<T: Scalar>(operator: &Operator<T>) -> Result<Option<Coarsening<T>>> {
    let (spaces, degree) = active_spaces(operator)?;
    if degree == 1 {
        return Ok(None);
    }
    let degree = lower(degree, spaces.iter().any(|space| space.basis().quadrature().shape().is_simplex()));
    let (components, stride) = (spaces[0].map().shape().components, spaces[0].map().strides().component);

    // The first fine entry of each element's twins; and of all twins, in the fine order.
    let mut taken = Vec::new();
    for space in &spaces {
        let (map, local) = (space.map(), &local_twins(space.element()?, degree));
        let of = |element| local.iter().map(move |&node| map.l_index(element, node, 0));
        taken.push(memory::collect((0..map.shape().elements).flat_map(of))?);
    }
    let mut numbers = memory::filled(usize::MAX, operator.shape().0)?;
    taken.iter().flatten().for_each(|&entry| numbers[entry] = 0);
    let firsts = memory::collect((0..numbers.len()).filter(|&entry| numbers[entry] == 0))?;
    firsts.iter().enumerate().for_each(|(node, &entry)| numbers[entry] = node * components);
    let twins =
        memory::collect(firsts.iter().flat_map(|first| (0..components).map(move |c| first + c * stride)))?;

    let (mut integrals, mut pairs) = (Vec::new(), Vec::new());
    for ((member, fine), taken) in operator.members.iter().zip(spaces).zip(taken) {
        let (element, own) = (fine.element()?, fine.basis().quadrature());
        // Fewer points are cheaper, but only the geometry is safe there: a coefficient or a state may overshoot.
        let (plan, dimension) = (&member.planned.plan, own.shape().dimension());
        let is_movable = matches!(&plan.setup.inputs[..], [x] if x.terms.len() == dimension && dimension > 1)
            && plan.active_inputs().count() == plan.apply.inputs.len()
            && member.integral.fields.iter().all(|field| field.space.basis().element().is_some());
        let fewer = Quadrature::gauss(own.shape(), degree + 1)?;
        let quadrature = if is_movable && fewer.weights().len() < own.weights().len() { &fewer } else { own };
        let basis =
            Basis::of(Lagrange::with_spacing(element.shape(), degree, element.spacing())?, quadrature)?;
        let shape = ElemShape { nodes: basis.nodes(), ..fine.map().shape() };
        let offsets = memory::collect(taken.iter().map(|&entry| numbers[entry]))?;
        let coarse = Space::new(&ElemMap::with_offsets(shape, twins.len(), 1, &offsets)?, &basis)?;

        let rebound = |field: &Binding<T>| {
            let (space, role) = match &field.role {
                Role::Active(state) => {
                    (coarse.clone(), Role::Active(Some(state.as_ref().unwrap_or(fine).at(quadrature)?)))
                }
                role => (field.space.at(quadrature)?, role.clone()),
            };
            Ok(Binding { name: field.name.clone(), space, role })
        };
        let fields = member.integral.fields.iter().map(rebound).collect::<Result<_>>()?;
        integrals.push(Integral { fields, ..member.integral.clone() });
        pairs.push((coarse, fine.clone()));
    }
    let (fixed, plan) = (operator.constraint.entries.indices(), &operator.members[0].planned.plan);
    let is_fixed = |&k: &u32| fixed.binary_search(&(twins[k as usize] as u32)).is_ok();
    let fixed = memory::collect((0..twins.len() as u32).filter(is_fixed))?;
    let form = Form {
        integrals,
        fixed,
        unfit: None,
        lacking: None,
        coefficients: plan.coefficients,
        scatter: plan.scatter,
    };
    Ok(Some(Coarsening { form, pairs, twins }))
}
