//! Turns an error or a panic into a status and this thread's message.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use ceed::backend::panic_message;
use ceed::{ErrorKind, Result};

/// `OK`, or one of the `ERROR_` numbers.
pub type Status = i32;

/// Success.
pub const OK: Status = 0;
/// An argument is null or wrong, or does not fit the others.
pub const ERROR_ARGUMENT: Status = 1;
/// The resource is malformed, unknown or unavailable.
pub const ERROR_RESOURCE: Status = 2;
/// A solve ended above its tolerance. Its report is filled in, and x holds the last finite iterate.
pub const ERROR_NOT_CONVERGED: Status = 3;
/// A diagonal block, or a well's D, is singular or missing.
pub const ERROR_SINGULAR: Status = 4;
/// The host or the device has no room.
pub const ERROR_OUT_OF_MEMORY: Status = 5;
/// The driver, its compiler, a kernel or a plugin failed.
pub const ERROR_BACKEND: Status = 6;
/// Your callback did not return 0.
pub const ERROR_CALLBACK: Status = 7;
/// The library has a defect. Destroy the handles that the call was given.
pub const ERROR_INTERNAL: Status = 8;

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Runs the body of a C function.
pub(crate) fn guard(body: impl FnOnce() -> Result<()>) -> Status {
    let describe = || body().map_err(|error| (status(error.kind()), error.to_string()));
    let (status, message) = match catch_unwind(AssertUnwindSafe(describe)) {
        Ok(Ok(())) => return OK,
        Ok(Err(failure)) => failure,
        Err(panic) => (ERROR_INTERNAL, format!("internal error: {}", panic_message(&*panic))),
    };
    // A thread that is ending, as in a destructor of C++, has nowhere to keep it.
    let _ =
        MESSAGE.try_with(|last| last.replace(CString::new(message.replace('\0', " ")).unwrap_or_default()));
    status
}

fn status(kind: ErrorKind) -> Status {
    match kind {
        ErrorKind::Argument => ERROR_ARGUMENT,
        ErrorKind::Resource => ERROR_RESOURCE,
        ErrorKind::NotConverged => ERROR_NOT_CONVERGED,
        ErrorKind::Singular => ERROR_SINGULAR,
        ErrorKind::OutOfMemory => ERROR_OUT_OF_MEMORY,
        ErrorKind::Backend => ERROR_BACKEND,
        ErrorKind::Callback => ERROR_CALLBACK,
    }
}

/// The message of this thread's last error, in UTF-8; empty if it has had none. It lasts until the next.
#[unsafe(no_mangle)]
pub extern "C" fn ceedrs_last_error() -> *const c_char {
    MESSAGE.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    #[test]
    fn a_panic_becomes_a_status_with_a_message_for_its_own_thread() {
        let message = || unsafe { CStr::from_ptr(ceedrs_last_error()) }.to_owned();
        assert_eq!(guard(|| panic!("a\0b")), ERROR_INTERNAL);
        assert_eq!(std::thread::spawn(message).join().unwrap(), c"");
        assert_eq!(message(), c"internal error: a b");
    }
}
