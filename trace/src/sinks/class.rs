//! The kinds of instruction that a trace can be limited to.

use std::fmt;

use ptxemu_parser::ir::{Instruction, Opcode, Type};

/// The kind of work that an instruction does. Each instruction has exactly one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Class {
    /// Loads, stores, atomics, copies and cache hints.
    Memory,
    /// Branches, calls, returns and exits.
    Control,
    /// Barriers, mbarriers and fences.
    Sync,
    /// Shuffles, votes and the other exchanges between a warp's lanes.
    Warp,
    /// Matrix products, and moves of their fragments between registers.
    Matrix,
    /// Arithmetic and comparisons on floating-point types.
    Float,
    /// Arithmetic, comparisons and logic on the other types.
    Integer,
    /// Moves, selections and conversions.
    Move,
    /// The rest.
    Other,
}

impl Class {
    /// Every class.
    pub const ALL: &[Self] = {
        use Class::*;
        &[Memory, Control, Sync, Warp, Matrix, Float, Integer, Move, Other]
    };

    /// The class of that instruction.
    pub fn of(instruction: &Instruction) -> Self {
        use Opcode::*;
        let Some(opcode) = instruction.opcode() else { return Self::Other };
        match opcode {
            Ld | Ldu | St | Atom | Red | Multimem | Cp | Ldmatrix | Stmatrix | Tensormap | Prefetch
            | Prefetchu | Applypriority | Discard | Tex | Tld4 | Suld | Sust | Sured => Self::Memory,
            Wmma if instruction.operands.iter().any(super::registers::is_address) => Self::Memory,
            Bra | Brx | Call | Ret | Exit | Trap | Brkpt => Self::Control,
            Bar | Barrier | Membar | Fence | Mbarrier | Griddepcontrol | Nanosleep => Self::Sync,
            Shfl | Vote | Match | Activemask | Redux | Elect => Self::Warp,
            Wmma | Mma | Wgmma | Movmatrix | Tcgen05 => Self::Matrix,
            Mov | Selp | Slct | Prmt | Cvt | Cvta | Mapa => Self::Move,
            Createpolicy | Isspacep | Getctarank | Txq | Suq | Istypep | Clusterlaunchcontrol | Stacksave
            | Stackrestore | Alloca | Pmevent | Setmaxnreg => Self::Other,
            // `set` names the type of its result first.
            _ if instruction.types().last().is_some_and(Type::is_float) => Self::Float,
            _ => Self::Integer,
        }
    }

    /// Its name in traces and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::Control => "control",
            Self::Sync => "sync",
            Self::Warp => "warp",
            Self::Matrix => "matrix",
            Self::Float => "float",
            Self::Integer => "integer",
            Self::Move => "move",
            Self::Other => "other",
        }
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
