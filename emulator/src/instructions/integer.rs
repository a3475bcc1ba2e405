//! Integer arithmetic. A 16-bit operation whose low bits don't depend on the high ones is the 32-bit operation.

use ptxemu_parser::ir::{Flag, Opcode, Type};

use super::basic::{extended, resize, sum, widened};
use crate::lanes::{Affine, Class, Lanes};
use crate::lower::{Algebra, Decoded, Decoder, Known, Value};

pub(super) const INTEGERS: &[Type] = &[Type::U16, Type::S16, Type::U32, Type::S32, Type::U64, Type::S64];
const SIGNED: &[Type] = &[Type::S16, Type::S32, Type::S64];

/// Takes a type, a destination and `N` sources of that type, and writes what `compute` makes of them.
pub(super) fn alike<const N: usize>(
    d: &mut Decoder<'_, '_>,
    types: &[Type],
    compute: impl FnOnce(&mut Decoder<'_, '_>, Type, [Value; N]) -> Value,
) -> Decoded {
    let (ty, destination) = (d.type_in(types)?, d.operand()?);
    let sources = d.sources([ty; N])?;
    let value = compute(d, ty, sources);
    d.write(destination, ty, value)
}

pub(super) fn add(d: &mut Decoder<'_, '_>) -> Decoded {
    if d.flag(Flag::Sat) {
        let signed = d.type_in(&[Type::S32, Type::U32])?.is_signed();
        return if signed { d.map(i32::saturating_add) } else { d.map(u32::saturating_add) };
    }
    alike(d, INTEGERS, |d, _, terms| sum(d, terms))
}

pub(super) fn sub(d: &mut Decoder<'_, '_>) -> Decoded {
    if d.flag(Flag::Sat) {
        return d.type_in(&[Type::S32]).and_then(|_| d.map(i32::saturating_sub));
    }
    alike(d, INTEGERS, |d, _, terms| difference(d, terms))
}

pub(super) fn neg(d: &mut Decoder<'_, '_>) -> Decoded {
    alike(d, SIGNED, |d, ty, [a]| {
        let zero = if ty.bits() == 64 { d.constant(0u64) } else { d.constant(0u32) };
        difference(d, [zero, a])
    })
}

pub(super) fn abs(d: &mut Decoder<'_, '_>) -> Decoded {
    alike(d, SIGNED, |d, ty, [a]| match (widened(d, a, ty), ty) {
        (a, Type::S64) => d.apply(i64::wrapping_abs, [a]),
        (a, _) => d.apply(i32::wrapping_abs, [a]),
    })
}

pub(super) fn sad(d: &mut Decoder<'_, '_>) -> Decoded {
    alike(d, INTEGERS, |d, ty, [a, b, c]| {
        let operands = [widened(d, a, ty), widened(d, b, ty)];
        let distance = match ty {
            Type::U64 => d.apply(u64::abs_diff, operands),
            Type::S64 => d.apply(i64::abs_diff, operands),
            Type::U32 => d.apply(u32::abs_diff, operands),
            _ => d.apply(i32::abs_diff, operands),
        };
        sum(d, [distance, c])
    })
}

fn difference(d: &mut Decoder<'_, '_>, terms: [Value; 2]) -> Value {
    let rule = |_: &Lanes<'_>, [a, b]: [Affine; 2]| Some(a.minus(b).into());
    match terms[0].class() {
        Class::Wide => d.apply_with_rule(u64::wrapping_sub, rule, terms),
        _ => d.apply_with_rule(u32::wrapping_sub, rule, terms),
    }
}

pub(super) fn mul(d: &mut Decoder<'_, '_>) -> Decoded {
    let (part, ty, result) = product_form(d)?;
    let (destination, factors) = (d.operand()?, d.sources([ty; 2])?);
    let product = product(d, part, ty, factors);
    d.write(destination, result, product)
}

pub(super) fn mad(d: &mut Decoder<'_, '_>) -> Decoded {
    let (part, ty, result) = product_form(d)?;
    let (destination, [a, b, c]) = (d.operand()?, d.sources([ty, ty, result])?);
    let value = if part == Flag::Lo && ty.bits() <= 32 {
        let rule = |_: &Lanes<'_>, [a, b, c]: [Affine; 3]| Some(a.times(b)?.plus(c).into());
        d.apply_with_rule(|a: u32, b: u32, c: u32| a.wrapping_mul(b).wrapping_add(c), rule, [a, b, c])
    } else {
        let product = product(d, part, ty, [a, b]);
        accumulate(d, part, ty, [product, c])
    };
    d.write(destination, result, value)
}

