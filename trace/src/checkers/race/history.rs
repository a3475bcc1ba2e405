//! Which accesses a cell keeps, since it has room for only a few.

use super::order::distance;
use super::record::{Agent, Reach, Record};
use super::shadow::{Lists, Page};
use super::visit::{Touch, Visitor};

impl Visitor<'_> {
    /// Leaves a cell as it is after an access. `twins` are lanes that stored the same value in the same step.
    #[inline(always)]
    pub(super) fn update(&self, page: &mut Page, cell: usize, touch: Touch, new: Record, twins: u32) {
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
                page.store(cell, self.digest(new).unwrap_or(0));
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
        let within = if a.warp() == b.warp() { (a.lanes | b.lanes).count_ones() } else { u32::MAX };
        (distance(self.numbering, a, b), if a.block == b.block { within } else { 0 })
    }

    /// Adds a record, and drops those that it stands in for. When there are too many that nothing orders, it keeps
    /// ones that lie far apart: with barriers of whole warps and blocks alone, two of those tell all that more could.
    #[inline(never)]
    pub(super) fn remember(&self, lists: &mut Lists, cell: usize, mut new: Record, writes: bool) {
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
