//! A preconditioner that is chosen at run time.

use std::fmt;

use crate::{
    Amg, BlockJacobi, BlockPattern, Ceed, Chebyshev, Cpr, Error, Fused, Identity, Ilu0, Joint,
    LinearOperator, Matrix, Preconditioner, Result, RowOrder, Scalar, Stamp, Vector, WellPressure, WellSet,
    find_pressure,
};

/// Which preconditioner a [`Recipe`] makes. It is [`Named`](crate::Named).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PreconditionerKind {
    /// [`Identity`].
    None,
    /// The inverse of the scalar diagonal.
    Jacobi,
    /// [`BlockJacobi`].
    BlockJacobi,
    /// [`Ilu0`].
    #[default]
    Ilu0,
    /// [`Amg`].
    Amg,
    /// [`Cpr`].
    Cpr,
    /// [`Recipe::CHEBYSHEV_STEPS`] of [`Chebyshev`] on block Jacobi, for a symmetric definite matrix. It keeps a
    /// copy of the values.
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
    /// For CPR, the pressure's place in a block. By default the first refresh [finds](find_pressure) it.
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
        let (rows, order) = (pattern.shape().0, self.ordering.unwrap_or_default());
        let jacobi = |size| BlockJacobi::analyse_uniform(ceed, pattern, size);
        let made = match self.kind {
            PreconditionerKind::None => Made::Plain(Box::new(Identity)),
            PreconditionerKind::Jacobi => Made::Plain(Box::new(jacobi(1)?)),
            PreconditionerKind::BlockJacobi => Made::Plain(Box::new(match self.block_sizes {
                Some(sizes) => BlockJacobi::analyse(ceed, pattern, sizes)?,
                None => jacobi(pattern.block_size())?,
            })),
            PreconditionerKind::Ilu0 => Made::Plain(Box::new(Ilu0::analyse_in_order(ceed, pattern, order)?)),
            PreconditionerKind::Amg => {
                Made::Amg(Box::new(Amg::analyse(ceed, pattern, self.near_null_space)?))
            }
            PreconditionerKind::Cpr => match self.pressure_index {
                Some(pressure) => Made::cpr(ceed, pattern, pressure, order)?,
                None => Made::Undecided(Undecided { ceed: ceed.clone(), pattern: pattern.clone(), order }),
            },
            PreconditionerKind::Chebyshev => Made::Plain(Box::new(Polynomial {
                jacobi: jacobi(pattern.block_size())?,
                matrix: ceed.zero_matrix(&pattern.in_stored_order())?,
                chebyshev: Chebyshev::new(ceed, rows, Self::CHEBYSHEV_STEPS, 1.0..=2.0)?,
                refreshed: false,
            })),
        };
        Ok(AnyPreconditioner { kind: self.kind, made })
    }
}

/// What a [`Recipe`] makes.
pub struct AnyPreconditioner<T: Scalar = f64> {
    kind: PreconditionerKind,
    made: Made<T>,
}

enum Made<T: Scalar> {
    Plain(Box<dyn Preconditioner<T> + Send + Sync>),
    Amg(Box<Amg<T>>),
    /// With its pressure index.
    Cpr(Box<Cpr<T>>, usize),
    Undecided(Undecided),
}

impl<T: Scalar> Made<T> {
    fn cpr(ceed: &Ceed, pattern: &BlockPattern, pressure: usize, order: RowOrder) -> Result<Self> {
        Ok(Self::Cpr(Box::new(Cpr::analyse_in_order(ceed, pattern, pressure, order)?), pressure))
    }
}

/// CPR, until values show which unknown is the pressure.
struct Undecided {
    ceed: Ceed,
    pattern: BlockPattern,
    order: RowOrder,
}

impl<T: Scalar> Preconditioner<T> for Undecided {
    fn apply(&self, _: &Vector<T>, _: &mut Vector<T>) -> Result<()> {
        Err(Error::NotRefreshed)
    }
}

impl<T: Scalar> AnyPreconditioner<T> {
    /// Its kind.
    pub fn kind(&self) -> PreconditionerKind {
        self.kind
    }

    /// The pressure unknown of CPR, once that is known.
    pub fn pressure_index(&self) -> Option<usize> {
        if let Made::Cpr(_, pressure) = self.made { Some(pressure) } else { None }
    }

