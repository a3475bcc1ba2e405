//! One thread's share of a launch. It runs one cluster at a time, unless they [`spin`].

mod spin;

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use ptxemu_trace::{Dim3, TraceGenerator};

use super::cluster::{Cluster, Round, Workbench};
use super::queue::Queue;
use super::schedule::Schedule;
use super::stall::Watch;
use super::{Counts, Grid, debug};
use crate::lanes::Simd;
use crate::memory::{RegionCache, Scratch};
use crate::{Fault, FaultKind};

/// A fault, with the number of its cluster.
type Failure = (u64, Box<Fault>);

/// What a worker has to show at the end. Clusters are named by their number in the grid.
#[derive(Default)]
pub(super) struct Yield {
    pub counts: Counts,
    pub printed: Vec<(u64, Vec<u8>)>,
    pub fault: Option<Failure>,
}

#[allow(clippy::vec_box, reason = "clusters move between the lists for every block")]
pub(super) struct Worker<'w, 'g> {
    grid: &'w Grid<'w>,
    queue: &'w Queue,
    bench: Workbench<'g>,
    running: Vec<Box<Cluster>>,
    /// The one that the next round starts with.
    first: usize,
    /// The last one to have had a turn at a recursion, and the bytes that it had reached.
    deepest: (u64, usize),
    spare: Vec<Box<Cluster>>,
    /// Those that it has taken from the queue and not begun, and where the first of them lies.
    claimed: Range<u64>,
    place: Dim3,
    /// Rounds with a spin in them since a cluster last finished or began.
    spins: u32,
    watch: Watch,
    stalled_since: Option<Instant>,
    /// Whether global memory has changed since the last look for a deadlock.
    progressed: bool,
    /// The count of warp-instructions at which to look at the clock next.
    next_look: u64,
    /// Finished clusters that the progress doesn't show yet.
    finished: u64,
    result: Yield,
}

impl<'w, 'g> Worker<'w, 'g> {
    const LOOK_EVERY: u64 = 1 << 15;

    pub(super) fn new(
        grid: &'w Grid<'w>,
        queue: &'w Queue,
        generators: Vec<&'g mut dyn TraceGenerator>,
        alone: bool,
    ) -> Self {
        let (scratch, cache) = (Box::new(Scratch::new()), RegionCache::new());
        let schedule =
            |seed| Box::new(Schedule::new(seed, grid.shape.cluster.volume() as usize, grid.geometries.len()));
        let schedule = grid.options.schedule.map(schedule);
        let bench = Workbench {
            schedule,
            generators,
            scratch,
            cache,
            alone: alone && !grid.memory.global.is_shared_with_host(),
            counts: Counts::default(),
            progressed: false,
        };
        let (running, spare, place, watch, result) = Default::default();
        Self {
            grid,
            queue,
            bench,
            running,
            first: 0,
            deepest: (0, 0),
            spare,
            claimed: 0..0,
            place,
            spins: 0,
            watch,
            stalled_since: None,
            progressed: false,
            next_look: Self::LOOK_EVERY,
            finished: 0,
            result,
        }
    }

    /// Works until there is nothing left, and says so. With `briefly`, it stops at its first look at the clock.
    pub(super) fn work(&mut self, briefly: bool) -> bool {
        let _others = StopOnPanic(self.grid, self.queue);
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = crate::lanes::Avx2::detect().filter(|_| self.grid.options.simd) {
            return self.work_with(simd, briefly);
        }
        self.work_with(crate::lanes::Portable, briefly)
    }

    pub(super) fn expect_company(&mut self) {
        self.bench.alone = false;
    }

    fn work_with(&mut self, simd: impl Simd, briefly: bool) -> bool {
        simd.outlined(
            #[inline(always)]
            || {
                while !self.running.is_empty() || self.admit() {
                    let mut outcome = self.round(simd);
                    let looking = self.bench.counts.warp_instructions >= self.next_look;
                    if looking {
                        outcome = outcome.and_then(|()| self.look_round());
                    }
                    if let Err((index, fault)) = outcome {
                        self.give_up(index, fault);
                    } else if looking && briefly {
                        return false;
                    }
                }
                true
            },
        )
    }

    /// Begins the next cluster, if there is one.
    #[inline(always)]
    fn admit(&mut self) -> bool {
        let clusters = self.grid.shape.units();
        if self.claimed.is_empty() {
            self.claimed = self.queue.claim();
            self.place = clusters.point(self.claimed.start);
        }
        let Some(index) = self.claimed.next().filter(|&index| self.queue.is_wanted(index)) else {
            return false;
        };
        if let Some(schedule) = &mut self.bench.schedule {
            self.place = clusters.point(schedule.cluster(index, &self.grid.shape));
        }
        let mut cluster = self.spare.pop().unwrap_or_else(|| Box::new(Cluster::new(self.grid)));
        cluster.begin(self.grid, (index, self.place), &mut self.bench);
        self.running.push(cluster);
        self.place = if self.place.x + 1 < clusters.x {
            Dim3 { x: self.place.x + 1, ..self.place }
        } else {
            clusters.point(index + 1)
        };
        // A cluster with no instructions must bring the next look nearer too.
        (self.spins, self.next_look) = (0, self.next_look.saturating_sub(1));
        true
    }

