//! Arrays of other libraries in backend memory, through DLPack.

use ceed::Ceed;
use dlpark::DlpackFlags;
use dlpark::ffi::{DLDeviceType, DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
use dlpark::python::{ImportedDlpack, from_dlpack};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;

use crate::errors::ArgumentError;

/// DLPack's type and number for a context's memory, if it has them.
pub fn device(ceed: &Ceed) -> Option<(u32, usize)> {
    match ceed.resource() {
        "/gpu/cuda" => Some((DLDeviceType::CUDA.0, ceed.device_id())),
        "/gpu/hip" => Some((DLDeviceType::ROCM.0, ceed.device_id())),
        resource => resource.starts_with("/cpu/self/").then_some((DLDeviceType::CPU.0, 0)),
    }
}

/// Asks for the capsule of an array that is to be used on the context's stream.
fn capsule<'py>(ceed: &Ceed, array: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    // DLPack calls CUDA's legacy default stream 1, and ROCm's 0.
    let least = usize::from(device(ceed).is_some_and(|(kind, _)| kind == DLDeviceType::CUDA.0));
    let options =
        [("stream", ceed.stream().map(|stream| least.max(stream as usize)))].into_py_dict(array.py())?;
    options.set_item("max_version", (DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION))?;
    match array.call_method("__dlpack__", (), Some(&options)) {
        // Libraries from before DLPack 1.0 take no version.
        Err(error) if error.is_instance_of::<PyTypeError>(array.py()) => {
            options.del_item("max_version")?;
            array.call_method("__dlpack__", (), Some(&options))
        }
        outcome => outcome,
    }
}

/// Whether the entries lie in C's order without gaps. The stride along an axis of one entry may be anything.
fn is_contiguous(shape: &[i64], strides: &[i64]) -> bool {
    let mut axes = shape.iter().zip(strides).rev().filter(|&(&extent, _)| extent != 1);
    let span = axes
        .try_fold(1_i64, |span, (&extent, &stride)| (stride == span).then(|| span.saturating_mul(extent)));
    span.is_some() || shape.contains(&0)
}

/// The entries of `array`, and what keeps them alive. Its library makes the context's stream wait for the work that
/// it has queued.
pub fn import(
    ceed: &Ceed,
    name: &str,
    array: &Bound<'_, PyAny>,
    writes: bool,
) -> PyResult<(*mut [f64], ImportedDlpack)> {
    let owner = from_dlpack(capsule(ceed, array)?.as_borrowed(), None, None)?;
    let refuse = |cause: &str| ArgumentError::new_err(format!("{name} {cause}"));
    let malformed = |error| refuse(&format!("is malformed: {error}"));
    let tensor = owner.validate().map_err(malformed)?;
    if Some((tensor.device().device_type.0, tensor.device().device_id as usize)) != device(ceed) {
        return Err(refuse("is not in the context's memory"));
    } else if !tensor.dtype().is::<f64>() {
        let dtype = array.getattr("dtype").map_or("another type".into(), |dtype| dtype.to_string());
        return Err(refuse(&format!("holds {dtype}, but must hold float64 to pass without a copy")));
    } else if !tensor.strides().is_none_or(|strides| is_contiguous(tensor.shape(), strides)) {
        return Err(refuse("must be contiguous to pass without a copy"));
    } else if writes && owner.flags().intersects(DlpackFlags::READ_ONLY | DlpackFlags::IS_COPIED) {
        return Err(refuse("is read-only"));
    }
    let start = tensor.data_ptr().wrapping_byte_add(tensor.byte_offset() as usize);
    Ok((std::ptr::slice_from_raw_parts_mut(start.cast_mut().cast(), tensor.num_elements()), owner))
}
