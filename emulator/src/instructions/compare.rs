//! Comparison and selection.

use ptxemu_parser::ir::{Comparison, Flag, Operand, Type};
use smallvec::smallvec;

use super::basic::widened;
use super::float::{self, Half};
use super::logic::{combine, negate_predicate, take_connective};
use super::moves::pack;
use crate::lanes::{Affine, Class, Lanes, Mask};
use crate::lower::{Decoded, Decoder, Known, Value, Values, refuse};

pub(super) fn setp(d: &mut Decoder<'_, '_>) -> Decoded {
    let (ty, (first, second)) = (d.ty()?, d.operand_pair()?);
    let mut truths = compare(d, ty)?;
    if truths.len() == 1 && *second != Operand::Sink {
        truths.push(negate_predicate(d, truths[0]));
    }
    combine_with_last(d, &mut truths)?;
    [first, second].into_iter().zip(truths).try_for_each(|(to, truth)| d.write(to, Type::Pred, truth))
}

/// True is 1 in a float, and all ones in an integer.
pub(super) fn set(d: &mut Decoder<'_, '_>) -> Decoded {
    use Type::*;
    let (to, from, destination) = (d.ty()?, d.ty()?, d.operand()?);
    let (pair, half) = (matches!(from, F16x2 | Bf16x2), matches!(from, F16 | Bf16));
    let one = match to {
        U32 | S32 => u32::MAX,
        U16 | S16 if half => u32::MAX,
        F32 if !pair && !half => 1f32.to_bits(),
        F16 | Bf16 if !pair && (to, from) != (F16, Bf16) => Half::exact(d, to)?.format.one(),
        _ if pair && to == from => Half::exact(d, to)?.format.one(),
        _ => return d.refuse_type(to),
    };
    if to == Bf16 && d.flag(Flag::Ftz) {
        return refuse("`.bf16` has no `.ftz`");
    }
    let mut truths = compare(d, from)?;
    combine_with_last(d, &mut truths)?;
    let (one, zero) = (d.constant(one), d.constant(0u32));
    let elements: Values = truths.into_iter().map(|truth| select(d, [one, zero, truth])).collect();
    let value = pack(d, &elements, 16);
    d.write(destination, to, value)
}

/// Takes a comparison and two sources. Gives a predicate for each element of the type.
fn compare(d: &mut Decoder<'_, '_>, ty: Type) -> Decoded<Values> {
    use Comparison::{Eq, Hi, Hs, Lo, Ls, Ne};
    let Some(comparison) = d.comparison() else { return refuse("it lacks a comparison") };
    let operands = d.sources([ty; 2])?;
    if ty.is_float() {
        return float::compare(d, comparison, ty, operands);
    }
    let (orders, is_unsigned) = (!matches!(comparison, Eq | Ne), matches!(comparison, Lo | Ls | Hi | Hs));
    if ty.is_untyped() && orders || ty.is_signed() && is_unsigned {
        return refuse(format!("`.{comparison}` doesn't compare `.{ty}`"));
    }
    Ok(smallvec![compare_integers(d, comparison, ty, operands)?])
}

/// Takes `.and`, `.or` or `.xor` with its predicate, if there is one, and applies it to each truth.
fn combine_with_last(d: &mut Decoder<'_, '_>, truths: &mut [Value]) -> Decoded {
    if let Some(opcode) = take_connective(d, &[Flag::And, Flag::Or, Flag::Xor]) {
        let other = d.source(Type::Pred)?;
        truths.iter_mut().for_each(|truth| *truth = combine(d, opcode, [*truth, other]));
    }
    Ok(())
}

