//! Arithmetic on `f64`.

use ptxemu_parser::ir::{Flag, Opcode, Type};

use super::Arithmetic;
use crate::lower::{Decoded, Decoder, Hasty, Value};
use crate::numeric::Direction;
use crate::numeric::double::{Directed, propagate};

pub(super) fn arithmetic(d: &mut Decoder<'_, '_>, opcode: Opcode, direction: Direction) -> Decoded<Value> {
    if opcode == Opcode::Rcp {
        d.ignore(&[Flag::Ftz]);
    }
    let soft = Directed(direction);
    // The list says which of several NaNs wins.
    macro_rules! in_any_direction {
        ($operands:ident, |$($name:ident),*| $host:expr, $soft:expr, $nans:expr) => {
            if direction == Direction::Nearest {
                let (quick, careful) = (|$($name: f64),*| $host, |$($name: f64),*| propagate($host, $nans));
                d.apply(Hasty { quick, doubtful: f64::is_nan, careful }, $operands)
            } else {
                d.apply_scalar(move |$($name: f64),*| propagate($soft, $nans), $operands)
            }
        };
    }
    Ok(match Arithmetic::of(d, opcode, Type::F64, |d, _| d.source(Type::F64))? {
        Arithmetic::Add(operands) => in_any_direction!(operands, |a, b| a + b, soft.add(a, b), [b, a]),
        Arithmetic::Sub(operands) => in_any_direction!(operands, |a, b| a - b, soft.add(a, -b), [b, a]),
        Arithmetic::Mul(operands) => in_any_direction!(operands, |a, b| a * b, soft.mul(a, b), [b, a]),
        Arithmetic::Div(operands) => in_any_direction!(operands, |a, b| a / b, soft.div(a, b), [a, b]),
        Arithmetic::Sqrt(operands) => in_any_direction!(operands, |a| a.sqrt(), soft.sqrt(a), [a]),
        Arithmetic::Fma(operands) => {
            in_any_direction!(operands, |a, b, c| a.mul_add(b, c), soft.fma(a, b, c), [b, c, a])
        }
    })
}

pub(super) fn change_sign(d: &mut Decoder<'_, '_>, value: Value, negates: bool) -> Value {
    match negates {
        true => d.apply(|a: f64| propagate(-a, [a]), [value]),
        false => d.apply(|a: f64| propagate(a.abs(), [a]), [value]),
    }
}
