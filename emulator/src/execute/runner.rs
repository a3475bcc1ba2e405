//! One turn of a gang: it runs its lowest ready path until that reaches or passes the next, over and over.

use super::barriers::{Barriers, ClusterBarrier};
use super::frames::{FrameId, Frames};
use super::gang::Flow;
use super::paths::Path;
use super::{Context, Stop};
use crate::lanes::{LiveSet, Mask, Simd};
use crate::program::{Block, BlockId, Exit, Split};

/// A fault, with the instruction and the call in which it happened.
pub(super) struct Halt {
    pub stop: Stop,
    pub frame: FrameId,
    pub pc: u32,
}

pub(super) type Ran<T = ()> = Result<T, Halt>;

/// Why the inner loop stopped at a block.
#[derive(Clone, Copy)]
enum Ended {
    /// Its exit is yet to be taken.
    AtExit,
    /// The lanes go on to this block, but others may come first.
    Towards(BlockId),
    Faulted,
}

pub(super) struct Runner<'a, S> {
    pub simd: S,
    pub cx: Context<'a>,
    pub flow: &'a mut Flow,
    pub barriers: &'a mut Barriers,
    pub cluster: &'a mut ClusterBarrier,
    /// The first block at which the running path must see whether another comes before it.
    pub limit: BlockId,
    pub fault: Option<(Stop, u32)>,
    /// How many warps and lanes are active.
    pub warps: u64,
    pub lanes: u64,
    /// The gang's threads that haven't exited.
    pub living: u64,
    /// In this turn.
    pub thread_instructions: u64,
    /// Loops stop for the round when the gang's count of warp-instructions gets here.
    pub turn_ends: u64,
    /// Whether lanes made way because they were spinning.
    pub spun: bool,
}

impl<'a, S: Simd> Runner<'a, S> {
    /// Runs until no path is ready. Says whether any was.
    #[inline(always)]
    pub(super) fn run(&mut self) -> Ran<bool> {
        if !std::mem::replace(&mut self.flow.prepared, true) {
            self.prologue(Frames::KERNEL)?;
        }
        if !self.flow.paths.parked.is_empty() {
            self.resume_parked();
        }
        if self.flow.paths.held.len() | self.flow.paths.asleep.len() != 0 {
            self.flow.paths.begin_round(&self.flow.frames);
        }
        let ran = !self.flow.paths.ready.is_empty();
        while let Some(path) = self.flow.paths.ready.pop() {
            self.follow(path)?;
        }
        Ok(ran)
    }

    /// Goes on with a turn in which a debugger paused the lanes that are in no path.
    #[inline(always)]
    pub(super) fn resume(&mut self, frame: FrameId, block: BlockId) -> Ran<bool> {
        let (mask, depth) = (self.flow.paths.missing(self.cx.alive), self.flow.frames[frame].depth);
        let mut next = Some(Path { mask, frame, depth, block, live: LiveSet::LEAST });
        while let Some(path) = next.take().or_else(|| self.flow.paths.ready.pop()) {
            self.follow(path)?;
        }
        Ok(true)
    }

    /// Points the context at a frame, with these lanes running.
    #[inline(always)]
    pub(super) fn switch_to(&mut self, id: FrameId, lanes: Mask) {
        let frame = &self.flow.frames[id];
        (self.cx.function, self.cx.depth) =
            (&self.cx.grid.program.functions[frame.function as usize], frame.depth);
        self.cx.lanes.enter(&frame.registers);
        self.cx.lanes.activate(self.simd, lanes);
        self.cx.lanes.protected = self.flow.paths.protected(id, frame.depth);
    }

    #[cold]
    pub(super) fn prologue(&mut self, frame: FrameId) -> Ran {
        self.switch_to(frame, self.cx.lanes.geometry.threads);
        self.cx.function.prologue.iter().try_for_each(|op| {
            op.handler.run(self.simd, &mut self.cx, &op.operands).map_err(|stop| Halt {
                stop,
                frame,
                pc: op.pc,
            })
        })
    }

