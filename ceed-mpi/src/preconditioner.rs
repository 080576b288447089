//! A preconditioner for each rank's own rows.

use std::fmt;

use ceed_core::ranks::{Ranks, all_equal, unclear_pressure};
use ceed_core::{
    AnyPreconditioner, BlockPattern, Error, Ilu0, Joint, Matrix, Preconditioner, PreconditionerKind as Kind,
    Recipe, Result, Scalar, Vector, WellPressure, find_pressure,
};
use parking_lot::Mutex;

use crate::overlap::Overlap;
use crate::pressure::SpreadStage;
use crate::{Partition, SpreadMatrix, SpreadWells, invalid};

/// What a [`Recipe`] makes of each rank's rows, without their couplings to other ranks. The multigrid of CPR's
/// pressure stage does span the ranks.
pub struct SpreadPreconditioner<T: Scalar = f64> {
    own: Own<T>,
    overlap: Option<Overlap<T>>,
    refreshed: bool,
    partition: Partition<T>,
    pattern: BlockPattern,
}

enum Own<T: Scalar> {
    Plain(AnyPreconditioner<T>),
    /// The stage is missing, on all ranks, until they have found the pressure.
    Cpr(Box<Ilu0<T>>, Option<Box<Mutex<SpreadStage<T>>>>),
}

impl<T: Scalar> SpreadPreconditioner<T> {
    /// Analyses the matrix's pattern and takes its values.
    ///
    /// With an `overlap`, AMG or ILU(0), also that of CPR, takes in that many layers of the neighbours' rows, and
    /// keeps the result for the owned ones. That is not symmetric, so it does not suit CG. The recipe's block sizes
    /// and near-null space are those of the owned rows.
    pub fn new(a: &SpreadMatrix<T>, recipe: &Recipe<'_, T>, overlap: usize) -> Result<Self> {
        let mut preconditioner = Self::analyse(a, recipe, overlap)?;
        preconditioner.refresh(a).map(|()| preconditioner)
    }

    /// Does the work of [`new`](Self::new) that depends on the pattern alone. Refresh it before use.
    pub fn analyse(a: &SpreadMatrix<T>, recipe: &Recipe<'_, T>, overlap: usize) -> Result<Self> {
        let (partition, team) = (a.partition().clone(), a.partition().team());
        team.together(|| {
            recipe.check()?;
            let pressure = recipe.pressure_index.map_or(u64::MAX, |index| index as u64);
            let modes = if overlap > 0 { recipe.near_null_space.len() } else { 0 };
            if !all_equal(&*team.0, &[recipe.kind as u64, overlap as u64, pressure, modes as u64])? {
                return Err(invalid(
                    "preconditioner",
                    "the ranks differ in its kind, its overlap or its options",
                ));
            }
            Self::check_overlap(recipe.kind, overlap)?;
            let overlap = (overlap > 0).then(|| Overlap::new(a, overlap)).transpose()?;
            // The copies are plain vectors, so that a rank's multigrid takes their norms on its own.
            let copy = |mode: &Vector<T>| match &overlap {
                Some(overlap) => overlap.extended(mode),
                None => {
                    let mut plain = partition.ceed().vector(mode.len())?;
                    plain.copy_from(mode).map(|()| plain)
                }
            };
            let near_null_space = &recipe.near_null_space.iter().map(copy).collect::<Result<Vec<_>>>()?;

            let (ceed, pattern) = (partition.ceed(), own_matrix(&overlap, a).pattern());
            let own = match recipe.kind {
                Kind::Cpr => Ilu0::analyse_in_order(ceed, pattern, recipe.ordering.unwrap_or_default())
                    .map(|ilu| Own::Cpr(Box::new(ilu), None)),
                _ => Recipe { near_null_space, ..*recipe }.analyse(ceed, pattern).map(Own::Plain),
            };
            let mut own = own.map_err(|error| with_ids(error, &partition, overlap.as_ref()))?;
            if let (Own::Cpr(_, stage), Some(pressure)) = (&mut own, recipe.pressure_index) {
                *stage = Some(Box::new(Mutex::new(SpreadStage::analyse(a, pressure)?)));
            }
            Ok(Self { own, overlap, refreshed: false, partition, pattern: a.local.pattern().clone() })
        })
    }

