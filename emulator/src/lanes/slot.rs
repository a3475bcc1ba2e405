//! Places in a register file, and sets of them.

use std::ops::{BitOr, BitOrAssign};

use super::{GANG_WARPS, WARP};

/// What a slot holds for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    /// Up to 32 bits. Those above a narrower value mean nothing: readers cut them off.
    Narrow,
    /// 64 bits.
    Wide,
    /// One bit.
    Predicate,
}

impl Class {
    /// The class that holds that many bits, from 1 to 64.
    pub(crate) const fn of_bits(bits: u32) -> Self {
        match bits {
            1 => Self::Predicate,
            0..=32 => Self::Narrow,
            _ => Self::Wide,
        }
    }

    /// The bytes that hold one warp's lanes.
    pub(super) const fn row_bytes(self) -> usize {
        match self {
            Self::Narrow => 4 * WARP,
            Self::Wide => 8 * WARP,
            Self::Predicate => WARP / 8,
        }
    }

    /// A slot's size: a header, a row for each warp, and a spare row that holds a uniform value for all of them.
    pub(crate) const fn slot_bytes(self) -> usize {
        Slot::HEADER_BYTES + ((GANG_WARPS + 1) * self.row_bytes()).next_multiple_of(Slot::HEADER_BYTES)
    }
}

/// A place in a register file: its class, its offset, and its bit in a [`LiveSet`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Slot(u32);

impl Slot {
    pub(super) const HEADER_BYTES: usize = 64;
    const CLASS_SHIFT: u32 = 30;
    const BIT_MASK: u32 = 63;
    /// Offsets stay below this.
    pub(crate) const MAX_OFFSET: usize = 1 << Self::CLASS_SHIFT;

    /// A slot whose value never outlives a straight run of operations, so no waiting path can need it.
    pub(crate) fn transient(class: Class, offset: usize) -> Self {
        assert!(offset < Self::MAX_OFFSET && offset.is_multiple_of(Self::HEADER_BYTES));
        Self((class as u32) << Self::CLASS_SHIFT | offset as u32)
    }

    /// The `nth` slot of a function that a waiting path may need. Slots that share a bit only cost a blend.
    pub(crate) fn lasting(class: Class, offset: usize, nth: usize) -> Self {
        Self(Self::transient(class, offset).0 | (1 + nth as u32 % (Self::BIT_MASK - 1)))
    }

    /// This slot, with every write keeping the inactive lanes and filling in the active ones.
    pub(crate) fn always_blended(self) -> Self {
        Self(self.0 | Self::BIT_MASK)
    }

    #[inline(always)]
    pub(crate) fn class(self) -> Class {
        match self.0 >> Self::CLASS_SHIFT {
            0 => Class::Narrow,
            1 => Class::Wide,
            _ => Class::Predicate,
        }
    }

    #[inline(always)]
    pub(super) fn offset(self) -> usize {
        (self.0 & !Self::BIT_MASK) as usize % Self::MAX_OFFSET
    }
}

/// Slots whose inactive lanes a write must keep, because a waiting path will read them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LiveSet(u64);

impl LiveSet {
    /// Only the slots that are always blended.
    pub(crate) const LEAST: Self = Self(1 << Slot::BIT_MASK);
    /// All but the transient slots.
    pub(crate) const LASTING: Self = Self(!1);

    pub(crate) fn insert(&mut self, slot: Slot) {
        self.0 |= 1 << (slot.0 & Slot::BIT_MASK) & Self::LASTING.0;
    }

    #[inline(always)]
    pub(super) fn contains(self, slot: Slot) -> bool {
        self.0 >> (slot.0 & Slot::BIT_MASK) & 1 != 0
    }
}

impl BitOr for LiveSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for LiveSet {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}
