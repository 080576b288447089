//! The caller's own function as an operator.

use std::ffi::c_void;

use ceed::{Error, Result};
use ceed_handles::{Context, Operator, Vector, invalid};

use crate::status::{Status, guard};

/// An operator of your own. Its functions may call this library, but no C++ exception or `longjmp` may
/// leave them.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Callback {
    /// Its rows.
    pub rows: usize,
    /// Its columns.
    pub columns: usize,
    /// Overwrites y with A x, and returns 0, or another number to fail the call. It runs on the calling
    /// thread, and on a GPU in the order of the context's stream. Do not keep or destroy the vectors.
    pub apply: Option<unsafe extern "C" fn(user: *mut c_void, x: *const Vector, y: *mut Vector) -> i32>,
    /// Called once nothing uses the operator any more. May be null.
    pub release: Option<unsafe extern "C" fn(user: *mut c_void)>,
    /// The first argument of both.
    pub user: *mut c_void,
}

struct Owned(Callback);

// SAFETY: its functions are called only on the threads on which the caller uses its handles.
unsafe impl Send for Owned {}

impl Drop for Owned {
    fn drop(&mut self) {
        if let Some(release) = self.0.release {
            unsafe { release(self.0.user) };
        }
    }
}

impl Callback {
    fn operator(self, context: &Context) -> Result<Operator> {
        let apply = self.apply.ok_or_else(|| invalid("argument", "`apply` is null"))?;
        let (owned, own_context) = (Owned(self), context.clone());
        Operator::callback(context, (self.rows, self.columns), move |x, y| unsafe {
            let Owned(callback) = &owned;
            let x = own_context.borrow(x.as_ptr().cast_mut(), x.len())?;
            let mut y = own_context.borrow(y.as_mut_ptr(), y.len())?;
            // Reading x keeps the callback from changing it through its handle.
            match x.read(|_| Ok(apply(callback.user, &x, &mut y)))? {
                0 => Ok(()),
                code => Err(Error::Other(format!("the callback returned {code}").into())),
            }
        })
    }
}

/// Makes an operator of it. After an error, `release` is not called.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_callback_create(
    context: *const Context,
    callback: *const Callback,
    a: *mut *mut Operator,
) -> Status {
    guard(|| unsafe { create!(a, given!(callback).operator(given!(context))?) })
}
