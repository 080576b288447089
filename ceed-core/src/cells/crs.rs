//! Converts a matrix of cells to compressed rows, on the backend.

use std::cell::RefCell;
use std::fmt;

use super::CellPattern;
use crate::backend::object::Routine;
use crate::backend::{Description, Mode, memory};
use crate::error::check_length;
use crate::{BlockPattern, Ceed, LinearOperator, Matrix, Result, Scalar, Vector};

/// A matrix of cells as `PARTS` CRS matrices: one for all of it, or E and F.
///
/// ```
/// use ceed::{Ceed, CellArrays, CellPattern};
///
/// // One row block of two rows, with cells of one and of two columns.
/// let pattern = CellPattern::new(CellArrays {
///     row_sizes: &[2],
///     column_sizes: &[1, 2],
///     cell_offsets: &[0, 2],
///     cell_columns: &[0, 1],
///     cell_positions: &[0, 2],
///     value_count: 6,
/// })?;
/// let mut crs = Ceed::new("auto")?.crs(&pattern)?;
/// crs.set_values(&[1.0, 4.0, 2.0, 3.0, 5.0, 6.0])?;
/// assert_eq!(crs.matrix().columns()?, [0, 1, 2, 0, 1, 2]);
/// assert_eq!(crs.matrix().values().to_vec()?, [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
/// # Ok::<(), ceed::Error>(())
/// ```
pub struct Crs<T: Scalar = f64, const PARTS: usize = 1> {
    source: Source<T>,
    value_count: usize,
    parts: [CrsMatrix<T>; PARTS],
}

enum Source<T: Scalar> {
    /// Each part's values are already in order, from these positions on.
    Runs(Vec<usize>),
    Placement(Routine<T>),
}

impl Ceed {
    /// Builds the CRS structure of `pattern`. The values are zero until they are set.
    pub fn crs<T: Scalar>(&self, pattern: &CellPattern) -> Result<Crs<T>> {
        Crs::new(self, std::slice::from_ref(pattern), [CrsMatrix::new(self, pattern)?])
    }

    /// Like [`crs`](Self::crs), for the two parts of [`CellPattern::partition`].
    pub fn partitioned_crs<T: Scalar>(&self, pattern: &CellPattern, e_blocks: usize) -> Result<Crs<T, 2>> {
        let patterns = pattern.partition(e_blocks)?;
        Crs::new(self, &patterns, [CrsMatrix::new(self, &patterns[0])?, CrsMatrix::new(self, &patterns[1])?])
    }
}

impl<T: Scalar, const PARTS: usize> Crs<T, PARTS> {
    fn new(ceed: &Ceed, patterns: &[CellPattern], parts: [CrsMatrix<T>; PARTS]) -> Result<Self> {
        let source = match patterns.iter().map(CellPattern::crs_run).collect() {
            Some(runs) => Source::Runs(runs),
            None => Source::Placement(Routine::new(ceed, Description::CrsValues(patterns))?),
        };
        Ok(Self { source, value_count: patterns[0].value_count(), parts })
    }

    /// Takes the cells' values from the host. The backend holds no second copy of them on the way.
    pub fn set_values(&mut self, values: &[T]) -> Result<()> {
        check_length("the array of values", values.len(), self.value_count)?;
        let mut outputs = self.parts.each_mut().map(CrsMatrix::values_mut);
        match &self.source {
            Source::Runs(runs) => outputs
                .into_iter()
                .zip(runs)
                .try_for_each(|(part, &start)| part.copy_from_slice(&values[start..][..part.len()])),
            // SAFETY: the length is checked, and the parts were made for this routine.
            Source::Placement(routine) => unsafe { routine.apply_to_host(values, &mut outputs) },
        }
    }

    /// Takes the cells' values from the backend.
    pub fn set_values_from(&mut self, values: &Vector<T>) -> Result<()> {
        self.parts[0].values.ceed().check("the vector of values", values, self.value_count)?;
        let mut outputs = self.parts.each_mut().map(CrsMatrix::values_mut);
        match &self.source {
            Source::Runs(runs) => outputs.into_iter().zip(runs).try_for_each(|(part, &start)| {
                // SAFETY: the run is only read, within this call.
                part.copy_from(&unsafe { values.part(start..start + part.len())? })
            }),
            // SAFETY: the vector is checked, and the parts were made for this routine.
            Source::Placement(routine) => unsafe { routine.apply(Mode::Forward, &[values], &mut outputs) },
        }
    }
}

impl<T: Scalar> Crs<T> {
    /// The matrix.
    pub fn matrix(&self) -> &CrsMatrix<T> {
        &self.parts[0]
    }
}

impl<T: Scalar> Crs<T, 2> {
    /// The first column blocks.
    pub fn e(&self) -> &CrsMatrix<T> {
        &self.parts[0]
    }

    /// The other column blocks, with their columns counted from zero.
    pub fn f(&self) -> &CrsMatrix<T> {
        &self.parts[1]
    }
}

