//! One launch: what its workers share, and how they are started and joined.

use std::any::Any;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use ptxemu_trace::{Dim3, KernelCode, TraceGenerator};

use super::Counts;
use super::stall::Stalls;
use super::worker::{Worker, Yield};
use crate::device::{Family, Pool};
use crate::lanes::{GANG_LANES, Geometry, WARP};
use crate::lower::Link;
use crate::memory::DeviceMemory;
use crate::program::Program;
use crate::{Fault, Options, limits};

/// The sizes of a launch, checked against the limits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub grid: Dim3,
    pub block: Dim3,
    pub cluster: Dim3,
    /// Whether the launch or the kernel gave the cluster's size.
    pub explicit_cluster: bool,
    pub dynamic_shared_bytes: u32,
    /// Static and dynamic together.
    pub shared_bytes: u32,
    pub cooperative: bool,
    /// How many neighbouring blocks share a gang, and count as one cluster for the workers.
    pub pack: u32,
}

impl Shape {
    /// The grid, counted in clusters.
    #[inline(always)]
    pub(crate) fn clusters(&self) -> Dim3 {
        let Self { grid, cluster, .. } = *self;
        if cluster == Dim3::ONE {
            grid
        } else {
            Dim3::new(grid.x / cluster.x, grid.y / cluster.y, grid.z / cluster.z)
        }
    }

    /// The grid, counted in what workers take: clusters or packs.
    #[inline(always)]
    pub(crate) fn units(&self) -> Dim3 {
        if self.pack == 1 {
            self.clusters()
        } else {
            Dim3 { x: self.grid.x.div_ceil(self.pack), ..self.grid }
        }
    }

    /// Has small blocks share a gang, if that is worth it.
    pub(crate) fn pack_blocks(&mut self) {
        let (threads, lanes) = (self.block.volume(), self.block.x.next_multiple_of(WARP as u32));
        if threads == self.block.x.into()
            && lanes <= 2 * WARP as u32
            && self.grid.x > 1
            && self.cluster == Dim3::ONE
        {
            self.pack = GANG_LANES as u32 / lanes;
        }
    }

    pub(crate) fn resident_clusters(&self) -> u64 {
        limits::resident_blocks(self.block, self.shared_bytes) / self.cluster.volume()
    }
}

/// The generators that want an instruction's events, as bits.
#[derive(Clone, Copy, Default)]
pub(crate) struct Audience {
    pub before: u64,
    pub after: u64,
}

/// What stays the same throughout a launch.
pub(crate) struct Grid<'a> {
    pub program: &'a Program,
    pub code: &'a KernelCode,
    /// What the program was lowered with.
    pub link: Link<'a>,
    pub options: &'a Options,
    pub shape: Shape,
    pub memory: DeviceMemory<'a>,
    pub textures: &'a crate::texture::Objects,
    /// One for each gang of a block.
    pub geometries: Vec<Geometry>,
    /// By PC; empty without generators.
    pub audiences: Vec<Audience>,
    pub register_values: bool,
    pub family: &'a Family<'a>,
    /// The address of a cooperative launch's workspace, or 0.
    pub workspace: u64,
    pub printed_bytes: AtomicU64,
}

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

impl Grid<'_> {
    /// Runs these clusters or packs. Gives the counts, the printed text, and the fault of the lowest block that had one.
    pub(crate) fn run(
        &self,
        units: Range<u64>,
        pool: &Pool,
        generators: &mut [&mut dyn TraceGenerator],
    ) -> (Counts, Vec<u8>, Option<Box<Fault>>) {
        let clusters = units.end - units.start;
        let helpers = if clusters <= 1 || self.program.uses_device_runtime || self.options.schedule.is_some()
        {
            0
        } else {
            (pool.threads() as u64).min(clusters) - 1
        };
        let fork_all = |_| generators.iter().map(|generator| generator.fork()).collect::<Option<Vec<_>>>();
        let mut forks: Vec<_> = (0..helpers).map_while(fork_all).collect();
        let workers = forks.len() as u64 + 1;
        let queue = Queue {
            next: AtomicU64::new(units.start),
            clusters: units.end,
            batch: if self.program.polls && workers > 1 {
                1
            } else {
                (clusters / (64 * workers)).clamp(1, 64)
            },
            workers,
            first_fault: AtomicU64::new(u64::MAX),
            started: Instant::now(),
            stalls: Stalls::default(),
        };
        let mut yields = self.share_out(&queue, pool, generators, &mut forks);
        for forks in forks {
            generators
                .iter_mut()
                .zip(forks)
                .for_each(|(generator, fork)| generator.merge(fork as Box<dyn Any>));
        }

        let (mut counts, mut printed) = (Counts::default(), Vec::new());
        for each in &mut yields {
            counts += each.counts;
            printed.append(&mut each.printed);
        }
        printed.sort_by_key(|(cluster, _)| *cluster);
        let fault = yields.into_iter().filter_map(|each| each.fault).min_by_key(|(cluster, _)| *cluster);
        (counts, printed.into_iter().flat_map(|(_, text)| text).collect(), fault.map(|(_, fault)| fault))
    }

    /// Whether one pass of every warp through the code already takes longer than waking a thread.
    fn is_plainly_long(&self) -> bool {
        const WARP_INSTRUCTIONS: u64 = 1 << 13;
        let warps = self.shape.block.volume().div_ceil(WARP as u64).saturating_mul(self.shape.grid.volume());
        warps.saturating_mul(self.code.len() as u64) >= WARP_INSTRUCTIONS
    }

    /// The calling thread starts alone, and calls for the others only once the launch is known to be worth waking them.
    fn share_out(
        &self,
        queue: &Queue,
        pool: &Pool,
        generators: &mut [&mut dyn TraceGenerator],
        forks: &mut [Vec<Box<dyn TraceGenerator>>],
    ) -> Vec<Yield> {
        queue.stalls.change_workers(1);
        let mut first =
            Worker::new(self, queue, generators.iter_mut().map(|each| &mut **each as _).collect(), true);
        let starts_alone = forks.is_empty() || !self.is_plainly_long();
        if starts_alone && first.work(!forks.is_empty()) {
            return vec![first.finish()];
        }
        let Some(threads) = pool.get() else {
            first.work(false);
            return vec![first.finish()];
        };
        first.expect_company();
        queue.stalls.change_workers(forks.len() as isize);
        let mut yields: Vec<_> = forks.iter().map(|_| Yield::default()).collect();
        let own = threads.in_place_scope(|scope| {
            for (forks, result) in forks.iter_mut().zip(&mut yields) {
                scope.spawn(|_| {
                    let mut worker = Worker::new(
                        self,
                        queue,
                        forks.iter_mut().map(|fork| &mut **fork as _).collect(),
                        false,
                    );
                    worker.work(false);
                    *result = worker.finish();
                });
            }
            first.work(false);
            first.finish()
        });
        yields.push(own);
        yields
    }
}
