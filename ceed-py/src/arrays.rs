//! Host arrays, through the buffer protocol.

use std::ops::Deref;

use pyo3::buffer::{Element, PyBuffer};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::errors::ArgumentError;

/// A C-contiguous array of any shape, in place. As with NumPy's own functions, no other thread may write to it
/// during a call.
pub struct Host<T: Element = f64>(PyBuffer<T>);

impl<T: Element> FromPyObject<'_, '_> for Host<T> {
    type Error = PyErr;

    fn extract(array: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let buffer = PyBuffer::get(&array)?;
        if buffer.is_c_contiguous() {
            Ok(Self(buffer))
        } else {
            Err(ArgumentError::new_err("the array has gaps"))
        }
    }
}

impl<T: Element> Host<T> {
    /// Its entries, which may be written only if `writes`.
    pub fn entries(&self, writes: bool) -> PyResult<*mut [T]> {
        if writes && self.0.readonly() {
            return Err(ArgumentError::new_err("the output is read-only"));
        }
        Ok(self.raw())
    }

    fn raw(&self) -> *mut [T] {
        let len = self.0.item_count();
        let start = if len == 0 { std::ptr::dangling_mut() } else { self.0.buf_ptr().cast() };
        std::ptr::slice_from_raw_parts_mut(start, len)
    }
}

impl<T: Element> Deref for Host<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the buffer is contiguous, aligned and of this type, and stays while it is held.
        unsafe { &*self.raw() }
    }
}

/// A copy for `numpy.frombuffer`.
pub fn bytes<'py>(py: Python<'py>, values: &[impl bytemuck::Pod]) -> Bound<'py, PyByteArray> {
    PyByteArray::new(py, bytemuck::cast_slice(values))
}
