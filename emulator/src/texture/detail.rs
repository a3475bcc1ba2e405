//! Which mipmap levels a fetch reads.
//!
//! Levels are counted in 256ths. The GPU works out a gradient's level in floats with nine bits of fraction, and
//! estimates lengths without a square root. An `f64` holds each step of that exactly.

use super::{Filter, Sampler};

/// How a fetch asks for a level.
#[derive(Clone, Copy)]
pub(crate) enum Detail {
    Base,
    Level(f32),
    /// How the coordinates change from one pixel to the next, across and down.
    Gradients([[f32; 3]; 2]),
}

const FRACTION_BITS: u32 = 9;
/// Beyond any level, whatever the bias.
const FAR: i32 = 1 << 20;

/// The logarithms of 1 to 2 in 256 steps, read from a GPU.
#[rustfmt::skip]
const LOGARITHMS: [u8; 256] = [
    0, 2, 4, 5, 6, 8, 9, 11, 12, 13, 15, 16, 18, 19, 20, 22, 23, 24, 26, 27, 28, 30, 31, 32, 34, 35, 36, 38,
    39, 40, 42, 43, 44, 45, 47, 48, 49, 50, 52, 53, 54, 55, 57, 58, 59, 60, 62, 63, 64, 65, 66, 68, 69, 70,
    71, 72, 74, 75, 76, 77, 78, 79, 81, 82, 83, 84, 85, 86, 88, 89, 90, 91, 92, 93, 94, 95, 97, 98, 99, 100,
    101, 102, 103, 104, 105, 106, 107, 109, 110, 111, 112, 113, 114, 115, 116, 117, 118, 119, 120, 121, 122,
    123, 124, 125, 126, 127, 128, 129, 130, 131, 132, 133, 135, 136, 137, 137, 138, 139, 140, 141, 142, 143,
    144, 145, 146, 147, 148, 149, 150, 151, 152, 153, 154, 155, 156, 157, 158, 159, 160, 161, 162, 162, 163,
    164, 165, 166, 167, 168, 169, 170, 171, 172, 173, 173, 174, 175, 176, 177, 178, 179, 180, 181, 181, 182,
    183, 184, 185, 186, 187, 188, 188, 189, 190, 191, 192, 193, 194, 195, 195, 196, 197, 198, 199, 200, 200,
    201, 202, 203, 204, 205, 205, 206, 207, 208, 209, 210, 210, 211, 212, 213, 214, 214, 215, 216, 217, 218,
    218, 219, 220, 221, 222, 222, 223, 224, 225, 226, 226, 227, 228, 229, 229, 230, 231, 232, 233, 233, 234,
    235, 236, 236, 237, 238, 239, 239, 240, 241, 242, 242, 243, 244, 245, 245, 246, 247, 248, 248, 249, 250,
    251, 251, 252, 253, 253, 254, 255, 255,
];

pub(super) fn of_level(level: f32) -> i32 {
    ((level * 256.0) as i32).clamp(-FAR, FAR)
}

/// The level at which the longer gradient, or the longer diagonal between them, spans one texel.
pub(super) fn of_gradients(gradients: [[f32; 3]; 2], size: [u32; 3]) -> i32 {
    let [across, down] = gradients.map(|it| [0, 1, 2].map(|axis| in_texels(it[axis], size[axis])));
    let diagonal = |sign: f64| [0, 1, 2].map(|axis| add(across[axis], sign * down[axis]));
    let sides = [across, down].map(|side| length(side, [1.0, 11.0 / 32.0, 1.0 / 4.0]));
    let diagonals = [1.0, -1.0].map(|it| length(diagonal(it), [11.0 / 16.0, 121.0 / 512.0, 11.0 / 64.0]));
    let longest = sides.into_iter().chain(diagonals).fold(0.0, f64::max).to_bits();
    let (exponent, step) = ((longest >> 52) as i32 - 1023, (longest >> 44) as u8);
    exponent * 256 + i32::from(LOGARITHMS[usize::from(step)])
}

/// The level to read, and the weight of the one after it. The base level takes no bias.
pub(super) fn choose(wanted: Option<i32>, sampler: &Sampler, levels: usize) -> (usize, u32) {
    let fixed = |value: f32| if value.is_nan() { FAR } else { (value * 256.0) as i32 };
    let bias = fixed(sampler.level_bias).clamp(-15 * 256, 15 * 256);
    let level = wanted.map_or(0, |wanted| wanted + bias);
    let level = level.min(fixed(sampler.greatest_level)).max(fixed(sampler.least_level));
    let level = level.clamp(0, (levels as i32 - 1) * 256) as usize;
    match sampler.level_filter {
        Filter::Point => ((level + 128) / 256, 0),
        Filter::Linear => (level / 256, level as u32 % 256),
    }
}

/// Drops all but that many bits of the fraction.
fn cut(value: f64, bits: u32) -> f64 {
    f64::from_bits(value.to_bits() & !0 << (52 - bits))
}

/// What that bit of the fraction stands for. It is never zero.
fn place(value: f64, bit: u32) -> f64 {
    cut(value.abs().max(1e-100), 0) / f64::from(1 << bit)
}

/// A product made of shifted copies of the gradient, which each keep three more bits. Their sum is rounded up.
fn in_texels(gradient: f32, extent: u32) -> f64 {
    let finite = if gradient.is_nan() { 0.0 } else { gradient.clamp(f32::MIN, f32::MAX).into() };
    let (unit, top) = (place(finite, FRACTION_BITS), extent.ilog2());
    let digits = (finite.abs() / unit) as u32;
    let shifts = (0..=top.min(FRACTION_BITS)).filter(|shift| extent >> (top - shift) & 1 == 1);
    let sum: u32 = shifts.map(|shift| digits << 3 >> shift).sum();
    cut(f64::from(sum.div_ceil(8)) * unit * f64::from(1 << top), FRACTION_BITS).copysign(finite)
}

fn add(a: f64, b: f64) -> f64 {
    let unit = place(a.abs().max(b.abs()), FRACTION_BITS + 1);
    cut(((a / unit).trunc() + (b / unit).trunc()) * unit, FRACTION_BITS)
}

/// A weighted sum of the components, from the greatest to the least.
fn length(vector: [f64; 3], weights: [f64; 3]) -> f64 {
    let mut parts = vector.map(f64::abs);
    parts.sort_unstable_by(|a, b| b.total_cmp(a));
    let [first, second, third] = [0, 1, 2].map(|nth| {
        let unit = place(parts[nth], FRACTION_BITS) * place(weights[nth], 0);
        cut((parts[nth] * weights[nth] / unit).round() * unit, FRACTION_BITS)
    });
    first + cut(second + third, FRACTION_BITS)
}
