//! The handle of a matrix-free operator.

use std::fmt;

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use super::constraint::Constraint;
use super::diagonal::Diagonal;
use super::member::{Member, check_passive};
use super::sparse::Probes;
use super::{Entries, Field, Form, Parts, Switches};
use crate::backend::memory;
use crate::error::{check_length, check_square};
use crate::{Ceed, Error, LinearOperator, Result, Scalar, Stamp, Vector};

/// A [`Form`] on a backend. As a [`LinearOperator`] it has the identity's rows and columns for the form's fixed
/// entries. One that is not linear, if only by a load, has a [`residual`](Self::residual) instead.
pub struct Operator<T: Scalar = f64> {
    pub(super) members: Vec<Member<T>>,
    pub(super) constraint: Constraint<T>,
    /// Of single entries, then of point blocks.
    pub(super) diagonals: [OnceCell<Diagonal<T>>; 2],
    pub(super) probes: OnceCell<Probes<T>>,
    pub(super) is_jacobian: bool,
    is_linear: bool,
    /// The names of the integrals that a Jacobian leaves out, since they read no active field.
    idle: Vec<String>,
    work: OnceCell<Mutex<Vector<T>>>,
    shape: (usize, usize),
    pub(super) identity: Stamp,
    ceed: Ceed,
}

impl Ceed {
    /// The operator of a form, which need not be linear.
    pub fn operator<T: Scalar>(&self, form: &Form<T>) -> Result<Operator<T>> {
        Operator::new(self, form, false)
    }

    /// The derivative of a form's operator at `u`, by dual numbers.
    pub fn jacobian<T: Scalar>(&self, form: &Form<T>, u: &Vector<T>) -> Result<Operator<T>> {
        let mut jacobian = Operator::new(self, form, true)?;
        jacobian.linearise_at(u).map(|()| jacobian)
    }
}

/// The one length of the active vector that these fields use; 0 without any.
fn common_length<'a>(side: &str, mut fields: impl Iterator<Item = &'a Field>) -> Result<usize> {
    let length = fields.next().map_or(0, |field| field.map.l_len());
    match fields.find(|field| field.map.l_len() != length) {
        None => Ok(length),
        Some(other) => {
            let cause = format!(
                "its active {side}s share a vector, but have sizes {length} and {}",
                other.map.l_len()
            );
            Err(Error::invalid("form", cause))
        }
    }
}

impl<T: Scalar> Operator<T> {
    pub(super) fn new(ceed: &Ceed, form: &Form<T>, is_jacobian: bool) -> Result<Self> {
        form.check_complete()?;
        let all =
            form.integrals.iter().map(|integral| integral.bind(is_jacobian)).collect::<Result<Vec<_>>>()?;
        let rows = common_length("output", all.iter().flat_map(Parts::active_outputs))?;
        let columns = common_length("input", all.iter().flat_map(Parts::active_inputs))?;
        if let Some(entry) = &form.unfit {
            return Err(Entries::outside(entry, rows));
        }
        if !form.fixed.is_empty() && columns > 0 {
            check_square(rows, columns)?;
        }
        let constraint = Constraint::new(ceed, rows, memory::copy(&form.fixed)?)?;
        let (mut members, mut idle) = (Vec::new(), Vec::new());
        for (integral, mut parts) in form.integrals.iter().zip(all) {
            let reads = parts.active_inputs().next().is_some();
            if is_jacobian && !reads {
                idle.extend(integral.passive().map(|field| field.name.clone()));
                idle.extend(integral.parameters.iter().map(|(name, _)| name.clone()));
                continue;
            }
            let active = parts.active();
            (parts.input_lengths[active], parts.output_lengths[0]) = (columns, rows);
            (parts.coefficients, parts.scatter) = (form.coefficients, form.scatter);
            parts.fixed = if reads { memory::copy(constraint.entries.indices())? } else { Vec::new() };
            members.push(Member::new(ceed, integral.clone(), parts)?);
        }
        if members.is_empty() {
            return Err(Error::invalid("form", "it reads no active field, so it has no Jacobian"));
        }
        let (diagonals, probes, work) = Default::default();
        let (shape, identity) = ((rows, columns), Stamp::new());
        Ok(Self {
            is_linear: members.iter().all(|member| member.planned.plan.is_linear()),
            idle,
            members,
            constraint,
            diagonals,
            probes,
            is_jacobian,
            work,
            shape,
            identity,
            ceed: ceed.clone(),
        })
    }

    /// The context that made it.
    pub fn ceed(&self) -> &Ceed {
        &self.ceed
    }

    fn run(&self, x: &Vector<T>, y: &mut Vector<T>, Switches { adds, masks }: Switches) -> Result<()> {
        (self.members.iter().enumerate()).try_for_each(|(k, member)| {
            member.planned.run(&member.given, x, y, Switches { adds: adds || k > 0, masks })
        })
    }

    /// y += A x
    pub fn apply_add(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.check_linear()?;
        if self.constraint.entries.indices().is_empty() {
            return self.run(x, y, Switches { adds: true, masks: false });
        }
        let product =
            &mut *self.work.get_or_try_init(|| self.ceed.vector(self.shape.0).map(Mutex::new))?.lock();
        self.apply(x, product)?;
        y.axpy(T::one(), product)
    }

