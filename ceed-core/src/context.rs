//! The context: an open backend that vectors and matrices belong to.

use std::ffi::c_void;
use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::backend::{Backend, Kind};
use crate::error::check_length;
use crate::resource::Request;
use crate::vector::Algebra;
use crate::{Error, MemoryUse, Result, Scalar, Vector, registry};

/// An open backend. Clones are cheap and share it; it closes with the last object made from it.
///
/// ```
/// let ceed = ceed::Ceed::new("/cpu/self:threads=2")?;
/// assert_eq!(ceed.resource(), "/cpu/self/opt");
/// # Ok::<(), ceed::Error>(())
/// ```
#[derive(Clone)]
pub struct Ceed(Arc<Context>);

struct Context {
    algebra: Algebra,
    resource: String,
    device_id: usize,
    delegated_calls: Arc<AtomicUsize>,
    backend: Box<dyn Backend>,
}

impl Ceed {
    /// Opens the best available backend that `resource` matches, by whole segments from the left.
    ///
    /// `auto` takes the environment variable `CEED_RESOURCE` if it is set, else a GPU, else the CPU.
    /// No other request falls back to something that it does not match.
    pub fn new(resource: &str) -> Result<Self> {
        Self::open(&Request::resolve(resource, None)?)
    }

    /// Like [`new`](Self::new), but all work goes to the caller's stream (a `cudaStream_t` or a `hipStream_t`).
    ///
    /// # Safety
    /// `stream` belongs to the primary context of the device that `resource` names, and outlives
    /// this context and everything made from it.
    pub unsafe fn with_stream(resource: &str, stream: *mut c_void) -> Result<Self> {
        Self::open(&Request::resolve(resource, Some(stream))?)
    }

    /// Like [`new`](Self::new), for the process at `place` among `processes` that share a machine. Unless
    /// `resource` says otherwise, they take its GPUs in turn and divide the threads.
    pub fn sharing(resource: &str, place: usize, processes: usize) -> Result<Self> {
        let mut request = Request::resolve(resource, None)?;
        let share = NonZeroUsize::new(request.options.thread_count() / processes.max(1));
        request.options.threads = request.options.threads.or(share).or(Some(NonZeroUsize::MIN));
        if request.options.device_id.is_some() {
            return Self::open(&request);
        }
        let mut open = |id| {
            request.options.device_id = Some(id);
            Self::open(&request)
        };
        // The last device that opens tells how many there are.
        match (1..=place).rev().find_map(|id| Some((id, open(id).ok()?))) {
            Some((last, ceed)) if place % (last + 1) == last => Ok(ceed),
            found => open(found.map_or(0, |(last, _)| place % (last + 1))),
        }
    }

    /// A context on a backend that is not registered.
    pub fn from_backend(resource: &str, backend: Box<dyn Backend>) -> Self {
        Self::on_device(resource, 0, backend)
    }

    fn on_device(resource: &str, device_id: usize, backend: Box<dyn Backend>) -> Self {
        let (algebra, delegated_calls) = Default::default();
        Self(Arc::new(Context { algebra, resource: resource.into(), device_id, delegated_calls, backend }))
    }

    fn open(request: &Request) -> Result<Self> {
        let (resource, backend) = registry::open(request)?;
        tracing::info!(resource, device = backend.device(), "opened");
        Ok(Self::on_device(resource, request.options.device_id.unwrap_or(0), backend))
    }

    /// The full path of the backend that was chosen.
    pub fn resource(&self) -> &str {
        &self.0.resource
    }

    /// The option `device_id` that it was opened with; 0 by default.
    pub fn device_id(&self) -> usize {
        self.0.device_id
    }

    /// The hardware, in words.
    pub fn device(&self) -> String {
        self.backend().device()
    }

    /// The operations that this backend leaves to the reference code, in one scalar type or both.
    pub fn delegated(&self) -> Vec<&'static str> {
        Kind::ALL.into_iter().filter(|&kind| !self.backend().supports(kind)).map(Kind::name).collect()
    }

    /// Whether the backend itself has this operation in the scalar type `T`.
    pub fn supports<T: Scalar>(&self, kind: Kind) -> bool {
        self.backend().supports(kind) || T::factory(self.backend()).also_supports(kind)
    }

    /// How often the reference code has made, refreshed or applied an object for this context.
    pub fn delegated_calls(&self) -> usize {
        self.0.delegated_calls.load(Ordering::Relaxed)
    }

    /// The backend memory that this context's objects hold.
    pub fn memory(&self) -> MemoryUse {
        self.backend().memory()
    }

    /// The vendor's handle of the stream that work runs on; `None` on a CPU.
    pub fn stream(&self) -> Option<*mut c_void> {
        self.backend().stream()
    }

    /// Waits until all work has finished. Only timing, and other users of raw pointers, need this.
    pub fn synchronize(&self) -> Result<()> {
        self.backend().synchronize()
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.0.backend
    }

    pub(crate) fn delegation_counter(&self) -> &Arc<AtomicUsize> {
        &self.0.delegated_calls
    }

    pub(crate) fn algebra(&self) -> &Algebra {
        &self.0.algebra
    }

    /// Checks that a vector can be handed to this context's backend as one of length `len`.
    pub(crate) fn check<T: Scalar>(&self, what: &'static str, vector: &Vector<T>, len: usize) -> Result<()> {
        if vector.ceed() != self {
            return Err(Error::ForeignContext { what });
        }
        check_length(what, vector.len(), len)?;
        vector.check_written()
    }

    /// Checks the input and the output of a square operation.
    pub(crate) fn check_pair<T: Scalar>(
        &self,
        input: &Vector<T>,
        output: &Vector<T>,
        len: usize,
    ) -> Result<()> {
        self.check("the input vector", input, len)?;
        self.check("the output vector", output, len)
    }
}

/// Contexts are equal if one is a clone of the other.
impl PartialEq for Ceed {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Ceed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Ceed").field(&self.resource()).finish()
    }
}
