//! The instructions with `.approx` or `.full`.

use ptxemu_parser::ir::{Flag, Opcode, Type};

use super::{Arithmetic, Half, flushes, is_before, single};
use crate::instructions::basic::bits_from;
use crate::lower::{Decoded, Decoder, Value, refuse};
use crate::numeric::double::propagate;
use crate::numeric::single::{Mode, canonical, flush_if, sqrt};
use crate::numeric::{Direction, Format, approximate as near};

pub(in crate::instructions) fn approximate(d: &mut Decoder<'_, '_>, opcode: Opcode) -> Decoded {
    // Until PTX 1.4 these instructions had no modifiers, and meant `.approx.ftz`.
    let implied = is_before(d, (1, 4));
    let full = opcode == Opcode::Div && d.flag(Flag::Full);
    if !(full || d.flag(Flag::Approx) || implied) {
        let exact = matches!(opcode, Opcode::Div | Opcode::Rcp | Opcode::Sqrt);
        return refuse(if exact { "it needs a rounding or `.approx`" } else { "it needs `.approx`" });
    }
    let (ty, destination) = (d.ty()?, d.operand()?);
    let value = d.source(ty)?;
    let value = match (ty, opcode) {
        (Type::F32, Opcode::Div) => {
            let (ftz, divisor) = (flushes(d) || implied, d.source(ty)?);
            quotient(d, [value, divisor], full, ftz)
        }
        (Type::F32, _) => {
            let ftz = opcode != Opcode::Tanh && (flushes(d) || implied);
            of_f32(d, opcode, value, ftz)
        }
        (Type::F64, Opcode::Rcp | Opcode::Rsqrt) if d.flag(Flag::Ftz) => match opcode {
            Opcode::Rcp => d.apply(|a: f64| near::on_upper_word(a, f64::recip), [value]),
            _ => d.apply(|a: f64| near::on_upper_word(a, |a| a.sqrt().recip()), [value]),
        },
        (Type::F64, Opcode::Rsqrt) => d.apply(|a: f64| propagate(a.sqrt().recip(), [a]), [value]),
        (_, Opcode::Ex2 | Opcode::Tanh) => of_halves(d, opcode, ty, value)?,
        _ => return d.refuse_type(ty),
    };
    d.write(destination, ty, value)
}

fn quotient(d: &mut Decoder<'_, '_>, operands: [Value; 2], full: bool, ftz: bool) -> Value {
    if full {
        return single::compute(d, Arithmetic::Div(operands), Mode { direction: Direction::Nearest, ftz });
    }
    d.apply(
        #[inline(always)]
        move |a: f32, b: f32| canonical(flush_if(ftz, near::div(flush_if(ftz, a), flush_if(ftz, b)))),
        operands,
    )
}

fn of_f32(d: &mut Decoder<'_, '_>, opcode: Opcode, value: Value, ftz: bool) -> Value {
    macro_rules! function {
        (|$x:ident| $result:expr) => {
            d.apply(
                #[inline(always)]
                move |$x: f32| canonical($result),
                [value],
            )
        };
    }
    match opcode {
        Opcode::Ex2 => function!(|x| near::ex2(x, ftz)),
        Opcode::Lg2 => function!(|x| near::lg2(flush_if(ftz, x))),
        Opcode::Sin => function!(|x| near::sin(x)),
        Opcode::Cos => function!(|x| near::cos(x)),
        Opcode::Tanh => function!(|x| near::tanh(x)),
        Opcode::Rcp => function!(|x| flush_if(ftz, flush_if(ftz, x).recip())),
        Opcode::Sqrt => function!(|x| sqrt(flush_if(ftz, x))),
        _ => function!(|x| near::rsqrt(flush_if(ftz, x))),
    }
}

fn of_halves(d: &mut Decoder<'_, '_>, opcode: Opcode, ty: Type, value: Value) -> Decoded<Value> {
    let half = Half::exact(d, ty)?;
    let ftz = opcode == Opcode::Ex2 && half.format == Format::BF16;
    if ftz {
        d.require(&[Flag::Ftz])?;
    }
    let element = |d: &mut Decoder<'_, '_>, first| {
        let bits = bits_from(d, value, first);
        let wide = half.widen(d, bits);
        of_f32(d, opcode, wide, ftz)
    };
    let low = element(d, 0);
    if !half.pair {
        return Ok(half.narrow(d, low));
    }
    let high = element(d, 16);
    Ok(half.narrow_pair(d, [low, high]))
}
