//! Sums that take or leave a carry.
//!
//! The GPU subtracts by adding the complement and a carry, so after a subtraction the flag is set if it
//! *didn't* borrow.

use ptxemu_parser::ir::{Flag, Opcode};

use super::integer::{INTEGERS, product};
use crate::lower::{Decoded, Decoder};

pub(super) fn chain(d: &mut Decoder<'_, '_>, opcode: Opcode) -> Decoded {
    let carries_out = d.flag(Flag::Cc);
    let part = match opcode {
        Opcode::Mad | Opcode::Madc => Some(d.require(&[Flag::Lo, Flag::Hi])?),
        _ => None,
    };
    let ty = d.type_in(if carries_out || part == Some(Flag::Hi) { &INTEGERS[2..] } else { INTEGERS })?;
    let (destination, mut terms) = (d.operand()?, d.sources([ty; 2])?);
    if let Some(part) = part {
        terms = [product(d, part, ty, terms), d.source(ty)?];
    }
    let subtracts = matches!(opcode, Opcode::Sub | Opcode::Subc);
    let carries_in = matches!(opcode, Opcode::Addc | Opcode::Subc | Opcode::Madc);
    let inputs = [terms[0], terms[1], if carries_in { d.carry() } else { d.constant(u32::from(subtracts)) }];
    macro_rules! add {
        ($ty:ty) => {{
            let complement = <$ty>::from(subtracts).wrapping_neg();
            let sum =
                move |a: $ty, b: $ty, carry: u32| a.wrapping_add(b ^ complement).wrapping_add(carry as $ty);
            let carry = move |a: $ty, b: $ty, carry: u32| {
                let b = b ^ complement;
                ((a & b | (a | b) & !a.wrapping_add(b).wrapping_add(carry as $ty)) >> (<$ty>::BITS - 1))
                    as u32
            };
            (d.apply(sum, inputs), carries_out.then(|| d.apply(carry, inputs)))
        }};
    }
    let (sum, carry) = if ty.bits() == 64 { add!(u64) } else { add!(u32) };
    if let Some(carry) = carry {
        d.assign(d.carry(), carry);
    }
    d.write(destination, ty, sum)
}
