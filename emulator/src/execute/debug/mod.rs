//! The hook for a debugger. It serves `ptxemu debug`, and is no part of the crate's interface.
//!
//! A launch that has an [`Attached`] among its generators runs on one thread, keeps every register in a slot of its own,
//! and passes a checkpoint before each instruction. Lanes take their turns as they would without it.

mod checkpoint;
mod stopped;
mod storage;

use std::any::Any;
use std::ops::ControlFlow;

pub(crate) use checkpoint::checkpoint;
use ptxemu_parser::ir::Operand;
use ptxemu_trace::checkers::Finding;
use ptxemu_trace::{GangEvent, LaunchInfo, Needs, Site, Subscription, TraceGenerator};
pub(super) use stopped::show;
pub use stopped::{Doing, Lanes, Stopped, Thread};
pub use storage::Unreachable;

use crate::Fault;

/// How far an instruction has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// Nothing of it has happened. Every instruction has this one.
    Before,
    /// Generators have had its event, and it may have read its operands.
    Announced,
    /// It has run.
    After,
}

/// Lanes have come to a checkpoint. A launch that is repeated passes the same ones in the same order.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Arrival<'a> {
    /// Their instruction.
    pub pc: usize,
    /// How far it has got.
    pub moment: Moment,
    /// What threads have printed since the last checkpoint.
    pub printed: &'a [u8],
    /// What the launch's checkers have found since then.
    pub findings: &'a [Finding],
}

/// Follows launches, and may stop them to look inside.
pub trait Debugger: Any + Send {
    /// A launch is about to run.
    fn begin_launch(&mut self, launch: &LaunchInfo);

    /// Lanes are about to execute an instruction that has an address.
    fn access(&mut self, gang: &GangEvent<'_>);

    /// Says whether the launch should [`stop`](Self::stop) here.
    fn arrive(&mut self, arrival: Arrival<'_>) -> bool;

    /// The launch stands still until this returns. It ends if the answer is `Break`, or if it stopped for a fault.
    fn stop(&mut self, stopped: Stopped<'_>, fault: Option<&Fault>) -> ControlFlow<()>;
}

/// A [`Debugger`] in the form of a generator, in which it is given to launches.
pub struct Attached {
    debugger: Box<dyn Debugger>,
    /// The bytes that this launch had printed at its last checkpoint.
    printed: u64,
    /// How many findings each generator had then.
    found: Vec<usize>,
}

impl Attached {
    /// Wraps a debugger.
    pub fn new(debugger: impl Debugger) -> Self {
        Self { debugger: Box::new(debugger), printed: 0, found: Vec::new() }
    }

    /// The debugger.
    ///
    /// # Panics
    /// If it is of another type.
    pub fn debugger<D: Debugger>(&mut self) -> &mut D {
        (&mut *self.debugger as &mut dyn Any).downcast_mut().expect("a debugger keeps its type")
    }

    pub(crate) fn is_among(generators: &[&mut dyn TraceGenerator]) -> bool {
        generators.iter().any(|generator| (&**generator as &dyn Any).is::<Self>())
    }

    /// The first of the generators that is one, and all the others.
    fn split_from<'a>(
        generators: &'a mut [&mut dyn TraceGenerator],
    ) -> Option<(&'a mut Self, impl Iterator<Item = &'a dyn TraceGenerator>)> {
        let at = generators.iter().position(|generator| (&**generator as &dyn Any).is::<Self>())?;
        let (before, [attached, after @ ..]) = generators.split_at_mut(at) else { return None };
        let others = before.iter().chain(&*after).map(|generator| &**generator);
        Some(((&mut **attached as &mut dyn Any).downcast_mut()?, others))
    }
}

impl TraceGenerator for Attached {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        self.printed = 0;
        self.found.clear();
        self.debugger.begin_launch(launch);
    }

    fn needs(&self) -> Needs {
        Needs::REGISTER_VALUES
    }

    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        let is_address =
            |it: &Operand| matches!(it, Operand::Address(..) | Operand::Element(..) | Operand::Indexed(_));
        Subscription::before_if(site.instruction.operands.iter().any(is_address))
    }

    fn gang_event(&mut self, gang: &GangEvent<'_>) {
        self.debugger.access(gang);
    }
}
