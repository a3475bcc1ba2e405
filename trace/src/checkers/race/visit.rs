//! Compares an access with those before it, and remembers it.

use std::cell::Cell;

use super::clock::Clock;
use super::cluster::Numbering;
use super::record::{Agent, Origins, Reach, Record, block_key, mbarrier_key, settled_key};
use super::shadow::{Lists, PAGE_BYTES, Page, Shadow};
use super::warp::Warp;
use crate::WARP_SIZE;
use crate::checkers::meetings::{each_lane, first_lane};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Touch {
    Read,
    Write,
    /// An atomic whose result matters. What it steers comes after all the writes that went into that result.
    Exchange,
    /// The use of an mbarrier. It must follow the barrier's initialisation, and isn't remembered.
    Use,
}

/// Two accesses that nothing orders.
#[derive(Clone, Copy)]
pub(super) struct Conflict {
    /// With only the lanes that race.
    pub earlier: Record,
    pub earlier_writes: bool,
    pub later: Record,
    pub address: u64,
}

/// Lanes of one warp that know the same, at one instruction.
pub(super) struct Visitor<'a> {
    pub warp: &'a Warp,
    pub known: &'a Clock,
    pub origins: &'a Origins,
    pub numbering: &'a Numbering,
    /// How many unordered accesses of one sort a cell keeps.
    pub depth: usize,
    /// Nothing will ever be ordered after an access by a block with a lower number.
    pub oldest: u32,
    /// Whether the instruction depends on what a strong read saw. If not, it could have come before that was written.
    pub is_steered: bool,
    /// A digest of what each lane stores, if that is known.
    pub stored: Option<&'a [u32; WARP_SIZE]>,
    /// The last record that was looked up in `known`, with the lanes that it had for it, and whether as a write.
    pub looked_up: Cell<(Record, bool)>,
    pub conflicts: &'a mut Vec<Conflict>,
}

