//! Turns what the interpreter knows of a failure into a [`Fault`] that stands alone.

use std::collections::BTreeMap;

use ptxemu_trace::Dim3;

use super::Grid;
use super::barriers::Barriers;
use super::cluster::{Block, Cluster};
use super::frames::FrameId;
use super::gang::Gang;
use super::paths::{Path, Wait};
use super::runner::Halt;
use crate::lanes::{Geometry, WARP};
use crate::program::BlockId;
use crate::{CodePlace, Fault, FaultKind, Waiting};

/// How much of a deep stack, or of a long list of waiting threads, is told.
const MOST_TOLD: usize = 24;

impl Grid<'_> {
    pub(super) fn lowered(&self, gang: &Gang, frame: FrameId, block: BlockId) -> &crate::program::Block {
        &self.program.functions[gang.flow.frames[frame].function as usize].blocks[block as usize]
    }

    fn place(&self, pc: u32) -> Option<CodePlace> {
        self.code.site(pc as usize).map(CodePlace::from)
    }

    #[cold]
    pub(super) fn fault(&self, block: Dim3, (gang, geometry): (&Gang, &Geometry), halt: Halt) -> Box<Fault> {
        let cause = *halt.stop.0;
        let (nth, thread) = geometry.thread(cause.lane);
        let calls = gang
            .flow
            .frames
            .callers(halt.frame)
            .map(|(frame, block)| self.lowered(gang, frame, block).exit_pc);
        Box::new(Fault {
            kind: cause.kind,
            message: cause.message,
            kernel: self.code.kernel().name.clone(),
            block: Dim3 { x: block.x + nth, ..block },
            thread: self.shape.block.point(thread.into()),
            stack: [halt.pc]
                .into_iter()
                .chain(calls)
                .take(MOST_TOLD)
                .filter_map(|pc| self.place(pc))
                .collect(),
            waiting: Vec::new(),
        })
    }

    #[cold]
    pub(super) fn stuck_at_barriers(&self, cluster: &Cluster) -> Box<Fault> {
        self.standstill(
            &[cluster],
            FaultKind::Barrier,
            "deadlock: every thread that is left waits for one that can't come",
        )
    }

    /// A fault that tells where every thread of these unfinished clusters is, and blames the first
    /// that isn't merely waiting at a barrier for others.
    #[cold]
    pub(super) fn standstill(&self, clusters: &[&Cluster], kind: FaultKind, message: &str) -> Box<Fault> {
        let blocks = || clusters.iter().flat_map(|cluster| &cluster.blocks);
        let paths = blocks().flat_map(|block| {
            let gangs = block.gangs.iter().zip(&self.geometries);
            gangs.flat_map(move |gang| {
                self.whereabouts(gang.0).map(move |(path, wait, pc)| (block.id, gang, path, wait, pc))
            })
        });
        let (block, gang, path, _, pc) = paths
            .min_by_key(|&(block, (_, geometry), path, wait, _)| {
                (
                    wait == Some(Wait::Barrier),
                    self.shape.grid.index(block),
                    geometry.thread(path.mask.first()),
                )
            })
            .expect("an unfinished cluster has a path");
        let stop = super::Stop::new(kind, path.mask.first(), message);
        let mut fault = self.fault(block, gang, Halt { stop, frame: path.frame, pc });
        let (nth, _) = gang.1.thread(path.mask.first());
        fault.waiting = blocks().flat_map(|block| self.waiting(block, nth)).take(MOST_TOLD).collect();
        fault
    }

    /// Each path of a gang, with what it waits for and its instruction.
    pub(super) fn whereabouts<'g>(
        &'g self,
        gang: &'g Gang,
    ) -> impl Iterator<Item = (Path, Option<Wait>, u32)> {
        let paths = &gang.flow.paths;
        let running = paths.ready.iter().chain(&paths.held).chain(&paths.asleep).map(|path| (*path, None));
        running.chain(paths.parked.iter().map(|&(path, wait)| (path, Some(wait)))).map(|(path, wait)| {
            let block = self.lowered(gang, path.frame, path.block);
            (path, wait, if wait.is_some() { block.exit_pc } else { block.first_pc })
        })
    }

    /// The threads of a block, or of the `nth` of a pack.
    fn waiting(&self, block: &Block, nth: u32) -> Vec<Waiting> {
        let mut threads = BTreeMap::<(u32, String), Vec<u32>>::new();
        for (gang, geometry) in block.gangs.iter().zip(&self.geometries) {
            for (path, wait, pc) in self.whereabouts(gang) {
                for lane in path.mask.lanes().filter(|&lane| geometry.thread(lane).0 == nth) {
                    let state = state(block, gang, (lane, geometry.warps_of_block(nth)), wait);
                    threads.entry((pc, state)).or_default().push(geometry.thread(lane).1);
                }
            }
        }
        let waiting = |((pc, state), threads)| {
            Some(Waiting {
                block: Dim3 { x: block.id.x + nth, ..block.id },
                threads: ranges(threads),
                state,
                place: self.place(pc)?,
            })
        };
        let mut threads: Vec<_> = threads.into_iter().collect();
        threads.sort_by_key(|(_, threads)| threads.iter().min().copied());
        threads.into_iter().filter_map(waiting).collect()
    }
}

pub(super) fn state(block: &Block, gang: &Gang, (lane, warps): (usize, u32), wait: Option<Wait>) -> String {
    let (gathering, warp) = (&gang.flow.gathering, lane / WARP);
    match (wait, gathering.arrivals[warp].id) {
        (None, _) => "running".into(),
        (Some(Wait::Cluster), _) => "waiting for the rest of the cluster".into(),
        (Some(Wait::Collective), _) => {
            format!("waiting for lanes {:#010x} of the warp", gathering.members[warp][lane % WARP])
        }
        (Some(Wait::Barrier), Barriers::NAMED..) => "waiting for the rest of the warpgroup".into(),
        (Some(Wait::Barrier), id) if gathering.arrived >> warp & 1 == 0 => {
            format!("waiting at barrier {id} for the rest of the warp")
        }
        (Some(Wait::Barrier), id) => match block.barriers.missing(id, warps) {
            0 => format!("leaving barrier {id}"),
            threads => format!("waiting at barrier {id} for {threads} more threads"),
        },
    }
}

/// `threads 0-15, 32`
fn ranges(mut threads: Vec<u32>) -> String {
    const MOST_RUNS: usize = 8;
    threads.sort_unstable();
    let runs = threads.chunk_by(|before, after| before + 1 == *after).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    let mut runs: Vec<_> = runs.collect();
    if runs.len() > MOST_RUNS {
        runs.splice(MOST_RUNS.., [format!("... ({} in all)", threads.len())]);
    }
    format!("thread{} {}", if threads.len() == 1 { "" } else { "s" }, runs.join(", "))
}
