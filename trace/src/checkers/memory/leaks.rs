//! The blocks of the device heap that nothing has freed.

use std::collections::BTreeMap;

use ptxemu_parser::ir::{Opcode, Operand, Symbol};
use rustc_hash::FxHashMap;

use crate::checkers::flow::lanes;
use crate::checkers::{CallStack, CallStacks, Finding, Findings, Involved};
use crate::{Dim3, Site, TraceEvent, WARP_SIZE};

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

/// The name of the driver's function that an instruction calls, if it is `malloc` or `free`.
pub(in crate::checkers) fn service<'a>(site: &Site<'a>) -> Option<&'a str> {
    let operands =
        site.instruction.operands.iter().filter(|_| site.instruction.opcode() == Some(Opcode::Call));
    let mut callees = operands.filter_map(|operand| match operand {
        Operand::Symbol(Symbol::Function(id), _) => Some(&site.module[*id]),
        _ => None,
    });
    callees
        .next()
        .filter(|callee| callee.body.is_none())
        .map(|callee| &*callee.name)
        .filter(|name| ["malloc", "free"].contains(name))
}

impl Leaks {
    pub(super) fn begin_launch(&mut self) {
        self.indices.clear();
    }

    /// Takes the event after a call of `malloc` or `free`.
    pub(super) fn called(&mut self, event: &TraceEvent<'_>, stacks: &CallStacks) {
        let arguments: [u64; WARP_SIZE] =
            event.source(event.instruction.operands.len() - 1, 0).unwrap_or_default();
        if service(&event.site()) == Some("free") {
            return lanes(event.active.data).for_each(|lane| _ = self.live.remove(&arguments[lane]));
        }
        let addresses = event.result(0, 0).unwrap_or_default();
        for lane in lanes(event.active.data).filter(|&lane| addresses[lane] != 0) {
            let spot = stacks.spot(event, lane);
            let caller = *self.indices.entry((spot.pc, spot.stack)).or_insert_with(|| {
                self.callers.push(stacks.involved("allocation", spot));
                self.callers.len() - 1
            });
            let thread = event.block_dim.point(spot.thread.into());
            self.live.insert(
                addresses[lane],
                Allocated { size: arguments[lane], caller, block: spot.block, thread },
            );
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
