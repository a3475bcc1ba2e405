//! The commonest access: each warp's lanes side by side. It has a check of its own, cut to the bone, for the
//! blocks whose rows are warps.

use ptxemu_trace::Access;

use super::raw::{read, values, words, write};
use super::{AddressSlots, Memory, Plain, Region};
use crate::lanes::{Bits, Lane, Lanes, Row, Shape, Simd, Slot, Source, WARP, Warp};

/// Checked places for every lane of the active warps, idle or not.
#[derive(Clone, Copy)]
pub(crate) struct Rows {
    first: *mut u8,
    pitch: isize,
    /// The bytes of a lane.
    size: usize,
    /// Whether no other worker can reach them.
    private: bool,
}

impl Memory<'_> {
    /// The rows of an access to the block's own shared memory by 32-bit addresses, if they are seen at once to be sound.
    #[inline(always)]
    pub(crate) fn shared_rows<T>(&self, lanes: &Lanes<'_>, address: AddressSlots<'_>) -> Option<Rows> {
        let (form, index) = (address.form, lanes.affine(address.index));
        if lanes.shape(address.index) != Shape::AFFINE || index.x << form.shift != size_of::<T>() as u64 {
            return None;
        }
        // An address that is in bounds is short already, so the sum needn't be cut to 32 bits.
        let start = (index.base << form.shift).wrapping_add(form.offset as u64);
        let rows = self.own_shared.rows::<T>(lanes, start, index.y << form.shift, true)?;
        Some(Rows { pitch: rows.pitch + self.pack_pitch as isize, ..rows })
    }

    /// The rows of an access by 64-bit addresses to a buffer that was used lately, if they are seen at once to be sound.
    #[inline(always)]
    pub(crate) fn global_rows<T>(
        &self,
        lanes: &Lanes<'_>,
        address: AddressSlots<'_>,
        access: Access,
    ) -> Option<Rows> {
        let (form, base, index) = (address.form, lanes.affine(address.base), lanes.affine(address.index));
        let (x, y) = (base.x.wrapping_add(index.x << form.shift), base.y.wrapping_add(index.y << form.shift));
        if lanes.shape(address.base) | lanes.shape(address.index) != Shape::AFFINE
            || x != size_of::<T>() as u64
        {
            return None;
        }
        // Indices below 2^31 mean the same with a sign and without, and those between two of them don't wrap.
        let [top, bottom] = lanes.extent().y.map(u32::from);
        let (first, last, across) =
            (index.at(0, top), index.at(0, bottom), index.x.wrapping_mul(WARP as u64 - 1));
        if (first | last | first.wrapping_add(across) | last.wrapping_add(across)) >> 31 != 0
            || y != y as i32 as u64
        {
            return None;
        }
        let start = base.base.wrapping_add(index.base << form.shift).wrapping_add(form.offset as u64);
        let region = self.cached_region(start);
        if access != Access::Load {
            self.progressed.set(true);
        }
        region.rows::<T>(lanes, start, y, self.alone).filter(|_| region.writable || access == Access::Load)
    }
}

impl Region {
    /// The rows at `start + pitch * y`, where `pitch` is too small for that to wrap.
    #[inline(always)]
    fn rows<T>(&self, lanes: &Lanes<'_>, start: u64, pitch: u64, private: bool) -> Option<Rows> {
        let (geometry, size) = (lanes.geometry, size_of::<T>());
        let offset = |y: u32| start.wrapping_sub(self.start).wrapping_add(pitch.wrapping_mul(y.into()));
        let ([top, bottom], room) = (lanes.extent().y, self.len.checked_sub((size * WARP) as u64)?);
        let inside = offset(top.into()) <= room && offset(bottom.into()) <= room;
        if !inside || geometry.width != WARP as u32 || !(start | pitch).is_multiple_of(size as u64) {
            return None;
        }
        // SAFETY: the first and the last active warp's rows are inside the region, and the others lie between.
        Some(unsafe {
            Rows::new(
                self.host.wrapping_add(offset(geometry.y[0][0]) as usize),
                pitch as isize,
                size,
                private,
            )
        })
    }
}

impl Rows {
    /// # Safety
    /// Each [`Warp`] has 32 places of `size` bytes of guest memory at `first + pitch * warp`, for as long as the
    /// result is used, and it is used with the active lanes that it was made for.
    #[inline(always)]
    pub(super) unsafe fn new(first: *mut u8, pitch: isize, size: usize, private: bool) -> Self {
        Self { first, pitch, size, private }
    }

    #[inline(always)]
    pub(super) fn start(&self, warp: Warp) -> *mut u8 {
        self.first.wrapping_offset(self.pitch * warp.index() as isize)
    }

    /// Leaves a slot pointing at the rows, if they are as a register would hold them, and says whether it did.
    ///
    /// The lowering asks for this only for a transient slot, with nothing that writes memory up to its last use.
    #[inline(always)]
    pub(crate) fn lend<T: Lane>(&self, lanes: &Lanes<'_>, slot: Slot) -> bool {
        let fits =
            self.size == size_of::<T::Word>() && self.size == size_of::<T>() && slot.class() == T::CLASS;
        if fits {
            // SAFETY: see `new`, and above.
            unsafe { lanes.borrow(slot, self.first, self.pitch) };
        }
        fits
    }

    #[inline(always)]
    pub(crate) fn load<T: Lane + Plain>(&self, simd: impl Simd, lanes: &Lanes<'_>, slot: Slot) {
        assert!(self.size == size_of::<T>());
        let dest = lanes.dest::<T>(simd, slot);
        for warp in lanes.warps() {
            // SAFETY: see `new`.
            dest.put(simd, warp, words(unsafe { read::<Row<T>>(self.start(warp)) }));
        }
    }

    /// Replaces each active lane's value, in rows that are private.
    #[inline(always)]
    pub(super) fn update<T: Lane + Plain>(
        &self,
        lanes: &Lanes<'_>,
        operands: Source<'_, T>,
        update: impl Fn(T, T) -> T,
    ) {
        assert!(self.size == size_of::<T>());
        for warp in lanes.warps() {
            for lane in Bits(lanes.active_in(warp)) {
                let place = self.start(warp).wrapping_add(lane * size_of::<T>());
                // SAFETY: see `new`.
                unsafe { write(place, update(read(place), operands.get(warp, lane))) };
            }
        }
    }

    #[inline(always)]
    pub(crate) fn store<T: Lane + Plain>(&self, simd: impl Simd, lanes: &Lanes<'_>, slot: Slot) {
        assert!(self.size == size_of::<T>());
        let source = lanes.source::<T>(simd, slot);
        for warp in lanes.warps() {
            let (start, active) = (self.start(warp), lanes.active_in(warp));
            // SAFETY: see `new`.
            unsafe {
                if size_of::<T>() == size_of::<T::Word>() && (active == !0 || self.private) {
                    simd.write_lanes(start.cast(), active, source.row(simd, warp));
                } else if active == !0 {
                    write(start, values::<T, WARP>(source.row(simd, warp)));
                } else {
                    for lane in Bits(active) {
                        write(start.add(lane * size_of::<T>()), source.get(warp, lane));
                    }
                }
            }
        }
    }
}
