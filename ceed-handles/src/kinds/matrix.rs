//! Block-sparse matrices, and their preconditioners.

use ceed::{AnyPreconditioner, BlockPattern, Matrix, Preconditioner, Recipe, Result};

use super::wells;
use crate::{Approximation, Context, Kind, Levels, Operator, OperatorUser, PreconditionerUser, Values};

const NAME: &str = "a matrix";

impl Operator {
    /// A matrix whose values are zero until they are set.
    pub fn matrix(context: &Context, pattern: &BlockPattern) -> Result<Self> {
        Self::new(context, context.ceed().zero_matrix::<f64>(pattern)?)
    }

    /// Lends the matrix that it is.
    pub fn read_matrix<R>(&self, body: impl FnOnce(&Matrix) -> Result<R>) -> Result<R> {
        self.read_as(NAME, body)
    }
}

impl Kind for Matrix {
    fn name(&self) -> &'static str {
        NAME
    }

    fn lend(&self, user: OperatorUser<'_>) -> Result<()> {
        user(self)
    }

    fn set_values(&mut self, values: Values<'_>) -> Result<()> {
        match values {
            Values::Host(values) => self.set_values(values),
            Values::Backend(values) => self.set_values_from(values),
        }
    }

    fn precondition(&self, _: &Operator, recipe: &Recipe<'_>) -> Result<Box<dyn Approximation>> {
        Ok(Box::new(recipe.analyse(self.ceed(), self.pattern())?))
    }
}

impl Approximation for AnyPreconditioner {
    fn lend(&self, user: PreconditionerUser<'_>) -> Result<()> {
        user(self)
    }

    fn refresh(&mut self, a: &Operator, levels: Levels) -> Result<()> {
        wells::hand_over(a, self)?.read_matrix(|matrix| match levels {
            Levels::Keep => Preconditioner::refresh(self, matrix),
            Levels::ChooseAnew => self.rebuild(matrix),
        })
    }

    fn pressure_index(&self) -> Option<usize> {
        self.pressure_index()
    }
}
