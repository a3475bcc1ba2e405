//! The values of chosen operands, which cost far less than those of every register.

use crate::WARP_SIZE;

/// The operands of one instruction whose values a generator wants. Bit `n` stands for `instruction.operands[n]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WantedOperands {
    /// As the instruction found them. Both of its events have these.
    pub sources: u32,
    /// As it left them. Only the event after it has these, and not that of a branch, a return, or a call
    /// of a function with a body.
    pub results: u32,
    /// Whether the events should have [`TraceEvent::stack`](crate::TraceEvent::stack) too.
    pub stack: bool,
}

impl WantedOperands {
    /// No operand.
    pub const NONE: Self = Self { sources: 0, results: 0, stack: false };

    /// These sources, by their index, and no result. Only the first 32 operands can be asked for.
    pub fn sources(operands: impl IntoIterator<Item = usize>) -> Self {
        Self { sources: bits(operands), ..Self::NONE }
    }

    /// With these results too.
    #[must_use]
    pub fn with_results(self, operands: impl IntoIterator<Item = usize>) -> Self {
        Self { results: self.results | bits(operands), ..self }
    }
}

impl std::ops::BitOr for WantedOperands {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            sources: self.sources | other.sources,
            results: self.results | other.results,
            stack: self.stack | other.stack,
        }
    }
}

fn bits(operands: impl IntoIterator<Item = usize>) -> u32 {
    operands.into_iter().filter(|&nth| nth < 32).fold(0, |bits, nth| bits | 1 << nth)
}

/// Up to 64 bits of an operand.
///
/// A scalar has one part. A vector, a list and `d|p` have one for each element, and a 128-bit register has two, the
/// low half first. So has a call's parameter for each 32 bits, unless it has 64 in all.
/// An address, a label and `_` have no value, though `_` counts as an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperandPart {
    /// The index in `instruction.operands`.
    pub operand: usize,
    /// Which of the operand's parts.
    pub part: usize,
    /// Whether it is one of [`WantedOperands::results`].
    pub result: bool,
}

impl OperandPart {
    /// Where the running function's local variables start. It comes with [`WantedOperands::stack`].
    #[doc(hidden)]
    pub const FRAME_BASE: Self = Self { operand: usize::MAX, part: 0, result: false };
    /// Where the thread's stack ends, likewise.
    #[doc(hidden)]
    pub const STACK_TOP: Self = Self { part: 1, ..Self::FRAME_BASE };
}

/// Reads the operands that [`TraceGenerator::operands`](crate::TraceGenerator::operands) asked for.
///
/// A register gives its own bits, a predicate 0 or 1, and a constant those of the instruction's last type if that is a
/// float, or else all 64. Lanes that aren't present mean nothing.
pub trait OperandValues {
    /// The part's bits in each lane of the event's warp, or `None` if the event doesn't have it.
    fn lanes(&self, part: OperandPart) -> Option<[u64; WARP_SIZE]>;

    /// Its bits, if the executor knows them to be the same in every lane. A shortcut only.
    fn uniform(&self, _part: OperandPart) -> Option<u64> {
        None
    }
}
