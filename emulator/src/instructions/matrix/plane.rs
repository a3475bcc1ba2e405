//! Tiles taken apart into their elements.

use ptxemu_parser::ir::Type;
use smallvec::SmallVec;

use super::dot::{LEAST_F16_EXPONENT, LEAST_F32_EXPONENT, exponent};
use crate::lanes::{Eight, Row, Simd, WARP};
use crate::numeric::Format;

/// One element from each word of a tile: four terms of each of its rows.
///
/// A plane of A keeps the tile's order. One of B is [turned](turn), so that a term's eight columns make a vector.
#[derive(Clone, Copy, Debug)]
#[repr(align(32))]
pub(super) struct Plane {
    /// The bits of `f32` values. For `.b1`, the words as they are.
    pub values: Row<u32>,
    /// The bits of `i32` values.
    pub exponents: Row<u32>,
}

pub(super) type Planes = SmallVec<[Plane; 8]>;

/// How the elements of an operand are read.
#[derive(Clone, Copy, Debug)]
pub(super) struct Elements {
    pub ty: Type,
    bits: u32,
    pub planes_per_tile: usize,
    /// The exponent that subnormals count as having.
    least_exponent: i32,
    /// The sign bit, if they are negated.
    negation: u32,
}

impl Elements {
    pub(super) fn new(ty: Type) -> Self {
        let least_exponent = match ty {
            Type::E4m3 => -6,
            Type::E5m2 | Type::F16 => LEAST_F16_EXPONENT,
            _ => LEAST_F32_EXPONENT,
        };
        let planes_per_tile = if ty == Type::B1 { 1 } else { 32 / ty.bits() as usize };
        Self { ty, bits: ty.bits(), planes_per_tile, least_exponent, negation: 0 }
    }

    /// The same elements, converted to `f16` before they are multiplied.
    pub(super) fn through_f16(self) -> Self {
        Self { least_exponent: LEAST_F16_EXPONENT, ..self }
    }

    pub(super) fn negated(self) -> Self {
        Self { negation: self.negation ^ 1 << 31, ..self }
    }

    /// The `nth` element of each word.
    #[inline(always)]
    pub(super) fn plane(self, tile: &Row<u32>, nth: usize) -> Plane {
        let mut plane = Plane { values: *tile, exponents: [0; WARP] };
        let shift = nth as u32 * self.bits;
        macro_rules! each {
            (|$bits:ident| $value:expr) => {
                for word in &mut plane.values {
                    let $bits = *word >> shift;
                    *word = f32::to_bits($value) ^ self.negation;
                }
            };
        }
        match self.ty {
            Type::F16 => each!(|bits| Format::F16.widen(bits)),
            Type::Bf16 => each!(|bits| Format::BF16.widen(bits)),
            Type::Tf32 => each!(|bits| Format::TF32.widen(bits >> Format::TF32.spare_bits())),
            Type::E4m3 => each!(|bits| Format::E4M3.widen(bits)),
            Type::E5m2 => each!(|bits| Format::E5M2.widen(bits)),
            Type::B1 => return plane,
            integer => {
                let mask = (1 << self.bits) - 1;
                let sign = i32::from(integer.is_signed()) << (self.bits - 1);
                each!(|bits| ((bits as i32 & mask ^ sign) - sign) as f32);
                return plane;
            }
        }
        for lane in 0..WARP {
            plane.exponents[lane] = exponent(f32::from_bits(plane.values[lane]), self.least_exponent) as u32;
        }
        plane
    }
}

/// The first word of each of a tile's rows, then the second of each, and so on.
#[inline(always)]
pub(super) fn turn(simd: impl Simd, tile: &Row<u32>) -> Row<u32> {
    let [a, b, c, d] = simd.eighths(tile);
    let ([upper_even, upper_odd], [lower_even, lower_odd]) = (a.unzip(b), c.unzip(d));
    let ([first, third], [second, fourth]) = (upper_even.unzip(lower_even), upper_odd.unzip(lower_odd));
    Eight::row([first, second, third, fourth])
}
