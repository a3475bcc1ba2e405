//! Compares and classifies floats.

use ptxemu_parser::ir::{Comparison, Flag, Type};
use smallvec::smallvec;

use super::{Half, flushed_if, flushes};
use crate::lower::{Decoded, Decoder, Value, Values, refuse};

/// A predicate for each element of the type, lowest first.
pub(in crate::instructions) fn compare(
    d: &mut Decoder<'_, '_>,
    comparison: Comparison,
    ty: Type,
    operands: [Value; 2],
) -> Decoded<Values> {
    match ty {
        Type::F64 => Ok(smallvec![relation(d, comparison, ty, operands)?]),
        Type::F32 => {
            let ftz = flushes(d);
            let operands = operands.map(|value| flushed_if(d, ftz, value));
            Ok(smallvec![relation(d, comparison, ty, operands)?])
        }
        _ => {
            let half = Half::of(d, ty)?;
            let operands = operands.map(|value| half.flushed(d, value));
            let element = |first: u32| {
                let comparable = move |bits: u32| half.format.comparable(bits >> first);
                let operands = operands.map(|value| d.apply(comparable, [value]));
                relation(d, comparison, Type::F32, operands)
            };
            (0..ty.bits()).step_by(16).map(element).collect()
        }
    }
}

/// Each comparison that holds for NaNs is the opposite of one that doesn't.
fn relation(d: &mut Decoder<'_, '_>, comparison: Comparison, ty: Type, [a, b]: [Value; 2]) -> Decoded<Value> {
    use Comparison::*;
    let negated = matches!(comparison, Equ | Neu | Ltu | Leu | Gtu | Geu | Nan);
    let operands = if matches!(comparison, Gt | Ge | Ltu | Leu) { [b, a] } else { [a, b] };
    macro_rules! test {
        (|$a:ident, $b:ident| $holds:expr) => {
            match ty {
                Type::F64 => d.apply(move |$a: f64, $b: f64| negated ^ $holds, operands),
                _ => d.apply(move |$a: f32, $b: f32| negated ^ $holds, operands),
            }
        };
    }
    let holds = match comparison {
        Lt | Gt | Geu | Leu => test!(|a, b| a < b),
        Le | Ge | Gtu | Ltu => test!(|a, b| a <= b),
        Eq | Neu => test!(|a, b| a == b),
        Ne | Equ => test!(|a, b| (a < b) | (a > b)),
        Num | Nan => test!(|a, b| !(a.is_nan() | b.is_nan())),
        _ => return refuse(format!("`.{comparison}` doesn't compare floats")),
    };
    d.treats_nans_alike();
    Ok(holds)
}

/// Each class is a range of magnitudes, or all that lies outside one.
pub(in crate::instructions) fn testp(d: &mut Decoder<'_, '_>) -> Decoded {
    use Flag::{Finite, Infinite, Normal, Notanumber, Number, Subnormal};
    let class = d.require(&[Finite, Infinite, Number, Notanumber, Normal, Subnormal])?;
    macro_rules! test {
        ($float:ty) => {{
            let (least, greatest) = match class {
                Finite => (0.0, <$float>::MAX),
                Infinite => (<$float>::INFINITY, <$float>::INFINITY),
                Normal => (<$float>::MIN_POSITIVE, <$float>::MAX),
                Subnormal => (<$float>::from_bits(1), <$float>::MIN_POSITIVE.next_down()),
                _ => (0.0, <$float>::INFINITY),
            };
            // The GPU counts zeros as normal.
            let (with_zero, outside) = (class == Normal, class == Notanumber);
            d.map(move |a: $float| {
                ((least <= a.abs()) & (a.abs() <= greatest) | with_zero & (a == 0.0)) != outside
            })
        }};
    }
    if d.type_in(&[Type::F32, Type::F64])? == Type::F32 { test!(f32) } else { test!(f64) }
}
