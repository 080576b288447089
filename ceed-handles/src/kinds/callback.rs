//! The caller's own function as an operator.

use ceed::{Ceed, Error, LinearOperator, Result, Vector};

use crate::{Context, Kind, Operator, OperatorUser};

struct Callback<F> {
    apply: F,
    shape: (usize, usize),
    ceed: Ceed,
}

impl Operator {
    /// The operator for which `apply(x, y)` overwrites `y`. It is given only vectors that fit `shape`.
    pub fn callback(
        context: &Context,
        shape: (usize, usize),
        apply: impl Fn(&Vector, &mut Vector) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        Self::new(context, Callback { apply, shape, ceed: context.ceed().clone() })
    }
}

impl<F: Fn(&Vector, &mut Vector) -> Result<()>> LinearOperator for Callback<F> {
    fn shape(&self) -> (usize, usize) {
        self.shape
    }

    fn apply(&self, x: &Vector, y: &mut Vector) -> Result<()> {
        let operands = [("the input vector", x, self.shape.1), ("the output vector", y, self.shape.0)];
        for (what, vector, expected) in operands {
            if *vector.ceed() != self.ceed {
                return Err(Error::ForeignContext { what });
            } else if vector.len() != expected {
                return Err(Error::Length { what, expected, found: vector.len() });
            }
        }
        (self.apply)(x, y)
    }
}

impl<F: Fn(&Vector, &mut Vector) -> Result<()> + Send + 'static> Kind for Callback<F> {
    fn name(&self) -> &'static str {
        "a callback"
    }

    fn lend(&self, user: OperatorUser<'_>) -> Result<()> {
        user(self)
    }
}
