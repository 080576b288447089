//! All traffic between the ranks, and how a failure on one reaches the others.
//!
//! Ranks only ever wait in two places. One is the *agreement*: an all-reduce of fixed size, which carries the
//! sums of a solver and a count of failures, and comes before every other collective. The other is an exchange
//! between neighbours, which also watches for notices. A rank that fails sends every other a notice and goes to
//! the agreement, so all meet there. They then settle their unfinished messages, and unwind.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use ceed_core::backend::{memory, panic_message};
use ceed_core::ranks::{MAX_SUMS, Ranks};
use ceed_core::{Error, ErrorKind, Result};
use mpi::collective::SystemOperation;
use mpi::datatype::PartitionMut;
use mpi::environment::{Threading, is_finalized, is_initialized, threading_support};
use mpi::raw::FromRaw;
use mpi::request::scope;
use mpi::topology::{Process, SimpleCommunicator};
use mpi::traits::*;
use mpi::{Count, Tag, ffi};
use parking_lot::{ReentrantMutex, ReentrantMutexGuard};

use crate::{check_length, invalid};

const DATA: Tag = 1;
const NOTICE: Tag = 2;
const NOTHING: &[u8] = &[];
/// MPI counts in 31 bits.
const LONGEST_MESSAGE: usize = 1 << 30;

pub struct Link {
    pub rank: usize,
    pub size: usize,
    /// This rank's place among those of its machine, and their number.
    pub seat: (usize, usize),
    wire: ReentrantMutex<Wire>,
}

// SAFETY: the lock guards the wire, and every call to MPI is made with a `permit`.
unsafe impl Send for Link {}
// SAFETY: as above.
unsafe impl Sync for Link {}

struct Wire {
    /// A duplicate of the caller's, so that no messages mix.
    communicator: ManuallyDrop<SimpleCommunicator>,
    /// How many calls of `together` are running.
    depth: Cell<usize>,
    /// The first rank that has failed, and why, until the outermost of those calls ends.
    failure: RefCell<Option<(usize, Cause)>>,
    accounts: RefCell<Vec<Account>>,
}

type Cause = (ErrorKind, String);

/// The messages between this rank and another.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Account {
    sent: u64,
    expected: u64,
    notices: u64,
}

impl Link {
    pub fn new(communicator: &impl Communicator) -> Result<Self> {
        let _permit = permit()?;
        let communicator = communicator.duplicate();
        // The bindings look at no return code, so the caller's handler must not be inherited.
        // SAFETY: both are valid handles.
        unsafe { ffi::MPI_Comm_set_errhandler(communicator.as_raw(), ffi::RSMPI_ERRORS_ARE_FATAL) };
        let machine = communicator.split_shared(communicator.rank());
        let (rank, size) = (communicator.rank() as usize, communicator.size() as usize);
        let wire = Wire {
            communicator: ManuallyDrop::new(communicator),
            depth: Cell::new(0),
            failure: RefCell::new(None),
            accounts: RefCell::new(vec![Account::zeroed(); size]),
        };
        Ok(Self {
            rank,
            size,
            seat: (machine.rank() as usize, machine.size() as usize),
            wire: ReentrantMutex::new(wire),
        })
    }

    /// # Safety
    /// As for [`Team::from_fortran`](crate::Team::from_fortran).
    pub unsafe fn from_fortran(handle: i32) -> Result<Self> {
        let _permit = permit()?;
        // SAFETY: the caller's promise. The communicator stays the caller's, so it is never dropped.
        unsafe {
            match ffi::RSMPI_Comm_f2c(handle) {
                raw if raw == ffi::RSMPI_COMM_NULL => Err(invalid("communicator", "it is MPI_COMM_NULL")),
                raw if raw == ffi::RSMPI_COMM_WORLD => Self::new(&SimpleCommunicator::world()),
                raw if raw == ffi::RSMPI_COMM_SELF => Self::new(&SimpleCommunicator::self_comm()),
                raw => Self::new(&*ManuallyDrop::new(SimpleCommunicator::from_raw(raw))),
            }
        }
    }

    fn scoped<R>(&self, work: impl FnOnce(&Wire) -> Result<R>) -> Result<R> {
        let _permit = permit()?;
        let wire = &*self.wire.lock();
        let depth = wire.depth.get();
        wire.check()?;
        wire.depth.set(depth + 1);
        let outcome = catch_unwind(AssertUnwindSafe(|| work(wire)));
        wire.depth.set(depth);
        let cause = match &outcome {
            Ok(outcome) => outcome.as_ref().err().map(|error| (error.kind(), error.to_string())),
            Err(panic) => Some((ErrorKind::Callback, format!("it panicked: {}", panic_message(&**panic)))),
        };
        let agreed = if cause.is_some() || depth == 0 { wire.agree(&mut [], cause) } else { Ok(()) };
        if depth == 0 {
            wire.failure.take();
        }
        outcome.unwrap_or_else(|panic| resume_unwind(panic)).and_then(|value| agreed.map(|()| value))
    }

