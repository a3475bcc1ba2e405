//! The host that a launch file stands in for: its open ranges, and the markers that it makes.

use std::sync::Arc;

use crate::emulator::Launch;
use crate::trace::activity::{Annotation, Edge, Marker, Record, Style, now};

/// There is no program, and ids that never change keep reports comparable.
const PROCESS: u32 = 1;
const THREAD: u32 = 1;
const CONTEXT: u32 = 1;

#[derive(Default)]
pub(super) struct Host {
    /// Those that the launch file has opened, the outermost first.
    planned: Vec<Arc<Annotation>>,
    /// Those that the user of the Rust API has.
    pushed: Vec<Arc<Annotation>>,
}

fn marker(edge: Edge, range: Arc<Annotation>) -> Record {
    Record::Marker(Marker::new(edge, range, PROCESS, THREAD))
}

fn open(stack: &mut Vec<Arc<Annotation>>, message: Arc<str>) -> Record {
    let range = Arc::new(Annotation::new(Style::Push, message));
    stack.push(Arc::clone(&range));
    marker(Edge::Start, range)
}

impl Host {
    /// Ends the launch file's ranges, but for those that `wanted` starts with.
    pub(super) fn leave(&mut self, wanted: &[Arc<str>]) -> Vec<Record> {
        let kept =
            self.planned.iter().zip(wanted).take_while(|(open, wanted)| open.message == **wanted).count();
        self.planned.drain(kept..).rev().map(|range| marker(Edge::End, range)).collect()
    }

    /// Makes `wanted` the launch file's open ranges.
    pub(super) fn enter(&mut self, wanted: &[Arc<str>]) -> Vec<Record> {
        let mut records = self.leave(wanted);
        let missing = &wanted[self.planned.len()..];
        records.extend(missing.iter().map(|message| open(&mut self.planned, Arc::clone(message))));
        records
    }

    /// The range's depth among those pushed, and its marker.
    pub(super) fn push(&mut self, message: Arc<str>) -> (usize, Record) {
        (self.pushed.len(), open(&mut self.pushed, message))
    }

    /// As for [`push`](Self::push).
    pub(super) fn pop(&mut self) -> Option<(usize, Record)> {
        self.pushed.pop().map(|range| (self.pushed.len(), marker(Edge::End, range)))
    }

    /// The launch, as it is asked for now.
    pub(super) fn ask_for(&self, launch: &Launch) -> Launch {
        let mut launch = launch.clone();
        let caller = &mut launch.caller;
        (caller.process, caller.thread, caller.context) = (PROCESS, THREAD, CONTEXT);
        (caller.blocking, caller.time) = (true, now());
        caller.ranges = self.planned.iter().chain(&self.pushed).cloned().collect();
        launch
    }
}
