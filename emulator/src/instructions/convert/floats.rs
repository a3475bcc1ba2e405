//! Conversions to `f16`, `bf16`, `f32` and `f64`.
//!
//! A value reaches a half by way of `f32`. Any rounding on the way is to odd, which the last one can't notice.

use ptxemu_parser::ir::Type;

use super::Conversion;
use crate::instructions::basic::widened;
use crate::instructions::float::Half;
use crate::lanes::Class;
use crate::lower::{Decoded, Decoder, Hasty, Value, refuse};
use crate::numeric::double::{self, Directed, integer_to_odd, narrow_nan, propagate, widen_nan};
use crate::numeric::single::{self, Mode, canonical, flush, narrow_to_odd};
use crate::numeric::{Direction, Format};

pub(super) fn from_integer(d: &mut Decoder<'_, '_>, conversion: Conversion, value: Value) -> Decoded<Value> {
    let (Conversion { to, from, .. }, direction) = (conversion, conversion.direction()?);
    let (bits, signed) = (from.bits(), from.is_signed());
    let (value, nearest) = (widened(d, value, from), direction == Direction::Nearest);
    let whole = move |a: u64| if signed { i128::from(a as i64) } else { a.into() };
    let to_odd_f64 = |d: &mut Decoder<'_, '_>| match from {
        Type::U64 | Type::S64 => d.apply_scalar(move |a: u64| integer_to_odd(whole(a)), [value]),
        Type::U32 => d.apply(|a: u32| f64::from(a), [value]),
        _ => d.apply(|a: i32| f64::from(a), [value]),
    };
    let to_nearest_f32 = |d: &mut Decoder<'_, '_>| match from {
        Type::U64 => d.apply(|a: u64| a as f32, [value]),
        Type::S64 => d.apply(|a: i64| a as f32, [value]),
        Type::U32 => d.apply(|a: u32| a as f32, [value]),
        _ => d.apply(|a: i32| a as f32, [value]),
    };
    let value = match (to, from) {
        (Type::F64, Type::U64) if nearest => d.apply(|a: u64| a as f64, [value]),
        (Type::F64, Type::S64) if nearest => d.apply(|a: i64| a as f64, [value]),
        (Type::F64, Type::U64 | Type::S64) => {
            d.apply_scalar(move |a: u64| Directed(direction).integer(whole(a)), [value])
        }
        (Type::F64, _) => to_odd_f64(d),
        (Type::F32, _) if nearest || bits <= 16 => to_nearest_f32(d),
        // An integer that `f32` can't hold is far beyond `f16`.
        _ if bits <= 16 || to == Type::F16 => {
            let wide = to_nearest_f32(d);
            f32_to_half(d, wide, to, direction)?
        }
        _ => {
            let wide = to_odd_f64(d);
            from_f64(d, wide, to, Mode { direction, ftz: false })?
        }
    };
    saturated(d, conversion, value)
}

pub(super) fn between(d: &mut Decoder<'_, '_>, conversion: Conversion, value: Value) -> Decoded<Value> {
    let Conversion { to, from, ftz, .. } = conversion;
    let direction = match conversion.rounding {
        None if to.bits() >= from.bits() => Direction::Nearest,
        Some(_) if to == from => return same_type(d, conversion, value),
        Some(_) if to.bits() > from.bits() && from != Type::Bf16 => {
            return refuse("it is exact, so it has no rounding");
        }
        _ => conversion.direction()?,
    };
    let value = match (to, from) {
        (Type::F64, Type::F64) => value,
        (_, Type::F64) => from_f64(d, value, to, Mode { direction, ftz })?,
        (Type::F64, _) => {
            let single = match from {
                Type::F16 => d.apply(|bits: u32| Format::F16.widen(bits), [value]),
                _ => to_f32(d, conversion, value)?,
            };
            let careful = |a: f32| if a.is_nan() { widen_nan(a.to_bits()) } else { a.into() };
            d.apply(Hasty { quick: |a: f32| f64::from(a), doubtful: f64::is_nan, careful }, [single])
        }
        (Type::F32, _) => to_f32(d, conversion, value)?,
        _ => {
            let single = to_f32(d, conversion, value)?;
            f32_to_half(d, single, to, direction)?
        }
    };
    saturated(d, conversion, value)
}

/// Rounds to a whole number.
fn same_type(d: &mut Decoder<'_, '_>, conversion: Conversion, value: Value) -> Decoded<Value> {
    let Some(direction) = conversion.whole_direction() else {
        return refuse("within one type it rounds only with `.rni`, `.rzi`, `.rmi` or `.rpi`");
    };
    let wide = if conversion.from == Type::F64 { value } else { to_f32(d, conversion, value)? };
    let whole = to_whole(d, wide, direction);
    let value =
        if conversion.to.bits() == 16 { Half::exact(d, conversion.to)?.narrow(d, whole) } else { whole };
    saturated(d, conversion, value)
}

/// Rounds an `f32` or an `f64` to a whole number.
pub(super) fn to_whole(d: &mut Decoder<'_, '_>, value: Value, direction: Direction) -> Value {
    macro_rules! with {
        ($method:ident) => {
            match value.class() {
                Class::Wide => d.apply(|a: f64| propagate(a.$method(), [a]), [value]),
                _ => d.apply(|a: f32| canonical(a.$method()), [value]),
            }
        };
    }
    match direction {
        Direction::Nearest => with!(round_ties_even),
        Direction::Zero => with!(trunc),
        Direction::Down => with!(floor),
        Direction::Up => with!(ceil),
    }
}

/// A source of `f32` or less as an `f32`. Flushing it also makes a NaN canonical.
pub(super) fn to_f32(d: &mut Decoder<'_, '_>, conversion: Conversion, value: Value) -> Decoded<Value> {
    let single =
        if conversion.from == Type::F32 { value } else { Half::exact(d, conversion.from)?.widen(d, value) };
    Ok(if conversion.ftz { d.apply(|a: f32| canonical(flush(a)), [single]) } else { single })
}

fn f32_to_half(d: &mut Decoder<'_, '_>, value: Value, to: Type, direction: Direction) -> Decoded<Value> {
    let half = Half::exact(d, to)?;
    Ok(match direction {
        Direction::Nearest => half.narrow(d, value),
        _ => super::narrow::round(d, value, half.format, direction, false),
    })
}

fn from_f64(d: &mut Decoder<'_, '_>, value: Value, to: Type, mode: Mode) -> Decoded<Value> {
    if to != Type::F32 {
        let format = Half::exact(d, to)?.format;
        let half = move |a: f64| match a.is_nan() {
            true => narrow_nan(a, 16, format.fraction_bits),
            false => format.round(narrow_to_odd(a), mode.direction, false),
        };
        return Ok(d.apply_scalar(half, [value]));
    }
    let careful =
        move |a: f64| if a.is_nan() { f32::from_bits(narrow_nan(a, 32, 23)) } else { mode.round(a) };
    Ok(match mode {
        Mode { direction: Direction::Nearest, ftz: false } => {
            d.apply(Hasty { quick: |a: f64| a as f32, doubtful: f32::is_nan, careful }, [value])
        }
        _ => d.apply(careful, [value]),
    })
}

fn saturated(d: &mut Decoder<'_, '_>, conversion: Conversion, value: Value) -> Decoded<Value> {
    Ok(match conversion.to {
        _ if !conversion.saturates => value,
        Type::F32 => d.apply(single::saturate, [value]),
        Type::F64 => d.apply(double::saturate, [value]),
        half => Half::exact(d, half)?.saturated(d, value),
    })
}
