//! The paths of each warp as events tell of them. Guards split paths too, for a moment, but events never see that;
//! so this follows the lanes from probe to probe, and doesn't ask the scheduler.

use ptxemu_trace::Reconvergence;

use crate::lanes::{Bits, GANG_WARPS, Mask, Simd};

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

    /// These lanes run together now.
    #[inline(always)]
    pub(super) fn arrive(&mut self, simd: impl Simd, present: Mask, alive: Mask) {
        self.changes = Changes::default();
        if self.groups.last() == Some(&present) {
            return;
        }
        let mut seen = 0;
        self.groups.retain_mut(|group| {
            let (joining, staying) = (simd.warps(*group & present), (*group & alive).without(present));
            Bits(joining & seen).for_each(|warp| self.changes.merged[warp % GANG_WARPS] += 1);
            Bits(joining & simd.warps(staying)).for_each(|warp| self.changes.split[warp % GANG_WARPS] += 1);
            (seen, *group) = (seen | joining, staying);
            !staying.is_empty()
        });
        self.groups.push(present);
    }

    /// Some of the lanes that last arrived go another way than the rest.
    #[inline(always)]
    pub(super) fn part(&mut self, simd: impl Simd, side: Mask) {
        let Some(last) = self.groups.last_mut() else { return };
        let rest = last.without(side);
        if !side.is_empty() && !rest.is_empty() {
            Bits(simd.warps(side) & simd.warps(rest))
                .for_each(|warp| self.changes.split[warp % GANG_WARPS] += 1);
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