    /// The rows of each level of a multigrid; none for other kinds, or before the first refresh.
    pub fn level_sizes(&self) -> Vec<usize> {
        match &self.made {
            Made::Amg(amg) => amg.level_sizes(),
            Made::Cpr(cpr, _) => cpr.level_sizes(),
            _ => Vec::new(),
        }
    }

    /// As [`Cpr::set_wells`], before a refresh from `matrix`. The other kinds leave wells out.
    pub fn set_wells(
        &mut self,
        matrix: &Matrix<T>,
        set: &WellSet<T>,
        pressures: &[WellPressure],
    ) -> Result<()> {
        match self.decided(matrix)? {
            Made::Cpr(cpr, _) => cpr.set_wells(set, pressures),
            _ => Ok(()),
        }
    }

    /// Like a refresh, but a multigrid chooses its levels anew.
    pub fn rebuild(&mut self, matrix: &Matrix<T>) -> Result<()> {
        match self.decided(matrix)? {
            Made::Amg(amg) => amg.rebuild(matrix),
            Made::Cpr(cpr, _) => cpr.rebuild(matrix),
            _ => self.refresh(matrix),
        }
    }

    fn decided(&mut self, matrix: &Matrix<T>) -> Result<&mut Made<T>> {
        if let Made::Undecided(Undecided { ceed, pattern, order }) = &self.made {
            matrix.check_fits(ceed, pattern)?;
            let pressure =
                find_pressure(matrix)?.ok_or_else(|| crate::cpr::unclear_pressure(pattern.block_size()))?;
            self.made = Made::cpr(ceed, pattern, pressure, *order)?;
        }
        Ok(&mut self.made)
    }

    fn inner(&self) -> &dyn Preconditioner<T> {
        match &self.made {
            Made::Plain(plain) => &**plain,
            Made::Amg(amg) => &**amg,
            Made::Cpr(cpr, _) => &**cpr,
            Made::Undecided(undecided) => undecided,
        }
    }
}

impl<T: Scalar> Preconditioner<T> for AnyPreconditioner<T> {
    fn apply(&self, r: &Vector<T>, z: &mut Vector<T>) -> Result<()> {
        self.inner().apply(r, z)
    }

    fn refresh(&mut self, matrix: &Matrix<T>) -> Result<()> {
        match self.decided(matrix)? {
            Made::Plain(plain) => plain.refresh(matrix),
            Made::Amg(amg) => amg.refresh(matrix),
            Made::Cpr(cpr, _) => cpr.refresh(matrix),
            Made::Undecided(undecided) => undecided.refresh(matrix),
        }
    }

    fn recordable(&self) -> Option<Stamp> {
        self.inner().recordable()
    }

    fn fused_with(&self, a: &dyn LinearOperator<T>) -> Option<Fused<'_, T>> {
        self.inner().fused_with(a)
    }

    fn joint_with(&self, a: &Matrix<T>) -> Option<&dyn Joint<T>> {
        self.inner().joint_with(a)
    }
}

impl<T: Scalar> fmt::Debug for AnyPreconditioner<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AnyPreconditioner").field("kind", &self.kind).finish_non_exhaustive()
    }
}

/// Chebyshev steps that own their matrix, and so keep the values of the last refresh.
struct Polynomial<T: Scalar> {
    matrix: Matrix<T>,
    jacobi: BlockJacobi<T>,
    chebyshev: Chebyshev<T>,
    refreshed: bool,
}

impl<T: Scalar> Preconditioner<T> for Polynomial<T> {
    fn apply(&self, r: &Vector<T>, z: &mut Vector<T>) -> Result<()> {
        self.refreshed.then_some(()).ok_or(Error::NotRefreshed)?;
        self.chebyshev.on(&self.matrix, &self.jacobi).apply(r, z)
    }

    fn refresh(&mut self, matrix: &Matrix<T>) -> Result<()> {
        matrix.check_fits(self.matrix.ceed(), self.matrix.pattern())?;
        self.refreshed = false;
        self.jacobi.refresh(matrix)?;
        self.matrix.set_values_from(matrix.values())?;
        self.chebyshev.estimate_again(&self.matrix, &self.jacobi)?;
        self.refreshed = true;
        Ok(())
    }

    fn recordable(&self) -> Option<Stamp> {
        self.chebyshev.on(&self.matrix, &self.jacobi).recordable().filter(|_| self.refreshed)
    }
}
