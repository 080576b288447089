//! CPR's first stage: the weights, the pressure system, and the residual that its solution leaves.

use std::iter::repeat_n;

use super::pressure::PressureSystem;
use super::{Decoupling, WellPressure, balance};
use crate::amg::Border;
use crate::backend::object::Routine;
use crate::backend::{Description, Mode, Slot, Step, memory};
use crate::ranks::{Ranks, any};
use crate::{
    BlockJacobi, BlockPattern, Ceed, Error, Matrix, Preconditioner, Result, Scalar, Stamp, Vector, WellSet,
};

/// The blocks C that a rank's rows have in other ranks' columns, as the pressure stage needs them.
pub trait Outside<T: Scalar> {
    /// The ranks that have the other rows.
    fn ranks(&self) -> &dyn Ranks;

    /// The structure of WᵀCE, in a pressure system whose `rows` begin with this rank's cells.
    fn border(&self, rows: usize) -> Result<Box<dyn Border<T>>>;

    /// What that is refreshed with, for these weights.
    fn weigh(&mut self, weights: &Vector<T>) -> Result<&Vector<T>>;
}

/// All of [`Cpr`](crate::Cpr) but its ILU(0). Its methods are those of the same names there.
pub struct PressureStage<T: Scalar> {
    description: Decoupling,
    decoupling: Routine<T>,
    /// `None` for the caller's weights.
    quasi_impes: Option<QuasiImpes<T>>,
    weights: Vector<T>,
    /// y += r − s
    add_difference: Routine<T>,
    pressure: PressureSystem<T>,
    residual: Vector<T>,
    refreshed: bool,
}

struct QuasiImpes<T: Scalar> {
    diagonal: BlockJacobi<T>,
    /// E·1
    indicator: Vector<T>,
    /// What each weight is multiplied by, if the cells' equations needed [`balance`].
    factors: Option<Vector<T>>,
}

/// The vector that is 1 in one unknown of each block, and 0 in the others.
pub(super) fn indicator<T: Scalar>(ceed: &Ceed, pattern: &BlockPattern, unknown: usize) -> Result<Vector<T>> {
    let mut values = memory::zeros(pattern.shape().1)?;
    values.iter_mut().skip(unknown).step_by(pattern.block_size()).for_each(|value| *value = T::one());
    ceed.vector_from(&values)
}

impl<T: Scalar> PressureStage<T> {
    /// Does the work that depends on the pattern alone.
    pub fn analyse(ceed: &Ceed, pattern: &BlockPattern, pressure: usize) -> Result<Self> {
        let (description, rows) = (Decoupling::new(pattern, pressure)?, pattern.shape().0);
        let diagonal = BlockJacobi::analyse_uniform(ceed, pattern, pattern.block_size())?;
        let (r, s, y) = (Slot::Input(0), Slot::Input(1), Slot::Output(0));
        Ok(Self {
            decoupling: Routine::new(ceed, Description::Decoupling(&description))?,
            description,
            quasi_impes: Some(QuasiImpes {
                diagonal,
                indicator: indicator(ceed, pattern, pressure)?,
                factors: None,
            }),
            weights: ceed.vector(rows)?,
            add_difference: Routine::step(ceed, &Step::new().update(y, y + (r - s * 1.0)))?,
            pressure: PressureSystem::new(ceed, pattern, None)?,
            residual: ceed.vector(rows)?,
            refreshed: false,
        })
    }

    /// The pressure's place in a block.
    pub fn pressure(&self) -> usize {
        self.description.pressure()
    }

    /// The rows of the pressure system: the cells, and then the wells.
    pub fn rows(&self) -> usize {
        self.pressure.solution.len()
    }

    /// Takes the caller's weights.
    pub fn set_weights(&mut self, weights: &Vector<T>) -> Result<()> {
        self.weights.ceed().check("the vector of weights", weights, self.weights.len())?;
        (self.refreshed, self.quasi_impes) = (false, None);
        self.weights.copy_from(weights)
    }

    /// Gives each well an unknown.
    pub fn set_wells(&mut self, set: &WellSet<T>, pressures: &[WellPressure]) -> Result<()> {
        let cells = self.description.pattern();
        let coupling = set.pressure_coupling(cells, pressures)?;
        let coupling = Some(&coupling).filter(|coupling| coupling.wells > 0);
        if !self.pressure.take_wells(coupling) {
            self.pressure = PressureSystem::new(self.weights.ceed(), cells, coupling)?;
        }
        self.refreshed = false;
        Ok(())
    }

