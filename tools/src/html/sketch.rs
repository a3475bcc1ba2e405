//! The generator behind the page's heat maps and pictures. What it keeps doesn't depend on the threads.

use std::any::Any;

use super::requests::Requests;
use super::timeline::Timelines;
use crate::trace::{Dim3, LaunchInfo, Site, Subscription, TraceEvent, TraceGenerator, forked};

#[derive(Debug, Default)]
pub(super) struct Sketch {
    pub launch: Option<LaunchInfo>,
    /// By PC.
    pub counts: Vec<Counts>,
    pub timelines: Timelines,
    pub requests: Requests,
}

#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub(super) struct Counts {
    runs: u64,
    /// Summed over the runs.
    lanes: u64,
    /// The runs that parted the warp.
    splits: u64,
    /// The runs in which some lane's guard held, and those in which some lane's failed.
    taken: u64,
    skipped: u64,
}

impl Counts {
    fn add(&mut self, other: &Self) {
        self.runs += other.runs;
        self.lanes += other.lanes;
        self.splits += other.splits;
        self.taken += other.taken;
        self.skipped += other.skipped;
    }
}

impl TraceGenerator for Sketch {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        let counts = vec![Counts::default(); launch.code.len()];
        *self = Self { launch: Some(launch.clone()), counts, ..Self::default() };
    }

    fn subscribe(&self, _: &Site<'_>) -> Subscription {
        Subscription::BEFORE
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        let (present, active) = (event.present.data, event.active.data);
        self.counts[event.pc].add(&Counts {
            runs: 1,
            lanes: present.count_ones().into(),
            splits: (event.reconvergence.split > 0).into(),
            taken: (active != 0).into(),
            skipped: (active != present).into(),
        });
        self.timelines.record(event);
        if !event.memory_addresses.is_empty() {
            self.requests.record(event);
        }
    }

    fn end_block(&mut self, block_id: Dim3) {
        self.timelines.end_blocks(|id| id == block_id);
    }

    fn end_launch(&mut self) {
        self.timelines.end_blocks(|_| true);
    }

    fn fork(&self) -> Option<Box<dyn TraceGenerator>> {
        Some(Box::new(Self { counts: vec![Counts::default(); self.counts.len()], ..Self::default() }))
    }

    fn merge(&mut self, fork: Box<dyn Any>) {
        let fork = forked::<Self>(fork);
        self.counts.iter_mut().zip(&fork.counts).for_each(|(total, other)| total.add(other));
        self.timelines.merge(fork.timelines);
        self.requests.merge(fork.requests);
    }
}
