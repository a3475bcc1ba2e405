//! The functions that the GPU only approximates. Apart from the sine and cosine, these are within two ulps.
//!
//! Each polynomial is a minimax fit over the interval that its comment names, lowest power first. A NaN result may
//! have any bits.

use std::f32::consts::{FRAC_1_PI, FRAC_1_SQRT_2, LN_2, LOG2_E, PI};

use super::single::flush;

/// Added to a number below 2^22, this rounds it to a whole one, which is left in the low bits.
const ROUNDER: f32 = (3 << 22) as f32;

#[inline(always)]
fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[N - 1];
    for nth in (0..N - 1).rev() {
        sum = sum.mul_add(x, coefficients[nth]);
    }
    sum
}

#[inline(always)]
fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits((exponent.wrapping_add(127) << 23) as u32)
}

#[inline(always)]
pub(crate) fn ex2(x: f32, ftz: bool) -> f32 {
    // 2^f, for f from -1/2 to 1/2.
    const POWER: [f32; 7] = [1.0, LN_2, 0.24022648, 0.055503596, 0.009618499, 0.001339097, 0.0001532931];
    // Results that vanish are never computed: hosts are slow to underflow.
    let vanishes = x < if ftz { -126.0 } else { -150.0 };
    let x = if vanishes { 0.0 } else { x };
    let x = if x > 128.0 { 128.0 } else { x };
    let rounded = x + ROUNDER;
    let whole = rounded.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32;
    let power = polynomial(x - (rounded - ROUNDER), POWER);
    let scaled = power * power_of_two(whole >> 1) * power_of_two(whole.wrapping_sub(whole >> 1));
    if vanishes { 0.0 } else { scaled }
}

#[inline(always)]
pub(crate) fn lg2(x: f32) -> f32 {
    // (log2(1 + f) - f * LOG2_E) / f^2, for 1 + f from the root of 1/2 to that of 2.
    const CURVE: [f32; 9] = [
        -0.7213475,
        0.48090333,
        -0.36068168,
        0.28833905,
        -0.23984544,
        0.20817366,
        -0.19210555,
        0.16753992,
        -0.087880954,
    ];
    let (normal, scale) = if x < f32::MIN_POSITIVE { (x * power_of_two(23), 23) } else { (x, 0) };
    let exponent = normal.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i32 >> 23;
    let f = f32::from_bits(normal.to_bits().wrapping_sub((exponent << 23) as u32)) - 1.0;
    let logarithm = (exponent - scale) as f32 + f.mul_add(LOG2_E, f * f * polynomial(f, CURVE));
    let unbounded = if x < f32::INFINITY { logarithm } else { x };
    let not_positive = if x == 0.0 { f32::NEG_INFINITY } else { f32::NAN };
    if x > 0.0 { unbounded } else { not_positive }
}

/// A magnitude in half turns: how far it is from a whole number of them, and a sign bit if that number is odd.
///
/// The GPU first makes turns of radians by a product that is cut towards zero. That is most of its error, and all of
/// it for great angles, so the same is done here.
#[inline(always)]
fn half_turns(angle: f32) -> (f32, u32) {
    const TURNS: f32 = FRAC_1_PI / 2.0;
    let nearest = angle * TURNS;
    let turns =
        flush(f32::from_bits(nearest.to_bits().wrapping_sub((angle.mul_add(TURNS, -nearest) < 0.0).into())));
    let halves = 2.0 * (turns - turns.round_ties_even());
    let rounded = halves + ROUNDER;
    (halves - (rounded - ROUNDER), rounded.to_bits() << 31)
}

#[inline(always)]
pub(crate) fn sin(x: f32) -> f32 {
    // sin(pi f) / f, in the square of an f up to 1/2.
    const SINE: [f32; 5] = [PI, -5.1677203, 2.550259, -0.599367, 0.07969464];
    let (f, odd) = half_turns(x.abs());
    let sine = (f * polynomial(f * f, SINE)).clamp(-1.0, 1.0);
    f32::from_bits(sine.to_bits() ^ odd ^ x.to_bits() & 1 << 31)
}

#[inline(always)]
pub(crate) fn cos(x: f32) -> f32 {
    // cos(pi f), in the square of an f up to 1/2.
    const COSINE: [f32; 6] = [1.0, -4.934802, 4.0587053, -1.3351616, 0.23468372, -0.023963654];
    let (f, odd) = half_turns(x.abs());
    f32::from_bits(polynomial(f * f, COSINE).to_bits() ^ odd)
}

#[inline(always)]
pub(crate) fn tanh(x: f32) -> f32 {
    // tanh(x) / x, in the square of an x up to 0.6.
    const NEAR_ZERO: [f32; 6] = [1.0, -0.333333, 0.1333194, -0.053785075, 0.020799961, -0.0058995434];
    let magnitude = if x.abs() > 10.0 { 10.0 } else { x.abs() };
    let near = magnitude * polynomial(magnitude * magnitude, NEAR_ZERO);
    let far = 1.0 - 2.0 / (ex2(magnitude * (2.0 * LOG2_E), true) + 1.0);
    (if magnitude < 0.6 { near } else { far }).copysign(x)
}

/// The root and the quotient each round, so their remainders are put back.
#[inline(always)]
pub(crate) fn rsqrt(x: f32) -> f32 {
    let root = x.sqrt();
    let rough = 1.0 / root;
    let error = (root.mul_add(root, -x) * rough).mul_add(0.5 * rough, (-root).mul_add(rough, 1.0));
    if error.is_nan() { rough } else { error.mul_add(rough, rough) }
}

/// The GPU multiplies by a reciprocal, which is zero where it would be subnormal.
#[inline(always)]
pub(crate) fn div(a: f32, b: f32) -> f32 {
    a / if b.abs() > power_of_two(126) { f32::INFINITY.copysign(b) } else { b }
}

/// A function of an `f64`'s upper word, to as many bits, with subnormals flushed.
#[inline(always)]
pub(crate) fn on_upper_word(x: f64, function: impl Fn(f64) -> f64) -> f64 {
    const UPPER: u64 = !0 << 32;
    let result = super::double::flush(function(super::double::flush(f64::from_bits(x.to_bits() & UPPER))));
    f64::from_bits(if result.is_nan() { !0 >> 1 } else { result.to_bits() } & UPPER)
}
