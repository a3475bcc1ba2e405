//! Moves data between a gang's registers and places that have been checked.

use ptxemu_trace::Space;

use super::survey::Survey;
use super::{Atomic, Checked, Plain, Rows};
use crate::lanes::{Bits, GANG_WARPS, Lane, Lanes, Mask, Row, Simd, Slot, Source, WARP, Warp};

/// Room for the places of one access.
#[repr(align(64))]
pub(crate) struct Scratch {
    pub(super) offsets: [Row<u32>; GANG_WARPS],
    pub(super) pointers: [Row<*mut u8>; GANG_WARPS],
    pub(super) in_global: Mask,
    /// What the last scattered access found out about its indices, if the offsets are still as it left them.
    pub(super) survey: Option<Survey>,
}

impl Scratch {
    pub(crate) fn new() -> Self {
        let pointers = [[std::ptr::null_mut(); WARP]; GANG_WARPS];
        Self { offsets: [[0; WARP]; GANG_WARPS], pointers, in_global: Mask::NONE, survey: None }
    }
}

/// Where each lane's bytes are on the host. All but `Pointers` have a place for the idle lanes of active warps.
#[derive(Clone, Copy)]
pub(super) enum Layout {
    /// All in one place.
    One(*mut u8),
    /// Side by side in each warp.
    Rows(Rows),
    /// In runs of eight lanes, side by side or all the `same`. The first row of offsets says where each starts.
    /// If it `repeats`, every warp has the same runs.
    Eighths { host: *mut u8, same: bool, repeats: bool },
    /// At the scratch's offsets from here.
    Offsets(*mut u8),
    /// At the scratch's pointers.
    Pointers,
}

/// The checked places of one access by the active lanes.
pub(crate) struct Places<'a> {
    layout: Layout,
    scratch: &'a Scratch,
    size: usize,
    /// `Generic` if the scratch tells, lane by lane.
    space: Space,
    alone: bool,
}

/// Warps with no more lanes than this are quicker one lane at a time.
const SPARSE: u32 = 8;

impl<'a> Places<'a> {
    /// # Safety
    /// Each place in the layout has `size` bytes of guest memory for as long as the result lives, and the
    /// result is used with the active lanes that it was made for.
    #[inline(always)]
    pub(super) unsafe fn new(
        layout: Layout,
        scratch: &'a Scratch,
        size: u32,
        space: Space,
        alone: bool,
    ) -> Self {
        Self { layout, scratch, size: size as usize, space, alone }
    }

    #[inline(always)]
    fn of_lane(&self, warp: Warp, lane: usize) -> *mut u8 {
        let (row, warp, offsets) = (warp, warp.index(), &self.scratch.offsets);
        match self.layout {
            Layout::One(host) => host,
            Layout::Rows(rows) => rows.start(row).wrapping_add(lane * self.size),
            Layout::Eighths { host, same, .. } => {
                let within = if same { 0 } else { lane % 8 * self.size };
                at(host, offsets[0][4 * warp + lane % WARP / 8]).wrapping_add(within)
            }
            Layout::Offsets(host) => at(host, offsets[warp][lane % WARP]),
            Layout::Pointers => self.scratch.pointers[warp][lane % WARP],
        }
    }

    /// Loads the `element`th `T` of each place into a slot.
    ///
    /// With `lend`, the slot may be left pointing at guest memory: see [`Rows::lend`].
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
                // SAFETY: see `new`.
                lanes.set_uniform(simd, slot, unsafe { read::<T>(host.add(skip)) }.into_raw());
            }
            Layout::Rows(rows) if scalar && lend && rows.lend::<T>(lanes, slot) => {}
            Layout::Rows(rows) if scalar => rows.load::<T>(simd, lanes, slot),
            Layout::Eighths { host, same: false, repeats: true } if scalar && lend => {
                if let Some(warp) = lanes.warps().next() {
                    // SAFETY: see `new`.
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
            // SAFETY: see `new`, and above.
            *eighth = words(unsafe { read::<[T; 8]>(at(host, start)) });
        }
        row
    }

    #[inline(always)]
    fn load_lanes<T: Lane + Plain>(&self, simd: impl Simd, lanes: &Lanes<'_>, slot: Slot, skip: usize) {
        let (dest, scalar, offsets) =
            (lanes.dest::<T>(simd, slot), self.size == size_of::<T>(), &self.scratch.offsets);
        // SAFETY: see `new`. Only places that the layout has are read.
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

    /// Stores a slot as the `element`th `T` of each place.
    ///
    /// The GPU stores 128 bytes of a warp at a time, and where lanes of such a group collide the lowest wins.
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
        // The `nth` lane to be written is `nth ^ backwards(size)`.
        let backwards = |size: usize| (128 / size).min(WARP) - 1;
        for warp in lanes.warps() {
            let (active, flip) = (lanes.active_in(warp), backwards(self.size));
            // SAFETY: see `new`. Only active lanes' places are written.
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
                    _ => {
                        for first in (0..WARP).step_by(flip + 1) {
                            let group = active & u32::MAX >> (WARP - 1 - flip) << first;
                            for lane in Bits(group.reverse_bits()).map(|bit| WARP - 1 - bit) {
                                write(self.of_lane(warp, lane).add(skip), source.get(warp, lane));
                            }
                        }
                    }
                }
            }
        }
    }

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
                // SAFETY: see `new`.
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
                // SAFETY: see `new`. Only active lanes' places are used.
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

/// Offsets have signs.
#[inline(always)]
fn at(host: *mut u8, offset: u32) -> *mut u8 {
    host.wrapping_offset(offset as i32 as isize)
}

/// # Safety
/// A whole `T` of guest memory is there.
#[inline(always)]
pub(super) unsafe fn read<T: Plain>(place: *mut u8) -> T {
    // SAFETY: the caller vouches for the place.
    unsafe { place.cast::<T>().read_unaligned() }
}

/// # Safety
/// A whole `T` of guest memory is there.
#[inline(always)]
pub(super) unsafe fn write<T: Plain>(place: *mut u8, value: T) {
    // SAFETY: the caller vouches for the place.
    unsafe { place.cast::<T>().write_unaligned(value) }
}

#[inline(always)]
pub(super) fn words<T: Lane, const N: usize>(values: [T; N]) -> [T::Word; N] {
    let mut words = [T::Word::default(); N];
    for lane in 0..N {
        words[lane] = values[lane].into_word();
    }
    words
}

#[inline(always)]
pub(super) fn values<T: Lane, const N: usize>(words: [T::Word; N]) -> [T; N] {
    let mut values = [T::from_word(words[0]); N];
    for lane in 0..N {
        values[lane] = T::from_word(words[lane]);
    }
    values
}
