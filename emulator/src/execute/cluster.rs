//! Blocks that run together. An ordinary launch has clusters of one block.

use ptxemu_trace::{Dim3, TraceGenerator};

use super::barriers::{Barriers, ClusterBarrier};
use super::frames::{FrameId, Frames};
use super::gang::Gang;
use super::runner::{Halt, Runner};
use super::schedule::Schedule;
use super::{Context, Counts, Grid, Shape, Stop};
use crate::lanes::{Lanes, Mask, Simd};
use crate::memory::{Memory, RegionCache, Scratch, SharedMemory};
use crate::program::BlockId;
use crate::{Fault, FaultKind};

pub(super) struct Cluster {
    /// Its number in the grid.
    pub index: u64,
    pub blocks: Vec<Block>,
    pub shared: SharedMemory,
    pub printed: Vec<u8>,
    barrier: ClusterBarrier,
    pub halted: Option<Halted>,
}

/// Where a round stopped short, for a debugger to look at and perhaps go on from.
#[derive(Clone, Copy)]
pub(super) struct Halted {
    /// The block's rank and the gang's index.
    pub gang: (usize, usize),
    pub frame: FrameId,
    pub pc: u32,
    /// `None` after a fault.
    goes_on_at: Option<BlockId>,
    turn_ends: u64,
    spun: bool,
}

pub(super) struct Block {
    pub id: Dim3,
    pub gangs: Vec<Gang>,
    pub barriers: Barriers,
    gangs_left: usize,
}

/// What a worker lends to each of its clusters in turn.
pub(super) struct Workbench<'g> {
    pub generators: Vec<&'g mut dyn TraceGenerator>,
    pub scratch: Box<Scratch>,
    pub cache: RegionCache,
    /// Whether this is the launch's only worker.
    pub alone: bool,
    pub counts: Counts,
    /// Whether anything happened that may end another block's spin.
    pub progressed: bool,
    pub schedule: Option<Box<Schedule>>,
}

/// How a round went.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Round {
    Finished,
    Ran,
    /// Some lanes made way because they were spinning.
    Spun,
}

impl Cluster {
    pub(super) fn new(grid: &Grid<'_>) -> Self {
        let blocks = grid.shape.cluster.volume() as u32;
        let block = |_| Block {
            id: Dim3::default(),
            gangs: grid.geometries.iter().map(|geometry| Gang::new(grid, geometry)).collect(),
            barriers: Barriers::new(grid.shape.block.volume().div_ceil(32) as u32 * grid.shape.pack),
            gangs_left: 0,
        };
        let (shared, barrier) =
            (SharedMemory::new(&grid.memory.shared, blocks, grid.shape.pack), ClusterBarrier::default());
        Self {
            index: 0,
            blocks: (0..blocks).map(block).collect(),
            shared,
            printed: Vec::new(),
            barrier,
            halted: None,
        }
    }

    /// Makes this the cluster with that number, which lies at `place` in the grid of clusters.
    #[inline(always)]
    pub(super) fn begin(&mut self, grid: &Grid<'_>, (index, place): (u64, Dim3), bench: &mut Workbench<'_>) {
        let Shape { cluster: size, pack, .. } = grid.shape;
        (self.index, self.barrier) = (index, ClusterBarrier::default());
        self.shared.clear(grid.options.filler());
        for (rank, block) in (0..).zip(&mut self.blocks) {
            let within = if rank == 0 { Dim3::default() } else { size.point(rank) };
            block.id = Dim3::new(
                place.x * size.x * pack + within.x,
                place.y * size.y + within.y,
                place.z * size.z + within.z,
            );
            block.barriers.begin_block();
            for (gang, geometry) in block.gangs.iter_mut().zip(&grid.geometries) {
                let (blocks_left, mut threads) = (grid.shape.grid.x - block.id.x, geometry.threads);
                if blocks_left < pack {
                    threads = threads & Mask::below((blocks_left * geometry.width) as usize);
                    block.barriers.retire(!threads.warps());
                }
                gang.begin_block(threads);
                self.barrier.live += gang.living as u32;
            }
            block.gangs_left = block.gangs.len();
            bench.generators.iter_mut().for_each(|generator| generator.begin_block(block.id));
        }
    }