    /// Refuses an overlap that the kind would ignore. It needs no other rank.
    pub fn check_overlap(kind: Kind, overlap: usize) -> Result<()> {
        if overlap == 0 || matches!(kind, Kind::Ilu0 | Kind::Amg | Kind::Cpr) {
            return Ok(());
        }
        Err(invalid("overlap", format!("it is only for ilu0, amg or cpr, not {kind}")))
    }

    /// Takes the current values of `a`, which has the partition and the pattern that were analysed.
    pub fn refresh(&mut self, a: &SpreadMatrix<T>) -> Result<()> {
        self.update(a, false)
    }

    /// Like a refresh, but a multigrid chooses its levels anew.
    pub fn rebuild(&mut self, a: &SpreadMatrix<T>) -> Result<()> {
        self.update(a, true)
    }

    /// As [`Cpr::set_wells`](ceed_core::Cpr::set_wells), before a refresh from `a`. Each rank's part of a well gets
    /// a pressure of its own. The other kinds leave wells out.
    pub fn set_wells(
        &mut self,
        a: &SpreadMatrix<T>,
        wells: &SpreadWells<T>,
        pressures: &[WellPressure],
    ) -> Result<()> {
        self.change(a, |this| {
            wells.check(&this.partition)?;
            this.stage().map_or(Ok(()), |stage| stage.stage.set_wells(&wells.set, pressures))
        })
    }

    /// As [`Cpr::set_weights`](ceed_core::Cpr::set_weights), for the owned rows, before a refresh from `a`.
    pub fn set_weights(&mut self, a: &SpreadMatrix<T>, weights: &Vector<T>) -> Result<()> {
        self.change(a, |this| {
            this.stage()
                .ok_or_else(|| invalid("weights", "they are only for cpr"))?
                .stage
                .set_weights(weights)
        })
    }

    /// The pressure unknown of CPR, once that is known.
    pub fn pressure_index(&self) -> Option<usize> {
        if let Own::Cpr(_, Some(stage)) = &self.own { Some(stage.lock().stage.pressure()) } else { None }
    }

    /// The rows of each level of this rank's multigrid. CPR's last levels have the rows of all ranks.
    pub fn level_sizes(&self) -> Vec<usize> {
        match &self.own {
            Own::Plain(own) => own.level_sizes(),
            Own::Cpr(_, stage) => stage.iter().flat_map(|stage| stage.lock().stage.level_sizes()).collect(),
        }
    }

    fn stage(&mut self) -> Option<&mut SpreadStage<T>> {
        if let Own::Cpr(_, Some(stage)) = &mut self.own { Some(stage.get_mut()) } else { None }
    }

    /// Checks `a`, completes a CPR that has been waiting for values, and runs `change`.
    fn change(&mut self, a: &SpreadMatrix<T>, change: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (team, pattern) = (self.partition.team().clone(), a.local.pattern());
        self.refreshed = false;
        let found = team.together(|| {
            let own = (self.pattern.row_offsets(), self.pattern.columns());
            if *a.partition() != self.partition || (pattern.row_offsets(), pattern.columns()) != own {
                return Err(Error::PatternMismatch);
            }
            a.check()?;
            let analyse = || SpreadStage::analyse(a, seek_pressure(a)?);
            let found = matches!(self.own, Own::Cpr(_, None)).then(analyse).transpose()?;
            // Within a caller's own `together`, only this tells that no rank has failed.
            team.0.sum(&mut []).map(|()| found)
        })?;
        if let (Own::Cpr(_, stage), Some(found)) = (&mut self.own, found) {
            *stage = Some(Box::new(Mutex::new(found)));
        }
        team.together(|| change(self))
    }

    fn update(&mut self, a: &SpreadMatrix<T>, chooses_levels: bool) -> Result<()> {
        self.change(a, |Self { own, overlap, partition, .. }| {
            overlap.as_mut().map_or(Ok(()), |overlap| overlap.refresh(a))?;
            let matrix = own_matrix(overlap, a);
            let outcome = match own {
                Own::Plain(own) if chooses_levels => own.rebuild(matrix),
                Own::Plain(own) => own.refresh(matrix),
                Own::Cpr(ilu, _) => ilu.refresh(matrix),
            };
            outcome.map_err(|error| with_ids(error, partition, overlap.as_ref()))?;
            let Own::Cpr(_, Some(stage)) = own else { return Ok(()) };
            if chooses_levels {
                stage.get_mut().stage.forget_levels();
            }
            stage.get_mut().refresh(a).map_err(|error| with_ids(error, partition, None))
        })?;
        self.refreshed = true;
        Ok(())
    }

