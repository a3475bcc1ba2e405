//! Floating-point arithmetic as the GPU does it, on one value at a time.
//!
//! The host supplies only what IEEE 754 defines to the bit: `+ - * /`, square roots, fused multiply-adds and
//! conversions, all to nearest. Other roundings, flushing and NaNs are worked out here, so every host agrees.
//! Whatever is `#[inline(always)]` is free of loops and calls, and vectorizes.

pub(crate) mod approximate;
pub(crate) mod double;
mod narrow;
pub(crate) mod single;
#[cfg(test)]
pub(crate) mod tests;

pub(crate) use narrow::Format;

/// Which neighbour stands for a value that a format can't hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    /// With ties to even.
    Nearest,
    Zero,
    Down,
    Up,
}

impl Direction {
    /// Whether every inexact value of this sign grows in magnitude.
    #[inline(always)]
    fn is_outward(self, negative: bool) -> bool {
        (negative & (self == Self::Down)) | (!negative & (self == Self::Up))
    }

    /// What to add to the bits of the nearest value, given whether its magnitude is under or over the exact one.
    #[inline(always)]
    fn correction(self, negative: bool, under: bool, over: bool) -> i32 {
        let outward = self.is_outward(negative);
        i32::from(under & outward) - i32::from(over & !outward & (self != Self::Nearest))
    }
}

/// Defines what `f32` and `f64` do alike.
macro_rules! alike_in_both_widths {
    ($float:ty, $bits:ty) => {
        /// A subnormal becomes a zero of its sign.
        #[inline(always)]
        pub(crate) fn flush(value: $float) -> $float {
            if value.abs() < <$float>::MIN_POSITIVE { <$float>::copysign(0.0, value) } else { value }
        }

        /// Clamps to between +0 and 1. A NaN becomes +0.
        #[inline(always)]
        pub(crate) fn saturate(value: $float) -> $float {
            let positive = if value > 0.0 { value } else { 0.0 };
            if positive < 1.0 { positive } else { 1.0 }
        }

        /// The lesser number, with -0 below +0. It is `b` if both are NaNs.
        #[inline(always)]
        pub(crate) fn least(a: $float, b: $float) -> $float {
            let number = if b.is_nan() & !a.is_nan() { a } else { b };
            let lesser = if a < number { a } else { number };
            <$float>::from_bits(lesser.to_bits() | if a == b { a.to_bits() } else { 0 })
        }

        /// The greater number, with +0 above -0. It is `b` if both are NaNs.
        #[inline(always)]
        pub(crate) fn greatest(a: $float, b: $float) -> $float {
            let number = if b.is_nan() & !a.is_nan() { a } else { b };
            let greater = if a > number { a } else { number };
            <$float>::from_bits(greater.to_bits() & if a == b { a.to_bits() } else { !0 })
        }

        /// `a + b`, rounded to odd: cut towards zero, with the last bit set if anything was lost. Rounding that to
        /// at least two bits fewer, in any direction, is the same as rounding the exact sum.
        #[inline(always)]
        pub(crate) fn sum_to_odd(a: $float, b: $float) -> $float {
            let sum = a + b;
            let b_part = sum - a;
            let error = (a - (sum - b_part)) + (b - b_part);
            let inexact = <$bits>::from(error.abs() > 0.0);
            let over = (error.to_bits() ^ sum.to_bits()) >> (<$bits>::BITS - 1) & inexact;
            <$float>::from_bits(sum.to_bits().wrapping_sub(over) | inexact)
        }
    };
}

use alike_in_both_widths;
