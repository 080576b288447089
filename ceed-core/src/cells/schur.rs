//! The implicit Schur complement of a damped least-squares problem, and its preconditioners.

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;

use super::damped::DampedBlocks;
use super::{CellMatrix, Points};
use crate::backend::object::Routine;
use crate::backend::{Description, Mode};
use crate::{Error, LinearOperator, Preconditioner, Result, Scalar, Stamp, Vector};

/// For min ‖J x − b‖² + ‖D x‖² with J = [E F] and a diagonal D, the operator that is left when the
/// unknowns of E are eliminated:
///
/// S = FᵀF + D_f² − FᵀE (EᵀE + D_e²)⁻¹ EᵀF.
///
/// ```
/// use ceed::{Ceed, CellArrays, CellPattern, Schur, SchurBlocks, Solver};
///
/// // J = [1 1; 1 −1] and b = [3; 1], without damping.
/// let ceed = Ceed::new("auto")?;
/// let (cell_offsets, cell_columns, cell_positions) = (&[0, 2], &[0, 1], &[0, 2]);
/// let arrays = CellArrays { row_sizes: &[2], column_sizes: &[1, 1], cell_offsets, cell_columns, cell_positions, value_count: 4 };
/// let mut schur = Schur::new(ceed.cell_matrix(&CellPattern::new(arrays)?, 1)?)?;
/// let mut jacobi = schur.preconditioner(SchurBlocks::Complement)?;
/// schur.jacobian_mut().set_values(&[1.0, 1.0, 1.0, -1.0])?;
/// schur.refresh(&ceed.vector(2)?)?;
/// jacobi.refresh_from(&schur)?;
///
/// let b = ceed.vector_from(&[3.0, 1.0])?;
/// let (mut rhs, mut x_f, mut x) = (ceed.vector(1)?, ceed.vector(1)?, ceed.vector(2)?);
/// schur.reduce_rhs(&b, &mut rhs)?;
/// Solver::cg().solve(&schur, &jacobi, &rhs, &mut x_f)?;
/// schur.back_substitute(&b, &x_f, &mut x)?;
/// assert_eq!(x.to_vec()?, [2.0, 1.0]);
/// # Ok::<(), ceed::Error>(())
/// ```
pub struct Schur<T: Scalar = f64> {
    routine: Routine<T>,
    jacobian: CellMatrix<T>,
    /// The patterns of the Jacobian that it was made with.
    points: Arc<Points>,
    e_blocks: DampedBlocks<T>,
    /// (EᵀE + D_e²)⁻¹
    e_inverses: Vector<T>,
    /// D_e² and D_f².
    squares: [Vector<T>; 2],
    work: RefCell<Work<T>>,
    identity: Stamp,
    /// The version of the Jacobian at the last refresh, if that succeeded, and a stamp of that refresh.
    refreshed: Option<(Stamp, Stamp)>,
}

struct Work<T: Scalar> {
    rows: Vector<T>,
    e_rhs: Vector<T>,
    x_e: Vector<T>,
}

impl<T: Scalar> Schur<T> {
    /// Analyses the Jacobian's pattern. [`refresh`](Self::refresh) it before use.
    pub fn new(jacobian: CellMatrix<T>) -> Result<Self> {
        let (ceed, [e, f]) = (jacobian.ceed(), jacobian.parts.each_ref().map(|part| part.pattern.clone()));
        let (e_blocks, (rows, e_columns), f_columns) =
            (DampedBlocks::new(ceed, &e, (0, 0))?, e.shape(), f.shape().1);
        let points = Arc::new(Points::new(e, f)?);
        Ok(Self {
            routine: Routine::new(ceed, Description::Schur(&points))?,
            points,
            e_inverses: ceed.vector(e_blocks.len())?,
            e_blocks,
            squares: [ceed.vector(e_columns)?, ceed.vector(f_columns)?],
            work: RefCell::new(Work {
                rows: ceed.vector(rows)?,
                e_rhs: ceed.vector(e_columns)?,
                x_e: ceed.vector(e_columns)?,
            }),
            identity: Stamp::new(),
            refreshed: None,
            jacobian,
        })
    }

