//! Bitwise logic and shifts.

use std::ops::{BitAnd, BitOr, BitXor};

use ptxemu_parser::ir::{Flag, Opcode, Type};

use super::basic::widened;
use super::integer::alike;
use crate::execute::{Context, Operands, Operation, Stop};
use crate::lanes::{Affine, Class, Lanes, Mask, Shape, Simd};
use crate::lower::{Algebra, Decoded, Decoder, Effect, Known, Value};

const LOGICAL: &[Type] = &[Type::B16, Type::B32, Type::B64, Type::Pred];
const SHIFTABLE: &[Type] =
    &[Type::B16, Type::B32, Type::B64, Type::U16, Type::U32, Type::U64, Type::S16, Type::S32, Type::S64];

pub(super) fn binary(d: &mut Decoder<'_, '_>, opcode: Opcode) -> Decoded {
    alike(d, LOGICAL, |d, _, operands| combine(d, opcode, operands))
}

pub(super) fn not(d: &mut Decoder<'_, '_>) -> Decoded {
    alike(d, LOGICAL, |d, _, [a]| {
        let rule = |_: &Lanes<'_>, [a]: [Affine; 1]| Some(Affine::uniform(!0).minus(a).into());
        match a.class() {
            Class::Narrow => d.apply_with_rule(|a: u32| !a, rule, [a]),
            Class::Wide => d.apply_with_rule(|a: u64| !a, rule, [a]),
            Class::Predicate => negate_predicate(d, a),
        }
    })
}

pub(super) fn cnot(d: &mut Decoder<'_, '_>) -> Decoded {
    match d.type_in(&LOGICAL[..3])? {
        Type::B16 => d.map(|a: u16| u16::from(a == 0)),
        Type::B32 => d.map(|a: u32| u32::from(a == 0)),
        _ => d.map(|a: u64| u64::from(a == 0)),
    }
}

pub(crate) fn negate_predicate(d: &mut Decoder<'_, '_>, predicate: Value) -> Value {
    let truth = d.constant(true);
    combine(d, Opcode::Xor, [predicate, truth])
}

/// Takes one of `.and`, `.or` and `.xor` that are allowed, and gives the instruction of that name.
pub(super) fn take_connective(d: &mut Decoder<'_, '_>, allowed: &[Flag]) -> Option<Opcode> {
    Opcode::from_name(d.one_of(allowed)?.name())
}

/// `and`, `or` or else `xor`, of two values of any one class.
pub(super) fn combine(d: &mut Decoder<'_, '_>, opcode: Opcode, operands: [Value; 2]) -> Value {
    let mut on_masks = |handler| d.emit(handler, Effect::Pure, &[Class::Predicate], &operands)[0];
    match (opcode, operands[0].class()) {
        (Opcode::And, Class::Predicate) => on_masks(OnMasks(Mask::bitand).vectorized()),
        (Opcode::Or, Class::Predicate) => on_masks(OnMasks(Mask::bitor).vectorized()),
        (_, Class::Predicate) => on_masks(OnMasks(Mask::bitxor).vectorized()),
        (Opcode::And, Class::Narrow) => d.apply_with_rule(|a: u32, b: u32| a & b, masked::<32>, operands),
        (Opcode::And, Class::Wide) => d.apply_with_rule(|a: u64, b: u64| a & b, masked::<64>, operands),
        (Opcode::Or, Class::Narrow) => d.apply_with_rule(|a: u32, b: u32| a | b, disjoint, operands),
        (Opcode::Or, Class::Wide) => d.apply_with_rule(|a: u64, b: u64| a | b, disjoint, operands),
        (_, Class::Narrow) => d.apply(|a: u32, b: u32| a ^ b, operands),
        (_, Class::Wide) => d.apply(|a: u64, b: u64| a ^ b, operands),
    }
}

/// `and` with one run of ones keeps what lies between two places that no lane carries across.
#[inline(always)]
fn masked<const BITS: u32>(lanes: &Lanes<'_>, [a, b]: [Affine; 2]) -> Option<Known> {
    let (value, mask) = if b.is_uniform() { (a, b.base) } else { (b, a.is_uniform().then_some(a.base)?) };
    let (first, end) = (mask.trailing_zeros(), 64 - mask.leading_zeros());
    if mask == 0 || mask.count_ones() != end - first {
        return None;
    }
    let below_end = if end == BITS { value } else { value.split(end, lanes.extent())?.1 };
    Some(below_end.split(first, lanes.extent())?.0.into())
}

