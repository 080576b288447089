//! The kernels and host logic that all GPU backends of `ceed` share.
//!
//! A vendor implements [`Device`], and [`backend`] turns that into a complete backend. Each kernel is
//! a `.cu` file beside its host code, compiled on first use with its shape constants filled in.

mod aggregation;
mod block_jacobi;
mod cache;
mod cells;
mod constraint;
mod decoupling;
mod device;
mod host;
mod ilu;
mod jit;
mod launch;
mod matrix;
mod memory;
mod operator;
mod pinned;
mod restriction;
mod step;
mod transfer;
pub mod vendor;

use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;

pub use cache::KernelCache;
use ceed_core::backend::memory::Meter;
use ceed_core::backend::{Backend, Buffer, Description, Factory, Kind, Object, Options, Pinned, Recording};
use ceed_core::{MemoryUse, Result, Scalar};
pub use device::{Address, Device, Event, Graph, Kernel, Launch, Properties, STATIC_SHARED};
use once_cell::sync::OnceCell;

use host::HostThreads;
use jit::Jit;
use launch::Queue;
use memory::Array;
use transfer::Transfers;

/// The backend that runs on `device`, with [the user's kernel cache](KernelCache::of_user).
pub fn backend(device: impl Device + 'static, options: &Options) -> Result<Box<dyn Backend>> {
    backend_with_cache(device, options, KernelCache::of_user())
}

/// The backend that runs on `device`, and keeps compiled kernels in this cache.
pub fn backend_with_cache(
    device: impl Device + 'static,
    options: &Options,
    cache: KernelCache,
) -> Result<Box<dyn Backend>> {
    let device: Arc<dyn Device> = Arc::new(device);
    let host = Arc::new(HostThreads::new(options.thread_count()));
    Ok(Box::new(GpuBackend(Arc::new(Gpu {
        jit: Jit::new(&device, cache, &host),
        queue: Queue::new(&device)?,
        transfers: Transfers::new(&device, &host),
        host,
        reductions: OnceCell::new(),
        meter: Meter::default(),
        device,
    }))))
}

/// What the objects of one context share.
struct Gpu {
    jit: Jit,
    queue: Queue,
    transfers: Transfers,
    host: Arc<HostThreads>,
    /// One stream runs one step at a time, so all steps can use the same room.
    reductions: OnceCell<step::Scratch>,
    meter: Meter,
    device: Arc<dyn Device>,
}

impl Gpu {
    fn properties(&self) -> &Properties {
        self.device.properties()
    }
}

struct GpuBackend(Arc<Gpu>);

impl Backend for GpuBackend {
    fn device(&self) -> String {
        self.0.properties().name.clone()
    }

    fn f64(&self) -> &dyn Factory<f64> {
        self
    }

    fn f32(&self) -> &dyn Factory<f32> {
        self
    }

    fn supports(&self, _: Kind) -> bool {
        true
    }

    fn memory(&self) -> MemoryUse {
        self.0.meter.read()
    }

    fn synchronize(&self) -> Result<()> {
        self.0.device.synchronize()?;
        self.0.queue.check_fault()
    }

    fn stream(&self) -> Option<*mut c_void> {
        self.0.device.stream()
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<Option<Box<dyn Pinned>>> {
        Ok(Some(Box::new(self.0.transfers.pins.allocate(bytes)?)))
    }

    unsafe fn pin(&self, start: *mut u8, bytes: usize) -> Result<Option<Box<dyn Pinned>>> {
        // SAFETY: the caller's promise.
        Ok(unsafe { self.0.transfers.pins.lock(start, bytes)? }.map(|pin| Box::new(pin) as _))
    }

    unsafe fn record(
        &self,
        stop: *const f64,
        body: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Option<Box<dyn Recording>>> {
        // SAFETY: the caller's promise.
        unsafe { launch::record(&self.0, stop as Address, body).map(Some) }
    }
}

impl<T: Scalar> Factory<T> for GpuBackend {
    fn buffer(&self, len: usize) -> Result<Box<dyn Buffer<T>>> {
        Ok(Box::new(Array::zeros(&self.0, len)?))
    }

    unsafe fn borrow(&self, start: *mut T, len: usize) -> Result<Box<dyn Buffer<T>>> {
        // SAFETY: the caller's promise.
        Ok(Box::new(unsafe { Array::borrow(&self.0, start, len) }))
    }

    unsafe fn part(&self, whole: &dyn Buffer<T>, range: Range<usize>) -> Result<Box<dyn Buffer<T>>> {
        Ok(Box::new(Array::of(whole).part(range)))
    }

    fn object(&self, description: Description<'_>) -> Result<Box<dyn Object<T>>> {
        let gpu = &self.0;
        Ok(match description {
            Description::Step(step) => Box::new(step::Fused::new::<T>(gpu, step)?),
            Description::Assembly(assembly) => Box::new(matrix::Summation::new::<T>(gpu, assembly)?),
            Description::Product(pattern) => Box::new(matrix::Product::new(gpu, pattern)?),
            Description::Relaxation(pattern) => Box::new(matrix::Relaxation::new(gpu, pattern)?),
            Description::Aggregation(aggregation) => Box::new(aggregation::Transfer::new(gpu, aggregation)?),
            Description::Decoupling(decoupling) => Box::new(decoupling::Pressure::new(gpu, decoupling)?),
            Description::Operator(plan) => Box::new(operator::Operator::new(gpu, plan)?),
            Description::Constraint(entries) => Box::new(constraint::Constraint::new::<T>(gpu, entries)?),
            Description::Restriction(map) => Box::new(restriction::Restriction::new(gpu, map)?),
            Description::CrsStructure(pattern) => Box::new(cells::Structure::new(gpu, pattern)?),
            Description::CrsValues(patterns) => Box::new(cells::Placement::new::<T>(gpu, patterns)?),
            Description::Cells(pattern) => Box::new(cells::Cells::new(gpu, pattern)?),
            Description::Schur(points) => Box::new(cells::Schur::new(gpu, points)?),
            Description::Ilu0(elimination) => Box::new(ilu::Ilu::new(gpu, elimination)?),
            Description::BlockJacobi(blocks) => Box::new(block_jacobi::BlockJacobi::new(gpu, blocks)?),
        })
    }
}
