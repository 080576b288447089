//! Reservoir wells, eliminated from the system [A Cᵀ; B D] without assembling anything.
//!
//! They are made of the library's own operations, so they run on the tuned kernels of any backend:
//! sparse products for B and C, a restriction to the perforated cells, and [`inverse`] for D.

mod coupling;
mod eliminated;
mod inverse;
mod ordering;
mod set;
mod trial;

use std::cell::{RefCell, RefMut};
use std::fmt;

pub(crate) use coupling::PressureCoupling;
pub use eliminated::{Eliminated, WithWells};
use inverse::{Inverse, Strategy};
pub use set::{Perforations, WellMatrix, WellSet};
use set::{Structure, Well};

use crate::backend::memory;
use crate::error::{check_length, check_square};
use crate::{
    BlockPattern, Ceed, ElemRestriction, Error, LinearOperator, Matrix, Result, Scalar, Stamp, Vector,
};

/// A [`WellSet`] on a backend, with every D factored.
///
/// ```
/// use ceed::{BlockPattern, Ceed, Ilu0, Perforations, Solver, WellMatrix, WellSet};
///
/// // One cell and one well: [4 1; 2 1] [x; x_w] = [6; 4].
/// let ceed = Ceed::new("auto")?;
/// let a = ceed.matrix(&BlockPattern::new(1, &[0, 1], &[0])?, &[4.0])?;
/// let mut set = WellSet::new(1, 1)?;
/// set.add(1, Perforations::new(&[0], &[2.0]), Perforations::new(&[0], &[1.0]), WellMatrix::Dense(&[1.0]))?;
/// let wells = ceed.wells(&set)?;
///
/// let (mut r, r_w) = (ceed.vector_from(&[6.0])?, ceed.vector_from(&[4.0])?);
/// let (mut x, mut x_w) = (ceed.vector(1)?, ceed.vector(1)?);
/// wells.reduce_rhs(&r_w, &mut r)?;
/// Solver::bicgstab().solve(&wells.eliminated_from(&a)?, &Ilu0::new(&a)?, &r, &mut x)?;
/// wells.recover(&r_w, &x, &mut x_w)?;
/// assert_eq!((x.to_vec()?, x_w.to_vec()?), (vec![1.0], vec![2.0]));
/// # Ok::<(), ceed::Error>(())
/// ```
pub struct Wells<T: Scalar = f64> {
    operators: RefCell<Operators<T>>,
    structure: Structure,
    strategies: Vec<Strategy>,
    /// False from the start of a replacement until it has succeeded.
    complete: bool,
}

/// All that depends on the structure. Well unknowns are in the working order of [`Inverse`].
struct Operators<T: Scalar> {
    /// From the caller's order of well unknowns.
    reorder: ElemRestriction<T>,
    b: Matrix<T>,
    inverse: Inverse<T>,
    /// −Cᵀ, with the rows of the perforated cells only.
    minus_c_transposed: Matrix<T>,
    perforated: ElemRestriction<T>,
    inflow: Vector<T>,
    identity: Stamp,
}

impl Ceed {
    /// Puts wells on the backend and factors them.
    pub fn wells<T: Scalar>(&self, set: &WellSet<T>) -> Result<Wells<T>> {
        let strategies = vec![Strategy::default(); set.len()];
        let operators = RefCell::new(Operators::new(self, &set.structure, &strategies)?);
        let mut wells = Wells { operators, structure: set.structure.clone(), strategies, complete: false };
        wells.replace(set)?;
        Ok(wells)
    }
}

impl<T: Scalar> Wells<T> {
    /// Takes another set. If only its values differ, nothing is analysed or allocated on the backend.
    /// After an error the wells cannot be applied until a replacement succeeds.
    pub fn replace(&mut self, set: &WellSet<T>) -> Result<()> {
        // The slow ways that a singular D was driven to say nothing about the next values.
        let misled = !self.complete && self.strategies.iter().any(|&way| way != Strategy::default());
        self.complete = false;
        if misled || self.structure != set.structure {
            self.rebuild(set, vec![Strategy::default(); set.len()])?;
        }
        // A singular pivot names one well at a time, so take ever more along with it.
        for batch in (0..).map(|attempt| 1 << (attempt / 2).min(30)) {
            let failed = self.operators.get_mut().inverse.refresh(&set.structure, &set.d, batch)?;
            if failed.is_empty() {
                break;
            }
            tracing::debug!(wells = ?failed, "factoring wells in a safer way");
            let mut strategies = self.strategies.clone();
            failed.into_iter().for_each(|well| strategies[well] = strategies[well].safer());
            self.rebuild(set, strategies)?;
        }
        let operators = self.operators.get_mut();
        operators.b.set_values(&set.b)?;
        operators.minus_c_transposed.set_values(&set.minus_c)?;
        self.complete = true;
        Ok(())
    }

    fn rebuild(&mut self, set: &WellSet<T>, strategies: Vec<Strategy>) -> Result<()> {
        let operators = self.operators.get_mut();
        *operators = Operators::new(operators.b.ceed(), &set.structure, &strategies)?;
        (self.structure, self.strategies) = (set.structure.clone(), strategies);
        Ok(())
    }

    /// The number of well unknowns. They are in the order in which the wells were added.
    pub fn unknowns(&self) -> usize {
        self.structure.unknowns()
    }

    /// The operator A − CᵀD⁻¹B, for a solver.
    pub fn eliminated_from<'a>(&'a self, a: &'a dyn LinearOperator<T>) -> Result<WithWells<'a, T>> {
        check_square(a.shape().0, a.shape().1)?;
        check_length(
            "the wells' vector of cell unknowns",
            self.structure.cells * self.structure.cell_dim,
            a.shape().0,
        )?;
        Ok(WithWells::new(a, self))
    }

