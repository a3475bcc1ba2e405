//! C's operators on values. Integers don't wrap: a result that 128 bits can't hold is an error.

use std::cmp::Ordering;

use super::Value;
use crate::data::Number;
use crate::parser::ir::Type;
use crate::{Error, Result};

impl Value {
    pub(super) fn unary(self, operator: char) -> Result<Self> {
        Ok(match (operator, self.number()) {
            ('!', _) => (!self.holds()).into(),
            ('-', Number::Float(float)) => Self::from(Number::Float(-float)).rounded_like([self; 2]),
            ('-', Number::Integer(integer)) => Number::Integer(on_integers("-", 0, integer)?).into(),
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
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "/" => a.checked_div(b),
        "%" => a.checked_rem(b),
        "&" => Some(a & b),
        "|" => Some(a | b),
        "^" => Some(a ^ b),
        "<<" => shift.and_then(|shift| a.checked_shl(shift).filter(|shifted| shifted >> shift == a)),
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
