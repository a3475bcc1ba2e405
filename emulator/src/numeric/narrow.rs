//! The formats that are narrower than `f32`. It holds each of their values exactly.

use super::{Direction, single};

/// A sign, an exponent and a fraction, in the low bits of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    exponent_bits: u32,
    pub fraction_bits: u32,
    /// The bits of the greatest finite number. Any above them, short of the sign, are not numbers.
    pub greatest: u32,
    /// Whether the next bits after `greatest` are an infinity, rather than a NaN.
    has_infinity: bool,
}

const F32_FRACTION_BITS: u32 = 23;
const F32_SIGN: u32 = 1 << 31;

impl Format {
    pub(crate) const F16: Self = Self::ieee(5, 10);
    pub(crate) const BF16: Self = Self::ieee(8, 7);
    pub(crate) const TF32: Self = Self::ieee(8, 10);
    pub(crate) const E5M2: Self = Self::ieee(5, 2);
    pub(crate) const E4M3: Self = Self { greatest: 0x7e, ..Self::finite(4, 3) };
    pub(crate) const E3M2: Self = Self::finite(3, 2);
    pub(crate) const E2M3: Self = Self::finite(2, 3);
    pub(crate) const E2M1: Self = Self::finite(2, 1);

    const fn finite(exponent_bits: u32, fraction_bits: u32) -> Self {
        let greatest = (1 << (exponent_bits + fraction_bits)) - 1;
        Self { exponent_bits, fraction_bits, greatest, has_infinity: false }
    }

    const fn ieee(exponent_bits: u32, fraction_bits: u32) -> Self {
        let finite = Self::finite(exponent_bits, fraction_bits);
        Self { greatest: finite.greatest - (1 << fraction_bits), has_infinity: true, ..finite }
    }

    #[inline(always)]
    pub(crate) const fn sign(self) -> u32 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    /// The NaN that arithmetic gives; in a format that has none, the greatest number.
    #[inline(always)]
    pub(crate) const fn nan(self) -> u32 {
        self.sign() - 1
    }

    #[inline(always)]
    pub(crate) const fn one(self) -> u32 {
        self.bias() << self.fraction_bits
    }

    #[inline(always)]
    const fn bias(self) -> u32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    /// What to add to an exponent field to make it that of an `f32`.
    #[inline(always)]
    const fn rebias(self) -> u32 {
        127 - self.bias()
    }

    /// The bits of an `f32`'s fraction that don't fit.
    #[inline(always)]
    pub(crate) const fn spare_bits(self) -> u32 {
        F32_FRACTION_BITS - self.fraction_bits
    }

    #[inline(always)]
    pub(crate) fn is_nan(self, bits: u32) -> bool {
        (bits & self.nan()) as i32 > (self.greatest + u32::from(self.has_infinity)) as i32
    }

    /// A subnormal becomes a zero of its sign.
    #[inline(always)]
    pub(crate) fn flush(self, bits: u32) -> u32 {
        if bits & self.nan() >> self.fraction_bits << self.fraction_bits == 0 {
            bits & self.sign()
        } else {
            bits
        }
    }

    /// A negative number becomes +0.
    #[inline(always)]
    pub(crate) fn relu(self, bits: u32) -> u32 {
        if (bits & self.sign() != 0) & !self.is_nan(bits) { 0 } else { bits }
    }

    /// Clamps to between +0 and 1. A NaN becomes +0.
    #[inline(always)]
    pub(crate) fn saturate(self, bits: u32) -> u32 {
        if (bits & self.sign() != 0) | self.is_nan(bits) { 0 } else { (bits & self.nan()).min(self.one()) }
    }

    /// The value of the low bits. A NaN keeps its sign and payload, if the format has an infinity.
    #[inline(always)]
    pub(crate) fn widen(self, bits: u32) -> f32 {
        if self.rebias() == 0 {
            return f32::from_bits(bits << self.spare_bits());
        }
        let magnitude = (bits & self.nan()) as i32;
        let aligned = (magnitude as u32) << self.spare_bits();
        let least = f32::from_bits((self.rebias() + 1 - self.fraction_bits) << F32_FRACTION_BITS);
        let subnormal = (magnitude as f32 * least).to_bits();
        let normal = aligned + (self.rebias() << F32_FRACTION_BITS);
        let finite = if magnitude < 1 << self.fraction_bits { subnormal } else { normal };
        let wide = if magnitude > self.greatest as i32 { aligned | f32::INFINITY.to_bits() } else { finite };
        f32::from_bits(wide | bits << self.sign().leading_zeros() & F32_SIGN)
    }

    /// An `f32` that compares as the low bits do, and is cheaper to make than their value. Its top bits are they.
    #[inline(always)]
    pub(crate) fn comparable(self, bits: u32) -> f32 {
        let nan = if self.is_nan(bits) { single::NAN.to_bits() } else { 0 };
        f32::from_bits(bits << self.sign().leading_zeros() | nan)
    }

    /// Rounds to nearest.
    #[inline(always)]
    pub(crate) fn nearest(self, value: f32) -> u32 {
        self.round(value, Direction::Nearest, false)
    }

    /// With `finite`, which a format that has no infinity needs, all that is too great becomes the greatest number.
    #[inline(always)]
    pub(crate) fn round(self, value: f32, direction: Direction, finite: bool) -> u32 {
        let (aligned, nearest) = (self.align(value), direction == Direction::Nearest);
        let (lost, outward) = ((1 << aligned.shift) - 1, direction.is_outward(value.is_sign_negative()));
        let under_half_or_half = (lost >> 1) + (aligned.bits >> aligned.shift & 1);
        let directed = if outward { lost } else { 0 };
        let increment = if nearest { under_half_or_half } else { directed };
        self.finish(value, aligned.cut(increment), !finite & (nearest | outward | value.is_infinite()))
    }

    /// Rounds outward if the [spare bits](Self::spare_bits) of `random`, added to the leading bits that are lost,
    /// make a carry.
    #[inline(always)]
    pub(crate) fn round_at_random(self, value: f32, random: u32, finite: bool) -> u32 {
        let aligned = self.align(value);
        let increment = (random & ((1 << self.spare_bits()) - 1)) << (aligned.shift - self.spare_bits());
        self.finish(value, aligned.cut(increment), !finite)
    }

    #[inline(always)]
    fn align(self, value: f32) -> Aligned {
        let magnitude = value.abs().to_bits();
        if self.rebias() == 0 {
            return Aligned { bits: magnitude, shift: self.spare_bits() };
        }
        // Below the least normal number the exponent field is zero, and the leading one moves into the fraction.
        let exponent = (magnitude >> F32_FRACTION_BITS).max(1).min(self.rebias() + 1);
        let shift = (self.spare_bits() + self.rebias() + 1 - exponent).min(31);
        Aligned { bits: magnitude - ((exponent - 1) << F32_FRACTION_BITS), shift }
    }

    #[inline(always)]
    fn finish(self, value: f32, magnitude: u32, may_be_infinite: bool) -> u32 {
        let sign = (value.to_bits() & F32_SIGN) >> self.sign().leading_zeros();
        if value.is_nan() {
            self.nan()
        } else {
            sign | magnitude.min(self.greatest + u32::from(may_be_infinite))
        }
    }
}

/// A magnitude in a narrow format, followed by `shift` more bits of fraction.
#[derive(Clone, Copy)]
struct Aligned {
    bits: u32,
    shift: u32,
}

impl Aligned {
    #[inline(always)]
    fn cut(self, increment: u32) -> u32 {
        self.bits.wrapping_add(increment) >> self.shift
    }
}
