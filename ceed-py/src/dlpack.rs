//! Arrays of other libraries in backend memory, through DLPack.

use std::ffi::c_void;

use ceed::Ceed;
use dlpark::DlpackFlags;
use dlpark::ffi::{DLDevice, DLDeviceType};
use dlpark::python::consumer::stream;
use dlpark::python::{DlpackStream, ImportedDlpack, StreamArg, from_dlpack};
use pyo3::prelude::*;

use crate::errors::ArgumentError;

/// DLPack's type and number for a context's memory, if it has them.
pub fn device(ceed: &Ceed) -> Option<(u32, usize)> {
    match ceed.resource() {
        "/gpu/cuda" => Some((DLDeviceType::CUDA.0, ceed.device_id())),
        "/gpu/hip" => Some((DLDeviceType::ROCM.0, ceed.device_id())),
        resource => resource.starts_with("/cpu/self/").then_some((DLDeviceType::CPU.0, 0)),
    }
}

struct Stream(*mut c_void);

// SAFETY: it is the stream of a context that outlives the import, on the device that the array is then held to.
unsafe impl DlpackStream for Stream {
    fn as_python_arg(&self, _: Python<'_>, device: DLDevice) -> PyResult<StreamArg> {
        if device.device_type == DLDeviceType::ROCM { stream::rocm(self.0) } else { Ok(stream::cuda(self.0)) }
    }
}

/// The entries of `array`, and what keeps them alive. Its library makes the context's stream wait for the work that
/// it has queued.
pub fn import(
    ceed: &Ceed,
    name: &str,
    array: &Bound<'_, PyAny>,
    writes: bool,
) -> PyResult<(*mut [f64], ImportedDlpack)> {
    let stream = ceed.stream().map(Stream);
    let owner = from_dlpack(array.as_borrowed(), stream.as_ref().map(|stream| stream as _), None)?;
    let refuse = |cause: &str| ArgumentError::new_err(format!("{name} {cause}"));
    let malformed = |error| refuse(&format!("is malformed: {error}"));
    let tensor = owner.validate().map_err(malformed)?;
    if Some((tensor.device().device_type.0, tensor.device().device_id as usize)) != device(ceed) {
        return Err(refuse("is not in the context's memory"));
    } else if !tensor.dtype().is::<f64>() {
        let dtype = array.getattr("dtype").map_or("another type".into(), |dtype| dtype.to_string());
        return Err(refuse(&format!("holds {dtype}, but must hold float64 to pass without a copy")));
    } else if !tensor.is_compact().map_err(malformed)? {
        return Err(refuse("must be contiguous to pass without a copy"));
    } else if writes && owner.flags().intersects(DlpackFlags::READ_ONLY | DlpackFlags::IS_COPIED) {
        return Err(refuse("is read-only"));
    }
    let start = tensor.data_ptr().wrapping_byte_add(tensor.byte_offset() as usize);
    Ok((std::ptr::slice_from_raw_parts_mut(start.cast_mut().cast(), tensor.num_elements()), owner))
}
