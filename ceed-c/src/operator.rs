//! What operators of all kinds do.

use ceed_handles::{Operator, Values, Vector};

use crate::arguments::destroy;
use crate::status::{Status, guard};

/// Gives its scalar rows and columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_operator_shape(
    a: *const Operator,
    rows: *mut usize,
    columns: *mut usize,
) -> Status {
    guard(|| unsafe {
        put!(rows, given!(a).shape().0);
        put!(columns, given!(a).shape().1);
        Ok(())
    })
}

/// Overwrites y with A x.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_operator_apply(
    a: *const Operator,
    x: *const Vector,
    y: *mut Vector,
) -> Status {
    guard(|| unsafe { given!(a).apply(given!(x), given!(y)) })
}

/// Overwrites y with Aᵀ x, for a restriction, a basis, a gallery operator or CRS.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_operator_apply_transposed(
    a: *const Operator,
    x: *const Vector,
    y: *mut Vector,
) -> Status {
    guard(|| unsafe { given!(a).apply_transposed(given!(x), given!(y)) })
}

/// Replaces the values of a matrix, of the matrix under wells, or of CRS, in the order of its description.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_operator_set_values(
    a: *mut Operator,
    values: *const f64,
    count: usize,
) -> Status {
    guard(|| unsafe { given!(a).set_values(Values::Host(array!(values, count))) })
}

/// Like `operator_set_values`, from backend memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_operator_set_values_from(a: *mut Operator, values: *const Vector) -> Status {
    guard(|| unsafe { given!(values).read(|values| given!(a).set_values(Values::Backend(values))) })
}

/// Gives up the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_operator_destroy(a: *mut Operator) -> Status {
    unsafe { destroy(a) }
}