    #[inline(always)]
    fn round(&mut self, simd: impl Simd) -> Result<(), Failure> {
        let (mut at, mut spun) = (std::mem::take(&mut self.first), false);
        while let Some(cluster) = self.running.get_mut(at) {
            let round = match cluster.round::<_, false>(simd, self.grid, &mut self.bench) {
                Ok(round) => round,
                Err(fault) => self.pause(simd, at, fault)?,
            };
            spun |= round == Round::Spun;
            if self.grid.descent.is_led_by(self.running[at].index) && self.keeps_its_turn(at, round) {
                return Ok(());
            }
            if round == Round::Finished {
                let mut cluster = if at + 1 == self.running.len() {
                    self.running.swap_remove(at)
                } else {
                    self.running.remove(at)
                };
                self.keep_printed(&mut cluster);
                self.spare.push(cluster);
                (self.spins, self.finished) = (0, self.finished + 1);
            } else {
                at += 1;
            }
        }
        if spun { self.spin() } else { Ok(()) }
    }

    /// Follows a round of the cluster whose turn it is to recurse. It runs alone until it is back, unless it spins and
    /// gets no deeper.
    #[cold]
    fn keeps_its_turn(&mut self, at: usize, round: Round) -> bool {
        let cluster = &self.running[at];
        let Some(bytes) = cluster.recursion_bytes() else {
            self.grid.descent.come_back();
            return false;
        };
        if std::mem::replace(&mut self.deepest, (cluster.index, bytes)) != self.deepest {
            self.spins = 0;
        } else if round == Round::Spun {
            return false;
        }
        self.first = at;
        true
    }

    /// Has the debugger look at each pause in a cluster's round, until that is over or ends in a fault.
    #[cold]
    #[inline(never)]
    fn pause(&mut self, simd: impl Simd, at: usize, mut fault: Option<Box<Fault>>) -> Result<Round, Failure> {
        loop {
            if let Some(fault) = fault {
                return Err((self.running[at].index, fault));
            } else if debug::show(self.grid, &mut self.running, &mut self.bench, None).is_break() {
                return Err((self.running[at].index, self.running[at].abandoned(self.grid)));
            }
            let resumed = simd.outlined(
                #[inline(always)]
                || self.running[at].round::<_, true>(simd, self.grid, &mut self.bench),
            );
            match resumed {
                Ok(round) => return Ok(round),
                Err(next) => fault = next,
            }
        }
    }

    #[inline(always)]
    fn keep_printed(&mut self, cluster: &mut Cluster) {
        if !cluster.printed.is_empty() {
            self.result.printed.push((cluster.index, std::mem::take(&mut cluster.printed)));
        }
    }

    /// Reports progress, and sees whether the launch should stop.
    #[inline(never)]
    fn look_round(&mut self) -> Result<(), Failure> {
        let options = self.grid.options;
        self.next_look = self.bench.counts.warp_instructions + Self::LOOK_EVERY;
        self.report_progress();
        self.abandon(self.queue.first_fault());
        let (kind, message) = if options.progress.interrupted.load(Relaxed) {
            (FaultKind::Interrupted, "the launch was interrupted".to_owned())
        } else if let Some(limit) =
            options.timeout.filter(|&limit| Instant::now() - self.queue.started > limit)
        {
            (FaultKind::Timeout, format!("the launch ran for more than {} s", limit.as_secs_f64()))
        } else {
            return Ok(());
        };
        if self.running.is_empty() && !self.admit() { Ok(()) } else { Err(self.standstill(kind, &message)) }
    }

    fn report_progress(&mut self) {
        let blocks = std::mem::take(&mut self.finished)
            * self.grid.shape.cluster.volume()
            * u64::from(self.grid.shape.pack);
        self.grid.options.progress.blocks_done.fetch_add(blocks, Relaxed);
    }

    fn standstill(&self, kind: FaultKind, message: &str) -> Failure {
        let clusters: Vec<_> = self.running.iter().map(|cluster| &**cluster).collect();
        (clusters[0].index, self.grid.standstill(&clusters, kind, message))
    }

    /// Drops the running clusters from that number on. They stopped half-way, so they are no use as spares.
    fn abandon(&mut self, first: u64) {
        let before = self.running.len();
        while let Some(mut cluster) = self.running.pop_if(|cluster| cluster.index >= first) {
            self.keep_printed(&mut cluster);
        }
        if self.running.len() < before {
            self.grid.descent.give_up();
        }
    }

    #[cold]
    fn give_up(&mut self, index: u64, fault: Box<Fault>) {
        self.queue.fail(index);
        self.grid.descent.fail(index);
        _ = debug::show(self.grid, &mut self.running, &mut self.bench, Some(&fault));
        self.abandon(0);
        self.result.fault = Some((index, fault));
        self.claimed = 0..0;
    }

    pub(super) fn finish(mut self) -> Yield {
        self.report_progress();
        self.queue.stalls.change_workers(-1);
        Yield { counts: self.bench.counts, ..self.result }
    }
}

/// Ends the other workers if a generator panics on this one, since they may be waiting for its blocks.
struct StopOnPanic<'w>(&'w Grid<'w>, &'w Queue);

impl Drop for StopOnPanic<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.1.fail(0);
            self.0.descent.fail(0);
        }
    }
}
