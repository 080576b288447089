//! The gallery's matrix-free operators, and their preconditioners.

use ceed::gallery::Name;
use ceed::{
    BlockJacobi, Chebyshev, Error, Identity, LinearOperator, PMultigrid, Preconditioner, PreconditionerKind,
    Recipe, Result,
};

use crate::{
    Approximation, Element, Kind, Levels, Operator, OperatorUser, PreconditionerUser, Vector, invalid,
};

const NAME: &str = "a gallery operator";

/// A gallery operator on a mesh.
pub struct Gallery<'a> {
    /// Its physics.
    pub name: Name,
    /// The unknown's basis.
    pub element: Element,
    /// The unknown's restriction.
    pub restriction: &'a Operator,
    /// The degree of the geometry.
    pub coordinate_degree: usize,
    /// The geometry's restriction, with a component for each dimension.
    pub coordinate_restriction: &'a Operator,
    /// The geometry's L-vector.
    pub coordinates: &'a [f64],
    /// The entries with a Dirichlet condition.
    pub fixed: &'a [i64],
    /// The physics' parameters, by name.
    pub parameters: &'a [(&'a str, f64)],
}

impl Operator {
    /// A matrix-free operator, on the context of its restriction.
    pub fn gallery(gallery: &Gallery<'_>) -> Result<Self> {
        let Gallery { name, element, restriction, parameters, .. } = *gallery;
        if let Some((unknown, _)) = parameters.iter().find(|(given, _)| !name.parameters().contains(given)) {
            return Err(invalid("parameter", format!("{name} has no {unknown:?}")));
        }
        let u = element.space(element.degree, restriction)?;
        let x = element.space(gallery.coordinate_degree, gallery.coordinate_restriction)?;
        let form = name.form(element.shape.dimension(), u.map().shape().components)?;
        let form = form.active("u", &u).passive("x", &x, gallery.coordinates).fix(gallery.fixed);
        let form = parameters.iter().fold(form, |form, &(name, value)| form.parameter(name, value));
        Self::new(restriction.context(), restriction.context().ceed().operator(&form)?)
    }

    fn read_gallery<R>(&self, body: impl FnOnce(&ceed::Operator) -> Result<R>) -> Result<R> {
        self.read_as(NAME, body)
    }

    /// Changes a parameter of a gallery operator.
    pub fn set_parameter(&self, name: &str, value: f64) -> Result<()> {
        self.write_as(NAME, |a: &mut ceed::Operator| a.set_parameter(name, value))
    }

    /// As [`ceed::Operator::lift`], for a gallery operator.
    pub fn lift(&self, values: &Vector, b: &Vector) -> Result<()> {
        self.read_gallery(|a| b.write_from(values, |values, b| a.lift(values, b)))
    }

    /// As [`ceed::Operator::impose`], for a gallery operator.
    pub fn impose(&self, values: &Vector, u: &Vector) -> Result<()> {
        self.read_gallery(|a| u.write_from(values, |values, u| a.impose(values, u)))
    }

    /// Overwrites a vector with the diagonal of a gallery operator.
    pub fn diagonal(&self, diagonal: &Vector) -> Result<()> {
        self.read_gallery(|a| diagonal.write(|diagonal| diagonal.copy_from(&a.diagonal()?)))
    }

    /// A gallery operator as a matrix.
    pub fn assemble(&self) -> Result<Self> {
        Self::new(self.context(), self.read_gallery(ceed::Operator::matrix)?)
    }
}

impl Kind for ceed::Operator {
    fn name(&self) -> &'static str {
        NAME
    }

    fn lend(&self, user: OperatorUser<'_>) -> Result<()> {
        user(self)
    }

    /// All of the gallery is symmetric.
    fn apply_transposed(&self, x: &ceed::Vector, y: &mut ceed::Vector) -> Result<()> {
        self.apply(x, y)
    }

    fn precondition(&self, this: &Operator, recipe: &Recipe<'_>) -> Result<Box<dyn Approximation>> {
        let make: Make = match recipe.kind {
            PreconditionerKind::None => |_, _| Ok(Made::Plain(Box::new(Identity))),
            PreconditionerKind::Jacobi => |a, _| Ok(Made::Plain(Box::new(a.jacobi()?))),
            PreconditionerKind::BlockJacobi if recipe.block_sizes.is_some() => {
                return Err(invalid("list of block sizes", "a gallery operator has one block for each node"));
            }
            PreconditionerKind::BlockJacobi => |a, _| Ok(Made::Plain(Box::new(a.block_jacobi()?))),
            PreconditionerKind::Chebyshev => |a, _| {
                let jacobi = a.jacobi()?;
                let steps = Chebyshev::estimate(a.ceed(), a, &jacobi, Recipe::<f64>::CHEBYSHEV_STEPS)?;
                Ok(Made::Chebyshev(Box::new((steps, jacobi))))
            },
            PreconditionerKind::Amg => {
                |a, modes| Ok(Made::Multigrid(Box::new(PMultigrid::with_near_null_space(a, modes)?)))
            }
            kind => {
                return Err(invalid(
                    "preconditioner",
                    format!("{kind} needs a matrix, so assemble the operator"),
                ));
            }
        };
        let modes = recipe.near_null_space.iter().map(ceed::Vector::try_clone).collect::<Result<_>>()?;
        Ok(Box::new(MatrixFree { a: this.clone(), make, modes, made: None }))
    }
}

/// From the operator and its near-null space.
type Make = fn(&ceed::Operator, &[ceed::Vector]) -> Result<Made>;

struct MatrixFree {
    a: Operator,
    make: Make,
    modes: Vec<ceed::Vector>,
    /// `None` until a refresh has succeeded.
    made: Option<Made>,
}

enum Made {
    Plain(Box<dyn Preconditioner + Send>),
    Chebyshev(Box<(Chebyshev, BlockJacobi)>),
    Multigrid(Box<PMultigrid>),
}

impl Approximation for MatrixFree {
    fn lend(&self, user: PreconditionerUser<'_>) -> Result<()> {
        self.a.read_gallery(|a| match self.made.as_ref().ok_or(Error::NotRefreshed)? {
            Made::Plain(plain) => user(&**plain),
            Made::Chebyshev(parts) => user(&parts.0.on(a, &parts.1)),
            Made::Multigrid(multigrid) => user(&multigrid.on(a)),
        })
    }

    fn refresh(&mut self, a: &Operator, levels: Levels) -> Result<()> {
        if !a.kind().is(self.a.kind()) {
            return Err(invalid("operator", "the preconditioner was made from another gallery operator"));
        }
        self.made = Some(a.read_gallery(|a| match self.made.take() {
            Some(Made::Multigrid(mut multigrid)) if levels == Levels::Keep => {
                multigrid.refresh(a).map(|()| Made::Multigrid(multigrid))
            }
            _ => (self.make)(a, &self.modes),
        })?);
        Ok(())
    }
}
