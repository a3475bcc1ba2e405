//! The rejoins that lanes of a warp have reached.

use rustc_hash::FxHashMap;

use super::report::Reporter;
use crate::TraceEvent;
use crate::checkers::Spot;
use crate::lanes::first_lane;

#[derive(Clone, Default)]
pub(super) struct Passed {
    by_pc: FxHashMap<usize, Rejoin>,
    /// How many have been added.
    count: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Rejoin {
    /// The first thread to reach it.
    pub first: Spot,
    pub lanes: u32,
    order: u64,
}

impl Passed {
    #[inline]
    pub(super) fn clear(&mut self) {
        self.by_pc.clear();
    }

    #[inline]
    pub(super) fn has(&self, pc: usize) -> bool {
        self.by_pc.contains_key(&pc)
    }

    #[inline]
    pub(super) fn add(&mut self, event: &TraceEvent<'_>, reporter: &Reporter) {
        let lanes = event.present.data;
        let rejoin = self.by_pc.entry(event.pc).or_insert_with(|| {
            self.count += 1;
            Rejoin { first: reporter.stacks.spot(event, first_lane(lanes)), lanes, order: self.count }
        });
        rejoin.lanes |= lanes;
    }

    /// The earliest that shows some of these lanes to have gone round a meeting.
    pub(super) fn round(&self, meeting: Spot, lanes: u32, reporter: &Reporter) -> Option<Rejoin> {
        if self.by_pc.is_empty() || lanes == 0 {
            return None;
        }
        let reached = reporter.rejoins(meeting).filter_map(|pc| self.by_pc.get(&pc));
        reached.filter(|rejoin| rejoin.lanes & lanes != 0).min_by_key(|rejoin| rejoin.order).copied()
    }

    /// Forgets all that show that.
    pub(super) fn forget(&mut self, meeting: Spot, lanes: u32, reporter: &Reporter) {
        if self.by_pc.is_empty() {
            return;
        }
        for pc in reporter.rejoins(meeting) {
            if self.by_pc.get(&pc).is_some_and(|rejoin| rejoin.lanes & lanes != 0) {
                self.by_pc.remove(&pc);
            }
        }
    }
}
