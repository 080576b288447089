//! What a multigrid needs where the rows of a scalar matrix are spread over ranks.
//!
//! Aggregates stay within a rank, and the smoothers see the couplings between ranks. The first level that is small
//! enough is gathered, and every rank runs the rest of the cycle on its own copy, on the host.

use std::sync::Arc;

use super::{Multigrid, Tuning};
use crate::backend::memory;
use crate::ranks::Ranks;
use crate::{BlockPattern, Ceed, Matrix, Result, Scalar, Vector};

/// The entries C that a rank's rows of a scalar matrix have in other ranks' columns. All ranks call the methods
/// that take `&mut self`, and `coarsen` and `entries`, together.
pub trait Border<T: Scalar>: Send + Sync {
    /// The ranks that have the other rows.
    fn ranks(&self) -> Arc<dyn Ranks>;

    /// Takes new values: from the finer level's [`values`](Self::values), or the finest's own.
    fn refresh(&mut self, given: &Vector<T>) -> Result<()>;

    /// Its values.
    fn values(&self) -> &Vector<T>;

    /// y −= C x
    fn subtract(&mut self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()>;

    /// PᵀCP, for the aggregate of each row among this rank's `count`; a larger one stands for none.
    fn coarsen(&self, aggregates: &[u32], count: usize) -> Result<Box<dyn Border<T>>>;

    /// The row and the column of each value, where each rank's rows are numbered from its `first`.
    fn entries(&self, first: u32) -> Result<Vec<[u32; 2]>>;
}

/// A level's border, with room for a right-hand side.
pub struct Bordered<T: Scalar> {
    pub border: Box<dyn Border<T>>,
    work: Vector<T>,
}

impl<T: Scalar> Bordered<T> {
    pub fn new(ceed: &Ceed, rows: usize, border: Box<dyn Border<T>>) -> Result<Self> {
        Ok(Self { border, work: ceed.vector(rows)? })
    }

    /// b − C x
    pub fn rhs(&mut self, x: &Vector<T>, b: &Vector<T>) -> Result<&Vector<T>> {
        self.work.copy_from(b)?;
        self.border.subtract(x, &mut self.work).map(|()| &self.work)
    }

    /// Overwrites `sums` with −C·1.
    fn row_sums(&mut self, sums: &mut Vector<T>) -> Result<()> {
        self.work.fill(T::one())?;
        sums.fill(T::zero())?;
        self.border.subtract(&self.work, sums)
    }

    /// `values` with C's row sums added to the diagonal, as if the other ranks' unknowns moved with this one's.
    pub fn lumped(&mut self, pattern: &BlockPattern, values: &[T]) -> Result<Vec<T>> {
        let (mut values, mut sums) = (memory::copy(values)?, self.work.zeros_like()?);
        self.row_sums(&mut sums)?;
        pattern.diagonal()?.iter().zip(sums.read()?.iter()).for_each(|(&k, &sum)| values[k as usize] -= sum);
        Ok(values)
    }

    /// Takes C into a smoother's `scales`: s becomes s / (1 + |s C·1|).
    pub fn lower_scales(&mut self, scales: &mut Vector<T>, spare: &mut Vector<T>) -> Result<()> {
        self.row_sums(spare)?;
        spare.pointwise_multiply(scales)?;
        self.work.pointwise_product(spare, spare)?;
        self.work.sqrt()?;
        spare.fill(T::one())?;
        spare.axpy(T::one(), &self.work)?;
        spare.reciprocal()?;
        scales.pointwise_multiply(spare)
    }
}

/// All ranks' rows of a level.
pub struct Gathered<T: Scalar> {
    ranks: Arc<dyn Ranks>,
    /// The rows, and the values, of each rank.
    counts: [Vec<usize>; 2],
    first: usize,
    matrix: Matrix<T>,
    /// `None` until the first refresh.
    multigrid: Option<Multigrid<T>>,
    tuning: Tuning,
    b: Vector<T>,
    x: Vector<T>,
}

fn gather<P: bytemuck::Pod>(ranks: &dyn Ranks, own: &[P], counts: &[usize]) -> Result<Vec<P>> {
    let bytes: Vec<_> = counts.iter().map(|count| count * size_of::<P>()).collect();
    let mut all = memory::zeros(counts.iter().sum())?;
    ranks.all_gather(bytemuck::cast_slice(own), &bytes, bytemuck::cast_slice_mut(&mut all)).map(|()| all)
}

impl<T: Scalar> Gathered<T> {
    pub fn new(pattern: &BlockPattern, border: &dyn Border<T>, tuning: Tuning) -> Result<Self> {
        let (ranks, own) =
            (border.ranks(), [pattern.block_rows(), pattern.block_count() + border.values().len()]);
        let (rank, size) = ranks.place();
        let counts = gather(&*ranks, &[own], &vec![1; size])?;
        let counts = [0, 1].map(|k| Vec::from_iter(counts.iter().map(|own| own[k])));
        let (first, rows) = (counts[0][..rank].iter().sum::<usize>(), counts[0].iter().sum());
        memory::stored_index("the rows of a gathered multigrid level", rows)?;

        let inside = pattern.block_rows_of_blocks()?.into_iter().zip(pattern.columns());
        let mut entries = memory::collect(inside.map(|(i, &j)| [i, j].map(|k| k + first as u32)))?;
        memory::extend(&mut entries, border.entries(first as u32)?)?;
        let [i, j] = memory::unzip(gather(&*ranks, &entries, &counts[1])?)?;
        let host = Ceed::new("/cpu/self:threads=1")?;
        let matrix = host.zero_matrix(&BlockPattern::from_triplets((rows, rows), 1, &i, &j)?)?;
        Ok(Self {
            ranks,
            counts,
            first,
            matrix,
            multigrid: None,
            tuning,
            b: host.vector(rows)?,
            x: host.vector(rows)?,
        })
    }

    pub fn refresh(&mut self, values: &Vector<T>, border: &dyn Border<T>) -> Result<()> {
        let own = memory::concat(&[&values.read()?, &border.values().read()?])?;
        self.matrix.set_values(&gather(&*self.ranks, &own, &self.counts[1])?)?;
        let (pattern, values) = (self.matrix.pattern(), self.matrix.values());
        let multigrid = match &mut self.multigrid {
            Some(multigrid) => multigrid,
            none => none.insert(Multigrid::new(pattern, values, None, self.tuning)?),
        };
        // SAFETY: it was made for these values.
        unsafe { multigrid.refresh(values) }
    }

    /// The rows of its levels, over all ranks.
    pub fn sizes(&self) -> &[usize] {
        self.multigrid.as_ref().map_or(&[], Multigrid::sizes)
    }

    /// A cycle. One that does not start `from_zero` goes on from the last, with the same `b`.
    pub fn cycle(&mut self, b: &Vector<T>, x: &mut Vector<T>, from_zero: bool) -> Result<()> {
        if from_zero {
            self.b.copy_from_slice(&gather(&*self.ranks, &b.read()?, &self.counts[0])?)?;
        }
        let multigrid = self.multigrid.as_mut().ok_or(crate::Error::NotRefreshed)?;
        // SAFETY: all were made for its pattern.
        unsafe { multigrid.improve(self.matrix.values(), &self.b, &mut self.x, from_zero)? };
        x.copy_from_slice(&self.x.read()?[self.first..][..x.len()])
    }
}
