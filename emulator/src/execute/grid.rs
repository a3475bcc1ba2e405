//! One launch: what its workers share, and how they are started and joined.

use std::any::Any;
use std::ops::Range;
use std::sync::atomic::AtomicU64;

use ptxemu_trace::{KernelCode, TraceGenerator};

use super::descent::Descent;
use super::queue::Queue;
use super::worker::{Worker, Yield};
use super::{Counts, Shape};
use crate::device::{Family, Pool};
use crate::lanes::{Geometry, WARP};
use crate::lower::Link;
use crate::memory::DeviceMemory;
use crate::program::Program;
use crate::{Fault, Options};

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
    pub descent: Descent,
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
        let keeps_order = self.program.uses_device_runtime || self.options.schedule.is_some();
        let helpers =
            if clusters <= 1 || keeps_order { 0 } else { (pool.threads() as u64).min(clusters) - 1 };
        let fork_all = |_| generators.iter().map(|generator| generator.fork()).collect::<Option<Vec<_>>>();
        let mut forks: Vec<_> = (0..helpers).map_while(fork_all).collect();
        let workers = forks.len() as u64 + 1;
        let mut queue = Queue::new(units, workers, self.program.polls);
        // A child has only what is left of its root's time.
        queue.started = self.family.lineage.parent.and(self.family.started).unwrap_or(queue.started);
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

    pub(super) fn gangs_in_cluster(&self) -> usize {
        self.geometries.len() * self.shape.cluster.volume() as usize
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