    /// The rows of each level. With other ranks, those of this one down to the level that is gathered, and from
    /// there those of all.
    pub fn level_sizes(&self) -> Vec<usize> {
        let Some(multigrid) = &self.pressure.multigrid else { return Vec::new() };
        let (own, gathered) = (multigrid.sizes(), multigrid.gathered_sizes());
        [&own[..own.len() - gathered.len().min(1)], gathered].concat()
    }

    /// Checks that `matrix` is one that it can be refreshed from, and holds no values until it is.
    pub fn expect(&mut self, matrix: &Matrix<T>) -> Result<()> {
        matrix.check_fits(self.weights.ceed(), self.description.pattern())?;
        self.refreshed = false;
        Ok(())
    }

    /// Makes the next refresh choose the levels anew.
    pub fn forget_levels(&mut self) {
        (self.pressure.multigrid, self.refreshed) = (None, false);
    }

    /// Takes new values. With an `outside`, which it then always needs, all ranks refresh and run it together.
    pub fn refresh(&mut self, matrix: &Matrix<T>, outside: Option<&mut dyn Outside<T>>) -> Result<()> {
        self.expect(matrix)?;
        let (pressure, pattern) = (&mut self.pressure, self.description.pattern());
        if outside
            .as_ref()
            .map_or(Ok(pressure.needs_levels()), |outside| any(outside.ranks(), pressure.needs_levels()))?
        {
            pressure.multigrid = None;
        }
        // SAFETY: the matrix is checked, and the weights were made for the decoupling.
        unsafe {
            self.decoupling.refresh(matrix.values())?;
            if let Some(QuasiImpes { diagonal, indicator, factors }) = &mut self.quasi_impes {
                // These weights take a cell's other unknowns out of its own pressure equation.
                diagonal.refresh(matrix)?;
                diagonal.apply_transposed(indicator, &mut self.weights)?;
                // Weights of one size keep the fluxes between cells cancelling, which aggregates need.
                self.decoupling.apply(Mode::Scale, &[], &mut [&mut self.weights])?;
                if pressure.multigrid.is_none() {
                    let entries = pressure.weigh(&self.decoupling, &self.weights)?;
                    let of_cells = balance::row_factors(&pattern.scalar()?, &entries.read()?)?;
                    let spread = |of_cells: Vec<T>| {
                        let each = of_cells.iter().flat_map(|&factor| repeat_n(factor, pattern.block_size()));
                        matrix.ceed().vector_from(&memory::collect(each)?)
                    };
                    *factors = of_cells.map(spread).transpose()?;
                }
                factors.iter().try_for_each(|factors| self.weights.pointwise_multiply(factors))?;
            }
            pressure.refresh(&self.decoupling, &self.weights, outside)?;
        }
        self.refreshed = true;
        Ok(())
    }

    /// Finds the pressures p for `r`, has `second` overwrite `z` from p and the residual that p leaves in this rank's
    /// columns, and adds p to that.
    pub fn run(
        &mut self,
        r: &Vector<T>,
        z: &mut Vector<T>,
        second: impl FnOnce(&Vector<T>, &mut Vector<T>, &mut Vector<T>) -> Result<()>,
    ) -> Result<()> {
        self.refreshed.then_some(()).ok_or(Error::NotRefreshed)?;
        let Self { decoupling, weights, pressure, residual, .. } = self;
        // `second` could have put other vectors in the place of these.
        let check =
            |residual: &Vector<T>, z: &Vector<T>| weights.ceed().check_pair(residual, z, weights.len());
        check(r, z).and_then(|()| check(residual, z))?;
        // SAFETY: the vectors are checked, or were made for the decoupling.
        unsafe {
            decoupling.apply(Mode::Transposed, &[weights, r], &mut [&mut pressure.rhs])?;
            pressure.solve()?;
            decoupling.apply(Mode::Residual, &[&pressure.solution, r], &mut [residual])?;
            pressure.subtract_wells(residual)?;
            second(&pressure.solution, residual, z)?;
            check(residual, z)?;
            decoupling.apply(Mode::Forward, &[&pressure.solution], &mut [z])
        }
    }

    /// Adds A E p of the last [`run`](Self::run) to `y`, and whatever `second` took from the residual.
    pub fn add_product(&mut self, r: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        let check = |input: &Vector<T>| self.weights.ceed().check_pair(input, y, self.weights.len());
        check(r).and_then(|()| check(&self.residual))?;
        // That is what the stage took from r, but for the wells' part.
        // SAFETY: all three vectors have been checked.
        unsafe { self.add_difference.apply(Mode::Forward, &[r, &self.residual], &mut [y])? };
        self.pressure.subtract_wells(y)
    }

    pub(super) fn recordable(&self) -> Option<Stamp> {
        self.pressure.recordable().filter(|_| self.refreshed && self.decoupling.is_native())
    }
}
