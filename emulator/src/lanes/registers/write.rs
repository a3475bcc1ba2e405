//! Writes slots. The idle lanes are kept only if a waiting path needs them.

use std::marker::PhantomData;

use super::{Lanes, Shape, Warp};
use crate::lanes::{Affine, Class, Dest, GANG_WARPS, Lane, Mask, Portable, Row, Simd, Slot, Word};

impl Lanes<'_> {
    /// Opens a slot for writing.
    #[inline(always)]
    pub(crate) fn dest<T: Lane>(&self, simd: impl Simd, slot: Slot) -> Dest<'_, T> {
        assert!(slot.class() == T::CLASS);
        let (header, rows, blend) = (self.header(slot), self.own_rows(slot), self.protected.contains(slot));
        // SAFETY: see `registers`.
        unsafe {
            if blend && self.shape(slot) != Shape::VARYING && (*header).rows != rows {
                self.fill(simd, slot);
            }
            ((*header).shape, (*header).rows, (*header).pitch) =
                (Shape::VARYING, rows, T::CLASS.row_bytes() as isize);
        }
        Dest { rows, only: blend.then_some(&self.active), lanes: PhantomData }
    }

    /// Gives every active lane the same bits, which must fit the slot's class as [`Lane::into_raw`] makes them.
    #[inline(always)]
    pub(crate) fn set_uniform(&self, simd: impl Simd, slot: Slot, bits: u64) {
        self.set_known(simd, slot, Shape::UNIFORM, Affine::uniform(bits));
    }

    /// Gives the active lanes of a `T` slot an affine value. A predicate's must be uniform.
    #[inline(always)]
    pub(crate) fn set_affine<T: Lane>(&self, simd: impl Simd, slot: Slot, value: Affine) {
        let value = if T::CLASS == Class::Wide { value } else { value.narrowed() };
        self.set_known(simd, slot, if value.is_uniform() { Shape::UNIFORM } else { Shape::AFFINE }, value);
    }

    /// Whether a write must keep the slot's idle lanes, and so can't leave it uniform or affine.
    #[inline(always)]
    pub(crate) fn blends(&self, slot: Slot) -> bool {
        self.protected.contains(slot)
    }

    #[inline(always)]
    fn set_known(&self, simd: impl Simd, slot: Slot, shape: Shape, affine: Affine) {
        if self.protected.contains(slot) {
            let Affine { base, x, y } = affine;
            return simd.outlined(
                #[inline(always)]
                move || self.blend_known(simd, slot, Affine { base, x, y }),
            );
        }
        let header = self.header(slot);
        // SAFETY: see `registers`.
        unsafe { ((*header).affine, (*header).shape, (*header).rows) = (affine, shape, std::ptr::null()) };
    }

    #[inline(always)]
    fn blend_known(&self, simd: impl Simd, slot: Slot, value: Affine) {
        match slot.class() {
            Class::Narrow => self.write::<u32>(
                simd,
                slot,
                #[inline(always)]
                |warp| self.affine_row(value, warp.index()),
            ),
            Class::Wide => self.write::<u64>(
                simd,
                slot,
                #[inline(always)]
                |warp| self.affine_row(value, warp.index()),
            ),
            Class::Predicate => self.set_predicate(slot, Mask([value.base as u32; GANG_WARPS])),
        }
    }

    /// Makes a predicate hold in those of the active lanes that are in `mask`.
    #[inline(always)]
    pub(crate) fn set_predicate(&self, slot: Slot, mut mask: Mask) {
        if self.protected.contains(slot) {
            mask = mask & self.active | self.predicate(slot).without(self.active);
        }
        let (header, rows) = (self.header(slot), self.own_rows(slot));
        // SAFETY: see `registers`. Every class has room for a mask.
        unsafe {
            rows.cast::<Mask>().write(mask);
            ((*header).shape, (*header).rows, (*header).pitch) =
                (Shape::VARYING, rows, size_of::<u32>() as isize);
        }
    }

    /// Writes `row(warp)` for each active warp. `row` may use only sources that are already open.
    #[inline(always)]
    pub(crate) fn write<T: Lane>(
        &self,
        simd: impl Simd,
        slot: Slot,
        mut row: impl FnMut(Warp) -> Row<T::Word>,
    ) {
        let dest = self.dest::<T>(simd, slot);
        for warp in self.warps() {
            dest.put(simd, warp, row(warp));
        }
    }

    /// As [`write`](Self::write), to a slot of any class. A true predicate is 32 ones.
    pub(crate) fn write_bits(&self, slot: Slot, mut row: impl FnMut(Warp) -> Row<u64>) {
        match slot.class() {
            Class::Narrow => self.write::<u32>(Portable, slot, |warp| row(warp).map(u32::from_low_bits)),
            Class::Wide => self.write::<u64>(Portable, slot, row),
            Class::Predicate => self.write::<bool>(Portable, slot, |warp| row(warp).map(u32::from_low_bits)),
        }
    }

    /// Gives a slot the value of one of the same class in `from`, which has these lanes or more.
    #[inline(always)]
    pub(crate) fn copy(&self, simd: impl Simd, slot: Slot, from: &Lanes<'_>, source: Slot) {
        assert!(slot.class() == source.class() && self.warps & !from.warps == 0);
        match slot.class() {
            _ if from.shape(source) != Shape::VARYING => {
                self.set_known(simd, slot, from.shape(source), from.affine(source));
            }
            Class::Narrow => {
                let source = from.source::<u32>(simd, source);
                self.write::<u32>(
                    simd,
                    slot,
                    #[inline(always)]
                    |warp| source.row(simd, warp),
                );
            }
            Class::Wide => {
                let source = from.source::<u64>(simd, source);
                self.write::<u64>(
                    simd,
                    slot,
                    #[inline(always)]
                    |warp| source.row(simd, warp),
                );
            }
            Class::Predicate => self.set_predicate(slot, from.predicate(source)),
        }
    }

    /// Gives every warp of a transient slot the same row.
    #[inline(always)]
    pub(crate) fn set_repeating<T: Lane>(&self, slot: Slot, row: Row<T::Word>) {
        assert!(slot.class() == T::CLASS && T::CLASS != Class::Predicate);
        let (header, rows) =
            (self.header(slot), self.own_rows(slot).wrapping_add(GANG_WARPS * T::CLASS.row_bytes()));
        // SAFETY: see `registers`.
        unsafe {
            rows.cast::<Row<T::Word>>().write(row);
            ((*header).shape, (*header).rows, (*header).pitch) = (Shape::VARYING, rows, 0);
        }
    }

    /// Makes rows in guest memory the value of a transient slot, with no copy.
    ///
    /// # Safety
    /// The slot isn't a predicate. For each [`Warp`], a whole row of its class at `rows + warp * pitch` stays
    /// readable until the slot's last use, and the active warps don't change before that.
    #[inline(always)]
    pub(crate) unsafe fn borrow(&self, slot: Slot, rows: *const u8, pitch: isize) {
        let header = self.header(slot);
        // SAFETY: see `registers`.
        unsafe { ((*header).shape, (*header).rows, (*header).pitch) = (Shape::VARYING, rows, pitch) };
    }
}
