//! Calls of the driver's `malloc` and `free`.

use std::ops::Range;

use ptxemu_parser::ir::{Opcode, Operand, Symbol};
use rustc_hash::FxHashMap;

use crate::lanes::each_lane;
use crate::{Site, TraceEvent, WantedOperands};

/// What a lane's call did.
pub(crate) enum HeapChange {
    Allocated { address: u64, size: u64 },
    Freed { address: u64 },
}

/// The size of each live block, which a call of `free` doesn't give.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sizes(FxHashMap<u64, u64>);

impl Sizes {
    /// Takes the event after a call, and gives the blocks that it freed. Their addresses are never used again.
    pub(crate) fn follow(&mut self, event: &TraceEvent<'_>) -> impl Iterator<Item = Range<u64>> {
        changes(event).filter_map(|(_, change)| match change {
            HeapChange::Allocated { address, size } => {
                self.0.insert(address, size);
                None
            }
            HeapChange::Freed { address } => Some(address..address + self.0.remove(&address)?),
        })
    }
}

/// The name of the function that an instruction calls, if the module doesn't define it.
fn supplied<'a>(site: &Site<'a>) -> Option<&'a str> {
    let operands =
        site.instruction.operands.iter().filter(|_| site.instruction.opcode() == Some(Opcode::Call));
    let mut callees = operands.filter_map(|operand| match operand {
        Operand::Symbol(Symbol::Function(id), _) => Some(&site.module[*id]),
        _ => None,
    });
    callees.next().filter(|callee| callee.body.is_none()).map(|callee| callee.name.as_str())
}

/// Its name without a prefix, if that is one of the device runtime's.
pub(crate) fn runtime_function<'a>(site: &Site<'a>) -> Option<&'a str> {
    supplied(site).and_then(|name| name.strip_prefix("__cudaCDP2").or(name.strip_prefix("cuda")))
}

/// Which of the two an instruction calls. The runtime's `cudaMalloc` puts the address in memory, where no event
/// shows it.
fn service<'a>(site: &Site<'a>) -> Option<&'a str> {
    match runtime_function(site) {
        Some("Free") => Some("free"),
        _ => supplied(site).filter(|name| matches!(*name, "malloc" | "free")),
    }
}

pub(crate) fn uses_heap(site: &Site<'_>) -> bool {
    service(site).is_some()
}

pub(crate) fn may_allocate(site: &Site<'_>) -> bool {
    uses_heap(site) || runtime_function(site) == Some("Malloc")
}

/// What [`changes`] needs in the event after an instruction.
pub(crate) fn operands(site: &Site<'_>) -> WantedOperands {
    match uses_heap(site) {
        true => WantedOperands::sources([site.instruction.operands.len() - 1]).with_results([0]),
        false => WantedOperands::NONE,
    }
}

/// Each lane's, from the event after a call. A `malloc` that failed has none.
pub(crate) fn changes(event: &TraceEvent<'_>) -> impl Iterator<Item = (usize, HeapChange)> {
    let arguments = event.source(event.instruction.operands.len() - 1, 0).unwrap_or_default();
    let (service, results) = (service(&event.site()), event.result(0, 0).unwrap_or_default());
    each_lane(event.active.data).filter_map(move |lane| match (service?, results[lane]) {
        ("free", _) => Some((lane, HeapChange::Freed { address: arguments[lane] })),
        (_, 0) => None,
        (_, address) => Some((lane, HeapChange::Allocated { address, size: arguments[lane] })),
    })
}
