//! A gang's calls, as a tree. Lanes that call one function from one place share a frame, as they would share the
//! code if it were inlined; so a frame and a block together are a place in a program with no calls at all.

use std::cmp::Ordering;
use std::ops::Index;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::lanes::{Mask, RegisterFile};
use crate::limits;
use crate::program::{BlockId, Program};

pub(super) type FrameId = u32;

pub(super) struct Frame {
    pub function: u32,
    pub registers: RegisterFile,
    /// 1 for the kernel.
    pub depth: u32,
    /// The caller's frame, and its block that ends in the call.
    pub caller: (FrameId, BlockId),
    /// The lanes in it or in its callees.
    lanes: Mask,
    callees: SmallVec<[FrameId; 2]>,
}

/// Frames are kept when their lanes have left, with what the prologue put in their registers.
#[derive(Default)]
pub(super) struct Frames {
    frames: Vec<Frame>,
    /// By function.
    idle: Vec<Vec<FrameId>>,
    pub register_bytes: usize,
    /// The most, with its stacks, that the gang has told the launch's `Descent` of.
    pub bytes_asked_for: usize,
}

impl Frames {
    pub(super) const KERNEL: FrameId = 0;

    pub(super) fn new(program: &Program) -> Self {
        let mut frames = Self::default();
        frames.add(program, 0);
        frames
    }

    fn add(&mut self, program: &Program, function: u32) -> FrameId {
        let registers = RegisterFile::new(program.functions[function as usize].register_bytes);
        self.register_bytes += registers.bytes();
        self.frames.push(Frame {
            function,
            registers,
            depth: 1,
            caller: (0, 0),
            lanes: Mask::NONE,
            callees: SmallVec::new(),
        });
        self.frames.len() as FrameId - 1
    }

    /// The frame for a call by these lanes, and whether it is new and needs its prologue.
    /// `None` if it would be too deep.
    pub(super) fn enter(
        &mut self,
        program: &Program,
        caller: (FrameId, BlockId),
        function: u32,
        lanes: Mask,
    ) -> Option<(FrameId, bool)> {
        let (parent, mut is_new) = (&self[caller.0], false);
        let depth = parent.depth + 1;
        let running = parent
            .callees
            .iter()
            .copied()
            .find(|&id| (self[id].caller, self[id].function) == (caller, function));
        let id = match running {
            Some(id) => id,
            None if depth > limits::CALL_DEPTH => return None,
            None => {
                let idle = self.idle.get_mut(function as usize).and_then(Vec::pop);
                is_new = idle.is_none();

                let id = idle.unwrap_or_else(|| self.add(program, function));
                self.frames[caller.0 as usize].callees.push(id);
                id
            }
        };
        let frame = &mut self.frames[id as usize];
        (frame.depth, frame.caller, frame.lanes) = (depth, caller, frame.lanes | lanes);
        Some((id, is_new))
    }

    /// Takes lanes out of a frame other than the kernel's, and gives the caller's.
    pub(super) fn leave(&mut self, id: FrameId, lanes: Mask) -> FrameId {
        let frame = &mut self.frames[id as usize];
        frame.lanes = frame.lanes.without(lanes);
        let (parent, function) = (frame.caller.0, frame.function as usize);
        if frame.lanes.is_empty() {
            self.frames[parent as usize].callees.retain(|callee| *callee != id);
            self.idle.resize_with(self.idle.len().max(function + 1), Vec::new);
            self.idle[function].push(id);
        }
        parent
    }

    /// Which of two places comes first. The inside of a call comes after the block that makes it, and before the next.
    pub(super) fn order(&self, first: (FrameId, BlockId), second: (FrameId, BlockId)) -> Ordering {
        let mut places = [(first.0, first.1, None), (second.0, second.1, None)];
        while places[0].0 != places[1].0 {
            let deeper = usize::from(self[places[0].0].depth < self[places[1].0].depth);
            let frame = &self[places[deeper].0];
            places[deeper] = (frame.caller.0, frame.caller.1, Some(frame.function));
        }
        places[0].cmp(&places[1])
    }

    /// The calls that led to a frame, innermost first.
    pub(super) fn callers(&self, id: FrameId) -> impl Iterator<Item = (FrameId, BlockId)> {
        let caller = |id: FrameId| (id != Self::KERNEL).then(|| self[id].caller);
        std::iter::successors(caller(id), move |&(id, _)| caller(id))
    }

    /// Whether a frame's function is among its own callers.
    pub(super) fn is_recursive(&self, id: FrameId) -> bool {
        self.callers(id).any(|(caller, _)| self[caller].function == self[id].function)
    }

    /// Whether a frame is recursive, or was called from one that is.
    pub(super) fn is_in_recursion(&self, id: FrameId) -> bool {
        let mut functions = FxHashSet::from_iter([self[id].function]);
        self.callers(id).any(|(caller, _)| !functions.insert(self[caller].function))
    }

    pub(super) fn registers(&self) -> impl Iterator<Item = &RegisterFile> {
        self.frames.iter().map(|frame| &frame.registers)
    }
}

impl Index<FrameId> for Frames {
    type Output = Frame;

    #[inline(always)]
    fn index(&self, id: FrameId) -> &Frame {
        &self.frames[id as usize]
    }
}
