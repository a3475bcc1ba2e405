//! The data that an instruction reads and writes, however its event lists it.

use ptxemu_parser::ir::{Instruction, Opcode};

use crate::{Role, TraceEvent, Transfer};

/// Whether its events may have addresses or transfers.
pub(crate) fn may_touch(instruction: &Instruction) -> bool {
    use Opcode::*;
    matches!(
        instruction.opcode(),
        Some(
            Ld | Ldu
                | St
                | Atom
                | Red
                | Multimem
                | Cp
                | Tensormap
                | Mbarrier
                | Ldmatrix
                | Stmatrix
                | Wmma
                | Wgmma
                | Tex
                | Tld4
                | Suld
                | Sust
                | Sured
        )
    )
}

/// Visits each run of data, in the order of the lanes. Tensor maps and the mbarriers that copies signal aren't data.
#[inline]
pub(crate) fn for_each_touch(event: &TraceEvent<'_>, mut visit: impl FnMut(Transfer)) {
    if !event.transfers.is_empty() {
        event.transfers.iter().copied().filter(|it| it.role == Role::Data && it.size > 0).for_each(visit);
    } else if let Some(access) = event.memory_access {
        for (lane, space, address) in event.accesses() {
            visit(Transfer::new(lane as u32, space, access, address, event.memory_size));
        }
    }
}

/// The address of its last byte. An access that is about to fault may lie at the very top.
pub(crate) fn last_byte(touch: &Transfer) -> u64 {
    touch.address.saturating_add(u64::from(touch.size).saturating_sub(1))
}
