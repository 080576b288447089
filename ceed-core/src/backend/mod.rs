//! What a backend implements.
//!
//! A backend supplies [`Buffer`]s, and an [`Object`] for each [`Description`] that it supports; the
//! rest runs on the reference backend through host copies. Objects exchange nothing but buffers, so
//! any mix of native and delegated ones works. The core checks descriptions, lengths and ownership
//! before a backend sees them.

mod description;
mod expr;
pub(crate) mod inverse;
pub mod memory;
pub(crate) mod object;
pub mod schedule;
mod step;

use std::any::Any;
use std::ffi::c_void;
use std::ops::Range;

pub use crate::amg::Aggregation;
pub use crate::assembly::{Assembly, group};
pub use crate::basis::{Factors, Halves, Table};
pub use crate::block_jacobi::DiagonalBlocks;
pub use crate::cells::{Cell, Points};
pub use crate::cpr::Decoupling;
pub use crate::elimination::{Elimination, Triangles};
pub use crate::error::panic_message;
pub use crate::matrix_free::{Entries, Field, Parts, Plan, Stage, Switches, Term, Tree};
pub use crate::pattern::{count_below, sample_rows};
pub use crate::pointwise::{Batch, Callback, Graph, Node, Op, look_up};
pub use crate::registry::{Discovery, LateRegistration, Registration, register};
pub use crate::resource::Options;
pub use crate::scalar::inverse_power_of_two;
pub use description::{Description, Kind, Mode};
pub(crate) use expr::Formula;
pub use expr::{Binary, Expr, Register, Unary};
pub use step::{Arguments, Reduction, Slot, Statement, Step, Update};

use crate::{Error, MemoryUse, Result, Scalar};

/// An open device. Its work runs in the order of the calls, and may finish after they return.
pub trait Backend: Send + Sync {
    /// The hardware, in words.
    fn device(&self) -> String;

    /// The operations in double precision.
    fn f64(&self) -> &dyn Factory<f64>;

    /// The operations in single precision.
    fn f32(&self) -> &dyn Factory<f32>;

    /// Whether both factories make objects of this kind.
    fn supports(&self, kind: Kind) -> bool;

    /// The backend memory that buffers and objects hold.
    fn memory(&self) -> MemoryUse;

    /// Waits until all work has finished.
    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    /// The vendor's handle of the stream that work runs on, if there is one.
    fn stream(&self) -> Option<*mut c_void> {
        None
    }

    /// Allocates page-locked host memory; `None` if transfers would gain nothing from it.
    fn allocate_pinned(&self, _bytes: usize) -> Result<Option<Box<dyn Pinned>>> {
        Ok(None)
    }

    /// Page-locks host memory until the result is dropped; `None` if transfers would gain nothing.
    ///
    /// # Safety
    /// The memory must stay allocated for that long.
    unsafe fn pin(&self, _start: *mut u8, _bytes: usize) -> Result<Option<Box<dyn Pinned>>> {
        Ok(None)
    }

    /// Records the work that `body` submits, without running it. A backend that gains nothing from
    /// recording returns `None` and does not call `body`.
    ///
    /// A replay may skip any of its work while the number at `stop` is not zero.
    ///
    /// # Safety
    /// `stop` is the address of a buffer that `body` passes to an object of this backend.
    unsafe fn record(
        &self,
        _stop: *const f64,
        _body: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Option<Box<dyn Recording>>> {
        Ok(None)
    }
}

/// Makes a backend's buffers and objects for one scalar type.
pub trait Factory<T: Scalar> {
    /// A buffer of zeros. Its size in bytes fits an `isize`.
    fn buffer(&self, len: usize) -> Result<Box<dyn Buffer<T>>>;

    /// A buffer over the caller's memory.
    ///
    /// # Safety
    /// As for [`Ceed::borrow`](crate::Ceed::borrow).
    unsafe fn borrow(&self, start: *mut T, len: usize) -> Result<Box<dyn Buffer<T>>>;

