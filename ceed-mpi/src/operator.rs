//! A matrix-free operator whose elements are spread over the ranks.

use std::fmt;

use ceed_core::backend::memory;
use ceed_core::{BlockJacobi, Form, LinearOperator, Operator, Result, Scalar, Vector};
use parking_lot::Mutex;

use crate::extension::{Extension, Sources};
use crate::{Partition, check_length, invalid};

/// The sum of all ranks' forms, on spread vectors. The elements that have no ghost node are applied while the
/// ghosts' values travel.
pub struct SpreadOperator<T: Scalar = f64> {
    /// On the spread vector itself.
    interior: Operator<T>,
    /// The other elements, on a vector of their nodes alone.
    border: Operator<T>,
    work: Mutex<Work<T>>,
    partition: Partition<T>,
}

struct Work<T: Scalar> {
    extension: Extension<T>,
    input: Vector<T>,
    output: Vector<T>,
    /// 0 for a fixed entry, whose row the interior has, and else 1.
    mask: Vector<T>,
}

impl<T: Scalar> Partition<T> {
    /// The operator of a form on this rank's elements, whose active vector is the local one. An entry is fixed if
    /// any rank fixes it.
    pub fn operator(&self, form: &Form<T>) -> Result<SpreadOperator<T>> {
        self.team().together(|| {
            let ([interior, border], work) = self.split(form)?;
            let (interior, border) = (self.ceed().operator(&interior)?, self.ceed().operator(&border)?);
            Ok(SpreadOperator { interior, border, work: Mutex::new(work), partition: self.clone() })
        })
    }

    /// The derivative of that operator at `u`.
    pub fn jacobian(&self, form: &Form<T>, u: &Vector<T>) -> Result<SpreadOperator<T>> {
        self.team().together(|| {
            self.check("the state", u)?;
            let ([interior, border], mut work) = self.split(form)?;
            work.extension.extend(u, &mut work.input, || Ok(()))?;
            let (interior, border) =
                (self.ceed().jacobian(&interior, u)?, self.ceed().jacobian(&border, &work.input)?);
            Ok(SpreadOperator { interior, border, work: Mutex::new(work), partition: self.clone() })
        })
    }

    fn split(&self, form: &Form<T>) -> Result<([Form<T>; 2], Work<T>)> {
        let (size, owned, ghosts) = (self.block_size(), self.owned().len(), self.0.ghosts.len());
        let len = (owned + ghosts) * size;
        form.active_spaces()
            .try_for_each(|space| check_length("the form's active vector", space.size(), len))?;
        let position = |entry: usize| self.0.positions[entry / size] as usize;
        let [interior, border] = form.split(|entry| position(entry) >= owned)?;

        let entries = border.active_spaces().flat_map(|space| space.entries());
        let mut taken: Vec<_> =
            entries.map(|entry| position(entry) as u32).filter(|&k| (k as usize) < owned).collect();
        taken.sort_unstable();
        taken.dedup();
        let places = Vec::from_iter(0..(taken.len() + ghosts) as u32);
        let (own, foreign) = places.split_at(taken.len());
        let sources = Sources {
            counts: [owned, places.len()],
            taken: Some(&taken),
            own,
            route: self.0.route.clone(),
            foreign,
        };
        let mut extension = Extension::new(self.ceed(), size, sources)?;
        let in_border = |entry: usize| match position(entry).checked_sub(owned) {
            Some(ghost) => taken.len() + ghost,
            None => taken.partition_point(|&k| (k as usize) < position(entry)),
        };

        let (fixed, mut mask) = (self.fixed_anywhere(form)?, extension.vector()?);
        extension.extend(&fixed, &mut mask, || Ok(()))?;
        let interior = interior.renumbered(owned * size, |entry| position(entry) * size + entry % size)?;
        let border = border.renumbered(mask.len(), |entry| in_border(entry) * size + entry % size)?;
        let forms = [interior.fix(&nonzeros(&fixed)?), border.fix(&nonzeros(&mask)?)];
        mask.write()?
            .iter_mut()
            .for_each(|entry| *entry = if entry.is_zero() { T::one() } else { T::zero() });
        Ok((forms, Work { input: extension.vector()?, output: extension.vector()?, extension, mask }))
    }