    /// Gives each gang a turn, or with `RESUMES` what is left of those turns after a pause. A pause is an error without
    /// a fault.
    #[inline(always)]
    pub(super) fn round<S: Simd, const RESUMES: bool>(
        &mut self,
        simd: S,
        grid: &Grid<'_>,
        bench: &mut Workbench<'_>,
    ) -> Result<Round, Option<Box<Fault>>> {
        let mut paused = if RESUMES { self.halted.take() } else { None };
        let (mut ran, mut spun) = (false, paused.is_some_and(|it| it.spun));
        let gangs = grid.geometries.len();
        if !RESUMES {
            bench.schedule.iter_mut().for_each(|schedule| schedule.begin_round());
        }
        for rank in 0..self.blocks.len() {
            for nth in 0..gangs {
                let (rank, nth) =
                    bench.schedule.as_ref().map_or((rank, nth), |it| it.turns[rank * gangs + nth]);
                let (block, geometry) = (&mut self.blocks[rank], &grid.geometries[nth]);
                let gang = &mut block.gangs[nth];
                if gang.living == 0 || RESUMES && paused.is_some_and(|it| it.gang != (rank, nth)) {
                    continue;
                }
                let cx = Context {
                    lanes: Lanes::new(geometry, &gang.flow.frames[Frames::KERNEL].registers, Mask::NONE),
                    memory: Memory::new(
                        &grid.memory,
                        &bench.cache,
                        (&self.shared, rank as u32, geometry),
                        &mut gang.local,
                        bench.alone,
                    ),
                    scratch: &mut bench.scratch,
                    grid,
                    block_id: block.id,
                    alive: gang.alive,
                    warp_instructions: gang.warp_instructions,
                    slept: gang.slept,
                    printed: &mut self.printed,
                    polled: gang.polled,
                    function: &grid.program.functions[0],
                    depth: 1,
                    generators: Some(&mut bench.generators),
                    groups: &mut gang.groups,
                };
                let (flow, barriers, cluster) = (&mut gang.flow, &mut block.barriers, &mut self.barrier);
                let (living, turn_ends) = (gang.living, gang.warp_instructions + gang.turn);
                let mut runner = Runner {
                    simd,
                    cx,
                    flow,
                    barriers,
                    cluster,
                    limit: 0,
                    fault: None,
                    warps: 0,
                    lanes: 0,
                    living,
                    thread_instructions: 0,
                    turn_ends,
                    spun: false,
                };
                let result = match if RESUMES { paused.take() } else { None } {
                    Some(Halted { frame, goes_on_at: Some(block), turn_ends, .. }) => {
                        runner.turn_ends = turn_ends;
                        runner.resume(frame, block)
                    }
                    _ => runner.run(),
                };

                let cx = &runner.cx;
                bench.counts.warp_instructions += cx.warp_instructions - gang.warp_instructions;
                bench.counts.thread_instructions += runner.thread_instructions;
                (gang.alive, gang.living, gang.polled) = (cx.alive, runner.living, cx.polled);
                (gang.warp_instructions, gang.slept) = (cx.warp_instructions, cx.slept);
                bench.progressed |= cx.memory.progressed.get();
                spun |= runner.spun;
                ran |= match result {
                    Ok(ran) => ran,
                    Err(halt) => {
                        let turn = (runner.turn_ends, spun);
                        return Err(self.halt(grid, (rank, nth), turn, halt));
                    }
                };
                block.gangs_left -= usize::from(gang.living == 0);
                if block.gangs_left == 0 {
                    bench.generators.iter_mut().for_each(|generator| generator.end_block(block.id));
                }
            }
        }
        match (ran, spun) {
            _ if self.barrier.live == 0 => Ok(Round::Finished),
            (false, _) => Err(Some(grid.stuck_at_barriers(self))),
            (true, false) => Ok(Round::Ran),
            (true, true) => Ok(Round::Spun),
        }
    }

    #[cold]
    #[inline(never)]
    fn halt(
        &mut self,
        grid: &Grid<'_>,
        gang: (usize, usize),
        (turn_ends, spun): (u64, bool),
        halt: Halt,
    ) -> Option<Box<Fault>> {
        let (block, goes_on_at) = (&self.blocks[gang.0], halt.stop.0.goes_on_at);
        self.halted = Some(Halted { gang, frame: halt.frame, pc: halt.pc, goes_on_at, turn_ends, spun });
        goes_on_at
            .is_none()
            .then(|| grid.fault(block.id, (&block.gangs[gang.1], &grid.geometries[gang.1]), halt))
    }

    /// The bytes that its calls have asked for, if any of its threads is in a recursion.
    #[cold]
    pub(super) fn recursion_bytes(&self) -> Option<usize> {
        let flows = || self.blocks.iter().flat_map(|block| &block.gangs).map(|gang| &gang.flow);
        let is_inside =
            flows().any(|flow| flow.paths.all().any(|path| flow.frames.is_in_recursion(path.frame)));
        is_inside.then(|| flows().map(|flow| flow.frames.bytes_asked_for).sum())
    }

    /// The fault of a launch that its debugger ends at a pause.
    #[cold]
    pub(super) fn abandoned(&self, grid: &Grid<'_>) -> Box<Fault> {
        let Halted { gang: (rank, nth), frame, pc, .. } = self.halted.expect("it paused");
        let (block, gang) = (&self.blocks[rank], &self.blocks[rank].gangs[nth]);
        let lane = gang.flow.paths.missing(gang.alive).first();
        let stop = Stop::new(FaultKind::Interrupted, lane, "the debugger ended the launch");
        grid.fault(block.id, (gang, &grid.geometries[nth]), Halt { stop, frame, pc })
    }
}
