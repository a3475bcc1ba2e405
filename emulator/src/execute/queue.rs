//! The clusters of a launch that no worker has taken yet.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use super::stall::Stalls;

/// Hands out clusters in order, since later ones may wait for earlier ones.
pub(super) struct Queue {
    next: AtomicU64,
    clusters: u64,
    /// How many a worker takes at once.
    batch: u64,
    workers: u64,
    /// The lowest cluster that has faulted. Those before it still run, so that the same fault is told every time.
    first_fault: AtomicU64,
    pub started: Instant,
    pub stalls: Stalls,
}

impl Queue {
    /// How many batches each worker should get, so that they end together.
    const BATCHES: u64 = 64;
    const LARGEST_BATCH: u64 = 64;

    /// Clusters that `may_spin` go out singly, since a worker's later ones can't start until its first has ended.
    pub(super) fn new(clusters: Range<u64>, workers: u64, may_spin: bool) -> Self {
        let batch = (clusters.end - clusters.start) / (Self::BATCHES * workers);
        Self {
            next: AtomicU64::new(clusters.start),
            clusters: clusters.end,
            batch: if may_spin && workers > 1 { 1 } else { batch.clamp(1, Self::LARGEST_BATCH) },
            workers,
            first_fault: AtomicU64::new(u64::MAX),
            started: Instant::now(),
            stalls: Stalls::default(),
        }
    }

    pub(super) fn claim(&self) -> Range<u64> {
        let first = self.next.fetch_add(self.batch, Relaxed).min(self.clusters);
        first..(first + self.batch).min(self.clusters)
    }

    /// How many clusters each worker holds if all of them run at once.
    pub(super) fn fair_share(&self) -> u64 {
        self.clusters.div_ceil(self.workers)
    }

    #[inline(always)]
    pub(super) fn first_fault(&self) -> u64 {
        self.first_fault.load(Relaxed)
    }

    #[inline(always)]
    pub(super) fn is_wanted(&self, cluster: u64) -> bool {
        cluster < self.first_fault()
    }

    pub(super) fn has_failed(&self) -> bool {
        self.first_fault() != u64::MAX
    }

    pub(super) fn fail(&self, cluster: u64) {
        self.first_fault.fetch_min(cluster, Relaxed);
    }
}