    /// Sends and receives, each with its rank, and runs `meanwhile` while the messages are under way.
    pub fn exchange<'a, P: Pod>(
        &self,
        sends: impl Iterator<Item = (usize, &'a [P])>,
        receives: impl Iterator<Item = (usize, &'a mut [P])>,
        meanwhile: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.scoped(|wire| {
            let outcome = scope(|scope| {
                let (mut incoming, mut outgoing) = (Vec::new(), Vec::new());
                for (rank, values) in receives {
                    for bytes in cast_slice_mut::<_, u8>(values).chunks_mut(LONGEST_MESSAGE) {
                        wire.accounts.borrow_mut()[rank].expected += 1;
                        incoming.push(wire.peer(rank).immediate_receive_into_with_tag(scope, bytes, DATA));
                    }
                }
                for (rank, values) in sends {
                    for bytes in cast_slice::<_, u8>(values).chunks(LONGEST_MESSAGE) {
                        wire.accounts.borrow_mut()[rank].sent += 1;
                        outgoing.push(wire.peer(rank).immediate_send_with_tag(scope, bytes, DATA));
                    }
                }
                let outcome = catch_unwind(AssertUnwindSafe(meanwhile));
                for mut request in incoming.into_iter().chain(outgoing) {
                    while let Err(pending) = request.test() {
                        request = pending;
                        if wire.communicator.any_process().immediate_probe_with_tag(NOTICE).is_some() {
                            // This settles all requests, and the failure is reported below.
                            let _ = wire.agree(&mut [], None);
                        }
                    }
                }
                outcome
            });
            outcome.unwrap_or_else(|panic| resume_unwind(panic)).and(wire.check())
        })
    }

    /// Sends each rank its list, and returns the list from each.
    pub fn all_to_all<P: Pod>(&self, lists: &[impl AsRef<[P]>]) -> Result<Vec<Vec<P>>> {
        self.scoped(|wire| {
            check_length("the lists for the ranks", lists.len(), self.size)?;
            let lengths: Vec<_> = lists.iter().map(|list| list.as_ref().len() as u64).collect();
            let mut expected = vec![0_u64; self.size];
            wire.agree(&mut [], None)?;
            wire.communicator.all_to_all_into(&lengths[..], &mut expected[..]);
            let mut received =
                expected.iter().map(|&len| memory::zeros(len as usize)).collect::<Result<Vec<_>>>()?;
            let sends = lists.iter().map(AsRef::as_ref).enumerate();
            self.exchange(sends, received.iter_mut().map(Vec::as_mut_slice).enumerate(), || Ok(()))?;
            Ok(received)
        })
    }

    /// Every rank's `own` values.
    pub fn all_lists<P: Pod>(&self, own: &[P]) -> Result<Vec<Vec<P>>> {
        self.all_to_all(&vec![own; self.size])
    }
}

impl Ranks for Link {
    fn place(&self) -> (usize, usize) {
        (self.rank, self.size)
    }

    fn sum(&self, values: &mut [f64]) -> Result<()> {
        self.scoped(|wire| {
            memory::bounded("the number of sums", &[values.len()], MAX_SUMS)?;
            wire.agree(values, None)
        })
    }

    fn max(&self, values: &mut [u64]) -> Result<()> {
        self.scoped(|wire| {
            // Some releases of Open MPI and MPICH compare unsigned integers as signed ones.
            let flip = |value: u64| value ^ (1 << 63);
            let own: Vec<_> = values.iter().map(|&value| flip(value).cast_signed()).collect();
            wire.agree(&mut [], None)?;
            wire.communicator.all_reduce_into(
                &own[..],
                cast_slice_mut::<_, i64>(values),
                SystemOperation::max(),
            );
            values.iter_mut().for_each(|value| *value = flip(*value));
            Ok(())
        })
    }

