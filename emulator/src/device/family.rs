//! What a grid's threads have asked of the device runtime.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use ptxemu_trace::activity::Caller;
use ptxemu_trace::{Dim3, Lineage};
use rustc_hash::FxHashMap;

use super::copies::PendingCopy;
use super::tree::Step;
use super::{Copying, GridInfo, Grids, Kernel, Launch, PendingGrid};
use crate::{Error, Fault, FaultKind, Options, limits};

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
    /// What the tree's earlier grids printed.
    pub(super) printed_bytes: u64,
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
    pub(super) tally: Tally,
    pub(super) children: Vec<Step>,
    pub(super) tails: Vec<Step>,
}

/// How near a tree is to its limits.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    descendants: u64,
    /// Of the children that haven't begun.
    argument_bytes: u64,
}

impl Tally {
    /// About what the host needs to keep even the smallest.
    const LEAST_ARGUMENT_BYTES: u64 = 64;

    fn bytes_of(launch: &Launch) -> u64 {
        launch.arguments.iter().map(|argument| Self::LEAST_ARGUMENT_BYTES.max(argument.len() as u64)).sum()
    }

    pub(super) fn begin_child(&mut self, launch: &Launch) {
        self.argument_bytes -= Self::bytes_of(launch);
    }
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

    /// The limit that one more child would break, if any.
    pub(crate) fn limit_reached(&self, options: &Options) -> Option<String> {
        let Tally { descendants, argument_bytes } = self.state().tally;
        if descendants >= options.child_grids {
            Some(format!("the launch has more than the limit of {} descendants", options.child_grids))
        } else if argument_bytes >= limits::WAITING_ARGUMENT_BYTES {
            let most = limits::WAITING_ARGUMENT_BYTES >> 20;
            Some(format!("the arguments of children that wait to run are over the limit of {most} MiB"))
        } else {
            None
        }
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
        let State { tally, children, tails, .. } = &mut *self.state();
        tally.descendants += 1;
        if let Step::Run(grid) = &step {
            tally.argument_bytes += Tally::bytes_of(grid.launch());
        }
        if is_tail { tails } else { children }.push(step);
    }
}
