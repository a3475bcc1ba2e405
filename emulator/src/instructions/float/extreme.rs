//! `min` and `max` of floats.

use ptxemu_parser::ir::{Flag, Opcode, Type};

use super::{Half, each_half, flushed_if, flushes};
use crate::lower::{Decoded, Decoder, Value, refuse};
use crate::numeric::{Format, double, single};

/// Which of two floats is chosen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::instructions) struct Extreme {
    greatest: bool,
    /// Whether a NaN wins over a number.
    keeps_nan: bool,
    /// Whether magnitudes are compared, and given.
    absolute: bool,
    /// Whether the result has the sign that a product would.
    xor_sign: bool,
}

impl Extreme {
    pub(in crate::instructions) const MIN: Self =
        Self { greatest: false, keeps_nan: false, absolute: false, xor_sign: false };
    pub(in crate::instructions) const MAX: Self = Self { greatest: true, ..Self::MIN };

    /// Takes `.NaN` and `.abs`.
    pub(in crate::instructions) fn of(d: &mut Decoder<'_, '_>, greatest: bool) -> Self {
        Self { greatest, keeps_nan: d.flag(Flag::NaN), absolute: d.flag(Flag::Abs), xor_sign: false }
    }

    #[inline(always)]
    pub(in crate::instructions) fn of_f32(self, a: f32, b: f32) -> f32 {
        let sign = (a.to_bits() ^ b.to_bits()) & u32::from(self.xor_sign) << 31;
        let compared = u32::MAX >> u32::from(self.absolute);
        let (a, b) = (f32::from_bits(a.to_bits() & compared), f32::from_bits(b.to_bits() & compared));
        let chosen = if self.greatest { single::greatest(a, b) } else { single::least(a, b) };
        let is_nan = chosen.is_nan() | self.keeps_nan & (a.is_nan() | b.is_nan());
        if is_nan { single::NAN } else { f32::from_bits(chosen.to_bits() | sign) }
    }

    #[inline(always)]
    pub(in crate::instructions) fn of_pairs(self, format: Format, a: u32, b: u32) -> u32 {
        each_half(
            [a, b],
            #[inline(always)]
            |[a, b]| self.of_f32(format.comparable(a), format.comparable(b)).to_bits() >> 16,
        )
    }

    fn apply(self, d: &mut Decoder<'_, '_>, operands: [Value; 2]) -> Value {
        match self {
            Self::MIN => d.apply(|a: f32, b: f32| Self::MIN.of_f32(a, b), operands),
            Self::MAX => d.apply(|a: f32, b: f32| Self::MAX.of_f32(a, b), operands),
            _ => d.apply(move |a: f32, b: f32| self.of_f32(a, b), operands),
        }
    }
}

pub(in crate::instructions) fn extreme(d: &mut Decoder<'_, '_>, opcode: Opcode) -> Decoded {
    let (ty, destination, greatest) = (d.ty()?, d.operand()?, opcode == Opcode::Max);
    let operands = d.sources([ty; 2])?;
    let value = match ty {
        Type::F64 if greatest => {
            d.apply(|a: f64, b: f64| double::propagate(double::greatest(a, b), [b]), operands)
        }
        Type::F64 => d.apply(|a: f64, b: f64| double::propagate(double::least(a, b), [b]), operands),
        Type::F32 if d.operand_count() == 4 => {
            let (extreme, ftz, third) = (Extreme::of(d, greatest), flushes(d), d.source(ty)?);
            let first_two = extreme.apply(d, operands);
            let value = extreme.apply(d, [first_two, third]);
            flushed_if(d, ftz, value)
        }
        // Flushing keeps the order of numbers, so it may as well come last.
        Type::F32 => {
            let (value, ftz) = (of_two(d, greatest)?.apply(d, operands), flushes(d));
            flushed_if(d, ftz, value)
        }
        _ => {
            let (half, extreme) = (Half::of(d, ty)?, of_two(d, greatest)?);
            let value = d.apply(
                #[inline(always)]
                move |a: u32, b: u32| extreme.of_pairs(half.format, a, b),
                operands,
            );
            half.flushed(d, value)
        }
    };
    d.write(destination, ty, value)
}

fn of_two(d: &mut Decoder<'_, '_>, greatest: bool) -> Decoded<Extreme> {
    let extreme = Extreme { xor_sign: d.flag(Flag::Xorsign), ..Extreme::of(d, greatest) };
    if extreme.xor_sign == extreme.absolute {
        Ok(extreme)
    } else {
        refuse("`.xorsign` and `.abs` go together")
    }
}
