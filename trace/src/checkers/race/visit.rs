//! Takes an access to each cell that it covers, and compares it with those before it.

use std::cell::Cell;

use super::clock::Clock;
use super::cluster::Numbering;
use super::record::{Origins, Record};
use super::shadow::{Lists, Page, Shadow};
use super::warp::Warp;
use crate::WARP_SIZE;
use crate::lanes::first_lane;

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
            let stop = end.min(page.extent.last().saturating_add(1));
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
            let (step, bytes) = (1 << page.grain, page.extent.bytes);
            while let Some(&address) = addresses.get(at).filter(|&&address| address ^ first < bytes) {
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
        // A misaligned access, which is about to fault, may run past its page.
        let cell = (address & (page.extent.bytes - 1)) as usize >> page.grain;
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

    #[inline(always)]
    pub(super) fn digest(&self, new: Record) -> Option<u32> {
        Some(self.stored?[first_lane(new.lanes) % WARP_SIZE])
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
        self.update(page, cell, touch, new, twins);
    }
}
