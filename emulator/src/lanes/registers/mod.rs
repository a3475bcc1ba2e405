//! The register file, and the accessors through which operations read and write it.
//!
//! # Why the `unsafe` here is sound
//!
//! - Slots come from the allocator of the function whose [`RegisterFile`] is current, so each lies inside it,
//!   and two slots are the same or apart. Rows are touched only after a check of the slot's class.
//! - Rows pass by value and no reference into the file is handed out, so a destination may also be a source.
//! - A header's `rows` is null, points into its own slot, or was lent by [`Lanes::borrow`]. Rows are read only
//!   for a [`Warp`], and lent rows cover all of those.
//! - A `Lanes` is used by one thread, and its file's storage doesn't move or go while the gang runs.

mod read;
mod write;

use std::cell::Cell;

use super::{Affine, Bits, Extent, GANG_WARPS, Geometry, LiveSet, Mask, Simd, Slot};

/// How much is known of a slot without looking at its lanes. The `|` of shapes is the shape of a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape(u64);

impl Shape {
    pub(crate) const UNIFORM: Self = Self(0);
    pub(crate) const AFFINE: Self = Self(1);
    pub(crate) const VARYING: Self = Self(3);
}

impl std::ops::BitOr for Shape {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// All zeros is a uniform zero.
#[repr(C)]
struct Header {
    /// The value, unless it is varying.
    affine: Affine,
    shape: Shape,
    /// Warp 0's row, or null until someone asks for the lanes of a uniform or affine value.
    rows: *const u8,
    /// Bytes from one warp's row to the next.
    pitch: isize,
}

#[derive(Clone)]
#[repr(C, align(64))]
struct Line(Cell<[u64; Slot::HEADER_BYTES / 8]>);

/// The registers of one call of one function, for a gang.
pub(crate) struct RegisterFile(Box<[Line]>);

impl RegisterFile {
    pub(crate) fn new(bytes: usize) -> Self {
        Self(vec![Line(Cell::default()); bytes.div_ceil(size_of::<Line>())].into())
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&*self.0)
    }

    /// Everything in the file, in no useful form but to tell whether it has changed.
    pub(crate) fn words(&self) -> impl Iterator<Item = u64> {
        self.0.iter().flat_map(|line| line.0.get())
    }
}

/// A warp of the gang from the first active one to the last.
#[derive(Clone, Copy)]
pub(crate) struct Warp(pub(super) usize);

impl Warp {
    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        self.0 % GANG_WARPS
    }
}

/// The lanes that are running, and their registers.
#[derive(Clone)]
pub(crate) struct Lanes<'a> {
    active: Mask,
    warps: u32,
    extent: Extent,
    file: *mut u8,
    /// The slots that waiting paths need.
    pub protected: LiveSet,
    pub geometry: &'a Geometry,
}

/// Which lanes are running, and what they must keep: all of [`Lanes`] that a branch changes.
pub(crate) struct Activation {
    active: Mask,
    warps: u32,
    extent: Extent,
    protected: LiveSet,
}

impl Activation {
    #[inline(always)]
    pub(crate) fn lanes(&self) -> Mask {
        self.active
    }
}

impl<'a> Lanes<'a> {
    #[inline(always)]
    pub(crate) fn new(geometry: &'a Geometry, file: &RegisterFile, active: Mask) -> Self {
        let file = file.0.as_ptr().cast_mut().cast();
        let warps = active.warps();
        Self { active, warps, extent: geometry.extent(warps), file, protected: LiveSet::LEAST, geometry }
    }

    /// Changes to another call's registers.
    #[inline(always)]
    pub(crate) fn enter(&mut self, file: &RegisterFile) {
        self.file = file.0.as_ptr().cast_mut().cast();
    }

    #[inline(always)]
    pub(crate) fn activate(&mut self, simd: impl Simd, active: Mask) {
        (self.active, self.warps) = (active, simd.warps(active));
        self.extent = self.geometry.extent(self.warps);
    }

    #[inline(always)]
    pub(crate) fn activation(&self) -> Activation {
        Activation { active: self.active, warps: self.warps, extent: self.extent, protected: self.protected }
    }

    #[inline(always)]
    pub(crate) fn restore(&mut self, saved: &Activation) {
        (self.active, self.warps, self.extent, self.protected) =
            (saved.active, saved.warps, saved.extent, saved.protected);
    }

    /// The same registers, with only those of the active lanes that are in `mask`.
    #[inline(always)]
    pub(crate) fn narrowed_to(&self, simd: impl Simd, mask: Mask) -> Self {
        let mut narrowed = self.clone();
        narrowed.activate(simd, self.active & mask);
        narrowed
    }

    #[inline(always)]
    pub(crate) fn active(&self) -> Mask {
        self.active
    }

    /// The active lanes of one warp.
    #[inline(always)]
    pub(crate) fn active_in(&self, warp: Warp) -> u32 {
        self.active.0[warp.index()]
    }

    /// A bit for each active warp.
    #[inline(always)]
    pub(crate) fn warp_bits(&self) -> u32 {
        self.warps
    }

    #[inline(always)]
    pub(crate) fn warps(&self) -> impl Iterator<Item = Warp> + use<> {
        Bits(self.warps).map(Warp)
    }

    /// The active warps and any idle ones between them, for work that is cheaper to do than to skip.
    #[inline(always)]
    pub(crate) fn span(&self) -> impl Iterator<Item = Warp> + use<> {
        let end = u8::BITS - (self.warps as u8).leading_zeros();
        (self.warps.trailing_zeros() as usize..end as usize).map(Warp)
    }

    /// A box round the active warps' lanes, active or not.
    #[inline(always)]
    pub(crate) fn extent(&self) -> Extent {
        self.extent
    }

    #[inline(always)]
    fn header(&self, slot: Slot) -> *mut Header {
        self.file.wrapping_add(slot.offset()).cast()
    }

    #[inline(always)]
    fn own_rows(&self, slot: Slot) -> *mut u8 {
        self.file.wrapping_add(slot.offset() + Slot::HEADER_BYTES)
    }
}
