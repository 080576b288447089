//! Vectors in backend memory.

mod access;
mod algebra;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

pub use access::{HostRead, HostWrite};
pub(crate) use algebra::Algebra;

use crate::backend::{Buffer, memory};
use crate::ranks::Ranks;
use crate::{Ceed, Error, Result, Scalar};

/// A vector in backend memory. The host sees it through [`read`](Self::read) and
/// [`write`](Self::write).
///
/// ```
/// let ceed = ceed::Ceed::new("auto")?;
/// let x = ceed.vector_from(&[3.0, 0.0])?;
/// let mut y = ceed.vector(2)?;
/// y.write()?[1] = 4.0;
/// y.axpy(1.0, &x)?;
/// assert_eq!(y.norm_2()?, 5.0);
/// # Ok::<(), ceed::Error>(())
/// ```
pub struct Vector<T: Scalar = f64> {
    buffer: Box<dyn Buffer<T>>,
    /// Why a dropped [`HostWrite`] could not store its values.
    lost_write: Option<String>,
    ranks: Option<Arc<dyn Ranks>>,
    ceed: Ceed,
}

impl Ceed {
    /// A vector of zeros.
    pub fn vector<T: Scalar>(&self, len: usize) -> Result<Vector<T>> {
        let len = memory::length("the vector's length", &[len])?;
        Ok(self.wrap(T::factory(self.backend()).buffer(len)?))
    }

    /// A vector with a copy of `values`.
    pub fn vector_from<T: Scalar>(&self, values: &[T]) -> Result<Vector<T>> {
        let mut vector = self.vector(values.len())?;
        vector.copy_from_slice(values)?;
        Ok(vector)
    }

    /// A vector that works in the caller's memory, without a copy.
    ///
    /// # Safety
    /// `start` points to `len` initialised values in this backend's memory: on its device for a GPU,
    /// on the host for a CPU. They outlive the vector and all work submitted on it. Nothing else
    /// touches them during a call that takes the vector or while a guard on it lives, and other work
    /// on them is ordered with this context's [`stream`](Self::stream).
    pub unsafe fn borrow<T: Scalar>(&self, start: *mut T, len: usize) -> Result<Vector<T>> {
        if memory::length("the vector's length", &[len])? == 0 {
            return self.vector(0);
        }
        if start.is_null() || !start.is_aligned() {
            return Err(Error::invalid("pointer", format!("{start:p} is null or misaligned")));
        }
        // SAFETY: the caller's promise.
        Ok(self.wrap(unsafe { T::factory(self.backend()).borrow(start, len)? }))
    }

    fn wrap<T: Scalar>(&self, buffer: Box<dyn Buffer<T>>) -> Vector<T> {
        Vector { buffer, lost_write: None, ranks: None, ceed: self.clone() }
    }
}

impl<T: Scalar> Vector<T> {
    /// The context that made it.
    pub fn ceed(&self) -> &Ceed {
        &self.ceed
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.buffer.length()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Makes it this process's part of a longer vector. Its dot products and norms, and a solve with it as b, are
    /// then those of the whole, and all ranks must ask for them together.
    #[must_use]
    pub fn spread_over(self, ranks: Arc<dyn Ranks>) -> Self {
        Self { ranks: Some(ranks), ..self }
    }

    /// The ranks that it is [spread over](Self::spread_over), if any.
    pub fn ranks(&self) -> Option<&Arc<dyn Ranks>> {
        self.ranks.as_ref()
    }

    /// Zeros, of the same context, length and ranks.
    pub fn zeros_like(&self) -> Result<Self> {
        Ok(Self { ranks: self.ranks.clone(), ..self.ceed.vector(self.len())? })
    }

    /// Whether both have the same context, length and ranks.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.ceed == other.ceed && self.len() == other.len() && self.is_spread_like(other)
    }

    pub(crate) fn is_spread_like(&self, other: &Self) -> bool {
        let address = |vector: &Self| vector.ranks.as_ref().map(|ranks| Arc::as_ptr(ranks).addr());
        address(self) == address(other)
    }

    /// A copy, made on the backend.
    pub fn try_clone(&self) -> Result<Self> {
        let mut copy = self.zeros_like()?;
        copy.copy_from(self)?;
        Ok(copy)
    }

    /// The address in backend memory, for another library to read in the context's stream order.
    pub fn as_ptr(&self) -> *const T {
        self.buffer.address()
    }

    /// The address in backend memory, for another library to write in the context's stream order.
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.buffer.address()
    }

    /// Some of the entries, as a vector of their own.
    ///
    /// # Safety
    /// The result is used as a borrow of `self` would be: not after it, written only where `self` may
    /// be, and not in one call with an overlapping vector that the call writes.
    pub(crate) unsafe fn part(&self, range: Range<usize>) -> Result<Self> {
        assert!(range.start <= range.end && range.end <= self.len());
        self.check_written()?;
        // SAFETY: the caller's promise.
        Ok(self.ceed.wrap(unsafe { T::factory(self.ceed.backend()).part(self.buffer(), range)? }))
    }

    pub(crate) fn buffer(&self) -> &dyn Buffer<T> {
        &*self.buffer
    }

    pub(crate) fn buffer_mut(&mut self) -> &mut dyn Buffer<T> {
        &mut *self.buffer
    }

    pub(crate) fn check_written(&self) -> Result<()> {
        let lost =
            |cause| Error::Backend(format!("values written on the host did not reach the vector: {cause}"));
        self.lost_write.as_ref().map_or(Ok(()), |cause| Err(lost(cause)))
    }
}

impl<T: Scalar> fmt::Debug for Vector<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Vector").field("len", &self.len()).field("ceed", &self.ceed).finish()
    }
}
