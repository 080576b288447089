//! [`Device`] on the CUDA driver.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use ceed_backend_gpu::{Address, Device, Event, Graph, Kernel, Launch, Properties, vendor};
use ceed_core::backend::Options;
use ceed_core::{Error, Result};
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use parking_lot::Mutex;

use crate::Nvrtc;
use crate::driver::{self, Context, check, output};
use crate::graph::{CudaEvent, CudaGraph};

/// The prelude's ordered loads and stores need Volta.
const OLDEST_CAPABILITY: i32 = 70;

/// An open NVIDIA GPU.
pub struct Cuda {
    properties: Properties,
    compiler: Nvrtc,
    /// Whether the caller's page-locked memory has the same address in kernels.
    reaches_locked_memory: bool,
    modules: Mutex<Vec<usize>>,
    context: Arc<Context>,
}

impl Cuda {
    /// Opens a device, or says why it cannot be used and what would help.
    pub fn open(options: &Options) -> Result<Self, String> {
        driver::load()?;
        Self::open_loaded(options).map_err(vendor::cause)
    }

    fn open_loaded(options: &Options) -> Result<Self> {
        let context = Context::open(options)?;
        // SAFETY: the device is valid, and the call writes one integer.
        let attribute =
            |which| unsafe { output(|value| sys::cuDeviceGetAttribute(value, which, context.device)) };
        let major = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let capability = 10 * major + attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        if capability < OLDEST_CAPABILITY {
            return Err(Error::Backend(format!(
                "the device is sm_{capability}, but sm_{OLDEST_CAPABILITY} is needed"
            )));
        }
        let compiler = Nvrtc::load(capability).map_err(Error::Backend)?;
        let mut name = [0_u8; 256];
        // SAFETY: each call writes no more than its output holds.
        let driver_major = unsafe {
            check(sys::cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32 - 1, context.device))?;
            output(|version| sys::cuDriverGetVersion(version))? / 1000
        };
        if compiler.version().0 > driver_major {
            let cause =
                format!("the driver is for CUDA {driver_major}, but NVRTC is {}", compiler.version().0);
            return Err(Error::Backend(format!("{cause}; install NVRTC {driver_major} or a newer driver")));
        }
        let name = vendor::text_in(&name);
        let properties = Properties {
            name: format!("{name} (sm_{capability})"),
            warp: attribute(Attribute::CU_DEVICE_ATTRIBUTE_WARP_SIZE)? as usize,
            multiprocessors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
            max_threads: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as usize,
            max_blocks: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)? as usize,
            max_shared: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize,
            compiler: compiler.identity(),
            dialect: Nvrtc::DIALECT,
        };
        let reaches_locked_memory =
            attribute(Attribute::CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM)? != 0;
        Ok(Self {
            properties,
            compiler,
            reaches_locked_memory,
            modules: Mutex::default(),
            context: Arc::new(context),
        })
    }

    /// Lowers the number of blocks in a launch, which makes every kernel loop.
    #[must_use]
    pub fn with_max_blocks(mut self, blocks: usize) -> Self {
        self.properties.max_blocks = blocks.clamp(1, self.properties.max_blocks);
        self
    }

    /// Like [`Context::run`], for a call that takes `bytes` of memory.
    fn reserve(&self, bytes: usize, call: impl FnOnce() -> CUresult) -> Result<()> {
        match self.context.enter(call) {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Err(Error::OutOfMemory { bytes }),
            status => check(status),
        }
    }
}

impl Device for Cuda {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn stream(&self) -> Option<*mut c_void> {
        Some(self.context.stream.cast())
    }

    fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        self.context.run(|| unsafe { sys::cuStreamSynchronize(self.context.stream) })
    }

    fn allocate(&self, bytes: usize) -> Result<Address> {
        let mut address = 0;
        // SAFETY: the call writes one address.
        self.reserve(bytes, || unsafe { sys::cuMemAlloc_v2(&mut address, bytes) })?;
        Ok(address)
    }

    unsafe fn free(&self, address: Address) {
        // SAFETY: the caller's promise.
        self.context.enter(|| unsafe { sys::cuMemFree_v2(address) });
    }

    fn allocate_host(&self, bytes: usize) -> Result<*mut u8> {
        let mut start = null_mut();
        // SAFETY: the call writes one pointer, which unified addressing makes valid in kernels too.
        self.reserve(bytes, || unsafe { sys::cuMemHostAlloc(&mut start, bytes, 0) })?;
        Ok(start.cast())
    }

    unsafe fn free_host(&self, start: *mut u8) {
        // SAFETY: the caller's promise.
        self.context.enter(|| unsafe { sys::cuMemFreeHost(start.cast()) });
    }

    unsafe fn lock_host(&self, start: *mut u8, bytes: usize) -> Result<bool> {
        if !self.reaches_locked_memory {
            return Ok(false);
        }
        // SAFETY: the caller's promise.
        match self.context.enter(|| unsafe {
            sys::cuMemHostRegister_v2(start.cast(), bytes, sys::CU_MEMHOSTREGISTER_DEVICEMAP)
        }) {
            // The second is the answer for memory that the driver itself allocated.
            CUresult::CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED | CUresult::CUDA_ERROR_INVALID_VALUE => {
                Ok(false)
            }
            status => self.reserve(bytes, || status).map(|()| true),
        }
    }

    unsafe fn unlock_host(&self, start: *mut u8) {
        // SAFETY: the caller's promise.
        self.context.enter(|| unsafe { sys::cuMemHostUnregister(start.cast()) });
    }

    unsafe fn upload(&self, to: Address, from: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        self.context.run(|| unsafe { sys::cuMemcpyHtoDAsync_v2(to, from.cast(), bytes, self.context.stream) })
    }

    unsafe fn download(&self, to: *mut u8, from: Address, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        self.context.run(|| unsafe { sys::cuMemcpyDtoHAsync_v2(to.cast(), from, bytes, self.context.stream) })
    }

    unsafe fn copy(&self, to: Address, from: Address, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        self.context.run(|| unsafe { sys::cuMemcpyDtoDAsync_v2(to, from, bytes, self.context.stream) })
    }

    unsafe fn fill(&self, to: Address, byte: u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        self.context.run(|| unsafe { sys::cuMemsetD8Async(to, byte, bytes, self.context.stream) })
    }

    fn event(&self) -> Result<Box<dyn Event>> {
        Ok(Box::new(CudaEvent::new(&self.context)?))
    }

    fn compile(&self, source: &str) -> Result<Vec<u8>> {
        self.compiler.compile(source)
    }

    unsafe fn load(&self, image: &[u8], name: &str) -> Result<Kernel> {
        let name = vendor::c_string(name)?;
        // SAFETY: the caller vouches for the image, and each call writes one handle.
        unsafe {
            let module =
                output(|module| self.context.enter(|| sys::cuModuleLoadData(module, image.as_ptr().cast())))?;
            self.modules.lock().push(module as usize);
            let function = output(|function| {
                self.context.enter(|| sys::cuModuleGetFunction(function, module, name.as_ptr()))
            })?;
            Ok(Kernel(function as usize))
        }
    }

    unsafe fn allow_shared(&self, kernel: Kernel, bytes: usize) -> Result<()> {
        let attribute = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the caller's promise.
        self.context.run(|| unsafe { sys::cuFuncSetAttribute(kernel.0 as _, attribute, bytes as i32) })
    }

    unsafe fn spilled(&self, kernel: Kernel) -> Result<usize> {
        let (attribute, mut bytes) = (sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 0);
        // SAFETY: the caller's promise.
        self.context.run(|| unsafe { sys::cuFuncGetAttribute(&mut bytes, attribute, kernel.0 as _) })?;
        Ok(bytes as usize)
    }

    unsafe fn launch(&self, launch: &Launch) -> Result<()> {
        let Launch { kernel, blocks, threads, shared, .. } = *launch;
        let mut arguments = launch.arguments.as_ptr().cast_mut().cast();
        // SAFETY: the caller's promise; the driver copies the arguments before it returns.
        self.context.run(|| unsafe {
            sys::cuLaunchKernel(
                kernel.0 as _,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                shared,
                self.context.stream,
                &mut arguments,
                null_mut(),
            )
        })
    }

    fn graph(&self, launches: &[Launch]) -> Result<Box<dyn Graph>> {
        Ok(Box::new(CudaGraph::new(&self.context, launches)?))
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        let _a_failed_stream_runs_nothing_more = self.synchronize();
        for &module in self.modules.get_mut().iter() {
            // SAFETY: the module is ours, and none of its kernels is running.
            self.context.enter(|| unsafe { sys::cuModuleUnload(module as _) });
        }
    }
}
