//! Arithmetic on `f16` and `bf16`, and on pairs of them.
//!
//! It is done in `f32`, which has bits enough that a sum or a product may be rounded twice.

use ptxemu_parser::ir::{Flag, Opcode, Type};

use super::Arithmetic;
use super::via_f32::{Narrow, OnF16, Widen};
use crate::lower::{Decoded, Decoder, Hasty, Value};
use crate::numeric::{Format, double, single};

/// A type of 16-bit floats, and whether an instruction flushes them.
#[derive(Clone, Copy)]
pub(in crate::instructions) struct Half {
    pub format: Format,
    pub pair: bool,
    pub ftz: bool,
}

impl Half {
    pub(in crate::instructions) fn exact(d: &Decoder<'_, '_>, ty: Type) -> Decoded<Self> {
        let format = match ty {
            Type::F16 | Type::F16x2 => Format::F16,
            Type::Bf16 | Type::Bf16x2 => Format::BF16,
            _ => return d.refuse_type(ty),
        };
        Ok(Self { format, pair: ty.bits() == 32, ftz: false })
    }

    /// Takes `.ftz`, which only `f16` has.
    pub(super) fn of(d: &mut Decoder<'_, '_>, ty: Type) -> Decoded<Self> {
        let half = Self::exact(d, ty)?;
        Ok(Self { ftz: half.format == Format::F16 && d.flag(Flag::Ftz), ..half })
    }

    /// The low half as an `f32`. A NaN of `f16` becomes the canonical one, and one of `bf16` keeps its bits.
    pub(in crate::instructions) fn widen(self, d: &mut Decoder<'_, '_>, value: Value) -> Value {
        match self.format {
            Format::F16 => d.apply(Widen, [value]),
            _ => d.apply(|bits: u32| Format::BF16.widen(bits), [value]),
        }
    }

    /// The nearest half to an `f32`.
    pub(in crate::instructions) fn narrow(self, d: &mut Decoder<'_, '_>, value: Value) -> Value {
        match self.format {
            Format::F16 => d.apply(Narrow, [value; 2]),
            _ => d.apply(|value: f32| Format::BF16.nearest(value), [value]),
        }
    }

    /// The nearest pair to two `f32`s, the low one first.
    pub(in crate::instructions) fn narrow_pair(self, d: &mut Decoder<'_, '_>, values: [Value; 2]) -> Value {
        match self.format {
            Format::F16 => d.apply(Narrow, values),
            _ => d.apply(
                |low: f32, high: f32| Format::BF16.nearest(low) | Format::BF16.nearest(high) << 16,
                values,
            ),
        }
    }

    pub(super) fn flushed(self, d: &mut Decoder<'_, '_>, value: Value) -> Value {
        match self.ftz {
            true => d.apply(|pair: u32| each_half([pair], |[bits]| Format::F16.flush(bits)), [value]),
            false => value,
        }
    }

    pub(in crate::instructions) fn saturated(self, d: &mut Decoder<'_, '_>, value: Value) -> Value {
        d.apply(move |pair: u32| each_half([pair], |[bits]| self.format.saturate(bits)), [value])
    }

    pub(in crate::instructions) fn rectified(self, d: &mut Decoder<'_, '_>, value: Value) -> Value {
        d.apply(move |pair: u32| each_half([pair], |[bits]| self.format.relu(bits)), [value])
    }

    pub(super) fn change_sign(self, d: &mut Decoder<'_, '_>, value: Value, negates: bool) -> Value {
        let (format, value) = (self.format, self.flushed(d, value));
        let sign = if negates { format.sign() } else { 0 };
        let change = move |[bits]: [u32; 1]| match format.is_nan(bits) {
            true => format.nan(),
            false => bits & format.nan() | !bits & sign,
        };
        d.apply(move |pair: u32| each_half([pair], change), [value])
    }
}

/// Packs what a function makes of the low halves of words, and of their high halves.
#[inline(always)]
pub(in crate::instructions) fn each_half<const N: usize>(
    words: [u32; N],
    function: impl Fn([u32; N]) -> u32,
) -> u32 {
    let (mut lows, mut highs) = (words, words);
    for nth in 0..N {
        (lows[nth], highs[nth]) = (words[nth] & 0xffff, words[nth] >> 16);
    }
    function(lows) | function(highs) << 16
}

