//! [`Device`] on the HIP runtime.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use ceed_backend_gpu::{Address, Device, Event, Graph, Kernel, Launch, Properties, vendor};
use ceed_core::backend::Options;
use ceed_core::{Error, Result};
use parking_lot::Mutex;

use crate::api::{self, Attribute, Handle, KernelNode, Status};
use crate::context::Context;
use crate::graph::{self, HipEvent, HipGraph};
use crate::{Hiprtc, Rocm, architecture};

/// An open AMD GPU.
pub struct Hip {
    properties: Properties,
    compiler: Hiprtc,
    /// With their images, which the runtime reads in place.
    modules: Mutex<Vec<(Handle, Box<[u8]>)>>,
    context: Arc<Context>,
}

impl Hip {
    /// Opens a device, or says why it cannot be used and what would help.
    pub fn open(rocm: &Rocm, options: &Options) -> Result<Self, String> {
        Context::open(rocm, options).and_then(|context| Self::on(rocm, context)).map_err(vendor::cause)
    }

    fn on(rocm: &Rocm, context: Context) -> Result<Self> {
        let architecture = architecture::of(rocm, &context)?;
        let compiler = Hiprtc::load(rocm, &architecture).map_err(Error::Backend)?;
        let mut name = [0_u8; 256];
        // SAFETY: the call writes no more than it is told to.
        context.run(|hip| unsafe { (hip.hipDeviceGetName)(name.as_mut_ptr(), 255, context.device) })?;
        let max_threads = context.attribute(Attribute::MaxThreadsPerBlock)?;
        // The hardware counts a grid's threads, not its blocks, in 32 bits.
        let max_blocks = context.attribute(Attribute::MaxGridDimX)?.min(u32::MAX / max_threads.max(1));
        let properties = Properties {
            name: format!("{} ({architecture})", vendor::text_in(&name)),
            warp: compiler.warp(),
            multiprocessors: context.attribute(Attribute::MultiprocessorCount)? as usize,
            max_threads: max_threads as usize,
            max_shared: ceed_backend_gpu::STATIC_SHARED,
            max_blocks: max_blocks as usize,
            compiler: compiler.identity(),
            dialect: Hiprtc::DIALECT,
        };
        Ok(Self { properties, compiler, modules: Mutex::default(), context: Arc::new(context) })
    }

    /// Checks the status of a call that takes `bytes` of memory.
    fn reserved(&self, bytes: usize, status: Status) -> Result<()> {
        if status == api::OUT_OF_MEMORY {
            Err(Error::OutOfMemory { bytes })
        } else {
            self.context.check(status)
        }
    }

    /// Where kernels find a byte of host memory, if it is page-locked.
    fn mapping(&self, byte: *mut u8) -> Option<*mut u8> {
        // SAFETY: the call only looks the address up, and writes one pointer.
        unsafe { self.context.output(|hip, mapped| (hip.hipHostGetDevicePointer)(mapped, byte, 0)).ok() }
    }
}

impl Device for Hip {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn stream(&self) -> Option<*mut c_void> {
        Some(self.context.stream as _)
    }

    fn synchronize(&self) -> Result<()> {
        self.context.synchronize()
    }

    fn allocate(&self, bytes: usize) -> Result<Address> {
        let mut start = null_mut();
        // SAFETY: the call writes one address.
        self.reserved(bytes, self.context.enter(|hip| unsafe { (hip.hipMalloc)(&mut start, bytes) }))?;
        Ok(start as Address)
    }

    unsafe fn free(&self, address: Address) {
        // SAFETY: the caller's promise.
        self.context.enter(|hip| unsafe { (hip.hipFree)(address as _) });
    }

    fn allocate_host(&self, bytes: usize) -> Result<*mut u8> {
        // Coherent whatever the environment says, since kernels poll the fault flag and reread staging buffers.
        let (mut start, flags) = (null_mut(), api::HOST_MAPPED | api::HOST_COHERENT);
        // SAFETY: the call writes one pointer, which is valid in kernels too.
        let status = self.context.enter(|hip| unsafe { (hip.hipHostMalloc)(&mut start, bytes, flags) });
        self.reserved(bytes, status)?;
        Ok(start)
    }