    fn all_gather(&self, own: &[u8], counts: &[usize], all: &mut [u8]) -> Result<()> {
        self.scoped(|wire| {
            check_length("the list of counts", counts.len(), self.size)?;
            check_length("this rank's values", own.len(), counts[self.rank])?;
            check_length("the gathered values", all.len(), counts.iter().sum())?;
            memory::bounded("the bytes that are gathered", &[all.len()], Count::MAX as usize)?;
            let counts: Vec<_> = counts.iter().map(|&count| count as Count).collect();
            let starts: Vec<_> =
                counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + count))).collect();
            wire.agree(&mut [], None)?;
            // The address of an empty slice may be `MPI_IN_PLACE`.
            let (spare, is_empty) = ([0], all.is_empty());
            let own = if own.is_empty() { &spare[..0] } else { own };
            if !is_empty {
                wire.communicator.all_gather_varcount_into(own, &mut PartitionMut::new(all, counts, starts));
            }
            Ok(())
        })
    }

    fn together(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        self.scoped(|_| work())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if let Ok(_permit) = permit() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.wire.get_mut().communicator) };
        }
    }
}

/// The right to call MPI on this thread, for as long as the result lives.
fn permit() -> Result<Option<ReentrantMutexGuard<'static, ()>>> {
    static TURN: ReentrantMutex<()> = ReentrantMutex::new(());
    if !is_initialized() || is_finalized() {
        return Err(invalid("communicator", "MPI has not been started, or has ended"));
    }
    let mut is_main = 0;
    // SAFETY: any thread may ask this.
    unsafe { ffi::MPI_Is_thread_main(&mut is_main) };
    match threading_support() {
        Threading::Multiple => Ok(None),
        Threading::Serialized => Ok(Some(TURN.lock())),
        _ if is_main != 0 => Ok(None),
        _ => Err(invalid("thread", "MPI was started for one thread, and that is not this one")),
    }
}

impl Wire {
    fn peer(&self, rank: usize) -> Process<'_> {
        self.communicator.process_at_rank(rank as _)
    }

    fn check(&self) -> Result<()> {
        self.failure
            .borrow()
            .clone()
            .map_or(Ok(()), |(rank, (kind, cause))| Err(Error::OnRank { rank, kind, cause }))
    }

    /// Sums `values`, unless some rank has a `cause` of failure.
    fn agree(&self, values: &mut [f64], cause: Option<Cause>) -> Result<()> {
        self.check()?;
        let (mut own, mut sums) = ([0.0; MAX_SUMS + 1], [0.0; MAX_SUMS + 1]);
        own[..values.len()].copy_from_slice(values);
        own[MAX_SUMS] = cause.is_some().into();
        scope(|scope| {
            let ranks = (0..self.communicator.size() as usize).filter(|_| cause.is_some());
            let notices: Vec<_> =
                ranks.map(|rank| self.peer(rank).immediate_send_with_tag(scope, NOTHING, NOTICE)).collect();
            self.communicator.all_reduce_into(&own[..], &mut sums[..], SystemOperation::sum());
            if sums[MAX_SUMS] > 0.0 {
                self.settle(cause);
            }
            notices.into_iter().for_each(|notice| notice.wait_without_status());
        });
        values.copy_from_slice(&sums[..values.len()]);
        self.check()
    }

    /// Gives every message a receiver and every receiver a message, and spreads the first cause.
    fn settle(&self, cause: Option<Cause>) {
        let notices = cause.is_some().into();
        let own = self.accounts.replace_with(|accounts| vec![Account::zeroed(); accounts.len()]);
        let own: Vec<_> = own.into_iter().map(|account| Account { notices, ..account }).collect();
        let mut others = own.clone();
        self.communicator.all_to_all_into(cast_slice::<_, u64>(&own), cast_slice_mut::<_, u64>(&mut others));
        for (rank, (own, other)) in own.iter().zip(&others).enumerate() {
            let peer = self.peer(rank);
            (own.sent..other.expected).for_each(|_| peer.send_with_tag(NOTHING, DATA));
            (own.expected..other.sent).for_each(|_| drop(peer.receive_vec_with_tag::<u8>(DATA)));
            (0..other.notices).for_each(|_| drop(peer.receive_vec_with_tag::<u8>(NOTICE)));
        }
        let first =
            others.iter().position(|other| other.notices > 0).expect("the agreement counted a failure");
        // The kind goes first. That also keeps the buffer from being empty, whose address may be `MPI_IN_PLACE`.
        let mut text = cause.map_or(Vec::new(), |(kind, text)| [&[kind as u8], text.as_bytes()].concat());
        let mut length = text.len() as u64;
        self.peer(first).broadcast_into(&mut length);
        text.resize(length as usize, 0);
        self.peer(first).broadcast_into(&mut text[..]);
        self.failure.replace(Some((
            first,
            (ErrorKind::ALL[usize::from(text[0])], String::from_utf8_lossy(&text[1..]).into()),
        )));
    }
}
