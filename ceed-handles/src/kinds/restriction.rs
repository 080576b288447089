//! Element restrictions.

use ceed::{ElemMap, ElemRestriction, Result};

use crate::{Context, Kind, Operator, OperatorUser};

const NAME: &str = "a restriction";

impl Operator {
    /// E, from an L-vector to an E-vector.
    pub fn restriction(context: &Context, map: &ElemMap) -> Result<Self> {
        Self::new(context, context.ceed().restriction::<f64>(map)?)
    }

    /// Lends the restriction that it is.
    pub fn read_restriction<R>(&self, body: impl FnOnce(&ElemRestriction) -> Result<R>) -> Result<R> {
        self.read_as(NAME, body)
    }
}

impl Kind for ElemRestriction {
    fn name(&self) -> &'static str {
        NAME
    }

    fn lend(&self, user: OperatorUser<'_>) -> Result<()> {
        user(self)
    }

    fn apply_transposed(&self, e: &ceed::Vector, l: &mut ceed::Vector) -> Result<()> {
        l.fill(0.0)?;
        self.add_transposed(e, l)
    }
}
