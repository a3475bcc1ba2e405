//! `f64`, whose NaNs keep their payloads.

use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float, Round};

use super::Direction;

super::alike_in_both_widths!(f64, u64);

const QUIET: u64 = 1 << 51;
/// What an invalid operation on numbers gives.
const NEW_NAN: f64 = f64::from_bits(0xfff8 << 48);
/// From here to twice this, an `f64` has a whole number in its fraction field.
pub(crate) const WHOLE: f64 = (1u64 << 52) as f64;

/// `result`, unless it is a NaN: then the first NaN among the operands, made quiet, or else a new one.
#[inline(always)]
pub(crate) fn propagate<const N: usize>(result: f64, operands: [f64; N]) -> f64 {
    let mut nan = NEW_NAN;
    for nth in (0..N).rev() {
        nan = if operands[nth].is_nan() { operands[nth] } else { nan };
    }
    if result.is_nan() { f64::from_bits(nan.to_bits() | QUIET) } else { result }
}

/// The low 32 bits of a whole number below 2^51 in magnitude. Unlike `as`, this vectorizes.
#[inline(always)]
pub(crate) fn low_word(whole: f64) -> u32 {
    (whole + 1.5 * WHOLE).to_bits() as u32
}

/// A NaN of a narrower format, given as an `f32`, with its sign and payload.
#[inline(always)]
pub(crate) fn widen_nan(bits: u32) -> f64 {
    f64::from_bits(u64::from(bits >> 31) << 63 | 0x7ff << 52 | QUIET | u64::from(bits & 0x7f_ffff) << 29)
}

/// A quiet NaN of `bits` bits, with the sign of this one and as much of its payload as fits.
#[inline(always)]
pub(crate) fn narrow_nan(nan: f64, bits: u32, fraction_bits: u32) -> u32 {
    let (sign, fraction) = ((nan.to_bits() >> 63) as u32, (1 << fraction_bits) - 1);
    let payload = ((nan.to_bits() | QUIET) >> (52 - fraction_bits)) as u32 & fraction;
    sign << (bits - 1) | u32::MAX >> (33 - bits) & !fraction | payload
}

/// An integer of up to 64 bits, rounded to odd: see [`sum_to_odd`].
pub(crate) fn integer_to_odd(value: i128) -> f64 {
    let (high, low) = split(value);
    sum_to_odd(high, low)
}

/// Two parts of an integer of up to 64 bits that are exact, and add up to it.
fn split(value: i128) -> (f64, f64) {
    ((value >> 32) as i64 as f64 * (1u64 << 32) as f64, f64::from(value as u32))
}

/// Arithmetic in any direction. The NaNs that it gives are to be replaced by [`propagate`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Directed(pub Direction);

impl Directed {
    pub(crate) fn add(self, a: f64, b: f64) -> f64 {
        // Terms that cancel give -0 when rounding down.
        let sum = if self.0 == Direction::Down { -(-a - b) } else { a + b };
        let (great, small) = if a.abs() >= b.abs() { (a, b) } else { (b, a) };
        let lost = (small - (sum - great)) * sum.signum();
        self.correct(sum, lost > 0.0, lost < 0.0)
    }

    pub(crate) fn mul(self, a: f64, b: f64) -> f64 {
        hard(soft(a).mul_r(soft(b), self.round()).value)
    }

    pub(crate) fn div(self, a: f64, b: f64) -> f64 {
        hard(soft(a).div_r(soft(b), self.round()).value)
    }

    pub(crate) fn fma(self, a: f64, b: f64, c: f64) -> f64 {
        hard(soft(a).mul_add_r(soft(b), soft(c), self.round()).value)
    }

    pub(crate) fn sqrt(self, a: f64) -> f64 {
        // The remainder of a small root would underflow, and lose its sign.
        let (root, scale) = (a.sqrt(), if a < 1.0 { WHOLE * WHOLE * WHOLE } else { 1.0 });
        let remainder = (-root * scale).mul_add(root * scale, a * scale * scale);
        self.correct(root, remainder > 0.0, remainder < 0.0)
    }

    /// The number for an integer of up to 64 bits.
    pub(crate) fn integer(self, value: i128) -> f64 {
        let (high, low) = split(value);
        let nearest = high + low;
        let lost = (low - (nearest - high)) * nearest.signum();
        self.correct(nearest, lost > 0.0, lost < 0.0)
    }

    fn correct(self, nearest: f64, under: bool, over: bool) -> f64 {
        let correction = self.0.correction(nearest.is_sign_negative(), under, over);
        f64::from_bits(nearest.to_bits().wrapping_add_signed(correction.into()))
    }

    pub(super) fn round(self) -> Round {
        match self.0 {
            Direction::Nearest => Round::NearestTiesToEven,
            Direction::Zero => Round::TowardZero,
            Direction::Down => Round::TowardNegative,
            Direction::Up => Round::TowardPositive,
        }
    }
}

pub(super) fn soft(value: f64) -> Double {
    Double::from_bits(value.to_bits().into())
}

pub(super) fn hard(value: Double) -> f64 {
    f64::from_bits(value.to_bits() as u64)
}
