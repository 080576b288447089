//! Lagrange bases from plain numbers, and their evaluation at quadrature points.

use ceed::{Basis, Eval, Lagrange, Quadrature, Result, Shape, Space, Spacing, Transfer};

use crate::{Kind, Operator, OperatorUser};

/// A Lagrange element with its quadrature.
#[derive(Clone, Copy, Debug)]
pub struct Element {
    /// The reference cell.
    pub shape: Shape,
    /// The polynomial degree.
    pub degree: usize,
    /// Whether the nodes are evenly spaced, and not at Lobatto points. On a simplex they always are.
    pub uniform_nodes: bool,
    /// The quadrature points in each direction; `degree` + 1 by default.
    pub points: Option<usize>,
    /// Whether those are Lobatto's, and not Gauss's.
    pub lobatto_points: bool,
}

impl Element {
    /// Its functions at its points.
    pub fn basis(&self) -> Result<Basis> {
        self.basis_of_degree(self.degree)
    }

    fn basis_of_degree(&self, degree: usize) -> Result<Basis> {
        let element = match self.uniform_nodes {
            true => Lagrange::with_spacing(self.shape, degree, Spacing::Uniform)?,
            false => Lagrange::new(self.shape, degree)?,
        };
        let rule = if self.lobatto_points { Quadrature::lobatto } else { Quadrature::gauss };
        Basis::of(element, &rule(self.shape, self.points.unwrap_or(self.degree.saturating_add(1)))?)
    }

    /// A field of this `degree` on a restriction, at the element's points.
    pub(super) fn space(&self, degree: usize, restriction: &Operator) -> Result<Space> {
        restriction
            .read_restriction(|restriction| Space::new(restriction.map(), &self.basis_of_degree(degree)?))
    }
}

impl Operator {
    /// B E: from an L-vector of `restriction` to `eval` at the element's points.
    pub fn evaluation(restriction: &Self, element: &Element, eval: Eval) -> Result<Self> {
        let (context, space) = (restriction.context(), element.space(element.degree, restriction)?);
        Self::new(context, context.ceed().evaluation::<f64>(&space, eval)?)
    }
}

impl Kind for Transfer {
    fn name(&self) -> &'static str {
        "the evaluation of a basis"
    }

    fn lend(&self, user: OperatorUser<'_>) -> Result<()> {
        user(self)
    }

    fn apply_transposed(&self, x: &ceed::Vector, y: &mut ceed::Vector) -> Result<()> {
        self.apply_transposed(x, y)
    }
}