    /// How many ranks fix each owned entry.
    fn fixed_anywhere(&self, form: &Form<T>) -> Result<Vector<T>> {
        let len = self.ids().len() * self.block_size();
        let mut flags = memory::zeros(len)?;
        for &entry in form.fixed() {
            let outside =
                || invalid("constraint", format!("entry {entry} is fixed, but a vector has {len} entries"));
            *flags.get_mut(entry as usize).ok_or_else(outside)? = T::one();
        }
        let mut counts = self.vector()?;
        self.sum_to_owners(&self.ceed().vector_from(&flags)?, &mut counts).map(|()| counts)
    }
}

fn nonzeros<T: Scalar>(vector: &Vector<T>) -> Result<Vec<usize>> {
    let values = vector.read()?;
    Ok((0..values.len()).filter(|&k| !values[k].is_zero()).collect())
}

impl<T: Scalar> Work<T> {
    /// Adds the border's output to `y`.
    fn add_back(&mut self, y: &mut Vector<T>) -> Result<()> {
        self.output.pointwise_multiply(&self.mask)?;
        self.extension.add_back(&self.output, y)
    }
}

impl<T: Scalar> SpreadOperator<T> {
    fn run(
        &self,
        x: &Vector<T>,
        y: &mut Vector<T>,
        apply: impl Fn(&Operator<T>, &Vector<T>, &mut Vector<T>) -> Result<()>,
    ) -> Result<()> {
        self.partition.map(x, y, |y| {
            let work = &mut *self.work.lock();
            work.extension.extend(x, &mut work.input, || apply(&self.interior, x, y))?;
            apply(&self.border, &work.input, &mut work.output)?;
            work.add_back(y)
        })
    }

    /// As [`Operator::residual`].
    pub fn residual(&self, u: &Vector<T>, f: &mut Vector<T>) -> Result<()> {
        self.run(u, f, Operator::residual)
    }

    /// Its diagonal, as a spread vector.
    pub fn diagonal(&self) -> Result<Vector<T>> {
        self.partition.team().together(|| {
            let (work, mut diagonal) = (&mut *self.work.lock(), self.interior.diagonal()?);
            work.output.copy_from(&self.border.diagonal()?)?;
            work.add_back(&mut diagonal)?;
            Ok(diagonal.spread_over(self.partition.team().ranks()))
        })
    }

    /// The inverse of the [`diagonal`](Self::diagonal).
    pub fn jacobi(&self) -> Result<BlockJacobi<T>> {
        self.partition.team().together(|| {
            let jacobi = BlockJacobi::from_blocks(&vec![1; self.shape().0], &self.diagonal()?);
            jacobi.map_err(|error| crate::preconditioner::with_ids(error, &self.partition, None))
        })
    }

    /// As [`Operator::linearise_at`].
    pub fn linearise_at(&mut self, u: &Vector<T>) -> Result<()> {
        let Self { interior, border, work, partition } = self;
        partition.team().together(|| {
            partition.check("the state", u)?;
            let Work { extension, input, .. } = work.get_mut();
            extension.extend(u, input, || interior.linearise_at(u))?;
            border.linearise_at(input)
        })
    }

    /// As [`Operator::set_parameter`].
    pub fn set_parameter(&mut self, name: &str, value: T) -> Result<()> {
        self.change(|operator| operator.set_parameter(name, value))
    }

    /// As [`Operator::set_table`].
    pub fn set_table(&mut self, name: &str, values: &[T]) -> Result<()> {
        self.change(|operator| operator.set_table(name, values))
    }

    /// As [`Operator::set_passive`], with this rank's values.
    pub fn set_passive(&mut self, name: &str, values: &Vector<T>) -> Result<()> {
        self.change(|operator| operator.set_passive(name, values))
    }

    fn change(&mut self, change: impl Fn(&mut Operator<T>) -> Result<()>) -> Result<()> {
        self.partition
            .team()
            .together(|| [&mut self.interior, &mut self.border].into_iter().try_for_each(change))
    }
}

impl<T: Scalar> LinearOperator<T> for SpreadOperator<T> {
    fn shape(&self) -> (usize, usize) {
        self.interior.shape()
    }

    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.run(x, y, Operator::apply)
    }
}

impl<T: Scalar> fmt::Debug for SpreadOperator<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SpreadOperator").field("partition", &self.partition).finish_non_exhaustive()
    }
}
