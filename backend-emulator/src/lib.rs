//! Runs the GPU layer of `ceed`, its real host code and kernel sources, on the CPU. For tests.
//!
//! Kernels are compiled by the system's C++ compiler (`CXX`, else `c++`), and each GPU thread is a
//! fiber. It tries to expose what a real device might hide: threads and blocks interleave in a seeded
//! random order, fresh and shared memory hold garbage, the grid is tiny, and nothing runs until the
//! host waits for it. Linking this crate registers `/emulator/32` and `/emulator/64`, by warp width.

mod compiler;
mod fibers;
mod stream;

use std::alloc::Layout;
use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::Arc;

use ceed_backend_gpu::{Address, Device, Event, Graph, Kernel, Launch, Properties};
use ceed_core::backend::{Backend, Options, Registration};
use ceed_core::{Error, Result};
use parking_lot::Mutex;

use stream::{Command, Stream};

inventory::submit!(Registration { path: "/emulator/32", priority: 1, open: |options| open(32, options) });
inventory::submit!(Registration { path: "/emulator/64", priority: 0, open: |options| open(64, options) });

fn open(warp: usize, options: &Options) -> Result<Box<dyn Backend>, String> {
    let emulator = Emulator::new(warp).map_err(|error| error.to_string())?;
    ceed_backend_gpu::backend(emulator, options).map_err(|error| error.to_string())
}

/// What fresh memory is filled with: a huge number as a float, and as an index.
const GARBAGE: u8 = 0xfe;

type Observer = Box<dyn Fn(&str) -> Result<()> + Send + Sync>;

/// An emulated GPU.
pub struct Emulator {
    properties: Properties,
    capacity: usize,
    observer: Observer,
    allocations: Mutex<HashMap<Address, Layout>>,
    /// Dropped before the libraries whose kernels it may still hold.
    stream: Arc<Stream>,
    libraries: Mutex<Vec<compiler::Library>>,
}

impl Emulator {
    /// The source that goes before every kernel.
    pub const DIALECT: &str = include_str!("dialect.h");

    /// A device with this warp width and 4 GiB of memory.
    pub fn new(warp: usize) -> Result<Self> {
        let properties = Properties {
            name: format!("emulated GPU with warps of {warp}"),
            warp,
            multiprocessors: 4,
            max_threads: 256,
            max_shared: ceed_backend_gpu::STATIC_SHARED,
            max_blocks: 7,
            compiler: compiler::identity()?,
            dialect: Self::DIALECT,
        };
        let stream = Arc::new(Stream::new(warp));
        Ok(Self {
            properties,
            capacity: 4 << 30,
            observer: Box::new(|_| Ok(())),
            allocations: Mutex::default(),
            stream,
            libraries: Mutex::default(),
        })
    }

    /// Shows `observer` each source that is compiled. An error from it fails the compilation.
    #[must_use]
    pub fn with_observer(self, observer: impl Fn(&str) -> Result<()> + Send + Sync + 'static) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// Allows blocks of this many threads, where the default is 256.
    #[must_use]
    pub fn with_max_threads(mut self, threads: usize) -> Self {
        self.properties.max_threads = threads;
        self
    }

    /// Limits its memory, page-locked host memory included.
    #[must_use]
    pub fn with_capacity(self, bytes: usize) -> Self {
        Self { capacity: bytes, ..self }
    }
}

impl Device for Emulator {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn stream(&self) -> Option<*mut c_void> {
        None
    }

    fn synchronize(&self) -> Result<()> {
        self.stream.run_all()
    }

    fn allocate(&self, bytes: usize) -> Result<Address> {
        assert!(bytes > 0, "a real driver refuses an empty allocation");
        let mut allocations = self.allocations.lock();
        let room = self.capacity - allocations.values().map(Layout::size).sum::<usize>();
        let layout = Layout::from_size_align(bytes, 256)
            .ok()
            .filter(|_| bytes <= room)
            .ok_or(Error::OutOfMemory { bytes })?;
        // SAFETY: the size is not zero, and only the new allocation is written.
        let start = unsafe {
            let start =
                std::ptr::NonNull::new(std::alloc::alloc(layout)).ok_or(Error::OutOfMemory { bytes })?;
            start.write_bytes(GARBAGE, bytes);
            start.as_ptr() as Address
        };
        allocations.insert(start, layout);
        Ok(start)
    }

    unsafe fn free(&self, address: Address) {
        let layout = self.allocations.lock().remove(&address).expect("only allocations are freed");
        // SAFETY: it was allocated with this layout, and the caller says that nothing uses it.
        unsafe { std::alloc::dealloc(address as *mut u8, layout) };
    }

    fn allocate_host(&self, bytes: usize) -> Result<*mut u8> {
        self.allocate(bytes).map(|address| address as *mut u8)
    }

    unsafe fn free_host(&self, start: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe { self.free(start as Address) };
    }

    unsafe fn lock_host(&self, _: *mut u8, _: usize) -> Result<bool> {
        Ok(true)
    }

    unsafe fn unlock_host(&self, _: *mut u8) {}

    unsafe fn upload(&self, to: Address, from: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.stream.push(Command::Copy { to, from: from as Address, bytes }) }
    }

    unsafe fn download(&self, to: *mut u8, from: Address, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.stream.push(Command::Copy { to: to as Address, from, bytes }) }
    }

    unsafe fn copy(&self, to: Address, from: Address, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.stream.push(Command::Copy { to, from, bytes }) }
    }

    unsafe fn fill(&self, to: Address, byte: u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.stream.push(Command::Fill { to, byte, bytes }) }
    }

    fn event(&self) -> Result<Box<dyn Event>> {
        Ok(Box::new(stream::Marker::new(&self.stream)))
    }

    fn compile(&self, source: &str) -> Result<Vec<u8>> {
        (self.observer)(source)?;
        compiler::compile(source)
    }

    unsafe fn load(&self, image: &[u8], name: &str) -> Result<Kernel> {
        // SAFETY: the caller's promise.
        let (library, kernel) = unsafe { compiler::load(image, name)? };
        self.libraries.lock().push(library);
        Ok(kernel)
    }

    unsafe fn launch(&self, launch: &Launch) -> Result<()> {
        assert!((1..=self.properties.max_blocks).contains(&(launch.blocks as usize)), "{launch:?}");
        assert!(launch.threads as usize <= self.properties.max_threads, "{launch:?}");
        // SAFETY: the caller's promise.
        unsafe { self.stream.push(Command::Launch(Box::new(launch.clone()))) }
    }

    fn graph(&self, launches: &[Launch]) -> Result<Box<dyn Graph>> {
        Ok(Box::new(stream::Sequence { launches: launches.to_vec(), stream: self.stream.clone() }))
    }
}
