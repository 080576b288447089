//! Copies between host slices and the device.
//!
//! Pinned slices go directly. Others go piece by piece through pinned staging buffers, on several
//! threads, since one core copies more slowly than the link does.

use std::sync::Arc;

use ceed_core::{Error, Result};
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::host::HostThreads;
use crate::pinned::{HostMemory, Pins};
use crate::{Address, Device, Event};

const MAX_LANES: usize = 8;
/// A smaller piece costs more to submit than to move.
const MIN_PIECE: usize = 512 << 10;
const MAX_PIECE: usize = 2 << 20;

pub struct Transfers {
    pub pins: Pins,
    staging: Mutex<Staging>,
    device: Arc<dyn Device>,
}

/// Grows to what the largest transfer so far has needed.
struct Staging {
    max_lanes: usize,
    lanes: Vec<Lane>,
    threads: Arc<HostThreads>,
}

/// One thread's two buffers: it fills one while the device empties the other.
struct Lane([Stage; 2]);

struct Stage {
    memory: HostMemory,
    /// After the last copy that used the memory.
    free: Box<dyn Event>,
}

impl Transfers {
    pub fn new(device: &Arc<dyn Device>, threads: &Arc<HostThreads>) -> Self {
        let staging = Staging {
            max_lanes: threads.count().min(MAX_LANES),
            lanes: Vec::new(),
            threads: threads.clone(),
        };
        Self { pins: Pins::new(device), staging: Mutex::new(staging), device: device.clone() }
    }

    /// `from` may change as soon as this returns.
    ///
    /// # Safety
    /// `to` has room for it.
    pub unsafe fn upload(&self, to: Address, from: &[u8]) -> Result<()> {
        // SAFETY: the caller's promise, and each piece stays until its copy has run.
        self.feed(from, |offset, piece, bytes| unsafe {
            self.device.upload(to + offset as u64, piece as *const u8, bytes)
        })
    }

    /// Calls `take(offset, address, bytes)` for pieces of `from` in page-locked memory, each of which
    /// stays until the work that `take` submits has run. `from` may change as soon as this returns.
    pub fn feed(&self, from: &[u8], take: impl Fn(usize, Address, usize) -> Result<()> + Sync) -> Result<()> {
        if !from.is_empty() && self.pins.contain(from) {
            take(0, from.as_ptr() as Address, from.len())?;
            return self.device.synchronize();
        }
        let mut staging = self.staging.lock();
        let piece = staging.piece(from.len());
        staging.for_each(&self.device, from.chunks(piece).enumerate(), |stage, (k, from)| {
            // SAFETY: the stage is idle, holds a piece, and is not touched again until `free` is reached.
            unsafe { stage.memory.start().copy_from_nonoverlapping(from.as_ptr(), from.len()) };
            take(k * piece, stage.memory.start() as Address, from.len())?;
            stage.free.record()
        })
    }

    /// # Safety
    /// `from` holds as many bytes as `to`.
    pub unsafe fn download(&self, to: &mut [u8], from: Address) -> Result<()> {
        if !to.is_empty() && self.pins.contain(to) {
            // SAFETY: the caller's promise, and the copy ends within this call.
            unsafe { self.device.download(to.as_mut_ptr(), from, to.len())? };
            return self.device.synchronize();
        }
        let mut staging = self.staging.lock();
        let piece = staging.piece(to.len());
        staging.for_each(&self.device, to.chunks_mut(piece).enumerate(), |stage, (k, to)| {
            // SAFETY: the stage is idle and holds a piece, and is read only once the copy has ended.
            unsafe {
                self.device.download(stage.memory.start(), from + (k * piece) as u64, to.len())?;
                stage.free.record()?;
                stage.free.wait()?;
                to.as_mut_ptr().copy_from_nonoverlapping(stage.memory.start(), to.len());
            }
            Ok(())
        })
    }
}

impl Staging {
    fn piece(&self, bytes: usize) -> usize {
        (bytes / (2 * self.max_lanes)).next_multiple_of(4096).clamp(MIN_PIECE, MAX_PIECE)
    }

    /// Calls `copy` for every piece, with an idle stage.
    fn for_each<P>(
        &mut self,
        device: &Arc<dyn Device>,
        pieces: impl ExactSizeIterator<Item = P> + Send,
        copy: impl Fn(&Stage, P) -> Result<()> + Sync,
    ) -> Result<()> {
        let lanes = pieces.len().min(self.max_lanes);
        while self.lanes.len() < lanes {
            let stage = || {
                Ok::<_, Error>(Stage { memory: HostMemory::new(device, MAX_PIECE)?, free: device.event()? })
            };
            self.lanes.push(Lane([stage()?, stage()?]));
        }
        let pieces = Mutex::new(pieces);
        let work = |Lane(stages): &mut Lane| {
            std::iter::from_fn(|| pieces.lock().next()).try_for_each(|piece| {
                stages.swap(0, 1);
                stages[0].free.wait()?;
                copy(&stages[0], piece)
            })
        };
        if lanes <= 1 {
            return self.lanes.iter_mut().take(lanes).try_for_each(work);
        }
        // This thread starts at once, while the others wake.
        let (own, others) = self.lanes[..lanes].split_first_mut().expect("there are several lanes");
        self.threads.with_pool(|pool| {
            let mut helped = Ok(());
            let worked = pool.in_place_scope(|scope| {
                scope.spawn(|_| helped = others.par_iter_mut().with_max_len(1).try_for_each(work));
                work(own)
            });
            worked.and(helped)
        })
    }
}