impl Visitor<'_> {
    /// Visits one run of bytes.
    pub(super) fn run(
        &mut self,
        shadow: &mut Shadow,
        touch: Touch,
        record: Record,
        (start, size): (u64, u32),
    ) {
        let (mut address, end) = (start, start.saturating_add(size.into()));
        while address < end {
            let page = shadow.page(address, (start | u64::from(size)).trailing_zeros());
            let stop = end.min((address | (PAGE_BYTES - 1)).saturating_add(1));
            for address in (address..stop).step_by(1 << page.grain) {
                self.cell(page, touch, record, address);
            }
            address = stop;
        }
    }

    /// Visits `size` bytes, a power of two, at an aligned address for each of the record's lanes.
    #[inline(always)]
    pub(super) fn lanes(
        &mut self,
        shadow: &mut Shadow,
        touch: Touch,
        record: Record,
        addresses: &[u64],
        size: u32,
    ) {
        // Lanes side by side that can't race with one another are one visit.
        let together = touch == Touch::Read || touch == Touch::Write && !record.is_weak();
        let (mut rest, mut at) = (record.lanes, 0);
        while let Some(&first) = addresses.get(at) {
            let page = shadow.page(first, size.trailing_zeros());
            let step = 1 << page.grain;
            while let Some(&address) = addresses.get(at).filter(|&&address| address ^ first < PAGE_BYTES) {
                let before = rest;
                (rest, at) = (rest & rest.wrapping_sub(1), at + 1);
                while together && addresses.get(at) == Some(&address) {
                    (rest, at) = (rest & rest.wrapping_sub(1), at + 1);
                }
                let (record, mut offset) = (record.with_lanes(before ^ rest), 0);
                while offset < size {
                    self.cell(page, touch, record, address.wrapping_add(offset.into()));
                    offset += step;
                }
            }
        }
    }

    #[inline(always)]
    fn cell(&mut self, page: &mut Page, touch: Touch, new: Record, address: u64) {
        let cell = (address % PAGE_BYTES) as usize >> page.grain;
        let is_past = |lists: &Lists| match lists.get(cell, 0) {
            None => true,
            Some(old) => self.plainly_precedes(old, new) && lists.get(cell, 1).is_none(),
        };
        match touch {
            Touch::Read if new.is_weak() && is_past(&page.writes) => match page.reads.get(cell, 0) {
                None => page.reads.set(cell, 0, new),
                Some(old) if old.block < self.oldest && old.is_weak() => {}
                Some(old) if old.shares_step(new) => {
                    page.reads.set(cell, 0, new.with_lanes(old.lanes | new.lanes))
                }
                Some(_) => self.remember(&mut page.reads, cell, new, false),
            },
            Touch::Write if new.is_weak() && is_past(&page.writes) && is_past(&page.reads) => {
                page.reads.truncate(cell, 0);
                page.writes.set(cell, 0, new);
                page.store(cell, self.digest(new).unwrap_or(0));
            }
            _ => self.compare(page, cell, touch, new, address),
        }
    }

    /// Whether program order or a barrier of the whole warp or block puts `old` first.
    #[inline(always)]
    fn plainly_precedes(&self, old: Record, new: Record) -> bool {
        old.block == new.block
            && old.is_by_thread()
            && (old.time <= self.warp.block_floor
                || old.warp() == new.warp()
                    && (old.time <= self.warp.floor
                        || old.lanes == new.lanes && new.lanes & (new.lanes - 1) == 0))
    }

    /// The lanes of `old` whose accesses all of `new`'s lanes know to be over.
    #[inline(always)]
    fn ordered(&self, old: Record, old_writes: bool, new: Record) -> u32 {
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

    #[inline(always)]
    fn digest(&self, new: Record) -> Option<u32> {
        Some(self.stored?[first_lane(new.lanes) % WARP_SIZE])
    }

    fn are_morally_strong(&self, old: Record, new: Record) -> bool {
        old.reach().min(new.reach()) >= distance(self.numbering, old, new)
    }

    /// The lanes of `old` that race with `new`, given that one of them writes.
    #[inline(always)]
    fn racing(&self, old: Record, old_writes: bool, new: Record) -> u32 {
        if !old.is_weak() && self.are_morally_strong(old, new) {
            0
        } else {
            old.lanes & !self.ordered(old, old_writes, new)
        }
    }

    #[inline(never)]
    fn compare(&mut self, page: &mut Page, cell: usize, touch: Touch, new: Record, address: u64) {
        let digest = self.digest(new);
        let repeats = |old: Record| {
            touch == Touch::Write
                && (old.block, old.origin()) == (new.block, new.origin())
                && digest.is_some_and(|digest| page.stored.get(cell) == Some(&digest))
        };
        let mut twins = 0;
        for old in page.writes.iter(cell) {
            let lanes = self.racing(old, true, new);
            if lanes == 0 || self.is_excused(page, cell, old.with_lanes(lanes), lanes != old.lanes, new) {
                continue;
            } else if repeats(old) {
                // Compilers count on this when they give several threads the same element.
                twins |= if old.shares_step(new) { lanes } else { 0 };
            } else {
                let earlier = old.with_lanes(lanes);
                self.conflicts.push(Conflict { earlier, earlier_writes: true, later: new, address });
            }
        }
        if matches!(touch, Touch::Write | Touch::Exchange) {
            for old in page.reads.iter(cell) {
                let earlier = old.with_lanes(self.racing(old, false, new));
                if earlier.lanes != 0 {
                    self.conflicts.push(Conflict { earlier, earlier_writes: false, later: new, address });
                }
            }
        }
        match touch {
            Touch::Use => {}
            Touch::Read => {
                if !new.is_weak() {
                    page.writes.rewrite(cell, |mut old| {
                        if self.are_morally_strong(old, new) {
                            old.observe();
                        }
                        old
                    });
                }
                self.remember(&mut page.reads, cell, new, false);
            }
            Touch::Write if new.is_weak() => {
                page.reads.truncate(cell, 0);
                page.writes.set(cell, 0, new.with_lanes(new.lanes | twins));
                page.writes.truncate(cell, 1);
                page.store(cell, digest.unwrap_or(0));
            }
            Touch::Write | Touch::Exchange => {
                if touch == Touch::Exchange {
                    self.supersede(&mut page.writes, cell, new);
                }
                self.remember(&mut page.writes, cell, new, true);
            }
        }
    }

    /// Drops the writes that went into an atomic's result, but for the farthest that nothing else orders: an access
    /// that isn't steered races with that one.
    fn supersede(&self, writes: &mut Lists, cell: usize, new: Record) {
        let mut farthest = None;
        let len = writes.rewrite(cell, |old| {
            if !old.is_superseded() && (old.reach() < new.reach() || !self.are_morally_strong(old, new)) {
                return old;
            }
            let old = old.with_lanes(old.lanes & !self.ordered(old, true, new));
            if old.lanes != 0 && farthest.is_none_or(|other| self.gap(new, old) >= self.gap(new, other)) {
                farthest = Some(old);
            }
            Record::default()
        });
        if let Some(old) = farthest {
            writes.set(cell, len, old.superseded());
        }
    }

    /// Grows with the group of threads that a barrier must hold to order both.
    fn gap(&self, a: Record, b: Record) -> (Reach, u32) {
        let within = if a.warp() == b.warp() { (a.lanes | b.lanes).count_ones() } else { 33 };
        (distance(self.numbering, a, b), if a.block == b.block { within } else { 0 })
    }

    /// Whether a write that isn't known to be over is harmless all the same. `partly` says that some of the lanes
    /// that made it are known.
    fn is_excused(&self, page: &Page, cell: usize, old: Record, partly: bool, new: Record) -> bool {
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

    /// Adds a record, and drops those that it stands in for. When there are too many that nothing orders, it keeps
    /// ones that lie far apart: with barriers of whole warps and blocks alone, two of those tell all that more could.
    #[inline(never)]
    fn remember(&self, lists: &mut Lists, cell: usize, mut new: Record, writes: bool) {
        let (mut rivals, mut nth, mut first, mut last) = (0, 0, new, (0, new));
        let len = lists.rewrite(cell, |mut old| {
            if old.shares_step(new) {
                (new.lanes, old.lanes) = (new.lanes | old.lanes, 0);
            } else if old.is_like(new) {
                let in_order = old.shares_warp(new) && old.agent() != Agent::Delivery;
                old.lanes &= !(self.ordered(old, writes, new) | if in_order { new.lanes } else { 0 });
                if old.lanes != 0 {
                    first = if rivals == 0 { old } else { first };
                    (rivals, last) = (rivals + 1, (nth, old));
                }
            }
            nth += usize::from(old.lanes != 0);
            old
        });
        if rivals < self.depth {
            lists.set(cell, len, new);
        } else if self.gap(first, new) >= self.gap(first, last.1) {
            lists.set(cell, last.0, new);
        }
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
