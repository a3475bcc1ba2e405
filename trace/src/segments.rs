//! Runs of instructions that a warp executes with the same lanes, so that one event can stand for them all.

use std::ops::Range;

use ptxemu_parser::ir::{LabelTarget, Opcode};

use crate::KernelCode;

/// The basic blocks of every function, cut again after each call and barrier, where lanes part and meet too.
/// They cover all PCs, in order.
pub(crate) fn segments(code: &KernelCode) -> Vec<Range<usize>> {
    let mut starts = vec![code.len()];
    for (id, pcs) in code.functions() {
        let Some(body) = &code.module()[*id].body else { continue };
        starts.push(pcs.start);
        starts.extend(body.labels.iter().filter_map(|label| match label.target {
            LabelTarget::Instruction(index) => Some(pcs.start + index),
            _ => None,
        }));
        for (pc, instruction) in pcs.clone().zip(&body.instructions) {
            if matches!(
                instruction.opcode(),
                Some(
                    Opcode::Bra
                        | Opcode::Brx
                        | Opcode::Ret
                        | Opcode::Exit
                        | Opcode::Call
                        | Opcode::Bar
                        | Opcode::Barrier
                )
            ) {
                starts.push(pc + 1);
            }
        }
    }
    starts.sort_unstable();
    starts.dedup();
    starts.windows(2).map(|pair| pair[0]..pair[1]).collect()
}
