//! An access as the lowering describes it.

use ptxemu_trace::Access;

use super::Aperture;
use crate::lanes::{Affine, Lanes, Row, Shape, Simd, Slot, WARP, Warp};

/// What an access asks of memory in each lane.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Request {
    pub aperture: Aperture,
    pub access: Access,
    pub size: u32,
    /// A power of two.
    pub align: u32,
}

impl Request {
    /// An access that is aligned to its size, a power of two.
    pub(crate) fn natural(aperture: Aperture, access: Access, size: u32) -> Self {
        Self { aperture, access, size, align: size }
    }
}

/// An address is `base + (index << shift) + offset`, with a 64-bit base and a 32-bit index.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Addressing {
    pub offset: i64,
    /// At most [`MAX_SHIFT`](Self::MAX_SHIFT).
    pub shift: u32,
    /// Whether the index is extended with its sign.
    pub signed: bool,
    /// Whether the sum is cut to 32 bits. The faster tiers needn't cut it: a sum that is in bounds is short already.
    pub short: bool,
    /// Whether the block's access before this one had the same index, read in the same way.
    pub same_index: bool,
    /// Whether to go lane by lane at once.
    pub lane_by_lane: bool,
}

impl Addressing {
    pub(crate) const MAX_SHIFT: u32 = 24;

    #[inline(always)]
    pub(super) fn address(&self, base: u64, index: u32) -> u64 {
        let index = if self.signed { index as i32 as u64 } else { index.into() };
        let sum = base.wrapping_add(index << self.shift).wrapping_add(self.offset as u64);
        if self.short { u64::from(sum as u32) } else { sum }
    }
}

/// The registers that an address is made from.
#[derive(Clone, Copy)]
pub(crate) struct AddressSlots<'a> {
    pub base: Slot,
    pub index: Slot,
    pub stack_top: Slot,
    pub form: &'a Addressing,
}

impl<'a> AddressSlots<'a> {
    /// The address whose registers are the first three of these.
    #[inline(always)]
    pub(crate) fn new(slots: &[Slot], form: &'a Addressing) -> Self {
        Self { base: slots[0], index: slots[1], stack_top: slots[2], form }
    }

    /// The address of one of the gang's active lanes.
    pub(crate) fn of_lane(&self, lanes: &Lanes<'_>, lane: usize) -> u64 {
        self.form.address(lanes.get(self.base, lane), lanes.get(self.index, lane) as u32)
    }

    /// The addresses of the active warps, if they are affine.
    #[inline(always)]
    pub(crate) fn affine(&self, lanes: &Lanes<'_>) -> Option<Affine> {
        let (base_shape, index, extent) = (lanes.shape(self.base), lanes.affine(self.index), lanes.extent());
        if base_shape | lanes.shape(self.index) == Shape::VARYING {
            return None;
        }
        let (offset, scale) = (Affine::uniform(self.form.offset as u64), 1 << self.form.shift);
        if self.form.short {
            return Some(index.scaled(scale).plus(offset).narrowed());
        }
        let (index, _) = index.exact::<32>(self.form.signed, extent)?;
        Some(lanes.affine(self.base).plus(index.scaled(scale)).plus(offset))
    }

    /// One warp's addresses.
    #[inline(always)]
    pub(crate) fn row(&self, simd: impl Simd, lanes: &Lanes<'_>, warp: Warp) -> Row<u64> {
        let (base, index) = (lanes.source::<u64>(simd, self.base), lanes.source::<u32>(simd, self.index));
        let (mut row, index, form) = (base.row(simd, warp), index.row(simd, warp), *self.form);
        for lane in 0..WARP {
            row[lane] = form.address(row[lane], index[lane]);
        }
        row
    }
}
