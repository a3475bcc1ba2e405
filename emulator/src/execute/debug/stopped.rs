//! Where the threads of a stopped launch are.

use std::ops::ControlFlow;

use ptxemu_trace::{Dim3, KernelCode};

use super::Attached;
use crate::Fault;
use crate::execute::Grid;
use crate::execute::cluster::{Block, Cluster, Workbench};
use crate::execute::diagnose::state;
use crate::execute::frames::FrameId;
use crate::execute::gang::Gang;
use crate::lanes::{Mask, WARP};
use crate::memory::{RegionCache, Scratch};

/// A thread of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Thread {
    /// Its block.
    pub block: Dim3,
    /// Its number there, with x fastest.
    pub number: u32,
}

/// Lanes of one warp that stand at one place.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Lanes {
    /// A bit for each.
    pub mask: u32,
    /// What they do there.
    pub doing: Doing,
    /// Their PC, then those of the calls that led there.
    pub stack: Vec<usize>,
}

/// What lanes do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doing {
    /// They are the ones that stopped the launch.
    Running,
    /// They can run, when their turn comes.
    Ready,
    /// They are yet to enter their function, and have no registers there.
    Starting,
    /// They can't run, for this reason.
    Waiting(String),
}

/// A launch that stands still.
pub struct Stopped<'a> {
    pub(super) grid: &'a Grid<'a>,
    pub(super) clusters: &'a mut [Box<Cluster>],
    pub(super) cache: &'a RegionCache,
    pub(super) scratch: &'a mut Scratch,
    pub(super) progressed: &'a mut bool,
}

/// A thread's cluster among those that run, its block's rank there, its gang, and its lane in that.
#[derive(Clone, Copy)]
pub(super) struct Seat {
    pub cluster: usize,
    pub rank: usize,
    pub gang: usize,
    pub lane: usize,
}

/// Lanes of a gang, at a PC in a frame.
pub(super) struct Standing {
    mask: Mask,
    pub frame: FrameId,
    pc: u32,
    pub doing: Doing,
}

/// Shows the launch to its debugger, if it has one.
#[cold]
pub(in crate::execute) fn show(
    grid: &Grid<'_>,
    clusters: &mut [Box<Cluster>],
    bench: &mut Workbench<'_>,
    fault: Option<&Fault>,
) -> ControlFlow<()> {
    let Workbench { generators, cache, scratch, progressed, .. } = bench;
    let Some((attached, _)) = Attached::split_from(generators) else { return ControlFlow::Break(()) };
    attached.debugger.stop(Stopped { grid, clusters, cache, scratch, progressed }, fault)
}

impl<'a> Stopped<'a> {
    /// The kernel's instructions.
    pub fn code(&self) -> &'a KernelCode {
        self.grid.code
    }

    /// The grid's id.
    pub fn grid_id(&self) -> u64 {
        self.grid.family.lineage.id
    }

    /// The blocks that have begun, and whose clusters haven't ended.
    pub fn blocks(&self) -> impl Iterator<Item = Dim3> {
        self.clusters.iter().flat_map(|cluster| &cluster.blocks).map(|block| block.id)
    }

    /// The threads that stopped the launch, in order. A deadlock has none.
    pub fn running(&self) -> impl Iterator<Item = Thread> + use<> {
        let halted = self.clusters.iter().find_map(|cluster| {
            let (rank, nth) = cluster.halted?.gang;
            let block = &cluster.blocks[rank];
            Some((block.id, self.grid.geometries[nth].first_thread, pathless(&block.gangs[nth])))
        });
        let (block, first, mask) = halted.unwrap_or((Dim3::default(), 0, Mask::NONE));
        mask.lanes().map(move |lane| Thread { block, number: first + lane as u32 })
    }

    /// The living lanes of a warp, by the lowest of each group. There are none unless its block has begun.
    pub fn paths(&self, block: Dim3, warp: u32) -> Vec<Lanes> {
        let first = Thread { block, number: warp.saturating_mul(WARP as u32) };
        let Some(seat) = self.seat(first) else { return Vec::new() };
        let mut within = Mask::of_warps(1 << (seat.lane / WARP));
        let mut paths = Vec::new();
        while let Some(standing) = self.standing(seat, within) {
            within = within.without(standing.mask);
            paths.push(self.lanes(seat, standing));
        }
        paths.sort_by_key(|lanes| lanes.mask.trailing_zeros());
        paths
    }

    /// The lanes that a thread is with, unless it has exited or its block hasn't begun.
    pub fn path_of(&self, thread: Thread) -> Option<Lanes> {
        let seat = self.seat(thread)?;
        Some(self.lanes(seat, self.standing(seat, seat.mask())?))
    }

    pub(super) fn seat(&self, Thread { block, number }: Thread) -> Option<Seat> {
        let mut clusters = self.clusters.iter().enumerate();
        let (cluster, rank) =
            clusters.find_map(|(nth, it)| Some((nth, it.blocks.iter().position(|it| it.id == block)?)))?;
        let gang = self.grid.geometries.iter().rposition(|geometry| geometry.first_thread <= number)?;
        let lane = (number - self.grid.geometries[gang].first_thread) as usize;
        (u64::from(number) < self.grid.shape.block.volume()).then_some(Seat { cluster, rank, gang, lane })
    }

    pub(super) fn gang(&self, seat: Seat) -> (&Block, &Gang) {
        let block = &self.clusters[seat.cluster].blocks[seat.rank];
        (block, &block.gangs[seat.gang])
    }

    /// One of the paths of a seat's gang that have lanes `within` a mask.
    pub(super) fn standing(&self, seat: Seat, within: Mask) -> Option<Standing> {
        let (block, gang) = self.gang(seat);
        let halted = self.clusters[seat.cluster].halted.filter(|it| it.gang == (seat.rank, seat.gang));
        if let Some(halted) = halted.filter(|_| !(pathless(gang) & within).is_empty()) {
            return Some(Standing {
                mask: pathless(gang),
                frame: halted.frame,
                pc: halted.pc,
                doing: Doing::Running,
            });
        }
        let (path, wait, pc) =
            self.grid.whereabouts(gang).find(|(path, ..)| !(path.mask & within).is_empty())?;
        let doing = match wait {
            Some(_) => Doing::Waiting(state(block, gang, ((path.mask & within).first(), u32::MAX), wait)),
            None if path.block == 0 => Doing::Starting,
            None if gang.flow.paths.asleep.iter().any(|other| other.mask == path.mask) => {
                Doing::Waiting("spinning, and asleep while the rest of the warp runs".into())
            }
            None => Doing::Ready,
        };
        Some(Standing { mask: path.mask, frame: path.frame, pc, doing })
    }

    fn lanes(&self, seat: Seat, Standing { mask, frame, pc, doing }: Standing) -> Lanes {
        let (_, gang) = self.gang(seat);
        let calls = gang
            .flow
            .frames
            .callers(frame)
            .map(|(frame, block)| self.grid.lowered(gang, frame, block).exit_pc);
        let stack = [pc].into_iter().chain(calls).map(|pc| pc as usize).collect();
        Lanes { mask: mask.0[seat.lane / WARP], doing, stack }
    }
}

impl Seat {
    pub(super) fn mask(self) -> Mask {
        let mut mask = Mask::NONE;
        mask.insert(self.lane);
        mask
    }
}

fn pathless(gang: &Gang) -> Mask {
    gang.flow.paths.missing(gang.alive)
}