    unsafe fn free_host(&self, start: *mut u8) {
        // SAFETY: the caller's promise.
        self.context.enter(|hip| unsafe { (hip.hipHostFree)(start) });
    }

    unsafe fn lock_host(&self, start: *mut u8, bytes: usize) -> Result<bool> {
        // HIP does not always refuse to lock memory twice.
        if self.mapping(start).or_else(|| self.mapping(start.wrapping_add(bytes - 1))).is_some() {
            return Ok(false);
        }
        // SAFETY: the caller's promise.
        match self.context.enter(|hip| unsafe { (hip.hipHostRegister)(start, bytes, api::HOST_MAPPED) }) {
            api::ALREADY_REGISTERED | api::INVALID_VALUE => return Ok(false),
            status => self.reserved(bytes, status)?,
        }
        let in_place = self.mapping(start) == Some(start);
        if !in_place {
            // SAFETY: it was just locked, and no work uses it.
            unsafe { self.unlock_host(start) };
        }
        Ok(in_place)
    }

    unsafe fn unlock_host(&self, start: *mut u8) {
        // SAFETY: the caller's promise.
        self.context.enter(|hip| unsafe { (hip.hipHostUnregister)(start) });
    }

    unsafe fn upload(&self, to: Address, from: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        self.context.run(|hip| unsafe { (hip.hipMemcpyHtoDAsync)(to as _, from, bytes, self.context.stream) })
    }

    unsafe fn download(&self, to: *mut u8, from: Address, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        self.context.run(|hip| unsafe { (hip.hipMemcpyDtoHAsync)(to, from as _, bytes, self.context.stream) })
    }

    unsafe fn copy(&self, to: Address, from: Address, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        self.context
            .run(|hip| unsafe { (hip.hipMemcpyDtoDAsync)(to as _, from as _, bytes, self.context.stream) })
    }

    unsafe fn fill(&self, to: Address, byte: u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        self.context.run(|hip| unsafe { (hip.hipMemsetD8Async)(to as _, byte, bytes, self.context.stream) })
    }

    fn event(&self) -> Result<Box<dyn Event>> {
        Ok(Box::new(HipEvent::new(&self.context)?))
    }

    fn compile(&self, source: &str) -> Result<Vec<u8>> {
        self.compiler.compile(source)
    }

    unsafe fn load(&self, image: &[u8], name: &str) -> Result<Kernel> {
        let (image, name) = (Box::<[u8]>::from(image), vendor::c_string(name)?);
        // SAFETY: the caller vouches for the image, which outlives its module; each call writes one handle.
        unsafe {
            let module =
                self.context.output(|hip, module| (hip.hipModuleLoadData)(module, image.as_ptr()))?;
            self.modules.lock().push((module, image));
            self.context
                .output(|hip, kernel| (hip.hipModuleGetFunction)(kernel, module, name.as_ptr()))
                .map(Kernel)
        }
    }

    unsafe fn launch(&self, launch: &Launch) -> Result<()> {
        graph::with_node(launch, |node| {
            let KernelNode { function, blocks: [blocks, ..], threads: [threads, ..], extra, .. } = *node;
            let stream = self.context.stream;
            // SAFETY: the caller's promise; the runtime copies the arguments before it returns.
            self.context.run(|hip| unsafe {
                (hip.hipModuleLaunchKernel)(
                    function,
                    blocks,
                    1,
                    1,
                    threads,
                    1,
                    1,
                    0,
                    stream,
                    null_mut(),
                    extra,
                )
            })
        })
    }

    fn graph(&self, launches: &[Launch]) -> Result<Box<dyn Graph>> {
        Ok(Box::new(HipGraph::new(&self.context, launches)?))
    }
}

impl Drop for Hip {
    fn drop(&mut self) {
        let _a_failed_stream_runs_nothing_more = self.synchronize();
        for (module, _) in self.modules.get_mut() {
            // SAFETY: the module is ours, and none of its kernels is running.
            self.context.enter(|hip| unsafe { (hip.hipModuleUnload)(*module) });
        }
    }
}
