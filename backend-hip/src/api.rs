//! The part of ROCm's C interface that this crate calls, which is the same in ROCm 6 and 7.
//!
//! The crate `cubecl-hip-sys` declares all of it, but aborts the process at a missing symbol with no way
//! to ask first, looks only for the unversioned file names, and fails to build beside a ROCm release that
//! it does not know.

use std::ffi::{c_char, c_int, c_uint, c_void};

use libloading::Library;

/// Zero for success, in all four libraries.
pub type Status = c_int;
/// A stream, event, module, function, graph, node or program.
pub type Handle = usize;

pub const INVALID_VALUE: Status = 1;
pub const OUT_OF_MEMORY: Status = 2;
pub const NO_DEVICE: Status = 100;
pub const ALREADY_REGISTERED: Status = 712;

pub const EVENT_DISABLE_TIMING: c_uint = 2;
pub const HOST_MAPPED: c_uint = 2;
pub const HOST_COHERENT: c_uint = 1 << 30;

/// The keys of a launch's `extra` list.
pub const BUFFER_POINTER: usize = 1;
pub const BUFFER_SIZE: usize = 2;
pub const END: usize = 3;

/// `hipDeviceAttribute_t`.
#[repr(C)]
pub enum Attribute {
    MaxGridDimX = 29,
    MaxThreadsPerBlock = 56,
    MultiprocessorCount = 63,
    PciBusId = 67,
    PciDeviceId = 68,
    PciDomainId = 69,
}

/// `hipKernelNodeParams`.
#[repr(C)]
pub struct KernelNode {
    pub threads: [c_uint; 3],
    pub extra: *mut usize,
    pub function: Handle,
    pub blocks: [c_uint; 3],
    pub parameters: *mut *mut c_void,
    pub shared_bytes: c_uint,
}

/// `hsa_agent_t`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Agent(u64);

/// `hsa_agent_info_t`, with AMD's additions.
#[repr(C)]
pub enum AgentInfo {
    /// 64 characters.
    Name = 0,
    /// A `u32` that is [`GPU`] for one.
    Device = 17,
    /// A `u32`: bus << 8 | device << 3 | function.
    PciLocation = 0xA006,
    /// A `u32`.
    PciDomain = 0xA00F,
}

pub const GPU: u32 = 1;

/// The functions of one library.
pub trait Table: Sized {
    /// Looks them all up, or names the first that is missing.
    ///
    /// # Safety
    /// The library is the one that the table declares, and is never unloaded.
    unsafe fn of(library: &Library) -> Result<Self, &'static str>;
}

macro_rules! tables {
    ($($table:ident { $(fn $name:ident($($parameter:ty),*) $(-> $result:ty)?;)* })*) => {$(
        #[allow(non_snake_case, reason = "the library's own names")]
        #[derive(Clone)]
        pub struct $table {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl Table for $table {
            unsafe fn of(library: &Library) -> Result<Self, &'static str> {
                // SAFETY: the caller's promise.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name)).or(Err(stringify!($name)))?,)* }) }
            }
        }
    )*};
}

tables! {
    Runtime {
        fn hipRuntimeGetVersion(*mut c_int) -> Status;
        fn hipGetErrorString(Status) -> *const c_char;
        fn hipGetLastError() -> Status;
        fn hipGetDeviceCount(*mut c_int) -> Status;
        fn hipGetDevice(*mut c_int) -> Status;
        fn hipSetDevice(c_int) -> Status;
        fn hipDeviceGetName(*mut u8, c_int, c_int) -> Status;
        fn hipDeviceGetAttribute(*mut c_int, Attribute, c_int) -> Status;
        fn hipStreamCreate(*mut Handle) -> Status;
        fn hipStreamSynchronize(Handle) -> Status;
        fn hipStreamDestroy(Handle) -> Status;
        fn hipMalloc(*mut *mut u8, usize) -> Status;
        fn hipFree(*mut u8) -> Status;
        fn hipHostMalloc(*mut *mut u8, usize, c_uint) -> Status;
        fn hipHostFree(*mut u8) -> Status;
        fn hipHostRegister(*mut u8, usize, c_uint) -> Status;
        fn hipHostUnregister(*mut u8) -> Status;
        fn hipHostGetDevicePointer(*mut *mut u8, *mut u8, c_uint) -> Status;
        fn hipMemcpyHtoDAsync(*mut u8, *const u8, usize, Handle) -> Status;
        fn hipMemcpyDtoHAsync(*mut u8, *const u8, usize, Handle) -> Status;
        fn hipMemcpyDtoDAsync(*mut u8, *const u8, usize, Handle) -> Status;
        fn hipMemsetD8Async(*mut u8, u8, usize, Handle) -> Status;
        fn hipEventCreateWithFlags(*mut Handle, c_uint) -> Status;
        fn hipEventRecord(Handle, Handle) -> Status;
        fn hipEventSynchronize(Handle) -> Status;
        fn hipEventDestroy(Handle) -> Status;
        fn hipModuleLoadData(*mut Handle, *const u8) -> Status;
        fn hipModuleGetFunction(*mut Handle, Handle, *const c_char) -> Status;
        fn hipModuleUnload(Handle) -> Status;
        fn hipModuleLaunchKernel(
            Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *mut *mut c_void, *mut usize
        ) -> Status;
        fn hipGraphCreate(*mut Handle, c_uint) -> Status;
        fn hipGraphAddKernelNode(*mut Handle, Handle, *const Handle, usize, *const KernelNode) -> Status;
        fn hipGraphInstantiateWithFlags(*mut Handle, Handle, u64) -> Status;
        fn hipGraphDestroy(Handle) -> Status;
        fn hipGraphLaunch(Handle, Handle) -> Status;
        fn hipGraphExecDestroy(Handle) -> Status;
    }

    Compiler {
        fn hiprtcCreateProgram(
            *mut Handle, *const c_char, *const c_char, c_int, *const *const c_char, *const *const c_char
        ) -> Status;
        fn hiprtcCompileProgram(Handle, c_int, *const *const c_char) -> Status;
        fn hiprtcGetProgramLogSize(Handle, *mut usize) -> Status;
        fn hiprtcGetProgramLog(Handle, *mut u8) -> Status;
        fn hiprtcGetCodeSize(Handle, *mut usize) -> Status;
        fn hiprtcGetCode(Handle, *mut u8) -> Status;
        fn hiprtcDestroyProgram(*mut Handle) -> Status;
    }

    Comgr {
        fn amd_comgr_get_isa_count(*mut usize) -> Status;
        fn amd_comgr_get_isa_name(usize, *mut *const c_char) -> Status;
    }

    Hsa {
        fn hsa_init() -> Status;
        fn hsa_shut_down() -> Status;
        fn hsa_iterate_agents(unsafe extern "C" fn(Agent, *mut c_void) -> Status, *mut c_void) -> Status;
        fn hsa_agent_get_info(Agent, AgentInfo, *mut c_void) -> Status;
    }
}