    /// y −= CᵀD⁻¹B x
    pub fn subtract(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        let operators = &mut *self.operators()?;
        operators.b.apply(x, &mut operators.inverse.input)?;
        operators.subtract_solution(y)
    }

    /// Overwrites `flows`, a vector of well unknowns, with B x.
    pub fn apply_b(&self, x: &Vector<T>, flows: &mut Vector<T>) -> Result<()> {
        let Operators { reorder, b, inverse, .. } = &mut *self.operators()?;
        b.ceed().check("the vector of well unknowns", flows, self.unknowns())?;
        b.apply(x, &mut inverse.output)?;
        flows.fill(T::zero())?;
        reorder.add_transposed(&inverse.output, flows)
    }

    /// r −= CᵀD⁻¹r_w, which makes r the right-hand side for the operator with the wells eliminated.
    pub fn reduce_rhs(&self, r_w: &Vector<T>, r: &mut Vector<T>) -> Result<()> {
        let operators = &mut *self.operators()?;
        operators.b.ceed().check("the wells' right-hand side", r_w, self.unknowns())?;
        operators.reorder.apply(r_w, &mut operators.inverse.input)?;
        operators.subtract_solution(r)
    }

    /// x_w = D⁻¹(r_w − B x)
    pub fn recover(&self, r_w: &Vector<T>, x: &Vector<T>, x_w: &mut Vector<T>) -> Result<()> {
        let Operators { reorder, b, inverse, .. } = &mut *self.operators()?;
        b.ceed().check("the wells' right-hand side", r_w, self.unknowns())?;
        b.ceed().check("the vector of well unknowns", x_w, self.unknowns())?;
        b.apply(x, &mut inverse.output)?;
        reorder.apply(r_w, &mut inverse.input)?;
        inverse.input.axpy(-T::one(), &inverse.output)?;
        inverse.apply()?;
        x_w.fill(T::zero())?;
        reorder.add_transposed(&inverse.output, x_w)
    }

    fn operators(&self) -> Result<RefMut<'_, Operators<T>>> {
        if self.complete { Ok(self.operators.borrow_mut()) } else { Err(Error::NotRefreshed) }
    }
}

impl<T: Scalar> Operators<T> {
    fn new(ceed: &Ceed, structure: &Structure, strategies: &[Strategy]) -> Result<Self> {
        let inverse = Inverse::new(ceed, structure, strategies)?;
        let (unknowns, cell_dim) = (structure.unknowns(), structure.cell_dim);
        let mut order = memory::zeros(unknowns)?;
        inverse.places.iter().enumerate().for_each(|(unknown, &place)| order[place] = unknown);

        let mut cells =
            memory::collect(structure.wells.iter().flat_map(|well| &well.c).map(|&[_, cell]| cell as usize))?;
        cells.sort_unstable();
        cells.dedup();
        let perforated =
            memory::collect(cells.iter().flat_map(|cell| cell * cell_dim..(cell + 1) * cell_dim))?;

        // The well unknown and the cell unknown of each value of B or C.
        let triplets = |blocks: fn(&Well) -> &[[u32; 2]], number: &dyn Fn(usize) -> usize| {
            let count = structure.wells.iter().map(|well| blocks(well).len() * well.dim * cell_dim).sum();
            let mut triplets = (memory::with_capacity(count)?, memory::with_capacity(count)?);
            for well in &structure.wells {
                for &[segment, cell] in blocks(well) {
                    let first = number(cell as usize) * cell_dim;
                    for &place in
                        &inverse.places[well.unknowns.start + segment as usize * well.dim..][..well.dim]
                    {
                        triplets
                            .extend((first..first + cell_dim).map(|unknown| (place as u32, unknown as u32)));
                    }
                }
            }
            Ok::<_, Error>(triplets)
        };
        let b = triplets(|well| &well.b, &|cell| cell)?;
        let c = triplets(|well| &well.c, &|cell| cells.partition_point(|&other| other < cell))?;
        let cell_unknowns = structure.cells * cell_dim;
        Ok(Self {
            reorder: ceed.selection(unknowns, &order)?,
            b: ceed.zero_matrix(&BlockPattern::from_triplets((unknowns, cell_unknowns), 1, &b.0, &b.1)?)?,
            minus_c_transposed: ceed.zero_matrix(&BlockPattern::from_triplets(
                (perforated.len(), unknowns),
                1,
                &c.1,
                &c.0,
            )?)?,
            perforated: ceed.selection(cell_unknowns, &perforated)?,
            inflow: ceed.vector(perforated.len())?,
            inverse,
            identity: Stamp::new(),
        })
    }

    /// y −= CᵀD⁻¹ times the inverse's input.
    fn subtract_solution(&mut self, y: &mut Vector<T>) -> Result<()> {
        self.b.ceed().check("the vector of cell unknowns", y, self.b.shape().1)?;
        self.inverse.apply()?;
        self.minus_c_transposed.apply(&self.inverse.output, &mut self.inflow)?;
        self.perforated.add_transposed(&self.inflow, y)
    }
}

impl<T: Scalar> Eliminated<T> for Wells<T> {
    fn subtract(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.subtract(x, y)
    }

    fn recordable(&self) -> Option<Stamp> {
        let operators = self.operators().ok()?;
        let native = operators.b.recordable().and(operators.perforated.recordable()).is_some()
            && operators.inverse.is_recordable();
        native.then_some(operators.identity)
    }
}

impl<T: Scalar> fmt::Debug for Wells<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Wells")
            .field("wells", &self.strategies.len())
            .field("unknowns", &self.unknowns())
            .finish_non_exhaustive()
    }
}