    /// The Jacobian.
    pub fn jacobian(&self) -> &CellMatrix<T> {
        &self.jacobian
    }

    /// The Jacobian, to set or scale its values. Refresh afterwards.
    pub fn jacobian_mut(&mut self) -> &mut CellMatrix<T> {
        &mut self.jacobian
    }

    /// Takes the diagonal of D, for all columns, and the Jacobian's current values. If those have not
    /// changed, as after a rejected step, it does not read them.
    pub fn refresh(&mut self, damping: &Vector<T>) -> Result<()> {
        let Self { jacobian, points, squares, .. } = self;
        if !jacobian.parts[0].pattern.is(points.e()) {
            return Err(Error::PatternMismatch);
        }
        jacobian.ceed().check("the damping", damping, jacobian.shape().1)?;
        self.refreshed = None;
        for (part, squares) in jacobian.parts.iter().zip(squares.iter_mut()) {
            // SAFETY: the part is only read, within this call.
            let damping = unsafe { damping.part(part.columns.clone())? };
            squares.pointwise_product(&damping, &damping)?;
        }
        // SAFETY: the blocks were made for this part's pattern.
        let add_blocks = |blocks: &mut Vector<T>| unsafe {
            jacobian.parts[0].routine.apply(Mode::Blocks, &[jacobian.values()], &mut [blocks])
        };
        self.e_blocks.refresh(jacobian.version, add_blocks, &squares[0])?;
        self.e_blocks.inverses.inverses(&mut self.e_inverses)?;
        self.refreshed = Some((jacobian.version, Stamp::new()));
        Ok(())
    }

    /// Overwrites `rhs` with the right-hand side for S: Fᵀ(b − E (EᵀE + D_e²)⁻¹ Eᵀb).
    pub fn reduce_rhs(&self, b: &Vector<T>, rhs: &mut Vector<T>) -> Result<()> {
        self.check_refreshed()?;
        self.jacobian.ceed().check("the reduced right-hand side", rhs, self.shape().0)?;
        let work = &mut *self.work.borrow_mut();
        work.rows.copy_from(b)?;
        rhs.fill(T::zero())?;
        self.add_projected(work, rhs)
    }

    /// Overwrites `x` with all unknowns: (EᵀE + D_e²)⁻¹ Eᵀ(b − F x_f), and then `x_f`.
    pub fn back_substitute(&self, b: &Vector<T>, x_f: &Vector<T>, x: &mut Vector<T>) -> Result<()> {
        self.check_refreshed()?;
        self.jacobian.ceed().check("the vector of all unknowns", x, self.jacobian.shape().1)?;
        let (work, [e, f]) = (&mut *self.work.borrow_mut(), &self.jacobian.parts);
        work.rows.copy_from(b)?;
        f.add_product(-1.0, self.jacobian.values(), x_f, &mut work.rows)?;
        self.solve_e(work)?;
        // SAFETY: `x` is borrowed exclusively, and one part of it lives at a time.
        [(e, &work.x_e), (f, x_f)]
            .into_iter()
            .try_for_each(|(part, own)| unsafe { x.part(part.columns.clone()) }?.copy_from(own))
    }

    /// A block-Jacobi preconditioner for S. [`refresh_from`](SchurJacobi::refresh_from) it before use.
    pub fn preconditioner(&self, kind: SchurBlocks) -> Result<SchurJacobi<T>> {
        let (e, f) = (self.points.e(), self.points.f());
        let blocks = DampedBlocks::new(self.e_inverses.ceed(), f, (e.column_blocks(), e.shape().1))?;
        Ok(SchurJacobi { kind, blocks, schur: self.identity })
    }

    /// x_e = (EᵀE + D_e²)⁻¹ Eᵀ rows
    fn solve_e(&self, work: &mut Work<T>) -> Result<()> {
        work.e_rhs.fill(T::zero())?;
        self.jacobian.parts[0].add_transposed(self.jacobian.values(), &work.rows, &mut work.e_rhs)?;
        self.e_blocks.inverses.apply(&work.e_rhs, &mut work.x_e)
    }

