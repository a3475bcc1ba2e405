//! The types that a buffer's elements can have, and their bits.

use std::fmt;

use half::{bf16, f16};
use sealed::FromLowBits;

use super::Number;
use crate::names::unknown;
use crate::parser::ir::Type;
use crate::{Error, Result};

/// A Rust type that an [`Array`](crate::Array) can be read as: a primitive, or `f16` or `bf16` of the crate `half`.
/// No other crate can implement it.
pub trait Element: Copy + FromLowBits {
    /// The element type that it stands for.
    const TYPE: ElementType;
}

mod sealed {
    pub trait FromLowBits {
        fn from_low_bits(bits: u64) -> Self;
    }
}

macro_rules! element_types {
    ($($variant:ident: $rust:ident in $bits:ty = $ptx:ident),* $(,)?) => {
        /// The type of a buffer's elements.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ElementType {
            $(#[doc = concat!("`", stringify!($rust), "`")] $variant),*
        }

        impl ElementType {
            const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in launch files.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($rust)),*
                }
            }

            pub(crate) fn ptx(self) -> Type {
                match self {
                    $(Self::$variant => Type::$ptx),*
                }
            }
        }

        $(impl Element for $rust {
            const TYPE: ElementType = ElementType::$variant;
        }

        impl FromLowBits for $rust {
            fn from_low_bits(bits: u64) -> Self {
                Self::from_le_bytes((bits as $bits).to_le_bytes())
            }
        })*
    };
}

element_types! {
    I8: i8 in u8 = S8, U8: u8 in u8 = U8, I16: i16 in u16 = S16, U16: u16 in u16 = U16,
    I32: i32 in u32 = S32, U32: u32 in u32 = U32, I64: i64 in u64 = S64, U64: u64 in u64 = U64,
    F16: f16 in u16 = F16, Bf16: bf16 in u16 = Bf16, F32: f32 in u32 = F32, F64: f64 in u64 = F64,
}

impl ElementType {
    /// The bytes of one element.
    pub fn size(self) -> usize {
        self.ptx().bytes() as usize
    }

    pub(crate) fn is_float(self) -> bool {
        self.ptx().is_float()
    }

    pub(crate) fn named(name: &str) -> Result<Self> {
        let found = Self::ALL.iter().copied().find(|each| each.name() == name);
        found.ok_or_else(|| unknown("type", name, Self::ALL.iter().map(|each| each.name())))
    }

    /// The type that holds values of a PTX type. Bits with no type of their own are unsigned.
    pub(crate) fn holding(ty: Type) -> Self {
        let same = Self::ALL.iter().copied().find(|each| each.ptx() == ty);
        same.unwrap_or_else(|| Self::integer(ty.bytes() as usize, false))
    }

    /// The integer type of that size, or else the widest.
    pub(crate) fn integer(size: usize, signed: bool) -> Self {
        let [unsigned_type, signed_type] = match size {
            1 => [Self::U8, Self::I8],
            2 => [Self::U16, Self::I16],
            4 => [Self::U32, Self::I32],
            _ => [Self::U64, Self::I64],
        };
        if signed { signed_type } else { unsigned_type }
    }

    /// The IEEE type of that size.
    pub(crate) fn float(size: usize) -> Option<Self> {
        [Self::F16, Self::F32, Self::F64].into_iter().find(|each| each.size() == size)
    }

    /// The bits of `number`. An integer type takes either sign's range, as a PTX register does.
    pub(crate) fn encode(self, number: Number) -> Result<u64> {
        let bits = if self.is_float() {
            let bits = self.round(number.to_f64());
            let overflowed = number.to_f64().is_finite() && !self.decode(bits).to_f64().is_finite();
            (!overflowed).then_some(bits)
        } else {
            number.fitting(self.size()).map(|value| value as u64 & u64::MAX >> (64 - 8 * self.size()))
        };
        bits.ok_or_else(|| Error::new(format!("{number} doesn't fit {self}")))
    }

    /// The bits of the nearest value of a floating-point type. The 16-bit types are reached through `f32`.
    #[inline]
    pub(super) fn round(self, value: f64) -> u64 {
        match self {
            Self::F16 => f16::from_f32(value as f32).to_bits().into(),
            Self::Bf16 => bf16::from_f32(value as f32).to_bits().into(),
            Self::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    pub(crate) fn decode(self, bits: u64) -> Number {
        let spare = 64 - 8 * self.size();
        match self {
            Self::F16 => Number::Float(f16::from_low_bits(bits).into()),
            Self::Bf16 => Number::Float(bf16::from_low_bits(bits).into()),
            Self::F32 => Number::Float(f32::from_low_bits(bits).into()),
            Self::F64 => Number::Float(f64::from_low_bits(bits)),
            _ if self.ptx().is_signed() => Number::Integer(((bits << spare) as i64 >> spare).into()),
            _ => Number::Integer(bits.into()),
        }
    }

    /// The number with the fewest digits that [`encode`](Self::encode) turns into these bits.
    pub(crate) fn shortest(self, bits: u64) -> Number {
        let exact = self.decode(bits);
        let Number::Float(value) = exact else { return exact };
        let mut shortened = (0..17).filter_map(|decimals| format!("{value:.decimals$e}").parse().ok());
        shortened.find(|&short| self.round(short) == bits).map_or(exact, Number::Float)
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::ElementType::*;
    use super::*;

    #[test]
    fn halves_are_rounded_twice() {
        // Just above a tie, which the step through f32 turns into the tie itself.
        assert_eq!(F16.round(1.0 + 2f64.powi(-11) + 2f64.powi(-40)), 0x3c00);
        assert_eq!(Bf16.round(1.0 + 2f64.powi(-8) + 2f64.powi(-40)), 0x3f80);
    }

    #[test]
    fn every_finite_value_survives_being_written_and_read() {
        for ty in ElementType::ALL {
            for seed in 0..500u64 {
                let bits = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - 8 * ty.size());
                if !ty.decode(bits).to_f64().is_nan() {
                    let text = ty.shortest(bits).to_string();
                    assert_eq!(ty.encode(Number::parse(&text).unwrap()).unwrap(), bits, "{ty} {text}");
                }
            }
        }
    }
}
