//! A function's control-flow graph. Nothing here recurses, and all of it takes nearly linear time.

mod dot;
mod order;
mod post_dominators;

use std::ops::Range;

use smallvec::SmallVec;

use crate::ir::{Body, Instruction, LabelId, LabelTarget, Opcode, Operand};

/// Instructions that run one after another: only the first is branched to, and only the last may branch.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BasicBlock {
    /// Indices into [`Body::instructions`].
    pub instructions: Range<usize>,
    /// The blocks that may run next, each once, in the order of the text.
    pub successors: SmallVec<[usize; 2]>,
    /// Whether control may leave the function from here: by `ret`, `exit` or `trap`, or by falling or jumping
    /// to the end of the body.
    pub exits: bool,
}

/// The basic blocks of a function, and the edges between them.
///
/// A block ends at `bra`, `brx`, `ret`, `exit` or `trap`, guarded or not, and before a label that some branch
/// targets. A call doesn't end one. If the body is empty, or a branch targets its very end, the last block is
/// empty, and is a successor of every block that reaches the end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cfg {
    blocks: Vec<BasicBlock>,
}

impl Cfg {
    /// The graph of a body, which always has a block.
    pub fn new(body: &Body) -> Self {
        let end = body.instructions.len();
        let mut starts = vec![0];
        for (index, instruction) in body.instructions.iter().enumerate() {
            if branches(instruction) || leaves(instruction) {
                starts.extend(branch_targets(body, instruction));
                starts.extend(Some(index + 1).filter(|&next| next < end));
            }
        }
        starts.sort_unstable();
        starts.dedup();
        let ends = starts.iter().copied().skip(1).chain([end]);
        let blocks = starts.iter().zip(ends).map(|(&start, end)| basic_block(body, start..end, &starts));
        Self { blocks: blocks.collect() }
    }

    /// Every block, reachable or not, in the order of the text. Block 0 is the entry.
    pub fn blocks(&self) -> &[BasicBlock] {
        &self.blocks
    }

    /// The block that holds an instruction. The count of instructions gives the last block.
    pub fn block_of(&self, instruction: usize) -> usize {
        self.blocks.partition_point(|block| block.instructions.start <= instruction) - 1
    }

    /// The reachable blocks, with each loop contiguous and its header first, and every edge pointing forwards
    /// unless it goes to the header of a loop that it is in.
    ///
    /// Where that leaves a choice, the block that is earliest in the text comes first. A loop with several
    /// entries is headed by the one that a depth-first search meets first.
    pub fn weak_topological_order(&self) -> Vec<usize> {
        order::weak_topological_order(&self.blocks)
    }

    /// For each block, the nearest other block that every path from it to the exit passes through.
    ///
    /// `None` stands for the exit itself, and is also the answer for a block that can't reach the exit.
    pub fn immediate_post_dominators(&self) -> Vec<Option<usize>> {
        post_dominators::immediate_post_dominators(&self.blocks)
    }
}

fn basic_block(body: &Body, instructions: Range<usize>, starts: &[usize]) -> BasicBlock {
    let Some(last) = body.instructions[instructions.clone()].last() else {
        return BasicBlock { instructions, successors: SmallVec::new(), exits: true };
    };
    let falls_through = last.guard.is_some() || !(branches(last) || leaves(last));
    let mut next: SmallVec<[usize; 2]> = branch_targets(body, last).collect();
    next.extend(falls_through.then_some(instructions.end));
    next.sort_unstable();
    next.dedup();
    BasicBlock {
        instructions,
        successors: next.iter().filter_map(|start| starts.binary_search(start).ok()).collect(),
        exits: leaves(last) || next.last() == Some(&body.instructions.len()),
    }
}

fn branches(instruction: &Instruction) -> bool {
    matches!(instruction.opcode(), Some(Opcode::Bra | Opcode::Brx))
}

fn leaves(instruction: &Instruction) -> bool {
    matches!(instruction.opcode(), Some(Opcode::Ret | Opcode::Exit | Opcode::Trap))
}

/// The indices of the instructions that one may jump to.
fn branch_targets<'a>(body: &'a Body, instruction: &'a Instruction) -> impl Iterator<Item = usize> {
    let target = |label: &LabelId| &body.labels[label.0 as usize].target;
    let operands = if branches(instruction) { instruction.operands.as_slice() } else { &[] };
    let labels = operands.iter().flat_map(move |operand| match operand {
        Operand::Label(label) => match target(label) {
            LabelTarget::BranchTargets(list) => list.as_slice(),
            _ => std::slice::from_ref(label),
        },
        _ => &[],
    });
    labels.filter_map(move |label| match target(label) {
        LabelTarget::Instruction(index) => Some(*index),
        _ => None,
    })
}
