//! `f32`. An operation is done in `f64`, which keeps enough of the exact result to round it in any direction.

use super::{Direction, double};

super::alike_in_both_widths!(f32, u32);

/// The only NaN that `f32` arithmetic gives.
pub(crate) const NAN: f32 = f32::from_bits(0x7fff_ffff);

#[inline(always)]
pub(crate) fn canonical(value: f32) -> f32 {
    if value.is_nan() { NAN } else { value }
}

#[inline(always)]
pub(crate) fn flush_if(ftz: bool, value: f32) -> f32 {
    let least = if ftz { f32::MIN_POSITIVE } else { 0.0 };
    if value.abs() < least { 0f32.copysign(value) } else { value }
}

/// Written as `canonical(value.sqrt())`, LLVM would drop the test, and leave the host's NaN.
#[inline(always)]
pub(crate) fn sqrt(value: f32) -> f32 {
    if value >= 0.0 { value.abs().sqrt().copysign(value) } else { NAN }
}

/// Rounds to odd: see [`sum_to_odd`].
#[inline(always)]
pub(crate) fn narrow_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    let (got, exact) = (f64::from(nearest).abs(), value.abs());
    let (under, over) = (got < exact, got > exact);
    f32::from_bits(nearest.to_bits().wrapping_sub(over.into()) | u32::from(under | over))
}

/// Arithmetic with a rounding direction, and with or without `.ftz`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mode {
    pub direction: Direction,
    pub ftz: bool,
}

impl Mode {
    #[inline(always)]
    pub(crate) fn add(self, a: f32, b: f32) -> f32 {
        self.sum(self.widen(a), self.widen(b))
    }

    #[inline(always)]
    pub(crate) fn mul(self, a: f32, b: f32) -> f32 {
        self.round(self.widen(a) * self.widen(b))
    }

    #[inline(always)]
    pub(crate) fn fma(self, a: f32, b: f32, c: f32) -> f32 {
        self.sum(self.widen(a) * self.widen(b), self.widen(c))
    }

    /// As [`fma`](Self::fma) in any direction but to nearest, where that is easy, and otherwise a NaN. It is easy if
    /// the result is normal, and the sum in `f64` wasn't rounded onto an `f32`.
    #[inline(always)]
    pub(crate) fn easy_directed_fma(self, a: f32, b: f32, c: f32) -> f32 {
        const SPARE: u64 = (1 << 29) - 1;
        let (product, addend) = (self.widen(a) * self.widen(b), self.widen(c));
        let sum = product + addend;
        let [up, down] = [false, true].map(|negative| SPARE * u64::from(self.direction.is_outward(negative)));
        let rounded = sum.to_bits().wrapping_add(if sum < 0.0 { down } else { up }) & !SPARE;
        let exact = (sum - product == addend) & (sum - addend == product);
        let normal = (sum.abs() >= f32::MIN_POSITIVE.into()) & (sum.abs() <= f32::MAX.into());
        let easy = normal & (exact | (sum.to_bits() & SPARE != 0));
        f64::from_bits(rounded | u64::from(!easy).wrapping_neg()) as f32
    }

    /// An inexact quotient or root is too far from every number of 25 bits for `f64` to round onto one.
    #[inline(always)]
    pub(crate) fn div(self, a: f32, b: f32) -> f32 {
        self.round(self.widen(a) / self.widen(b))
    }

    #[inline(always)]
    pub(crate) fn sqrt(self, a: f32) -> f32 {
        self.round(self.widen(a).sqrt())
    }

    /// With `.ftz`, a value is flushed if it is still below the least normal number once it is rounded to 24 bits.
    #[inline(always)]
    pub(crate) fn round(self, value: f64) -> f32 {
        const NORMAL: f64 = f32::MIN_POSITIVE as f64;
        const STEP_BELOW: f64 = NORMAL / (1 << 24) as f64;
        let (nearest, negative) = (value as f32, value.is_sign_negative());
        let (got, exact) = (f64::from(nearest).abs(), value.abs());
        let correction = self.direction.correction(negative, got < exact, got > exact);
        let rounded = f32::from_bits(nearest.to_bits().wrapping_add_signed(correction));
        let inward = if self.direction == Direction::Nearest { NORMAL - STEP_BELOW / 2.0 } else { NORMAL };
        let outward = const { (NORMAL - STEP_BELOW).next_up() };
        let least_kept = if self.direction.is_outward(negative) { outward } else { inward };
        canonical(if self.ftz & (exact < least_kept) { 0f32.copysign(nearest) } else { rounded })
    }

    #[inline(always)]
    fn widen(self, value: f32) -> f64 {
        flush_if(self.ftz, value).into()
    }

    /// Terms that cancel give -0 when rounding down, and +0 otherwise; negating them and the sum has that effect.
    #[inline(always)]
    fn sum(self, a: f64, b: f64) -> f32 {
        let sign = u64::from(self.direction == Direction::Down) << 63;
        self.round(flip(double::sum_to_odd(flip(a, sign), flip(b, sign)), sign))
    }
}

#[inline(always)]
fn flip(value: f64, sign: u64) -> f64 {
    f64::from_bits(value.to_bits() ^ sign)
}
