//! The filter's arithmetic, as found by fitting it to a GPU's results.
//!
//! Weights are whole 256ths that add up to 256. Texels are summed four at a time, a *quad* for each slice of each
//! level, and the total is rounded once, to the precision of the channel.

use smallvec::SmallVec;

use super::{Channel, Texel, srgb};
use crate::numeric::{Format, single};

pub(super) const WHOLE: u32 = 256;

/// A texel under the filter. Its weight may have been rounded to nothing, but a NaN in it still shows.
#[derive(Clone, Copy)]
pub(super) struct Tap {
    pub weight: u32,
    pub texel: Texel,
}

pub(super) type Quad = SmallVec<[Tap; 4]>;

fn part(weight: u32, fraction: u32) -> u32 {
    (weight * fraction + WHOLE / 2) / WHOLE
}

/// Shares a weight between two slices.
pub(super) fn slice_weights(weight: u32, z: u32) -> [u32; 2] {
    let near = part(weight, WHOLE - z);
    [near, weight - near]
}

/// Shares a weight between the texels of a quad, row by row.
pub(super) fn quad_weights(weight: u32, x: u32, y: u32) -> [u32; 4] {
    let (left, right) = (weight - part(weight, x), part(weight, x));
    let (first, last) = (part(left, WHOLE - y), part(right, y));
    [first, right - last, left - first, last]
}

/// One component of the result.
pub(super) fn blend(channel: Channel, quads: &[Quad], nth: usize) -> u32 {
    let taps = || quads.iter().flatten();
    let sum = || taps().map(|tap| i64::from(tap.weight) * channel.integer(tap.texel[nth])).sum::<i64>();
    match channel {
        Channel::F32 => Float::SINGLE.blend(quads, nth),
        Channel::F16 => Format::F16.widen(Float::HALF.blend(quads, nth)).to_bits(),
        Channel::Srgb8 => {
            let (sum, exponent) = total(quads.iter().map(|quad| sum_of_srgb(quad, nth)));
            Format::F16.widen(Float::HALF.round(sum as u64, exponent + srgb::UNIT_EXPONENT - 8)).to_bits()
        }
        // Eight bits are stretched to sixteen: exactly if unsigned, and by two shifts if signed.
        Channel::Unorm8 => Channel::Unorm16.normalize((sum() * 257 + 128) >> 8),
        Channel::Snorm8 => Channel::Snorm16.normalize(sum() + (((sum() >> 4) + (sum() >> 12) + 4) >> 3)),
        Channel::Unorm16 | Channel::Snorm16 => channel.normalize((sum() + 128) >> 8),
        _ => channel.read(quads[0][0].texel[nth]),
    }
}

fn weighty(quad: &Quad) -> impl Iterator<Item = &Tap> {
    quad.iter().filter(|tap| tap.weight > 0)
}

fn sum_of_srgb(quad: &Quad, nth: usize) -> (i64, u32) {
    let spare = weighty(quad).map(|tap| srgb::spare_bits(tap.texel[nth])).max().unwrap_or(0);
    (quad.iter().map(|tap| i64::from(tap.weight * (srgb::linear(tap.texel[nth]) >> spare))).sum(), spare)
}

/// Adds up quads, each with its exponent. They are aligned to each other in steps of four bits.
fn total(sums: impl Iterator<Item = (i64, u32)>) -> (i64, i32) {
    let stepped = sums.map(|(sum, exponent)| (sum << (exponent % 4), exponent as i32 / 4 * 4));
    stepped.fold((0, 0), |(a, first), (b, second)| {
        let exponent = second.max(first);
        ((a >> (exponent - first).min(63)) + (b >> (exponent - second).min(63)), exponent)
    })
}

#[derive(Clone, Copy)]
struct Float {
    fraction_bits: u32,
    /// The exponent field of an infinity.
    top_exponent: u32,
    flushes: bool,
}

impl Float {
    const HALF: Self = Self { fraction_bits: 10, top_exponent: 31, flushes: false };
    const SINGLE: Self = Self { fraction_bits: 23, top_exponent: 255, flushes: true };
    /// What a texel keeps below the last place of the greatest in its quad.
    const GUARD_BITS: u32 = 4;

    fn infinity(self) -> u32 {
        self.top_exponent << self.fraction_bits
    }

    fn sign(self) -> u32 {
        (self.top_exponent + 1) << self.fraction_bits
    }

    fn bias(self) -> i32 {
        self.top_exponent as i32 / 2
    }

    /// The exponent field and the significand of a finite number.
    fn unpack(self, bits: u32) -> (u32, u32) {
        let one = 1 << self.fraction_bits;
        match bits >> self.fraction_bits & self.top_exponent {
            0 => (1, if self.flushes { 0 } else { bits % one }),
            exponent => (exponent, one + bits % one),
        }
    }

    fn blend(self, quads: &[Quad], nth: usize) -> u32 {
        let values = || quads.iter().flatten().map(|tap| tap.texel[nth]);
        let not_finite = values().filter(|bits| bits & self.infinity() == self.infinity());
        if let Some(special) = not_finite.reduce(|a, b| if a == b { a } else { self.sign() - 1 }) {
            return if special & !self.sign() == self.infinity() { special } else { self.sign() - 1 };
        }
        let (sum, exponent) = total(quads.iter().map(|quad| self.sum_of_quad(quad, nth)));
        let is_negative = sum < 0 || values().all(|bits| bits & self.sign() != 0 && self.unpack(bits).1 == 0);
        let unit = exponent - self.bias() - (self.fraction_bits + Self::GUARD_BITS + 8) as i32;
        self.round(sum.unsigned_abs(), unit) | if is_negative { self.sign() } else { 0 }
    }

    /// The sum, and the exponent field that it is aligned to.
    fn sum_of_quad(self, quad: &Quad, nth: usize) -> (i64, u32) {
        let greatest = weighty(quad).map(|tap| self.unpack(tap.texel[nth]).0).max().unwrap_or(0);
        let term = |tap: &Tap| {
            let (exponent, significand) = self.unpack(tap.texel[nth]);
            let aligned = i64::from(significand << Self::GUARD_BITS >> (greatest - exponent).min(31));
            i64::from(tap.weight) * if tap.texel[nth] & self.sign() == 0 { aligned } else { -aligned }
        };
        (weighty(quad).map(term).sum(), greatest)
    }

    /// The bits nearest to `magnitude` times two to the power `unit`. A tie goes up.
    fn round(self, magnitude: u64, unit: i32) -> u32 {
        let Some(top) = magnitude.checked_ilog2() else { return 0 };
        let exponent = (top as i32 + unit + self.bias()).max(1);
        let significand = match exponent - self.bias() - self.fraction_bits as i32 - unit {
            lost @ 1.. => ((magnitude >> (lost - 1)) + 1) >> 1,
            lost => magnitude << -lost,
        };
        let bits = ((exponent as u32 - 1) << self.fraction_bits) + significand as u32;
        if self.flushes { single::flush(f32::from_bits(bits)).to_bits() } else { bits }
    }
}
