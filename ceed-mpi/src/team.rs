//! The ranks that work together.

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;
use ceed_core::ranks::{Ranks, any, together};
use ceed_core::{Ceed, Error, Result};
use mpi::topology::Communicator;

use crate::link::Link;

/// The ranks of a communicator, on a duplicate of it. Clones share that.
#[derive(Clone)]
pub struct Team(pub(crate) Arc<Link>);

impl Team {
    /// Unless MPI was started for `Serialized` or `Multiple` threads, only the thread that started it may use one.
    pub fn new(communicator: &impl Communicator) -> Result<Self> {
        Link::new(communicator).map(Arc::new).map(Self)
    }

    /// Like [`new`](Self::new), from Fortran's handle of a communicator, which `MPI_Comm_c2f` gives.
    ///
    /// # Safety
    /// It is that of an intracommunicator, or of `MPI_COMM_NULL`.
    pub unsafe fn from_fortran(handle: i32) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Link::from_fortran(handle) }.map(Arc::new).map(Self)
    }

    /// This process's place, from 0.
    pub fn rank(&self) -> usize {
        self.0.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// Opens a context on each rank. Unless `resource` says otherwise, the ranks of a machine take its GPUs in
    /// turn and divide its threads. `auto` must find a GPU for all, or for none.
    pub fn open(&self, resource: &str) -> Result<Ceed> {
        self.together(|| {
            let ceed = Ceed::sharing(resource, self.0.seat.0, self.0.seat.1)?;
            let is_fallback = resource.trim().starts_with("auto") && ceed.stream().is_none();
            // The others would wait at every step for a rank that has fallen back to its CPU.
            if any(&*self.0, ceed.stream().is_some())? && is_fallback {
                let cause = "this rank found no GPU, but others did; `ceed backends` there says why".into();
                return Err(Error::Unavailable { resource: resource.into(), cause });
            }
            Ok(ceed)
        })
    }

    /// Runs your own `work`, which may make collective calls. If it fails or panics on one rank, or any of those
    /// calls fails, it fails on all: with [`Error::OnRank`] on the others.
    pub fn together<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        together(Some(&*self.0), work)
    }

    /// Every rank's list, on every rank.
    pub fn all_lists<P: Pod>(&self, own: &[P]) -> Result<Vec<Vec<P>>> {
        self.0.all_lists(own)
    }

    /// The hook for [`Vector::spread_over`](ceed_core::Vector::spread_over).
    pub fn ranks(&self) -> Arc<dyn Ranks> {
        self.0.clone()
    }
}

/// Teams are equal if one is a clone of the other.
impl PartialEq for Team {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Team {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Team").field("rank", &self.rank()).field("size", &self.size()).finish()
    }
}
