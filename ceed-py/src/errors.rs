//! Runs library code without the GIL, and raises its errors as exceptions.

use ceed::Error;
use ceed_handles::Failure;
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
    let (failure, message) = (Failure::from(&error), error.to_string());
    if let Error::Other(cause) = error
        && let Ok(raised) = cause.downcast::<PyErr>()
    {
        return *raised;
    }
    match failure {
        Failure::Argument => ArgumentError::new_err(message),
        Failure::Resource => ResourceError::new_err(message),
        Failure::Singular => SingularError::new_err(message),
        Failure::OutOfMemory => OutOfMemoryError::new_err(message),
        // The solver returns its report, the only callbacks are Python's, and there are no ranks.
        Failure::Backend | Failure::NotConverged | Failure::Callback | Failure::OtherRank => {
            BackendError::new_err(message)
        }
    }
}

/// Carries an exception through the library, to be raised again as it was.
pub fn carried(exception: PyErr) -> Error {
    Error::Other(Box::new(exception))
}
