//! One type for every kind of preconditioner.

use std::fmt;

use super::polynomial::Polynomial;
use crate::{
    Amg, BlockJacobi, BlockPattern, Ceed, Cpr, Error, Fused, Identity, Ilu0, Joint, LinearOperator, Matrix,
    Preconditioner, PreconditionerKind, Recipe, Result, RowOrder, Scalar, Stamp, Vector, WellPressure,
    WellSet, find_pressure,
};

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
    /// The recipe has been checked.
    pub(super) fn analyse(recipe: &Recipe<'_, T>, ceed: &Ceed, pattern: &BlockPattern) -> Result<Self> {
        let order = recipe.ordering.unwrap_or_default();
        let jacobi = |size| BlockJacobi::analyse_uniform(ceed, pattern, size);
        let made = match recipe.kind {
            PreconditionerKind::None => Made::Plain(Box::new(Identity)),
            PreconditionerKind::Jacobi => Made::Plain(Box::new(jacobi(1)?)),
            PreconditionerKind::BlockJacobi => Made::Plain(Box::new(match recipe.block_sizes {
                Some(sizes) => BlockJacobi::analyse(ceed, pattern, sizes)?,
                None => jacobi(pattern.block_size())?,
            })),
            PreconditionerKind::Ilu0 => Made::Plain(Box::new(Ilu0::analyse_in_order(ceed, pattern, order)?)),
            PreconditionerKind::Amg => {
                Made::Amg(Box::new(Amg::analyse(ceed, pattern, recipe.near_null_space)?))
            }
            PreconditionerKind::Cpr => match recipe.pressure_index {
                Some(pressure) => Made::cpr(ceed, pattern, pressure, order)?,
                None => Made::Undecided(Undecided { ceed: ceed.clone(), pattern: pattern.clone(), order }),
            },
            PreconditionerKind::Chebyshev => Made::Plain(Box::new(Polynomial::analyse(ceed, pattern)?)),
        };
        Ok(Self { kind: recipe.kind, made })
    }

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
