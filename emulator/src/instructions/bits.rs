//! Counts, finds, extracts and rearranges bits.

use ptxemu_parser::ir::{Flag, Opcode, Operand, Type};

use super::logic::{combine, take_connective};
use crate::lanes::Bits;
use crate::lower::{Decoded, Decoder, refuse};

const WORDS: &[Type] = &[Type::B32, Type::B64];
const NUMBERS: &[Type] = &[Type::U32, Type::S32, Type::U64, Type::S64];

/// `popc`, `clz` and `brev`.
pub(super) fn unary(d: &mut Decoder<'_, '_>, opcode: Opcode) -> Decoded {
    match (opcode, d.type_in(WORDS)?) {
        (Opcode::Popc, Type::B32) => d.map(u32::count_ones),
        (Opcode::Popc, _) => d.map(u64::count_ones),
        (Opcode::Clz, Type::B32) => d.map(u32::leading_zeros),
        (Opcode::Clz, _) => d.map(u64::leading_zeros),
        (_, Type::B32) => d.map(u32::reverse_bits),
        _ => d.map(u64::reverse_bits),
    }
}

pub(super) fn bfind(d: &mut Decoder<'_, '_>) -> Decoded {
    let (ty, from_top) = (d.type_in(NUMBERS)?, d.flag(Flag::Shiftamt));
    let signed = ty.is_signed();
    macro_rules! find {
        ($ty:ty) => {
            d.map(move |a: $ty| {
                let differing = if signed & (a < 0) { !a } else { a };
                let zeros = differing.leading_zeros();
                let place = if from_top { zeros } else { zeros ^ (<$ty>::BITS - 1) };
                if differing == 0 { u32::MAX } else { place }
            })
        };
    }
    if ty.bits() == 32 { find!(i32) } else { find!(i64) }
}

pub(super) fn fns(d: &mut Decoder<'_, '_>) -> Decoded {
    d.type_in(&[Type::B32])?;
    d.map_scalar(|mask: u32, base: u32, offset: i32| {
        let nth = |mask: u32| Bits(mask).nth(offset.unsigned_abs().saturating_sub(1) as usize);
        let found = match offset {
            _ if base > 31 => None,
            0 => nth(mask & 1 << base),
            1.. => nth(mask >> base << base),
            _ => nth(mask.reverse_bits() >> (31 - base) << (31 - base)).map(|place| 31 - place),
        };
        found.map_or(u32::MAX, |place| place as u32)
    })
}

#[inline(always)]
fn low_ones(count: u32) -> u32 {
    !u32::MAX.unbounded_shl(count)
}

/// The low `count` bits, with the last of them repeated above.
macro_rules! sign_extended {
    ($bits:expr, $count:expr, $ty:ty) => {{
        let spare = <$ty>::BITS.saturating_sub($count);
        $bits.unbounded_shl(spare).unbounded_shr(spare)
    }};
}

/// Only the 32-bit forms take the position and length modulo 256.
pub(super) fn bfe(d: &mut Decoder<'_, '_>) -> Decoded {
    match d.type_in(NUMBERS)? {
        Type::U32 => {
            d.map(|a: u32, first: u32, count: u32| a.unbounded_shr(first & 255) & low_ones(count & 255))
        }
        Type::S32 => d.map(|a: i32, first: u32, count: u32| {
            sign_extended!(a.unbounded_shr(first & 255), count & 255, i32)
        }),
        Type::U64 => {
            d.map(|a: u64, first: u32, count: u32| a.unbounded_shr(first) & !u64::MAX.unbounded_shl(count))
        }
        _ => d.map(|a: i64, first: u32, count: u32| sign_extended!(a.unbounded_shr(first), count, i64)),
    }
}

pub(super) fn bfi(d: &mut Decoder<'_, '_>) -> Decoded {
    macro_rules! insert {
        ($ty:ty, $taken:expr) => {
            d.map(|part: $ty, whole: $ty, first: u32, count: u32| {
                let field = (!<$ty>::MAX.unbounded_shl(count & $taken)).unbounded_shl(first & $taken);
                whole & !field | part.unbounded_shl(first & $taken) & field
            })
        };
    }
    if d.type_in(WORDS)? == Type::B32 { insert!(u32, 255) } else { insert!(u64, u32::MAX) }
}

/// Takes `.clamp` or `.wrap`, and gives what it makes of a count: at most 32.
pub(super) fn count_mode(d: &mut Decoder<'_, '_>) -> Decoded<impl Fn(u32) -> u32 + Copy + use<>> {
    let taken = if d.require(&[Flag::Clamp, Flag::Wrap])? == Flag::Wrap { 31 } else { u32::MAX };
    Ok(move |count: u32| (count & taken).min(32))
}

pub(super) fn szext(d: &mut Decoder<'_, '_>) -> Decoded {
    let limit = count_mode(d)?;
    match d.type_in(&NUMBERS[..2])? {
        Type::U32 => d.map(move |a: u32, count: u32| a & low_ones(limit(count))),
        _ => d.map(move |a: i32, count: u32| sign_extended!(a, limit(count), i32)),
    }
}

pub(super) fn bmsk(d: &mut Decoder<'_, '_>) -> Decoded {
    let (limit, _) = (count_mode(d)?, d.type_in(&[Type::B32])?);
    d.map(move |first: u32, count: u32| low_ones(limit(count)).unbounded_shl(limit(first)))
}

pub(super) fn shf(d: &mut Decoder<'_, '_>) -> Decoded {
    let (left, limit, _) =
        (d.require(&[Flag::L, Flag::R])? == Flag::L, count_mode(d)?, d.type_in(&[Type::B32])?);
    d.map(move |low: u32, high: u32, count: u32| {
        let right = if left { 32 - limit(count) } else { limit(count) };
        low.unbounded_shr(right) | high.unbounded_shl(32 - right)
    })
}

pub(super) fn lop3(d: &mut Decoder<'_, '_>) -> Decoded {
    let (ty, (result, truth)) = (d.type_in(&[Type::B32])?, d.operand_pair()?);
    let [a, b, c, table] = d.sources([ty; 4])?;
    // Only its low byte counts, so `~0xf0` is a table.
    let Some(table) = d.constant_bits(table) else { return refuse("its table isn't a constant") };
    let rows: [u32; 8] = std::array::from_fn(|row| (table as u32 >> row & 1).wrapping_neg());
    let look_up = move |a: u32, b: u32, c: u32| {
        let choose = |by: u32, clear: u32, set: u32| clear ^ by & (clear ^ set);
        let by_c = |row: usize| choose(c, rows[row], rows[row + 1]);
        choose(a, choose(b, by_c(0), by_c(2)), choose(b, by_c(4), by_c(6)))
    };
    let value = d.apply(look_up, [a, b, c]);
    if let Some(opcode) = take_connective(d, &[Flag::And, Flag::Or]) {
        let operands = [d.apply(|value: u32| value != 0, [value]), d.source(Type::Pred)?];
        let combined = combine(d, opcode, operands);
        d.write(truth, Type::Pred, combined)?;
    } else if *truth != Operand::Sink {
        return refuse("a second destination needs `.and` or `.or`");
    }
    d.write(result, ty, value)
}
