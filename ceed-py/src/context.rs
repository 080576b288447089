//! Contexts, and the vectors that stand for arrays during a call.

use ceed::Ceed;
use pyo3::prelude::*;

use crate::arrays::Host;
use crate::dlpack;
use crate::errors::{ArgumentError, detached, exception};

#[pyclass(frozen, module = "ceed._native")]
pub struct Context(pub ceed_handles::Context);

#[pymethods]
impl Context {
    #[new]
    fn new(py: Python<'_>, resource: &str, stream: Option<usize>) -> PyResult<Self> {
        let open = || match stream {
            // SAFETY: the caller vouches for a raw stream, as with any library that takes one.
            Some(stream) => unsafe { Ceed::with_stream(resource, stream as _) },
            None => Ceed::new(resource),
        };
        Ok(Self(detached(py, open)?.into()))
    }

    #[getter]
    fn resource(&self) -> &str {
        self.0.ceed().resource()
    }

    #[getter]
    fn device(&self) -> String {
        self.0.ceed().device()
    }

    #[getter]
    fn stream(&self) -> Option<usize> {
        self.0.ceed().stream().map(|stream| stream as usize)
    }

    #[getter]
    fn dlpack_device(&self) -> Option<(u32, usize)> {
        dlpack::device(self.0.ceed())
    }

    #[getter]
    fn allocations(&self) -> usize {
        self.0.ceed().memory().allocations
    }

    fn synchronize(&self, py: Python<'_>) -> PyResult<()> {
        detached(py, || self.0.ceed().synchronize())
    }

    fn vector(&self, py: Python<'_>, length: usize) -> PyResult<Vector> {
        Ok(Vector { handle: detached(py, || self.0.vector(length))?, _owner: Box::new(()) })
    }

    fn borrow_host(&self, array: Host, writes: bool) -> PyResult<Vector> {
        if self.dlpack_device().is_none_or(|(kind, _)| kind != dlpark::ffi::DLDeviceType::CPU.0) {
            return Err(ArgumentError::new_err("only a CPU works in host memory"));
        }
        // SAFETY: the entries are in backend memory, and the buffer keeps them.
        unsafe { self.borrow(array.entries(writes)?, array) }
    }

    fn borrow_dlpack(&self, name: &str, array: &Bound<'_, PyAny>, writes: bool) -> PyResult<Vector> {
        let (entries, owner) = dlpack::import(self.0.ceed(), name, array, writes)?;
        // SAFETY: the import has checked the device and ordered the streams. The package waits for the stream
        // before it lets go of the vector, unless that is the array's own.
        unsafe { self.borrow(entries, owner) }
    }
}

impl Context {
    /// # Safety
    /// As for [`Ceed::borrow`], for as long as `owner` lives.
    unsafe fn borrow(&self, entries: *mut [f64], owner: impl Send + Sync + 'static) -> PyResult<Vector> {
        // SAFETY: the caller's promise.
        let handle = unsafe { self.0.borrow(entries.cast(), entries.len()) };
        Ok(Vector { handle: handle.map_err(exception)?, _owner: Box::new(owner) })
    }
}

#[pyclass(frozen, module = "ceed._native")]
pub struct Vector {
    pub handle: ceed_handles::Vector,
    _owner: Box<dyn Send + Sync>,
}

#[pymethods]
impl Vector {
    fn upload(&self, py: Python<'_>, array: Host) -> PyResult<()> {
        detached(py, || self.handle.write(|vector| vector.copy_from_slice(&array)))
    }

    fn download(&self, py: Python<'_>, array: Host) -> PyResult<()> {
        // SAFETY: the buffer is writable, and nothing else here refers to it.
        let entries = unsafe { &mut *array.entries(true)? };
        detached(py, || self.handle.read(|vector| vector.copy_to_slice(entries)))
    }

    fn assign(&self, py: Python<'_>, other: &Self) -> PyResult<()> {
        detached(py, || self.handle.assign(&other.handle))
    }
}

/// Copies of the vectors in a list.
pub fn copies(vectors: &[Py<Vector>]) -> ceed::Result<Vec<ceed::Vector>> {
    vectors.iter().map(|vector| vector.get().handle.copy()).collect()
}
