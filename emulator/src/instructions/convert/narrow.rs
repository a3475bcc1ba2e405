//! The conversions made for machine learning: to `tf32`, to and from packed pairs, and with `.relu` or `.satfinite`.

use ptxemu_parser::ir::{Flag, Rounding, Type};

use crate::instructions::basic::bits_from;
use crate::instructions::float::{Half, direction};
use crate::instructions::moves::pack;
use crate::lower::{Decoded, Decoder, Value, Width, refuse};
use crate::numeric::single::narrow_to_odd;
use crate::numeric::{Direction, Format};

#[derive(Clone, Copy)]
pub(super) struct Limits {
    relu: bool,
    finite: bool,
}

impl Limits {
    pub(super) fn of(d: &mut Decoder<'_, '_>) -> Self {
        Self { relu: d.flag(Flag::Relu), finite: d.flag(Flag::Satfinite) }
    }

    pub(super) fn any(self) -> bool {
        self.relu || self.finite
    }
}

/// What each element of a type is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Element {
    F32,
    Half(Format),
    /// A float of eight bits or fewer.
    Tiny(Format),
    /// `ue8m0`: a power of two, or a NaN.
    Scale,
    /// `s2f6`: a signed byte that counts 64ths.
    Fixed,
}

impl Element {
    fn of(d: &Decoder<'_, '_>, ty: Type) -> Decoded<Self> {
        Ok(match ty {
            Type::F32 => Self::F32,
            Type::E4m3x2 => Self::Tiny(Format::E4M3),
            Type::E5m2x2 => Self::Tiny(Format::E5M2),
            Type::E3m2x2 => Self::Tiny(Format::E3M2),
            Type::E2m3x2 => Self::Tiny(Format::E2M3),
            Type::E2m1x2 => Self::Tiny(Format::E2M1),
            Type::Ue8m0x2 => Self::Scale,
            Type::S2f6x2 => Self::Fixed,
            _ => Self::Half(Half::exact(d, ty)?.format),
        })
    }
}

pub(super) fn convert(d: &mut Decoder<'_, '_>, to: Type, from: Type, limits: Limits) -> Decoded<Value> {
    let Some(rounding) = d.rounding() else { return refuse("it lacks a rounding") };
    if (to, from) == (Type::Tf32, Type::F32) {
        return source(d, from).and_then(|value| to_tf32(d, value, rounding, limits));
    }
    let (target, origin) = (Element::of(d, to)?, Element::of(d, from)?);
    let pair = !matches!(to, Type::F16 | Type::Bf16);
    let scalable = exists(target, origin, rounding, limits)
        .filter(|_| !matches!(from, Type::F16 | Type::Bf16) && (pair || origin == Element::F32));
    let Some(scalable) = scalable else { return refuse("there is no such conversion") };
    let mut elements = sources(d, origin, from, pair)?;
    if scalable && d.flag(Flag::ScaledN2Ue8m0) {
        scale(d, &mut elements, target == Element::Fixed)?;
    }
    if limits.relu {
        // Rounding keeps signs, so a negative result is one whose source is negative.
        elements.iter_mut().for_each(|element| *element = d.apply(relu, [*element]));
    }
    let parts: Vec<_> = match (target, rounding, &elements[..]) {
        (Element::Half(_), Rounding::Rn, &[low, high]) if !limits.finite => {
            return Ok(Half::exact(d, to)?.narrow_pair(d, [low, high]));
        }
        (Element::Half(format), Rounding::Rs, &[low, high]) => {
            let random = d.source(Type::B32)?;
            let round = |(value, first): (Value, u32)| {
                let round =
                    move |a: f32, random: u32| format.round_at_random(a, random >> first, limits.finite);
                d.apply_scalar(round, [value, random])
            };
            [(low, 0), (high, 16)].map(round).into()
        }
        _ => {
            let direction = direction(rounding)?;
            elements.into_iter().map(|value| encode(d, value, target, direction, limits.finite)).collect()
        }
    };
    Ok(pack(d, &parts, to.bits() / parts.len() as u32))
}

/// `None` if PTX has no such conversion, and otherwise whether it may be scaled.
fn exists(to: Element, from: Element, rounding: Rounding, Limits { relu, finite }: Limits) -> Option<bool> {
    use Element::*;
    use Rounding::{Rn, Rp, Rs, Rz};
    match (to, from, rounding) {
        (Half(_), F32, Rn | Rz | Rs) => Some(false),
        (Tiny(_), F32 | Half(_), Rn) if finite => Some(false),
        (Half(Format::F16), Tiny(_), Rn) if !finite => Some(false),
        (Half(Format::BF16), Tiny(_) | Fixed, Rn) => Some(true),
        (Fixed, F32 | Half(Format::BF16), Rn) if finite => Some(true),
        (Scale, F32 | Half(Format::BF16), Rz | Rp) if !relu => Some(false),
        (Half(Format::BF16), Scale, Rn) if !relu && !finite => Some(false),
        _ => None,
    }
}

