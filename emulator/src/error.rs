//! What can go wrong, as data. The fronts decide how to show it.

use std::fmt;

use ptxemu_parser::ir::Span;
pub use ptxemu_trace::CodePlace;
use ptxemu_trace::Dim3;

/// Why a module couldn't be loaded, or a launch didn't finish.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request can't be met: a bad launch shape, a wrong argument, a limit.
    #[error("{0}")]
    Invalid(String),
    /// A declaration in the module can't be used.
    #[error("line {}: {message}", span.line)]
    #[non_exhaustive]
    Module {
        /// Where it stands.
        span: Span,
        /// What is wrong with it.
        message: String,
    },
    /// A thread stopped the launch.
    #[error("{0}")]
    Fault(Box<Fault>),
}

/// Returns [`Error::Invalid`] with that message, unless the condition holds.
macro_rules! require {
    ($holds:expr, $($why:tt)*) => {
        if !$holds {
            return Err($crate::Error::Invalid(format!($($why)*)));
        }
    };
}

pub(crate) use require;

/// The sort of a [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FaultKind {
    /// An access outside any memory that the thread may use that way.
    OutOfBounds,
    /// An address that isn't a multiple of the access's size.
    Misaligned,
    /// An access to memory that was freed.
    UseAfterFree,
    /// A `free` of something that `malloc` didn't return, or that was freed before.
    InvalidFree,
    /// Misused barriers or warp collectives, or threads that wait at them for ever.
    Barrier,
    /// Threads that spin on memory which nothing will change.
    Deadlock,
    /// A failed device `assert`.
    Assert,
    /// `trap` or `brkpt`.
    Trap,
    /// Calls or local memory past the limit.
    StackOverflow,
    /// A call or branch to nowhere, or operands that the hardware rejects.
    IllegalInstruction,
    /// The launch ran past its time limit.
    Timeout,
    /// The launch was stopped through [`Progress::interrupt`](crate::Progress::interrupt).
    Interrupted,
    /// A thread reached an instruction that ptxemu can't run. The kernel itself may be correct.
    Unsupported,
}

impl FaultKind {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::OutOfBounds => "out-of-bounds",
            Self::Misaligned => "misaligned",
            Self::UseAfterFree => "use-after-free",
            Self::InvalidFree => "invalid-free",
            Self::Barrier => "barrier",
            Self::Deadlock => "deadlock",
            Self::Assert => "assert",
            Self::Trap => "trap",
            Self::StackOverflow => "stack-overflow",
            Self::IllegalInstruction => "illegal-instruction",
            Self::Timeout => "timeout",
            Self::Interrupted => "interrupted",
            Self::Unsupported => "unsupported",
        }
    }
}

/// What stopped a launch, and where.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fault {
    /// Its sort.
    pub kind: FaultKind,
    /// What happened, in a sentence.
    pub message: String,
    /// The kernel's name.
    pub kernel: String,
    /// The block of the thread at fault.
    pub block: Dim3,
    /// That thread's place in its block.
    pub thread: Dim3,
    /// Its instruction, then the calls that led there, innermost first. It is empty if no thread was running, as
    /// between two child launches.
    pub stack: Vec<CodePlace>,
    /// After a deadlock, timeout or interruption: where the threads are.
    pub waiting: Vec<Waiting>,
}

/// Threads of one block that stand at one instruction.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Waiting {
    /// Their block.
    pub block: Dim3,
    /// Which they are, as `threads 0-15, 32-63`.
    pub threads: String,
    /// What they do, as `waiting at barrier 0 for 32 more threads`.
    pub state: String,
    /// The instruction.
    pub place: CodePlace,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind.name(), self.message)?;
        write!(f, "\n  in kernel {}, block {}, thread {}", self.kernel, self.block, self.thread)?;
        for (depth, place) in self.stack.iter().enumerate() {
            write!(f, "\n  {} {place}", if depth == 0 { "at" } else { "called by" })?;
        }
        self.waiting.iter().try_for_each(|Waiting { block, threads, state, place }| {
            write!(f, "\n  block {block}: {threads}, {state}: {place}")
        })
    }
}
