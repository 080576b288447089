//! An operator with wells eliminated from it.

use std::any::Any;

use ceed::{AnyPreconditioner, PreconditionerKind, Recipe, Result, WellPressure, WellSet, Wells};

use crate::{Approximation, Kind, Operator, OperatorUser, Values, Vector, invalid};

const NAME: &str = "an operator with wells";

struct WithWells {
    reservoir: Operator,
    cell_dim: usize,
    set: WellSet,
    /// For each well, if the caller has said.
    pressures: Vec<Option<WellPressure>>,
    wells: Wells,
}

impl Operator {
    /// A − CᵀD⁻¹B, for cells of `cell_dim` unknowns. It has no wells until they are set.
    pub fn with_wells(reservoir: &Self, cell_dim: usize) -> Result<Self> {
        let rows = reservoir.shape().0;
        if cell_dim == 0 || !rows.is_multiple_of(cell_dim) {
            return Err(invalid("cell dimension", format!("{cell_dim} does not divide the {rows} rows")));
        }
        let set = WellSet::new(rows / cell_dim, cell_dim)?;
        let wells = reservoir.context().ceed().wells(&set)?;
        let kind = WithWells { reservoir: reservoir.clone(), cell_dim, set, pressures: Vec::new(), wells };
        Self::new(reservoir.context(), kind)
    }

    /// Replaces all wells by those that `add` puts in an empty set, and returns the number of their unknowns.
    /// `add` is given the unknowns of a cell, and returns each well's pressure. If it fails, the old wells stay.
    pub fn set_wells(
        &self,
        add: impl FnOnce(&mut WellSet, usize) -> Result<Vec<Option<WellPressure>>>,
    ) -> Result<usize> {
        self.write_as(NAME, |own: &mut WithWells| {
            let mut set = WellSet::new(self.shape().0 / own.cell_dim, own.cell_dim)?;
            own.pressures = add(&mut set, own.cell_dim)?;
            own.set = set;
            own.wells.replace(&own.set).map(|()| own.set.unknowns())
        })
    }

    /// r −= CᵀD⁻¹r_w
    pub fn reduce_rhs(&self, r_w: &Vector, r: &Vector) -> Result<()> {
        self.read_as(NAME, |own: &WithWells| r.write_from(r_w, |r_w, r| own.wells.reduce_rhs(r_w, r)))
    }

    /// x_w = D⁻¹(r_w − B x)
    pub fn recover(&self, r_w: &Vector, x: &Vector, x_w: &Vector) -> Result<()> {
        self.read_as(NAME, |own: &WithWells| {
            x.read(|x| {
                x_w.check_apart(x)?;
                x_w.write_from(r_w, |r_w, x_w| own.wells.recover(r_w, x, x_w))
            })
        })
    }
}

impl Kind for WithWells {
    fn name(&self) -> &'static str {
        NAME
    }

    fn lend(&self, user: OperatorUser<'_>) -> Result<()> {
        self.reservoir.lend(|a| user(&self.wells.eliminated_from(a)?))
    }

    fn set_values(&mut self, values: Values<'_>) -> Result<()> {
        self.reservoir.set_values(values)
    }

    fn precondition(&self, _: &Operator, recipe: &Recipe<'_>) -> Result<Box<dyn Approximation>> {
        self.reservoir.read_matrix(|matrix| matrix.precondition(&self.reservoir, recipe))
    }
}

/// Tells CPR of the wells in `a`, if it has any, and returns `a` without them.
pub(super) fn hand_over(a: &Operator, preconditioner: &mut AnyPreconditioner) -> Result<Operator> {
    a.kind().read(|kind| {
        let Some(own) = (&**kind as &dyn Any).downcast_ref::<WithWells>() else { return Ok(a.clone()) };
        if preconditioner.kind() == PreconditionerKind::Cpr {
            let unsaid =
                |k| invalid("well", format!("CPR must know which unknown of well {k} is its pressure"));
            let pressures =
                own.pressures.iter().enumerate().map(|(k, pressure)| pressure.ok_or_else(|| unsaid(k)));
            let pressures = pressures.collect::<Result<Vec<_>>>()?;
            own.reservoir.read_matrix(|matrix| preconditioner.set_wells(matrix, &own.set, &pressures))?;
        }
        Ok(own.reservoir.clone())
    })
}