fn source(d: &mut Decoder<'_, '_>, ty: Type) -> Decoded<Value> {
    let operand = d.operand()?;
    d.read_as(operand, ty, Width::AtLeast)
}

/// The elements to convert, as `f32`s, lowest first.
fn sources(d: &mut Decoder<'_, '_>, element: Element, ty: Type, pair: bool) -> Decoded<Vec<Value>> {
    let first = source(d, ty)?;
    if element == Element::F32 {
        return Ok(if pair { vec![source(d, ty)?, first] } else { vec![first] });
    }
    let decode = |first_bit| {
        let bits = bits_from(d, first, first_bit);
        Ok(match element {
            Element::Tiny(format) => d.apply(move |bits: u32| format.widen(bits), [bits]),
            Element::Scale => d.apply(power_of_two, [bits]),
            Element::Fixed => d.apply(|steps: i8| f32::from(steps) / 64.0, [bits]),
            _ => Half::exact(d, ty)?.widen(d, bits),
        })
    };
    [0, ty.bits() / 2].into_iter().map(decode).collect()
}

/// Takes a pair of scales, and multiplies or divides by them. What `f32` loses of the result, the target can't hold.
fn scale(d: &mut Decoder<'_, '_>, elements: &mut [Value], divides: bool) -> Decoded {
    let scales = d.source(Type::B16)?;
    for (element, first) in elements.iter_mut().zip([0, 8]) {
        let scaled = move |a: f32, scales: u32| {
            let (a, scale) = (f64::from(a), f64::from(power_of_two((scales >> first) as u8)));
            let exact = if divides { a / scale } else { a * scale };
            narrow_to_odd(exact)
        };
        *element = d.apply_scalar(scaled, [*element, scales]);
    }
    Ok(())
}

#[inline(always)]
fn power_of_two(exponent: u8) -> f32 {
    match exponent {
        0 => f32::MIN_POSITIVE / 2.0,
        0xff => f32::NAN,
        _ => f32::from_bits(u32::from(exponent) << 23),
    }
}

#[inline(always)]
fn relu(a: f32) -> f32 {
    if a <= 0.0 { 0.0 } else { a }
}

fn encode(d: &mut Decoder<'_, '_>, value: Value, to: Element, direction: Direction, finite: bool) -> Value {
    match to {
        Element::Half(format) | Element::Tiny(format) => round(d, value, format, direction, finite),
        Element::Scale => d.apply(move |a: f32| exponent_of(a, direction == Direction::Up, finite), [value]),
        Element::Fixed => d.apply_scalar(
            |a: f32| if a.is_nan() { i8::MAX } else { (a * 64.0).round_ties_even() as i8 },
            [value],
        ),
        Element::F32 => value,
    }
}

pub(super) fn round(
    d: &mut Decoder<'_, '_>,
    value: Value,
    format: Format,
    direction: Direction,
    finite: bool,
) -> Value {
    d.apply(
        #[inline(always)]
        move |a: f32| format.round(a, direction, finite),
        [value],
    )
}

/// The `ue8m0` for a magnitude. Having no infinity, it overflows to its NaN.
#[inline(always)]
fn exponent_of(a: f32, up: bool, finite: bool) -> u32 {
    let rounds_up = up & (a.to_bits() << 9 != 0) & (a.abs() > power_of_two(0));
    let exponent = (a.abs().to_bits() >> 23) + u32::from(rounds_up);
    if a.is_nan() { 0xff } else { exponent.min(0xff - u32::from(finite)) }
}

fn to_tf32(d: &mut Decoder<'_, '_>, value: Value, rounding: Rounding, limits: Limits) -> Decoded<Value> {
    const STEP: u32 = 1 << Format::TF32.spare_bits();
    match rounding {
        // The GPU does this one with integers, and takes a NaN for an infinity.
        Rounding::Rna if !limits.relu => {
            let away = move |a: f32| {
                let cut = a.to_bits().wrapping_add(if a.is_finite() { STEP / 2 } else { 0 }) & !(STEP - 1);
                if limits.finite & !f32::from_bits(cut).is_finite() { cut.wrapping_sub(STEP) } else { cut }
            };
            Ok(d.apply(away, [value]))
        }
        Rounding::Rn | Rounding::Rz => {
            let value = if limits.relu { d.apply(relu, [value]) } else { value };
            let bits = round(d, value, Format::TF32, direction(rounding)?, limits.finite);
            Ok(d.apply(|bits: u32| Format::TF32.widen(bits), [bits]))
        }
        _ => refuse("there is no such conversion"),
    }
}
