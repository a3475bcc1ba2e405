//! The blocks of the device heap that nothing has freed.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::checkers::{CallStack, CallStacks, Finding, Findings, Involved};
use crate::heap::{self, HeapChange};
use crate::{Dim3, TraceEvent};

#[derive(Default)]
pub(super) struct Leaks {
    /// By address.
    live: BTreeMap<u64, Allocated>,
    /// Each chain of calls that led to `malloc`.
    callers: Vec<Involved>,
    /// For this launch.
    indices: FxHashMap<(usize, CallStack), usize>,
}

struct Allocated {
    size: u64,
    caller: usize,
    block: Dim3,
    thread: Dim3,
}

impl Leaks {
    pub(super) fn begin_launch(&mut self) {
        self.indices.clear();
    }

    /// Takes the event after a call of `malloc` or `free`.
    pub(super) fn called(&mut self, event: &TraceEvent<'_>, stacks: &CallStacks) {
        for (lane, change) in heap::changes(event) {
            let (address, size) = match change {
                HeapChange::Allocated { address, size } => (address, size),
                HeapChange::Freed { address } => {
                    self.live.remove(&address);
                    continue;
                }
            };
            let spot = stacks.spot(event, lane);
            let caller = *self.indices.entry((spot.pc, spot.stack)).or_insert_with(|| {
                self.callers.push(stacks.involved("allocation", spot));
                self.callers.len() - 1
            });
            let thread = event.block_dim.point(spot.thread.into());
            self.live.insert(address, Allocated { size, caller, block: spot.block, thread });
        }
    }

    pub(super) fn notes(&self) -> Vec<Finding> {
        let mut notes = Findings::default();
        for &Allocated { size, caller, block, thread } in self.live.values() {
            notes.add("leak", [caller; 2], 1, || {
                let involved = Involved { block, thread, ..self.callers[caller].clone() };
                let message = format!("{size} bytes from `malloc` were never freed");
                Finding { is_note: true, ..Finding::new("leak", message, [involved]) }
            });
        }
        notes.to_vec()
    }
}