    /// A buffer over some entries of another.
    ///
    /// # Safety
    /// As for [`borrow`](Self::borrow); `whole` is this backend's, and has those entries.
    unsafe fn part(&self, whole: &dyn Buffer<T>, range: Range<usize>) -> Result<Box<dyn Buffer<T>>> {
        // SAFETY: the caller's promise.
        unsafe { self.borrow(whole.address().wrapping_add(range.start), range.len()) }
    }

    /// Whether it makes objects of a kind that the backend does not [support](Backend::supports) in
    /// both scalar types.
    fn also_supports(&self, _kind: Kind) -> bool {
        false
    }

    /// Analyses a description of a supported kind, and allocates all that its object will need. After
    /// [`Error::Unsupported`] the description is delegated; a backend that has declined a step
    /// must return no recording from then on. For a plugin, the host sees to that.
    fn object(&self, description: Description<'_>) -> Result<Box<dyn Object<T>>>;
}

/// The storage of a vector, in backend memory.
pub trait Buffer<T: Scalar>: Any + Send + Sync {
    /// The address of the first entry, in backend memory.
    fn address(&self) -> *mut T;

    /// The number of entries.
    fn length(&self) -> usize;

    /// The entries, if backend memory is host memory.
    fn host(&self) -> Option<&[T]> {
        None
    }

    /// The entries, if backend memory is host memory.
    fn host_mut(&mut self) -> Option<&mut [T]> {
        None
    }

    /// Overwrites the buffer from a slice of its length, which is free again on return.
    fn upload(&mut self, values: &[T]) -> Result<()>;

    /// Copies the buffer, after all earlier work, to a slice of its length.
    fn download(&self, values: &mut [T]) -> Result<()>;
}

/// An operation that was made from a description, is refreshed with values, and is applied.
pub trait Object<T: Scalar>: Send + Sync {
    /// Whether `apply` offers a mode that its description calls optional.
    fn offers(&self, _mode: Mode) -> bool {
        false
    }

    /// Takes new values, and keeps no reference to them.
    ///
    /// # Safety
    /// `values` is this backend's, and as long as the description says.
    unsafe fn refresh(&mut self, _values: &dyn Buffer<T>) -> Result<()> {
        Ok(())
    }

    /// Computes the outputs from the inputs.
    ///
    /// # Safety
    /// The description lists `mode`. The buffers are this backend's, and as many and as long as the
    /// description says for that mode.
    unsafe fn apply(&self, mode: Mode, operands: Operands<'_, '_, T>) -> Result<()>;

    /// [`Mode::Forward`] with its one input on the host, which is free again on return. Only objects
    /// whose description says so need it.
    ///
    /// # Safety
    /// As for [`apply`](Self::apply).
    unsafe fn apply_to_host(&self, _input: &[T], _outputs: &mut [&mut dyn Buffer<T>]) -> Result<()> {
        Err(Error::Backend("this operation takes no input from the host".into()))
    }
}

/// What an [`Object`] is applied to.
pub struct Operands<'a, 'b, T: Scalar> {
    /// Buffers that are only read.
    pub inputs: &'a [&'b dyn Buffer<T>],
    /// Buffers that may be read and written.
    pub outputs: &'a mut [&'b mut dyn Buffer<T>],
    /// The registers of a [`Step`] that uses any.
    pub scalars: Option<&'a mut dyn Buffer<f64>>,
    /// The arguments of a [`Step`].
    pub arguments: Arguments,
}

impl<T: Scalar> Operands<'_, '_, T> {
    /// The buffer that a step's slot names.
    pub fn buffer(&self, slot: Slot) -> &dyn Buffer<T> {
        match slot {
            Slot::Input(k) => self.inputs[k],
            Slot::Output(k) => self.outputs[k],
        }
    }

    /// The common length of a step's vectors.
    pub fn length(&self) -> usize {
        self.buffer(if self.outputs.is_empty() { Slot::Input(0) } else { Slot::Output(0) }).length()
    }
}

/// Recorded work, which keeps the backend's memory that it touches alive.
pub trait Recording: Send + Sync {
    /// Submits the work again.
    fn replay(&self) -> Result<()>;
}

/// Page-locked host memory, released on drop.
pub trait Pinned: Send + Sync {
    /// The address of the first byte. Memory from the backend is aligned for any scalar.
    fn start(&self) -> *mut u8;
}
