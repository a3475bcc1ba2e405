//! What each instruction means to the sync checker.

use ptxemu_parser::ir::{Flag, Opcode, Operand, Symbol};

use super::rejoins::Rejoins;
use crate::checkers::meetings::{Meeting, for_each_site};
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
            shuffle: [Flag::Up, Flag::Down, Flag::Bfly, Flag::Idx]
                .into_iter()
                .find(|&it| is_shuffle && instruction.has(it)),
            ..Plan::default()
        }
    });
    let callees_meet = plans
        .iter()
        .skip(code.functions().first().map_or(0, |(_, pcs)| pcs.end))
        .any(|it| it.meeting.is_some());
    for (id, pcs) in code.functions() {
        let (function, mut rejoins) = (&code.module()[*id], None);
        for site in pcs.clone().filter_map(|pc| code.site(pc)) {
            if plans[site.pc].meeting.is_some() || callees_meet && calls_code(&site) {
                let rejoins = rejoins.get_or_insert_with(|| Rejoins::new(site.body, function.is_kernel));
                let found: Vec<_> =
                    rejoins.of(site.pc - pcs.start).into_iter().map(|index| pcs.start + index).collect();
                found.iter().for_each(|&pc| plans[pc].is_rejoin = true);
                plans[site.pc].rejoins = found;
            }
        }
    }
    plans
}

/// Whether it calls anything but a function of the driver, such as `vprintf`.
fn calls_code(site: &Site<'_>) -> bool {
    let is_built_in = |operand: &Operand| matches!(operand, Operand::Symbol(Symbol::Function(id), _) if site.module[site.module.resolve_alias(*id)].body.is_none());
    site.instruction.opcode() == Some(Opcode::Call) && !site.instruction.operands.iter().any(is_built_in)
}
