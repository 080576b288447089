//! A preconditioner that is chosen at run time.

mod any;
mod polynomial;

pub use any::AnyPreconditioner;

use crate::{BlockPattern, Ceed, Error, Matrix, Preconditioner, Result, RowOrder, Scalar, Vector};

/// Which preconditioner a [`Recipe`] makes. It is [`Named`](crate::Named).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PreconditionerKind {
    /// [`Identity`](crate::Identity).
    None,
    /// The inverse of the scalar diagonal.
    Jacobi,
    /// [`BlockJacobi`](crate::BlockJacobi).
    BlockJacobi,
    /// [`Ilu0`](crate::Ilu0).
    #[default]
    Ilu0,
    /// [`Amg`](crate::Amg).
    Amg,
    /// [`Cpr`](crate::Cpr).
    Cpr,
    /// [`Recipe::CHEBYSHEV_STEPS`] of [`Chebyshev`](crate::Chebyshev) on block Jacobi, for a symmetric
    /// definite matrix. It keeps a copy of the values.
    Chebyshev,
}

/// An option of a [`Recipe`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "they are the recipe's fields")]
pub enum RecipeOption {
    BlockSizes,
    Ordering,
    PressureIndex,
    NearNullSpace,
}

impl RecipeOption {
    /// If `kind` would ignore this option, the kinds that take it, as in `ilu0 or cpr`.
    pub fn only_for(self, kind: PreconditionerKind) -> Option<String> {
        let kinds: &[_] = match self {
            Self::BlockSizes => &[PreconditionerKind::BlockJacobi],
            Self::Ordering => &[PreconditionerKind::Ilu0, PreconditionerKind::Cpr],
            Self::PressureIndex => &[PreconditionerKind::Cpr],
            Self::NearNullSpace => &[PreconditionerKind::Amg],
        };
        (!kinds.contains(&kind)).then(|| Vec::from_iter(kinds.iter().map(ToString::to_string)).join(" or "))
    }
}

/// A kind of preconditioner, with its options.
///
/// ```
/// use ceed::{BlockPattern, Ceed, Recipe, Solver};
///
/// let ceed = Ceed::new("auto")?;
/// let a = ceed.matrix(&BlockPattern::new(1, &[0, 2, 4], &[0, 1, 0, 1])?, &[4.0, 1.0, 1.0, 3.0])?;
/// let (b, mut x) = (ceed.vector_from(&[1.0, 2.0])?, ceed.vector(2)?);
/// let recipe = Recipe { kind: "chebyshev".parse()?, ..Recipe::default() };
/// Solver::new("cg".parse()?).solve(&a, &recipe.build(&a)?, &b, &mut x)?;
///
/// let error = Recipe { pressure_index: Some(0), ..recipe }.build(&a).unwrap_err();
/// assert_eq!(error.to_string(), "invalid pressure index: it is only for cpr, not chebyshev");
/// # Ok::<(), ceed::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Recipe<'a, T: Scalar = f64> {
    /// ILU(0) by default.
    pub kind: PreconditionerKind,
    /// For block Jacobi, the size of each diagonal block; the matrix's own blocks by default.
    pub block_sizes: Option<&'a [usize]>,
    /// For ILU(0), also within CPR; natural by default.
    pub ordering: Option<RowOrder>,
    /// For CPR, the pressure's place in a block. By default the first refresh [finds](crate::find_pressure) it.
    pub pressure_index: Option<usize>,
    /// For AMG, the vectors that its levels must represent; constants if there are none.
    pub near_null_space: &'a [Vector<T>],
}

impl<T: Scalar> Recipe<'_, T> {
    /// The degree of [`PreconditionerKind::Chebyshev`].
    pub const CHEBYSHEV_STEPS: usize = 3;

    /// Refuses an option that the kind would ignore.
    pub fn check(&self) -> Result<()> {
        [
            (self.block_sizes.is_some(), RecipeOption::BlockSizes, "list of block sizes"),
            (self.ordering.is_some(), RecipeOption::Ordering, "ordering"),
            (self.pressure_index.is_some(), RecipeOption::PressureIndex, "pressure index"),
            (!self.near_null_space.is_empty(), RecipeOption::NearNullSpace, "near-null space"),
        ]
        .into_iter()
        .filter(|&(given, ..)| given)
        .find_map(|(_, option, what)| Some((what, option.only_for(self.kind)?)))
        .map_or(Ok(()), |(what, kinds)| {
            Err(Error::invalid(what, format!("it is only for {kinds}, not {}", self.kind)))
        })
    }

    /// Analyses the matrix's pattern and takes its values.
    pub fn build(&self, matrix: &Matrix<T>) -> Result<AnyPreconditioner<T>> {
        let mut built = self.analyse(matrix.ceed(), matrix.pattern())?;
        built.refresh(matrix).map(|()| built)
    }

    /// Does the work that depends on the pattern alone. [`refresh`](Preconditioner::refresh) the result before use.
    pub fn analyse(&self, ceed: &Ceed, pattern: &BlockPattern) -> Result<AnyPreconditioner<T>> {
        self.check()?;
        AnyPreconditioner::analyse(self, ceed, pattern)
    }
}
