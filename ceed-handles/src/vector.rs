//! Vectors, and the check that an output does not overlap an input.

use std::ops::Range;

use ceed::Result;

use crate::{Context, Shared, invalid};

/// A shared vector.
pub type Vector = Shared<ceed::Vector>;

impl Context {
    /// A vector of zeros.
    pub fn vector(&self, len: usize) -> Result<Vector> {
        Ok(self.adopt(self.ceed().vector(len)?))
    }

    /// A vector in the caller's memory.
    ///
    /// # Safety
    /// As for [`ceed::Ceed::borrow`].
    pub unsafe fn borrow(&self, start: *mut f64, len: usize) -> Result<Vector> {
        // SAFETY: the caller's promise.
        Ok(self.adopt(unsafe { self.ceed().borrow(start, len)? }))
    }

    fn adopt(&self, vector: ceed::Vector) -> Vector {
        self.share("vector", vector)
    }
}

impl Vector {
    /// Lends this vector as the output of an operation on `input`.
    pub fn write_from<R>(
        &self,
        input: &Self,
        body: impl FnOnce(&ceed::Vector, &mut ceed::Vector) -> Result<R>,
    ) -> Result<R> {
        input.read(|input| {
            self.check_apart(input)?;
            self.write(|output| body(input, output))
        })
    }

    /// Refuses to be the output for an input in the same memory, which borrowed vectors can be.
    pub(crate) fn check_apart(&self, input: &ceed::Vector) -> Result<()> {
        let (input, output) = (span(input), self.read(|output| Ok(span(output)))?);
        if input.start.max(output.start) < input.end.min(output.end) {
            return Err(invalid("output", "it overlaps an input"));
        }
        Ok(())
    }

    /// Takes the entries of `other`, unless they are its own already.
    pub fn assign(&self, other: &Self) -> Result<()> {
        if self.read(|own| Ok(span(own)))? == other.read(|other| Ok(span(other)))? {
            return Ok(());
        }
        self.write_from(other, |other, own| own.copy_from(other))
    }

    /// A copy on the backend.
    pub fn copy(&self) -> Result<ceed::Vector> {
        self.read(ceed::Vector::try_clone)
    }
}

fn span(vector: &ceed::Vector) -> Range<*const f64> {
    vector.as_ptr()..vector.as_ptr().wrapping_add(vector.len())
}
