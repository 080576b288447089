//! The host threads that stage transfers, analyse patterns and compile kernels.

use std::fmt::Display;
use std::thread::Builder;

use ceed_core::{Error, Result};
use once_cell::sync::OnceCell;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// More would only wait for the memory.
const MAX_THREADS: usize = 16;

/// Threads that start when they are first needed.
pub struct HostThreads {
    count: usize,
    pool: OnceCell<ThreadPool>,
}

impl HostThreads {
    pub fn new(most: usize) -> Self {
        Self { count: most.min(MAX_THREADS), pool: OnceCell::new() }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The result of `job` for each of `items`, in their order. A job must not transfer anything, since
    /// a transfer may be waiting for these threads.
    pub fn map<I: Send, R: Send>(
        &self,
        items: Vec<I>,
        job: impl Fn(I) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        if items.len().min(self.count) <= 1 {
            return items.into_iter().map(job).collect();
        }
        self.with_pool(|pool| pool.install(|| items.into_par_iter().with_max_len(1).map(&job).collect()))
    }

    /// Like [`map`](Self::map), for a caller that may stop early: it runs one job on each thread at a time.
    pub fn map_lazily<I: Send, R: Send>(
        &self,
        mut items: impl Iterator<Item = I>,
        job: impl Fn(I) -> Result<R> + Sync,
    ) -> impl Iterator<Item = Result<R>> {
        let batches = std::iter::repeat_with(move || Vec::from_iter(items.by_ref().take(self.count)));
        batches.take_while(|batch| !batch.is_empty()).flat_map(move |batch| {
            self.map(batch, |item| Ok(job(item))).unwrap_or_else(|error| vec![Err(error)])
        })
    }

    /// Calls `work`, which waits for the pool, on a thread that has nothing else to do meanwhile.
    pub fn with_pool<R: Send>(&self, work: impl FnOnce(&ThreadPool) -> Result<R> + Send) -> Result<R> {
        let failed = |error: &dyn Display| Error::Backend(format!("cannot start threads: {error}"));
        let builder =
            ThreadPoolBuilder::new().num_threads(self.count).thread_name(|k| format!("ceed-host-{k}"));
        let pool = self.pool.get_or_try_init(|| builder.build()).map_err(|error| failed(&error))?;
        if rayon::current_thread_index().is_none() || pool.current_thread_index().is_some() {
            return work(pool);
        }
        // A worker of the caller's own pool would run the caller's other jobs, which may need the locks that it holds.
        std::thread::scope(|scope| {
            let thread = Builder::new().spawn_scoped(scope, || work(pool)).map_err(|error| failed(&error))?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}
