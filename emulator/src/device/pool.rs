//! A device's worker threads, which start when they are first needed.

use std::sync::OnceLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

/// The threads that help the launching one. They are the device's own, because workers may wait for one another
/// and so must all really run.
#[derive(Debug)]
pub(crate) struct Pool {
    /// 0 for one on each core.
    wanted: usize,
    threads: OnceLock<usize>,
    helpers: OnceLock<Option<ThreadPool>>,
}

impl Pool {
    const MOST_THREADS: usize = 1024;

    pub(super) fn new(wanted: usize) -> Self {
        Self { wanted, threads: OnceLock::new(), helpers: OnceLock::new() }
    }

    /// The launching thread and its helpers.
    pub(crate) fn threads(&self) -> usize {
        *self.threads.get_or_init(|| match self.wanted {
            0 => std::thread::available_parallelism().map_or(1, usize::from),
            wanted => wanted.min(Self::MOST_THREADS),
        })
    }

    /// `None` if the host won't start them.
    pub(crate) fn get(&self) -> Option<&ThreadPool> {
        let start = || {
            ThreadPoolBuilder::new()
                .num_threads(self.threads() - 1)
                .thread_name(|nth| format!("ptxemu-{nth}"))
                .build()
        };
        // A new thread may queue behind its busy parent until the scheduler's next tick, so wait for each to run.
        self.helpers.get_or_init(|| start().ok().inspect(|pool| _ = pool.broadcast(|_| ()))).as_ref()
    }
}
