//! What a grid's threads have asked of the device runtime.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use ptxemu_trace::activity::Caller;
use ptxemu_trace::{Dim3, Lineage};
use rustc_hash::FxHashMap;

use super::copies::PendingCopy;
use super::tree::Step;
use super::{Copying, GridInfo, Grids, Kernel, Launch, PendingGrid};
use crate::{Error, Fault, FaultKind};

/// A running grid's place in its tree, and its children.
pub(crate) struct Family<'a> {
    pub(super) grids: &'a Grids,
    pub(super) kernel: &'a Kernel,
    pub lineage: Lineage,
    /// The kernel that the host launched.
    pub root: &'a Kernel,
    pub caller: &'a Caller,
    /// How many ancestors wait for it, apart from those that wait only for a tail launch.
    pub depth: u32,
    /// When the root began, if there is a time limit.
    pub started: Option<Instant>,
    /// What the tree's earlier grids printed and launched.
    pub(super) printed_bytes: u64,
    pub(super) descendants: u64,
    pub(super) state: Mutex<State>,
}

/// A kernel that uses the runtime has one worker, so all this changes in the same order in every run.
#[derive(Default)]
pub(crate) struct State {
    /// Parameter buffers that haven't been launched.
    pub buffers: FxHashMap<u64, Option<Configuration>>,
    /// By block and thread.
    pub last_errors: FxHashMap<(Dim3, Dim3), u32>,
    /// How many streams and events have been made.
    pub handles: u64,
    pub(super) children: Vec<Step>,
    pub(super) tails: Vec<Step>,
}

/// A child launch but for its arguments and its stream.
pub(crate) struct Configuration {
    pub kernel: Kernel,
    pub grid: Dim3,
    pub block: Dim3,
    pub shared_bytes: u32,
}

/// What a thread can put in a stream.
pub(crate) enum ChildWork {
    Launch(Kernel, Launch),
    Copy(Copying),
}

/// The thread that is named in a fault which comes while none is running.
#[derive(Clone, Copy, Debug)]
pub(super) struct Asker {
    pub block: Dim3,
    pub thread: Dim3,
}

impl Asker {
    pub(super) fn fault(self, kernel: &Kernel, kind: FaultKind, message: String) -> Error {
        let (Self { block, thread }, kernel) = (self, kernel.function().name.clone());
        let (stack, waiting) = (Vec::new(), Vec::new());
        Error::Fault(Box::new(Fault { kind, message, kernel, block, thread, stack, waiting }))
    }
}

impl Family<'_> {
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// How many the root has had so far.
    pub(crate) fn descendants(&self) -> u64 {
        let state = self.state();
        self.descendants + (state.children.len() + state.tails.len()) as u64
    }

    /// Gives the work a grid id, and a place after all that was adopted before.
    pub(crate) fn adopt(&self, work: ChildWork, is_tail: bool, (block, thread): (Dim3, Dim3)) {
        let parent = Some(self.lineage.id);
        let step = match work {
            ChildWork::Launch(kernel, launch) => {
                let depth = self.depth + u32::from(!is_tail);
                Step::Run(PendingGrid::new(self.grids, kernel, launch, parent, depth))
            }
            ChildWork::Copy(copying) => {
                let ticket = self.grids.admit(GridInfo::system(self.caller, parent));
                let asker = Asker { block, thread };
                Step::Copy(PendingCopy { copying, ticket, kernel: self.kernel.clone(), asker })
            }
        };
        let State { children, tails, .. } = &mut *self.state();
        if is_tail { tails } else { children }.push(step);
    }
}
