//! The devices that the stand-in shows, to HIP and to HSA.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};

use ceed_backend_cuda::Cuda;
use ceed_backend_emulator::Emulator;
use ceed_backend_gpu::Device;
use ceed_core::{Error, Result};
use once_cell::sync::OnceCell;

use crate::{Out, Status, answer};

pub struct Model {
    pub architecture: &'static str,
    /// Whether locked host memory has the same address in kernels.
    pub locks_in_place: bool,
    /// Opens another device with a stream of its own. They all share memory and kernels.
    pub open: fn() -> Result<Box<dyn Device>>,
}

const EMULATED: Model =
    Model { architecture: "gfx90a", locks_in_place: true, open: || Ok(Box::new(Emulator::new(64)?)) };

/// The one that is always there is not the first, so a call that forgets to make it current fails.
static MODELS: [Model; 4] = [
    Model {
        architecture: "gfx1100",
        locks_in_place: true,
        open: || Ok(Box::new(Cuda::open(&Default::default()).map_err(Error::Backend)?)),
    },
    EMULATED,
    Model { locks_in_place: false, ..EMULATED },
    Model { architecture: "gfx9999", ..EMULATED },
];

thread_local! {
    static CURRENT: Cell<usize> = const { Cell::new(0) };
}

pub fn current() -> usize {
    CURRENT.get()
}

pub fn model() -> &'static Model {
    &MODELS[current()]
}

/// The device that holds the memory of the one with this number.
pub fn home(id: usize) -> Result<&'static dyn Device> {
    static HOMES: [OnceCell<Box<dyn Device>>; MODELS.len()] = [const { OnceCell::new() }; MODELS.len()];
    HOMES[id].get_or_try_init(MODELS[id].open).map(|device| &**device)
}

/// Domain, bus and device. The last differs from each of the others in only one of them.
fn pci_address(id: usize) -> [u32; 3] {
    [[0, 0xc1, 3], [1, 0x41, 3], [1, 0xc1, 2], [1, 0xc1, 3]][id]
}

/// # Safety
/// `to` has `room` bytes.
unsafe fn write_text(to: *mut u8, room: usize, text: &str) {
    assert!(text.len() < room, "no room for {text:?}");
    // SAFETY: the caller's promise.
    unsafe {
        to.write_bytes(0, room);
        to.copy_from(text.as_ptr(), text.len());
    }
}

#[unsafe(no_mangle)]
extern "C" fn hipGetDeviceCount(count: Out<c_int>) -> Status {
    answer(count, || Ok(MODELS.len() as c_int))
}

#[unsafe(no_mangle)]
extern "C" fn hipGetDevice(id: Out<c_int>) -> Status {
    answer(id, || Ok(current() as c_int))
}

#[unsafe(no_mangle)]
extern "C" fn hipSetDevice(id: c_int) -> Status {
    assert!((id as usize) < MODELS.len(), "there is no device {id}");
    CURRENT.set(id as usize);
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hipDeviceGetName(name: *mut u8, room: c_int, id: c_int) -> Status {
    crate::status(|| {
        let text = format!("stand-in on {}", home(id as usize)?.properties().name);
        // SAFETY: the caller tells the room.
        unsafe { write_text(name, room as usize, &text) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipDeviceGetAttribute(value: Out<c_int>, attribute: c_int, id: c_int) -> Status {
    answer(value, || {
        let (properties, [domain, bus, device]) = (home(id as usize)?.properties(), pci_address(id as usize));
        Ok(match attribute {
            29 => properties.max_blocks as c_int,
            56 => properties.max_threads as c_int,
            63 => properties.multiprocessors as c_int,
            67 => bus as c_int,
            68 => device as c_int,
            69 => domain as c_int,
            _ => panic!("unknown attribute {attribute}"),
        })
    })
}

static HSA_USERS: AtomicUsize = AtomicUsize::new(0);

#[unsafe(no_mangle)]
extern "C" fn hsa_init() -> Status {
    HSA_USERS.fetch_add(1, Ordering::SeqCst);
    0
}

#[unsafe(no_mangle)]
extern "C" fn hsa_shut_down() -> Status {
    assert!(HSA_USERS.fetch_sub(1, Ordering::SeqCst) > 0, "HSA is shut down once too often");
    0
}

/// The agents are a CPU, and then the GPUs in another order than HIP's.
#[unsafe(no_mangle)]
extern "C" fn hsa_iterate_agents(
    visit: extern "C" fn(u64, *mut c_void) -> Status,
    data: *mut c_void,
) -> Status {
    (0..=MODELS.len() as u64).rev().map(|agent| visit(agent, data)).find(|&status| status != 0).unwrap_or(0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_agent_get_info(agent: u64, attribute: c_int, value: *mut u32) -> Status {
    assert!(HSA_USERS.load(Ordering::SeqCst) > 0, "HSA is not initialised");
    let id = agent as usize;
    // SAFETY: the caller has room for the attribute's type.
    unsafe {
        match attribute {
            0 => write_text(value.cast(), 64, MODELS[id].architecture),
            17 => value.write(u32::from(id < MODELS.len())),
            0xA006 => value.write(pci_address(id)[1] << 8 | pci_address(id)[2] << 3 | 1),
            0xA00F => value.write(pci_address(id)[0]),
            _ => panic!("unknown attribute {attribute}"),
        }
    }
    0
}
