//! A kernel as the interpreter runs it: functions of straight-line blocks of operations on slots.

use ptxemu_parser::ir::Register;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::execute::{Handler, Operands};
use crate::lanes::{Class, LiveSet, Slot};

/// A block's index in its function. Blocks lie in weak topological order, so a lower one runs first.
pub(crate) type BlockId = u32;

/// The functions of a [`KernelCode`](ptxemu_trace::KernelCode), in its order.
pub(crate) struct Program {
    pub functions: Vec<Function>,
    /// The address of each function that can be called through a pointer, with its index; sorted.
    pub addresses: Vec<(u64, u32)>,
    /// Whether some instruction may spin on memory, or the host on what one stores.
    pub polls: bool,
    /// Whether several blocks may share a gang. Then one barrier serves them all, which only makes some wait longer.
    pub allows_packs: bool,
    /// Then one worker runs it, so that its children come in the same order every time.
    pub uses_device_runtime: bool,
}

pub(crate) struct Function {
    /// Works out the values that are the same in every block and call. It runs once for each register file.
    pub prologue: Box<[Op]>,
    pub blocks: Box<[Block]>,
    pub parameters: Box<[Slot]>,
    /// Those of `ret`, by which an indirect call is checked.
    pub results: Box<[Class]>,
    pub register_bytes: usize,
    /// The slots of each register's parts, lowest first, if a generator reads values.
    pub registers: FxHashMap<Register, SmallVec<[Slot; 1]>>,
    /// Where the frame starts and the stack ends, likewise.
    pub stack: [Slot; 2],
}

pub(crate) struct Op {
    pub handler: Box<dyn Handler>,
    pub operands: Operands,
    pub pc: u32,
}

pub(crate) struct Block {
    pub ops: Box<[Op]>,
    /// How many PTX instructions it stands for.
    pub instructions: u32,
    /// Where lanes go afterwards, unless the exit sends them elsewhere.
    pub next: BlockId,
    pub exit: Exit,
    pub exit_operands: Operands,
    /// The PCs of its first instruction and of its exit.
    pub first_pc: u32,
    pub exit_pc: u32,
    /// The slots that a path waiting here needs.
    pub live: LiveSet,
}

/// How a block ends. Lanes part, meet and wait only here.
pub(crate) enum Exit {
    Jump,
    /// To `taken` where the input predicate holds.
    Branch {
        taken: BlockId,
        split: Split,
    },
    /// To the target that the input picks.
    Switch {
        targets: Box<[BlockId]>,
        split: Split,
    },
    /// The inputs are the arguments and the outputs the results.
    Call {
        function: u32,
    },
    /// As `Call`, with the function's address as one more input, the last.
    CallPointer,
    /// The inputs are the results.
    Return,
    /// The threads end.
    Finish,
    /// The inputs are the barrier's number, its count of threads (0 for all) and, if there is an output, a vote.
    /// The output gets the number of votes for, plus the number against shifted left by 16.
    Barrier {
        blocks: bool,
    },
    /// The `Barrier` that nearly every kernel uses: a constant number, all threads, and no vote.
    WholeBlock,
    /// A barrier for four consecutive warps.
    Warpgroup,
    ClusterArrive,
    ClusterWait,
    /// Waits for the lanes that the last input names, then runs the handler on all of them at once. They may
    /// come from other instructions of the same `kind`.
    Collective {
        handler: Box<dyn Handler>,
        kind: Box<str>,
    },
}

/// What it means for lanes to part at a branch.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Split {
    /// Only a guard: the lanes meet again after the instruction, under any policy.
    Guard,
    /// A branch of the PTX, with its immediate post-dominator unless that is the function's end.
    Branch { join: Option<BlockId> },
}

impl Exit {
    /// Whether lanes go on to the block's `next`.
    pub(crate) fn goes_on(&self) -> bool {
        !matches!(self, Self::Switch { .. } | Self::Return | Self::Finish)
    }

    /// The blocks other than `next` that lanes may go to.
    pub(crate) fn targets(&self) -> &[BlockId] {
        match self {
            Self::Branch { taken, .. } => std::slice::from_ref(taken),
            Self::Switch { targets, .. } => targets,
            _ => &[],
        }
    }
}
