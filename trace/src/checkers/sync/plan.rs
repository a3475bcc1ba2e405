//! What each instruction means to the sync checker.

use ptxemu_parser::ir::{Flag, FunctionId, Opcode, Operand, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

use super::rejoins::Rejoins;
use crate::checkers::meetings::{Meeting, for_each_site};
use crate::checkers::shuffle;
use crate::{KernelCode, Site};

#[derive(Clone, Default)]
pub(super) struct Plan {
    pub meeting: Option<Meeting>,
    /// Whether a warp's lanes must all come to this very instruction.
    pub is_aligned: bool,
    /// Whether it is a barrier with `.red`.
    pub reduces: bool,
    /// The mode of a shuffle whose result is used.
    pub shuffle: Option<Flag>,
    /// For a meeting or a call that may lead to one, the PCs that show a lane to have passed it by.
    pub rejoins: Vec<usize>,
    /// Whether it is among some instruction's `rejoins`.
    pub is_rejoin: bool,
}

/// By PC.
pub(super) fn plans(code: &KernelCode) -> Vec<Plan> {
    let mut plans = for_each_site(code, |site, mentions| {
        let (instruction, meeting) = (site.instruction, Meeting::of(site));
        let is_shuffle = instruction.opcode() == Some(Opcode::Shfl) && mentions.result_is_used(site);
        Plan {
            meeting,
            is_aligned: !matches!(meeting, Some(Meeting::Collective { .. }))
                && (instruction.opcode() == Some(Opcode::Bar) || instruction.has(Flag::Aligned)),
            reduces: matches!(meeting, Some(Meeting::Barrier { .. })) && instruction.has(Flag::Red),
            shuffle: is_shuffle.then(|| shuffle::mode(instruction)),
            ..Plan::default()
        }
    });
    let callees_meet = plans
        .iter()
        .skip(code.functions().first().map_or(0, |(_, pcs)| pcs.end))
        .any(|it| it.meeting.is_some());
    let awaited = if callees_meet { awaited_functions(code) } else { FxHashSet::default() };
    for (id, pcs) in code.functions() {
        let mut rejoins = None;
        for site in pcs.clone().filter_map(|pc| code.site(pc)) {
            if plans[site.pc].meeting.is_some() || callees_meet && calls_code(&site) {
                let rejoins = rejoins.get_or_insert_with(|| Rejoins::new(site.body, awaited.contains(id)));
                let mut found = rejoins.of(site.pc - pcs.start);
                // A mask may name lanes that exit, however much they work out on the way.
                if matches!(plans[site.pc].meeting, Some(Meeting::Collective { .. })) {
                    found = rejoins.first_effects(&found);
                }
                found.iter_mut().for_each(|index| *index += pcs.start);
                found.iter().for_each(|&pc| plans[pc].is_rejoin = true);
                plans[site.pc].rejoins = found;
            }
        }
    }
    plans
}

/// The functions after whose return a thread may have more to do than to exit.
fn awaited_functions(code: &KernelCode) -> FxHashSet<FunctionId> {
    let pcs: FxHashMap<_, _> = code.functions().iter().cloned().collect();
    let callees = || code.functions().iter().skip(1).map(|&(id, _)| id);
    let (mut awaited, mut pending) = (FxHashSet::default(), Vec::from_iter(pcs.keys().copied()));
    while let Some(id) = pending.pop() {
        let (Some(pcs), returns_to_work, mut rejoins) = (pcs.get(&id), awaited.contains(&id), None) else {
            continue;
        };
        for site in pcs.clone().filter_map(|pc| code.site(pc)).filter(calls_code) {
            let rejoins = rejoins.get_or_insert_with(|| Rejoins::new(site.body, returns_to_work));
            if rejoins.work_follows(site.pc - pcs.start) {
                let called = callee(&site).map_or_else(|| callees().collect(), |callee| vec![callee]);
                pending.extend(called.into_iter().filter(|&callee| awaited.insert(callee)));
            }
        }
    }
    awaited
}

/// `None` for a call through a pointer.
fn callee(site: &Site<'_>) -> Option<FunctionId> {
    site.instruction.operands.iter().find_map(|operand| match operand {
        Operand::Symbol(Symbol::Function(id), _) => Some(site.module.resolve_alias(*id)),
        _ => None,
    })
}

/// Whether it calls anything but a function of the driver, such as `vprintf`.
fn calls_code(site: &Site<'_>) -> bool {
    site.instruction.opcode() == Some(Opcode::Call)
        && callee(site).is_none_or(|callee| site.module[callee].body.is_some())
}
