//! Contexts.

use std::ffi::{c_char, c_void};

use ceed::Ceed;
use ceed_handles::Context;

use crate::arguments::{destroy, text};
use crate::status::{Status, guard};

/// What a context runs on.
#[repr(C)]
pub struct ContextInfo {
    /// The full path of its backend.
    pub resource: [c_char; 64],
    /// Its hardware, in words.
    pub device: [c_char; 192],
    /// The `cudaStream_t` or `hipStream_t` that it works on; null on a CPU.
    pub stream: *mut c_void,
    /// The backend memory that its objects hold now.
    pub bytes: usize,
    /// The most that they have held at once.
    pub peak_bytes: usize,
}

/// Opens a backend, such as "auto", "/cpu/self:threads=4" or "/gpu/cuda:device_id=1". On a GPU it has a
/// stream of its own, which is ordered with the legacy default stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_context_create(
    resource: *const c_char,
    context: *mut *mut Context,
) -> Status {
    guard(|| unsafe { create!(context, Ceed::new(text("resource", resource)?)?.into()) })
}

/// Like `context_create`, and all work goes to your `cudaStream_t` or `hipStream_t`. That belongs to the
/// device's primary context, and outlives all that is made on this one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_context_create_on_stream(
    resource: *const c_char,
    stream: *mut c_void,
    context: *mut *mut Context,
) -> Status {
    guard(|| unsafe { create!(context, Ceed::with_stream(text("resource", resource)?, stream)?.into()) })
}

/// Describes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_context_info(context: *const Context, info: *mut ContextInfo) -> Status {
    guard(|| unsafe {
        let ceed = given!(context).ceed();
        let (resource, device, memory) = (cut(ceed.resource()), cut(&ceed.device()), ceed.memory());
        let stream = ceed.stream().unwrap_or_default();
        put!(
            info,
            ContextInfo { resource, device, stream, bytes: memory.bytes, peak_bytes: memory.peak_bytes }
        );
        Ok(())
    })
}

/// As much of `text` as fits before a zero.
fn cut<const N: usize>(text: &str) -> [c_char; N] {
    let text = &text.as_bytes()[..text.floor_char_boundary(N - 1)];
    std::array::from_fn(|k| text.get(k).map_or(0, |&byte| byte as c_char))
}

/// Waits for all its work. Only timing, and your own use of backend memory on another stream, need this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_context_synchronize(context: *const Context) -> Status {
    guard(|| unsafe { given!(context).ceed().synchronize() })
}

/// Gives up the handle. The backend closes with the last object that was made on it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_context_destroy(context: *mut Context) -> Status {
    unsafe { destroy(context) }
}
