//! Sets of a gang's lanes.

use std::ops::{BitAnd, BitOr, BitOrAssign, BitXor, Not};

pub(crate) const WARP: usize = ptxemu_trace::WARP_SIZE;
pub(crate) const GANG_WARPS: usize = ptxemu_trace::GANG_WARPS;
pub(crate) const GANG_LANES: usize = GANG_WARPS * WARP;

/// A value for each lane of one warp.
pub(crate) type Row<T> = [T; WARP];

/// The positions of a word's set bits, lowest first.
#[derive(Clone, Copy)]
pub(crate) struct Bits(pub u32);

impl Iterator for Bits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let bits = std::num::NonZeroU32::new(self.0)?;
        self.0 &= self.0 - 1;
        Some(bits.trailing_zeros() as usize)
    }
}

/// A set of a gang's lanes: a word for each warp.
#[derive(Clone, Copy, Debug, Default, Eq)]
#[repr(C, align(32))]
pub(crate) struct Mask(pub [u32; GANG_WARPS]);

impl Mask {
    pub(crate) const NONE: Self = Self([0; GANG_WARPS]);
    pub(crate) const ALL: Self = Self([!0; GANG_WARPS]);

    /// The mask whose word for each warp is `word(warp)`.
    #[inline(always)]
    pub(crate) fn from_words(mut word: impl FnMut(usize) -> u32) -> Self {
        let mut mask = Self::NONE;
        for warp in 0..GANG_WARPS {
            mask.0[warp] = word(warp);
        }
        mask
    }

    /// The first `count` lanes.
    #[inline(always)]
    pub(crate) fn below(count: usize) -> Self {
        static PREFIXES: [Mask; GANG_LANES + 1] = {
            let mut masks = [Mask::NONE; GANG_LANES + 1];
            let mut lane = 0;
            while lane < GANG_LANES {
                masks[lane + 1] = masks[lane];
                masks[lane + 1].0[lane / WARP] |= 1 << (lane % WARP);
                lane += 1;
            }
            masks
        };
        PREFIXES[count.min(GANG_LANES)]
    }

    /// Every lane of the warps whose bits are set.
    #[inline(always)]
    pub(crate) fn of_warps(warps: u32) -> Self {
        Self::from_words(|warp| (warps >> warp & 1).wrapping_neg())
    }

    /// A bit for each warp that has a lane here.
    #[inline]
    pub(crate) fn warps(self) -> u32 {
        (0..GANG_WARPS).fold(0, |bits, warp| bits | u32::from(self.0[warp] != 0) << warp)
    }

    #[inline(always)]
    fn pairs(self) -> [u64; 4] {
        let pair = |at: usize| u64::from(self.0[2 * at]) | u64::from(self.0[2 * at + 1]) << 32;
        [pair(0), pair(1), pair(2), pair(3)]
    }

    #[inline(always)]
    pub(crate) fn is_empty(self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    #[inline(always)]
    pub(crate) fn count(self) -> u32 {
        let [a, b, c, d] = self.pairs();
        a.count_ones() + b.count_ones() + c.count_ones() + d.count_ones()
    }

    #[inline(always)]
    pub(crate) fn without(self, other: Self) -> Self {
        self & !other
    }

    pub(crate) fn insert(&mut self, lane: usize) {
        self.0[lane / WARP] |= 1 << (lane % WARP);
    }

    /// The lanes' numbers in the gang, lowest first.
    pub(crate) fn lanes(self) -> impl Iterator<Item = usize> {
        (0..GANG_WARPS).flat_map(move |warp| Bits(self.0[warp]).map(move |lane| warp * WARP + lane))
    }

    /// The lowest lane, or 0 if there is none.
    pub(crate) fn first(self) -> usize {
        self.lanes().next().unwrap_or(0)
    }
}

impl PartialEq for Mask {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        (*self ^ *other).is_empty()
    }
}

macro_rules! wordwise {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Mask {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self::from_words(|warp| self.0[warp].$method(other.0[warp]))
            }
        }
    )*};
}

wordwise!(BitAnd bitand, BitOr bitor, BitXor bitxor);

impl BitOrAssign for Mask {
    #[inline(always)]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl Not for Mask {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ Self::ALL
    }
}