/// Compilers write `or` for a sum whose terms have no bit in common.
#[inline(always)]
fn disjoint(lanes: &Lanes<'_>, [a, b]: [Affine; 2]) -> Option<Known> {
    let fits_under = |low: Affine, high: Affine| {
        let small =
            |(least, greatest): (i64, i64)| least >= 0 && greatest >> high.trailing_zeros().min(32) == 0;
        low.range(lanes.extent()).is_some_and(small)
    };
    (fits_under(a, b) || fits_under(b, a)).then(|| a.plus(b).into())
}

struct OnMasks<F>(F);

impl<F: Fn(Mask, Mask) -> Mask + Send + Sync + 'static> Operation for OnMasks<F> {
    #[inline(always)]
    fn run(&self, simd: impl Simd, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
        let (lanes, [a, b], output) = (&cx.lanes, operands.first(), operands.output());
        let result = self.0(lanes.predicate(a), lanes.predicate(b));
        if lanes.shape(a) | lanes.shape(b) == Shape::UNIFORM && !lanes.blends(output) {
            lanes.set_uniform(simd, output, result.0[0].into());
        } else {
            lanes.set_predicate(output, result);
        }
        Ok(())
    }
}

/// The count has 32 bits, and any beyond the width shifts everything out.
fn shift(d: &mut Decoder<'_, '_>, compute: fn(&mut Decoder<'_, '_>, Type, [Value; 2]) -> Value) -> Decoded {
    let (ty, destination) = (d.type_in(SHIFTABLE)?, d.operand()?);
    let operands = d.sources([ty, Type::U32])?;
    let value = compute(d, ty, operands);
    d.write(destination, ty, value)
}

/// A constant count of a 64-bit shift. Widening and clamping counts lane by lane costs more than the shift itself.
fn wide_count(d: &Decoder<'_, '_>, count: Value) -> Option<u64> {
    d.constant_bits(count).filter(|&count| count < 64)
}

pub(super) fn shl(d: &mut Decoder<'_, '_>) -> Decoded {
    shift(d, |d, ty, operands| {
        let rule = |_: &Lanes<'_>, [a, count]: [Affine; 2]| {
            count.is_uniform().then(|| a.scaled(1u64.unbounded_shl(count.base as u32)).into())
        };
        let shifted = match (ty.bits(), wide_count(d, operands[1])) {
            (64, Some(count)) => d.apply_with_rule(move |a: u64, _: u32| a << count, rule, operands),
            (64, None) => d.apply_with_rule(u64::unbounded_shl, rule, operands),
            _ => d.apply_with_rule(u32::unbounded_shl, rule, operands),
        };
        d.note(Algebra::ShiftLeft);
        shifted
    })
}

pub(super) fn shr(d: &mut Decoder<'_, '_>) -> Decoded {
    #[inline(always)]
    fn rule<const BITS: u32, const SIGNED: bool>(
        lanes: &Lanes<'_>,
        [a, count]: [Affine; 2],
    ) -> Option<Known> {
        let count = (count.is_uniform() && count.base < BITS.into()).then_some(count.base as u32)?;
        let (exact, _) = a.exact::<BITS>(SIGNED, lanes.extent())?;
        Some(exact.split(count, lanes.extent())?.0.shifted_right(count).into())
    }
    shift(d, |d, ty, [a, count]| {
        let operands = [widened(d, a, ty), count];
        match (ty.bits(), ty.is_signed()) {
            (64, false) => match wide_count(d, count) {
                Some(count) => {
                    d.apply_with_rule(move |a: u64, _: u32| a >> count, rule::<64, false>, operands)
                }
                None => d.apply_with_rule(u64::unbounded_shr, rule::<64, false>, operands),
            },
            (64, true) => {
                d.apply_with_rule(|a: i64, count: u32| a >> count.min(63), rule::<64, true>, operands)
            }
            (_, false) => d.apply_with_rule(u32::unbounded_shr, rule::<32, false>, operands),
            (_, true) => {
                d.apply_with_rule(|a: i32, count: u32| a >> count.min(31), rule::<32, true>, operands)
            }
        }
    })
}
