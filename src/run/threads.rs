//! The worker threads of one running copy of the converter.

use std::panic::{self, AssertUnwindSafe};

use anyhow::Result;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::read::release_freed_memory;
use crate::support::error::ErrorKind;
use crate::support::remedy::Remedy;
use crate::support::stop::Stop;

pub struct Threads {
    pool: ThreadPool,
    stop: Stop,
}

impl Threads {
    pub fn start(count: usize, stop: &Stop) -> Result<Self> {
        let pool = ThreadPoolBuilder::new().num_threads(count).build().map_err(|cause| {
            ErrorKind::Resources
                .error(format!("cannot start the worker threads: {cause}"))
                .remedy(Remedy::FewerThreads)
        })?;
        Ok(Self { pool, stop: stop.clone() })
    }

    /// Call this between the steps of a conversion. Each thread has a separate heap, so each must do its share.
    pub fn release_freed_memory(&self) {
        self.pool.broadcast(|_| release_freed_memory());
        release_freed_memory();
    }

    /// Runs `work` on the threads. A panic becomes an error, so that other tasks hear of it.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let result = panic::catch_unwind(AssertUnwindSafe(|| self.pool.install(work)));
        self.stop.check()?;
        result.unwrap_or_else(|_| {
            Err(ErrorKind::Internal.error("internal error; please report it with the message above").into())
        })
    }
}
