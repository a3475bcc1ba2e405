//! Bits with a PTX type, and arithmetic on them.

use std::cmp::Ordering;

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

/// The bits of exponent and of mantissa in a float of 8 bits or fewer.
fn small_float(ty: Type) -> Option<(u32, u32)> {
    let (exponent, mantissa) = ty.name().trim_start_matches('u').strip_prefix('e')?.split_once('m')?;
    Some((exponent.parse().ok()?, mantissa.parse().ok()?))
}

fn decode_small(ty: Type, (exponents, mantissas): (u32, u32), bits: u32) -> f64 {
    let (top, full) = ((1 << exponents) - 1, (1 << mantissas) - 1);
    let (exponent, mantissa) = (bits >> mantissas & top, bits & full);
    let scale = |exponent: u32| 2f64.powi(exponent as i32 - top as i32 / 2);
    let fraction = f64::from(mantissa) / f64::from(full + 1);
    let magnitude = match (ty, exponent == top) {
        (Type::E5m2, true) if mantissa == 0 => f64::INFINITY,
        (Type::E5m2 | Type::Ue8m0, true) => f64::NAN,
        (Type::E4m3 | Type::Ue4m3, true) if mantissa == full => f64::NAN,
        _ if exponent == 0 && ty != Type::Ue8m0 => fraction * scale(1),
        _ => (1.0 + fraction) * scale(exponent),
    };
    if !ty.name().starts_with('u') && bits >> (exponents + mantissas) & 1 != 0 {
        -magnitude
    } else {
        magnitude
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
        match (Self::float_type(self.ty), small_float(self.ty)) {
            (Some(float), _) => float.decode(self.bits as u64),
            (_, Some(layout)) => Number::Float(decode_small(self.ty, layout, self.bits as u32)),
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

    pub(in crate::debugger) fn holds(self) -> bool {
        self.number().to_f64() != 0.0
    }

    /// The same number in another type. An integer type takes either sign's range, as a register does.
    pub(super) fn converted(self, ty: Type) -> Result<Self> {
        let number = self.number();
        let bits = match (Self::float_type(ty), small_float(ty), number) {
            _ if ty == self.ty => Some(self.bits),
            (Some(float), ..) => Some(float.encode(number)?.into()),
            (_, Some(layout), _) => {
                let distance = |&bits: &u32| (decode_small(ty, layout, bits) - number.to_f64()).abs();
                let finite = (0..1 << ty.bits()).filter(|bits| distance(bits).is_finite());
                finite.min_by(|a, b| distance(a).total_cmp(&distance(b))).map(u128::from)
            }
            (.., Number::Float(_)) => {
                let error = Error::new(format!("{number} is a float, and the place is taken for {ty}"));
                return Err(error.help("name the type after the place, as in `%r1.f32`"));
            }
            (.., Number::Integer(integer)) => Self::fits(integer, ty.bits()).then_some(integer as u128),
        };
        bits.map(|bits| Self::new(ty, bits)).ok_or_else(|| Error::new(format!("{number} doesn't fit {ty}")))
    }

    fn fits(integer: i128, bits: u32) -> bool {
        bits >= 127 || (-(1 << bits) / 2..1 << bits).contains(&integer)
    }

    pub(super) fn unary(self, operator: char) -> Result<Self> {
        Ok(match (operator, self.number()) {
            ('!', _) => (!self.holds()).into(),
            ('-', Number::Float(float)) => Self::from(Number::Float(-float)).rounded_like([self; 2]),
            ('-', Number::Integer(integer)) => Number::Integer(integer.wrapping_neg()).into(),
            _ => Self::new(self.ty, !self.integer()? as u128),
        })
    }

    /// Where one of the operands is an `f32`, everything is, so that `%f1 == 0.1` can hold.
    fn rounded_like(self, operands: [Self; 2]) -> Self {
        let is_single = operands.iter().any(|operand| operand.ty == Type::F32);
        if is_single { Self::new(Type::F32, (self.number().to_f64() as f32).to_bits().into()) } else { self }
    }

    pub(super) fn binary(self, operator: &str, other: Self) -> Result<Self> {
        let both = [self, other];
        let [left, right] = both.map(|operand| operand.rounded_like(both).number());
        let narrower = self.ty.bits().min(other.ty.bits());
        let order = match (left, right) {
            // A register has no sign of its own, so -1 equals 0xffffffff in one of 32 bits.
            (Number::Integer(a), Number::Integer(b))
                if matches!(operator, "==" | "!=")
                    && narrower > 1
                    && Self::fits(a, narrower)
                    && Self::fits(b, narrower) =>
            {
                Some((a << (128 - narrower)).cmp(&(b << (128 - narrower))))
            }
            (Number::Integer(a), Number::Integer(b)) => Some(a.cmp(&b)),
            _ => left.to_f64().partial_cmp(&right.to_f64()),
        };
        Ok(match (operator, left, right) {
            ("==", ..) => (order == Some(Ordering::Equal)).into(),
            ("!=", ..) => (order != Some(Ordering::Equal)).into(),
            ("<", ..) => order.is_some_and(Ordering::is_lt).into(),
            ("<=", ..) => order.is_some_and(Ordering::is_le).into(),
            (">", ..) => order.is_some_and(Ordering::is_gt).into(),
            (">=", ..) => order.is_some_and(Ordering::is_ge).into(),
            (_, Number::Integer(a), Number::Integer(b)) => {
                Number::Integer(on_integers(operator, a, b)?).into()
            }
            _ => Self::from(Number::Float(on_floats(operator, left.to_f64(), right.to_f64())?))
                .rounded_like(both),
        })
    }
}

fn on_integers(operator: &str, a: i128, b: i128) -> Result<i128> {
    let shift = u32::try_from(b).ok();
    let result = match operator {
        "+" => Some(a.wrapping_add(b)),
        "-" => Some(a.wrapping_sub(b)),
        "*" => Some(a.wrapping_mul(b)),
        "/" => a.checked_div(b),
        "%" => a.checked_rem(b),
        "&" => Some(a & b),
        "|" => Some(a | b),
        "^" => Some(a ^ b),
        "<<" => shift.and_then(|shift| a.checked_shl(shift)),
        _ => shift.and_then(|shift| a.checked_shr(shift)),
    };
    result.ok_or_else(|| Error::new(format!("{a} {operator} {b} has no value")))
}

fn on_floats(operator: &str, a: f64, b: f64) -> Result<f64> {
    Ok(match operator {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / b,
        _ => return Err(Error::new(format!("`{operator}` takes integers"))),
    })
}
