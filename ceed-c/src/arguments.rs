//! Checked access to what C passes. The macros name the argument in the error.

use std::ffi::{CStr, c_char};
use std::str::FromStr;

use ceed::{Error, Result};
use ceed_handles::{Vector, invalid};

use crate::status::{Status, guard};

/// A reference to a handle or a description.
macro_rules! given {
    ($pointer:expr) => {
        $crate::arguments::non_null(stringify!($pointer), $pointer).map(|pointer| &*pointer)?
    };
}

/// A slice of `len` entries; with `mut`, a mutable one.
macro_rules! array {
    (mut $pointer:expr, $len:expr) => {
        &mut *$crate::arguments::array(stringify!($pointer), $pointer, $len)?
    };
    ($pointer:expr, $len:expr) => {
        &*$crate::arguments::array(stringify!($pointer), $pointer, $len)?
    };
}

/// A string, parsed as the choice that it names.
macro_rules! choice {
    ($pointer:expr) => {
        $crate::arguments::text(stringify!($pointer), $pointer)?.parse()?
    };
}

/// Stores a result.
macro_rules! put {
    ($pointer:expr, $value:expr) => {
        $crate::arguments::non_null(stringify!($pointer), $pointer)?.write($value)
    };
}

/// The body of a function that makes a handle: `*$out` is null unless `$make` succeeds.
macro_rules! create {
    ($out:ident, $make:expr) => {{
        put!($out, std::ptr::null_mut());
        $out.write(Box::into_raw(Box::new($make)));
        Ok(())
    }};
}

pub(crate) fn non_null<T>(name: &str, pointer: *const T) -> Result<*mut T> {
    match pointer {
        _ if pointer.is_null() => Err(invalid("argument", format!("`{name}` is null"))),
        _ if !pointer.is_aligned() => Err(invalid("argument", format!("`{name}` is misaligned"))),
        _ => Ok(pointer.cast_mut()),
    }
}

pub(crate) fn array<T>(name: &str, pointer: *const T, len: usize) -> Result<*mut [T]> {
    if len > isize::MAX as usize / size_of::<T>() {
        return Err(invalid("argument", format!("`{name}` cannot have {len} entries; is a count negative?")));
    }
    let start = if len == 0 { std::ptr::dangling_mut() } else { non_null(name, pointer)? };
    Ok(std::ptr::slice_from_raw_parts_mut(start, len))
}

pub(crate) unsafe fn text<'a>(name: &str, pointer: *const c_char) -> Result<&'a str> {
    let text = unsafe { CStr::from_ptr(non_null(name, pointer)?) };
    text.to_str().map_err(|_| invalid("argument", format!("`{name}` is not UTF-8")))
}

/// The choice that a string names, unless it is null.
pub(crate) unsafe fn optional_choice<C: FromStr<Err = Error>>(name: *const c_char) -> Result<Option<C>> {
    (!name.is_null()).then(|| unsafe { Ok(choice!(name)) }).transpose()
}

/// A size or an index that C holds as a signed number.
pub(crate) fn unsigned(what: &'static str, number: i32) -> Result<usize> {
    number.try_into().map_err(|_| invalid(what, format!("it is {number}, but must not be negative")))
}

/// Copies of the vectors in a list of handles.
pub(crate) unsafe fn copies(handles: &[*const Vector]) -> Result<Vec<ceed::Vector>> {
    handles.iter().map(|&listed_vector| unsafe { given!(listed_vector) }.copy()).collect()
}

/// Copies a slice to an array of its length, unless that is null.
pub(crate) unsafe fn copy_out<T: Copy>(from: &[T], output: *mut T) -> Result<()> {
    if !output.is_null() {
        unsafe { array!(mut output, from.len()) }.copy_from_slice(from);
    }
    Ok(())
}

/// The whole of a function that destroys a handle.
pub(crate) unsafe fn destroy<T>(handle: *mut T) -> Status {
    guard(|| {
        drop((!handle.is_null()).then(|| unsafe { Box::from_raw(handle) }));
        Ok(())
    })
}
