//! Conversions to integers.

use ptxemu_parser::ir::{Flag, Type};

use super::Conversion;
use super::floats::{to_f32, to_whole};
use crate::instructions::basic::{range, resize, widened};
use crate::lower::{Decoded, Decoder, Value, refuse};
use crate::numeric::Direction;
use crate::numeric::double::low_word;

pub(super) fn between(d: &mut Decoder<'_, '_>, conversion: Conversion, value: Value) -> Decoded<Value> {
    let Conversion { to, from, .. } = conversion;
    if conversion.rounding.is_some() {
        return refuse("integers aren't rounded");
    } else if !conversion.saturates {
        return Ok(resize(d, value, (from.bits(), from.is_signed()), to.bits()));
    }
    let (bits, signed) = (from.bits().max(32), from.is_signed());
    let value = widened(d, value, from);
    let (wanted, possible) = (range(to.bits(), to.is_signed()), range(from.bits(), signed));
    let (least, greatest) = (wanted.0.max(possible.0), wanted.1.min(possible.1));
    if (least, greatest) == possible {
        return refuse(format!("every `.{from}` fits in `.{to}`, so it has no `.sat`"));
    }
    macro_rules! clamp {
        ($ty:ty) => {{
            let (least, greatest) = (least as $ty, greatest as $ty);
            d.apply(move |a: $ty| a.max(least).min(greatest), [value])
        }};
    }
    let clamped = match (bits, signed) {
        (32, false) => clamp!(u32),
        (32, true) => clamp!(i32),
        (_, false) => clamp!(u64),
        (_, true) => clamp!(i64),
    };
    Ok(resize(d, clamped, (bits, signed), to.bits()))
}

/// The result is clamped to its type. A NaN gives the type's top bit if either side has 64 bits, and otherwise zero.
pub(super) fn from_float(d: &mut Decoder<'_, '_>, conversion: Conversion, value: Value) -> Decoded<Value> {
    let Conversion { to, from, .. } = conversion;
    let Some(direction) = conversion.whole_direction() else {
        return refuse("it needs `.rni`, `.rzi`, `.rmi` or `.rpi`");
    };
    let value = if from == Type::F64 { value } else { to_f32(d, conversion, value)? };
    let value = if direction == Direction::Zero { value } else { to_whole(d, value, direction) };
    let (least, greatest) = range(to.bits(), to.is_signed());
    let (least, greatest, signed) = (least as f64, greatest as f64, to.is_signed());
    let nan = if from == Type::F64 { 1u32.unbounded_shl(to.bits() - 1) } else { 0 };
    let word = move |a: f64| {
        let above = if a > least { a } else { least };
        let clamped = low_word((if above < greatest { above } else { greatest }).trunc());
        if a.is_nan() { nan } else { clamped }
    };
    let long = move |a: f64| match (a.is_nan(), signed) {
        (true, _) => 1 << 63,
        (_, true) => a as i64 as u64,
        (_, false) => a as u64,
    };
    Ok(match (to.bits(), from) {
        (64, Type::F64) => d.apply(long, [value]),
        (64, _) => d.apply(move |a: f32| long(a.into()), [value]),
        (_, Type::F64) => d.apply(word, [value]),
        _ => d.apply(move |a: f32| word(a.into()), [value]),
    })
}

/// Two clamped integers go into the low bits, and a third operand is shifted up to make room for them.
pub(super) fn pack(d: &mut Decoder<'_, '_>) -> Decoded {
    use Type::*;
    d.require(&[Flag::Sat])?;
    let (to, _) = (d.type_in(&[U2, S2, U4, S4, U8, S8, U16, S16])?, d.type_in(&[S32])?);
    let (bits, (least, greatest)) = (to.bits(), range(to.bits(), to.is_signed()));
    let (least, greatest) = (least as i32, greatest as i32);
    let field = move |a: i32| a.max(least).min(greatest) as u32 & u32::MAX >> (32 - bits);
    d.result::<u32>(|d| {
        let [a, b] = d.sources([S32; 2])?;
        let rest =
            if bits == 16 { d.constant(0u32) } else { d.type_in(&[B32]).and_then(|ty| d.source(ty))? };
        Ok(d.apply(
            move |a: i32, b: i32, rest: u32| (rest << bits | field(a)) << bits | field(b),
            [a, b, rest],
        ))
    })
}
