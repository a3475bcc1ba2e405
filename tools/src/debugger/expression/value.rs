//! Bits with a PTX type.

use super::small_float::SmallFloat;
use crate::data::Number;
use crate::names::unknown;
use crate::parser::ir::Type;
use crate::{ElementType, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::debugger) struct Value {
    pub(in crate::debugger) ty: Type,
    pub(in crate::debugger) bits: u128,
}

impl From<bool> for Value {
    fn from(holds: bool) -> Self {
        Self::new(Type::Pred, holds.into())
    }
}

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        match number {
            Number::Float(float) => Self::new(Type::F64, float.to_bits().into()),
            Number::Integer(integer) if i64::try_from(integer).is_ok() => {
                Self::new(Type::S64, integer as u128)
            }
            Number::Integer(integer) if u64::try_from(integer).is_ok() => {
                Self::new(Type::U64, integer as u128)
            }
            Number::Integer(integer) => Self::new(Type::B128, integer as u128),
        }
    }
}

impl Value {
    /// It keeps as many of the bits as the type has.
    pub(in crate::debugger) fn new(ty: Type, bits: u128) -> Self {
        Self { ty, bits: bits & u128::MAX >> (128 - ty.bits().min(128)) }
    }

    pub(in crate::debugger) fn from_bytes(ty: Type, bytes: &[u8]) -> Self {
        Self::new(ty, bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte)))
    }

    pub(in crate::debugger) fn bytes(self) -> Vec<u8> {
        self.bits.to_le_bytes().into_iter().take(self.ty.bytes() as usize).collect()
    }

    pub(super) fn types() -> impl Iterator<Item = Type> {
        Type::ALL.iter().copied().filter(|ty| ty.bits() <= 128 && !ty.is_opaque())
    }

    pub(super) fn type_named(name: &str) -> Result<Type> {
        Self::types()
            .find(|ty| ty.name() == name)
            .ok_or_else(|| unknown("type", name, Self::types().map(|ty| ty.name())))
    }

    /// The parts of a packed value, lowest first.
    pub(super) fn unpacked(self) -> Option<impl Iterator<Item = Self>> {
        let (element, count) = self.ty.name().split_once('x')?;
        let (element, count) = (Type::from_name(element)?, count.parse::<u32>().ok()?);
        Some((0..count).map(move |nth| Self::new(element, self.bits >> (nth * self.ty.bits() / count))))
    }

    /// The type of a buffer that holds such floats.
    pub(super) fn float_type(ty: Type) -> Option<ElementType> {
        Some(ElementType::holding(if ty == Type::Tf32 { Type::F32 } else { ty })).filter(|it| it.is_float())
    }

    /// A packed value counts as its bits, and plain bits of 32 or more as signed.
    pub(in crate::debugger) fn number(self) -> Number {
        let spare = 128 - self.ty.bits().min(128);
        match (Self::float_type(self.ty), SmallFloat::of(self.ty)) {
            (Some(float), _) => float.decode(self.bits as u64),
            (_, Some(float)) => Number::Float(float.decode(self.bits as u32)),
            _ if self.ty.is_signed() && self.unpacked().is_none()
                || matches!(self.ty, Type::B32 | Type::B64) =>
            {
                Number::Integer((self.bits << spare) as i128 >> spare)
            }
            _ => Number::Integer(self.bits as i128),
        }
    }

    pub(in crate::debugger) fn integer(self) -> Result<i128> {
        match self.number() {
            Number::Integer(integer) => Ok(integer),
            float => Err(Error::new(format!("{float} isn't an integer"))),
        }
    }

    pub(super) fn address(self) -> Result<u64> {
        let integer = self.integer()?;
        let address = Self::fits(integer, u64::BITS).then_some(integer as u64);
        address.ok_or_else(|| Error::new(format!("{integer:#x} is too wide for an address")))
    }

    pub(in crate::debugger) fn holds(self) -> bool {
        self.number().to_f64() != 0.0
    }

    /// The same number in another type. An integer type takes either sign's range, as a register does.
    pub(super) fn converted(self, ty: Type) -> Result<Self> {
        let number = self.number();
        let bits = match (Self::float_type(ty), SmallFloat::of(ty), number) {
            _ if ty == self.ty => Some(self.bits),
            (Some(float), ..) => Some(float.encode(number)?.into()),
            (_, Some(float), _) => float.encode(number.to_f64()).map(u128::from),
            (.., Number::Float(_)) => {
                let error = Error::new(format!("{number} is a float, and the place is taken for {ty}"));
                return Err(error.help("name the type after the place, as in `%r1.f32`"));
            }
            (.., Number::Integer(integer)) => Self::fits(integer, ty.bits()).then_some(integer as u128),
        };
        bits.map(|bits| Self::new(ty, bits)).ok_or_else(|| Error::new(format!("{number} doesn't fit {ty}")))
    }

    /// Whether it is in the signed or the unsigned range of that width.
    pub(super) fn fits(integer: i128, bits: u32) -> bool {
        bits >= 127 || (-(1 << bits) / 2..1 << bits).contains(&integer)
    }
}
