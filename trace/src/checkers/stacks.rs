//! Who ran an instruction, and which calls led there.

use std::sync::Arc;

use ptxemu_parser::ir::Opcode;
use rustc_hash::FxHashMap;

use super::Involved;
use crate::{CodePlace, Dim3, KernelCode, LaunchInfo, Site, TraceEvent, WARP_SIZE};

/// A chain of calls, known to the [`CallStacks`] that gave it. The default is the kernel itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CallStack(u32);

/// A thread at an instruction, small enough to be kept in case it turns out to matter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Spot {
    /// The instruction.
    pub pc: usize,
    /// The calls that led there.
    pub stack: CallStack,
    /// The thread's block.
    pub block: Dim3,
    /// The thread's index in its block.
    pub thread: u32,
}

#[derive(Clone, Copy, Debug)]
struct Call {
    pc: usize,
    caller: CallStack,
    /// The callee's.
    depth: u32,
}

/// Follows each thread's calls through one launch. It must see the events before the instructions that it
/// [`wants`](Self::wants). A clone serves a fork.
#[derive(Clone, Debug)]
pub struct CallStacks {
    code: Arc<KernelCode>,
    block_dim: Dim3,
    /// Stack `n` ends in call `n - 1`.
    calls: Vec<Call>,
    known: FxHashMap<(CallStack, usize), CallStack>,
    /// By block and thread, the stack after the last call. Returns are told by the depth of later events.
    deepest: FxHashMap<Dim3, Vec<CallStack>>,
}

impl CallStacks {
    /// For a launch that is about to run.
    pub fn new(launch: &LaunchInfo) -> Self {
        let (code, block_dim) = (Arc::clone(&launch.code), launch.block_dim);
        Self {
            code,
            block_dim,
            calls: Vec::new(),
            known: FxHashMap::default(),
            deepest: FxHashMap::default(),
        }
    }

    /// Whether it needs the event before that instruction.
    pub fn wants(site: &Site<'_>) -> bool {
        site.instruction.opcode() == Some(Opcode::Call)
    }

    /// Takes note of the event before a call, and ignores any other.
    #[inline]
    pub fn event(&mut self, event: &TraceEvent<'_>) {
        if event.instruction.opcode() == Some(Opcode::Call) {
            event.active.iter_ones().for_each(|lane| self.enter(event, lane));
        }
    }

    fn enter(&mut self, event: &TraceEvent<'_>, lane: usize) {
        let Spot { pc, stack: caller, block, thread } = self.spot(event, lane);
        let stack = *self.known.entry((caller, pc)).or_insert_with(|| {
            self.calls.push(Call { pc, caller, depth: event.context_stack_size + 1 });
            CallStack(self.calls.len() as u32)
        });
        let threads = self.block_dim.volume() as usize;
        self.deepest.entry(block).or_insert_with(|| vec![CallStack::default(); threads])[thread as usize] =
            stack;
    }

    /// Forgets a block's threads. Their stacks stay valid.
    pub fn end_block(&mut self, block_id: Dim3) {
        self.deepest.remove(&block_id);
    }

    /// A lane of an event.
    #[inline]
    pub fn spot(&self, event: &TraceEvent<'_>, lane: usize) -> Spot {
        let thread = event.warp * WARP_SIZE as u32 + lane as u32;
        let mut stack = CallStack::default();
        if event.context_stack_size > 1 {
            let threads = self.deepest.get(&event.block_id);
            stack = threads.and_then(|threads| threads.get(thread as usize)).copied().unwrap_or_default();
            while let Some(call) = self.call(stack).filter(|call| call.depth > event.context_stack_size) {
                stack = call.caller;
            }
        }
        Spot { pc: event.pc, stack, block: event.block_id, thread }
    }

    /// The PC of the call that an event's lanes are in.
    pub fn innermost_call(&self, event: &TraceEvent<'_>) -> Option<usize> {
        self.call(self.spot(event, event.present.first_one()?).stack).map(|call| call.pc)
    }

    /// Spells a spot out, for a finding.
    pub fn involved(&self, role: impl Into<String>, spot: Spot) -> Involved {
        let pcs = std::iter::once(spot.pc).chain(self.calls(spot.stack));
        Involved {
            role: role.into(),
            code: Arc::clone(&self.code),
            block: spot.block,
            thread: self.block_dim.point(spot.thread.into()),
            stack: pcs.filter_map(|pc| self.code.site(pc)).map(CodePlace::from).collect(),
        }
    }

    /// The PCs of a stack's calls, innermost first.
    pub fn calls(&self, stack: CallStack) -> impl Iterator<Item = usize> {
        std::iter::successors(self.call(stack), |call| self.call(call.caller)).map(|call| call.pc)
    }

    fn call(&self, stack: CallStack) -> Option<Call> {
        self.calls.get(stack.0.checked_sub(1)? as usize).copied()
    }
}
