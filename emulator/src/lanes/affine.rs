//! Values of the form `base + x * X + y * Y` over the lanes' coordinates, which stand for a whole register.
//!
//! Sums and products wrap as the register does, so they are always right. Whatever depends on a value's size
//! first asks for its [`range`](Affine::range), which is known only if no lane wraps.

use super::{Extent, Geometry};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Affine {
    pub base: u64,
    pub x: u64,
    pub y: u64,
}

impl Affine {
    /// Steps below this size can be multiplied by a coordinate without overflow.
    const STEP_BITS: u32 = 40;

    #[inline(always)]
    pub(crate) fn uniform(base: u64) -> Self {
        Self { base, x: 0, y: 0 }
    }

    #[inline(always)]
    pub(crate) fn is_uniform(self) -> bool {
        self.x | self.y == 0
    }

    #[inline(always)]
    fn each(self, change: impl Fn(u64) -> u64) -> Self {
        Self { base: change(self.base), x: change(self.x), y: change(self.y) }
    }

    #[inline(always)]
    pub(crate) fn at(self, x: u32, y: u32) -> u64 {
        self.base.wrapping_add(self.x.wrapping_mul(x.into())).wrapping_add(self.y.wrapping_mul(y.into()))
    }

    #[inline(always)]
    pub(crate) fn plus(self, other: Self) -> Self {
        let (x, y) = (self.x.wrapping_add(other.x), self.y.wrapping_add(other.y));
        Self { base: self.base.wrapping_add(other.base), x, y }
    }

    #[inline(always)]
    pub(crate) fn minus(self, other: Self) -> Self {
        self.plus(other.each(u64::wrapping_neg))
    }

    #[inline(always)]
    pub(crate) fn scaled(self, factor: u64) -> Self {
        self.each(|term| term.wrapping_mul(factor))
    }

    /// The product, if one factor is uniform.
    #[inline(always)]
    pub(crate) fn times(self, other: Self) -> Option<Self> {
        if other.is_uniform() {
            Some(self.scaled(other.base))
        } else {
            self.is_uniform().then(|| other.scaled(self.base))
        }
    }

    /// The one form of a 32-bit value: its base without sign, and its steps with.
    #[inline(always)]
    pub(crate) fn narrowed(self) -> Self {
        Self { base: u64::from(self.base as u32), ..self.each(|term| term as i32 as u64) }
    }

    /// The least and greatest value in the box, as signed 64-bit numbers, unless they are too large to tell.
    #[inline(always)]
    pub(crate) fn range(self, extent: Extent) -> Option<(i64, i64)> {
        if self.base.wrapping_add(1 << 62) >> 63 != 0 {
            None
        } else if (self.x | self.y) >> Self::STEP_BITS == 0 {
            let corner = |end: usize| self.at(extent.x[end].into(), extent.y[end].into()) as i64;
            Some((corner(0), corner(1)))
        } else {
            let ends = |step: u64, [first, last]: [u16; 2]| {
                let (step, ends) =
                    (step as i64, if (step as i64) < 0 { [last, first] } else { [first, last] });
                let small = step.unsigned_abs() >> Self::STEP_BITS == 0;
                small.then(|| (step * i64::from(ends[0]), step * i64::from(ends[1])))
            };
            let (x, y) = (ends(self.x, extent.x)?, ends(self.y, extent.y)?);
            Some((self.base as i64 + x.0 + y.0, self.base as i64 + x.1 + y.1))
        }
    }

    /// The numbers that a `BITS`-bit register stands for, with their range, if no lane in the box wraps.
    #[inline(always)]
    pub(crate) fn exact<const BITS: u32>(self, signed: bool, extent: Extent) -> Option<(Self, (i64, i64))> {
        if self.is_uniform() && BITS == 32 {
            let value = if signed { i64::from(self.base as i32) } else { i64::from(self.base as u32) };
            return Some((Self::uniform(value as u64), (value, value)));
        } else if BITS == 64 {
            return self.range(extent).filter(|&(least, _)| signed || least >= 0).map(|range| (self, range));
        }
        let (least, greatest) = self.range(extent)?;
        let floor = if signed { -(1 << (BITS - 1)) } else { 0 };
        let turns = (least - floor) >> BITS << BITS;
        let exact = Self { base: self.base.wrapping_sub(turns as u64), ..self };
        ((greatest - turns - floor) >> BITS == 0).then_some((exact, (least - turns, greatest - turns)))
    }

    /// The parts above and below bit `bit`, if no lane in the box carries from one into the other.
    #[inline(always)]
    pub(crate) fn split(self, bit: u32, extent: Extent) -> Option<(Self, Self)> {
        let low_bits = 1u64.checked_shl(bit)? - 1;
        let step = |term: u64| if term & low_bits == 0 { 0 } else { term };
        let mut low = Self { base: self.base & low_bits, x: step(self.x), y: step(self.y) };
        let (least, greatest) = low.range(extent)?;
        low.base = low.base.wrapping_sub((least >> bit << bit) as u64);
        (least >> bit == greatest >> bit).then(|| (self.minus(low), low))
    }

    /// The signed quotient by `2^bit`, of a value whose terms are all multiples of that.
    #[inline(always)]
    pub(crate) fn shifted_right(self, bit: u32) -> Self {
        self.each(|term| (term as i64 >> bit) as u64)
    }

    /// How many of the low bits are zero in every lane.
    #[inline(always)]
    pub(crate) fn trailing_zeros(self) -> u32 {
        (self.base | self.x | self.y).trailing_zeros()
    }

    /// The value in the gang's lane 0 and its step from lane to lane, if that step is always the same.
    #[inline(always)]
    pub(crate) fn linear(self, geometry: &Geometry) -> Option<(u64, u64)> {
        let first = self.base.wrapping_add(self.x.wrapping_mul(geometry.first_thread.into()));
        (self.y == self.x.wrapping_mul(geometry.width.into())).then_some((first, self.x))
    }
}
