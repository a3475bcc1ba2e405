//! The debugger: one engine, which follows launches and decides where they stop, and two fronts that take a person's
//! commands, the [`prompt`] and the editors' protocol, [`dap`].

pub(crate) mod dap;
mod engine;
mod expression;
mod program;
pub(crate) mod prompt;
mod target;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub(crate) use engine::{Request, Session};
use target::Target;

use crate::{Error, Result};

/// What a front can have the engine do.
#[derive(Clone, Debug)]
pub(crate) enum Order {
    /// Find out what to debug, from the arguments of `ptxemu debug`.
    Load(Vec<String>),
    /// Start from the beginning.
    Run {
        stops_at_entry: bool,
    },
    /// Move that many times.
    Forward(Motion, u32),
    Backward(Motion, u32),
    /// Let a program run to its end unwatched.
    Detach,
    /// Give the run up.
    Kill,
    Quit,
}

/// How far to move. All but the first follow the thread in focus.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Motion {
    Continue,
    Instruction,
    InstructionOverCalls,
    Line,
    LineOverCalls,
    OutOfFrame,
}

/// Why a front is asked for an order.
#[derive(Clone, Debug)]
pub(crate) enum Reason {
    /// The answer to [`Order::Load`].
    Loaded(Result<()>),
    Entry,
    Step,
    /// The thread that a step followed has exited.
    ThreadExited,
    /// Going backwards found nowhere else to stop.
    Beginning,
    Interrupted,
    Breakpoint(u32),
    /// With its number, and what it saw.
    Watchpoint(u32, String),
    /// A fault, a checker's finding, or a condition that can't be worked out.
    Problem(Error),
    Ended(Ending),
}

/// What came of a run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ending {
    pub(crate) summary: String,
    pub(crate) errors: Vec<Error>,
    /// What `ptxemu run` would exit with.
    pub(crate) status: u8,
}

/// How other threads, and signal handlers, reach an engine that is running.
#[derive(Clone, Default)]
pub(crate) struct Signals {
    /// Stop at the next instruction.
    pub(crate) interrupt: Arc<AtomicBool>,
    /// Call [`Front::attend`] there.
    pub(crate) attention: Arc<AtomicBool>,
}

/// The side that faces a person.
pub(crate) trait Front: Send + 'static {
    fn signals(&self) -> Signals;

    /// Shows what a kernel printed.
    fn printed(&mut self, text: &[u8]);

    /// Shows a line of the engine's own.
    fn note(&mut self, line: &str);

    /// Shows why nothing is running, and takes commands until one is an order that the target
    /// [allows](Target::allows).
    fn ask(&mut self, target: &mut Target<'_>, reasons: &[Reason]) -> Order;

    /// Takes the commands that came while the launch ran. Without an order it runs on.
    fn attend(&mut self, _: &mut Target<'_>) -> Option<Order> {
        None
    }
}
