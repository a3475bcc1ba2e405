//! Steps that many instructions are built from.

use ptxemu_parser::ir::{Flag, Operand, Type};

use crate::lanes::{Affine, Class, Lanes};
use crate::lower::{Algebra, Decoded, Decoder, Known, Value, refuse};

/// Takes the next operand, which must be a constant.
pub(super) fn immediate(d: &mut Decoder<'_, '_>) -> Decoded<u32> {
    let operand @ Operand::Constant(_) = d.operand()? else { return refuse("an operand isn't a constant") };
    let value = d.read(operand, Type::U32)?;
    Ok(d.constant_bits(value).unwrap_or_default() as u32)
}

/// Takes one of these flags, which the instruction can't do without, and gives its place among them.
pub(super) fn require_nth(d: &mut Decoder<'_, '_>, flags: &[Flag]) -> Decoded<usize> {
    let taken = d.require(flags)?;
    Ok(flags.iter().take_while(|&&flag| flag != taken).count())
}

/// A value of `from` bits, signed or not, cut or extended to `to` bits.
pub(crate) fn resize(d: &mut Decoder<'_, '_>, value: Value, (from, signed): (u32, bool), to: u32) -> Value {
    if let Some(bits) = d.constant_bits(value).filter(|_| from > 1) {
        let spare = 64 - from;
        let extended = if signed { ((bits << spare) as i64 >> spare) as u64 } else { bits << spare >> spare };
        return if to > 32 { d.constant(extended) } else { d.constant(extended as u32) };
    } else if to <= from {
        return match value.class() == Class::of_bits(to) {
            true => value,
            false => d.apply_with_rule(|a: u64| a as u32, |_, [a]| Some(a.into()), [value]),
        };
    }
    let spare = 32 - from;
    let word = match (from, signed) {
        (32, _) => value,
        (_, true) => d.apply(move |a: i32| a << spare >> spare, [value]),
        (_, false) => {
            let rule =
                move |lanes: &Lanes<'_>, [a]: [Affine; 1]| Some(a.split(from, lanes.extent())?.1.into());
            let word = d.apply_with_rule(move |a: u32| a & u32::MAX >> spare, rule, [value]);
            d.note(Algebra::Mask { bits: from });
            word
        }
    };
    if to <= 32 {
        return word;
    }
    let wide = match signed {
        true => d.apply_with_rule(
            |a: i32| i64::from(a),
            |lanes, [a]| extended(lanes, a, true).map(Known::from),
            [word],
        ),
        false => d.apply_with_rule(
            |a: u32| u64::from(a),
            |lanes, [a]| extended(lanes, a, false).map(Known::from),
            [word],
        ),
    };
    d.note(Algebra::Extend { signed });
    wide
}

/// A value of `from` bits, cut or filled with zeros to `to` bits.
pub(super) fn resize_unsigned(d: &mut Decoder<'_, '_>, value: Value, from: u32, to: u32) -> Value {
    resize(d, value, (from, false), to)
}

/// A value of the type, extended to 32 bits if it has fewer.
pub(super) fn widened(d: &mut Decoder<'_, '_>, value: Value, ty: Type) -> Value {
    resize(d, value, (ty.bits(), ty.is_signed()), ty.bits().max(32))
}

/// A 32-bit affine value as a 64-bit one, if it wraps in none of the active warps.
#[inline(always)]
pub(super) fn extended(lanes: &Lanes<'_>, value: Affine, signed: bool) -> Option<Affine> {
    value.exact::<32>(signed, lanes.extent()).map(|(exact, _)| exact)
}

/// The wrapping sum of two values of one class.
pub(super) fn sum(d: &mut Decoder<'_, '_>, terms: [Value; 2]) -> Value {
    let rule = |_: &Lanes<'_>, [a, b]: [Affine; 2]| Some(a.plus(b).into());
    let sum = match terms[0].class() {
        Class::Wide => d.apply_with_rule(u64::wrapping_add, rule, terms),
        _ => d.apply_with_rule(u32::wrapping_add, rule, terms),
    };
    d.note(Algebra::Sum);
    sum
}

pub(crate) fn add_constant(d: &mut Decoder<'_, '_>, value: Value, addend: i64) -> Value {
    let known = d.constant_bits(value);
    let bits = known.unwrap_or(0).wrapping_add_signed(addend);
    let constant = if value.class() == Class::Wide { d.constant(bits) } else { d.constant(bits as u32) };
    match known {
        Some(_) => constant,
        None if addend == 0 => value,
        None => sum(d, [value, constant]),
    }
}

/// Two 32-bit values as the halves of one.
pub(super) fn join_words(d: &mut Decoder<'_, '_>, [low, high]: [Value; 2]) -> Value {
    d.apply(|low: u32, high: u32| u64::from(low) | u64::from(high) << 32, [low, high])
}

/// The bits of a value from `first` up, in a narrow one.
pub(super) fn bits_from(d: &mut Decoder<'_, '_>, value: Value, first: u32) -> Value {
    match (value.class(), first) {
        (Class::Wide, 0) => resize_unsigned(d, value, 64, 32),
        (Class::Wide, _) => d.apply(move |a: u64| (a >> first) as u32, [value]),
        (_, 0) => value,
        _ => d.apply(move |a: u32| a >> first, [value]),
    }
}

/// `whole`, with `count` bits from `first` up replaced by the low ones of a narrow value.
pub(super) fn with_bits(d: &mut Decoder<'_, '_>, whole: Value, part: Value, first: u32, count: u32) -> Value {
    let field = u64::MAX >> (64 - count) << first;
    match whole.class() {
        Class::Wide => d.apply(
            move |whole: u64, part: u32| whole & !field | u64::from(part) << first & field,
            [whole, part],
        ),
        _ if count == 32 => part,
        _ => d.apply(
            move |whole: u32, part: u32| whole & !field as u32 | part << first & field as u32,
            [whole, part],
        ),
    }
}

/// The least and the greatest integer of that many bits.
pub(super) fn range(bits: u32, signed: bool) -> (i128, i128) {
    if signed { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) }
}
