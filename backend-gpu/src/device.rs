//! All that differs between GPU vendors.

use std::ffi::c_void;

use ceed_core::Result;
use smallvec::SmallVec;

/// An address in device memory.
pub type Address = u64;

/// The shared memory that a kernel may declare on any device, in bytes.
pub const STATIC_SHARED: usize = 48 << 10;

/// A device's handle of a loaded kernel, valid for as long as the device lives.
#[derive(Clone, Copy, Debug)]
pub struct Kernel(pub usize);

/// What kernels and schedules are fitted to.
#[derive(Clone, Debug)]
pub struct Properties {
    /// The hardware, in words.
    pub name: String,
    /// The threads that run together: 32 or 64.
    pub warp: usize,
    /// The number of multiprocessors.
    pub multiprocessors: usize,
    /// The most threads in a block; a power of two, and at least 256.
    pub max_threads: usize,
    /// The most blocks in a launch. Kernels loop over any further work.
    pub max_blocks: usize,
    /// The most shared memory of a block, in bytes: at least [`STATIC_SHARED`].
    pub max_shared: usize,
    /// The compiler, its version, its options and the target: all that an image depends on besides
    /// its source.
    pub compiler: String,
    /// The source of the functions that `prelude.cu` lists, which goes before every kernel.
    pub dialect: &'static str,
}

/// One run of a kernel.
#[derive(Clone, Debug)]
pub struct Launch {
    /// What runs.
    pub kernel: Kernel,
    /// At least 1.
    pub blocks: u32,
    /// The threads of each block.
    pub threads: u32,
    /// The shared memory of a kernel that needs more than [`STATIC_SHARED`], in bytes; else 0.
    pub shared: u32,
    /// The kernel's one parameter, a struct of 8-byte fields.
    pub arguments: SmallVec<[u64; 32]>,
}

/// A GPU with one stream. Copies, fills and launches run in order, after their calls return. Any
/// thread may call. No size is zero.
pub trait Device: Send + Sync {
    /// Its properties.
    fn properties(&self) -> &Properties;

    /// The vendor's handle of the stream.
    fn stream(&self) -> Option<*mut c_void>;

    /// Waits until the stream is empty.
    fn synchronize(&self) -> Result<()>;

    /// Device memory with arbitrary contents, aligned to 256 bytes.
    fn allocate(&self, bytes: usize) -> Result<Address>;

    /// Releases device memory.
    ///
    /// # Safety
    /// It came from `allocate`, and no unfinished work uses it.
    unsafe fn free(&self, address: Address);

    /// Page-locked host memory, which kernels can reach at the same address.
    fn allocate_host(&self, bytes: usize) -> Result<*mut u8>;

    /// Releases page-locked memory.
    ///
    /// # Safety
    /// It came from `allocate_host`, and no unfinished work uses it.
    unsafe fn free_host(&self, start: *mut u8);

    /// Page-locks host memory, so that kernels can reach it at the same address. False, with nothing
    /// done, if they could not or if some of it is locked already.
    ///
    /// # Safety
    /// The memory stays allocated until it is unlocked.
    unsafe fn lock_host(&self, start: *mut u8, bytes: usize) -> Result<bool>;

    /// Undoes `lock_host`.
    ///
    /// # Safety
    /// `lock_host` locked this address, and no unfinished work uses the memory.
    unsafe fn unlock_host(&self, start: *mut u8);

    /// Copies from page-locked host memory.
    ///
    /// # Safety
    /// Both ranges stay valid, and the host's unchanged, until the copy has run.
    unsafe fn upload(&self, to: Address, from: *const u8, bytes: usize) -> Result<()>;

    /// Copies to page-locked host memory.
    ///
    /// # Safety
    /// Both ranges stay valid, and the host's untouched, until the copy has run.
    unsafe fn download(&self, to: *mut u8, from: Address, bytes: usize) -> Result<()>;

    /// Copies within the device.
    ///
    /// # Safety
    /// Both ranges stay valid until the copy has run, and do not overlap.
    unsafe fn copy(&self, to: Address, from: Address, bytes: usize) -> Result<()>;

    /// Sets every byte of a range.
    ///
    /// # Safety
    /// The range stays valid until the fill has run.
    unsafe fn fill(&self, to: Address, byte: u8, bytes: usize) -> Result<()>;

    /// A marker for points in the stream.
    fn event(&self) -> Result<Box<dyn Event>>;

    /// Compiles a source to an image that [`load`](Self::load) takes.
    fn compile(&self, source: &str) -> Result<Vec<u8>>;

    /// Loads the kernel of this name.
    ///
    /// # Safety
    /// `compile` made the image, with the same [`Properties::compiler`].
    unsafe fn load(&self, image: &[u8], name: &str) -> Result<Kernel>;

    /// Lets a kernel be launched with this much [`shared`](Launch::shared) memory. Only a device whose
    /// [`max_shared`](Properties::max_shared) is above the least is asked.
    ///
    /// # Safety
    /// `load` gave the kernel.
    unsafe fn allow_shared(&self, _kernel: Kernel, _bytes: usize) -> Result<()> {
        Ok(())
    }

    /// The bytes that each thread of a kernel keeps in memory for want of registers; 0 if that is not known.
    ///
    /// # Safety
    /// `load` gave the kernel.
    unsafe fn spilled(&self, _kernel: Kernel) -> Result<usize> {
        Ok(0)
    }

    /// Runs a kernel.
    ///
    /// # Safety
    /// The arguments are those that it expects, and their memory stays valid until it has run.
    unsafe fn launch(&self, launch: &Launch) -> Result<()>;

    /// Prepares a sequence of launches for cheap repetition.
    fn graph(&self, launches: &[Launch]) -> Result<Box<dyn Graph>>;
}

/// A point in a device's stream.
pub trait Event: Send + Sync {
    /// Moves it to the current end of the stream.
    fn record(&self) -> Result<()>;

    /// Waits until the stream has reached it; returns at once if it was never recorded.
    fn wait(&self) -> Result<()>;
}

/// A sequence of launches.
pub trait Graph: Send + Sync {
    /// Appends them to the stream.
    ///
    /// # Safety
    /// As for [`Device::launch`], for each.
    unsafe fn launch(&self) -> Result<()>;
}