/// `mul24` and `mad24`, whose high part is the top 32 of the product's 48 bits.
pub(super) fn multiply_24(d: &mut Decoder<'_, '_>, opcode: Opcode) -> Decoded {
    let (part, ty) = (d.require(&[Flag::Lo, Flag::Hi])?, d.type_in(&[Type::U32, Type::S32])?);
    let (destination, factors) = (d.operand()?, d.sources([ty; 2])?);
    let factors = factors.map(|factor| match part {
        Flag::Lo => resize(d, factor, (24, ty.is_signed()), 32),
        _ => d.apply(|factor: u32| factor << 8, [factor]),
    });
    let mut value = product(d, part, ty, factors);
    if opcode == Opcode::Mad24 {
        let addend = d.source(ty)?;
        value = accumulate(d, part, ty, [value, addend]);
    }
    d.write(destination, ty, value)
}

/// Adds to a part of a product. Takes `.sat`, which only `.hi.s32` has.
fn accumulate(d: &mut Decoder<'_, '_>, part: Flag, ty: Type, terms: [Value; 2]) -> Value {
    match (part, ty) == (Flag::Hi, Type::S32) && d.flag(Flag::Sat) {
        true => d.apply(i32::saturating_add, terms),
        false => sum(d, terms),
    }
}

/// Which part of the product is wanted, the factors' type, and the result's.
fn product_form(d: &mut Decoder<'_, '_>) -> Decoded<(Flag, Type, Type)> {
    let part = d.require(&[Flag::Lo, Flag::Hi, Flag::Wide])?;
    let ty = d.type_in(if part == Flag::Wide { &INTEGERS[..4] } else { INTEGERS })?;
    let result = match (part, ty.bits()) {
        (Flag::Wide, 16) => Type::B32,
        (Flag::Wide, _) => Type::B64,
        _ => ty,
    };
    Ok((part, ty, result))
}

pub(super) fn product(d: &mut Decoder<'_, '_>, part: Flag, ty: Type, factors: [Value; 2]) -> Value {
    #[inline(always)]
    fn wide_rule<const SIGNED: bool>(lanes: &Lanes<'_>, [a, b]: [Affine; 2]) -> Option<Known> {
        extended(lanes, a, SIGNED)?.times(extended(lanes, b, SIGNED)?).map(Known::from)
    }
    let (rule, signed) = (|_: &Lanes<'_>, [a, b]: [Affine; 2]| a.times(b).map(Known::from), ty.is_signed());
    let (product, algebra) = match (part, ty) {
        (Flag::Lo, Type::U64 | Type::S64) => {
            (d.apply_with_rule(u64::wrapping_mul, rule, factors), Algebra::Product)
        }
        (Flag::Lo, _) => (d.apply_with_rule(u32::wrapping_mul, rule, factors), Algebra::Product),
        (Flag::Wide, Type::U32) => (
            d.apply_with_rule(|a: u32, b: u32| u64::from(a) * u64::from(b), wide_rule::<false>, factors),
            Algebra::WideProduct { signed },
        ),
        (Flag::Wide, Type::S32) => (
            d.apply_with_rule(|a: i32, b: i32| i64::from(a) * i64::from(b), wide_rule::<true>, factors),
            Algebra::WideProduct { signed },
        ),
        (Flag::Wide, _) => {
            let factors = factors.map(|factor| resize(d, factor, (16, signed), 32));
            return product(d, Flag::Lo, Type::U32, factors);
        }
        _ => return high_product(d, ty, factors),
    };
    d.note(algebra);
    product
}

fn high_product(d: &mut Decoder<'_, '_>, ty: Type, factors: [Value; 2]) -> Value {
    match ty {
        Type::U16 => d.apply(|a: u16, b: u16| (u32::from(a) * u32::from(b)) >> 16, factors),
        Type::S16 => d.apply(|a: i16, b: i16| (i32::from(a) * i32::from(b)) >> 16, factors),
        Type::U32 => d.apply(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32, factors),
        Type::S32 => d.apply(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32, factors),
        Type::U64 => d.apply(|a: u64, b: u64| ((u128::from(a) * u128::from(b)) >> 64) as u64, factors),
        _ => d.apply(|a: i64, b: i64| ((i128::from(a) * i128::from(b)) >> 64) as i64, factors),
    }
}

pub(super) fn extreme(d: &mut Decoder<'_, '_>, opcode: Opcode) -> Decoded {
    alike(d, INTEGERS, |d, ty, operands| {
        let operands = operands.map(|it| widened(d, it, ty));
        let value = match (opcode, ty.bits(), ty.is_signed()) {
            (Opcode::Min, 64, false) => d.apply(<u64 as Ord>::min, operands),
            (Opcode::Min, 64, true) => d.apply(<i64 as Ord>::min, operands),
            (Opcode::Min, _, false) => d.apply(<u32 as Ord>::min, operands),
            (Opcode::Min, _, true) => d.apply(<i32 as Ord>::min, operands),
            (_, 64, false) => d.apply(<u64 as Ord>::max, operands),
            (_, 64, true) => d.apply(<i64 as Ord>::max, operands),
            (_, _, false) => d.apply(<u32 as Ord>::max, operands),
            (_, _, true) => d.apply(<i32 as Ord>::max, operands),
        };
        if ty == Type::S32 && d.flag(Flag::Relu) { d.apply(|a: i32| a.max(0), [value]) } else { value }
    })
}
