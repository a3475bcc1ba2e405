//! What an operation is given, and how it stops.

use ptxemu_trace::{Dim3, TraceGenerator};

use super::Grid;
use super::groups::Groups;
use crate::FaultKind;
use crate::lanes::{Lanes, Mask};
use crate::memory::{Memory, Scratch};
use crate::program::{BlockId, Function};

/// All that an operation can see and change.
pub(crate) struct Context<'a> {
    pub lanes: Lanes<'a>,
    pub memory: Memory<'a>,
    pub scratch: &'a mut Scratch,
    pub grid: &'a Grid<'a>,
    pub block_id: Dim3,
    /// The gang's threads that haven't exited.
    pub alive: Mask,
    /// What the gang has run since its block began.
    pub warp_instructions: u64,
    /// Nanoseconds that the gang has asked to sleep.
    pub slept: u64,
    pub printed: &'a mut Vec<u8>,
    /// A bit for each warp that has polled since it last went round a loop.
    pub(super) polled: u32,
    pub(super) function: &'a Function,
    pub(super) depth: u32,
    /// A probe takes them out while it shows them the context.
    pub(super) generators: Option<&'a mut dyn Generators>,
    pub(super) groups: &'a mut Groups,
}

/// A worker's generators, without the lifetime for which it has them.
pub(super) trait Generators {
    fn nth(&mut self, nth: usize) -> &mut dyn TraceGenerator;

    fn with_all(&mut self, visit: &mut dyn FnMut(&mut [&mut dyn TraceGenerator]));
}

impl Generators for Vec<&mut dyn TraceGenerator> {
    fn nth(&mut self, nth: usize) -> &mut dyn TraceGenerator {
        self[nth]
    }

    fn with_all(&mut self, visit: &mut dyn FnMut(&mut [&mut dyn TraceGenerator])) {
        visit(self);
    }
}

impl Context<'_> {
    /// Says that the warps whose bits are set may be waiting for another thread, which should get a turn if they
    /// go on looping.
    #[inline(always)]
    pub(crate) fn poll(&mut self, warps: u32) {
        self.polled |= warps;
    }
}

/// PTX instructions as written, each counted for every lane that reaches it, whatever its guard.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counts {
    pub warp_instructions: u64,
    pub thread_instructions: u64,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.warp_instructions += other.warp_instructions;
        self.thread_instructions += other.thread_instructions;
    }
}

/// A fault as an operation knows it. The runner adds where it happened.
#[derive(Debug)]
pub(crate) struct Stop(pub(super) Box<Cause>);

#[derive(Debug)]
pub(super) struct Cause {
    pub kind: FaultKind,
    pub lane: usize,
    pub message: String,
    /// If it is only a debugger's pause, the block at which the lanes go on.
    pub goes_on_at: Option<BlockId>,
}

impl Stop {
    /// `lane` is the thread's number in its gang.
    #[cold]
    pub(crate) fn new(kind: FaultKind, lane: usize, message: impl Into<String>) -> Self {
        Self(Box::new(Cause { kind, lane, message: message.into(), goes_on_at: None }))
    }

    pub(super) fn pause(lane: usize, next: BlockId) -> Self {
        let (kind, message) = (FaultKind::Interrupted, String::new());
        Self(Box::new(Cause { kind, lane, message, goes_on_at: Some(next) }))
    }
}