    fn run(
        &self,
        r: &Vector<T>,
        z: &mut Vector<T>,
        work: impl FnOnce(&mut Vector<T>) -> Result<()>,
    ) -> Result<()> {
        self.partition.map(r, z, |z| if self.refreshed { work(z) } else { Err(Error::NotRefreshed) })
    }
}

/// The pressure index that the ranks with most of the rows see.
fn seek_pressure<T: Scalar>(a: &SpreadMatrix<T>) -> Result<usize> {
    let partition = a.partition();
    let found = find_pressure(&a.interior.matrix).map_err(|error| with_ids(error, partition, None))?;
    let votes =
        partition.team().all_lists(&[[found.unwrap_or(usize::MAX), partition.owned().len()]])?.concat();
    let rows = |index: Option<usize>| {
        votes
            .iter()
            .filter(|vote| index.is_none_or(|index| vote[0] == index))
            .map(|vote| vote[1])
            .sum::<usize>()
    };
    let size = partition.block_size();
    (0..size)
        .find(|&index| size == 1 || 2 * rows(Some(index)) > rows(None))
        .ok_or_else(|| unclear_pressure(size))
}

fn own_matrix<'a, T: Scalar>(overlap: &'a Option<Overlap<T>>, a: &'a SpreadMatrix<T>) -> &'a Matrix<T> {
    overlap.as_ref().map_or(&a.interior.matrix, |overlap| &overlap.matrix)
}

/// Names a bad block by the id of its first block row, as if the matrix were whole.
pub(crate) fn with_ids<T: Scalar>(
    mut error: Error,
    partition: &Partition<T>,
    overlap: Option<&Overlap<T>>,
) -> Error {
    if let Error::SingularBlock { block, rows } | Error::MissingDiagonal { block, rows } = &mut error {
        let size = partition.block_size();
        let id = overlap
            .map_or_else(|| partition.id_at(rows.start / size), |overlap| overlap.ids[rows.start / size]);
        let first = (id as usize).saturating_mul(size).saturating_add(rows.start % size);
        *rows = first..first.saturating_add(rows.len());
        if [1, size].contains(&rows.len()) {
            *block = first / rows.len();
        }
    }
    error
}

impl<T: Scalar> Preconditioner<T> for SpreadPreconditioner<T> {
    fn apply(&self, r: &Vector<T>, z: &mut Vector<T>) -> Result<()> {
        let apply = |own: &dyn Preconditioner<T>, r: &Vector<T>, z: &mut Vector<T>| match &self.overlap {
            Some(overlap) => overlap.apply(own, r, z),
            None => own.apply(r, z),
        };
        self.run(r, z, |z| match &self.own {
            Own::Plain(own) => apply(own, r, z),
            Own::Cpr(ilu, Some(stage)) => stage.lock().run(r, z, |residual, z| apply(&**ilu, residual, z)),
            Own::Cpr(_, None) => Err(Error::NotRefreshed),
        })
    }

    fn refresh(&mut self, _: &Matrix<T>) -> Result<()> {
        Err(invalid("matrix", "a spread preconditioner is refreshed from a spread matrix"))
    }

    fn joint_with(&self, a: &Matrix<T>) -> Option<&dyn Joint<T>> {
        match &self.own {
            _ if !self.refreshed => None,
            Own::Plain(own) => own.joint_with(a),
            Own::Cpr(ilu, _) => ilu.joint_with(a).map(|_| self as _),
        }
    }
}

impl<T: Scalar> Joint<T> for SpreadPreconditioner<T> {
    fn apply_jointly(&self, r: &Vector<T>, z: &mut Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.run(r, z, |z| {
            let unsupported = || Error::Unsupported { what: "a joint product" };
            let (Own::Cpr(ilu, Some(stage)), None) = (&self.own, &self.overlap) else {
                return Err(unsupported());
            };
            let (mut stage, ilu) = (stage.lock(), ilu.joint().ok_or_else(unsupported)?);
            stage.run(r, z, |residual, z| ilu.apply_jointly(residual, z, y))?;
            stage.add_product(r, y)
        })
    }
}

impl<T: Scalar> fmt::Debug for SpreadPreconditioner<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SpreadPreconditioner").field("partition", &self.partition).finish_non_exhaustive()
    }
}
