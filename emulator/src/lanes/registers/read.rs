//! Reads slots. A uniform or affine value gets rows only when someone asks for its lanes.

use std::marker::PhantomData;

use super::{Lanes, Shape, Warp};
use crate::lanes::{Affine, Class, GANG_WARPS, Lane, Mask, Portable, Row, Simd, Slot, Source, WARP, Word};

impl Lanes<'_> {
    #[inline(always)]
    pub(crate) fn shape(&self, slot: Slot) -> Shape {
        // SAFETY: see `registers`.
        unsafe { (*self.header(slot)).shape }
    }

    /// The slot's value. It means nothing if the slot is varying.
    #[inline(always)]
    pub(crate) fn affine(&self, slot: Slot) -> Affine {
        // SAFETY: see `registers`.
        unsafe { (*self.header(slot)).affine }
    }

    /// The slot's bits, if it is known to have the same ones in every lane.
    #[inline(always)]
    pub(crate) fn uniform(&self, slot: Slot) -> Option<u64> {
        (self.shape(slot) == Shape::UNIFORM).then(|| self.affine(slot).base)
    }

    /// One lane's bits, from a slot of any class. A true predicate is 32 ones.
    ///
    /// # Panics
    /// If the lane's warp isn't active.
    pub(crate) fn get(&self, slot: Slot, lane: usize) -> u64 {
        let (warp, lane) = (lane / WARP, lane % WARP);
        assert!(self.warps >> warp & 1 != 0, "a lane of an idle warp was read");
        match slot.class() {
            Class::Narrow => self.source::<u32>(Portable, slot).get(Warp(warp), lane).into(),
            Class::Wide => self.source::<u64>(Portable, slot).get(Warp(warp), lane),
            Class::Predicate => (self.predicate(slot).0[warp] >> lane & 1).wrapping_neg().into(),
        }
    }

    /// One warp's bits, from a slot of any class.
    pub(crate) fn bits_row(&self, slot: Slot, warp: Warp) -> Row<u64> {
        match slot.class() {
            Class::Narrow => self.source::<u32>(Portable, slot).row(Portable, warp).map(u64::from),
            Class::Wide => self.source::<u64>(Portable, slot).row(Portable, warp),
            Class::Predicate => self.source::<bool>(Portable, slot).row(Portable, warp).map(u64::from),
        }
    }

    /// The lanes where a predicate holds. Those that aren't active mean nothing.
    #[inline(always)]
    pub(crate) fn predicate(&self, slot: Slot) -> Mask {
        match self.uniform(slot) {
            Some(bits) => Mask([bits as u32; GANG_WARPS]),
            // SAFETY: see `registers`. Every class has room for a mask, and predicates are never lent.
            None => unsafe { self.own_rows(slot).cast::<Mask>().read() },
        }
    }

    /// Opens a slot for reading. Open every source before any destination.
    #[inline(always)]
    pub(crate) fn source<T: Lane>(&self, simd: impl Simd, slot: Slot) -> Source<'_, T> {
        assert!(slot.class() == T::CLASS);
        let header = self.header(slot);
        // SAFETY: see `registers`.
        unsafe {
            if (*header).rows.is_null() {
                if self.shape(slot) == Shape::UNIFORM {
                    let spare = self.own_rows(slot).add(GANG_WARPS * T::CLASS.row_bytes());
                    write_uniform_row(spare, T::CLASS, self.affine(slot).base);
                    ((*header).rows, (*header).pitch) = (spare, 0);
                } else {
                    self.fill(simd, slot);
                }
            }
            Source { rows: (*header).rows, pitch: (*header).pitch, lanes: PhantomData }
        }
    }

    /// Writes a uniform or affine value out into every one of the slot's own rows.
    #[inline(always)]
    pub(super) fn fill(&self, simd: impl Simd, slot: Slot) {
        simd.outlined(
            #[inline(always)]
            move || {
                let (rows, class, value) = (self.own_rows(slot), slot.class(), self.affine(slot));
                // SAFETY: see `registers`.
                unsafe {
                    for warp in 0..GANG_WARPS {
                        let row = rows.add(warp * class.row_bytes());
                        match class {
                            _ if value.is_uniform() => write_uniform_row(row, class, value.base),
                            Class::Wide => row.cast::<Row<u64>>().write(self.affine_row(value, warp)),
                            _ => row.cast::<Row<u32>>().write(self.affine_row(value, warp)),
                        }
                    }
                    ((*self.header(slot)).rows, (*self.header(slot)).pitch) =
                        (rows, class.row_bytes() as isize);
                }
            },
        );
    }

    #[inline(always)]
    pub(crate) fn affine_row<W: Word>(&self, value: Affine, warp: usize) -> Row<W> {
        let (x, y) = (&self.geometry.x[warp], &self.geometry.y[warp]);
        let mut row = [W::default(); WARP];
        for lane in 0..WARP {
            // Said this way, the compiler sees that 32-bit products will do.
            row[lane] = W::from_low_bits(match size_of::<W>() {
                4 => (value.base as u32)
                    .wrapping_add((value.x as u32).wrapping_mul(x[lane]))
                    .wrapping_add((value.y as u32).wrapping_mul(y[lane]))
                    .into(),
                _ => value.at(x[lane], y[lane]),
            });
        }
        row
    }
}

/// # Safety
/// `row` is a row of a slot of that class.
#[inline(always)]
unsafe fn write_uniform_row(row: *mut u8, class: Class, bits: u64) {
    // SAFETY: each arm writes one row of its class.
    unsafe {
        match class {
            Class::Narrow => row.cast::<Row<u32>>().write([bits as u32; WARP]),
            Class::Wide => row.cast::<Row<u64>>().write([bits; WARP]),
            Class::Predicate => row.cast::<u32>().write(bits as u32),
        }
    }
}
