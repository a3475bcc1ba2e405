//! Loads from checked places, with a loop for each layout.

use super::{Layout, Places, at};
use crate::lanes::{Bits, Lane, Lanes, Row, Simd, Slot, WARP, Warp};
use crate::memory::Plain;
use crate::memory::raw::{read, words};

/// Warps with no more lanes than this are quicker one lane at a time.
const SPARSE: u32 = 8;

impl Places<'_> {
    /// Loads the `element`th `T` of each place into a slot.
    ///
    /// With `lend`, the slot may be left pointing at guest memory: see [`Rows::lend`](crate::memory::Rows::lend).
    #[inline(always)]
    pub(crate) fn load<T: Lane + Plain>(
        &self,
        simd: impl Simd,
        lanes: &Lanes<'_>,
        slot: Slot,
        element: usize,
        lend: bool,
    ) {
        let (skip, scalar) = (element * size_of::<T>(), self.size == size_of::<T>());
        assert!(skip + size_of::<T>() <= self.size);
        match self.layout {
            Layout::One(host) => {
                // SAFETY: see `Places::new`.
                lanes.set_uniform(simd, slot, unsafe { read::<T>(host.add(skip)) }.into_raw());
            }
            Layout::Rows(rows) if scalar && lend && rows.lend::<T>(lanes, slot) => {}
            Layout::Rows(rows) if scalar => rows.load::<T>(simd, lanes, slot),
            Layout::Eighths { host, same: false, repeats: true } if scalar && lend => {
                if let Some(warp) = lanes.warps().next() {
                    // SAFETY: see `Places::new`.
                    lanes.set_repeating::<T>(slot, unsafe { self.read_eighths::<T>(host, warp) });
                }
            }
            _ => self.load_lanes::<T>(simd, lanes, slot, skip),
        }
    }

    /// # Safety
    /// The layout is `Eighths` from `host`, with each run's `T`s side by side.
    #[inline(always)]
    unsafe fn read_eighths<T: Lane + Plain>(&self, host: *mut u8, warp: Warp) -> Row<T::Word> {
        let (mut row, starts) = (Row::default(), &self.scratch.offsets[0].as_chunks::<4>().0[warp.index()]);
        for (eighth, &start) in row.as_chunks_mut::<8>().0.iter_mut().zip(starts) {
            // SAFETY: see `Places::new`, and above.
            *eighth = words(unsafe { read::<[T; 8]>(at(host, start)) });
        }
        row
    }

    #[inline(always)]
    fn load_lanes<T: Lane + Plain>(&self, simd: impl Simd, lanes: &Lanes<'_>, slot: Slot, skip: usize) {
        let (dest, scalar, offsets) =
            (lanes.dest::<T>(simd, slot), self.size == size_of::<T>(), &self.scratch.offsets);
        // SAFETY: see `Places::new`. Only places that the layout has are read.
        unsafe {
            match self.layout {
                Layout::Eighths { host, same: true, .. } => {
                    for warp in lanes.warps() {
                        let (mut row, starts) =
                            (Row::default(), &offsets[0].as_chunks::<4>().0[warp.index()]);
                        for (eighth, &start) in row.as_chunks_mut::<8>().0.iter_mut().zip(starts) {
                            *eighth = [read::<T>(at(host, start).wrapping_add(skip)).into_word(); 8];
                        }
                        dest.put(simd, warp, row);
                    }
                }
                Layout::Eighths { host, .. } if scalar => {
                    for warp in lanes.warps() {
                        dest.put(simd, warp, self.read_eighths::<T>(host, warp));
                    }
                }
                Layout::Rows(_) | Layout::Eighths { .. } => {
                    for warp in lanes.warps() {
                        let mut row = Row::default();
                        for (nth, eighth) in row.as_chunks_mut::<8>().0.iter_mut().enumerate() {
                            let start = self.of_lane(warp, 8 * nth).add(skip);
                            for (lane, word) in eighth.iter_mut().enumerate() {
                                *word = read::<T>(start.add(lane * self.size)).into_word();
                            }
                        }
                        dest.put(simd, warp, row);
                    }
                }
                Layout::Offsets(host) => {
                    let host = host.wrapping_add(skip);
                    for warp in lanes.warps() {
                        let (active, offsets) = (lanes.active_in(warp), &offsets[warp.index()]);
                        if active.count_ones() > SPARSE {
                            let mut row = Row::default();
                            for lane in 0..WARP {
                                row[lane] = read::<T>(at(host, offsets[lane])).into_word();
                            }
                            dest.put(simd, warp, row);
                        } else {
                            for lane in Bits(active) {
                                dest.set(warp, lane, read(at(host, offsets[lane])));
                            }
                        }
                    }
                }
                Layout::One(_) | Layout::Pointers => {
                    for warp in lanes.warps() {
                        for lane in Bits(lanes.active_in(warp)) {
                            dest.set(warp, lane, read(self.of_lane(warp, lane).add(skip)));
                        }
                    }
                }
            }
        }
    }
}
