//! The trait through which launches are watched.

use std::any::Any;

use crate::activity::Record;
use crate::checkers::Finding;
use crate::{Dim3, GangEvent, LaunchInfo, Site, TraceEvent, WantedOperands};

/// Which events a generator wants from an instruction. Instructions that nobody wants run at full speed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Subscription {
    /// Call [`TraceGenerator::event`].
    pub before: bool,
    /// Call [`TraceGenerator::post_event`].
    pub after: bool,
}

impl Subscription {
    /// No event.
    pub const NONE: Self = Self { before: false, after: false };
    /// The event before the instruction.
    pub const BEFORE: Self = Self { before: true, after: false };
    /// The event after it.
    pub const AFTER: Self = Self { before: false, after: true };
    /// Both events.
    pub const BOTH: Self = Self { before: true, after: true };

    /// The event before the instruction, if `wanted`.
    pub fn before_if(wanted: bool) -> Self {
        Self { before: wanted, after: false }
    }
}

/// What a generator needs that slows the launch down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Needs {
    /// Events carry [`TraceEvent::registers`].
    pub register_values: bool,
}

impl Needs {
    /// Register values, and nothing else.
    pub const REGISTER_VALUES: Self = Self { register_values: true };
}

/// Watches launches. Every method has a default, so a generator writes only those that it needs.
///
/// Each warp's events come in the order in which it ran; those of different warps are interleaved, and so
/// are those of blocks that run together: a cluster, or blocks that wait for one another.
#[allow(unused_variables)]
pub trait TraceGenerator: Any + Send {
    /// A launch is about to run. This comes before every other call for that launch.
    fn begin_launch(&mut self, launch: &LaunchInfo) {}

    /// What the generator needs for this launch.
    fn needs(&self) -> Needs {
        Needs::default()
    }

    /// Which events it wants from an instruction. Asked once a launch for each.
    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        Subscription::BOTH
    }

    /// Which of an instruction's operands it wants the values of, in the events that it subscribed to. Asked once a
    /// launch for each. Unlike [`Needs::register_values`], this leaves the other instructions at full speed.
    fn operands(&self, site: &Site<'_>) -> WantedOperands {
        WantedOperands::NONE
    }

    /// A block is about to run.
    fn begin_block(&mut self, block_id: Dim3) {}

    /// A warp is about to execute an instruction.
    fn event(&mut self, event: &TraceEvent<'_>) {}

    /// Several warps are about to execute an instruction together. By default each goes to
    /// [`event`](Self::event); a generator that can deal with them at once saves the making of their events.
    fn gang_event(&mut self, gang: &GangEvent<'_>) {
        gang.each_warp(|event| self.event(event));
    }

    /// A warp has executed an instruction. After a branch, call or return this comes at once. After an
    /// instruction that waits, it comes when lanes go on, with all those that go on together.
    fn post_event(&mut self, event: &TraceEvent<'_>) {}

    /// Every thread of a block has exited.
    fn end_block(&mut self, block_id: Dim3) {}

    /// The launch is over, whether it finished or failed.
    fn end_launch(&mut self) {}

    /// The program did something: a launch, a copy or a memset ended, or it made a marker or gave a name. Records come
    /// between launches, from whoever drives the device, and never to a fork. The ranges that hold a launch are in its
    /// [`caller`](LaunchInfo::caller).
    fn record(&mut self, record: &Record) {}

    /// The bugs that it has found so far, in the order in which it found them. A debugger stops at each new one.
    fn found(&self) -> &[Finding] {
        &[]
    }

    /// An empty generator that will watch some of this launch's blocks on another thread. It gets the block
    /// and instruction calls only, and comes back through [`merge`](Self::merge) before the launch ends.
    ///
    /// With `None`, the launch runs on one thread, and this generator sees its blocks in order.
    fn fork(&self) -> Option<Box<dyn TraceGenerator>> {
        None
    }

    /// Takes in what a [`fork`](Self::fork) saw. [`forked`] gives it its type back.
    fn merge(&mut self, fork: Box<dyn Any>) {}
}

/// What [`TraceGenerator::merge`] is given, as the type that was forked.
///
/// # Panics
/// If [`TraceGenerator::fork`] returned another type than `G`.
pub fn forked<G: TraceGenerator>(fork: Box<dyn Any>) -> G {
    *fork.downcast().expect("a fork has the type of the generator that merges it")
}
