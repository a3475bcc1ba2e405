//! How a device runs launches, apart from what it runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// Where the lanes of a warp come together again after a branch has split them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Policy {
    /// At the first instruction that they have in common. The closest to the hardware.
    #[default]
    Frontier,
    /// At the branch's immediate post-dominator.
    Ipdom,
    /// At the next block barrier.
    Barrier,
}

/// Settings for the launches of a [`Device`](crate::Device).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Worker threads; 0 for one on each core.
    pub threads: usize,
    /// Give up on a launch after this long.
    pub timeout: Option<Duration>,
    /// How warps reconverge.
    pub policy: Policy,
    /// Off, every instruction runs as written, and every access is checked lane by lane. Results, faults and
    /// traces are the same.
    pub fast_paths: bool,
    /// Off, each warp runs by itself until it must wait, and not in step with up to seven others. Each warp's
    /// trace is the same, unless it depends on a race; but of several threads that fault, another may be first.
    #[doc(hidden)]
    pub gangs: bool,
    /// Use AVX2 and FMA if the machine has them. Results are the same.
    pub simd: bool,
    /// Unwritten registers, and unwritten shared, local, heap and device memory, hold ones in every bit in place of
    /// zeros. That is a NaN in every float format, and no address.
    pub poison: bool,
    /// With a seed, blocks start and warps take their turns in an order that follows from it, on one thread.
    pub schedule: Option<u64>,
    /// The bytes that device `malloc` can hand out.
    pub heap_bytes: u64,
    /// `.managed` variables lie at their host addresses, which differ from run to run.
    #[doc(hidden)]
    pub unified_memory: bool,
    /// How long threads may spin on memory that no thread of theirs will change, before that is a deadlock. Time in
    /// which the [host is busy](Progress::set_host_busy) doesn't count.
    #[doc(hidden)]
    pub patience: Duration,
    /// How deep child launches may nest, tail launches apart. A deeper one fails in the thread that makes it, as on a
    /// GPU whose `cudaLimitDevRuntimePendingLaunchCount` is this.
    pub launch_depth: u32,
    /// How many descendants one launch may have. One more is a fault.
    pub child_grids: u64,
    /// Lets another thread follow a launch, or stop it.
    pub progress: Arc<Progress>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            threads: 0,
            timeout: None,
            policy: Policy::default(),
            fast_paths: true,
            gangs: true,
            simd: true,
            poison: false,
            schedule: None,
            heap_bytes: 8 << 20,
            unified_memory: false,
            patience: Duration::ZERO,
            launch_depth: 2048,
            child_grids: 1 << 20,
            progress: Arc::default(),
        }
    }
}

impl Options {
    /// The byte that unwritten memory holds.
    pub(crate) fn filler(&self) -> u8 {
        if self.poison { 0xff } else { 0 }
    }
}

/// A view of the running launch from another thread.
#[derive(Debug, Default)]
pub struct Progress {
    pub(crate) blocks_done: AtomicU64,
    pub(crate) blocks: AtomicU64,
    pub(crate) interrupted: AtomicBool,
    pub(crate) host_busy: AtomicBool,
}

impl Progress {
    /// How many of the launch's blocks have finished, and how many it has.
    pub fn blocks(&self) -> (u64, u64) {
        let blocks = self.blocks.load(Relaxed);
        (self.blocks_done.load(Relaxed).min(blocks), blocks)
    }

    /// Says whether the host is going about its own work, and so may yet write what threads spin on.
    #[doc(hidden)]
    pub fn set_host_busy(&self, busy: bool) {
        self.host_busy.store(busy, Relaxed);
    }

    /// Ends the running launch, or else the next, with [`FaultKind::Interrupted`](crate::FaultKind).
    pub fn interrupt(&self) {
        self.interrupted.store(true, Relaxed);
    }
}
