//! Submits kernel calls to the stream, or collects them into a recording.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use ceed_core::backend::{Buffer, Recording};
use ceed_core::{Error, Result, Scalar};
use parking_lot::Mutex;
use smallvec::{SmallVec, smallvec};

use crate::jit::Program;
use crate::memory::{Allocation, Array};
use crate::pinned::HostMemory;
use crate::{Address, Device, Gpu, Graph, Kernel, Launch};

/// A kernel with its arguments, which are added in the order of its `Arguments` struct.
pub struct Call<'a> {
    program: Program,
    launch: Launch,
    blocks: usize,
    memory: SmallVec<[&'a Arc<Allocation>; 16]>,
}

impl Program {
    /// A call for `blocks` blocks' worth of work. With none, it does nothing.
    pub fn call<'a>(self, blocks: usize) -> Call<'a> {
        // The kernel and the two fields of `Control` are filled in on submission.
        let launch = Launch {
            kernel: Kernel(0),
            blocks: 0,
            threads: self.threads as u32,
            shared: self.shared as u32,
            arguments: smallvec![0; 2],
        };
        Call { program: self, launch, blocks, memory: SmallVec::new() }
    }
}

impl<'a> Call<'a> {
    pub fn count(mut self, count: usize) -> Self {
        self.launch.arguments.push(count as u64);
        self
    }

    pub fn real(mut self, value: f64) -> Self {
        self.launch.arguments.push(value.to_bits());
        self
    }

    pub fn array<T>(mut self, array: &'a Array<T>) -> Self {
        self.launch.arguments.push(array.address());
        self.memory.extend(array.allocation());
        self
    }

    /// A null pointer for `None`.
    pub fn optional<T>(self, array: Option<&'a Array<T>>) -> Self {
        match array {
            Some(array) => self.array(array),
            None => self.count(0),
        }
    }

    pub fn buffer<T: Scalar>(self, buffer: &'a dyn Buffer<T>) -> Self {
        self.array(Array::of(buffer))
    }
}

pub struct Queue {
    /// Keeps the calls of one submission together when several threads share the context.
    turn: Mutex<()>,
    /// A `u32` that a kernel sets when it gives up waiting for another thread.
    fault: HostMemory,
}

/// The calls that this thread has made since it began to record.
struct Tape {
    queue: *const Queue,
    stop: Address,
    launches: Vec<Launch>,
    memory: Vec<Arc<Allocation>>,
}

thread_local! {
    static TAPE: RefCell<Option<Tape>> = const { RefCell::new(None) };
}

impl Queue {
    pub fn new(device: &Arc<dyn Device>) -> Result<Self> {
        let queue = Self { turn: Mutex::default(), fault: HostMemory::new(device, size_of::<u32>())? };
        // SAFETY: the memory was just allocated with this size.
        unsafe { queue.fault.start().cast::<u32>().write(0) };
        Ok(queue)
    }

    /// Reports a kernel that gave up. Call it after waiting for the stream.
    pub fn check_fault(&self) -> Result<()> {
        // SAFETY: the memory holds an aligned `u32`, which is only accessed atomically.
        match unsafe { AtomicU32::from_ptr(self.fault.start().cast()) }.swap(0, Ordering::Relaxed) {
            0 => Ok(()),
            _ => Err(Error::Backend("a kernel gave up waiting for its inputs".into())),
        }
    }

    /// Runs `body` at once even while this thread records: for one-time set-up on first use.
    pub fn unrecorded<R>(&self, body: impl FnOnce() -> R) -> R {
        let tape = TAPE.take();
        let result = body();
        TAPE.set(tape);
        result
    }

    /// Refuses work that a recording cannot hold.
    pub fn check_not_recording(&self) -> Result<()> {
        if TAPE.with_borrow(Option::is_none) {
            return Ok(());
        }
        let cause =
            "it claims to be recordable, but allocates, copies to or from the host, or uses another context"
                .into();
        Err(Error::Invalid { what: "operator", cause })
    }
}

impl Gpu {
    /// Runs the calls one after another.
    ///
    /// # Safety
    /// Each has the arguments that its kernel expects, with arrays as long as it takes them to be.
    pub unsafe fn submit<const N: usize>(&self, mut calls: [Call<'_>; N]) -> Result<()> {
        for call in calls.iter_mut().filter(|call| call.blocks > 0) {
            call.launch.kernel = self.jit.kernel(call.program)?;
        }
        let _turn = self.queue.turn.lock();
        for Call { mut launch, blocks, memory, .. } in calls.into_iter().filter(|call| call.blocks > 0) {
            launch.blocks = blocks.min(self.properties().max_blocks) as u32;
            launch.arguments[1] = self.queue.fault.start() as u64;
            let unrecorded = TAPE.with_borrow_mut(|tape| match tape {
                Some(tape) if std::ptr::eq(tape.queue, &self.queue) => {
                    launch.arguments[0] = tape.stop;
                    tape.launches.push(launch);
                    tape.memory.extend(memory.into_iter().cloned());
                    None
                }
                _ => Some(launch),
            });
            if let Some(launch) = unrecorded {
                self.queue.check_not_recording()?;
                // SAFETY: the caller's promise; an allocation waits for the stream before it is freed.
                unsafe { self.device.launch(&launch)? };
            }
        }
        Ok(())
    }
}

struct Recorded {
    graph: Box<dyn Graph>,
    _memory: Vec<Arc<Allocation>>,
    gpu: Arc<Gpu>,
}

/// # Safety
/// As for `Backend::record`.
pub unsafe fn record(
    gpu: &Arc<Gpu>,
    stop: Address,
    body: &mut dyn FnMut() -> Result<()>,
) -> Result<Box<dyn Recording>> {
    /// Ends the recording even if `body` panics.
    struct Eject;
    impl Drop for Eject {
        fn drop(&mut self) {
            TAPE.take();
        }
    }

    gpu.queue.check_not_recording()?;
    TAPE.set(Some(Tape { queue: &gpu.queue, stop, launches: Vec::new(), memory: Vec::new() }));
    let _eject = Eject;
    body()?;
    let tape = TAPE.take().expect("recordings do not nest");
    Ok(Box::new(Recorded {
        graph: gpu.device.graph(&tape.launches)?,
        _memory: tape.memory,
        gpu: gpu.clone(),
    }))
}

impl Recording for Recorded {
    fn replay(&self) -> Result<()> {
        self.gpu.queue.check_not_recording()?;
        let _turn = self.gpu.queue.turn.lock();
        // SAFETY: the calls were right when they were submitted, and `self` keeps their memory alive.
        unsafe { self.graph.launch() }
    }
}
