//! Runs library code without the GIL, and raises its errors as exceptions.

use ceed::{Error, ErrorKind};
use pyo3::import_exception;
use pyo3::prelude::*;

import_exception!(ceed._errors, ArgumentError);
import_exception!(ceed._errors, BackendError);
import_exception!(ceed._errors, OutOfMemoryError);
import_exception!(ceed._errors, ResourceError);
import_exception!(ceed._errors, SingularError);

/// The result of `work`, during which other Python threads run.
pub fn detached<R: Send>(py: Python<'_>, work: impl FnOnce() -> ceed::Result<R> + Send) -> PyResult<R> {
    py.detach(work).map_err(exception)
}

/// The exception for an error.
pub fn exception(error: Error) -> PyErr {
    let (kind, message) = (error.kind(), error.to_string());
    if let Error::Other(cause) = error
        && let Ok(raised) = cause.downcast::<PyErr>()
    {
        return *raised;
    }
    match kind {
        ErrorKind::Argument => ArgumentError::new_err(message),
        ErrorKind::Resource => ResourceError::new_err(message),
        ErrorKind::Singular => SingularError::new_err(message),
        ErrorKind::OutOfMemory => OutOfMemoryError::new_err(message),
        // The solver returns its report, and the only callbacks are Python's.
        ErrorKind::Backend | ErrorKind::NotConverged | ErrorKind::Callback => BackendError::new_err(message),
    }
}

/// Carries an exception through the library, to be raised again as it was.
pub fn carried(exception: PyErr) -> Error {
    Error::Other(Box::new(exception))
}
