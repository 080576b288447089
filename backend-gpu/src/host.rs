//! The host threads that stage transfers and analyse patterns.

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
        self.pool()?.install(|| items.into_par_iter().with_max_len(1).map(&job).collect())
    }

    pub fn pool(&self) -> Result<&ThreadPool> {
        let builder =
            ThreadPoolBuilder::new().num_threads(self.count).thread_name(|k| format!("ceed-host-{k}"));
        self.pool
            .get_or_try_init(|| builder.build())
            .map_err(|error| Error::Backend(format!("cannot start threads: {error}")))
    }
}
