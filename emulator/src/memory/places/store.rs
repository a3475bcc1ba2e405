//! Stores to checked places, with a loop for each layout.

use super::{Layout, Places, at};
use crate::lanes::{Bits, Lane, Lanes, Simd, Slot, Source, WARP};
use crate::memory::Plain;
use crate::memory::raw::{values, write};

/// The GPU stores this much of a warp at a time.
const GROUP_BYTES: usize = 128;

impl Places<'_> {
    /// Stores a slot as the `element`th `T` of each place.
    ///
    /// Where lanes within one group of [`GROUP_BYTES`] collide, the lowest wins.
    #[inline(always)]
    pub(crate) fn store<T: Lane + Plain>(
        &self,
        simd: impl Simd,
        lanes: &Lanes<'_>,
        slot: Slot,
        element: usize,
    ) {
        let (skip, scalar) = (element * size_of::<T>(), self.size == size_of::<T>());
        assert!(skip + size_of::<T>() <= self.size);
        match self.layout {
            Layout::Rows(rows) if scalar => rows.store::<T>(simd, lanes, slot),
            _ => self.scatter(simd, lanes, lanes.source::<T>(simd, slot), skip),
        }
    }

    #[inline(always)]
    fn scatter<T: Lane + Plain>(
        &self,
        simd: impl Simd,
        lanes: &Lanes<'_>,
        source: Source<'_, T>,
        skip: usize,
    ) {
        let (layout, scalar, offsets) = (self.layout, self.size == size_of::<T>(), &self.scratch.offsets);
        for warp in lanes.warps() {
            let (active, flip) = (lanes.active_in(warp), backwards(self.size));
            // SAFETY: see `Places::new`. Only active lanes' places are written.
            unsafe {
                match layout {
                    Layout::Eighths { host, same: false, .. } if scalar && active == !0 => {
                        let row = source.row(simd, warp);
                        for nth in (0..4).map(|nth| nth ^ (backwards(size_of::<T>()) / 8)) {
                            let run = values::<T, 8>(row.as_chunks().0[nth]);
                            write(at(host, offsets[0][4 * warp.index() + nth]), run);
                        }
                    }
                    Layout::Offsets(host) if scalar && active == !0 => {
                        for lane in (0..WARP).map(|nth| nth ^ backwards(size_of::<T>())) {
                            write(at(host, offsets[warp.index()][lane]), source.get(warp, lane));
                        }
                    }
                    Layout::Rows(_) | Layout::Eighths { same: false, .. } if active == !0 => {
                        for first in (0..WARP).step_by(8).map(|first| first ^ flip & !7) {
                            let start = self.of_lane(warp, first).add(skip);
                            for lane in 0..8 {
                                write(start.add(lane * self.size), source.get(warp, first + lane));
                            }
                        }
                    }
                    _ => in_order_of_stores(
                        active,
                        self.size,
                        #[inline(always)]
                        |lane| write(self.of_lane(warp, lane).add(skip), source.get(warp, lane)),
                    ),
                }
            }
        }
    }
}

/// The `nth` lane to be written is `nth ^ backwards(size)`.
#[inline(always)]
fn backwards(size: usize) -> usize {
    (GROUP_BYTES / size).min(WARP) - 1
}

/// Visits a warp's active lanes, so that the last to reach a place is the one whose store a GPU keeps.
#[inline(always)]
pub(super) fn in_order_of_stores(active: u32, size: usize, mut visit: impl FnMut(usize)) {
    let flip = backwards(size);
    for first in (0..WARP).step_by(flip + 1) {
        let group = active & u32::MAX >> (WARP - 1 - flip) << first;
        for bit in Bits(group.reverse_bits()) {
            visit(WARP - 1 - bit);
        }
    }
}
