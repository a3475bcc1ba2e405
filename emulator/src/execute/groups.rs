//! The paths of each warp as events tell of them. Guards split paths too, for a moment, but events never see that;
//! so this follows the lanes from probe to probe, and doesn't ask the scheduler.

use ptxemu_trace::Reconvergence;

use crate::lanes::{GANG_WARPS, Mask};

/// The lanes that last ran together, or took the same side of a branch. They don't overlap.
#[derive(Default)]
pub(super) struct Groups {
    groups: Vec<Mask>,
    /// What the latest probe found.
    changes: Changes,
}

/// How the paths of each warp changed at one probe.
#[derive(Clone, Copy, Default)]
struct Changes {
    split: [u32; GANG_WARPS],
    merged: [u32; GANG_WARPS],
}

impl Groups {
    #[inline(always)]
    pub(super) fn clear(&mut self) {
        self.groups.clear();
    }

    /// Whether these very lanes were the last to run together.
    #[inline(always)]
    pub(super) fn is_latest(&self, present: Mask) -> bool {
        self.groups.last().is_some_and(|last| *last == present)
    }

    /// These lanes run together now.
    #[inline(always)]
    pub(super) fn arrive(&mut self, present: Mask, alive: Mask) {
        let mut changes = Changes::default();
        if !self.is_latest(present) {
            // Not `retain_mut`: it isn't inlined, and so would lose the vector instructions.
            let (mut seen, mut kept) = (Mask::NONE, 0);
            for nth in 0..self.groups.len() {
                let group = self.groups[nth];
                let (joining, staying) = (group & present, (group & alive).without(present));
                count_common_warps(&mut changes.merged, joining, seen);
                count_common_warps(&mut changes.split, joining, staying);
                (seen, self.groups[kept]) = (seen | joining, staying);
                kept += usize::from(!staying.is_empty());
            }
            self.groups.truncate(kept);
            self.groups.push(present);
        }
        self.changes = changes;
    }

    /// Some of the lanes that last arrived go another way than the rest.
    #[inline(always)]
    pub(super) fn part(&mut self, side: Mask) {
        let Some(last) = self.groups.last_mut() else { return };
        let rest = last.without(side);
        if !side.is_empty() && !rest.is_empty() {
            count_common_warps(&mut self.changes.split, side, rest);
            *last = side;
            self.groups.push(rest);
        }
    }

    /// The record for one warp, of which only the `alive` lanes still count.
    #[inline(always)]
    pub(super) fn record(&self, warp: usize, alive: Mask) -> Reconvergence {
        let mut record = Reconvergence::default();
        (record.split, record.merged) = (self.changes.split[warp], self.changes.merged[warp]);
        record.paths = self.groups.iter().filter(|group| group.0[warp] & alive.0[warp] != 0).count() as u32;
        record
    }
}

/// Adds 1 for each warp that has lanes in both masks.
#[inline(always)]
fn count_common_warps(counts: &mut [u32; GANG_WARPS], a: Mask, b: Mask) {
    *counts =
        Mask::from_words(|warp| counts[warp] + (u32::from(a.0[warp] != 0) & u32::from(b.0[warp] != 0))).0;
}