/// Zero-based CRS arrays in backend memory, with each row's columns sorted. Every index fits an `i32`.
///
/// The first product in each direction analyses the structure on the host.
pub struct CrsMatrix<T: Scalar = f64> {
    product: Derived<Routine<T>>,
    transposed: Derived<Matrix<T>>,
    shape: (usize, usize),
    /// The bits of `u32`s, like the next.
    row_offsets: Vector<f32>,
    columns: Vector<f32>,
    values: Vector<T>,
}

/// Something that is made on first use, and whether it has the current values.
struct Derived<D>(RefCell<(Option<D>, bool)>);

impl<D> Derived<D> {
    fn new() -> Self {
        Self(RefCell::new((None, false)))
    }

    fn with(
        &self,
        make: impl FnOnce() -> Result<D>,
        refresh: impl FnOnce(&mut D) -> Result<()>,
        apply: impl FnOnce(&D) -> Result<()>,
    ) -> Result<()> {
        let (derived, current) = &mut *self.0.borrow_mut();
        let derived = match derived {
            Some(derived) => derived,
            none => none.insert(make()?),
        };
        if !*current {
            refresh(derived)?;
            *current = true;
        }
        apply(derived)
    }

    fn outdate(&mut self) {
        self.0.get_mut().1 = false;
    }
}

impl<T: Scalar> CrsMatrix<T> {
    fn new(ceed: &Ceed, pattern: &CellPattern) -> Result<Self> {
        let (shape, entries) = (pattern.shape(), pattern.entry_count());
        let (mut row_offsets, mut columns, values) =
            (ceed.vector(shape.0 + 1)?, ceed.vector(entries)?, ceed.vector(entries)?);
        let structure = Routine::new(ceed, Description::CrsStructure(pattern))?;
        // SAFETY: both vectors were made for this pattern.
        unsafe { structure.apply(Mode::Forward, &[], &mut [&mut row_offsets, &mut columns])? };
        Ok(Self { product: Derived::new(), transposed: Derived::new(), shape, row_offsets, columns, values })
    }

    /// A host copy of where each row starts, and where the last ends.
    pub fn row_offsets(&self) -> Result<Vec<u32>> {
        self.row_offsets.to_vec().map(bytemuck::cast_vec)
    }

    /// A host copy of the column of each value.
    pub fn columns(&self) -> Result<Vec<u32>> {
        self.columns.to_vec().map(bytemuck::cast_vec)
    }

    /// The values.
    pub fn values(&self) -> &Vector<T> {
        &self.values
    }

    /// The row offsets and the columns in backend memory, for another library to read in the context's
    /// stream order.
    pub fn backend_indices(&self) -> (*const u32, *const u32) {
        (self.row_offsets.as_ptr().cast(), self.columns.as_ptr().cast())
    }

    /// Overwrites `x` with Aᵀ y, through a transposed copy that the first call makes.
    pub fn apply_transposed(&self, y: &Vector<T>, x: &mut Vector<T>) -> Result<()> {
        let make = || {
            let offsets = self.row_offsets()?;
            let runs = (0_u32..).zip(offsets.windows(2));
            let rows = memory::collect(runs.flat_map(|(row, run)| (run[0]..run[1]).map(move |_| row)))?;
            let pattern =
                BlockPattern::from_triplets((self.shape.1, self.shape.0), 1, &self.columns()?, &rows)?;
            self.values.ceed().zero_matrix(&pattern)
        };
        self.transposed.with(make, |matrix| matrix.set_values_from(&self.values), |matrix| matrix.apply(y, x))
    }

    fn values_mut(&mut self) -> &mut Vector<T> {
        self.product.outdate();
        self.transposed.outdate();
        &mut self.values
    }
}

impl<T: Scalar> LinearOperator<T> for CrsMatrix<T> {
    fn shape(&self) -> (usize, usize) {
        self.shape
    }

    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        let ceed = self.values.ceed();
        ceed.check("the input vector", x, self.shape.1)?;
        ceed.check("the output vector", y, self.shape.0)?;
        let make = || {
            let pattern = BlockPattern::rectangular(1, self.shape.1, &self.row_offsets()?, &self.columns()?)?;
            check_length("the backend's CRS structure", pattern.stored_count(), self.values.len())?;
            Routine::new(ceed, Description::Product(&pattern))
        };
        // SAFETY: the vectors are checked, and so were the values against the pattern.
        unsafe {
            self.product.with(
                make,
                |product| product.refresh(&self.values),
                |product| product.apply(Mode::Forward, &[&self.values, x], &mut [y]),
            )
        }
    }
}

impl<T: Scalar> fmt::Debug for CrsMatrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CrsMatrix")
            .field("shape", &self.shape)
            .field("values", &self.values)
            .finish_non_exhaustive()
    }
}

impl<T: Scalar, const PARTS: usize> fmt::Debug for Crs<T, PARTS> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Crs").field(&self.parts).finish()
    }
}
