//! Slots that an operation has opened. The argument for the `unsafe` here is in [`registers`](super::registers).

use std::marker::PhantomData;

use super::{Class, Lane, Mask, Row, Simd, WARP, Warp};

/// A slot, open for reading.
pub(crate) struct Source<'a, T> {
    pub(super) rows: *const u8,
    pub(super) pitch: isize,
    pub(super) lanes: PhantomData<&'a T>,
}

/// A slot, open for writing. Every active warp's row must be put.
pub(crate) struct Dest<'a, T> {
    pub(super) rows: *mut u8,
    /// The lanes to write; `None` if the others don't matter.
    pub(super) only: Option<&'a Mask>,
    pub(super) lanes: PhantomData<T>,
}

impl<T: Lane> Source<'_, T> {
    #[inline(always)]
    fn at(&self, warp: Warp) -> *const u8 {
        self.rows.wrapping_offset(self.pitch * warp.0 as isize)
    }

    /// One warp's words. Those of inactive lanes mean nothing.
    #[inline(always)]
    pub(crate) fn row(&self, simd: impl Simd, warp: Warp) -> Row<T::Word> {
        // SAFETY: see `registers`. A predicate's word is `u32`.
        unsafe {
            if T::CLASS == Class::Predicate {
                return std::mem::transmute_copy(&simd.expand(self.at(warp).cast::<u32>().read()));
            }
            self.at(warp).cast::<Row<T::Word>>().read_unaligned()
        }
    }

    /// One lane of a warp, from a slot that isn't a predicate.
    #[inline(always)]
    pub(crate) fn get(&self, warp: Warp, lane: usize) -> T {
        assert!(T::CLASS != Class::Predicate);
        // SAFETY: see `registers`.
        T::from_word(unsafe { self.at(warp).cast::<T::Word>().add(lane % WARP).read_unaligned() })
    }
}

impl<T: Lane> Dest<'_, T> {
    /// Writes one warp's words. Those of inactive lanes may be anything.
    #[inline(always)]
    pub(crate) fn put(&self, simd: impl Simd, warp: Warp, row: Row<T::Word>) {
        let only = self.only.map_or(!0, |active| active.0[warp.index()]);
        // SAFETY: see `registers`. A predicate's word is `u32`.
        unsafe {
            let at = self.rows.add(warp.index() * T::CLASS.row_bytes());
            if T::CLASS == Class::Predicate {
                let (at, bits) = (at.cast::<u32>(), simd.pack(&std::mem::transmute_copy(&row)));
                return at.write(bits & only | at.read() & !only);
            }
            simd.write_lanes(at.cast(), only, row);
        }
    }

    /// Writes one lane, in a slot that isn't a predicate.
    #[inline(always)]
    pub(crate) fn set(&self, warp: Warp, lane: usize, value: T) {
        assert!(T::CLASS != Class::Predicate);
        // SAFETY: see `registers`.
        unsafe { self.rows.cast::<T::Word>().add(warp.index() * WARP + lane % WARP).write(value.into_word()) }
    }
}
