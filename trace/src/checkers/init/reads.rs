//! The loads that undefined values came from, and the findings about where they went.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::memories::Place;
use super::registers::Origin;
use crate::address::{HEAP, offset_in_block};
use crate::checkers::{CallStacks, Finding, Findings, Spot};
use crate::{LaunchInfo, Space, TraceEvent};

/// What an undefined value must not do.
#[derive(Clone, Copy)]
pub(super) enum Misuse {
    Branch,
    Address,
    Output,
}

/// A load by any thread of a block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Read {
    spot: Spot,
    memory: &'static str,
    /// The space and the start of the buffer or variable.
    allocation: Option<(Space, u64)>,
}

pub(super) struct Reads {
    pub stacks: CallStacks,
    pub findings: Findings,
    launch: Arc<LaunchInfo>,
    list: Vec<Read>,
    indices: FxHashMap<Read, u32>,
}

impl Reads {
    pub(super) fn new(launch: Arc<LaunchInfo>, findings: Findings) -> Self {
        Self {
            stacks: CallStacks::new(&launch),
            findings,
            launch,
            list: Vec::new(),
            indices: FxHashMap::default(),
        }
    }

    /// For when no block is running, and so no origin is left anywhere.
    pub(super) fn forget(&mut self) {
        self.list.clear();
        self.indices.clear();
    }

    /// Notes that a lane reads an unwritten byte.
    pub(super) fn origin(&mut self, event: &TraceEvent<'_>, Place { lane, space, address }: Place) -> Origin {
        let (memory, address) = match space {
            Space::Shared => ("shared", offset_in_block(address)),
            Space::Local => ("local", address),
            _ => (if HEAP.contains(&address) { "heap" } else { "device" }, address),
        };
        let allocation = self.launch.allocations.at(space, address).map(|it| (space, it.address));
        let spot = self.stacks.spot(event, lane);
        let read = Read { spot: Spot { thread: 0, ..spot }, memory, allocation };
        let index = self.indices.entry(read).or_insert_with(|| {
            self.list.push(read);
            self.list.len() as u32 - 1
        });
        Origin { read: *index, thread: spot.thread }
    }

    pub(super) fn report(&mut self, event: &TraceEvent<'_>, lane: usize, origin: Origin, misuse: Misuse) {
        let Read { spot, memory, allocation } = self.list[origin.read as usize];
        self.findings.add("uninitialized", [event.pc, spot.pc], 1, || {
            let effect = match misuse {
                Misuse::Branch => "decides a branch",
                Misuse::Address => "decides an address",
                Misuse::Output => "reaches global memory",
            };
            let allocation = allocation.and_then(|(space, start)| self.launch.allocations.at(space, start));
            let name = allocation.map_or(String::new(), |it| format!(" (`{}`)", it.name));
            let involved = [
                self.stacks.involved("use", self.stacks.spot(event, lane)),
                self.stacks.involved("read", Spot { thread: origin.thread, ..spot }),
            ];
            Finding::new(
                "uninitialized",
                format!("a value from unwritten {memory} memory{name} {effect}"),
                involved,
            )
        });
    }
}
