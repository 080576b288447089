//! Threads that take part in every kernel.
//!
//! A work-stealing pool does not fit: its fork costs as much as a small kernel, a sweep needs all
//! its workers to run at once, and part `k` should find its data in the cache of the same core each
//! time. These helpers spin between kernels, and sleep once none has come for a while.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;

/// The least memory traffic that is worth a thread.
const BYTES_PER_PART: usize = 96 << 10;
/// How long an idle helper stays awake.
const PATIENCE: Duration = Duration::from_micros(300);

type Job<'a> = &'a (dyn Fn(usize) + Sync);

#[derive(Default)]
struct Mailbox {
    /// Points to a job from when it is posted until the helper has finished it.
    job: AtomicPtr<Job<'static>>,
    closed: AtomicBool,
}

struct Helper {
    mailbox: Arc<CachePadded<Mailbox>>,
    thread: JoinHandle<()>,
}

/// The default pool has only the calling thread.
#[derive(Default)]
pub struct Pool {
    helpers: Vec<Helper>,
    turn: Mutex<()>,
    /// The process that has the helpers. A forked child does not.
    process: u32,
}

impl Pool {
    pub fn new(threads: usize) -> std::io::Result<Self> {
        let mut pool = Self { helpers: Vec::new(), turn: Mutex::default(), process: std::process::id() };
        for part in 1..threads {
            let mailbox = Arc::<CachePadded<Mailbox>>::default();
            let own = mailbox.clone();
            let thread =
                std::thread::Builder::new().name(format!("ceed-{part}")).spawn(move || serve(&own, part))?;
            pool.helpers.push(Helper { mailbox, thread });
        }
        Ok(pool)
    }

    pub fn threads(&self) -> usize {
        self.helpers.len() + 1
    }

    /// How many threads should share work that moves this many bytes.
    pub fn parts(&self, bytes: usize) -> usize {
        (bytes / BYTES_PER_PART).clamp(1, self.threads())
    }

    /// Calls `job(0)` to `job(parts - 1)`, each on its own thread, and waits for them all.
    pub fn run(&self, parts: usize, job: Job<'_>) {
        if parts == 1 {
            return job(0);
        }
        let _turn = self.turn.lock();
        let helpers = &self.helpers[..parts - 1];
        for helper in helpers {
            helper.mailbox.job.store((&raw const job).cast_mut().cast(), Ordering::Release);
            helper.thread.thread().unpark();
        }
        run_or_abort(job, 0);
        for helper in helpers {
            wait_until(|| helper.mailbox.job.load(Ordering::Acquire).is_null());
        }
    }

    /// Shares `0..count` out in ranges, for work that moves `bytes` in all.
    pub fn for_ranges(&self, count: usize, bytes: usize, job: impl Fn(Range<usize>) + Sync) {
        let parts = self.parts(bytes);
        self.run(parts, &|part| job(share(count, parts, part)));
    }

    /// Shares `output` out in whole items of `width` entries. `job` is told its first item.
    pub fn for_chunks<T: Send>(
        &self,
        output: &mut [T],
        width: usize,
        bytes: usize,
        job: impl Fn(usize, &mut [T]) + Sync,
    ) {
        let start = Shared::new(output.as_mut_ptr());
        self.for_ranges(output.len() / width, bytes, |items| {
            // SAFETY: the ranges are disjoint, and lie within `output`.
            job(items.start, unsafe { start.slice(items.start * width..items.end * width) });
        });
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        if self.process != std::process::id() {
            return std::mem::forget(std::mem::take(&mut self.helpers));
        }
        for helper in self.helpers.drain(..) {
            helper.mailbox.closed.store(true, Ordering::Release);
            helper.thread.thread().unpark();
            let _never_panics = helper.thread.join();
        }
    }
}

fn serve(mailbox: &Mailbox, part: usize) {
    while !mailbox.closed.load(Ordering::Acquire) {
        let idle_since = Instant::now();
        wait_until(|| !mailbox.job.load(Ordering::Relaxed).is_null() || idle_since.elapsed() > PATIENCE);
        // SAFETY: `Pool::run` keeps the job alive until the mailbox is empty again.
        match unsafe { mailbox.job.load(Ordering::Acquire).as_ref() } {
            Some(&job) => {
                run_or_abort(job, part);
                mailbox.job.store(null_mut(), Ordering::Release);
            }
            None => std::thread::park(),
        }
    }
}

/// A part that unwound would leave the others waiting for it, or using a job that is gone.
fn run_or_abort(job: Job<'_>, part: usize) {
    catch_unwind(AssertUnwindSafe(|| job(part))).unwrap_or_else(|_| std::process::abort());
}

/// Spins, and gives the core away if that takes long, since the awaited thread may need it.
pub fn wait_until(mut ready: impl FnMut() -> bool) {
    let mut spins = 0_u32;
    while !ready() {
        spins = spins.saturating_add(1);
        if spins < 256 { std::hint::spin_loop() } else { std::thread::yield_now() }
    }
}

/// Part `part` of `0..count`.
pub fn share(count: usize, parts: usize, part: usize) -> Range<usize> {
    count * part / parts..count * (part + 1) / parts
}

/// A pointer for threads that agree among themselves who touches what.
pub struct Shared<T>(*mut T);

// SAFETY: using the pointer is unsafe, and each use says why no other thread conflicts with it.
unsafe impl<T: Send> Send for Shared<T> {}
// SAFETY: as above.
unsafe impl<T: Send> Sync for Shared<T> {}

impl<T> Shared<T> {
    pub fn new(start: *mut T) -> Self {
        Self(start)
    }

    #[inline(always)]
    pub fn get(&self) -> *mut T {
        self.0
    }

    /// # Safety
    /// The range is inside the allocation, and nothing else touches it while the slice lives.
    #[inline(always)]
    pub unsafe fn slice<'a>(&self, range: Range<usize>) -> &'a mut [T] {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(self.0.add(range.start), range.len()) }
    }
}
