//! Floating-point arithmetic.

use ptxemu_parser::ir::{Comparison, Flag, Opcode, Rounding, Type};

use crate::lower::{Decoded, Decoder, Value, refuse};

/// Every NaN that `f32` arithmetic gives is the same one.
#[inline(always)]
pub(super) fn canonical(value: f32) -> f32 {
    if value.is_nan() { f32::from_bits(0x7fff_ffff) } else { value }
}

pub(super) fn arithmetic(d: &mut Decoder<'_, '_>, opcode: Opcode) -> Decoded {
    d.type_in(&[Type::F32])?;
    if d.rounding().is_some_and(|rounding| rounding != Rounding::Rn) {
        return refuse("only `.rn` is supported");
    }
    match opcode {
        Opcode::Add => d.map(|a: f32, b: f32| canonical(a + b)),
        Opcode::Sub => d.map(|a: f32, b: f32| canonical(a - b)),
        Opcode::Mul => d.map(|a: f32, b: f32| canonical(a * b)),
        Opcode::Neg => d.map(|a: f32| canonical(-a)),
        Opcode::Rsqrt => d.require(&[Flag::Approx]).and_then(|_| d.map(|a: f32| canonical(1.0 / a.sqrt()))),
        _ => d.map(|a: f32, b: f32, c: f32| canonical(a.mul_add(b, c))),
    }
}

pub(super) fn compare(
    d: &mut Decoder<'_, '_>,
    comparison: Comparison,
    ty: Type,
    operands: [Value; 2],
) -> Decoded<Value> {
    match (comparison, ty) {
        (Comparison::Gtu, Type::F32) => {
            Ok(d.apply(|a: f32, b: f32| a > b || a.is_nan() || b.is_nan(), operands))
        }
        _ => d.refuse_type(ty),
    }
}