pub(super) fn arithmetic(d: &mut Decoder<'_, '_>, opcode: Opcode, ty: Type) -> Decoded<Value> {
    let half = Half::of(d, ty)?;
    let operation = Arithmetic::of(d, opcode, ty, |d, _| d.source(ty).map(|value| half.flushed(d, value)))?;
    let mut value = match half.format {
        Format::F16 => on_f16(d, operation, half.ftz),
        _ => on_bf16(d, operation, half.pair),
    };
    if half.format == Format::F16 && d.flag(Flag::Sat) {
        value = half.saturated(d, value);
    } else if opcode == Opcode::Fma && d.flag(Flag::Relu) {
        value = half.rectified(d, value);
    }
    match operation {
        Arithmetic::Fma([a, b, _]) if !half.ftz && d.flag(Flag::Oob) => {
            Ok(d.apply(zero_out_of_bounds, [value, a, b]))
        }
        _ => Ok(value),
    }
}

/// A tensor copy can fill what lies outside its tensor with this NaN, of either sign.
#[inline(always)]
fn zero_out_of_bounds(result: u32, a: u32, b: u32) -> u32 {
    let outside = |bits: u32| bits & 0x7fff == 0x7ff7;
    each_half([result, a, b], |[result, a, b]| if outside(a) | outside(b) { 0 } else { result })
}

fn on_f16(d: &mut Decoder<'_, '_>, operation: Arithmetic, ftz: bool) -> Value {
    /// The least magnitude that 11 bits round to a normal number.
    const LEAST_KEPT: f32 = 4095.0 / (1 << 26) as f32;
    let least = if ftz { LEAST_KEPT } else { 0.0 };
    macro_rules! via_f32 {
        ($operands:ident, $count:literal, |$names:pat_param| $exact:expr) => {{
            let flushed = move |$names: [f32; $count]| {
                let exact: f32 = $exact;
                if exact.abs() < least { 0f32.copysign(exact) } else { exact }
            };
            d.apply(OnF16(flushed), $operands)
        }};
    }
    match operation {
        Arithmetic::Add(operands) => via_f32!(operands, 2, |[a, b]| a + b),
        Arithmetic::Sub(operands) => via_f32!(operands, 2, |[a, b]| a - b),
        Arithmetic::Mul(operands) => via_f32!(operands, 2, |[a, b]| a * b),
        Arithmetic::Fma(operands) => via_f32!(operands, 3, |[a, b, c]| single::sum_to_odd(a * b, c)),
        Arithmetic::Div(_) | Arithmetic::Sqrt(_) => unreachable!("halves have no such instruction"),
    }
}

fn on_bf16(d: &mut Decoder<'_, '_>, operation: Arithmetic, pair: bool) -> Value {
    macro_rules! via_f32 {
        ($pair:literal, |$($name:ident),*| $exact:expr) => {
            std::convert::identity(#[inline(always)] |$($name: u32),*| {
                let mut packed = 0;
                for nth in 0..1 + u32::from($pair) {
                    $(let $name = Format::BF16.widen($name >> (16 * nth));)*
                    packed |= Format::BF16.nearest($exact) << (16 * nth);
                }
                packed
            })
        };
    }
    macro_rules! compute {
        ($pair:literal) => {
            match operation {
                Arithmetic::Add(operands) => d.apply(via_f32!($pair, |a, b| a + b), operands),
                Arithmetic::Sub(operands) => d.apply(via_f32!($pair, |a, b| a - b), operands),
                Arithmetic::Mul(operands) => d.apply(via_f32!($pair, |a, b| a * b), operands),
                Arithmetic::Fma(operands) => {
                    let quick = via_f32!($pair, |a, b, c| fma_in_range(a, b, c));
                    let careful = via_f32!($pair, |a, b, c| {
                        single::narrow_to_odd(double::sum_to_odd(f64::from(a) * f64::from(b), c.into()))
                    });
                    let doubtful = |pair: u32| Format::BF16.is_nan(pair) | Format::BF16.is_nan(pair >> 16);
                    d.apply(Hasty { quick, doubtful, careful }, operands)
                }
                Arithmetic::Div(_) | Arithmetic::Sqrt(_) => unreachable!("halves have no such instruction"),
            }
        };
    }
    if pair { compute!(true) } else { compute!(false) }
}

/// For `bf16`, rounded to odd. It is a NaN if the product is beyond the range of `f32`.
#[inline(always)]
fn fma_in_range(a: f32, b: f32, c: f32) -> f32 {
    let product = a * b;
    let exact = (product.abs() >= f32::MIN_POSITIVE) & product.is_finite() | (a == 0.0) | (b == 0.0);
    if exact { single::sum_to_odd(product, c) } else { f32::NAN }
}
