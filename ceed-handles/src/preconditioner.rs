//! The one preconditioner type.

use ceed::{Error, FnOperator, Recipe, Result};

use crate::{Context, Operator, Shared, Vector};

/// What is done with a lent preconditioner.
pub type PreconditionerUser<'a> = Box<dyn FnOnce(&dyn ceed::Preconditioner) -> Result<()> + 'a>;

/// What a refresh does with a multigrid's levels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Levels {
    /// Gives them new values.
    Keep,
    /// Chooses them from the new values.
    ChooseAnew,
}

/// A sort of [`Preconditioner`].
pub trait Approximation: Send {
    /// Lends it to an application or a solver.
    fn lend(&self, user: PreconditionerUser<'_>) -> Result<()>;

    /// Takes the current values of `a`.
    fn refresh(&mut self, a: &Operator, levels: Levels) -> Result<()>;

    /// The pressure unknown of CPR, once that is known.
    fn pressure_index(&self) -> Option<usize> {
        None
    }
}

/// Any approximate inverse.
pub type Preconditioner = Shared<Box<dyn Approximation>>;

impl Preconditioner {
    /// Shares a preconditioner of `context`.
    fn new(context: &Context, approximation: Box<dyn Approximation>) -> Self {
        context.share("preconditioner", approximation)
    }

    /// Does the work that depends on the structure of `a` alone. Refresh the result before use.
    pub fn analyse(a: &Operator, recipe: &Recipe<'_>) -> Result<Self> {
        recipe.check()?;
        Ok(Self::new(a.context(), a.kind().read(|kind| kind.precondition(a, recipe))?))
    }

    /// The one whose M⁻¹ is a square operator. It has nothing to refresh.
    pub fn from_operator(inverse: &Operator) -> Result<Self> {
        match inverse.shape() {
            (rows, columns) if rows != columns => Err(Error::NotSquare { rows, columns }),
            _ => Ok(Self::new(inverse.context(), Box::new(inverse.clone()))),
        }
    }

    /// Takes the current values of `a`.
    pub fn refresh(&self, a: &Operator, levels: Levels) -> Result<()> {
        self.write(|approximation| approximation.refresh(a, levels))
    }

    /// Overwrites `z` with M⁻¹ r.
    pub fn apply(&self, r: &Vector, z: &Vector) -> Result<()> {
        self.lend(|m| z.write_from(r, |r, z| m.apply(r, z)))
    }

    /// Lends it as what a solver takes.
    pub(crate) fn lend(&self, user: impl FnOnce(&dyn ceed::Preconditioner) -> Result<()>) -> Result<()> {
        self.read(|approximation| approximation.lend(Box::new(user)))
    }
}

impl Approximation for Operator {
    fn lend(&self, user: PreconditionerUser<'_>) -> Result<()> {
        Operator::lend(self, |a| user(&FnOperator::new(a.shape().0, |r, z| a.apply(r, z))))
    }

    fn refresh(&mut self, _: &Operator, _: Levels) -> Result<()> {
        Ok(())
    }
}