/// Every comparison of integers is `<` or `==`, with its operands swapped or its result negated.
pub(super) fn compare_integers(
    d: &mut Decoder<'_, '_>,
    comparison: Comparison,
    ty: Type,
    [a, b]: [Value; 2],
) -> Decoded<Value> {
    use Comparison::*;
    if !matches!(ty.bits(), 16 | 32 | 64) || matches!(ty, Type::U16x2 | Type::S16x2 | Type::U8x4 | Type::S8x4)
    {
        return d.refuse_type(ty);
    }
    let signed = ty.is_signed();
    let (operands, negated) = match comparison {
        Eq | Lt | Lo => ([a, b], false),
        Ne | Ge | Hs => ([a, b], true),
        Gt | Hi => ([b, a], false),
        Le | Ls => ([b, a], true),
        _ => return refuse(format!("`.{comparison}` doesn't compare integers")),
    };
    let operands = operands.map(|it| widened(d, it, ty));
    macro_rules! compare {
        ($ty:ty, $operator:tt, $equality:literal) => {
            d.apply_with_rule(
                move |a: $ty, b: $ty| (a $operator b) != negated,
                #[inline(always)]
                move |lanes: &Lanes<'_>, operands| {
                    affine_order::<{ <$ty>::BITS }, $equality>(lanes, negated, operands)
                },
                operands,
            )
        };
    }
    Ok(match (comparison, ty.bits(), signed) {
        (Eq | Ne, 64, _) => compare!(i64, ==, true),
        (Eq | Ne, ..) => compare!(i32, ==, true),
        (_, 64, false) => compare!(u64, <, false),
        (_, 64, true) => compare!(i64, <, false),
        (_, _, false) => compare!(u32, <, false),
        (_, _, true) => compare!(i32, <, false),
    })
}

/// Where `a == b`, or else `a < b`, or their negation, if the corners of the box or a step from lane to lane settle it.
#[inline(always)]
fn affine_order<const BITS: u32, const EQUALITY: bool>(
    lanes: &Lanes<'_>,
    negated: bool,
    [a, b]: [Affine; 2],
) -> Option<Known> {
    // Numbers that are this small mean the same with a sign and without, and their difference can't wrap.
    let small = |value: Affine| {
        let (least, greatest) = if value.is_uniform() {
            (value.base as i64, value.base as i64)
        } else {
            value.range(lanes.extent())?
        };
        ((least | greatest) as u64 >> (BITS - 2) == 0).then_some((least, greatest))
    };
    let (a_range, b_range) = (small(a)?, small(b)?);
    if a_range.1 < b_range.0 {
        return Some(Known::truth(EQUALITY == negated));
    } else if a_range.0 >= b_range.1 + i64::from(EQUALITY) {
        return Some(Known::truth(negated));
    }
    let (first, step) = a.minus(b).linear(lanes.geometry)?;
    let (first, step) = (first as i64, step as i64);
    let negative = lanes_below(0, first, step);
    let holds = if EQUALITY { lanes_below(1, first, step).without(negative) } else { negative };
    Some(Known::Predicate(if negated { !holds } else { holds }))
}

/// The lanes where `first + step * lane` is below a bound.
#[inline(always)]
fn lanes_below(bound: i64, first: i64, step: i64) -> Mask {
    let leading = |count: i64| Mask::below(count.max(0) as usize);
    match step {
        1 => leading(bound - first),
        0 => Mask::from_words(|_| u32::from(first < bound).wrapping_neg()),
        2.. => leading((bound - first + step - 1) / step),
        _ => !leading((first - bound - step) / -step),
    }
}

pub(super) fn selp(d: &mut Decoder<'_, '_>) -> Decoded {
    let (ty, destination) = (d.ty()?, d.operand()?);
    if !matches!(ty.bits(), 16 | 32 | 64) {
        return d.refuse_type(ty);
    }
    let operands = d.sources([ty, ty, Type::Pred])?;
    let value = select(d, operands);
    d.write(destination, ty, value)
}

pub(super) fn slct(d: &mut Decoder<'_, '_>) -> Decoded {
    let (ty, tested, destination) = (d.ty()?, d.type_in(&[Type::S32, Type::F32])?, d.operand()?);
    if !matches!(ty.bits(), 16 | 32 | 64) {
        return d.refuse_type(ty);
    }
    let ([a, b, sign], zero) = (d.sources([ty, ty, tested])?, d.constant(0u32));
    let choice = match tested {
        Type::F32 => float::compare(d, Comparison::Ge, tested, [sign, zero])?[0],
        _ => compare_integers(d, Comparison::Ge, tested, [sign, zero])?,
    };
    let value = select(d, [a, b, choice]);
    d.write(destination, ty, value)
}

/// The first value where the predicate holds, and the second elsewhere.
pub(super) fn select(d: &mut Decoder<'_, '_>, operands: [Value; 3]) -> Value {
    let rule = |_: &Lanes<'_>, [a, b, choice]: [Affine; 3]| Some(if choice.base != 0 { a } else { b }.into());
    match operands[0].class() {
        Class::Wide => {
            d.apply_with_rule(|a: u64, b: u64, choice: bool| if choice { a } else { b }, rule, operands)
        }
        _ => d.apply_with_rule(|a: u32, b: u32, choice: bool| if choice { a } else { b }, rule, operands),
    }
}
