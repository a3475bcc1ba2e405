//! A number as it was written, before it has a type.

use std::fmt;

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    /// Reads `-12`, `0xff`, `0b11`, `1_000`, `2.5`, `1e-3`, `inf` or `nan`.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let plain = text.trim().replace('_', "").to_ascii_lowercase();
        let (sign, unsigned) = plain.split_at(usize::from(plain.starts_with(['-', '+'])));
        let (radix, digits) = match unsigned.split_at_checked(2) {
            Some(("0x", digits)) => (16, digits),
            Some(("0o", digits)) => (8, digits),
            Some(("0b", digits)) => (2, digits),
            _ => (10, unsigned),
        };
        match (i128::from_str_radix(&format!("{sign}{digits}"), radix), plain.parse::<f64>()) {
            (Ok(integer), _) if !digits.starts_with(['-', '+']) => Ok(Self::Integer(integer)),
            (_, Ok(float)) if unsigned.starts_with(['i', 'n']) => Ok(Self::Float(float)),
            (_, Ok(float)) if float.is_finite() && unsigned.contains(['.', 'e']) => Ok(Self::Float(float)),
            (_, Ok(_)) => Err(Error::new(format!("{text} is too large for any type"))),
            _ => Err(Error::new(format!("`{text}` is not a number"))),
        }
    }

    pub(crate) fn to_f64(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }

    /// `None` unless it is whole.
    pub(crate) fn to_integer(self) -> Option<i128> {
        match self {
            Self::Integer(integer) => Some(integer),
            Self::Float(float) => (float.fract() == 0.0).then_some(float as i128),
        }
    }

    /// Its value, if it is whole and `bytes` bytes hold it with or without a sign.
    pub(crate) fn fitting(self, bytes: usize) -> Option<i128> {
        let bits = bytes as u32 * 8;
        let fits = |value: &i128| bits >= 127 || (-(1 << bits) / 2..1 << bits).contains(value);
        self.to_integer().filter(fits)
    }
}

/// In a form that TOML reads too.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Integer(integer) => write!(f, "{integer}"),
            Self::Float(float) if float.is_nan() => f.write_str("nan"),
            Self::Float(float) => write!(f, "{float:?}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Number::{self, Float, Integer};

    #[test]
    fn numbers_are_read_in_every_base() {
        let read = |text| Number::parse(text).ok();
        assert_eq!(read("-0x10"), Some(Integer(-16)));
        assert_eq!(read("0b1_01"), Some(Integer(5)));
        assert_eq!(read("18446744073709551615"), Some(Integer(u64::MAX.into())));
        assert_eq!(read(".5"), Some(Float(0.5)));
        assert_eq!(read("-inf"), Some(Float(f64::NEG_INFINITY)));
        assert_eq!(read("-0"), Some(Integer(0)));
        for bad in ["", "-", "0x", "0x-5", "1e999", &"9".repeat(40), "twelve", "é"] {
            assert_eq!(read(bad), None, "{bad}");
        }
    }

    #[test]
    fn a_byte_holds_either_sign() {
        let fits = |value| Integer(value).fitting(1).is_some();
        assert_eq!([-129, -128, 255, 256].map(fits), [false, true, true, false]);
        assert_eq!([2.0, 2.5, f64::NAN].map(|value| Float(value).fitting(1)), [Some(2), None, None]);
    }
}
