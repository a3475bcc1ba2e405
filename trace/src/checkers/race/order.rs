//! Whether an earlier access is over, as far as the lanes that make a new one can tell.

use super::clock::Clock;
use super::cluster::Numbering;
use super::record::{Agent, Origins, Reach, Record, block_key, mbarrier_key, settled_key};
use super::shadow::Page;
use super::visit::Visitor;
use crate::lanes::each_lane;

impl Visitor<'_> {
    /// Whether program order or a barrier of the whole warp or block puts `old` first.
    #[inline(always)]
    pub(super) fn plainly_precedes(&self, old: Record, new: Record) -> bool {
        old.block == new.block
            && old.is_by_thread()
            && (old.time <= self.warp.block_floor
                || old.warp() == new.warp()
                    && (old.time <= self.warp.floor
                        || old.lanes == new.lanes && new.lanes & (new.lanes - 1) == 0))
    }

    /// The lanes of `old` whose accesses all of `new`'s lanes know to be over.
    #[inline(always)]
    pub(super) fn ordered(&self, old: Record, old_writes: bool, new: Record) -> u32 {
        let is_settled = old.time <= self.warp.settled
            && (old.block, old.warp()) == (new.block, new.warp())
            && settles(old, old_writes);
        if is_settled || self.plainly_precedes(old, new) {
            return !0;
        }
        // Only flags and counters tell of other clusters.
        let is_known =
            !self.known.is_empty() && (self.is_steered || distance(self.numbering, old, new) < Reach::Device);
        let mut lanes = if is_known { self.look_up(old, old_writes) } else { 0 };
        if old.block == new.block && old.warp() == new.warp() && new.lanes & (new.lanes - 1) == 0 {
            lanes |= self.own(old, new.lanes);
        }
        lanes
    }

    /// Those of these lanes that made `old` themselves, or had it made and have waited for it.
    #[inline(always)]
    fn own(&self, old: Record, lanes: u32) -> u32 {
        if old.is_by_thread() {
            return lanes;
        }
        let Some(awaited) = self.warp.groups.awaited(old.agent()) else { return 0 };
        each_lane(lanes & old.lanes)
            .filter(|&lane| awaited[lane] >= old.time)
            .fold(0, |all, lane| all | 1 << lane)
    }

    fn look_up(&self, old: Record, writes: bool) -> u32 {
        let (last, wrote) = self.looked_up.get();
        if last.shares_step(old) && wrote == writes {
            return last.lanes;
        }
        let lanes = known_lanes(self.known, old, writes, self.origins, self.numbering);
        self.looked_up.set((old.with_lanes(lanes), writes));
        lanes
    }

    pub(super) fn are_morally_strong(&self, old: Record, new: Record) -> bool {
        old.reach().min(new.reach()) >= distance(self.numbering, old, new)
    }

    /// The lanes of `old` that race with `new`, given that one of them writes.
    #[inline(always)]
    pub(super) fn racing(&self, old: Record, old_writes: bool, new: Record) -> u32 {
        if !old.is_weak() && self.are_morally_strong(old, new) {
            0
        } else {
            old.lanes & !self.ordered(old, old_writes, new)
        }
    }

    /// Whether a write that isn't known to be over is harmless all the same. `partly` says that some of the lanes
    /// that made it are known.
    pub(super) fn is_excused(
        &self,
        page: &Page,
        cell: usize,
        old: Record,
        partly: bool,
        new: Record,
    ) -> bool {
        if old.is_superseded() || old.is_observed() && !self.is_steered {
            return self.is_steered;
        } else if old.is_observed() {
            // Whoever follows a read that saw the write follows the write. That read may have been crowded out.
            let mut observers = page.reads.iter(cell).filter(|read| !read.is_weak()).enumerate();
            return observers.any(|(nth, read)| {
                nth + 1 == self.depth
                    || read.lanes & self.ordered(read, false, new) != 0
                    || read.shares_warp(new) && read.lanes & new.lanes != 0
            });
        }
        let is_own = old.shares_warp(new) && old.is_by_thread() && new.lanes & !old.lanes == 0;
        // Several lanes share a weak write only if they stored the same value, so any one of them will do.
        old.is_weak() && (partly || is_own) || !old.is_by_thread() && old.shares_step(new)
    }
}

/// The narrowest scope that holds both.
#[inline]
pub(super) fn distance(numbering: &Numbering, a: Record, b: Record) -> Reach {
    if a.block == b.block {
        Reach::Block
    } else if numbering.first_block(a.block) == numbering.first_block(b.block) {
        Reach::Cluster
    } else {
        Reach::Device
    }
}

/// Whether a shuffle or a vote is enough to put an access in the past.
#[inline]
fn settles(record: Record, writes: bool) -> bool {
    record.is_by_thread() && !(writes && record.is_weak())
}

/// The lanes for which a clock has reached the record's time.
pub(super) fn known_lanes(
    clock: &Clock,
    record: Record,
    writes: bool,
    origins: &Origins,
    numbering: &Numbering,
) -> u32 {
    let at = |key| clock.lanes_at(key, record.time);
    match record.agent() {
        Agent::Thread => {
            let settled =
                if settles(record, writes) { at(settled_key(record.block, record.warp())) } else { 0 };
            settled | at(block_key(record.block)) | at(Agent::Thread.key(record.block, record.warp()))
        }
        Agent::Delivery => at(mbarrier_key(numbering.first_block(record.block), origins.of(record).mbarrier)),
        agent => at(agent.key(record.block, record.warp())),
    }
}
