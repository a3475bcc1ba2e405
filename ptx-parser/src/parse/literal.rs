//! The values of numeric literals.

use std::num::IntErrorKind;

use super::lexer::{Kind, Token};
use crate::error::Result;
use crate::ir::Constant;

/// The one constant that PTX names.
pub(super) const WARP_SIZE: &str = "WARP_SZ";

/// A constant with the type that decides how operators treat it.
#[derive(Clone, Copy)]
pub(super) enum Value {
    Integer {
        bits: u64,
        signed: bool,
    },
    /// The bits of a `0f` literal, which no operator takes.
    Single(u32),
    Double(f64),
}

impl From<Value> for Constant {
    fn from(value: Value) -> Self {
        match value {
            Value::Integer { bits, .. } => Self::Integer(bits),
            Value::Single(bits) => Self::F32(bits),
            Value::Double(value) => Self::F64(value.to_bits()),
        }
    }
}

pub(super) fn is_literal(token: Token<'_>) -> bool {
    token.kind == Kind::Number || token.text == WARP_SIZE
}

/// The value of a token for which [`is_literal`] holds.
pub(super) fn value(token: Token<'_>) -> Result<Value> {
    let text = token.text;
    match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => integer(token, &text[2..], 16),
        [b'0', b'b' | b'B', ..] => integer(token, &text[2..], 2),
        [b'0', b'f' | b'F', ..] => float_bits(token, 8).map(|bits| Value::Single(bits as u32)),
        [b'0', b'd' | b'D', ..] => float_bits(token, 16).map(|bits| Value::Double(f64::from_bits(bits))),
        bytes if bytes.iter().any(|byte| matches!(byte, b'.' | b'e' | b'E')) => decimal_float(token),
        [b'0', ..] => integer(token, text, 8),
        _ if text == WARP_SIZE => Ok(Value::Integer { bits: 32, signed: true }),
        _ => integer(token, text, 10),
    }
}

fn integer(token: Token<'_>, digits: &str, radix: u32) -> Result<Value> {
    let unsigned = digits.strip_suffix('U');
    match u64::from_str_radix(unsigned.unwrap_or(digits), radix) {
        Ok(bits) => Ok(Value::Integer { bits, signed: unsigned.is_none() && i64::try_from(bits).is_ok() }),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => {
            token.fail(format!("{token} doesn't fit in 64 bits"))
        }
        Err(_) => malformed(token),
    }
}

fn float_bits(token: Token<'_>, length: usize) -> Result<u64> {
    let (prefix, digits) = token.text.split_at(2);
    match u64::from_str_radix(digits, 16) {
        Ok(bits) if digits.len() == length => Ok(bits),
        _ => token.fail(format!("`{prefix}` must be followed by exactly {length} hexadecimal digits")),
    }
}

fn decimal_float(token: Token<'_>) -> Result<Value> {
    let Ok(value) = token.text.parse::<f64>() else { return malformed(token) };
    let mut significand = token.text.bytes().take_while(|byte| !byte.eq_ignore_ascii_case(&b'e'));
    if value.is_normal() || significand.all(|byte| matches!(byte, b'0' | b'.')) {
        Ok(Value::Double(value))
    } else {
        token.fail(format!("{token} is outside the normal range of a 64-bit float"))
    }
}

fn malformed(token: Token<'_>) -> Result<Value> {
    token.fail(format!("{token} isn't a valid number"))
}
