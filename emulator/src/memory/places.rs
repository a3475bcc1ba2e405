//! Moves data between a gang's registers and places that have been checked.

use ptxemu_trace::Space;

use super::{Checked, Plain};
use crate::lanes::{Bits, GANG_WARPS, Lane, Lanes, Mask, Row, Simd, Slot, WARP, Warp};

/// Room for the places of one access.
#[repr(align(64))]
pub(crate) struct Scratch {
    pub(super) offsets: [Row<u32>; GANG_WARPS],
    pub(super) pointers: [Row<*mut u8>; GANG_WARPS],
    pub(super) in_global: Mask,
}

impl Scratch {
    pub(crate) fn new() -> Self {
        let pointers = [[std::ptr::null_mut(); WARP]; GANG_WARPS];
        Self { offsets: [[0; WARP]; GANG_WARPS], pointers, in_global: Mask::NONE }
    }
}

/// Where each lane's bytes are on the host. All but `Pointers` have a place for the idle lanes of active warps.
#[derive(Clone, Copy)]
pub(super) enum Layout {
    /// All in one place.
    One(*mut u8),
    /// Side by side in each warp.
    Rows { first: *mut u8, pitch: isize },
    /// In runs of eight lanes, side by side or all the `same`. The first row of offsets says where each starts.
    Eighths { host: *mut u8, same: bool },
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
        let (warp, offsets) = (warp.index(), &self.scratch.offsets);
        match self.layout {
            Layout::One(host) => host,
            Layout::Rows { first, pitch } => {
                first.wrapping_offset(pitch * warp as isize).wrapping_add(lane * self.size)
            }
            Layout::Eighths { host, same } => {
                let within = if same { 0 } else { lane % 8 * self.size };
                host.wrapping_add(offsets[0][4 * warp + lane % WARP / 8] as usize + within)
            }
            Layout::Offsets(host) => host.wrapping_add(offsets[warp][lane % WARP] as usize),
            Layout::Pointers => self.scratch.pointers[warp][lane % WARP],
        }
    }

    /// Loads the `element`th `T` of each place into a slot.
    ///
    /// With `lend`, the slot may be left pointing at guest memory. The lowering allows that only for a transient
    /// slot with nothing that writes memory up to its last use.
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
                lanes.set_uniform(
                    simd,
                    slot,
                    unsafe { host.add(skip).cast::<T>().read_unaligned() }.into_raw(),
                );
            }
            Layout::Rows { first, pitch } if lend && scalar && size_of::<T>() == size_of::<T::Word>() => {
                assert!(slot.class() == T::CLASS);
                // SAFETY: see `new` and above.
                unsafe { lanes.borrow(slot, first, pitch) }
            }
            _ => simd.outlined(
                #[inline(always)]
                || self.load_lanes::<T>(simd, lanes, slot, skip),
            ),
        }
    }

    #[inline(always)]
    fn load_lanes<T: Lane + Plain>(&self, simd: impl Simd, lanes: &Lanes<'_>, slot: Slot, skip: usize) {
        let (dest, scalar, offsets) =
            (lanes.dest::<T>(simd, slot), self.size == size_of::<T>(), &self.scratch.offsets);
        // SAFETY: see `new`. Every pointer given to it is a lane's place.
        let read = |place: *mut u8| unsafe { place.add(skip).cast::<T>().read_unaligned() };
        match self.layout {
            Layout::Rows { first, pitch } if scalar => {
                for warp in lanes.warps() {
                    let (start, mut row) =
                        (first.wrapping_offset(pitch * warp.index() as isize), Row::default());
                    for (lane, word) in row.iter_mut().enumerate() {
                        *word = read(start.wrapping_add(lane * size_of::<T>())).into_word();
                    }
                    dest.put(simd, warp, row);
                }
            }
            Layout::Eighths { host, same } if same || scalar => {
                for warp in lanes.warps() {
                    let start =
                        |lane: usize| host.wrapping_add(offsets[0][4 * warp.index() + lane / 8] as usize);
                    let mut row = Row::default();
                    if same {
                        (0..WARP)
                            .step_by(8)
                            .for_each(|lane| row[lane..lane + 8].fill(read(start(lane)).into_word()));
                        dest.put(simd, warp, row);
                    } else {
                        for lane in (0..WARP).step_by(8) {
                            // SAFETY: see `new`; these are eight lanes' places.
                            let run = unsafe { start(lane).cast::<[T; 8]>().read_unaligned() };
                            (0..8).for_each(|nth| row[lane + nth] = run[nth].into_word());
                        }
                        dest.put(simd, warp, row);
                    }
                }
            }
            Layout::Offsets(host) => {
                for warp in lanes.warps() {
                    let (active, offsets) = (lanes.active_in(warp), &offsets[warp.index()]);
                    let value = |lane: usize| read(host.wrapping_add(offsets[lane % WARP] as usize));
                    if active == !0 || active.count_ones() > SPARSE && !dest.keeps_idle_lanes() {
                        (0..WARP).for_each(|lane| dest.set(warp, lane, value(lane)));
                    } else {
                        Bits(active).for_each(|lane| dest.set(warp, lane, value(lane)));
                    }
                }
            }
            _ => {
                for warp in lanes.warps() {
                    Bits(lanes.active_in(warp))
                        .for_each(|lane| dest.set(warp, lane, read(self.of_lane(warp, lane))));
                }
            }
        }
    }

    /// Stores a slot as the `element`th `T` of each place. Where lanes collide, the highest wins.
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
        let (source, offsets) = (lanes.source::<T>(simd, slot), &self.scratch.offsets);
        // SAFETY: see `new`. Every pointer given to it is an active lane's place.
        let write = |place: *mut u8, value: T| unsafe { place.add(skip).cast::<T>().write_unaligned(value) };
        let write_runs = |warp: Warp, start: &dyn Fn(usize) -> *mut u8| {
            let (active, row) = (lanes.active_in(warp), source.row(simd, warp));
            let mut rest = active;
            for lane in (0..WARP).step_by(8).filter(|lane| active >> lane & 0xff == 0xff) {
                let run: [T; 8] = std::array::from_fn(|nth| T::from_word(row[lane + nth]));
                // SAFETY: see `new`; these are eight active lanes' places.
                unsafe { start(lane).cast::<[T; 8]>().write_unaligned(run) };
                rest &= !(0xff << lane);
            }
            for lane in Bits(rest) {
                write(start(lane & !7).wrapping_add(lane % 8 * size_of::<T>()), source.get(warp, lane));
            }
        };
        match self.layout {
            Layout::Rows { first, pitch } if scalar => {
                for warp in lanes.warps() {
                    let start = first.wrapping_offset(pitch * warp.index() as isize);
                    write_runs(warp, &|lane| start.wrapping_add(lane * size_of::<T>()));
                }
            }
            Layout::Eighths { host, same: false } if scalar => {
                for warp in lanes.warps() {
                    write_runs(warp, &|lane| {
                        host.wrapping_add(offsets[0][4 * warp.index() + lane % WARP / 8] as usize)
                    });
                }
            }
            Layout::Offsets(host) => {
                for warp in lanes.warps() {
                    let (active, offsets) = (lanes.active_in(warp), &offsets[warp.index()]);
                    let put = |lane: usize| {
                        write(host.wrapping_add(offsets[lane % WARP] as usize), source.get(warp, lane))
                    };
                    if active == !0 { (0..WARP).for_each(put) } else { Bits(active).for_each(put) }
                }
            }
            _ => {
                for warp in lanes.warps() {
                    Bits(lanes.active_in(warp))
                        .for_each(|lane| write(self.of_lane(warp, lane), source.get(warp, lane)));
                }
            }
        }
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

    /// As [`for_each`](Self::for_each), but quickly, and only if the lanes are scattered over one region that no
    /// other worker can reach and their places hold one `T`. Says whether they were.
    #[inline(always)]
    pub(crate) fn for_each_private<T>(
        &self,
        lanes: &Lanes<'_>,
        mut visit: impl FnMut(Warp, usize, Checked<'_>),
    ) -> bool {
        let Layout::Offsets(host) = self.layout else { return false };
        if self.size != size_of::<T>() || self.space == Space::Global && !self.alone {
            return false;
        }
        for warp in lanes.warps() {
            let (active, offsets) = (lanes.active_in(warp), &self.scratch.offsets[warp.index()]);
            let mut visit = |lane: usize| {
                let place = host.wrapping_add(offsets[lane % WARP] as usize);
                // SAFETY: see `new`.
                visit(warp, lane, unsafe { Checked::new(place, size_of::<T>(), self.space, true) });
            };
            if active == !0 { (0..WARP).for_each(&mut visit) } else { Bits(active).for_each(&mut visit) }
        }
        true
    }
}
