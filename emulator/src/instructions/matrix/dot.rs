//! The tensor cores' floating-point dot product, one result at a time.
//!
//! A step adds all its products and the accumulator at once. The products are exact and aren't normalised: each has
//! the sum of its factors' exponents. Every term is cut towards zero at a fixed distance below the greatest exponent,
//! and what is left is summed exactly, then rounded once.

use crate::numeric::{Direction, Format, single};

/// The exponent of a zero. No product with it has a say in the greatest.
pub(super) const ABSENT: i32 = -1000;
/// The exponent of an infinity or a NaN. Every product with it passes those of numbers.
const NOT_FINITE: i32 = 4000;

pub(super) const LEAST_F32_EXPONENT: i32 = -126;
pub(super) const LEAST_F16_EXPONENT: i32 = -14;

/// A value's exponent as the hardware sees it: a subnormal has the `least` of its format.
#[inline(always)]
pub(super) fn exponent(value: f32, least: i32) -> i32 {
    let magnitude = value.abs().to_bits() as i32;
    let of_number = if magnitude == 0 { ABSENT } else { ((magnitude >> 23) - 127).max(least) };
    if magnitude >= f32::INFINITY.to_bits() as i32 { NOT_FINITE } else { of_number }
}

/// A product, or the accumulator.
#[derive(Clone, Copy, Debug)]
pub(super) struct Term {
    pub value: f64,
    pub exponent: i32,
}

/// How much of its terms a step keeps, and what it rounds their sum to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Datapath {
    /// The bits that count, below the greatest exponent.
    pub kept_bits: i32,
    /// Whether the sum is rounded to the nearest `f16`, rather than cut towards zero as an `f32`.
    pub half: bool,
}

impl Datapath {
    pub(super) const USUAL_BITS: i32 = 25;
    /// For `wgmma` on 8-bit floats.
    pub(super) const FP8_BITS: i32 = 13;

    #[inline(always)]
    fn least_exponent(self) -> i32 {
        if self.half { LEAST_F16_EXPONENT } else { LEAST_F32_EXPONENT }
    }

    #[inline(always)]
    pub(super) fn accumulator_exponent(self, value: f32) -> i32 {
        exponent(value, self.least_exponent())
    }

    /// Terms are aligned as if the greatest exponent were at least this: 7 below the result's least.
    #[inline(always)]
    pub(super) fn floor(self) -> i32 {
        self.least_exponent() - 7
    }

    /// The bits of an `f32` result that can be set: it keeps no more fraction bits than the terms.
    #[inline(always)]
    pub(super) fn result_mask(self) -> u32 {
        !0 << (23 - self.kept_bits).max(0)
    }

    /// One step.
    pub(super) fn dot(self, products: impl Iterator<Item = Term> + Clone, accumulator: f32) -> f32 {
        let last = Term { value: accumulator.into(), exponent: self.accumulator_exponent(accumulator) };
        let terms = products.chain([last]);
        let plain_sum: f64 = terms.clone().map(|term| term.value).sum();
        if !plain_sum.is_finite() {
            return single::canonical(plain_sum as f32);
        }
        let greatest = terms.clone().fold(self.floor(), |greatest, term| greatest.max(term.exponent));
        let unit = f64::from_bits(((1023 + greatest - self.kept_bits) as u64) << 52);
        let units: i64 = terms.map(|term| (term.value / unit) as i64).sum();
        self.round(units as f64 * unit)
    }

    fn round(self, sum: f64) -> f32 {
        if self.half {
            nearest_half(single::narrow_to_odd(sum))
        } else if sum.abs() >= 2.0 * f64::from(f32::from_bits(254 << 23)) {
            sum as f32
        } else {
            let cut = single::Mode { direction: Direction::Zero, ftz: false }.round(sum);
            f32::from_bits(cut.to_bits() & self.result_mask()) + 0.0
        }
    }
}

/// The nearest value that an `f16` has, with no negative zero.
#[inline(always)]
pub(super) fn nearest_half(value: f32) -> f32 {
    Format::F16.widen(Format::F16.nearest(value)) + 0.0
}
