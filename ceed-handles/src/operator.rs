//! The one operator type, and what each kind of it supplies.

use std::any::Any;

use ceed::{Error, LinearOperator, Recipe, Result};

use crate::{Approximation, Context, Shared, Vector, invalid};

/// What is done with a lent operator. Lending, where returning a reference would not do, lets a kind be put together
/// from other shared objects.
pub(crate) type OperatorUser<'a> = Box<dyn FnOnce(&dyn LinearOperator) -> Result<()> + 'a>;

/// New values for an operator.
#[derive(Clone, Copy)]
pub enum Values<'a> {
    /// In host memory.
    Host(&'a [f64]),
    /// In backend memory.
    Backend(&'a ceed::Vector),
}

/// A sort of [`Operator`]. What it leaves out is an error that gives its name.
pub(crate) trait Kind: Any + Send {
    /// What it is, as in `a matrix`.
    fn name(&self) -> &'static str;

    /// Lends it to a product or a solver.
    fn lend(&self, user: OperatorUser<'_>) -> Result<()>;

    /// Overwrites `y` with Aᵀ x.
    fn apply_transposed(&self, _x: &ceed::Vector, _y: &mut ceed::Vector) -> Result<()> {
        Err(lacks(self.name(), "has no transposed product"))
    }

    /// Takes new values.
    fn set_values(&mut self, _values: Values<'_>) -> Result<()> {
        Err(lacks(self.name(), "takes no array of values"))
    }

    /// Analyses a preconditioner for it. `this` is its own handle.
    fn precondition(&self, _this: &Operator, _recipe: &Recipe<'_>) -> Result<Box<dyn Approximation>> {
        Err(lacks(
            self.name(),
            "cannot be preconditioned by name: take a matrix or a gallery operator, or no preconditioner",
        ))
    }
}

fn lacks(name: &str, what: &str) -> Error {
    invalid("operator", format!("{name} {what}"))
}

/// Any linear map. Its constructors, and what only some kinds can do, are with each kind.
#[derive(Clone)]
pub struct Operator {
    kind: Shared<Box<dyn Kind>>,
    shape: (usize, usize),
}

impl Operator {
    /// Shares an operator of `context`, whose shape never changes.
    pub(crate) fn new(context: &Context, kind: impl Kind) -> Result<Self> {
        let mut shape = (0, 0);
        kind.lend(Box::new(|a| {
            shape = a.shape();
            Ok(())
        }))?;
        Ok(Self { kind: context.share("operator", Box::new(kind)), shape })
    }

    /// The context that it was made on.
    pub fn context(&self) -> &Context {
        self.kind.context()
    }

    /// Its rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        self.shape
    }

    /// Overwrites `y` with A x.
    pub fn apply(&self, x: &Vector, y: &Vector) -> Result<()> {
        self.lend(|a| y.write_from(x, |x, y| a.apply(x, y)))
    }

    /// Overwrites `y` with Aᵀ x.
    pub fn apply_transposed(&self, x: &Vector, y: &Vector) -> Result<()> {
        self.kind.read(|kind| y.write_from(x, |x, y| kind.apply_transposed(x, y)))
    }

    /// Replaces the values, in the order that the structure was described in.
    pub fn set_values(&self, values: Values<'_>) -> Result<()> {
        self.kind.write(|kind| kind.set_values(values))
    }

    /// Lends it as what a solver takes.
    pub(crate) fn lend(&self, user: impl FnOnce(&dyn LinearOperator) -> Result<()>) -> Result<()> {
        self.kind.read(|kind| kind.lend(Box::new(user)))
    }

    /// Lends it as the kind `K`, which an error calls `wanted`.
    pub(crate) fn read_as<K: Kind, R>(&self, wanted: &str, body: impl FnOnce(&K) -> Result<R>) -> Result<R> {
        self.kind.read(|kind| {
            body((&**kind as &dyn Any).downcast_ref().ok_or_else(|| other(kind.name(), wanted))?)
        })
    }

    /// Like [`read_as`](Self::read_as), for a change.
    pub(crate) fn write_as<K: Kind, R>(
        &self,
        wanted: &str,
        body: impl FnOnce(&mut K) -> Result<R>,
    ) -> Result<R> {
        self.kind.write(|kind| {
            let name = kind.name();
            body((&mut **kind as &mut dyn Any).downcast_mut().ok_or_else(|| other(name, wanted))?)
        })
    }

    pub(crate) fn kind(&self) -> &Shared<Box<dyn Kind>> {
        &self.kind
    }
}

fn other(name: &str, wanted: &str) -> Error {
    invalid("operator", format!("it is {name}, but must be {wanted}"))
}
