//! Arithmetic on `f32`, on pairs of them, and on an `f32` with halves.

use std::convert::identity;

use ptxemu_parser::ir::{Flag, Opcode, Type};

use super::{Arithmetic, Half, flushed_if, flushes};
use crate::instructions::basic::{bits_from, join_words};
use crate::lower::{Decoded, Decoder, Hasty, Value};
use crate::numeric::Direction;
use crate::numeric::single::{Mode, canonical, flush, saturate, sqrt};

pub(super) fn arithmetic(d: &mut Decoder<'_, '_>, opcode: Opcode, direction: Direction) -> Decoded<Value> {
    let may_mix = matches!(opcode, Opcode::Add | Opcode::Sub | Opcode::Fma);
    let mixed =
        if may_mix && d.peek_type().is_some() { Some(d.type_in(&[Type::F16, Type::Bf16])?) } else { None };
    let mode = Mode { direction, ftz: mixed.is_none() && flushes(d) };
    let operation = Arithmetic::of(d, opcode, Type::F32, |d, last| match mixed {
        Some(ty) if !last => d.source(ty).and_then(|value| Ok(Half::exact(d, ty)?.widen(d, value))),
        _ => d.source(Type::F32),
    })?;
    let value = compute(d, operation, mode);
    let saturates = !matches!(operation, Arithmetic::Div(_) | Arithmetic::Sqrt(_)) && d.flag(Flag::Sat);
    Ok(if saturates { d.apply(saturate, [value]) } else { value })
}

pub(super) fn arithmetic_on_pairs(
    d: &mut Decoder<'_, '_>,
    opcode: Opcode,
    direction: Direction,
) -> Decoded<Value> {
    let (mode, mut uppers) = (Mode { direction, ftz: flushes(d) }, Vec::new());
    let low = Arithmetic::of(d, opcode, Type::F32, |d, _| {
        let pair = d.source(Type::F32x2)?;
        uppers.push(bits_from(d, pair, 32));
        Ok(bits_from(d, pair, 0))
    })?;
    let high = Arithmetic::of(d, opcode, Type::F32, |_, _| Ok(uppers.remove(0)))?;
    let results = [low, high].map(|operation| compute(d, operation, mode));
    Ok(join_words(d, results))
}

pub(super) fn compute(d: &mut Decoder<'_, '_>, operation: Arithmetic, mode: Mode) -> Value {
    if mode.direction != Direction::Nearest {
        return directed(d, operation, mode);
    }
    // With `.ftz` the host's result only needs flushing, unless it may have been rounded up to the least normal number.
    macro_rules! nearest {
        ($operands:ident, |$($name:ident),*| $host:expr, $exact:expr) => {
            if mode.ftz {
                let quick = |$($name: f32),*| {
                    $(let $name = flush($name);)*
                    canonical(flush($host))
                };
                let doubtful = |result: f32| result.abs() == f32::MIN_POSITIVE;
                d.apply(Hasty { quick, doubtful, careful: move |$($name: f32),*| $exact }, $operands)
            } else {
                d.apply_to_numbers(|$($name: f32),*| canonical($host), |$($name: f32),*| $host, $operands)
            }
        };
    }
    match operation {
        Arithmetic::Add(operands) => nearest!(operands, |a, b| a + b, mode.add(a, b)),
        Arithmetic::Sub(operands) => nearest!(operands, |a, b| a - b, mode.add(a, -b)),
        Arithmetic::Mul(operands) => nearest!(operands, |a, b| a * b, mode.mul(a, b)),
        Arithmetic::Fma(operands) => nearest!(operands, |a, b, c| a.mul_add(b, c), mode.fma(a, b, c)),
        Arithmetic::Div(operands) => nearest!(operands, |a, b| a / b, mode.div(a, b)),
        Arithmetic::Sqrt(operands) => nearest!(operands, |a| sqrt(a), mode.sqrt(a)),
    }
}

/// CUDA's `expf` has an `fma.rm`, so that is made fast, and sums and products use it.
fn directed(d: &mut Decoder<'_, '_>, operation: Arithmetic, mode: Mode) -> Value {
    let neutral_zero = if mode.direction == Direction::Down { 0f32 } else { -0.0 };
    let operands = match operation {
        Arithmetic::Add([a, b]) => [b, d.constant(1f32), a],
        Arithmetic::Sub([a, b]) => [b, d.constant(-1f32), a],
        Arithmetic::Mul([a, b]) => [a, b, d.constant(neutral_zero)],
        Arithmetic::Fma(operands) => operands,
        Arithmetic::Div(operands) => return d.apply_scalar(move |a: f32, b: f32| mode.div(a, b), operands),
        Arithmetic::Sqrt(operands) => return d.apply_scalar(move |a: f32| mode.sqrt(a), operands),
    };
    let quick = identity(
        #[inline(always)]
        move |a: f32, b: f32, c: f32| mode.easy_directed_fma(a, b, c),
    );
    let careful = identity(
        #[inline(always)]
        move |a: f32, b: f32, c: f32| mode.fma(a, b, c),
    );
    d.apply(Hasty { quick, doubtful: f32::is_nan, careful }, operands)
}

pub(super) fn change_sign(d: &mut Decoder<'_, '_>, value: Value, negates: bool) -> Value {
    let ftz = flushes(d);
    let value = flushed_if(d, ftz, value);
    match negates {
        true => d.apply_to_numbers(|a: f32| canonical(-a), |a: f32| -a, [value]),
        false => d.apply_to_numbers(|a: f32| canonical(a.abs()), f32::abs, [value]),
    }
}