    /// Runs a path for as long as what comes next is obvious.
    #[inline(always)]
    fn follow(&mut self, mut path: Path) -> Ran {
        self.switch_to(path.frame, path.mask);
        self.limit = self.flow.paths.limit(&path);
        self.count_active();
        self.flow.polls.see(&self.cx.lanes, &self.cx.alive);
        let simd = self.simd;
        let (at, ended) = simd.outlined(
            #[inline(always)]
            || self.run_blocks(path.block),
        );
        let block = &self.cx.function.blocks[at as usize];
        (path.mask, path.block) = (self.cx.lanes.active(), at);
        self.end_detours(&path);
        match (ended, &block.exit) {
            (Ended::Faulted, _) => Err(self
                .fault
                .take()
                .map(|(stop, pc)| Halt { stop, frame: path.frame, pc })
                .expect("it was kept")),
            (Ended::Towards(next), _) => {
                self.part(&path, &[(next, path.mask)], Split::Guard);
                Ok(())
            }
            (Ended::AtExit, Exit::Finish) => self.finish(path.frame),
            (Ended::AtExit, _) => simd.outlined(
                #[inline(always)]
                || self.leave(path, block),
            ),
        }
    }

    /// The inner loop. It uses no vector itself, so that all it needs stays in registers across the operations.
    #[inline(always)]
    fn run_blocks(&mut self, mut at: BlockId) -> (BlockId, Ended) {
        let (simd, blocks) = (self.simd, &*self.cx.function.blocks);
        loop {
            let block = &blocks[at as usize];
            self.cx.warp_instructions += self.warps * u64::from(block.instructions);
            self.thread_instructions += self.lanes * u64::from(block.instructions);
            for op in &block.ops {
                if let Err(stop) = op.handler.run(simd, &mut self.cx, &op.operands) {
                    return (at, self.keep_fault(stop, op.pc));
                }
            }
            let next = match &block.exit {
                Exit::Branch { taken, .. } => {
                    match self.cx.lanes.uniform(block.exit_operands.first::<1>()[0]) {
                        Some(0) => block.next,
                        Some(_) => *taken,
                        None => match self.branch(at, block, *taken) {
                            Some(next) => next,
                            None => return (at, Ended::AtExit),
                        },
                    }
                }
                Exit::Jump => block.next,
                Exit::WholeBlock if self.is_whole_block() => block.next,
                Exit::Collective { handler, .. } if self.has_all_members(block) => {
                    if let Err(stop) = handler.run(simd, &mut self.cx, &block.exit_operands) {
                        return (at, self.keep_fault(stop, block.exit_pc));
                    }
                    block.next
                }
                _ => return (at, Ended::AtExit),
            };
            if next <= at && self.may_make_way() || next >= self.limit && !self.rejoin(next) {
                return (at, Ended::Towards(next));
            }
            at = next;
        }
    }

    #[cold]
    fn keep_fault(&mut self, stop: Stop, pc: u32) -> Ended {
        self.fault = Some((stop, pc));
        Ended::Faulted
    }

    /// Takes note of how many lanes have just become the active ones.
    #[inline(always)]
    pub(super) fn count_active(&mut self) {
        (self.warps, self.lanes) =
            (self.cx.lanes.warp_bits().count_ones().into(), self.cx.lanes.active().count().into());
    }

    #[inline(always)]
    fn leave(&mut self, path: Path, block: &'a Block) -> Ran {
        let halt = |stop| Halt { stop, frame: path.frame, pc: block.exit_pc };
        match &block.exit {
            Exit::Branch { taken, split } => {
                let (jumping, staying) =
                    self.simd.split(path.mask, self.cx.lanes.predicate(block.exit_operands.first::<1>()[0]));
                self.part(&path, &[(*taken, jumping), (block.next, staying)], *split);
                Ok(())
            }
            Exit::Switch { targets, split } => self.switch(&path, block, targets, *split).map_err(halt),
            Exit::Call { function } => self.call(&path, block, *function),
            Exit::CallPointer => self.call_pointers(&path, block),
            Exit::Return => {
                self.return_from(&path, block);
                Ok(())
            }
            Exit::Barrier { .. } | Exit::WholeBlock | Exit::Warpgroup => self.arrive_at_barrier(path, block),
            Exit::ClusterArrive => self.arrive_in_cluster(&path, block).map_err(halt),
            Exit::ClusterWait => self.wait_for_cluster(path, block).map_err(halt),
            Exit::Collective { .. } => self.wait_for_members(path, block),
            Exit::Jump | Exit::Finish => unreachable!("`follow` takes these itself"),
        }
    }
}