    /// Overwrites `f` with F(u), and zeros in the fixed rows. Unlike [`apply`](LinearOperator::apply) it reads
    /// the fixed entries of `u`, which hold the boundary values in Newton's method.
    pub fn residual(&self, u: &Vector<T>, f: &mut Vector<T>) -> Result<()> {
        self.run(u, f, Switches::default())?;
        self.constraint.set(0.0, f)
    }

    /// The output of a form that reads no active field, such as a load, with zeros in the fixed rows.
    pub fn evaluate(&self) -> Result<Vector<T>> {
        if self.shape.1 > 0 {
            return Err(Error::invalid("operator", "it reads an active field, so apply it to a vector"));
        }
        let mut output = self.ceed.vector(self.shape.0)?;
        self.residual(&self.ceed.vector(0)?, &mut output).map(|()| output)
    }

    /// Moves the fixed entries of `values` into the load `b`, whose fixed rows become zero. Solve A u = b, and then
    /// [`impose`](Self::impose) them. They stay out of the solve, so that its tolerance is in the load's units.
    pub fn lift(&self, values: &Vector<T>, b: &mut Vector<T>) -> Result<()> {
        self.check_linear()?;
        check_square(self.shape.0, self.shape.1)?;
        self.ceed.check_pair(values, b, self.shape.0)?;
        let (mut boundary, mut product) = (self.ceed.vector(b.len())?, self.ceed.vector(b.len())?);
        self.constraint.copy(values, &mut boundary)?;
        self.residual(&boundary, &mut product)?;
        b.axpy(-T::one(), &product)?;
        self.constraint.set(0.0, b)
    }

    /// Overwrites the fixed entries of `u` with those of `values`.
    pub fn impose(&self, values: &Vector<T>, u: &mut Vector<T>) -> Result<()> {
        self.ceed.check_pair(values, u, self.shape.0)?;
        self.constraint.copy(values, u)
    }

    /// Moves a [Jacobian](Ceed::jacobian) to another state, which it copies.
    pub fn linearise_at(&mut self, u: &Vector<T>) -> Result<()> {
        if !self.is_jacobian {
            return Err(Error::invalid("operator", "it is no Jacobian, so it has no state"));
        }
        self.ceed.check("the state", u, self.shape.1)?;
        self.members
            .iter_mut()
            .flat_map(|member| member.given.last_mut())
            .try_for_each(|state| state.copy_from(u))
    }

    /// Changes a parameter, in every integral that has it.
    pub fn set_parameter(&mut self, name: &str, value: T) -> Result<()> {
        self.set_table(name, &[value])
    }

    /// Changes a table's values, in every integral that has it.
    pub fn set_table(&mut self, name: &str, values: &[T]) -> Result<()> {
        let ranges: Vec<_> =
            self.members.iter().filter_map(|member| member.integral.parameter(name)).collect();
        self.check_known("parameter or table", name, ranges.len())?;
        ranges.iter().try_for_each(|range| check_length("the table", values.len(), range.len()))?;
        self.members.iter_mut().try_for_each(|member| member.set_parameter(name, values))
    }

    /// Copies new values into a passive field, in every integral that has it.
    pub fn set_passive(&mut self, name: &str, values: &Vector<T>) -> Result<()> {
        let count = self.members.iter().filter_map(|member| member.passive(name)).count();
        self.check_known("passive field", name, count)?;
        let mut holders: Vec<_> =
            self.members.iter_mut().filter_map(|member| Some((member.passive(name)?, member))).collect();
        holders
            .iter()
            .try_for_each(|(k, member)| check_passive(name, values.len(), member.given[*k].len()))?;
        holders.iter_mut().try_for_each(|(k, member)| {
            member.given[*k].copy_from(values)?;
            member.planned.set_up(&member.given)
        })
    }

    /// A copy of what the last application wrote to a passive output: the sum over the integrals that have it.
    pub fn passive_output(&self, name: &str) -> Result<Vector<T>> {
        let mut copies = self.members.iter().filter_map(|member| member.passive_output(name));
        let mut sum = copies.next().ok_or_else(|| unknown("passive output", name))??;
        copies.try_for_each(|copy| sum.axpy(T::one(), &copy?)).map(|()| sum)
    }

    fn check_known(&self, kind: &str, name: &str, holders: usize) -> Result<()> {
        if holders > 0 || self.idle.iter().any(|idle| idle == name) {
            Ok(())
        } else {
            Err(unknown(kind, name))
        }
    }

    /// Refuses what has no matrix, and so would mislead a solver.
    pub(super) fn check_linear(&self) -> Result<()> {
        if self.is_linear {
            return Ok(());
        }
        let cause =
            "it is not linear, or has a load: take its residual and its Jacobian, or evaluate the load apart";
        Err(Error::invalid("operator", cause))
    }
}

fn unknown(kind: &str, name: &str) -> Error {
    Error::invalid("name", format!("the operator has no {kind} {name:?}"))
}

impl<T: Scalar> LinearOperator<T> for Operator<T> {
    fn shape(&self) -> (usize, usize) {
        self.shape
    }

    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.check_linear()?;
        self.run(x, y, Switches { adds: false, masks: true })?;
        self.constraint.copy(x, y)
    }

    fn recordable(&self) -> Option<Stamp> {
        let is_native = self.members.iter().all(|member| member.planned.routine.is_native());
        (is_native && self.constraint.is_native()).then_some(self.identity)
    }
}

impl<T: Scalar> fmt::Debug for Operator<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Operator")
            .field("shape", &self.shape)
            .field("ceed", &self.ceed)
            .finish_non_exhaustive()
    }
}
