//! Vectors.

use ceed_handles::{Context, Vector, invalid};

use crate::arguments::{destroy, non_null};
use crate::status::{Status, guard};

/// Makes a vector of zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_vector_create(
    context: *const Context,
    length: usize,
    vector: *mut *mut Vector,
) -> Status {
    guard(|| unsafe { create!(vector, given!(context).vector(length)?) })
}

/// Makes a vector in your own memory, without a copy: device memory on a GPU, host memory on a CPU. That
/// outlives the vector and all work on it, and your own use of it is ordered with the context's stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_vector_borrow(
    context: *const Context,
    data: *mut f64,
    length: usize,
    vector: *mut *mut Vector,
) -> Status {
    guard(|| unsafe { create!(vector, given!(context).borrow(data, length)?) })
}

/// Gives its length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_vector_length(vector: *const Vector, length: *mut usize) -> Status {
    guard(|| unsafe {
        put!(length, given!(vector).read(|vector| Ok(vector.len()))?);
        Ok(())
    })
}

/// Gives its address in backend memory, to use in the order of the context's stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_vector_data(vector: *const Vector, data: *mut *mut f64) -> Status {
    guard(|| unsafe {
        put!(data, given!(vector).read(|vector| Ok(vector.as_ptr().cast_mut()))?);
        Ok(())
    })
}

/// Replaces its entries from the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_vector_set(vector: *mut Vector, values: *const f64, length: usize) -> Status {
    guard(|| unsafe {
        given!(vector).write(|vector| match is_own(vector, values, length)? {
            true => Ok(()),
            false => vector.copy_from_slice(array!(values, length)),
        })
    })
}

/// Waits for the backend, and copies its entries to the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_vector_get(vector: *const Vector, values: *mut f64, length: usize) -> Status {
    guard(|| unsafe {
        given!(vector).read(|vector| match is_own(vector, values, length)? {
            true => vector.ceed().synchronize(),
            false => vector.copy_to_slice(array!(mut values, length)),
        })
    })
}

/// Whether the array is the very memory that the vector borrows. It may not be only a part of that.
fn is_own(vector: &ceed::Vector, values: *const f64, length: usize) -> ceed::Result<bool> {
    let [own, array] = [(vector.as_ptr(), vector.len()), (values, length)]
        .map(|(start, len)| start..start.wrapping_add(len));
    if own != array && own.start.max(array.start) < own.end.min(array.end) {
        return Err(invalid("argument", "`values` overlaps the vector"));
    }
    Ok(own == array)
}

/// Sets every entry to `value`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_vector_fill(vector: *mut Vector, value: f64) -> Status {
    guard(|| unsafe { given!(vector).write(|vector| vector.fill(value)) })
}

/// y = alpha x + beta y. With `beta` 0 it does not read y.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_vector_axpby(
    alpha: f64,
    x: *const Vector,
    beta: f64,
    y: *mut Vector,
) -> Status {
    guard(|| unsafe { given!(y).write_from(given!(x), |x, y| y.axpby(alpha, x, beta)) })
}

/// Gives the dot product of x and y.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_vector_dot(x: *const Vector, y: *const Vector, dot: *mut f64) -> Status {
    guard(|| unsafe {
        let (dot, y) = (non_null("dot", dot)?, given!(y));
        given!(x).read(|x| y.read(|y| x.dot(y))).map(|value| dot.write(value))
    })
}

/// Gives its 2-norm.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_vector_norm(vector: *const Vector, norm: *mut f64) -> Status {
    guard(|| unsafe {
        put!(norm, given!(vector).read(ceed::Vector::norm_2)?);
        Ok(())
    })
}

/// Frees it, but not memory that it borrows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_vector_destroy(vector: *mut Vector) -> Status {
    unsafe { destroy(vector) }
}
