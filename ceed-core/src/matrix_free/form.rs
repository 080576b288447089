//! What a caller says of an operator: the physics, and what its names stand for.

use std::fmt;
use std::sync::Arc;

use super::{Coefficients, Scatter, Space};
use crate::backend::memory;
use crate::pointwise::Erased;
use crate::{Error, Index, Physics, Result, Scalar};

/// A sum of integrals over elements. It lives on the host, and [`Ceed::operator`](crate::Ceed::operator)
/// checks it. A name that is given again replaces the earlier one.
///
/// ```
/// use ceed::gallery::Mass;
/// use ceed::{Basis, Ceed, ElemMap, ElemShape, Form, LinearOperator, Quadrature, Shape, Space};
///
/// // Two linear elements on [0, 3].
/// let map = ElemMap::with_offsets(ElemShape { elements: 2, nodes: 2, components: 1 }, 3, 0, &[0, 1, 1, 2])?;
/// let space = Space::new(&map, &Basis::lagrange(1, &Quadrature::gauss(Shape::Line, 2)?)?)?;
/// let form = Form::new(Mass::<1>).active("u", &space).passive("x", &space, &[0.0, 1.0, 3.0]);
///
/// let ceed = Ceed::new("auto")?;
/// let (ones, mut lumped) = (ceed.vector_from(&[1.0_f64; 3])?, ceed.vector(3)?);
/// ceed.operator(&form)?.apply(&ones, &mut lumped)?;
/// assert!((lumped.dot(&ones)? - 3.0).abs() < 1e-14);
/// # Ok::<(), ceed::Error>(())
/// ```
#[derive(Clone)]
pub struct Form<T: Scalar = f64> {
    /// Never empty; names are bound in the first.
    pub(super) integrals: Vec<Integral<T>>,
    pub(super) fixed: Vec<u32>,
    /// A fixed entry that is no 32-bit index.
    pub(super) unfit: Option<String>,
    /// The bytes of a copy that found no room.
    pub(super) lacking: Option<usize>,
    pub(super) coefficients: Coefficients,
    pub(super) scatter: Scatter,
}

#[derive(Clone)]
pub(super) struct Integral<T: Scalar> {
    pub physics: Arc<dyn Erased<T>>,
    pub fields: Vec<Binding<T>>,
    pub parameters: Vec<(String, Vec<T>)>,
}

#[derive(Clone)]
pub(super) struct Binding<T> {
    pub name: String,
    pub space: Space,
    pub role: Role<T>,
}

#[derive(Clone)]
pub(super) enum Role<T> {
    /// With the space of a Jacobian's state, where that is another.
    Active(Option<Space>),
    /// With its first values, until an operator has them.
    Passive(Option<Arc<Vec<T>>>),
    PassiveOutput,
}

impl<T: Scalar> Form<T> {
    /// The integral of one physics, whose names are yet to be bound.
    pub fn new(physics: impl Physics) -> Self {
        let integral = Integral { physics: Arc::new(physics), fields: Vec::new(), parameters: Vec::new() };
        Self {
            integrals: vec![integral],
            fixed: Vec::new(),
            unfit: None,
            lacking: None,
            coefficients: Coefficients::Fastest,
            scatter: Scatter::Reproducible,
        }
    }

    /// A field that `apply` reads from the operator's input, or writes to its output, or both. Several may
    /// share a vector, each through its own restriction.
    #[must_use]
    pub fn active(self, name: &str, space: &Space) -> Self {
        self.bind(name, space, Role::Active(None))
    }

    /// A field that `setup` reads, with its first values.
    #[must_use]
    pub fn passive(mut self, name: &str, space: &Space, values: &[T]) -> Self {
        let copy = memory::copy(values).inspect_err(|_| self.lacking = Some(size_of_val(values)));
        self.bind(name, space, Role::Passive(copy.ok().map(Arc::new)))
    }

    /// A field that `apply` writes to a vector of the operator's own: see
    /// [`Operator::passive_output`](crate::Operator::passive_output).
    #[must_use]
    pub fn passive_output(self, name: &str, space: &Space) -> Self {
        self.bind(name, space, Role::PassiveOutput)
    }

    fn bind(mut self, name: &str, space: &Space, role: Role<T>) -> Self {
        let fields = &mut self.integrals[0].fields;
        fields.retain(|field| field.name != name);
        fields.push(Binding { name: name.into(), space: space.clone(), role });
        self
    }

    /// A parameter, with its first value.
    #[must_use]
    pub fn parameter(self, name: &str, value: T) -> Self {
        self.table(name, &[value])
    }

    /// A table, with its first values. Its length stays.
    #[must_use]
    pub fn table(mut self, name: &str, values: &[T]) -> Self {
        let parameters = &mut self.integrals[0].parameters;
        parameters.retain(|(own, _)| own != name);
        parameters.push((name.into(), values.to_vec()));
        self
    }

    /// Adds the integrals of another form, such as one over faces, and takes over its fixed entries. Names that
    /// are bound later still belong to the first physics.
    #[must_use]
    pub fn plus(mut self, other: &Self) -> Self {
        self.integrals.extend(other.integrals.iter().cloned());
        self.unfit = self.unfit.or(other.unfit.clone());
        self.lacking = self.lacking.or(other.lacking);
        self.fix(&other.fixed)
    }

    /// Dirichlet constraints: the operator's rows and columns for these entries become the identity's.
    #[must_use]
    pub fn fix(mut self, entries: &[impl Index]) -> Self {
        if memory::reserve(&mut self.fixed, entries.len()).is_err() {
            return Self { lacking: Some(entries.len() * size_of::<u32>()), ..self };
        }
        for &entry in entries {
            match entry.try_into() {
                Ok(entry) => self.fixed.push(entry),
                Err(_) => self.unfit = Some(entry.to_string()),
            }
        }
        self
    }

    /// Overrules the backend's choice between storing the coefficients and computing them again.
    #[must_use]
    pub fn coefficients(self, coefficients: Coefficients) -> Self {
        Self { coefficients, ..self }
    }

    /// Chooses how a GPU adds up the elements' shares.
    #[must_use]
    pub fn scatter(self, scatter: Scatter) -> Self {
        Self { scatter, ..self }
    }

    /// The error of an earlier call that ran out of memory, and had no way to say so.
    pub(super) fn check_complete(&self) -> Result<()> {
        self.lacking.map_or(Ok(()), |bytes| Err(Error::OutOfMemory { bytes }))
    }
}

impl<T: Scalar> fmt::Debug for Form<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Form")
            .field("integrals", &self.integrals.len())
            .field("fixed", &self.fixed.len())
            .finish_non_exhaustive()
    }
}