    /// y += Fᵀ(rows − E x_e)
    fn add_projected(&self, work: &mut Work<T>, y: &mut Vector<T>) -> Result<()> {
        let ([e, f], values) = (&self.jacobian.parts, self.jacobian.values());
        self.solve_e(work)?;
        e.add_product(-1.0, values, &work.x_e, &mut work.rows)?;
        f.add_transposed(values, &work.rows, y)
    }

    /// The stamp of the last refresh, if the Jacobian is still the one that it saw.
    fn check_refreshed(&self) -> Result<Stamp> {
        let current = self.refreshed.filter(|&(version, _)| version == self.jacobian.version);
        current.map(|(_, refresh)| refresh).ok_or(Error::NotRefreshed)
    }
}

impl<T: Scalar> LinearOperator<T> for Schur<T> {
    fn shape(&self) -> (usize, usize) {
        (self.squares[1].len(), self.squares[1].len())
    }

    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.check_refreshed()?;
        let values = self.jacobian.values();
        values.ceed().check("the input vector", x, self.shape().0)?;
        values.ceed().check("the output vector", y, self.shape().0)?;
        y.pointwise_product(&self.squares[1], x)?;
        if self.routine.offers(Mode::Forward) {
            // SAFETY: the vectors are checked, and the refresh checked the Jacobian's pattern.
            return unsafe { self.routine.apply(Mode::Forward, &[values, &self.e_inverses, x], &mut [y]) };
        }
        let work = &mut *self.work.borrow_mut();
        work.rows.fill(T::zero())?;
        self.jacobian.parts[1].add_product(1.0, values, x, &mut work.rows)?;
        self.add_projected(work, y)
    }

    fn recordable(&self) -> Option<Stamp> {
        self.check_refreshed().ok()?;
        let native = self.routine.is_native() && self.jacobian.parts[0].routine.is_native();
        self.e_blocks.inverses.recordable().filter(|_| native).map(|_| self.identity)
    }
}

/// Which diagonal blocks a [`SchurJacobi`] inverts, one for each column block of F.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SchurBlocks {
    /// Those of FᵀF + D_f², which are quicker to compute.
    Normal,
    /// Those of S itself, which take fewer iterations.
    Complement,
}

/// Block Jacobi for a [`Schur`] complement.
pub struct SchurJacobi<T: Scalar = f64> {
    kind: SchurBlocks,
    blocks: DampedBlocks<T>,
    schur: Stamp,
}

impl<T: Scalar> SchurJacobi<T> {
    /// Takes the current values and damping of the complement that made it.
    pub fn refresh_from(&mut self, schur: &Schur<T>) -> Result<()> {
        if schur.identity != self.schur {
            return Err(Error::PatternMismatch);
        }
        let (refresh, values) = (schur.check_refreshed()?, schur.jacobian.values());
        let (version, routine, inputs) = match self.kind {
            SchurBlocks::Normal => (schur.jacobian.version, &schur.jacobian.parts[1].routine, &[values][..]),
            SchurBlocks::Complement => (refresh, &schur.routine, &[values, &schur.e_inverses][..]),
        };
        // SAFETY: the blocks were made for this complement's F, whose Jacobian its refresh checked.
        self.blocks.refresh(
            version,
            |blocks| unsafe { routine.apply(Mode::Blocks, inputs, &mut [blocks]) },
            &schur.squares[1],
        )
    }
}

impl<T: Scalar> Preconditioner<T> for SchurJacobi<T> {
    fn apply(&self, r: &Vector<T>, z: &mut Vector<T>) -> Result<()> {
        self.blocks.inverses.apply(r, z)
    }

    fn recordable(&self) -> Option<Stamp> {
        self.blocks.inverses.recordable()
    }
}

impl<T: Scalar> fmt::Debug for Schur<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Schur").field("jacobian", &self.jacobian).finish_non_exhaustive()
    }
}

impl<T: Scalar> fmt::Debug for SchurJacobi<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SchurJacobi").field("kind", &self.kind).finish_non_exhaustive()
    }
}
