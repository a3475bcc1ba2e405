//! Integer division. Hosts have no vector instruction for it, so it is done in `f64`: a quotient of numbers below
//! 2^51 that isn't whole is too far from the next whole number to be rounded onto it.

use ptxemu_parser::ir::{Opcode, Type};

use super::basic::widened;
use super::integer::{INTEGERS, alike};
use crate::lower::{Decoded, Decoder, Hasty};
use crate::numeric::double::{WHOLE, low_word};

/// Division by zero gives all ones, as quotient and as remainder.
pub(super) fn divide(d: &mut Decoder<'_, '_>, opcode: Opcode) -> Decoded {
    alike(d, INTEGERS, |d, ty, operands| {
        let (operands, remainder) = (operands.map(|it| widened(d, it, ty)), opcode == Opcode::Rem);
        match ty {
            Type::U64 | Type::S64 => {
                let signed = ty.is_signed();
                let quick = move |a: u64, b: u64| small_wide(a, b, remainder);
                let careful = move |a: u64, b: u64| any_wide(a, b, signed, remainder);
                d.apply(Hasty { quick, doubtful: |result: u64| result == !0, careful }, operands)
            }
            Type::U32 => {
                d.apply(move |a: u32, b: u32| narrow(a, b, f64::from(a) / f64::from(b), remainder), operands)
            }
            _ => d.apply(
                move |a: i32, b: i32| narrow(a as u32, b as u32, f64::from(a) / f64::from(b), remainder),
                operands,
            ),
        }
    })
}

#[inline(always)]
fn narrow(a: u32, b: u32, ratio: f64, remainder: bool) -> u32 {
    let quotient = low_word(ratio.trunc());
    let result = if remainder { a.wrapping_sub(quotient.wrapping_mul(b)) } else { quotient };
    if b == 0 { !0 } else { result }
}

/// All ones unless both operands are small and the divisor isn't zero.
#[inline(always)]
fn small_wide(a: u64, b: u64, remainder: bool) -> u64 {
    let float = |small: u64| f64::from_bits(small | WHOLE.to_bits()) - WHOLE;
    let quotient = (float(a) / float(b)).trunc();
    let result = if remainder { float(a) - quotient * float(b) } else { quotient };
    if ((a | b) >> 51 == 0) & (b != 0) { (result + WHOLE).to_bits() ^ WHOLE.to_bits() } else { !0 }
}

#[inline(always)]
fn any_wide(a: u64, b: u64, signed: bool, remainder: bool) -> u64 {
    if b == 0 {
        return !0;
    }
    let quotient = if signed { (a as i64).wrapping_div(b as i64) as u64 } else { a / b };
    if remainder { a.wrapping_sub(quotient.wrapping_mul(b)) } else { quotient }
}
