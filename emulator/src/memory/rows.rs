//! The commonest access: each warp's lanes side by side. It has a check of its own, cut to the bone, for the
//! blocks whose rows are warps.

use ptxemu_trace::Access;

use super::places::{read, values, words, write};
use super::{AddressSlots, Aperture, Memory, Plain, Request};
use crate::lanes::{Bits, Lane, Lanes, Row, Shape, Simd, Slot, WARP, Warp};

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
    /// The rows of a shared or global access, if that is what it is and they are seen at once to be sound.
    #[inline(always)]
    pub(crate) fn rows<T>(
        &self,
        lanes: &Lanes<'_>,
        address: AddressSlots<'_>,
        request: &Request,
    ) -> Option<Rows> {
        let (form, size) = (address.form, size_of::<T>() as u64);
        if lanes.shape(address.base) | lanes.shape(address.index) != Shape::AFFINE {
            return None;
        }
        let (base, index) = (lanes.affine(address.base), lanes.affine(address.index));
        let (x, y) = (base.x.wrapping_add(index.x << form.shift), base.y.wrapping_add(index.y << form.shift));
        if x != size || u64::from(request.size) != size || lanes.geometry.width != WARP as u32 {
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
        let first = base.at(0, top).wrapping_add(first << form.shift).wrapping_add(form.offset as u64);
        let last = first.wrapping_add(y.wrapping_mul((bottom - top).into()));
        let (region, private) = match request.aperture {
            Aperture::Shared => (self.own_shared, true),
            Aperture::Global | Aperture::Generic if !form.short => (self.cached_region(first), self.alone),
            _ => return None,
        };
        let room = region.len.checked_sub(size * WARP as u64)?;
        let inside = first.wrapping_sub(region.start) <= room && last.wrapping_sub(region.start) <= room;
        if !inside || (first | y) % size != 0 || !region.writable && request.access != Access::Load {
            return None;
        }
        if request.access != Access::Load && request.aperture != Aperture::Shared {
            self.progressed.set(true);
        }
        let skipped = u64::from(top - lanes.geometry.y[0][0]);
        let first = region.host_of(first.wrapping_sub(y.wrapping_mul(skipped)));
        // SAFETY: the first and the last active warp's rows are inside the region, and the others lie between.
        Some(unsafe { Rows::new(first, y as isize, size as usize, private) })
    }
}

impl Rows {
    /// # Safety
    /// Each active warp has 32 places of `size` bytes of guest memory at `first + pitch * warp`, for as long as the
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

    #[inline(always)]
    pub(crate) fn store<T: Lane + Plain>(&self, simd: impl Simd, lanes: &Lanes<'_>, slot: Slot) {
        assert!(self.size == size_of::<T>());
        let source = lanes.source::<T>(simd, slot);
        for warp in lanes.warps() {
            let (start, active) = (self.start(warp), lanes.active_in(warp));
            // SAFETY: see `new`.
            unsafe {
                if active == !0 {
                    write(start, values::<T, WARP>(source.row(simd, warp)));
                } else if self.private {
                    let old = words(read::<Row<T>>(start));
                    write(start, values::<T, WARP>(simd.blend(active, source.row(simd, warp), old)));
                } else {
                    for lane in Bits(active) {
                        write(start.add(lane * size_of::<T>()), source.get(warp, lane));
                    }
                }
            }
        }
    }
}
