//! Visits checked places one by one, as atomics must.

use ptxemu_trace::Space;

use super::{Layout, Places, at};
use crate::lanes::{Bits, Lane, Lanes, Simd, Slot, Warp};
use crate::memory::raw::{read, write};
use crate::memory::{Atomic, Checked};

impl Places<'_> {
    /// Whether the places are in one region that no other worker can reach.
    #[inline(always)]
    fn is_private(&self) -> bool {
        self.space != Space::Generic && (self.alone || self.space != Space::Global)
    }

    /// Visits each active lane's place, lowest lane first.
    #[inline(always)]
    pub(crate) fn for_each(&self, lanes: &Lanes<'_>, mut visit: impl FnMut(Warp, usize, Checked<'_>)) {
        for warp in lanes.warps() {
            for lane in Bits(lanes.active_in(warp)) {
                let space = match self.space {
                    Space::Generic if self.scratch.in_global.0[warp.index()] >> lane & 1 != 0 => {
                        Space::Global
                    }
                    Space::Generic => Space::Shared,
                    space => space,
                };
                let private = self.alone || space != Space::Global;
                // SAFETY: see `Places::new`.
                visit(warp, lane, unsafe {
                    Checked::new(self.of_lane(warp, lane), self.size, space, private)
                });
            }
        }
    }

    /// Replaces the `T` in each place by `update(it, operand, is_global)` in one step, lowest lane first, and gives
    /// the old ones to `old` if there is such a slot. Says whether global memory may have changed.
    #[inline(always)]
    pub(crate) fn update<T: Lane + Atomic>(
        &self,
        simd: impl Simd,
        lanes: &Lanes<'_>,
        (operand, old): (Slot, Option<Slot>),
        update: impl Fn(T, T, bool) -> T + Copy,
    ) -> bool {
        assert!(self.size == size_of::<T>());
        let (source, global) = (lanes.source::<T>(simd, operand), self.space == Space::Global);
        if let (Layout::Offsets(host), None, true) = (self.layout, old, self.is_private()) {
            let (offsets, uniform) = (&self.scratch.offsets, lanes.uniform(operand).map(T::from_raw));
            for warp in lanes.warps() {
                let (active, offsets) = (lanes.active_in(warp), &offsets[warp.index()]);
                // SAFETY: see `Places::new`. Only active lanes' places are used.
                unsafe {
                    if let (Some(operand), u32::MAX) = (uniform, active) {
                        for place in offsets.iter().map(|&offset| at(host, offset)) {
                            write(place, update(read(place), operand, global));
                        }
                    } else {
                        for lane in Bits(active) {
                            let place = at(host, offsets[lane]);
                            write(place, update(read(place), source.get(warp, lane), global));
                        }
                    }
                }
            }
            return global;
        }
        if let (Layout::Rows(rows), None, true) = (self.layout, old, self.is_private()) {
            rows.update(lanes, source, |cell, operand| update(cell, operand, global));
            return global;
        }
        let (dest, mut changed) = (old.map(|slot| lanes.dest::<T>(simd, slot)), false);
        self.for_each(
            lanes,
            #[inline(always)]
            |warp, lane, place| {
                let (operand, global) = (source.get(warp, lane), place.space() == Space::Global);
                let (old, new) = place.update(0, |cell| update(cell, operand, global));
                changed |= global && old != new;
                if let Some(dest) = &dest {
                    dest.set(warp, lane, old);
                }
            },
        );
        changed
    }
}
