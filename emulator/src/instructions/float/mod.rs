//! Floating-point instructions.

mod approximate;
mod double;
mod extreme;
mod half;
mod order;
mod single;
mod via_f32;

pub(super) use approximate::approximate;
pub(super) use extreme::{Extreme, extreme};
pub(super) use half::{Half, each_half};
pub(super) use order::{compare, testp};
use ptxemu_parser::ir::{Flag, Opcode, Rounding, Type};

use super::integer::alike;
use crate::lower::{Decoded, Decoder, Value, refuse};
use crate::numeric::Direction;
use crate::numeric::single::flush;

/// An operation that rounds, with its operands.
#[derive(Clone, Copy)]
enum Arithmetic {
    Add([Value; 2]),
    Sub([Value; 2]),
    Mul([Value; 2]),
    Fma([Value; 3]),
    Div([Value; 2]),
    Sqrt([Value; 1]),
}

impl Arithmetic {
    /// `next` gives each source in turn, and is told whether it is the last.
    fn of(
        d: &mut Decoder<'_, '_>,
        opcode: Opcode,
        ty: Type,
        mut next: impl FnMut(&mut Decoder<'_, '_>, bool) -> Decoded<Value>,
    ) -> Decoded<Self> {
        let a = next(d, false)?;
        Ok(match opcode {
            Opcode::Add => Self::Add([a, next(d, true)?]),
            Opcode::Sub => Self::Sub([a, next(d, true)?]),
            Opcode::Mul => Self::Mul([a, next(d, true)?]),
            Opcode::Div => Self::Div([a, next(d, true)?]),
            Opcode::Rcp if ty == Type::F64 => Self::Div([d.constant(1f64), a]),
            Opcode::Rcp => Self::Div([d.constant(1f32), a]),
            Opcode::Sqrt => Self::Sqrt([a]),
            _ => Self::Fma([a, next(d, false)?, next(d, true)?]),
        })
    }
}

/// `add`, `sub`, `mul`, `fma`, `mad`, `div`, `rcp` and `sqrt`.
pub(super) fn arithmetic(d: &mut Decoder<'_, '_>, opcode: Opcode) -> Decoded {
    let divides = matches!(opcode, Opcode::Div | Opcode::Rcp | Opcode::Sqrt);
    let direction = match d.rounding() {
        Some(rounding) => direction(rounding)?,
        None if divides && !(is_before(d, (1, 4)) && d.peek_type() == Some(Type::F64)) => {
            return approximate(d, opcode);
        }
        None if opcode == Opcode::Fma || opcode == Opcode::Mad && !is_before(d, (3, 2)) && !is_sm_1x(d) => {
            return refuse("it lacks a rounding");
        }
        None => Direction::Nearest,
    };
    let (ty, destination) = (d.ty()?, d.operand()?);
    let value = match ty {
        Type::F32 => single::arithmetic(d, opcode, direction)?,
        Type::F64 => double::arithmetic(d, opcode, direction)?,
        _ if divides || opcode == Opcode::Mad => return d.refuse_type(ty),
        Type::F32x2 => single::arithmetic_on_pairs(d, opcode, direction)?,
        _ if direction != Direction::Nearest => return refuse(format!("`.{ty}` rounds only to nearest")),
        _ => half::arithmetic(d, opcode, ty)?,
    };
    d.write(destination, ty, value)
}

/// `abs` and `neg`.
pub(super) fn change_sign(d: &mut Decoder<'_, '_>, opcode: Opcode) -> Decoded {
    let (ty, destination) = (d.ty()?, d.operand()?);
    let (value, negates) = (d.source(ty)?, opcode == Opcode::Neg);
    let value = match ty {
        Type::F32 => single::change_sign(d, value, negates),
        Type::F64 => double::change_sign(d, value, negates),
        _ => Half::of(d, ty)?.change_sign(d, value, negates),
    };
    d.write(destination, ty, value)
}

pub(super) fn copysign(d: &mut Decoder<'_, '_>) -> Decoded {
    alike(d, &[Type::F32, Type::F64], |d, ty, operands| match ty {
        Type::F32 => d.apply(|sign: f32, magnitude: f32| magnitude.copysign(sign), operands),
        _ => d.apply(|sign: f64, magnitude: f64| magnitude.copysign(sign), operands),
    })
}

pub(super) fn direction(rounding: Rounding) -> Decoded<Direction> {
    Ok(match rounding {
        Rounding::Rn => Direction::Nearest,
        Rounding::Rz => Direction::Zero,
        Rounding::Rm => Direction::Down,
        Rounding::Rp => Direction::Up,
        _ => return refuse(format!("`.{rounding}` isn't supported in this instruction")),
    })
}

/// Takes `.ftz` from an instruction on `f32`. The first GPUs had no subnormals, so code for them implies it.
pub(super) fn flushes(d: &mut Decoder<'_, '_>) -> bool {
    d.flag(Flag::Ftz) || is_sm_1x(d)
}

fn flushed_if(d: &mut Decoder<'_, '_>, ftz: bool, value: Value) -> Value {
    if ftz { d.apply(flush, [value]) } else { value }
}

fn is_sm_1x(d: &Decoder<'_, '_>) -> bool {
    let number = |target: &String| target.split_once('_')?.1.parse::<u32>().ok();
    d.module().target.iter().filter_map(number).any(|number| number < 20)
}

pub(super) fn is_before(d: &Decoder<'_, '_>, version: (u32, u32)) -> bool {
    d.module().version < version
}
