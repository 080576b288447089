//! Loads the driver, and holds a device's context and stream.

use ceed_backend_gpu::vendor;
use ceed_core::backend::Options;
use ceed_core::{Error, Result};
use cudarc::driver::sys::{self, CUresult};

/// Every function that this crate calls. cudarc would panic at the first use of a missing one.
#[doc(hidden)]
pub const SYMBOLS: &str = "cuInit cuGetErrorString cuDriverGetVersion cuDeviceGetCount cuDeviceGet cuDeviceGetName \
    cuDeviceGetAttribute cuDevicePrimaryCtxRetain cuDevicePrimaryCtxRelease_v2 cuCtxPushCurrent_v2 \
    cuCtxPopCurrent_v2 cuStreamCreate cuStreamSynchronize cuStreamDestroy_v2 cuMemAlloc_v2 cuMemFree_v2 \
    cuMemHostAlloc cuMemFreeHost cuMemHostRegister_v2 cuMemHostUnregister cuMemcpyHtoDAsync_v2 \
    cuMemcpyDtoHAsync_v2 cuMemsetD8Async cuEventCreate cuEventRecord cuEventSynchronize cuEventDestroy_v2 \
    cuModuleLoadData cuModuleGetFunction cuFuncSetAttribute cuModuleUnload cuLaunchKernel cuGraphCreate cuGraphAddKernelNode_v2 \
    cuGraphInstantiateWithFlags cuGraphLaunch cuGraphDestroy cuGraphExecDestroy cuMemcpyDtoDAsync_v2 \
    cuFuncGetAttribute";

/// The first of the space-separated `symbols` that `has` denies.
pub fn first_missing(symbols: &'static str, has: impl Fn(&str) -> bool) -> Option<&'static str> {
    symbols.split_whitespace().find(|symbol| !has(symbol))
}

pub fn load() -> Result<(), String> {
    const ADVICE: &str = "install an NVIDIA driver for CUDA 12.0 or later";
    // SAFETY: loading the driver runs only its own initialisers, and no symbol is called here.
    unsafe {
        if !sys::is_culib_present() {
            return Err(format!("the NVIDIA driver (libcuda) was not found; {ADVICE}"));
        }
        let missing =
            first_missing(SYMBOLS, |symbol| sys::culib().get::<*const ()>(symbol.as_bytes()).is_ok());
        missing.map_or(Ok(()), |symbol| Err(format!("the NVIDIA driver lacks {symbol}; {ADVICE}")))
    }
}

pub fn check(status: CUresult) -> Result<()> {
    status.result().map_err(|error| {
        let meaning = error.error_string().unwrap_or_default().to_string_lossy();
        Error::Backend(format!("{status:?} ({meaning})"))
    })
}

/// The value that `call` writes through its pointer.
///
/// # Safety
/// `call` writes one if it succeeds.
pub unsafe fn output<V>(call: impl FnOnce(*mut V) -> CUresult) -> Result<V> {
    // SAFETY: the caller's promise.
    unsafe { vendor::output(|value| check(call(value))) }
}

/// A device's primary context, which the CUDA runtime and other libraries share, and one stream.
pub struct Context {
    pub device: sys::CUdevice,
    pub stream: sys::CUstream,
    owns_stream: bool,
    context: sys::CUcontext,
}

// SAFETY: the driver's handles may be used from any thread on which their context is current.
unsafe impl Send for Context {}
// SAFETY: as above; the driver locks internally.
unsafe impl Sync for Context {}

impl Context {
    /// The driver must be [`load`]ed.
    pub fn open(options: &Options) -> Result<Self> {
        vendor::check_stream(options, "cuda")?;
        // SAFETY: each call takes valid handles, and writes its one output.
        unsafe {
            check(sys::cuInit(0))?;
            let id = vendor::device_id(options, output(|count| sys::cuDeviceGetCount(count))?)?;
            let device = output(|device| sys::cuDeviceGet(device, id))?;
            let context = output(|context| sys::cuDevicePrimaryCtxRetain(context, device))?;
            let mut opened = Self {
                device,
                stream: options.stream().unwrap_or_default().cast(),
                owns_stream: false,
                context,
            };
            if options.stream().is_none() {
                // A blocking stream, so that a caller's work on the legacy default stream is ordered with ours.
                opened.stream = output(|stream| opened.enter(|| sys::cuStreamCreate(stream, 0)))?;
                opened.owns_stream = true;
            }
            Ok(opened)
        }
    }

    /// Makes a driver call with this context current, and leaves the thread's own as it was.
    pub fn enter(&self, call: impl FnOnce() -> CUresult) -> CUresult {
        // SAFETY: the context is retained, and the pop undoes the push.
        unsafe {
            let pushed = sys::cuCtxPushCurrent_v2(self.context);
            if pushed != CUresult::CUDA_SUCCESS {
                return pushed;
            }
            let status = call();
            sys::cuCtxPopCurrent_v2(&mut std::ptr::null_mut());
            status
        }
    }

    pub fn run(&self, call: impl FnOnce() -> CUresult) -> Result<()> {
        check(self.enter(call))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: both were acquired in `open`, and everything that used them is gone.
        unsafe {
            if self.owns_stream {
                self.enter(|| sys::cuStreamDestroy_v2(self.stream));
            }
            sys::cuDevicePrimaryCtxRelease_v2(self.device);
        }
    }
}
